//! Turns Terraform's diagnostics into findings. Each goes at its own range, or else on its
//! resource.

use std::collections::BTreeMap;

use kubetf_analysis::{Code, Finding, Severity};
use kubetf_hcl::files::join;
use kubetf_hcl::{Address, Evaluation, InstanceKey, Span};
use kubetf_repository::lines::{LineColumn, LineIndex};
use kubetf_terraform::{Diagnostic, Position};

/// Go's and Helm's words for a server that could not be reached.
const NETWORK_ERRORS: [&str; 7] = [
    "dial tcp",
    "connection refused",
    "connection reset",
    "TLS handshake timeout",
    "Client.Timeout exceeded",
    "client connection lost",
    "cluster unreachable",
];

/// Such a finding says nothing about its block, and is out of date once the server is back.
pub(crate) fn is_network_error(finding: &Finding) -> bool {
    let notes = finding.related.iter().map(|(_, note)| note);
    let mut texts = notes.chain([&finding.message]);
    texts.any(|text| NETWORK_ERRORS.iter().any(|words| text.contains(words)))
}

/// A diagnostic with no location is left out, since the job's own message and log have it.
pub(crate) fn from_diagnostics(
    diagnostics: &[Diagnostic],
    evaluation: &Evaluation,
) -> Vec<Finding> {
    // A provider reports one rejection as several errors.
    let mut groups = BTreeMap::<_, Vec<String>>::new();
    for diagnostic in diagnostics {
        let address = diagnostic.address().and_then(|address| address.parse::<Address>().ok());
        let severity = if diagnostic.is_error() { Severity::Error } else { Severity::Warning };
        if let Some(span) = span_of(diagnostic, address.as_ref(), evaluation) {
            groups.entry((span, address, severity)).or_default().push(diagnostic.message());
        }
    }

    let mut findings = Vec::new();
    for ((span, address, severity), mut messages) in groups {
        messages.sort_by_key(String::len);
        let Some(longest) = messages.pop() else { continue };
        let message = match &address {
            // The span alone does not tell which instance is meant.
            Some(address) if address.key != InstanceKey::None || !address.module.is_root() => {
                format!("{address}: {longest}")
            }
            _ => longest,
        };
        let related = messages.into_iter().map(|message| (span, message)).collect();
        let finding = Finding::new(Code::Terraform, span, message);
        findings.push(Finding { severity, address, related, ..finding });
    }
    findings
}

fn span_of(
    diagnostic: &Diagnostic,
    address: Option<&Address>,
    evaluation: &Evaluation,
) -> Option<Span> {
    let reported = reported_span(diagnostic, evaluation);
    let Some(address) = address.map(Address::without_key) else { return reported };
    let Some(resource) = evaluation.resources.iter().find(|resource| resource.address == address)
    else {
        return reported;
    };

    // Providers point at the opening brace. A range outside the block is from before an edit.
    let header = resource.block.header;
    let in_body =
        reported.filter(|span| resource.block.span.contains(*span) && span.start > header.end + 1);
    Some(resource.remote_call.or(in_body).unwrap_or(header))
}

/// A range in a downloaded module is moved to the call of that module.
fn reported_span(diagnostic: &Diagnostic, evaluation: &Evaluation) -> Option<Span> {
    let range = diagnostic.range()?;
    let mut path = join(&evaluation.root, &range.filename);
    if let Some(overlay) = evaluation.overlay() {
        path =
            overlay.locate(&evaluation.root, &path, |own| evaluation.sources.source(own).is_some());
        // Terragrunt formats what it generates, so the lines of that text differ from kubetf's.
        if overlay.generated_at(&path).is_some() {
            return evaluation.sources.span_at(&path, 0);
        }
        if overlay.downloaded_at.is_some() && path.starts_with(&overlay.working_copy.top) {
            return overlay.downloaded_at;
        }
    }
    let mut remote_modules = evaluation.modules.iter().filter(|module| module.is_remote);
    if let Some(module) = remote_modules.find(|module| path.parent() == Some(&module.folder)) {
        let call =
            evaluation.calls.iter().find(|call| call.folder.as_ref() == Ok(&module.folder))?;
        return Some(call.editable_header());
    }

    // Terraform's own byte offsets are of no use. They count a byte order mark and line endings
    // that a buffer may lack.
    let lines = LineIndex::new(&evaluation.sources.source(&path)?.text);
    let start = offset_of(range.start, &lines)?;
    let length = offset_of(range.end, &lines)?.saturating_sub(start);
    let span = evaluation.sources.span_at(&path, start)?;
    Some(Span { end: span.start + u32::try_from(length).ok()?, ..span })
}

fn offset_of(position: Position, lines: &LineIndex<'_>) -> Option<usize> {
    lines.offset(LineColumn { line: position.line, column: position.column })
}
