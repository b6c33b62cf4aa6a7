//! The types that manage some fields of an object which something else creates.

use kubetf_hcl::value::ListKind;
use kubetf_hcl::{Entry, Span, Value};
use kubetf_kubernetes::snapshot::RequestVerb;
use kubetf_kubernetes::{ApiResource, FieldPath, Json, Step};
use smol_str::SmolStr;

use super::compare::{Comparison, FieldPaths, FieldValues};
use super::schema::{FieldSchema, ResourceSchema};
use crate::convert::synthetic_entry;
use crate::planned_change::{PlannedChange, UpdateRequest};

pub(super) fn field_manager(body: &Value) -> SmolStr {
    body.get("field_manager").and_then(Value::as_str).unwrap_or("Terraform").into()
}

/// Where the API has a top-level argument. An index stands for the container that the resource
/// names.
pub(super) fn api_path(field: &FieldSchema, body: &Value) -> Option<FieldPath> {
    let template = match body.get("kind").and_then(Value::as_str) {
        Some("CronJob") => FieldPath::from_dotted("spec.jobTemplate.spec.template"),
        _ => FieldPath::from_dotted("spec.template"),
    };
    let containers = if body.get("init_container").is_some_and(|name| !name.is_null()) {
        "initContainers"
    } else {
        "containers"
    };
    Some(match field.name {
        "labels" | "annotations" => FieldPath::from_dotted("metadata").key(field.name),
        "template_annotations" => template.key("metadata").key("annotations"),
        "env" => template.key("spec").key(containers).index(0).key("env"),
        "taint" => FieldPath::from_dotted("spec.taints"),
        _ => FieldPath::from_dotted(field.api?),
    })
}

/// Moves the members of `flat`, which are named as in the API, to their places in the object.
pub(super) fn arrange(resource: &ResourceSchema, body: &Value, flat: &Value) -> Value {
    let mut fields: Vec<_> = resource.block().fields.iter().collect();
    fields.sort_by_key(|field| field.name != "metadata");
    let mut object =
        Value::object(Vec::new(), flat.as_object().is_none_or(|flat| flat.is_open), flat.origin);
    for field in fields {
        let (Some(path), Some(entry)) =
            (api_path(field, body), field.api.and_then(|api| flat.entry(api)))
        else {
            continue;
        };
        object = with_entry(&object, &path.0, entry);
        if let (Some(name), Some(container)) =
            (container_name(body), path.parent().filter(|_| field.name == "env"))
        {
            object = with_entry(&object, &container.key("name").0, name);
        }
    }
    object
}

fn container_name(body: &Value) -> Option<&Entry> {
    body.entry("init_container").or(body.entry("container"))
}

fn with_entry(value: &Value, path: &[Step], entry: &Entry) -> Value {
    let empty = Value::object(Vec::new(), false, Span::NOWHERE);
    let added = match path {
        [Step::Key(key)] => Entry { key: key.clone(), ..entry.clone() },
        [Step::Key(key), rest @ ..] => match value.entry(key) {
            Some(above) => above.with_value(with_entry(&above.value, rest, entry)),
            None => synthetic_entry(key, with_entry(&empty, rest, entry)),
        },
        [Step::Index(_), rest @ ..] => {
            let item = value.as_items().and_then(<[Value]>::first).unwrap_or(&empty);
            return Value::list(ListKind::Tuple, [with_entry(item, rest, entry)], Span::NOWHERE);
        }
        [] => return value.clone(),
    };
    let Some(object) = value.as_object() else { return value.clone() };
    Value::object([object.entries(), &[added]].concat(), object.is_open, value.origin)
}

/// The provider asks the cluster whether the kind has namespaces.
pub(super) fn scoped(object: &Json, kind: &ApiResource) -> Json {
    let path = FieldPath::from_dotted("metadata.namespace");
    match object.get("metadata").and_then(Json::as_map) {
        Some(_) if !kind.namespaced => object.with_field(&path.0, None),
        Some(metadata) if !metadata.open && metadata.get("namespace").is_none() => {
            object.with_field(&path.0, Some("default".into()))
        }
        _ => object.clone(),
    }
}

pub(super) fn forecast(
    comparison: &Comparison<'_>,
    resource: &ResourceSchema,
    body: &Value,
    recorded: Option<&Json>,
) -> PlannedChange {
    let mut differences = Vec::new();
    for field in resource.block().fields.iter().filter(|field| field.name != "metadata") {
        let Some(path) = api_path(field, body) else { continue };
        let Some(live_path) = in_live(&path, body, comparison.live) else { continue };
        let sides = FieldValues {
            configured: body.get(field.name),
            state: recorded.and_then(|recorded| recorded.get(field.name)),
            live: comparison.live.at(&live_path),
        };
        let trail = FieldPaths { argument: FieldPath::from_dotted(field.name), path, live_path };
        differences.extend(comparison.field(field, &trail, sides, &|_| true));
    }
    let request = (!differences.is_empty()).then(|| UpdateRequest {
        verb: RequestVerb::Apply,
        field_manager: field_manager(body),
        force: body.get("force").is_some_and(|force| force.as_bool() != Some(false)),
        body: comparison.desired.clone(),
    });
    PlannedChange { diffs: differences, request }
}

/// `None` where the live object has no such container.
fn in_live(path: &FieldPath, body: &Value, live: &Json) -> Option<FieldPath> {
    let Some(at) = path.0.iter().position(|step| matches!(step, Step::Index(_))) else {
        return Some(path.clone());
    };
    let name = container_name(body)?.value.as_str()?;
    let containers = live.at(&path.prefix(at))?.items();
    let index = containers
        .iter()
        .position(|container| container.get("name").and_then(Json::as_str) == Some(name))?;
    let mut found = path.clone();
    found.0[at] = Step::Index(index);
    Some(found)
}
