//! Terraform's diagnostics as findings: at their range, else on their resource.

use std::collections::BTreeMap;

use kubetf_analysis::{Code, Finding, Severity};
use kubetf_hcl::files::join;
use kubetf_hcl::{Address, Evaluation, InstanceKey, Span};
use kubetf_terraform::Diagnostic;

use kubetf_repository::lines::{LineColumn, LineIndex};

/// One that has no place is left out: the job's own message and log have it.
pub(super) fn place(diagnostics: &[Diagnostic], evaluation: &Evaluation) -> Vec<Finding> {
    // A provider reports one refusal as several errors.
    let mut groups = BTreeMap::<_, Vec<String>>::new();
    for diagnostic in diagnostics {
        let address = diagnostic.address().and_then(|address| address.parse::<Address>().ok());
        let severity = if diagnostic.is_error() { Severity::Error } else { Severity::Warning };
        if let Some(span) = span_of(diagnostic, address.as_ref(), evaluation) {
            groups.entry((span, address, severity)).or_default().push(diagnostic.message());
        }
    }
    let findings = groups.into_iter().filter_map(|((span, address, severity), mut messages)| {
        messages.sort_by_key(String::len);
        let fullest = messages.pop()?;
        let message = match &address {
            Some(address) if address.key != InstanceKey::None || !address.module.is_root() => {
                format!("{address}: {fullest}")
            }
            _ => fullest,
        };
        let related = messages.into_iter().map(|message| (span, message)).collect();
        Some(Finding { severity, address, related, ..Finding::new(Code::Terraform, span, message) })
    });
    findings.collect()
}

fn span_of(
    diagnostic: &Diagnostic,
    address: Option<&Address>,
    evaluation: &Evaluation,
) -> Option<Span> {
    let given = given_span(diagnostic, evaluation);
    let block = address.map(|address| address.without_key());
    let Some(resource) =
        evaluation.resources.iter().find(|resource| Some(&resource.address) == block.as_ref())
    else {
        return given;
    };
    // Providers point at the opening brace. A range outside the block is from before an edit.
    let header = resource.block.header;
    let inside =
        given.filter(|span| resource.block.span.contains(*span) && span.start > header.end + 1);
    Some(resource.remote_call.or(inside).unwrap_or(header))
}

fn given_span(diagnostic: &Diagnostic, evaluation: &Evaluation) -> Option<Span> {
    let range = diagnostic.range()?;
    let path = join(&evaluation.root, &range.filename);
    if let Some(module) =
        evaluation.modules.iter().find(|it| it.is_remote && path.parent() == Some(&it.folder))
    {
        let call =
            evaluation.calls.iter().find(|call| call.folder.as_ref() == Ok(&module.folder))?;
        return Some(call.remote_call.unwrap_or(call.block.header));
    }
    // Not Terraform's own byte offsets, which count a byte order mark and line endings that a
    // buffer may lack.
    let lines = LineIndex::new(&evaluation.sources.source(&path)?.text);
    let offset = |at: kubetf_terraform::Position| {
        lines.offset(LineColumn { line: at.line, column: at.column })
    };
    let (start, end) = (offset(range.start)?, offset(range.end)?);
    let at = evaluation.sources.span_at(&path, start)?;
    Some(Span { end: at.start + u32::try_from(end.saturating_sub(start)).ok()?, ..at })
}
