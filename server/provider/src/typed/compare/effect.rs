//! What the provider does about a field that differs.

use kubetf_conversion::items_of;
use kubetf_kubernetes::{Json, Quantity};

use crate::planned_change::DiffEffect;
use crate::typed::schema::{FieldFlag, FieldSchema};
use crate::typed::wire;

/// The values are in the API's form. For a block that is added or removed, one of them is `None`.
pub(super) fn of_change(
    field: &FieldSchema,
    desired: Option<&Json>,
    live: Option<&Json>,
    live_object: &Json,
) -> DiffEffect {
    if field.has(FieldFlag::Replaces)
        || (field.has(FieldFlag::ReplacesIfImmutable) && is_immutable(live_object))
        || (field.has(FieldFlag::ReplacesIfSmaller) && shrinks(desired, live))
        || contains_replacing_value(field, desired.or(live))
    {
        DiffEffect::Replace
    } else if field.has(FieldFlag::RemovalFails) && desired.is_none() {
        DiffEffect::RemovalFails
    } else if field.has(FieldFlag::UpdateIgnored) {
        DiffEffect::NeverSent
    } else {
        DiffEffect::Update
    }
}

/// Mirrors the `CustomizeDiff` of `resourceKubernetesSecretV1` in the provider's
/// `kubernetes/resource_kubernetes_secret_v1.go`. A ConfigMap has the same.
fn is_immutable(object: &Json) -> bool {
    object.get("immutable") == Some(&Json::Bool(true))
}

/// Mirrors the `CustomizeDiff` of `resourceKubernetesPersistentVolumeClaimV1` in the provider's
/// `kubernetes/resource_kubernetes_persistent_volume_claim_v1.go`.
fn shrinks(desired: Option<&Json>, live: Option<&Json>) -> bool {
    match (desired.and_then(Quantity::from_json), live.and_then(Quantity::from_json)) {
        (Some(desired), Some(live)) => desired < live,
        _ => false,
    }
}

/// Whether a block that is added or removed holds a value whose change replaces the object.
fn contains_replacing_value(field: &FieldSchema, value: Option<&Json>) -> bool {
    let Some(block) = field.nested() else { return false };
    for item in items_of(value) {
        for member in &block.fields {
            if let Some(value) = member.value_in(item)
                && (member.is_block() || !wire::is_zero(member, value))
                && (member.has(FieldFlag::Replaces)
                    || contains_replacing_value(member, Some(value)))
            {
                return true;
            }
        }
    }
    false
}
