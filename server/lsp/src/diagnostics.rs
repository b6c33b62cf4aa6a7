//! Pushes findings and status to the client, where they differ from what it has.
//!
//! Only a push makes every editor repaint when the cluster changes and the text does not.

mod conversion;
mod early;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use kubetf_analysis::{Finding, Severity};
use kubetf_hcl::ByAddress;
use kubetf_repository::status::StatusSummary;
use kubetf_repository::{LiveUnit, UnitId, config};
use rustc_hash::FxHashMap;
use serde_json::{Value, json};
use tower_lsp::lsp_types::notification::{Notification, PublishDiagnostics};
use tower_lsp::lsp_types::{Diagnostic, PublishDiagnosticsParams, Url};

use self::conversion::{convert_batch, plain_diagnostic};
pub use self::conversion::{diagnostic, input_location};
use crate::client::Client;
use crate::documents::Documents;
use crate::uri::{path_of, unit_uri};

const MAX_NAMED_UNITS: usize = 3;

/// Remembers what the client has been told.
pub struct Publisher {
    client: Client,
    files: BTreeMap<Url, FileDiagnostics>,
    /// Each batch of findings in the client's terms. It holds while the documents stay as they are.
    converted: FxHashMap<ByAddress<[Finding]>, Vec<(Url, DiagnosticBatch)>>,
    summaries: Vec<StatusSummary>,
    current_unit: Option<UnitId>,
    shown_errors: BTreeSet<String>,
}

#[derive(Default, PartialEq)]
struct FileDiagnostics {
    /// The version is compared too, so that an edit is always answered.
    version: Option<i32>,
    /// Each batch has the name of its unit.
    batches: Vec<(Arc<str>, DiagnosticBatch)>,
    /// The number of loaded units that read the file.
    reader_count: usize,
    /// The number of lines of the open document.
    line_count: usize,
    /// The client has been sent something newer, by [`Publisher::publish_early`].
    is_superseded: bool,
}

/// `Diagnostic` is `Eq`, so two clones of one `Arc` are found equal without a look inside.
type DiagnosticBatch = Arc<Vec<Diagnostic>>;

type Units = BTreeMap<UnitId, LiveUnit>;

enum StatusChanged {}

impl Notification for StatusChanged {
    type Params = Value;
    const METHOD: &'static str = "kubetf/statusChanged";
}

impl Publisher {
    pub fn new(client: Client) -> Publisher {
        Publisher {
            client,
            files: BTreeMap::new(),
            converted: FxHashMap::default(),
            summaries: Vec::new(),
            current_unit: None,
            shown_errors: BTreeSet::new(),
        }
    }

    pub fn publish(&mut self, units: &Units, current: Option<&UnitId>, documents: &Documents) {
        self.publish_diagnostics(units, documents);
        self.publish_status(units, current);

        // While `kubetf.toml` is open, its errors show on their lines and may be half typed.
        if !documents.all().any(|document| document.path.ends_with(config::FILE_NAME)) {
            for spec in units.values().map(LiveUnit::spec) {
                for error in &spec.errors {
                    self.show_error_once(error.describe(spec.repository_folder()));
                }
            }
        }
    }

    /// Call this when a file's URI, or the way to count its first line, may have changed.
    pub fn forget_locations(&mut self) {
        self.converted.clear();
    }

    /// Shows an error that has no line to go on.
    pub fn show_error_once(&mut self, error: String) {
        if !self.shown_errors.contains(&error) {
            self.client.show_error(&error);
            self.shown_errors.insert(error);
        }
    }

    fn publish_diagnostics(&mut self, units: &Units, documents: &Documents) {
        let mut files = self.collect_diagnostics(units, documents);
        for document in documents.all() {
            let file = files.entry(document.uri.clone()).or_default();
            file.version = Some(document.version);
            file.line_count = document.text.line_count();
        }

        // One edit may change many files, and the user sees only the open ones.
        let changed = files.iter().filter(|(uri, file)| self.files.get(uri) != Some(file));
        let (open, closed): (Vec<_>, Vec<_>) = changed.partition(|(_, it)| it.version.is_some());
        for (uri, file) in open.into_iter().chain(closed) {
            self.send(uri, file);
        }
        for (uri, file) in &self.files {
            if (file.is_superseded || !file.batches.is_empty()) && !files.contains_key(uri) {
                self.send(uri, &FileDiagnostics::default());
            }
        }
        self.files = files;
    }

