//! What a dry run shows of changes that will never settle: the server's defaults, and what webhooks
//! add.

use kubetf_hcl::evaluation::Provider;
use kubetf_kubernetes::{LiveObject, Node};

use super::update::forecast;
use crate::desired::{Desired, Fault, FaultKind, Prepared};
use crate::forecast::{Difference, Effect, Forecast};

/// What the first plan after creating the object would show. `stored` is the dry run's answer.
pub fn rewritten_on_create(
    desired: &Desired,
    prepared: &Prepared,
    stored: &Node,
    provider: Option<&Provider>,
) -> Vec<Fault> {
    let next = forecast(desired, prepared, None, &LiveObject { body: stored.clone() }, provider);
    next.differences.iter().map(|difference| lasting(desired, difference)).collect()
}

/// The planned changes that the server takes back at once.
pub fn undone_on_update(
    desired: &Desired,
    planned: &Forecast,
    live: &Node,
    stored: &Node,
) -> Vec<Fault> {
    let is_undone = |difference: &&Difference| {
        let path = &difference.live_path;
        // Where a list has another length, the same index is not the same item.
        let length =
            |object: &Node, depth| object.at(&path.prefix(depth)).map(|list| list.items().len());
        let is_same_place =
            (0..path.0.len()).all(|depth| length(live, depth) == length(stored, depth));
        difference.effect == Effect::Update
            && is_same_place
            && difference.desired != difference.live
            && stored.at(path) == live.at(path)
    };
    planned
        .differences
        .iter()
        .filter(is_undone)
        .map(|difference| lasting(desired, difference))
        .collect()
}

fn lasting(desired: &Desired, difference: &Difference) -> Fault {
    let field = &difference.live_path;
    let deed = match &difference.live {
        Some(_) if desired.is_sensitive(&difference.path) => format!("sets `{field}` by itself"),
        Some(value) => format!("sets `{field}` to {}", value.brief()),
        None => format!("drops `{field}`"),
    };
    let outcome =
        if difference.effect == Effect::Replace { "replace the object" } else { "show a change" };
    let message = format!("the cluster {deed}, so every plan will {outcome}");
    Fault::at(desired, &difference.path, FaultKind::PerpetualDiff, message)
}
