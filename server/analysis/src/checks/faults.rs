//! The faults that the evaluator and the provider's own rules find, as findings.

use kubetf_hcl::Evaluation;
use kubetf_hcl::evaluation::EvalErrorKind;
use kubetf_kubernetes::Live;
use kubetf_provider::desired::{Fault, FaultKind, Mend};
use kubetf_provider::{Family, manifest};

use super::replacement;
use crate::finding::{Code, Finding};
use crate::object::Object;
use crate::proposed_fix::{Action, ProposedFix};
use crate::state_index::StateMatch;

pub(super) fn check(object: &Object) -> Vec<Finding> {
    let (desired, prepared) = (&object.desired, &object.prepared);
    let on_create = match &object.api_resource {
        Some(kind) if desired.family == Family::Manifest && is_created(object) => {
            manifest::lost_on_create(desired, prepared, kind)
        }
        _ => Vec::new(),
    };
    // An update plans with the applied value of what is ignored.
    let is_update =
        desired.family == Family::Manifest && object.state.is_some() && !is_created(object);
    let is_ignored = |path| is_update && kubetf_provider::ignores_changes(desired, path);
    let habits =
        prepared.faults.iter().filter(|fault| !fault.path.as_ref().is_some_and(is_ignored));
    desired
        .faults
        .iter()
        .chain(habits)
        .chain(&on_create)
        .map(|fault| finding(object, fault))
        .collect()
}

fn is_created(object: &Object) -> bool {
    match &object.state_match {
        StateMatch::NotInState => true,
        StateMatch::InState(held) if replacement::is_replaced(object, &held.0) => true,
        _ => object.live == Live::Absent,
    }
}

pub(super) fn of_configuration(evaluation: &Evaluation) -> impl Iterator<Item = Finding> {
    evaluation.errors.iter().map(|problem| {
        let code = match problem.kind {
            EvalErrorKind::Syntax | EvalErrorKind::Unreadable => Code::Syntax,
            EvalErrorKind::Limit => Code::Limit,
        };
        Finding::new(code, problem.span, problem.message.clone())
    })
}

pub(super) fn finding(object: &Object, fault: &Fault) -> Finding {
    let code = match fault.kind {
        FaultKind::Syntax => Code::Syntax,
        FaultKind::Limit => Code::Limit,
        FaultKind::UnknownField => Code::UnknownField,
        FaultKind::MissingField => Code::MissingField,
        FaultKind::WrongType => Code::WrongType,
        FaultKind::InvalidValue => Code::InvalidValue,
        FaultKind::Namespace => Code::Namespace,
        FaultKind::WaitField => Code::WaitField,
        FaultKind::PerpetualDiff => Code::PerpetualDiff,
    };
    let finding = match &fault.path {
        Some(path) => Finding {
            span: fault.span.or(object.header()),
            ..object.finding_at(code, path, &fault.message)
        },
        None => object.finding_on(code, fault.span, &fault.message),
    };
    finding.with_fixes(fault.mend.iter().filter_map(|mend| remedy(object, fault, mend)))
}

fn remedy(object: &Object, fault: &Fault, mend: &Mend) -> Option<ProposedFix> {
    // In a typed resource a mend is in the provider's names and forms, not the API's.
    let field = fault
        .path
        .clone()
        .filter(|_| matches!(object.desired.family, Family::Manifest | Family::Kubectl));
    let (title, action) = match (mend.clone(), field) {
        (Mend::Set(_), _)
            if fault.path.as_ref().is_some_and(|path| object.desired.is_sensitive(path)) =>
        {
            return None;
        }
        (Mend::Rename(name), _) => {
            (format!("Change to `{name}`"), Action::RenameAt(fault.span, name))
        }
        (Mend::Remove, Some(path)) => (format!("Remove `{path}`"), Action::RemoveField(path)),
        (Mend::Remove, None) => ("Remove it".to_owned(), Action::RemoveAt(fault.span)),
        (Mend::Set(value), Some(path)) | (Mend::Insert(_, value), Some(path)) => {
            (format!("Set `{path}` to {}", value.to_short_string()), Action::SetField(path, value))
        }
        (Mend::Set(value), None) => {
            (format!("Change to {}", value.to_short_string()), Action::SetAt(fault.span, value))
        }
        (Mend::Insert(name, value), None) => {
            (format!("Add `{name}`"), Action::InsertAt(fault.span, name, value))
        }
        (Mend::InsertBlock(name), _) => {
            (format!("Add a `{name}` block"), Action::InsertBlockAt(fault.span, name))
        }
        (Mend::Compute(entry), _) => return Some(ProposedFix::compute(entry)),
        (Mend::Untype(span), _) => (
            "Pass it through `jsondecode(jsonencode(…))`".to_owned(),
            Action::WrapInJsonRoundTrip(span),
        ),
        (Mend::EncodeStringData, _) => {
            ("Write it as `data`, with base64encode".to_owned(), Action::EncodeStringData)
        }
    };
    let is_safe = match (fault.kind, mend) {
        // The server already stores the object in this form, unless a dry run found that admission
        // rewrites it.
        (FaultKind::PerpetualDiff, Mend::Set(_) | Mend::Remove) => {
            !fault.mend.iter().any(|other| matches!(other, Mend::Compute(_)))
        }
        (FaultKind::Namespace, Mend::Remove) => true,
        (FaultKind::UnknownField, Mend::Remove) => {
            fault.path.as_ref().is_some_and(|path| path.to_string() == "status")
        }
        _ => false,
    };
    Some(ProposedFix { title, safe: is_safe, action })
}
