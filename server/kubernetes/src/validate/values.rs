//! The second stage of validation: what a schema requires of values that have the right type.

use rustc_hash::FxHashMap;

use super::correlated::Correlated;
use super::{bounds, formats};
use crate::api_resource::ApiResource;
use crate::error_list::ErrorList;
use crate::field::Field;
use crate::field_error::FieldErrorKind;
use crate::json::Json;
use crate::omitempty::omits_zero;
use crate::schema::{Constraints, LazySchema, ListType, Schema, SchemaType};

/// The types and fields that are published as required, although the server gives them a default or
/// accepts their zero value.
const NOT_ENFORCED: &[(&str, &str)] = &[
    ("CSIDriver", "spec"),
    ("CSINode", "spec"),
    ("CSINodeSpec", "drivers"),
    ("ControllerRevision", "revision"),
    ("CustomResourceDefinitionVersion", "served"),
    ("CustomResourceDefinitionVersion", "storage"),
    ("EndpointSlice", "endpoints"),
    ("Event", "involvedObject"),
    ("HTTPHeader", "value"),
    ("ISCSIPersistentVolumeSource", "lun"),
    ("ISCSIVolumeSource", "lun"),
    ("LimitRangeSpec", "limits"),
    ("PodFailurePolicy", "rules"),
    ("PodFailurePolicyOnPodConditionsPattern", "status"),
    ("PreferredSchedulingTerm", "preference"),
    ("PriorityClass", "value"),
    ("RoleRef", "apiGroup"),
    ("SleepAction", "seconds"),
    ("StatefulSetSpec", "serviceName"),
    ("Sysctl", "value"),
    ("TokenRequest", "audience"),
];

pub(super) fn check(
    root: &Field<'_>,
    resource: &ApiResource,
    old: Option<&Json>,
    errors: &mut ErrorList<'_>,
) {
    // The server ratchets only custom resources value by value.
    let old = if resource.is_custom { old } else { None };
    visit(&Correlated::root(root, &resource.schema, old), !resource.is_custom, errors);
}

/// `is_go_type` means that the schema only describes a Go type. The server does not enforce such a
/// schema, but runs Go code that is more lenient.
///
/// Mirrors `ratchetingValueValidator.Validate` in
/// `k8s.io/apiextensions-apiserver/pkg/apiserver/validation`.
fn visit(node: &Correlated<'_>, is_go_type: bool, errors: &mut ErrorList<'_>) {
    let Correlated { field, schema, .. } = node;
    if field.is_unknown() || field.is_null() {
        return;
    }

    let is_go_type = is_go_type || schema.short_name() == "ObjectMeta";
    let count_before = errors.items.len();
    if is_go_type {
        check_go_value(field, schema, errors);
    } else {
        check_custom_value(field, schema, errors);
    }
    if errors.items.len() > count_before && node.is_unchanged() {
        errors.items.truncate(count_before);
    }

    for child in node.children() {
        visit(&child, is_go_type, errors);
    }
}

fn check_go_value(field: &Field<'_>, schema: &Schema, errors: &mut ErrorList<'_>) {
    for name in enforced_required_fields(schema) {
        errors.require(&field.key(name));
    }
    check_empty_members(field, schema, errors);
    check_empty_items(field, schema, errors);

    let allowed = &schema.enum_values;
    if field.is_set() && !allowed.is_empty() && !allowed.contains(field.value) {
        errors.not_supported(field, allowed);
    }
    formats::check_go(field, schema, errors);
    check_duplicate_items(field, schema, FieldErrorKind::DuplicateKey, errors);
}

/// An aggregated API publishes every field with no `omitempty` as required, and enforces what it
/// likes.
fn enforced_required_fields(schema: &Schema) -> impl Iterator<Item = &str> {
    let is_builtin = schema.name.starts_with("io.k8s.");
    let names = schema.required.iter().filter(move |_| is_builtin).map(|name| name.as_str());
    names.filter(|name| !NOT_ENFORCED.contains(&(schema.short_name(), name)))
}

/// An empty string in an enum field means unset, unless the field is a pointer.
fn check_empty_members(field: &Field<'_>, schema: &Schema, errors: &mut ErrorList<'_>) {
    for (key, member) in field.value.entries() {
        if member.as_str() == Some("")
            && let Some(property) = schema.property(key)
            && !property.enum_values.is_empty()
            && !property.enum_values.contains(member)
            && is_pointer(schema, key)
            // This one is a pointer, but the server lets it be empty.
            && key != "reclaimPolicy"
        {
            errors.not_supported(&field.key(key), &property.enum_values);
        }
    }
}

/// Go decodes a null item as the zero value, which no enum or struct with required fields allows.
fn check_empty_items(list: &Field<'_>, schema: &Schema, errors: &mut ErrorList<'_>) {
    let Some(item_schema) = schema.items() else { return };
    for item in list.items().filter(Field::is_unset) {
        if !item_schema.enum_values.is_empty() {
            errors.not_supported(&item, &item_schema.enum_values);
        } else if enforced_required_fields(item_schema).next().is_some() {
            errors.invalid(&item, "not be null");
        }
    }
}

/// The schema does not say which fields are Go pointers, so this rules out those that cannot be.
fn is_pointer(owner: &Schema, key: &str) -> bool {
    !owner.is_required(key)
        && !omits_zero(owner, key)
        && owner.property(key).is_some_and(|property| property.default.is_none())
}

