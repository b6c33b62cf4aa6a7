//! Gives a validated body the API's shape and names, and keeps the spans where each field is
//! written.
//!
//! This does from one table what the provider does in a function for each type. See `expandPodSpec`
//! in the provider's `kubernetes/structures_pod.go` for an example.

use kubetf_conversion::{entries, from_json, is_closed_object, synthetic_entry, to_json};
use kubetf_finding::Finding;
use kubetf_hcl::value::ListKind;
use kubetf_hcl::{Data, Entry, Instance, Span, Value};
use kubetf_kubernetes::{Json, JsonMap};

use super::nested::as_blocks;
use super::quirks::BodyQuirks;
use super::schema::{BlockSchema, FieldFlag, FieldSchema, ResourceSchema, Scalar};
use super::wire;

/// Returns the object, and the findings that the provider's way of sending and reading it causes.
pub(super) fn expand(
    resource: &ResourceSchema,
    instance: &Instance,
    body: &Value,
) -> (Value, Vec<Finding>) {
    let mut quirks = BodyQuirks::new(&instance.lifecycle);
    let object = expand_block(&mut quirks, resource.block(), body);
    (object, quirks.findings)
}

/// This is [`to_json`], except that it keeps the known blocks of a list that may have more. An
/// unknown item stands for the rest.
pub(super) fn to_json_with_open_lists(value: &Value) -> Json {
    match &value.data {
        Data::List(list) => {
            let rest = if list.kind == ListKind::Open { Some(Json::Unknown) } else { None };
            Json::List(list.items.iter().map(to_json_with_open_lists).chain(rest).collect())
        }
        Data::Object(object) => {
            let members = object
                .entries()
                .iter()
                .map(|entry| (entry.key.clone(), to_json_with_open_lists(&entry.value)));
            Json::Map(members.collect::<JsonMap>().with_open(object.is_open))
        }
        _ => to_json(value),
    }
}

fn expand_block(quirks: &mut BodyQuirks<'_>, block: &BlockSchema, body: &Value) -> Value {
    let Some(written) = body.as_object() else { return body.clone() };
    let mut members = Vec::new();
    let mut is_open = written.is_open;
    for field in &block.fields {
        let Some(entry) = written.entry(field.name) else {
            if !written.is_open {
                quirks.check_unset(field, body.origin);
                members.extend(implicit_member(block, field, body));
            }
            continue;
        };

        let value = quirks.within_field(field, |quirks| expand_field(quirks, field, entry, body));
        let Some(value) = value else { continue };
        match field.api {
            Some(api) => {
                add_member(&mut members, Entry { key: api.into(), ..entry.with_value(value) });
            }
            // The API has the members of an inline block one level up.
            None => {
                is_open |= !is_closed_object(&value);
                members.extend_from_slice(entries(&value));
            }
        }
    }
    Value::object(members, is_open, body.origin).sensitive_if(body.sensitive)
}

/// Returns what the provider sends for a field that `body` leaves out.
fn implicit_member(block: &BlockSchema, field: &FieldSchema, body: &Value) -> Option<Entry> {
    let api = field.api?;
    if wire::is_sent(field, body) != Some(true) {
        return None;
    }
    let value = match wire::default_in_api(field) {
        Some(default) => default,
        None if field.has(FieldFlag::ZeroSent) && has_values(block, body) => zero(field),
        None => return None,
    };
    Some(synthetic_entry(api, from_json(&value)))
}

/// A block with nothing in it, not even a default, reaches the provider as a nil.
fn has_values(block: &BlockSchema, body: &Value) -> bool {
    !entries(body).is_empty() || block.fields.iter().any(|field| field.default.is_some())
}

fn zero(field: &FieldSchema) -> Json {
    match field.scalar {
        Some(Scalar::Bool) => Json::Bool(false),
        Some(Scalar::String) => "".into(),
        Some(Scalar::Number) | None => Json::Int(0),
    }
}

/// Merges a member into an earlier one with the same key. That happens to a Secret's plain and
/// binary data. Mirrors `resourceKubernetesSecretV1Create` in the provider's
/// `kubernetes/resource_kubernetes_secret_v1.go`.
fn add_member(members: &mut Vec<Entry>, member: Entry) {
    let Some(earlier) = members.iter_mut().find(|earlier| earlier.key == member.key) else {
        members.push(member);
        return;
    };
    let merged = [entries(&earlier.value), entries(&member.value)].concat();
    let is_open = !is_closed_object(&earlier.value) || !is_closed_object(&member.value);
    let merged = Value::map(merged, is_open, member.value.origin).sensitive_if(true);
    *earlier = member.with_value(merged);
}

