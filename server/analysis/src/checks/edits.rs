//! What the state alone shows of the next apply: `pending-change`, and `data-loss` where the object
//! is not seen.

use kubetf_kubernetes::Live;
use kubetf_provider::UncomparedField;
use kubetf_provider::planned_change::{DiffEffect, FieldDiff};

use super::change::{add_new, is_meant, pending, scaled_down};
use super::{replacement, stored_data};
use crate::finding::{Code, Finding};
use crate::object::Object;
use crate::proposed_fix::ProposedFix;
use crate::state_index::StateMatch;

/// How the configuration differs from what was last applied.
pub(super) fn of(object: &Object) -> Vec<FieldDiff> {
    match &object.state_match {
        StateMatch::InState(held)
            if !replacement::is_replaced(object, &held.0) && object.live != Live::Absent =>
        {
            kubetf_provider::edits(
                &object.desired,
                &object.prepared,
                object.api_resource.as_deref(),
                &held.0.state,
            )
        }
        _ => Vec::new(),
    }
}

pub(super) fn check(
    object: &Object,
    edits: &[FieldDiff],
    is_misspelt: bool,
    findings: &mut Vec<Finding>,
) {
    let is_meant = |edit: &&FieldDiff| is_meant(edit, is_misspelt);
    if object.live_object().is_none() {
        // Only the state shows what the edits do.
        let replacing: Vec<_> =
            edits.iter().filter(|edit| edit.effect == DiffEffect::Replace).collect();
        if !replacing.is_empty() && !replacement::is_blocked_by_its_name(object) {
            add_new(
                findings,
                replacing.into_iter().filter(is_meant).map(|edit| replacing_edit(object, edit)),
            );
            return;
        }
        add_new(
            findings,
            stored_data::scale_down(object, edits).map(|edit| scaled_down(object, edit)),
        );
    }
    // An edit is pending even where the cluster is unseen, or already has the new value.
    add_new(findings, edits.iter().filter(is_meant).map(|edit| pending(object, edit)));
    if let StateMatch::InState(held) = &object.state_match
        && !replacement::is_replaced(object, &held.0)
        && object.live != Live::Absent
    {
        let unknown = object.uncompared.iter().filter(|field| field.reason.is_after_apply);
        add_new(findings, unknown.map(|field| pending_unknown(object, field)));
        findings.extend(edited_setting(object, edits));
    }
}

fn replacing_edit(object: &Object, edit: &FieldDiff) -> Finding {
    if stored_data::on_replacement(object).is_none() {
        let mut finding = pending(object, edit);
        finding.message += ", by replacing the object";
        return finding;
    }
    let cause = format!("`{}` differs from the state and cannot change in place", edit.path);
    replacement::finding(object, Some(&edit.path), &cause).with_fixes([ProposedFix::plan()])
}

fn pending_unknown(object: &Object, field: &UncomparedField) -> Finding {
    let finding = if field.path.0.is_empty() {
        object.finding(Code::PendingChange, format!("apply would update it: {}", field.reason))
    } else {
        let message = format!("apply would update `{}`: {}", field.path, field.reason);
        object.finding_at(Code::PendingChange, &field.path, message)
    };
    finding.with_fixes([ProposedFix::plan()])
}

/// It is worth a finding only where it is all that changes, or where it replaces the object.
fn edited_setting(object: &Object, edits: &[FieldDiff]) -> Option<Finding> {
    let setting = object.edited_setting?;
    let finding = if setting.replaces {
        replacement::finding(
            object,
            None,
            "the text of `yaml_body` changed, and `force_new` is set",
        )
    } else if edits.is_empty() {
        object.finding(
            Code::PendingChange,
            format!("apply would update the resource, as `{}` changed", setting.name),
        )
    } else {
        return None;
    };
    Some(Finding { span: setting.span, ..finding }.with_fixes([ProposedFix::plan()]))
}