/// Mirrors `SchemaValidator.Validate` in `k8s.io/kube-openapi/pkg/validation/validate`.
fn check_custom_value(field: &Field<'_>, schema: &Schema, errors: &mut ErrorList<'_>) {
    if let Some(map) = field.value.as_map() {
        let type_meta: &[&str] =
            if schema.embedded_resource { &["apiVersion", "kind"] } else { &[] };
        let declared = schema.required.iter().map(|name| name.as_str());
        for name in declared.chain(type_meta.iter().copied()) {
            if map.get(name).is_none() {
                errors.require(&field.key(name));
            }
        }
    }

    if !schema.enum_values.is_empty()
        && field.value.is_known()
        && !schema.enum_values.iter().any(|allowed| allowed.equals(field.value))
    {
        errors.not_supported(field, &schema.enum_values);
        return;
    }

    formats::check_custom(field, schema, errors);
    check_duplicate_items(field, schema, FieldErrorKind::InvalidValue, errors);
    if let Some(constraints) = &schema.constraints {
        bounds::check(field, constraints, errors);
        check_combinators(field, schema, constraints, errors);
    }
}

/// Mirrors `ValidateListSetsAndMaps` in
/// `k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype`.
fn check_duplicate_items(
    list: &Field<'_>,
    schema: &Schema,
    kind: FieldErrorKind,
    errors: &mut ErrorList<'_>,
) {
    if schema.list_type == ListType::Atomic || list.value.items().len() < 2 {
        return;
    }

    let mut first_indexes = FxHashMap::default();
    for (index, item) in list.items().enumerate() {
        let identity = item_identity(item.value, schema);
        if !identity.is_known() {
            continue;
        }
        let first = *first_indexes.entry(identity.to_string()).or_insert(index);
        if first == index {
            continue;
        }

        let keys = &schema.list_map_keys;
        let written_key = keys.iter().map(|name| item.key(name)).find(Field::is_set);
        let names = keys.join("` and `");
        let same = if names.is_empty() { "value".to_owned() } else { format!("`{names}`") };
        let must = format!("be unique: item {first} of the list has the same {same}");
        errors.push_quoting(kind, &written_key.unwrap_or(item), must);
    }
}

/// Returns what must be unique in the list: the item itself in a set, or else its keys.
fn item_identity(item: &Json, list: &Schema) -> Json {
    if list.list_type == ListType::Set {
        return item.clone();
    }
    let keys = list.list_map_keys.iter().map(|name| list.item_key(item, name));
    Json::List(keys.map(|key| key.cloned().unwrap_or_default()).collect())
}

/// Checks `allOf`, `anyOf`, `oneOf` and `not`.
///
/// Mirrors `schemaPropsValidator.Validate` in `k8s.io/kube-openapi/pkg/validation/validate`.
fn check_combinators(
    field: &Field<'_>,
    schema: &Schema,
    constraints: &Constraints,
    errors: &mut ErrorList<'_>,
) {
    for subschema in &constraints.all_of {
        visit(&Correlated::root(field, subschema.get(), None), false, errors);
    }
    // An int-or-string lists its two types as alternatives, and its type is already checked.
    if !field.value.is_known() || schema.ty == SchemaType::IntOrString {
        return;
    }

    check_alternatives(field, &constraints.any_of, errors);
    let met = check_alternatives(field, &constraints.one_of, errors);
    if met.into_iter().filter(|alternative| is_fully_checked(alternative)).count() > 1 {
        let keys: Vec<_> = constraints
            .one_of
            .iter()
            .flat_map(|alternative| &alternative.get().required)
            .map(|key| key.as_str())
            .collect();
        let note =
            if keys.is_empty() { String::new() } else { format!(" (`{}`)", keys.join("`, `")) };
        errors.invalid(field, format_args!("meet only one of its schema's alternatives{note}"));
    }

    if let Some(excluded) = &constraints.not
        && first_error(field, excluded.get(), errors).is_none()
        && is_fully_checked(excluded.get())
    {
        errors.invalid(field, "not have a form that its schema excludes");
    }
}

/// Reports a value that meets none of the alternatives. Returns those in which it has no error.
fn check_alternatives<'s>(
    field: &Field<'_>,
    alternatives: &'s [LazySchema],
    errors: &mut ErrorList<'_>,
) -> Vec<&'s Schema> {
    let mut met = Vec::new();
    let mut messages = Vec::new();
    for alternative in alternatives.iter().map(LazySchema::get) {
        match first_error(field, alternative, errors) {
            Some(message) => messages.push(message),
            None => met.push(alternative),
        }
    }

    if met.is_empty() && !messages.is_empty() {
        let messages = messages.join(", or ");
        errors.invalid(field, format_args!("meet one of its schema's alternatives: {messages}"));
    }
    met
}

/// Tries the value against a schema without reporting, and returns the first masked message.
fn first_error(field: &Field<'_>, schema: &Schema, errors: &ErrorList<'_>) -> Option<String> {
    let mut trial = errors.empty_copy();
    visit(&Correlated::root(field, schema, None), false, &mut trial);
    trial.items.into_iter().next().map(|error| error.masked_message)
}

/// Whether a value with no error certainly meets the schema. Formats and patterns are checked only
/// in part.
fn is_fully_checked(schema: &Schema) -> bool {
    schema.format.is_empty()
        && schema.pattern().is_none()
        && schema.constraints.as_ref().is_none_or(|own| own.subschemas().all(is_fully_checked))
        && schema.properties().all(|(_, property)| is_fully_checked(property))
        && schema.items().is_none_or(is_fully_checked)
}
