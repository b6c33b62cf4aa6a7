//! What plan and apply would do to an object that is live.

use kubetf_kubernetes::snapshot::Verb;
use kubetf_kubernetes::{FieldPath, Map, Node, Step};
use smol_str::SmolStr;

#[derive(Debug, Default)]
pub struct Forecast {
    /// What plan would show. Empty where it is in sync, as far as it is known.
    pub differences: Vec<Difference>,
    /// What an update in place would send; `None` if nothing is sent.
    pub request: Option<Request>,
}

#[derive(Clone, Debug)]
pub struct Difference {
    /// In the desired object. Where a list item is live only, the list.
    pub path: FieldPath,
    /// The same field in the live object, whose lists may be in another order.
    pub live_path: FieldPath,
    /// `None` where apply would remove the field. Values are in the API's form.
    pub desired: Option<Node>,
    pub live: Option<Node>,
    pub cause: Cause,
    pub effect: Effect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The configuration differs from what the state recorded.
    Edited,
    /// The configuration is what the state recorded, and the cluster has changed.
    Drifted,
    /// The state is unknown or cannot tell: only the field's managers can.
    Unknown,
    /// The server stores the same value in another spelling, or not at all.
    Respelt,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Update,
    Replace,
    /// Planned as an update, and then left out of the request.
    NeverSent,
    /// Planned as a removal, but server-side apply keeps what another manager or the server added.
    Kept,
    /// Planned as an update, whose patch the server cannot apply.
    Fails,
    /// A free-form value under `computed_fields` that has another shape in the cluster, on which
    /// plan fails.
    FailsPlan,
    /// A new list item that the patch merges into a live one, since it tells them apart by fewer
    /// keys than the API does.
    Confused,
}

#[derive(Clone, Debug)]
pub struct Request {
    pub verb: Verb,
    pub field_manager: SmolStr,
    /// Only server-side apply without force can meet a conflict.
    pub force: bool,
    pub body: Node,
}

impl Forecast {
    pub fn replaces(&self) -> bool {
        self.differences.iter().any(|difference| difference.effect == Effect::Replace)
    }

    /// The path of the difference that lies closest to the field, or else the field's own.
    pub fn nearest_change<'a>(&'a self, field: &'a FieldPath) -> &'a FieldPath {
        let paths = self.differences.iter().map(|difference| &difference.path);
        paths.max_by_key(|path| path.shared_depth(field)).unwrap_or(field)
    }

    /// The live object with the planned values in it.
    pub fn outcome(&self, live: &Node) -> Node {
        let changes =
            || self.differences.iter().filter(|difference| difference.effect != Effect::Kept);
        let mut removals: Vec<_> =
            changes().filter(|difference| difference.desired.is_none()).collect();
        // The last item goes first, so that the indexes of the others still hold.
        removals.sort_by(|a, b| b.live_path.cmp(&a.live_path));
        let writes = changes().filter(|difference| difference.desired.is_some());
        let written = writes.fold(live.clone(), |node, change| {
            node.with(&change.live_path.0, change.desired.clone())
        });
        removals.into_iter().fold(written, |node, change| without(&node, &change.live_path))
    }

    /// A JSON merge patch with the effect of the typed resources' JSON patch, or of kubectl's
    /// three-way merge.
    pub(crate) fn as_merge_patch(&self, live: &Node) -> Node {
        let mut outcome = self.outcome(live);
        if outcome.dotted("spec.strategy.type").and_then(Node::as_str) == Some("Recreate") {
            // The one stale default that both clear.
            outcome = without(&outcome, &FieldPath::dotted("spec.strategy.rollingUpdate"));
        }
        merge_patch(live, &outcome)
    }
}

fn without(node: &Node, path: &FieldPath) -> Node {
    let (Some(Step::Index(gone)), Some(list)) = (path.0.last(), path.parent()) else {
        return node.with(&path.0, None);
    };
    let items = node.at(&list).map_or(&[][..], Node::items).iter().enumerate();
    let kept = items.filter(|(index, _)| index != gone).map(|(_, item)| item.clone());
    node.with(&list.0, Some(Node::List(kept.collect())))
}

fn merge_patch(before: &Node, after: &Node) -> Node {
    let (Node::Map(before), Node::Map(after)) = (before, after) else { return after.clone() };
    let gone = before
        .entries()
        .iter()
        .filter(|(key, _)| after.get(key).is_none())
        .map(|(key, _)| (key.clone(), Node::Null));
    let changed = after.entries().iter().filter(|(key, value)| before.get(key) != Some(value));
    let changed = changed.map(|(key, value)| {
        (key.clone(), merge_patch(before.get(key).unwrap_or(&Node::Null), value))
    });
    Node::Map(gone.chain(changed).collect::<Map>().with_open(after.open))
}
