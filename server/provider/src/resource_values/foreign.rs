//! The values of resources and data sources whose schema kubetf does not have.

use kubetf_conversion::{
    entries, from_json, open_recursively, synthetic_entry, to_json, unknown_entry,
};
use kubetf_hcl::{Entry, Instance, UnknownReason, Value};
use smol_str::format_smolstr;

use crate::state::{InstanceState, matches_state};

/// Returns the configured arguments, and also the state's attributes if the state holds all that is
/// configured.
pub(super) fn value(instance: &Instance, state: Option<&InstanceState>) -> Value {
    let state =
        state.filter(|state| matches_state(&to_json(&instance.body), Some(&state.attributes)));
    let mut attributes = Vec::new();
    if let Some(state) = state {
        for (name, attribute) in state.attributes.entries() {
            let value = from_json(attribute).sensitive_if(state.sensitive.contains(name));
            attributes.push(synthetic_entry(name, value));
        }
    }

    // A configured scalar replaces the state's, since it knows its origin. A collection does not,
    // since the state's also has what the provider added to it.
    for argument in entries(&instance.body) {
        let value = &argument.value;
        let is_collection = value.as_items().is_some() || value.as_object().is_some();
        if value.is_null() || (is_collection && state.is_some()) {
            continue;
        }
        attributes.push(argument.with_value(open_recursively(value)));
    }
    Value::object(attributes, true, instance.block.header)
}

/// Returns the value of a data source that is read only during apply. The state tells which
/// attributes it has.
///
/// Mirrors `planDataSource` in Terraform's `internal/terraform/node_resource_abstract_instance.go`.
pub(super) fn deferred_value(instance: &Instance, state: Option<&InstanceState>) -> Value {
    let reason = UnknownReason::after_apply(format_smolstr!(
        "`{}` is read only during apply, since it depends on a pending change",
        instance.address.without_key()
    ));
    let attributes = state.map_or(&[][..], |state| state.attributes.entries());
    let unknown = attributes
        .iter()
        .filter(|(_, attribute)| !attribute.is_null())
        .map(|(name, _)| unknown_entry(name, &reason));
    with_fallbacks(&value(instance, None), unknown.collect())
}

/// Adds the attributes that the object does not have itself.
pub(super) fn with_fallbacks(object: &Value, mut attributes: Vec<Entry>) -> Value {
    attributes.extend_from_slice(entries(object));
    Value::object(attributes, true, object.origin)
}
