//! Completes the keys that a map may still take. The needed ones come first.

use kubetf_generation::SERVER_METADATA;
use kubetf_kubernetes::{FieldPath, Gvk, Json, Schema, Step};

use super::quoting::{self, escape_snippet};
use super::skeleton::{self, Naming, Skeleton, SnippetWriter};
use super::{Completion, CompletionContext, CompletionKind, kinds};
use crate::cursor::{Language, PROBE, Quotes};
use crate::{markdown, schema_docs};

const COMPUTE_RESOURCES: [&str; 3] = ["cpu", "memory", "ephemeral-storage"];
const SELECTOR_LABELS: &str = "spec.selector.matchLabels";
const TEMPLATE_LABELS: &str = "spec.template.metadata.labels";

pub(super) fn complete(cx: &CompletionContext) -> Vec<Completion> {
    let path = &cx.probe.path;
    let schema = cx.schema(path);
    // In YAML, the first item of a list starts where a key would.
    if cx.cursor.language == Language::Yaml
        && let Some(item_schema) = schema.and_then(Schema::items)
    {
        return keys_of_first_item(cx, item_schema);
    }

    let needed = needed_keys(cx, schema);
    let mut optional: Vec<&str> =
        schema.map(|schema| schema.property_names().collect()).unwrap_or_default();
    optional.extend(conventional_keys(cx));
    optional.retain(|name| !needed.contains(name) && is_writable(cx, schema, name));

    let present = cx.object.at(path).unwrap_or(&Json::Null);
    let mut items = Vec::new();
    for name in needed.iter().chain(&optional) {
        if present.get(name).is_none() {
            items.push(key_item(cx, schema, name, needed.contains(name)));
        }
    }
    if path.0.is_empty() && cx.may_add_value() && cx.cursor.quotes == Quotes::None {
        items.extend(skeleton_items(cx));
    }
    items
}

/// Every key of a schema, for a map that is no part of an object itself.
pub(super) fn of_schema(cx: &CompletionContext, schema: &Schema) -> Vec<Completion> {
    if cx.cursor.language == Language::Yaml
        && let Some(item_schema) = schema.items()
    {
        return keys_of_first_item(cx, item_schema);
    }
    let schema = schema.items().unwrap_or(schema);
    let mut names: Vec<_> = schema.property_names().collect();
    if names.is_empty() && cx.probe.path.0.iter().any(|step| step.as_key() == Some("resources")) {
        names.extend(COMPUTE_RESOURCES);
    }
    let items = names.into_iter();
    items.map(|name| key_item(cx, Some(schema), name, schema.is_required(name))).collect()
}

fn needed_keys<'a>(cx: &'a CompletionContext, schema: Option<&'a Schema>) -> Vec<&'a str> {
    match &cx.probe.path.0[..] {
        [] => {
            let mut keys = vec!["apiVersion", "kind", "metadata"];
            if let Some(resource) = &cx.api_resource {
                keys.extend(skeleton::top_level_keys(resource));
            }
            keys
        }
        [Step::Key(key)] if key == "metadata" => needed_metadata_keys(cx).to_vec(),
        _ => schema.map(skeleton::needed_keys).unwrap_or_default(),
    }
}

fn needed_metadata_keys(cx: &CompletionContext) -> &'static [&'static str] {
    if cx.is_namespaced() { &["name", "namespace"] } else { &["name"] }
}

fn is_writable(cx: &CompletionContext, parent: Option<&Schema>, name: &str) -> bool {
    if cx.probe.path.0.is_empty() {
        return name != "status";
    }
    if parent.map(Schema::short_name) != Some("ObjectMeta") {
        return true;
    }
    let is_cluster_scoped = cx.api_resource.as_ref().is_some_and(|resource| !resource.namespaced);
    !(SERVER_METADATA.contains(&name) || name == "namespace" && is_cluster_scoped)
}

