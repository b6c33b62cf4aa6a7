//! What the next plan does to one resource, all things considered, and the skip for what that
//! leaves open.

use kubetf_kubernetes::Live;
use kubetf_provider::planned_change::{DiffEffect, FieldDiff};
use kubetf_provider::refresh::{self, PlanAction};
use kubetf_provider::typed;

use super::{Situation, replacement, stored_data};
use crate::finding::{Code, Severity, Skip};
use crate::object::Object;
use crate::state_index::StateMatch;

/// `edits` are those since the last apply. It reads the object's findings and its `partial_skip`.
pub(super) fn change(object: &Object, edits: &[FieldDiff]) -> PlanAction {
    match (&object.state_match, &object.live) {
        (StateMatch::InState(held), _) if !is_gone(object) => {
            if replacement::is_replaced(object, &held.0) {
                return PlanAction::Replace;
            }
        }
        (StateMatch::Imported, _) if matches!(object.former, Some(Live::Present(_))) => {
            return PlanAction::Replace;
        }
        (StateMatch::Imported | StateMatch::Unknown, _) => {}
        (
            StateMatch::InState(_)
            | StateMatch::NotInState
            | StateMatch::Renamed { .. }
            | StateMatch::ManagedElsewhere,
            _,
        ) => {
            return PlanAction::Create;
        }
    }
    let differences = object.planned_change.as_ref().map_or(edits, |forecast| &forecast.diffs);
    let setting = object.edited_setting;
    if differences.iter().any(|it| it.effect == DiffEffect::Replace)
        || setting.is_some_and(|setting| setting.replaces)
    {
        return PlanAction::Replace;
    }
    // An edited manifest is sent even if the cluster has the new value already.
    let is_sent = object.planned_change.as_ref().is_some_and(|forecast| forecast.request.is_some());
    if !differences.is_empty()
        || is_sent && object.prepared.object.is_known()
        || setting.is_some()
        || object.uncompared.iter().any(|field| field.reason.is_after_apply)
    {
        return PlanAction::Update;
    }
    // With one of these the plan fails, or is never empty.
    let is_faulty = object
        .findings
        .iter()
        .any(|it| it.severity == Severity::Error || it.code == Code::PerpetualDiff);
    // Only the state shows a taint or a new address, and an update often follows an import.
    let is_held = matches!(object.state_match, StateMatch::InState(_));
    if is_held && object.planned_change.is_some() && object.partial_skip.is_none() && !is_faulty {
        PlanAction::NoOp
    } else {
        PlanAction::Unknown
    }
}

/// Whether what the server gave the object, as the state has it, no longer holds or will not after
/// apply.
pub(super) fn is_outdated(object: &Object) -> bool {
    let Some(recorded) = &object.state else { return false };
    matches!(object.change, PlanAction::Create | PlanAction::Replace)
        || object
            .live_object()
            .is_some_and(|live| refresh::is_state_outdated(object.address(), recorded, &live.body))
}

/// A plan's refresh then drops it from the state.
fn is_gone(object: &Object) -> bool {
    let is_read = !typed::is_never_refreshed(&object.address().resource_type);
    is_read && matches!(object.former.as_ref().unwrap_or(&object.live), Live::Absent)
}

/// Why an object that exists was not compared in full. Objects that share a cause get the same
/// words.
pub(super) fn partial_skip(
    object: &Object,
    situation: &Situation,
    edits: &[FieldDiff],
) -> Option<Skip> {
    if object.findings.iter().any(|finding| finding.code == Code::DataLoss) {
        return None;
    }
    let (reason, risks_data) = match possible_loss(object, situation, edits) {
        Some(reason) => (reason, true),
        None => (left_open(object)?, false),
    };
    Some(Skip { is_partial: true, risks_data, ..Skip::of_object(object.address().clone(), reason) })
}

fn possible_loss(object: &Object, situation: &Situation, edits: &[FieldDiff]) -> Option<String> {
    if change(object, edits) == PlanAction::Replace {
        let what = stored_data::on_replacement(object)?.what;
        return Some(format!(
            "apply replaces it, and kubetf cannot tell whether that deletes {what}"
        ));
    }
    if let Some(why) = unsure_import(object, situation) {
        let what = object.gvk().and_then(kubetf_kubernetes::stored_data::lost_with_kind)?;
        return Some(format!(
            "kubetf cannot tell whether apply replaces what it imports, and deletes {what}: {why}"
        ));
    }
    if !exists(object) {
        return None;
    }
    if let Some(why) = why_it_may_be_replaced(object)
        && let Some(loss) = stored_data::on_replacement(object)
    {
        return Some(format!(
            "kubetf cannot tell whether apply replaces it, and deletes {}: {why}",
            loss.what
        ));
    }
    let field =
        object.uncompared.iter().find(|field| stored_data::may_scale_down(object, &field.path))?;
    Some(format!(
        "kubetf cannot tell whether apply scales it down, and deletes claims: {}",
        field.reason
    ))
}

fn left_open(object: &Object) -> Option<String> {
    // Another skip already says that there is no schema, or that the object was not seen.
    let is_told = object.schema_skip.is_some()
        || object.planned_change.is_none() && object.object_ref.is_some();
    let is_held = matches!(object.state_match, StateMatch::InState(_));
    let is_replaced = matches!(&object.state_match, StateMatch::InState(held) if replacement::is_replaced(object, &held.0));
    if !exists(object) || is_told || is_replaced {
        return None;
    }
    if typed::is_never_refreshed(&object.address().resource_type) {
        return Some("not compared: the provider never reads it back".to_owned());
    }
    // With the state, a note tells of a value that is known only after apply.
    let first = object.uncompared.iter().find(|field| !(is_held && field.reason.is_after_apply));
    let why = why_it_may_be_replaced(object).or(first.map(|field| &*field.reason))?;
    Some(format!("not compared in full: {why}"))
}

/// Whether the resource has an object already, as far as is known.
fn exists(object: &Object) -> bool {
    !is_gone(object)
        && (matches!(object.state_match, StateMatch::InState(_)) || object.planned_change.is_some())
}

fn why_it_may_be_replaced(object: &Object) -> Option<&str> {
    if object.instance().lifecycle.replace_trigger.is_some()
        && object.state_match != StateMatch::Imported
    {
        return Some("`replace_triggered_by` may fire");
    }
    object.uncompared.iter().find(|field| field.replaces).map(|field| &*field.reason)
}

fn unsure_import(object: &Object, situation: &Situation) -> Option<&'static str> {
    if situation.has_unknown_import {
        return Some("the ID in its `import` block is unknown");
    }
    if situation.is_imported && object.former.as_ref().is_some_and(|former| *former != Live::Absent)
    {
        return Some("its `import` block names another object");
    }
    None
}
