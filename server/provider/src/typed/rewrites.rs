//! Finds the changes that a dry run shows will never settle, because of the server's defaults or of
//! what webhooks add.

use kubetf_finding::{Code, Finding};
use kubetf_hcl::evaluation::Provider;
use kubetf_kubernetes::{FieldPath, Json, LiveObject};

use super::update::{is_never_read, plan};
use crate::desired::{DesiredObject, PreparedObject};
use crate::planned_change::{DiffEffect, FieldDiff, PlanInput, PlannedChange};

/// Reports what the first plan after creating the object would show. `stored` is the dry run's
/// answer.
pub(crate) fn check_rewritten_on_create(
    desired: &DesiredObject,
    prepared: &PreparedObject,
    stored: &Json,
    provider: Option<&Provider>,
) -> Vec<Finding> {
    let live = LiveObject { body: stored.clone() };
    let input = PlanInput { kind: None, live: &live, state: None, adopts: false, provider };
    let next_plan = plan(desired, prepared, &input);
    next_plan.diffs.iter().map(|diff| perpetual_diff(desired, diff)).collect()
}

/// Reports the planned changes that the server takes back at once.
pub(crate) fn check_undone_on_update(
    desired: &DesiredObject,
    planned: &PlannedChange,
    live: &Json,
    stored: &Json,
) -> Vec<Finding> {
    let read = planned.diffs.iter().filter(|diff| !is_never_read(&desired.instance, &diff.path));
    let undone = read.filter(|diff| is_undone(diff, live, stored));
    undone.map(|diff| perpetual_diff(desired, diff)).collect()
}

fn is_undone(diff: &FieldDiff, live: &Json, stored: &Json) -> bool {
    let path = &diff.live_path;
    diff.effect == DiffEffect::Update
        && diff.desired != diff.live
        && stored.at(path) == live.at(path)
        && has_same_list_lengths(path, live, stored)
}

/// Where a list around the field has another length, the same index is not the same item.
fn has_same_list_lengths(path: &FieldPath, a: &Json, b: &Json) -> bool {
    (0..path.0.len()).map(|depth| path.prefix(depth)).all(|ancestor| {
        a.at(&ancestor).map(|list| list.items().len())
            == b.at(&ancestor).map(|list| list.items().len())
    })
}

fn perpetual_diff(desired: &DesiredObject, diff: &FieldDiff) -> Finding {
    let field = &diff.live_path;
    let rewrite = match &diff.live {
        Some(_) if desired.is_sensitive(&diff.path) => format!("sets `{field}` by itself"),
        Some(value) => format!("sets `{field}` to {}", value.to_short_string()),
        None => format!("drops `{field}`"),
    };
    let outcome =
        if diff.effect == DiffEffect::Replace { "replace the object" } else { "show a change" };
    let message = format!("the cluster {rewrite}, so every plan will {outcome}");
    desired.finding_at(Code::PerpetualDiff, &diff.path, message)
}
