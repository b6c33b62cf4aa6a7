//! Pushes findings and status to the client, where they differ from what it has.
//! Pushing is the only way that repaints in every editor when the cluster changes and the text does
//! not.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use kubetf_analysis::{Code, Finding, Severity};
use kubetf_hcl::{ByAddress, Location};
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::{Value, json};
use tower_lsp::lsp_types::notification::{Notification, PublishDiagnostics};
use tower_lsp::lsp_types::{
    Diagnostic, DiagnosticRelatedInformation, DiagnosticSeverity, DiagnosticTag, MessageType,
    NumberOrString, PublishDiagnosticsParams, Url,
};

use super::documents::Documents;
use super::editor::Editor;
use super::session::Session;
use kubetf_repository::root::LiveUnit;
use kubetf_repository::status::StatusSummary;

const SOURCE: &str = "kubetf";

#[derive(Default)]
pub struct Publisher {
    /// With the document's version, so that an edit is always answered.
    diagnostics: BTreeMap<Url, (Option<i32>, Vec<Converted>)>,
    /// Each file's findings in the client's terms, while its documents are as they were.
    converted: FxHashMap<ByAddress<[Finding]>, (Url, Converted)>,
    summaries: Vec<StatusSummary>,
    complaints: BTreeSet<String>,
}

/// `Diagnostic` is `Eq`, so two clones of one `Arc` are found equal without a look inside.
type Converted = Arc<Vec<Diagnostic>>;

enum StatusChanged {}

impl Notification for StatusChanged {
    type Params = Value;
    const METHOD: &'static str = "kubetf/statusChanged";
}

impl Publisher {
    /// For when a file's URI, or the way to count its first line, may have changed.
    pub fn forget_places(&mut self) {
        self.converted.clear();
    }

    /// Shows each problem that has no line to go on, once.
    pub fn complain(&mut self, editor: &Editor, problems: impl IntoIterator<Item = String>) {
        for problem in
            problems.into_iter().filter(|problem| self.complaints.insert(problem.clone()))
        {
            editor.message(MessageType::ERROR, &problem);
        }
    }
}

impl Session {
    pub fn publish(&mut self) {
        self.roots.values_mut().for_each(|root| root.set_job_findings(|it| self.jobs.findings(it)));
        let mut current: BTreeMap<_, _> =
            self.diagnostics().into_iter().map(|(uri, all)| (uri, (None, all))).collect();
        for document in self.documents.all() {
            current.entry(document.uri.clone()).or_default().0 = Some(document.version);
        }
        let before = std::mem::replace(&mut self.published.diagnostics, current);
        let (current, cleared) = (&self.published.diagnostics, (None, Vec::new()));
        let gone =
            before.iter().filter(|(uri, (_, all))| !all.is_empty() && !current.contains_key(uri));
        let changed = current.iter().filter(|(uri, now)| before.get(uri) != Some(now));
        for (uri, (version, all)) in changed.chain(gone.map(|(uri, _)| (uri, &cleared))) {
            let params = PublishDiagnosticsParams::new(uri.clone(), without_repeats(all), *version);
            self.editor.notify::<PublishDiagnostics>(params);
        }

        let summaries: Vec<_> = self
            .roots
            .values()
            .map(|root| StatusSummary::of(root, folder_uri(root.path())))
            .collect();
        if summaries != self.published.summaries {
            self.editor.notify::<StatusChanged>(json!({ "roots": summaries }));
            self.published.summaries = summaries;
        }
        let mistakes = self
            .roots
            .values()
            .flat_map(|root| root.setup.errors.iter().map(|it| it.describe(root.top())));
        // Not while the user is in the middle of typing one, where its line shows it.
        let is_editing = self
            .documents
            .all()
            .any(|document| document.path.ends_with(kubetf_repository::config::FILE_NAME));
        self.published.complain(&self.editor, mistakes.filter(|_| !is_editing));
    }

    fn diagnostics(&mut self) -> BTreeMap<Url, Vec<Converted>> {
        let (documents, mut earlier) =
            (&self.documents, std::mem::take(&mut self.published.converted));
        let mut by_uri = BTreeMap::<Url, Vec<_>>::new();
        for root in self.roots.values() {
            for findings in root.findings_by_file() {
                let Some((uri, all)) =
                    earlier.remove(findings).or_else(|| convert(documents, root, findings))
                else {
                    continue;
                };
                by_uri.entry(uri.clone()).or_default().push(all.clone());
                self.published.converted.insert(findings.clone(), (uri, all));
            }
            for mistake in &root.setup.errors {
                let place = mistake
                    .location
                    .as_ref()
                    .and_then(|at| Some((at, documents.uri(&at.file.path)?)));
                let Some((at, uri)) = place else { continue };
                by_uri.entry(uri).or_default().push(Arc::new(vec![bare(
                    documents,
                    at,
                    Severity::Error,
                    &mistake.message,
                )]));
            }
        }
        by_uri
    }
}

fn convert(
    documents: &Documents,
    root: &LiveUnit,
    findings: &[Finding],
) -> Option<(Url, Converted)> {
    let uri = documents.uri(&root.locate(findings.first()?).file.path)?;
    Some((
        uri,
        Arc::new(
            findings.iter().map(|it| diagnostic(documents, root, it, &root.locate(it))).collect(),
        ),
    ))
}

pub fn diagnostic(
    documents: &Documents,
    root: &LiveUnit,
    finding: &Finding,
    at: &Location,
) -> Diagnostic {
    let related = finding.related.iter().filter_map(|(span, message)| {
        let location =
            documents.location(&root.analysis()?.input.evaluation.sources.locate(*span)?)?;
        Some(DiagnosticRelatedInformation { location, message: message.clone() })
    });
    Diagnostic {
        code: Some(NumberOrString::String(finding.code.name().into())),
        related_information: Some(related.collect::<Vec<_>>())
            .filter(|related| !related.is_empty()),
        tags: (finding.code == Code::Deprecated).then(|| vec![DiagnosticTag::DEPRECATED]),
        ..bare(documents, at, finding.severity, &finding.message)
    }
}

pub fn folder_uri(folder: &Path) -> String {
    Url::from_file_path(folder).map(String::from).unwrap_or_default()
}

fn bare(documents: &Documents, at: &Location, severity: Severity, message: &str) -> Diagnostic {
    Diagnostic {
        range: documents.text_of(&at.file).range(&at.range),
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

/// Every root that calls a shared module finds the same faults in it.
fn without_repeats(lists: &[Converted]) -> Vec<Diagnostic> {
    let (all, mut seen) = (lists.iter().flat_map(|list| list.iter()), FxHashSet::default());
    let mut all: Vec<_> = all
        .filter(|it| seen.insert((it.range.start.line, it.range.start.character, &it.message)))
        .cloned()
        .collect();
    all.sort_by_key(|it| it.range.start);
    all
}