    fn publish_status(&mut self, units: &Units, current: Option<&UnitId>) {
        let summaries: Vec<_> =
            units.iter().map(|(id, unit)| StatusSummary::of(unit, unit_uri(id))).collect();
        if summaries != self.summaries || current != self.current_unit.as_ref() {
            let status = json!({ "roots": summaries, "current": current.map(unit_uri) });
            self.client.notify::<StatusChanged>(status);
            self.current_unit = current.cloned();
            self.summaries = summaries;
        }
    }

    fn collect_diagnostics(
        &mut self,
        units: &Units,
        documents: &Documents,
    ) -> BTreeMap<Url, FileDiagnostics> {
        let mut earlier = std::mem::take(&mut self.converted);
        let mut files = BTreeMap::<Url, FileDiagnostics>::new();
        for unit in units.values() {
            let name: Arc<str> = unit.spec().name().into();
            for findings in unit.finding_batches() {
                let converted = earlier
                    .remove(findings)
                    .unwrap_or_else(|| convert_batch(findings, unit, documents));
                for (uri, batch) in &converted {
                    let file = files.entry(uri.clone()).or_default();
                    file.batches.push((name.clone(), batch.clone()));
                }
                self.converted.insert(findings.clone(), converted);
            }

            for error in &unit.spec().errors {
                let Some(location) = &error.location else { continue };
                let Some(uri) = documents.uri(&location.file.path) else { continue };
                let diagnostic =
                    plain_diagnostic(&error.message, Severity::Error, location, documents);
                files.entry(uri).or_default().batches.push((name.clone(), vec![diagnostic].into()));
            }
        }

        if units.len() > 1 {
            for (uri, file) in &mut files {
                let Some(real) = path_of(uri).map(|path| documents.real_path(&path)) else {
                    continue;
                };
                file.reader_count = units.values().filter(|unit| unit.reads(&real)).count();
            }
        }
        files
    }

    fn send(&self, uri: &Url, file: &FileDiagnostics) {
        let diagnostics =
            merged(file).iter().map(|merged| merged.shown(file.reader_count)).collect();
        self.send_diagnostics(uri, diagnostics, file.version);
    }

    fn send_diagnostics(&self, uri: &Url, mut diagnostics: Vec<Diagnostic>, version: Option<i32>) {
        diagnostics.sort_by_key(|diagnostic| diagnostic.range.start);
        let params = PublishDiagnosticsParams::new(uri.clone(), diagnostics, version);
        self.client.notify::<PublishDiagnostics>(params);
    }
}

/// A diagnostic, with the names of the units that have it.
struct Merged<'a> {
    diagnostic: &'a Diagnostic,
    units: Vec<&'a str>,
}

impl Merged<'_> {
    /// In a shared file, a diagnostic that only some of the units have names them.
    fn shown(&self, reader_count: usize) -> Diagnostic {
        let mut diagnostic = self.diagnostic.clone();
        if !self.units.is_empty() && self.units.len() < reader_count {
            diagnostic.message += &format!(" (in {})", listed(&self.units));
        }
        diagnostic
    }
}

/// Lists each of a file's diagnostics once.
fn merged(file: &FileDiagnostics) -> Vec<Merged<'_>> {
    let mut positions = FxHashMap::default();
    let mut distinct = Vec::new();
    for (unit, batch) in &file.batches {
        for diagnostic in batch.iter() {
            let start = diagnostic.range.start;
            let key = (start.line, start.character, &diagnostic.message);
            let position = *positions.entry(key).or_insert(distinct.len());
            if position == distinct.len() {
                distinct.push(Merged { diagnostic, units: Vec::new() });
            }
            let units = &mut distinct[position].units;
            if units.last() != Some(&&**unit) {
                units.push(unit);
            }
        }
    }
    distinct
}

fn listed(units: &[&str]) -> String {
    match units.split_at_checked(MAX_NAMED_UNITS) {
        Some((named, rest)) if !rest.is_empty() => {
            format!("{} and {} more", named.join(", "), rest.len())
        }
        _ => units.join(", "),
    }
}