/// Returns `None` if the provider does not send the field.
fn expand_field(
    quirks: &mut BodyQuirks<'_>,
    field: &FieldSchema,
    entry: &Entry,
    body: &Value,
) -> Option<Value> {
    let origin = entry.value.origin;
    let is_sent = wire::is_sent(field, body);
    quirks.check_written(field, entry, is_sent);
    let Some(is_sent) = is_sent else {
        return Some(Value::unknown("it is not known whether the provider sends it", origin));
    };
    if !is_sent || !field.is_in_api() {
        return None;
    }
    match (field.nested(), as_blocks(&entry.value)) {
        (Some(block), Some((kind, items))) => {
            expand_blocks(quirks, field, block, kind, items, origin)
        }
        _ => expand_argument(field, &entry.value),
    }
}

fn expand_blocks(
    quirks: &mut BodyQuirks<'_>,
    field: &FieldSchema,
    block: &BlockSchema,
    kind: ListKind,
    bodies: &[Value],
    origin: Span,
) -> Option<Value> {
    if !field.has(FieldFlag::ApiList) {
        if kind == ListKind::Open {
            let reason = "the `for_each` of its dynamic block is not known";
            return Some(Value::unknown(reason, origin));
        }
        return Some(expand_item(quirks, field, block, 0, bodies.first()?));
    }

    let mut items = Vec::with_capacity(bodies.len());
    for (index, body) in bodies.iter().enumerate() {
        let item = expand_item(quirks, field, block, index, body);
        if field.has(FieldFlag::Spread) {
            items.extend(spread(&item));
        } else {
            items.push(item);
        }
    }
    Some(Value::list(kind, items, origin))
}

fn expand_item(
    quirks: &mut BodyQuirks<'_>,
    field: &FieldSchema,
    block: &BlockSchema,
    index: usize,
    body: &Value,
) -> Value {
    if field.container.is_none() {
        return expand_block(quirks, block, body);
    }
    quirks.within_item(field, index, |quirks| expand_block(quirks, block, body))
}

/// Makes an item of each source in a projected volume's `sources` block. Mirrors
/// `expandProjectedSources` in the provider's `kubernetes/structures_pod.go`.
fn spread(item: &Value) -> impl Iterator<Item = Value> {
    ["secret", "configMap", "downwardAPI", "serviceAccountToken"]
        .into_iter()
        .filter_map(|key| item.entry(key))
        .map(|source| Value::object(vec![source.clone()], false, item.origin))
}

/// Returns `None` for a zero that the provider leaves out.
fn expand_argument(field: &FieldSchema, value: &Value) -> Option<Value> {
    let overrides_default = field.default.is_some() && value.as_str().is_none();
    let sends_zero =
        overrides_default || field.has(FieldFlag::Required) || field.has(FieldFlag::ZeroSent);
    if !sends_zero && is_zero(field, value) {
        return None;
    }

    let expanded = match &value.data {
        Data::Object(map) => {
            let members = map
                .entries()
                .iter()
                .map(|member| member.with_value(expand_scalar(field, &member.value)));
            Value::map(members.collect(), map.is_open, value.origin)
        }
        Data::List(list) => {
            let items = list.items.iter().map(|item| expand_scalar(field, item));
            Value::list(list.kind, items, value.origin)
        }
        _ => expand_scalar(field, value),
    };
    Some(expanded.sensitive_if(value.sensitive))
}

fn is_zero(field: &FieldSchema, value: &Value) -> bool {
    match &value.data {
        Data::Object(map) => map.entries().is_empty() && !map.is_open,
        Data::List(list) => list.items.is_empty(),
        _ => wire::is_zero(field, &to_json(value)),
    }
}

fn expand_scalar(field: &FieldSchema, scalar: &Value) -> Value {
    match scalar.as_str() {
        Some(text) if field.wire.is_some() => {
            Value { data: from_json(&wire::to_api(field, &text.into())).data, ..*scalar }
        }
        _ => scalar.clone(),
    }
}
