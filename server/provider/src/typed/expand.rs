//! Gives a checked body the API's shape and names, keeping the place where each field is written.

use kubetf_finding::Finding;
use kubetf_hcl::value::ListKind;
use kubetf_hcl::{Data, Entry, Instance, Span, Value};
use kubetf_kubernetes::{Json, JsonMap, Step};

use super::arguments::blocks_in;
use super::quirks::BodyQuirks;
use super::schema::{BlockSchema, FieldFlag, FieldSchema, ResourceSchema, Scalar};
use super::wire;
use crate::convert::{from_json, synthetic_entry, to_json};

/// The object, and the findings that the provider's way of sending and reading it will cause.
pub(super) fn expand(
    resource: &ResourceSchema,
    instance: &Instance,
    body: &Value,
) -> (Value, Vec<Finding>) {
    let mut habits = BodyQuirks::new(&instance.lifecycle);
    (object(&mut habits, resource.block(), body), habits.findings)
}

/// As [`to_node`], but blocks of an unknown number are kept, and an unknown item stands for the
/// rest.
pub(super) fn with_open_lists(value: &Value) -> Json {
    match &value.data {
        Data::List(list) => {
            let rest = (list.kind == ListKind::OpenBlocks).then_some(Json::Unknown);
            Json::List(list.items.iter().map(with_open_lists).chain(rest).collect())
        }
        Data::Object(object) => {
            let entries = object
                .entries()
                .iter()
                .map(|entry| (entry.key.clone(), with_open_lists(&entry.value)));
            Json::Map(entries.collect::<JsonMap>().with_open(object.is_open))
        }
        _ => to_json(value),
    }
}

fn object(habits: &mut BodyQuirks<'_>, block: &BlockSchema, body: &Value) -> Value {
    let Some(written) = body.as_object() else { return body.clone() };
    let (mut entries, mut open) = (Vec::<Entry>::new(), written.is_open);
    for field in &block.fields {
        let Some(entry) = written.entry(field.name) else {
            if !written.is_open {
                habits.unset(field, body.origin);
            }
            entries.extend(supplied(block, field, body));
            continue;
        };
        let is_sent = wire::is_sent(field, body);
        let value = habits.within(
            Step::Key(field.name.into()),
            field.api.map(|api| Step::Key(api.into())),
            |habits| {
                habits.check(field, entry, is_sent);
                match is_sent {
                    Some(true) if field.api.is_some() || field.is(FieldFlag::Inline) => {
                        member(habits, field, &entry.value)
                    }
                    None => Some(Value::unknown(
                        "it is not known whether the provider sends it",
                        entry.value.origin,
                    )),
                    _ => None,
                }
            },
        );
        match (value, field.api) {
            (Some(value), Some(api)) => {
                add(&mut entries, Entry { key: api.into(), ..entry.with_value(value) })
            }
            (Some(inline), None) => {
                open |= inline.as_object().is_none_or(|members| members.is_open);
                entries.extend(
                    inline.as_object().into_iter().flat_map(|members| members.entries()).cloned(),
                );
            }
            (None, _) => {}
        }
    }
    Value::object(entries, open, body.origin).sensitive_if(body.sensitive)
}

/// What the provider sends for a field that is not written.
fn supplied(block: &BlockSchema, field: &FieldSchema, body: &Value) -> Option<Entry> {
    let written = body.as_object().filter(|body| !body.is_open)?;
    let api = field.api.filter(|_| wire::is_sent(field, body) == Some(true))?;
    // A block with nothing in it, not even a default, reaches the provider as no values at all.
    let has_values = || {
        !written.entries().is_empty() || block.fields.iter().any(|field| field.default.is_some())
    };
    let value = match (&field.default, field.scalar) {
        (Some(default), _) => wire::to_api(field, default),
        _ if !field.is(FieldFlag::ZeroSent) || !has_values() => return None,
        (_, Some(Scalar::Bool)) => Json::Bool(false),
        (_, Some(Scalar::String)) => "".into(),
        _ => Json::Int(0),
    };
    Some(synthetic_entry(api, from_json(&value)))
}

/// A Secret's plain and binary data share one map.
fn add(entries: &mut Vec<Entry>, entry: Entry) {
    let Some(earlier) = entries.iter_mut().find(|earlier| earlier.key == entry.key) else {
        return entries.push(entry);
    };
    let parts = [&earlier.value, &entry.value].map(Value::as_object);
    let members = parts.iter().flatten().flat_map(|part| part.entries()).cloned().collect();
    let open = parts.iter().any(|part| part.is_none_or(|part| part.is_open));
    *earlier = entry.with_value(Value::map(members, open, entry.value.origin).sensitive_if(true));
}

fn member(habits: &mut BodyQuirks<'_>, field: &FieldSchema, value: &Value) -> Option<Value> {
    match (field.nested(), blocks_in(value)) {
        (Some(block), Some((kind, items))) => {
            nested(habits, field, block, kind, items, value.origin)
        }
        _ => argument(field, value),
    }
}

fn nested(
    habits: &mut BodyQuirks<'_>,
    field: &FieldSchema,
    block: &BlockSchema,
    kind: ListKind,
    items: &[Value],
    origin: Span,
) -> Option<Value> {
    let is_list = field.is(FieldFlag::ApiList);
    let mut expand = |(index, item): (usize, &Value)| {
        let step = || Step::Index(index);
        match field.container {
            Some(_) => {
                habits.within(step(), is_list.then(step), |habits| object(habits, block, item))
            }
            None => object(habits, block, item),
        }
    };
    if !is_list {
        let unknown = || Value::unknown("the `for_each` of its dynamic block is not known", origin);
        return if kind == ListKind::OpenBlocks {
            Some(unknown())
        } else {
            items.iter().enumerate().next().map(expand)
        };
    }
    let mut items: Vec<_> = items.iter().enumerate().map(&mut expand).collect();
    if field.is(FieldFlag::Spread) {
        items = items.iter().flat_map(spread).collect();
    }
    Some(Value::list(kind, items, origin))
}

/// One item for each block inside `item`.
fn spread(item: &Value) -> Vec<Value> {
    const ORDER: [&str; 4] = ["secret", "configMap", "downwardAPI", "serviceAccountToken"];
    let alone = |entry: &Entry| Value::object(vec![entry.clone()], false, item.origin);
    ORDER.iter().filter_map(|key| item.entry(key)).map(alone).collect()
}

/// `None` for a zero that the provider leaves out.
fn argument(field: &FieldSchema, value: &Value) -> Option<Value> {
    let send = |scalar: &Value| match scalar.as_str() {
        Some(text) if field.wire.is_some() => {
            Value { data: from_json(&wire::to_api(field, &text.into())).data, ..*scalar }
        }
        _ => scalar.clone(),
    };
    let (is_zero, sent) = match &value.data {
        Data::Object(map) => {
            let members = map.entries().iter().map(|member| member.with_value(send(&member.value)));
            (
                map.entries().is_empty() && !map.is_open,
                Value::map(members.collect(), map.is_open, value.origin),
            )
        }
        Data::List(list) => (
            list.items.is_empty(),
            Value::list(list.kind, list.items.iter().map(send), value.origin),
        ),
        _ => (wire::is_zero(field, &to_json(value)), send(value)),
    };
    let overrides_default = field.default.is_some() && value.as_str().is_none();
    let is_kept = !is_zero
        || overrides_default
        || field.is(FieldFlag::Required)
        || field.is(FieldFlag::ZeroSent);
    is_kept.then(|| sent.sensitive_if(value.sensitive))
}
