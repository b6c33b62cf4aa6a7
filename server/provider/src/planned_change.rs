//! What plan and apply would do to an object that is live.

use kubetf_hcl::evaluation::Provider;
use kubetf_kubernetes::snapshot::RequestVerb;
use kubetf_kubernetes::{ApiResource, FieldPath, Json, JsonMap, LiveObject, Step};
use smol_str::SmolStr;

use crate::state::InstanceState;

/// What a plan compares a desired object with.
pub struct PlanInput<'a> {
    pub kind: Option<&'a ApiResource>,
    pub live: &'a LiveObject,
    pub state: Option<&'a InstanceState>,
    /// The state is known not to hold the object, and this apply imports or adopts it.
    pub adopts: bool,
    pub provider: Option<&'a Provider>,
}

#[derive(Debug, Default)]
pub struct PlannedChange {
    /// The plan shows these. There are none if all that is known of the object is in sync.
    pub diffs: Vec<FieldDiff>,
    /// An update in place sends this request, if it sends any.
    pub request: Option<UpdateRequest>,
}

/// One field that differs. Its values are in the API's form.
#[derive(Clone, Debug)]
pub struct FieldDiff {
    /// The field in the desired object. For a list item that is only live, this is the list.
    pub path: FieldPath,
    /// The same field in the live object, whose lists may be in another order.
    pub live_path: FieldPath,
    /// This is `None` if apply would remove the field.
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
    /// The state is unknown or cannot tell the cause. Only the field's managers can.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DiffEffect {
    Update,
    Replace,
    /// The resource stops managing the value. It stays, since another manager has set it too.
    Relinquished,
    /// The plan shows an update, and the provider leaves it out of the request.
    NeverSent,
    /// The plan shows a removal, but server-side apply keeps what another manager or the server
    /// added.
    NotRemovable,
    /// The plan shows an update, and the server cannot apply its patch.
    PatchFails,
    /// The plan shows a removal, and the provider sends an empty block, which the server refuses.
    RemovalFails,
    /// The plan fails, because a free-form value under `computed_fields` has another shape in the
    /// cluster.
    PlanFails,
    /// The patch merges a new list item into a live one, because it tells items apart by fewer keys
    /// than the API does.
    MergeKeyCollision,
    /// No plan shows the difference, and no apply ends it.
    Kept,
}

impl DiffEffect {
    /// Whether apply is known to leave the live value as it is.
    pub fn leaves_live_value(self) -> bool {
        matches!(self, DiffEffect::Relinquished | DiffEffect::NotRemovable | DiffEffect::Kept)
    }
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
        self.diffs.iter().any(|diff| diff.effect == DiffEffect::Replace)
    }

    /// Returns the path of the diff that is closest to the field. Without diffs it returns `field`.
    pub fn nearest_diff_path<'a>(&'a self, field: &'a FieldPath) -> &'a FieldPath {
        let paths = self.diffs.iter().map(|diff| &diff.path);
        paths.max_by_key(|path| path.common_prefix_len(field)).unwrap_or(field)
    }

    /// Returns the live object with the planned values in it.
    pub fn applied_to(&self, live: &Json) -> Json {
        apply_diffs(&self.diffs, live)
    }
}

/// Builds a JSON merge patch that has the effect of a typed resource's JSON patch, or of kubectl's
/// three-way merge.
pub(crate) fn merge_patch(diffs: &[FieldDiff], live: &Json) -> Json {
    let mut patched = apply_diffs(diffs, live);
    // This is the only stale default that both providers clear. Mirrors
    // `resourceKubernetesDeploymentV1Update` in the Kubernetes provider's
    // `kubernetes/resource_kubernetes_deployment_v1.go`.
    if patched.at_dotted("spec.strategy.type").and_then(Json::as_str) == Some("Recreate") {
        patched = without_field(&patched, &FieldPath::from_dotted("spec.strategy.rollingUpdate"));
    }
    merge_patch_between(live, &patched)
}

/// Returns the object with the desired values of the diffs in it.
pub fn apply_diffs(diffs: &[FieldDiff], live: &Json) -> Json {
    let mut object = live.clone();
    let mut removals = Vec::new();
    for diff in diffs.iter().filter(|diff| !diff.effect.leaves_live_value()) {
        match &diff.desired {
            Some(value) => object = object.with_field(&diff.live_path.0, Some(value.clone())),
            None => removals.push(&diff.live_path),
        }
    }

    // The last item of a list is removed first, so that the indexes of the others still hold.
    removals.sort();
    for path in removals.into_iter().rev() {
        object = without_field(&object, path);
    }
    object
}

fn without_field(object: &Json, path: &FieldPath) -> Json {
    let (Some(&Step::Index(removed)), Some(list_path)) = (path.0.last(), path.parent()) else {
        return object.with_field(&path.0, None);
    };
    let mut items = object.at(&list_path).map_or(&[][..], Json::items).to_vec();
    if removed < items.len() {
        items.remove(removed);
    }
    object.with_field(&list_path.0, Some(Json::List(items.into())))
}

fn merge_patch_between(before: &Json, after: &Json) -> Json {
    let (Json::Map(before), Json::Map(after)) = (before, after) else { return after.clone() };
    let mut members = Vec::new();
    for (key, _) in before.entries() {
        if after.get(key).is_none() {
            members.push((key.clone(), Json::Null));
        }
    }
    for (key, value) in after.entries() {
        let old = before.get(key);
        if old != Some(value) {
            members.push((key.clone(), merge_patch_between(old.unwrap_or(&Json::Null), value)));
        }
    }
    Json::Map(JsonMap::from_iter(members).with_open(after.open))
}
