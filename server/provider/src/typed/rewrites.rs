//! What a dry run shows of changes that will never settle: the server's defaults, and what webhooks
//! add.

use kubetf_finding::{Code, Finding};
use kubetf_hcl::evaluation::Provider;
use kubetf_kubernetes::{Json, LiveObject};

use super::update::forecast;
use crate::desired::{DesiredObject, PreparedObject};
use crate::planned_change::{DiffEffect, FieldDiff, PlannedChange};

/// What the first plan after creating the object would show. `stored` is the dry run's answer.
pub fn rewritten_on_create(
    desired: &DesiredObject,
    prepared: &PreparedObject,
    stored: &Json,
    provider: Option<&Provider>,
) -> Vec<Finding> {
    let next = forecast(desired, prepared, None, &LiveObject { body: stored.clone() }, provider);
    next.diffs.iter().map(|difference| lasting(desired, difference)).collect()
}

/// The planned changes that the server takes back at once.
pub fn undone_on_update(
    desired: &DesiredObject,
    planned: &PlannedChange,
    live: &Json,
    stored: &Json,
) -> Vec<Finding> {
    let is_undone = |difference: &&FieldDiff| {
        let path = &difference.live_path;
        // Where a list has another length, the same index is not the same item.
        let length =
            |object: &Json, depth| object.at(&path.prefix(depth)).map(|list| list.items().len());
        let is_same_place =
            (0..path.0.len()).all(|depth| length(live, depth) == length(stored, depth));
        difference.effect == DiffEffect::Update
            && is_same_place
            && difference.desired != difference.live
            && stored.at(path) == live.at(path)
    };
    planned.diffs.iter().filter(is_undone).map(|difference| lasting(desired, difference)).collect()
}

fn lasting(desired: &DesiredObject, difference: &FieldDiff) -> Finding {
    let field = &difference.live_path;
    let deed = match &difference.live {
        Some(_) if desired.is_sensitive(&difference.path) => format!("sets `{field}` by itself"),
        Some(value) => format!("sets `{field}` to {}", value.to_short_string()),
        None => format!("drops `{field}`"),
    };
    let outcome = if difference.effect == DiffEffect::Replace {
        "replace the object"
    } else {
        "show a change"
    };
    let message = format!("the cluster {deed}, so every plan will {outcome}");
    desired.finding_at(Code::PerpetualDiff, &difference.path, message)
}
