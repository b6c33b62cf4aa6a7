//! What plan and apply would do to an object that is live.

use kubetf_kubernetes::snapshot::RequestVerb;
use kubetf_kubernetes::{FieldPath, Json, JsonMap, Step};
use smol_str::SmolStr;

#[derive(Debug, Default)]
pub struct PlannedChange {
    /// What plan would show. Empty where it is in sync, as far as it is known.
    pub diffs: Vec<FieldDiff>,
    /// What an update in place would send; `None` if nothing is sent.
    pub request: Option<UpdateRequest>,
}

#[derive(Clone, Debug)]
pub struct FieldDiff {
    /// In the desired object. Where a list item is live only, the list.
    pub path: FieldPath,
    /// The same field in the live object, whose lists may be in another order.
    pub live_path: FieldPath,
    /// `None` where apply would remove the field. Values are in the API's form.
    pub desired: Option<Json>,
    pub live: Option<Json>,
    pub cause: DiffCause,
    pub effect: DiffEffect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DiffCause {
    /// The configuration differs from what the state recorded.
    Edited,
    /// The configuration is what the state recorded, and the cluster has changed.
    Drifted,
    /// The state is unknown or cannot tell: only the field's managers can.
    Unknown,
    /// The server stores the same value in another spelling, or not at all.
    Normalized,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DiffEffect {
    Update,
    Replace,
    /// Planned as an update, and then left out of the request.
    NeverSent,
    /// Planned as a removal, but server-side apply keeps what another manager or the server added.
    NotRemovable,
    /// Planned as an update, whose patch the server cannot apply.
    PatchFails,
    /// A free-form value under `computed_fields` that has another shape in the cluster, on which
    /// plan fails.
    PlanFails,
    /// A new list item that the patch merges into a live one, since it tells them apart by fewer
    /// keys than the API does.
    MergeKeyCollision,
}

#[derive(Clone, Debug)]
pub struct UpdateRequest {
    pub verb: RequestVerb,
    pub field_manager: SmolStr,
    /// Only server-side apply without force can meet a conflict.
    pub force: bool,
    pub body: Json,
}

impl PlannedChange {
    pub fn replaces(&self) -> bool {
        self.diffs.iter().any(|difference| difference.effect == DiffEffect::Replace)
    }

    /// The path of the difference that lies closest to the field, or else the field's own.
    pub fn nearest_diff_path<'a>(&'a self, field: &'a FieldPath) -> &'a FieldPath {
        let paths = self.diffs.iter().map(|difference| &difference.path);
        paths.max_by_key(|path| path.common_prefix_len(field)).unwrap_or(field)
    }

    /// The live object with the planned values in it.
    pub fn applied_to(&self, live: &Json) -> Json {
        let changes =
            || self.diffs.iter().filter(|difference| difference.effect != DiffEffect::NotRemovable);
        let mut removals: Vec<_> =
            changes().filter(|difference| difference.desired.is_none()).collect();
        // The last item goes first, so that the indexes of the others still hold.
        removals.sort_by(|a, b| b.live_path.cmp(&a.live_path));
        let writes = changes().filter(|difference| difference.desired.is_some());
        let written = writes.fold(live.clone(), |node, change| {
            node.with_field(&change.live_path.0, change.desired.clone())
        });
        removals.into_iter().fold(written, |node, change| without(&node, &change.live_path))
    }

    /// A JSON merge patch with the effect of the typed resources' JSON patch, or of kubectl's
    /// three-way merge.
    pub(crate) fn to_merge_patch(&self, live: &Json) -> Json {
        let mut outcome = self.applied_to(live);
        if outcome.at_dotted("spec.strategy.type").and_then(Json::as_str) == Some("Recreate") {
            // The one stale default that both clear.
            outcome = without(&outcome, &FieldPath::from_dotted("spec.strategy.rollingUpdate"));
        }
        merge_patch(live, &outcome)
    }
}

fn without(node: &Json, path: &FieldPath) -> Json {
    let (Some(Step::Index(gone)), Some(list)) = (path.0.last(), path.parent()) else {
        return node.with_field(&path.0, None);
    };
    let items = node.at(&list).map_or(&[][..], Json::items).iter().enumerate();
    let kept = items.filter(|(index, _)| index != gone).map(|(_, item)| item.clone());
    node.with_field(&list.0, Some(Json::List(kept.collect())))
}

fn merge_patch(before: &Json, after: &Json) -> Json {
    let (Json::Map(before), Json::Map(after)) = (before, after) else { return after.clone() };
    let gone = before
        .entries()
        .iter()
        .filter(|(key, _)| after.get(key).is_none())
        .map(|(key, _)| (key.clone(), Json::Null));
    let changed = after.entries().iter().filter(|(key, value)| before.get(key) != Some(value));
    let changed = changed.map(|(key, value)| {
        (key.clone(), merge_patch(before.get(key).unwrap_or(&Json::Null), value))
    });
    Json::Map(gone.chain(changed).collect::<JsonMap>().with_open(after.open))
}
