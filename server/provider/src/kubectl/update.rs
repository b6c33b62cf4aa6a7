//! What the provider plans and sends for an object that is live. It compares only the fields that
//! the YAML has.

use kubetf_hcl::{Instance, Value};
use kubetf_kubernetes::snapshot::RequestVerb;
use kubetf_kubernetes::{ApiResource, Json};
use smol_str::SmolStr;

use super::last_applied;
use crate::desired::{DesiredObject, PreparedObject};
use crate::diff::{self, DiffOptions, LastApplied};
use crate::flat_path::{flat_path, is_at_or_below};
use crate::planned_change::{
    DiffCause, DiffEffect, FieldDiff, PlanInput, PlannedChange, UpdateRequest, merge_patch,
};
use crate::untyped::{as_stored, is_server_set};
use crate::{arguments, ignore_changes};

/// Mirrors `kubernetesControlFields` in the provider's `kubernetes/resource_kubectl_manifest.go`,
/// less the fields that the server sets.
const NEVER_COMPARED: [&str; 3] = [
    "metadata.finalizers",
    "metadata.ownerReferences",
    "metadata.annotations.kubectl.kubernetes.io/last-applied-configuration",
];

/// Mirrors the `CustomizeDiff` of `resourceKubectlManifest` in the provider's
/// `kubernetes/resource_kubectl_manifest.go`.
pub(crate) fn plan(
    desired: &DesiredObject,
    prepared: &PreparedObject,
    input: &PlanInput<'_>,
) -> PlannedChange {
    let instance = &desired.instance;
    let live = &input.live.body;
    let applied = input.state.and_then(|state| last_applied(state, input.kind));
    let object = match &applied {
        Some(applied) if ignores_body(instance) => applied,
        _ => &prepared.object,
    };

    let mut diffs = field_diffs(instance, object, applied.as_ref(), input);
    let is_edited = input.adopts || applied.as_ref().is_some_and(|applied| applied != object);
    if !is_edited && diffs.iter().all(|diff| is_hidden(instance, diff)) {
        return PlannedChange::default();
    }

    let replaces =
        is_edited && !input.adopts && arguments::flag(&instance.body, "force_new") == Some(true);
    for diff in &mut diffs {
        if replaces {
            diff.effect = DiffEffect::Replace;
        } else if let Some(kind) = input.kind
            && uses_strategic_merge(instance, kind)
            && shares_merge_key(diff, kind, object, live)
        {
            diff.effect = DiffEffect::MergeKeyCollision;
        }
    }

    // The request also carries the fields that the plan hides.
    let request = update_request(instance, object, &diffs, live);
    diffs.retain(|diff| !is_hidden(instance, diff));
    for diff in &mut diffs {
        // The provider compares with what the server stored at the last apply. A value that
        // admission rewrote then is no drift, and the state holds only a hash of it.
        if diff.cause == DiffCause::Drifted && diff.live.is_some() {
            diff.cause = DiffCause::Unknown;
        }
    }
    PlannedChange { diffs, request: Some(request) }
}

fn field_diffs(
    instance: &Instance,
    object: &Json,
    applied: Option<&Json>,
    input: &PlanInput<'_>,
) -> Vec<FieldDiff> {
    let kind = input.kind;
    let stored_applied = applied.map(|applied| as_stored(applied, kind));
    let options =
        DiffOptions { compares_whole_maps: false, skips: &|path, _, _| is_server_set(path) };
    let mut diffs = diff::field_diffs(
        &options,
        kind.map(|kind| &kind.schema),
        &as_stored(object, kind),
        LastApplied::new(stored_applied.as_ref(), input.adopts),
        &input.live.body,
    );

    // A merge keeps the list items that others added. Only a client-side apply of a custom resource
    // replaces lists whole. Mirrors `Patcher.buildMergePatch` in kubectl's
    // `pkg/cmd/apply/patcher.go`.
    let replaces_lists = !is_server_side(instance) && kind.is_some_and(|kind| kind.is_custom);
    if !replaces_lists {
        diffs.retain(|diff| diff.desired.is_some() || diff.cause == DiffCause::Edited);
    }
    diffs
}