/// The usual keys of a map whose keys no schema lists.
fn conventional_keys<'a>(cx: &'a CompletionContext) -> Vec<&'a str> {
    let path = &cx.probe.path;
    let is_map = cx.schema(path).is_some_and(|schema| schema.additional().is_some());
    match path.parent().and_then(|parent| cx.schema(&parent)).map(Schema::short_name) {
        Some("ResourceRequirements") if is_map => COMPUTE_RESOURCES.to_vec(),
        Some("VolumeResourceRequirements") => vec!["storage"],
        _ if *path == FieldPath::from_dotted(SELECTOR_LABELS) => keys_at(cx, TEMPLATE_LABELS),
        _ if *path == FieldPath::from_dotted(TEMPLATE_LABELS) => keys_at(cx, SELECTOR_LABELS),
        _ => Vec::new(),
    }
}

fn keys_at<'a>(cx: &'a CompletionContext, dotted: &str) -> Vec<&'a str> {
    let Some(map) = cx.object.at_dotted(dotted) else { return Vec::new() };
    map.entries().iter().map(|(key, _)| key.as_str()).collect()
}

fn key_item(
    cx: &CompletionContext,
    parent: Option<&Schema>,
    name: &str,
    is_needed: bool,
) -> Completion {
    let mut details = Vec::new();
    if let Some(schema) = parent.and_then(|parent| parent.property(name)) {
        details.push(schema_docs::type_name(schema));
    }
    if is_needed {
        details.push("required".to_owned());
    }

    let mut item =
        Completion::new(CompletionKind::Key, name, cx.bare_key(name), details.join(", "));
    item.documentation = parent
        .and_then(|parent| cx.ide.field_description(parent, name))
        .map(|description| markdown::text(&description));

    if cx.may_add_value() {
        let value = value_skeleton(cx, parent, name);
        let snippet = escape_snippet(&item.insert_text)
            + &SnippetWriter::new(cx.cursor.language).separator_and_value(&value);
        item.snippet = Some(cx.align_to_key(&snippet));
        item.insert_text += quoting::separator(cx.cursor.language);
    }
    item
}

fn value_skeleton(cx: &CompletionContext, parent: Option<&Schema>, name: &str) -> Skeleton {
    if name == "metadata" && cx.probe.path.0.is_empty() {
        let keys = needed_metadata_keys(cx).iter();
        return Skeleton::Map(keys.map(|key| (key.to_string(), Skeleton::BLANK_STRING)).collect());
    }
    match parent {
        Some(parent) => Skeleton::of_field(parent, name, Naming::Separate, 0),
        None => Skeleton::BLANK_STRING,
    }
}

/// The keys of a YAML list's first item, each with the dash that starts the item.
fn keys_of_first_item(cx: &CompletionContext, schema: &Schema) -> Vec<Completion> {
    if cx.cursor.quotes != Quotes::None {
        return Vec::new();
    }
    let needed = skeleton::needed_keys(schema);
    let optional = schema.property_names().filter(|name| !needed.contains(name));

    let mut items = Vec::new();
    for name in needed.iter().copied().chain(optional) {
        let mut item = key_item(cx, Some(schema), name, needed.contains(&name));
        item.insert_text.insert_str(0, "- ");
        item.snippet = item.snippet.map(|snippet| format!("- {}", skeleton::indent(&snippet)));
        items.push(item);
    }
    items
}

/// An item for each kind that the object may have, which inserts all that it needs and lacks.
fn skeleton_items(cx: &CompletionContext) -> Vec<Completion> {
    let mut items = Vec::new();
    for gvk in possible_kinds(cx) {
        let mut entries = Skeleton::of_kind(cx, &gvk);
        entries.retain(|(key, _)| cx.object.get(key).is_none());
        if entries.len() > 1 {
            let snippet = SnippetWriter::new(cx.cursor.language).entries(&entries);
            items.push(kinds::skeleton_item(&gvk, cx.align_to_key(&snippet)));
        }
    }
    items
}

/// The object's kind. An object that has nothing but an `apiVersion` could still become any kind.
fn possible_kinds(cx: &CompletionContext) -> Vec<Gvk> {
    if let Some(gvk) = cx.gvk() {
        return vec![gvk.clone()];
    }
    let is_blank = cx.object.entries().iter().all(|(key, _)| key == PROBE || key == "apiVersion");
    if is_blank { kinds::offered(cx, cx.string_at("apiVersion")) } else { Vec::new() }
}
