//! An object together with the outcome of its checks: its findings, what the next plan does to it,
//! and what could not be compared.

use std::ops::Deref;
use std::sync::Arc;

use kubetf_finding::{Code, Finding, Severity, Skip, SkipCause};
use kubetf_kubernetes::{Live, stored_data};
use kubetf_provider::helm::{NextRelease, Operation};
use kubetf_provider::planned_change::DiffEffect;
use kubetf_provider::refresh::{self, PlanAction};

use crate::object::Object;
use crate::state_index::StateMatch;

#[derive(Debug)]
pub struct CheckedObject {
    object: Arc<Object>,
    /// The findings that depend on this object alone, before any severity or ignore comment of the
    /// user's is applied.
    pub findings: Vec<Finding>,
    /// What the next plan does to the object. It is in sync only if this is [`PlanAction::NoOp`].
    pub change: PlanAction,
    /// Why the object was not compared in full.
    pub(crate) partial_skip: Option<Skip>,
}

impl Deref for CheckedObject {
    type Target = Object;

    fn deref(&self) -> &Object {
        &self.object
    }
}

impl CheckedObject {
    pub(crate) fn new(object: Arc<Object>, findings: Vec<Finding>) -> CheckedObject {
        let action = certain_action(&object);
        let reports_loss = findings.iter().any(|finding| finding.code == Code::DataLoss);
        let partial_skip = if reports_loss { None } else { partial_skip(&object, action) };

        // With one of these findings the plan fails, or is never empty.
        let has_no_empty_plan = findings.iter().any(|finding| {
            finding.severity == Severity::Error
                || matches!(finding.code, Code::PerpetualDiff | Code::Release)
        });
        // Only the state shows a taint or a new address, and an update often follows an import.
        let is_applied = match object.desired.rendered() {
            Some(rendered) => object.state_match == StateMatch::InRelease && !rendered.is_outdated,
            None => object.in_state().is_some(),
        };
        let is_in_sync = is_applied
            && object.planned_change.is_some()
            && partial_skip.is_none()
            && !has_no_empty_plan;
        let change = match action {
            Some(action) => action,
            None if is_in_sync => PlanAction::NoOp,
            None => PlanAction::Unknown,
        };
        CheckedObject { object, findings, change, partial_skip }
    }

    /// Whether the values that the server gave the object, as the state has them, no longer hold or
    /// will not hold after apply.
    pub(crate) fn has_outdated_state(&self) -> bool {
        let Some(state) = &self.state else { return false };
        matches!(self.change, PlanAction::Create | PlanAction::Replace)
            || self
                .live_object()
                .is_some_and(|live| refresh::is_state_outdated(self.address(), state, &live.body))
    }
}

/// Gives `None` where no change was found.
fn certain_action(object: &Object) -> Option<PlanAction> {
    let imports_another =
        object.former.as_ref().is_some_and(|former| matches!(former.live, Live::Present(_)));
    match &object.state_match {
        StateMatch::InState(_) | StateMatch::InRelease if is_gone(object) => {
            return Some(PlanAction::Create);
        }
        StateMatch::InState(_) if object.is_replaced() => return Some(PlanAction::Replace),
        StateMatch::Imported if imports_another => return Some(PlanAction::Replace),
        StateMatch::InState(_)
        | StateMatch::InRelease
        | StateMatch::Imported
        | StateMatch::Unknown => {}
        StateMatch::NotInState | StateMatch::Renamed { .. } | StateMatch::ManagedElsewhere => {
            return Some(PlanAction::Create);
        }
    }

    let planned = object.planned_change.as_ref();
    let diffs = planned.map_or(&object.edits, |planned| &planned.diffs);
    if diffs.iter().any(|diff| diff.effect == DiffEffect::Replace)
        || object.edited_setting.is_some_and(|setting| setting.replaces)
    {
        return Some(PlanAction::Replace);
    }

    // An edited manifest is sent even if the cluster has the new value already.
    let is_sent = planned.is_some_and(|planned| planned.request.is_some());
    let is_updated = !diffs.is_empty()
        || is_sent && object.prepared.object.is_known()
        || object.edited_setting.is_some()
        || object.release.as_ref().is_some_and(|release| release.why_plan_upgrades().is_some())
        || object.uncompared.iter().any(|field| field.reason.is_after_apply);
    is_updated.then_some(PlanAction::Update)
}

/// Whether a plan's refresh finds the object deleted, and drops it from the state.
fn is_gone(object: &Object) -> bool {
    !object.desired.is_never_refreshed() && *object.live_before_apply() == Live::Absent
}