/// Mirrors `resourceKubectlManifestApply` in the provider's
/// `kubernetes/resource_kubectl_manifest.go`.
fn update_request(
    instance: &Instance,
    object: &Json,
    diffs: &[FieldDiff],
    live: &Json,
) -> UpdateRequest {
    let (field_manager, force) = field_manager(instance);
    if is_server_side(instance) {
        let body = object.without_nulls();
        UpdateRequest { verb: RequestVerb::Apply, field_manager, force, body }
    } else {
        let body = merge_patch(diffs, live);
        UpdateRequest { verb: RequestVerb::MergePatch, field_manager, force, body }
    }
}

/// Mirrors `Patcher.patchSimple` in kubectl's `pkg/cmd/apply/patcher.go`.
fn uses_strategic_merge(instance: &Instance, kind: &ApiResource) -> bool {
    !kind.is_custom && !is_server_side(instance)
}

/// Whether the diff adds a list item whose merge key, such as a port's number, is also that of
/// another item that is both written and live.
fn shares_merge_key(diff: &FieldDiff, kind: &ApiResource, object: &Json, live: &Json) -> bool {
    if diff.live.is_none()
        && let Some(item) = &diff.desired
        && let Some(list_path) = diff.path.parent()
        && let Some(key) = kind.schema.at(&list_path).and_then(|list| list.list_map_keys.first())
        && let Some(key_value) = item.get(key)
        && let Some(written_list) = object.at(&list_path)
        && let Some(live_list) = diff.live_path.parent().and_then(|path| live.at(&path))
    {
        return count_items_with(written_list, key, key_value) > 1
            && count_items_with(live_list, key, key_value) > 0;
    }
    false
}

fn count_items_with(list: &Json, key: &str, value: &Json) -> usize {
    list.items().iter().filter(|item| item.get(key) == Some(value)).count()
}

pub(crate) fn is_server_side(instance: &Instance) -> bool {
    arguments::flag(&instance.body, "server_side_apply") == Some(true)
}

/// Returns the name that the resource writes under, and whether it takes fields from other
/// managers. A client-side apply always does, and an unknown setting is taken to.
pub(crate) fn field_manager(instance: &Instance) -> (SmolStr, bool) {
    if !is_server_side(instance) {
        return ("HashiCorp".into(), true);
    }
    let name = arguments::non_null(&instance.body, "field_manager");
    let force = arguments::flag(&instance.body, "force_conflicts").unwrap_or(true)
        || name.is_some_and(Value::is_unknown);
    (name.and_then(Value::as_str).unwrap_or("kubectl").into(), force)
}

fn ignores_body(instance: &Instance) -> bool {
    ignore_changes::names_attribute(&instance.lifecycle, "yaml_body")
}

/// Whether this change in the cluster leaves the plan empty. Any other update still sends the
/// field.
///
/// Mirrors `getLiveManifestFields_WithIgnoredFields` in the provider's
/// `kubernetes/resource_kubectl_manifest.go`.
fn is_hidden(instance: &Instance, diff: &FieldDiff) -> bool {
    if diff.cause == DiffCause::Edited {
        return false;
    }
    // Without the state, the diff may be an edit that `ignore_changes` keeps out.
    let may_be_ignored_edit = diff.cause == DiffCause::Unknown && ignores_body(instance);
    may_be_ignored_edit
        || may_be_ignored_field(instance, diff)
        || has_equal_text(diff)
        || ignore_changes::names_attribute(&instance.lifecycle, "yaml_incluster")
}

fn may_be_ignored_field(instance: &Instance, diff: &FieldDiff) -> bool {
    let ignored = match arguments::non_null(&instance.body, "ignore_fields") {
        Some(list) => arguments::strings(list),
        None => Some(Vec::new()),
    };
    let Some(ignored) = ignored else { return true };
    let path = flat_path(&diff.path);
    ignored.iter().chain(&NEVER_COMPARED).any(|prefix| is_at_or_below(&path, prefix))
}

/// The provider compares trimmed text, so `8080` equals `"8080"`.
fn has_equal_text(diff: &FieldDiff) -> bool {
    match (&diff.desired, &diff.live) {
        (Some(desired), Some(live)) => trimmed_text(desired) == trimmed_text(live),
        _ => false,
    }
}

fn trimmed_text(value: &Json) -> String {
    match value.as_str() {
        Some(text) => text.trim().to_owned(),
        None => value.to_string(),
    }
}
