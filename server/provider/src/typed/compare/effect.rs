//! What the provider does about a field that differs.

use kubetf_kubernetes::{Node, Quantity};

use super::blocks::items_of;
use crate::forecast::Effect;
use crate::typed::schema::{Field, Trait};
use crate::typed::wire;

/// Values are in the API's form. For a block, one of them is `None`.
pub(super) fn of(
    field: &Field,
    desired: Option<&Node>,
    live: Option<&Node>,
    object: &Node,
) -> Effect {
    let is_frozen =
        field.is(Trait::ReplacesIfImmutable) && object.get("immutable") == Some(&Node::Bool(true));
    let size = |node: Option<&Node>| node.and_then(Quantity::from_node);
    let shrinks = field.is(Trait::ReplacesIfSmaller)
        && size(desired).zip(size(live)).is_some_and(|(new, old)| new < old);
    if field.is(Trait::Replaces) || is_frozen || shrinks || holds_replacing(field, desired.or(live))
    {
        Effect::Replace
    } else if field.is(Trait::UpdateIgnored) {
        Effect::NeverSent
    } else {
        Effect::Update
    }
}

/// Whether a block that comes or goes takes with it a value whose change replaces the object.
fn holds_replacing(field: &Field, node: Option<&Node>) -> bool {
    let Some(block) = field.nested() else { return false };
    items_of(node).iter().any(|item| {
        block.fields.iter().any(|member| {
            let value = if member.is(Trait::Inline) {
                Some(item)
            } else {
                member.api.and_then(|api| item.get(api))
            };
            let is_set =
                value.is_some_and(|value| member.is_block() || !wire::is_zero(member, value));
            is_set && (member.is(Trait::Replaces) || holds_replacing(member, value))
        })
    })
}