/// Whether the resource has an object already, as far as is known.
fn exists(object: &Object) -> bool {
    !is_gone(object) && (object.in_state().is_some() || object.planned_change.is_some())
}

/// Objects that share a cause get the same reason, so that a report can group them.
fn partial_skip(object: &Object, action: Option<PlanAction>) -> Option<Skip> {
    let address = object.address().clone();
    if let Some(reason) = possible_loss(object, action) {
        return Some(Skip { risks_data: true, ..Skip::of_part(address, reason) });
    }
    if let Some((reason, risks_data)) = why_not_rendered(object) {
        let skip = Skip::of_part(address, reason).because(SkipCause::NotRendered);
        return Some(Skip { risks_data, ..skip });
    }
    Some(Skip::of_part(address, why_not_compared(object)?).because(SkipCause::NotComparedInFull))
}

/// Says what is not known of a release's objects, and whether that puts data at risk.
fn why_not_rendered(object: &Object) -> Option<(String, bool)> {
    let release = object.release.as_ref()?;
    let risks_data = release.may_lose_data();
    let why = match &release.next {
        NextRelease::Skipped(why) if object.schema_skip().is_none() || risks_data => why,
        NextRelease::Pending(_) => "Helm has not answered yet",
        NextRelease::Rendered(_) if risks_data && release.upgraded_revision().is_none() => {
            "the installed release was not seen"
        }
        NextRelease::Rendered(_) if release.has_untraceable_edits() => {
            "the edited chart makes random values, or looks some up"
        }
        _ => return None,
    };
    let what = match release.operation {
        _ if risks_data => "kubetf cannot tell whether the upgrade deletes data",
        Operation::Nothing if release.upgraded_revision().is_some() => {
            "the chart is not compared with the installed one"
        }
        _ => "the objects that apply sends are not checked",
    };
    Some((format!("{what}: {why}"), risks_data))
}

fn possible_loss(object: &Object, action: Option<PlanAction>) -> Option<String> {
    if action == Some(PlanAction::Replace) {
        let what = object.lost_on_replacement()?.what;
        return Some(format!(
            "apply replaces it, and kubetf cannot tell whether that deletes {what}"
        ));
    }
    if let Some(why) = why_import_may_replace(object) {
        let what = stored_data::lost_with_kind(object.gvk()?)?;
        return Some(format!(
            "kubetf cannot tell whether apply replaces what it imports, and deletes {what}: {why}"
        ));
    }
    if !exists(object) {
        return None;
    }
    if let Some(why) = why_it_may_be_replaced(object)
        && let Some(loss) = object.lost_on_replacement()
    {
        let what = loss.what;
        return Some(format!(
            "kubetf cannot tell whether apply replaces it, and deletes {what}: {why}"
        ));
    }
    let field =
        object.uncompared.iter().find(|field| object.may_scale_down_through(&field.path))?;
    Some(format!(
        "kubetf cannot tell whether apply scales it down, and deletes claims: {}",
        field.reason
    ))
}

fn why_not_compared(object: &Object) -> Option<String> {
    // Another skip already says that there is no schema, or that the object was not seen.
    let has_another_skip = object.schema_skip().is_some()
        || object.planned_change.is_none() && object.object_ref.is_some();
    if !exists(object) || has_another_skip || object.is_replaced() {
        return None;
    }
    if object.desired.is_never_refreshed() {
        return Some("not compared: the provider never reads it back".to_owned());
    }

    // With the state, a value that is known only after apply has a finding of its own.
    let is_in_state = object.in_state().is_some();
    let mut fields = object.uncompared.iter();
    let field = fields.find(|field| !(is_in_state && field.reason.is_after_apply));
    let why = why_it_may_be_replaced(object).or(field.map(|field| &*field.reason))?;
    Some(format!("not compared in full: {why}"))
}

fn why_it_may_be_replaced(object: &Object) -> Option<&str> {
    let has_trigger = object.instance().lifecycle.replace_trigger.is_some();
    if has_trigger && object.state_match != StateMatch::Imported {
        return Some("`replace_triggered_by` may fire");
    }
    object.uncompared.iter().find(|field| field.replaces).map(|field| &*field.reason)
}

fn why_import_may_replace(object: &Object) -> Option<&'static str> {
    if object.import.has_unknown_id {
        return Some("the ID in its `import` block is unknown");
    }
    let names_another = object.former.as_ref().is_some_and(|former| former.live != Live::Absent);
    if object.import.has_block && names_another {
        return Some("its `import` block names another object");
    }
    None
}
