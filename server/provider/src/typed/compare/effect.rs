//! What the provider does about a field that differs.

use kubetf_kubernetes::{Json, Quantity};

use super::blocks::items_of;
use crate::planned_change::DiffEffect;
use crate::typed::schema::{FieldFlag, FieldSchema};
use crate::typed::wire;

/// Values are in the API's form. For a block, one of them is `None`.
pub(super) fn of(
    field: &FieldSchema,
    desired: Option<&Json>,
    live: Option<&Json>,
    object: &Json,
) -> DiffEffect {
    let is_frozen = field.is(FieldFlag::ReplacesIfImmutable)
        && object.get("immutable") == Some(&Json::Bool(true));
    let size = |node: Option<&Json>| node.and_then(Quantity::from_json);
    let shrinks = field.is(FieldFlag::ReplacesIfSmaller)
        && size(desired).zip(size(live)).is_some_and(|(new, old)| new < old);
    if field.is(FieldFlag::Replaces)
        || is_frozen
        || shrinks
        || holds_replacing(field, desired.or(live))
    {
        DiffEffect::Replace
    } else if field.is(FieldFlag::UpdateIgnored) {
        DiffEffect::NeverSent
    } else {
        DiffEffect::Update
    }
}

/// Whether a block that comes or goes takes with it a value whose change replaces the object.
fn holds_replacing(field: &FieldSchema, node: Option<&Json>) -> bool {
    let Some(block) = field.nested() else { return false };
    items_of(node).iter().any(|item| {
        block.fields.iter().any(|member| {
            let value = if member.is(FieldFlag::Inline) {
                Some(item)
            } else {
                member.api.and_then(|api| item.get(api))
            };
            let is_set =
                value.is_some_and(|value| member.is_block() || !wire::is_zero(member, value));
            is_set && (member.is(FieldFlag::Replaces) || holds_replacing(member, value))
        })
    })
}
