//! Pushes findings and status to the client, where they differ from what it has.
//!
//! Only a push makes every editor repaint when the cluster changes and the text does not.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use kubetf_analysis::{Code, Finding, Severity};
use kubetf_hcl::{ByAddress, Location};
use kubetf_repository::status::StatusSummary;
use kubetf_repository::{LiveUnit, UnitId, config};
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::{Value, json};
use tower_lsp::lsp_types::notification::{Notification, PublishDiagnostics};
use tower_lsp::lsp_types::{
    Diagnostic, DiagnosticRelatedInformation, DiagnosticSeverity, DiagnosticTag, NumberOrString,
    PublishDiagnosticsParams, Url,
};

use crate::client::Client;
use crate::documents::Documents;
use crate::uri::unit_uri;

const SOURCE: &str = "kubetf";

/// Remembers what the client has been told.
pub struct Publisher {
    client: Client,
    files: BTreeMap<Url, FileDiagnostics>,
    /// Each batch of findings in the client's terms. It holds while the documents stay as they are.
    converted: FxHashMap<ByAddress<[Finding]>, (Url, DiagnosticBatch)>,
    summaries: Vec<StatusSummary>,
    shown_errors: BTreeSet<String>,
}

#[derive(Default, PartialEq)]
struct FileDiagnostics {
    /// The version is compared too, so that an edit is always answered.
    version: Option<i32>,
    batches: Vec<DiagnosticBatch>,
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
            shown_errors: BTreeSet::new(),
        }
    }

    pub fn publish(&mut self, units: &Units, documents: &Documents) {
        self.publish_diagnostics(units, documents);
        self.publish_status(units);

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
            files.entry(document.uri.clone()).or_default().version = Some(document.version);
        }

        for (uri, file) in &files {
            if self.files.get(uri) != Some(file) {
                self.send(uri, file);
            }
        }
        for (uri, file) in &self.files {
            if !file.batches.is_empty() && !files.contains_key(uri) {
                self.send(uri, &FileDiagnostics::default());
            }
        }
        self.files = files;
    }

    fn publish_status(&mut self, units: &Units) {
        let summaries: Vec<_> =
            units.iter().map(|(id, unit)| StatusSummary::of(unit, unit_uri(id))).collect();
        if summaries != self.summaries {
            self.client.notify::<StatusChanged>(json!({ "roots": summaries }));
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
            for findings in unit.finding_batches() {
                let converted =
                    earlier.remove(findings).or_else(|| convert_batch(findings, unit, documents));
                let Some((uri, batch)) = converted else { continue };
                files.entry(uri.clone()).or_default().batches.push(batch.clone());
                self.converted.insert(findings.clone(), (uri, batch));
            }

            for error in &unit.spec().errors {
                let Some(location) = &error.location else { continue };
                let Some(uri) = documents.uri(&location.file.path) else { continue };
                let diagnostic =
                    plain_diagnostic(&error.message, Severity::Error, location, documents);
                files.entry(uri).or_default().batches.push(Arc::new(vec![diagnostic]));
            }
        }
        files
    }

    fn send(&self, uri: &Url, file: &FileDiagnostics) {
        let diagnostics = without_duplicates(&file.batches);
        let params = PublishDiagnosticsParams::new(uri.clone(), diagnostics, file.version);
        self.client.notify::<PublishDiagnostics>(params);
    }
}

pub fn diagnostic(
    finding: &Finding,
    location: &Location,
    unit: &LiveUnit,
    documents: &Documents,
) -> Diagnostic {
    let mut diagnostic = plain_diagnostic(&finding.message, finding.severity, location, documents);
    diagnostic.code = Some(NumberOrString::String(finding.code.name().into()));
    if finding.code == Code::Deprecated {
        diagnostic.tags = Some(vec![DiagnosticTag::DEPRECATED]);
    }

    let related: Vec<_> = finding
        .related
        .iter()
        .filter_map(|(span, message)| {
            let location = documents.location(&unit.evaluation()?.sources.locate(*span)?)?;
            Some(DiagnosticRelatedInformation { location, message: message.clone() })
        })
        .collect();
    if !related.is_empty() {
        diagnostic.related_information = Some(related);
    }
    diagnostic
}

fn convert_batch(
    findings: &[Finding],
    unit: &LiveUnit,
    documents: &Documents,
) -> Option<(Url, DiagnosticBatch)> {
    let uri = documents.uri(&unit.locate(findings.first()?).file.path)?;
    let diagnostics = findings
        .iter()
        .map(|finding| diagnostic(finding, &unit.locate(finding), unit, documents))
        .collect();
    Some((uri, Arc::new(diagnostics)))
}

fn plain_diagnostic(
    message: &str,
    severity: Severity,
    location: &Location,
    documents: &Documents,
) -> Diagnostic {
    Diagnostic {
        range: documents.text_of(&location.file).range(&location.range),
        severity: Some(match severity {
            Severity::Error => DiagnosticSeverity::ERROR,
            Severity::Warning => DiagnosticSeverity::WARNING,
            Severity::Info => DiagnosticSeverity::INFORMATION,
        }),
        source: Some(SOURCE.into()),
        message: message.into(),
        ..Diagnostic::default()
    }
}

/// Every unit that calls a shared module has the same findings in it.
fn without_duplicates(batches: &[DiagnosticBatch]) -> Vec<Diagnostic> {
    let mut seen = FxHashSet::default();
    let mut diagnostics = Vec::new();
    for diagnostic in batches.iter().flat_map(|batch| batch.iter()) {
        let start = diagnostic.range.start;
        let is_new = seen.insert((start.line, start.character, &diagnostic.message));
        if is_new {
            diagnostics.push(diagnostic.clone());
        }
    }
    diagnostics.sort_by_key(|diagnostic| diagnostic.range.start);
    diagnostics
}
