//! Turns findings into the protocol's diagnostics.

use std::path::PathBuf;
use std::sync::Arc;

use kubetf_analysis::{Code, Finding, Severity};
use kubetf_hcl::Location;
use kubetf_repository::LiveUnit;
use kubetf_repository::files::is_terragrunt_file;
use tower_lsp::lsp_types::{
    Diagnostic, DiagnosticRelatedInformation, DiagnosticSeverity, DiagnosticTag, NumberOrString,
    Url,
};

use super::DiagnosticBatch;
use crate::documents::Documents;

const SOURCE: &str = "kubetf";

/// Leads from an input back to the line of the module that has the finding.
const FIELD_NOTE: &str = "the field is set here";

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

    let own = unit.locate(finding);
    let related: Vec<_> = unit
        .related(finding)
        .into_iter()
        .map(|(place, note)| {
            if is_same_place(&place, location) { (own.clone(), FIELD_NOTE) } else { (place, note) }
        })
        .filter(|(place, _)| !is_same_place(place, location))
        .filter_map(|(place, note)| {
            let location = documents.location(&place)?;
            Some(DiagnosticRelatedInformation { location, message: note.into() })
        })
        .collect();
    if !related.is_empty() {
        diagnostic.related_information = Some(related);
    }
    diagnostic
}

/// Finds the place in Terragrunt's files that gives a finding's value. The finding is shown there
/// too, since the user of a unit seldom opens its module.
pub fn input_location(finding: &Finding, unit: &LiveUnit) -> Option<Location> {
    let origin = unit.evaluation()?.sources.locate(finding.value_origin()?)?;
    let is_input =
        is_terragrunt_file(&origin.file.path) && origin.file.path != unit.locate(finding).file.path;
    if is_input { Some(origin) } else { None }
}

fn is_same_place(a: &Location, b: &Location) -> bool {
    a.range == b.range && a.file.path == b.file.path
}

pub(super) fn convert_batch(
    findings: &[Finding],
    unit: &LiveUnit,
    documents: &Documents,
) -> Vec<(Url, DiagnosticBatch)> {
    let mut by_file = Vec::<(PathBuf, Vec<Diagnostic>)>::new();
    for finding in findings {
        for location in [unit.locate(finding)].into_iter().chain(input_location(finding, unit)) {
            let diagnostic = diagnostic(finding, &location, unit, documents);
            let path = &location.file.path;
            match by_file.iter_mut().find(|(known, _)| known.as_os_str() == path.as_os_str()) {
                Some((_, diagnostics)) => diagnostics.push(diagnostic),
                None => by_file.push((path.clone(), vec![diagnostic])),
            }
        }
    }
    by_file
        .into_iter()
        .filter_map(|(path, diagnostics)| Some((documents.uri(&path)?, Arc::new(diagnostics))))
        .collect()
}

pub(super) fn plain_diagnostic(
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
