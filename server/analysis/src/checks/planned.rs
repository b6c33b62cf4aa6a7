//! What the next plan does to one resource, all things considered, and the skip for what that
//! leaves open.

use kubetf_kubernetes::Live;
use kubetf_provider::forecast::{Difference, Effect};
use kubetf_provider::refresh::{self, Change};
use kubetf_provider::typed;

use super::{Situation, replacement, stored_data};
use crate::finding::{Code, Severity, Skip};
use crate::ledger::Standing;
use crate::object::Object;

/// `edits` are those since the last apply. It reads the object's findings and its `partial_skip`.
pub(super) fn change(object: &Object, edits: &[Difference]) -> Change {
    match (&object.standing, &object.live) {
        (Standing::Held(held), _) if !is_gone(object) => {
            if replacement::is_replaced(object, &held.0) {
                return Change::Replace;
            }
        }
        (Standing::Imported, _) if matches!(object.former, Some(Live::Present(_))) => {
            return Change::Replace;
        }
        (Standing::Imported | Standing::Unknown, _) => {}
        (Standing::Held(_) | Standing::New | Standing::Renamed { .. } | Standing::Taken, _) => {
            return Change::Create;
        }
    }
    let differences = object.forecast.as_ref().map_or(edits, |forecast| &forecast.differences);
    let setting = object.edited_setting;
    if differences.iter().any(|it| it.effect == Effect::Replace)
        || setting.is_some_and(|setting| setting.replaces)
    {
        return Change::Replace;
    }
    // An edited manifest is sent even if the cluster has the new value already.
    let is_sent = object.forecast.as_ref().is_some_and(|forecast| forecast.request.is_some());
    if !differences.is_empty()
        || is_sent && object.prepared.object.is_known()
        || setting.is_some()
        || object.uncompared.iter().any(|field| field.reason.is_after_apply)
    {
        return Change::Update;
    }
    // With one of these the plan fails, or is never empty.
    let is_faulty = object
        .findings
        .iter()
        .any(|it| it.severity == Severity::Error || it.code == Code::PerpetualDiff);
    // Only the state shows a taint or a new address, and an update often follows an import.
    let is_held = matches!(object.standing, Standing::Held(_));
    if is_held && object.forecast.is_some() && object.partial_skip.is_none() && !is_faulty {
        Change::None
    } else {
        Change::Unknown
    }
}

/// Whether what the server gave the object, as the state has it, no longer holds or will not after
/// apply.
pub(super) fn is_outdated(object: &Object) -> bool {
    let Some(recorded) = &object.recorded else { return false };
    matches!(object.change, Change::Create | Change::Replace)
        || object
            .present()
            .is_some_and(|live| refresh::is_behind(object.address(), recorded, &live.body))
}

/// A plan's refresh then drops it from the state.
fn is_gone(object: &Object) -> bool {
    let is_read = !typed::is_unread(&object.address().resource_type);
    is_read && matches!(object.former.as_ref().unwrap_or(&object.live), Live::Absent)
}

/// Why an object that exists was not compared in full. Objects that share a cause get the same
/// words.
pub(super) fn partial_skip(
    object: &Object,
    situation: &Situation,
    edits: &[Difference],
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

fn possible_loss(object: &Object, situation: &Situation, edits: &[Difference]) -> Option<String> {
    if change(object, edits) == Change::Replace {
        let what = stored_data::on_replacement(object)?.what;
        return Some(format!(
            "apply replaces it, and kubetf cannot tell whether that deletes {what}"
        ));
    }
    if let Some(why) = unsure_import(object, situation) {
        let what = object.gvk().and_then(kubetf_kubernetes::stored_data::of_kind)?;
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
    let is_told = object.skip.is_some() || object.forecast.is_none() && object.target.is_some();
    let is_held = matches!(object.standing, Standing::Held(_));
    let is_replaced = matches!(&object.standing, Standing::Held(held) if replacement::is_replaced(object, &held.0));
    if !exists(object) || is_told || is_replaced {
        return None;
    }
    if typed::is_unread(&object.address().resource_type) {
        return Some("not compared: the provider never reads it back".to_owned());
    }
    // With the state, a note tells of a value that is known only after apply.
    let first = object.uncompared.iter().find(|field| !(is_held && field.reason.is_after_apply));
    let why = why_it_may_be_replaced(object).or(first.map(|field| &*field.reason))?;
    Some(format!("not compared in full: {why}"))
}

/// Whether the resource has an object already, as far as is known.
fn exists(object: &Object) -> bool {
    !is_gone(object) && (matches!(object.standing, Standing::Held(_)) || object.forecast.is_some())
}

fn why_it_may_be_replaced(object: &Object) -> Option<&str> {
    if object.instance().lifecycle.trigger.is_some() && object.standing != Standing::Imported {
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
