//! The types that manage some fields of an object which something else creates. They write by
//! server-side apply.

use kubetf_conversion::{is_closed_object, synthetic_entry};
use kubetf_hcl::value::ListKind;
use kubetf_hcl::{Entry, Instance, Span, Value};
use kubetf_kubernetes::snapshot::RequestVerb;
use kubetf_kubernetes::{ApiResource, FieldPath, Json, Step};
use smol_str::SmolStr;

use super::compare::{Comparison, FieldPaths, FieldValues};
use super::resource_of;
use super::schema::{FieldSchema, ResourceSchema, Role};
use crate::arguments;
use crate::planned_change::{PlannedChange, UpdateRequest};

pub(super) fn field_manager(body: &Value) -> SmolStr {
    body.get("field_manager").and_then(Value::as_str).unwrap_or("Terraform").into()
}

/// Returns where the API has a top-level argument. The index 0 stands for the container that the
/// resource names.
pub(super) fn api_path(field: &FieldSchema, body: &Value) -> Option<FieldPath> {
    let path = match field.name {
        // Mirrors `resourceKubernetesAnnotationsUpdate` in the provider's
        // `kubernetes/resource_kubernetes_annotations.go`.
        "labels" | "annotations" => FieldPath::from_dotted("metadata").key(field.name),
        "template_annotations" => template_path(body).key("metadata").key("annotations"),
        // Mirrors `resourceKubernetesEnvUpdate` in the provider's
        // `kubernetes/resource_kubernetes_env.go`.
        "env" => {
            let is_init = arguments::non_null(body, "init_container").is_some();
            let containers = if is_init { "initContainers" } else { "containers" };
            template_path(body).key("spec").key(containers).index(0).key("env")
        }
        // Mirrors `resourceKubernetesNodeTaintUpdate` in the provider's
        // `kubernetes/resource_kubernetes_node_taint.go`.
        "taint" => FieldPath::from_dotted("spec.taints"),
        _ => FieldPath::from_dotted(field.api?),
    };
    Some(path)
}

fn template_path(body: &Value) -> FieldPath {
    match body.get("kind").and_then(Value::as_str) {
        Some("CronJob") => FieldPath::from_dotted("spec.jobTemplate.spec.template"),
        _ => FieldPath::from_dotted("spec.template"),
    }
}

/// Returns where the object of a `kubernetes_env` has the name of its container.
pub(crate) fn container_name_path(instance: &Instance) -> Option<FieldPath> {
    let resource = resource_of(instance).filter(|resource| resource.role == Role::Partial)?;
    let env_path = api_path(resource.block().field("env")?, &instance.body)?;
    Some(env_path.parent()?.key("name"))
}

/// Moves the members of `flat`, which already have the API's names, to their paths in the object.
pub(super) fn arrange(resource: &ResourceSchema, body: &Value, flat: &Value) -> Value {
    // `metadata` comes first, since the labels and annotations are put into it.
    let mut fields: Vec<_> = resource.block().fields.iter().collect();
    fields.sort_by_key(|field| field.name != "metadata");

    let mut object = Value::object(Vec::new(), !is_closed_object(flat), flat.origin);
    for field in fields {
        let Some(entry) = field.api.and_then(|api| flat.entry(api)) else { continue };
        let Some(path) = api_path(field, body) else { continue };
        object = with_entry_at(&object, &path.0, entry);
        if field.name == "env"
            && let Some(name) = container_name(body)
            && let Some(container) = path.parent()
        {
            object = with_entry_at(&object, &container.key("name").0, name);
        }
    }
    object
}

fn container_name(body: &Value) -> Option<&Entry> {
    body.entry("init_container").or(body.entry("container"))
}

/// Adds the entry under the path's last key, and makes the parents that are missing. A list on the
/// way has one item.
fn with_entry_at(value: &Value, path: &[Step], entry: &Entry) -> Value {
    let empty = Value::object(Vec::new(), false, Span::NOWHERE);
    let added = match path {
        [] => return value.clone(),
        [Step::Key(key)] => Entry { key: key.clone(), ..entry.clone() },
        [Step::Key(key), rest @ ..] => match value.entry(key) {
            Some(parent) => parent.with_value(with_entry_at(&parent.value, rest, entry)),
            None => synthetic_entry(key, with_entry_at(&empty, rest, entry)),
        },
        [Step::Index(_), rest @ ..] => {
            let item = value.as_items().and_then(<[Value]>::first).unwrap_or(&empty);
            return Value::list(ListKind::Tuple, [with_entry_at(item, rest, entry)], Span::NOWHERE);
        }
    };
    let Some(object) = value.as_object() else { return value.clone() };
    Value::object([object.entries(), &[added]].concat(), object.is_open, value.origin)
}

/// Sets the namespace as the kind's scope needs it. Mirrors `resourceKubernetesLabelsUpdate` in the
/// provider's `kubernetes/resource_kubernetes_labels.go`.
pub(super) fn with_scope(object: Json, kind: &ApiResource) -> Json {
    let Some(metadata) = object.get("metadata").and_then(Json::as_map) else { return object };
    let path = FieldPath::from_dotted("metadata.namespace");
    if !kind.namespaced {
        object.with_field(&path.0, None)
    } else if kind.has_known_scope() && !metadata.open && metadata.get("namespace").is_none() {
        object.with_field(&path.0, Some("default".into()))
    } else {
        object
    }
}

/// `state` holds the attributes in the state.
pub(super) fn plan(
    comparison: &Comparison<'_>,
    resource: &ResourceSchema,
    body: &Value,
    state: Option<&Json>,
) -> PlannedChange {
    let mut diffs = Vec::new();
    for field in resource.block().fields.iter().filter(|field| field.name != "metadata") {
        let Some(desired) = api_path(field, body) else { continue };
        let Some(live) = live_path(&desired, body, comparison.live) else { continue };
        let values = FieldValues {
            configured: body.get(field.name),
            state: state.and_then(|state| state.get(field.name)),
            live: comparison.live.at(&live),
        };
        let paths = FieldPaths { argument: FieldPath::from_dotted(field.name), desired, live };
        diffs.extend(comparison.diff_field(field, &paths, values, &|_| true));
    }
    if diffs.is_empty() {
        return PlannedChange::default();
    }

    let request = UpdateRequest {
        verb: RequestVerb::Apply,
        field_manager: field_manager(body),
        force: body.get("force").is_some_and(|force| force.as_bool() != Some(false)),
        body: comparison.desired.clone(),
    };
    PlannedChange { diffs, request: Some(request) }
}

/// Puts the live index of the named container into a path from [`api_path`]. Returns `None` if the
/// live object has no such container.
fn live_path(path: &FieldPath, body: &Value, live: &Json) -> Option<FieldPath> {
    let mut live_path = path.clone();
    if let Some(depth) = path.0.iter().position(|step| matches!(step, Step::Index(_))) {
        let name = container_name(body)?.value.as_str()?;
        let containers = live.at(&path.prefix(depth))?.items();
        let index = containers
            .iter()
            .position(|container| container.get("name").and_then(Json::as_str) == Some(name))?;
        live_path.0[depth] = Step::Index(index);
    }
    Some(live_path)
}
