//! Completes the provider's own arguments that speak of the object: the paths in `computed_fields`
//! and `wait.fields`, spelt the one way that the provider matches, and the conditions to wait for.

use kubetf_kubernetes::{ApiResource, FieldPath, Json, Schema, Step};

use super::quoting::escape_snippet;
use super::skeleton::is_collection;
use super::{Completion, CompletionContext, CompletionKind};
use crate::schema_docs;

/// Below this depth, `status` is offered only as far as it is live or has been typed.
const MAX_STATUS_DEPTH: usize = 5;
const MAX_PATHS: usize = 500;

pub(super) fn complete(cx: &CompletionContext) -> Vec<Completion> {
    let keys: Vec<&str> = cx.probe.path.0.iter().filter_map(Step::as_key).collect();
    let takes_paths = cx.probe.desired.takes_field_paths();
    let is_key = cx.probe.is_key;
    match keys[..] {
        ["computed_fields"] if takes_paths && !is_key => {
            path_items(cx, PathArgument::ComputedFields, &cx.object)
        }
        ["wait" | "wait_for", "fields"] if takes_paths && is_key => {
            path_items(cx, PathArgument::WaitFields, live_body(cx).unwrap_or(&cx.object))
        }
        ["wait" | "wait_for", "condition", "status"] if !is_key => {
            cx.string_items(["True", "False", "Unknown"])
        }
        ["wait" | "wait_for", "condition", "type"] if !is_key => {
            cx.string_items(live_condition_types(cx))
        }
        _ => Vec::new(),
    }
}

fn live_body<'a>(cx: &'a CompletionContext) -> Option<&'a Json> {
    let desired = &cx.probe.desired;
    let object = cx.ide.analysis.objects.iter().find(|object| {
        *object.address() == desired.instance.address && object.desired.index == desired.index
    })?;
    Some(&object.live_object()?.body)
}

fn live_condition_types<'a>(cx: &'a CompletionContext) -> Vec<&'a str> {
    let Some(conditions) = live_body(cx).and_then(|live| live.at_dotted("status.conditions"))
    else {
        return Vec::new();
    };
    conditions.items().iter().filter_map(|condition| condition.get("type")?.as_str()).collect()
}

#[derive(Clone, Copy, PartialEq)]
enum PathArgument {
    /// `wait.fields` matches single values.
    WaitFields,
    /// `computed_fields` should name declared fields only, since naming one key of a map drops that
    /// key from the request.
    ComputedFields,
}

/// `object` is the live or configured object, whose list items and map keys are offered too.
fn path_items(cx: &CompletionContext, argument: PathArgument, object: &Json) -> Vec<Completion> {
    let Some(resource) = cx.api_resource.as_deref() else { return Vec::new() };

    let mut names: Vec<_> = resource.schema.property_names().collect();
    names.retain(|name| !matches!(*name, "apiVersion" | "kind"));
    match argument {
        // A wait goes by the CRD's own schema, which knows nothing of `metadata`.
        PathArgument::WaitFields => names.retain(|name| *name != "metadata" || !resource.is_custom),
        PathArgument::ComputedFields => names.retain(|name| *name != "status"),
    }
    names.sort_by_key(|name| *name != "status");

    let typed = cx.typed_word().replace("\\\"", "\"");
    let mut collector = PathCollector { cx, resource, argument, typed, items: Vec::new() };
    for name in names {
        collector.visit(&FieldPath::from_dotted(name), object.get(name));
    }
    collector.items
}

struct PathCollector<'a> {
    cx: &'a CompletionContext<'a>,
    resource: &'a ApiResource,
    argument: PathArgument,
    typed: String,
    items: Vec<Completion>,
}

impl PathCollector<'_> {
    /// `value` is the field's live or configured value.
    fn visit(&mut self, path: &FieldPath, value: Option<&Json>) {
        if self.items.len() >= MAX_PATHS {
            return;
        }
        let Some(schema) = self.cx.schema(path) else { return };

        let text = self.cx.probe.desired.format_field_path(path, self.resource);
        let is_offered = match self.argument {
            PathArgument::WaitFields => !is_collection(schema),
            PathArgument::ComputedFields => matches!(path.0.last(), Some(Step::Key(_))),
        };
        if is_offered {
            self.items.push(self.item(&text, schema));
        }

        let is_shallow_status = text.starts_with("status") && path.0.len() < MAX_STATUS_DEPTH;
        if value.is_some() || is_shallow_status || self.typed.starts_with(&text) {
            for step in self.child_steps(path, schema, value) {
                self.visit(&path.child(step.clone()), value.and_then(|value| value.child(&step)));
            }
        }
    }

    fn child_steps(&self, path: &FieldPath, schema: &Schema, value: Option<&Json>) -> Vec<Step> {
        if schema.items().is_some() {
            let length = value.map_or(1, |list| list.items().len().max(1));
            return (0..length).map(Step::Index).collect();
        }
        if schema.has_properties() {
            let names = schema.property_names().filter(|name| *name != "managedFields");
            return names.map(|name| Step::Key(name.into())).collect();
        }
        if self.argument == PathArgument::WaitFields
            && let Some(map) = value
            && !self.cx.probe.desired.is_sensitive(&path.key(""))
        {
            return map.entries().iter().map(|(key, _)| Step::Key(key.clone())).collect();
        }
        Vec::new()
    }

    fn item(&self, path: &str, schema: &Schema) -> Completion {
        let detail = schema_docs::type_name(schema);
        let mut item = self.cx.value_item(CompletionKind::Key, &Json::from(path), detail);
        if self.argument == PathArgument::WaitFields && self.cx.may_add_value() {
            item.snippet = Some(format!("{} = \"$1\"", escape_snippet(&item.insert_text)));
        }
        item
    }
}
