//! The keys that a map may still take, the needed ones first.

use kubetf_kubernetes::{FieldPath, Json, Schema, Step};

use super::quoting::{self, snippet_text};
use super::skeleton::{self, Naming, Skeleton, SnippetWriter};
use super::{Completion, CompletionContext, CompletionKind, kinds};
use crate::cursor::{Language, PROBE, Quotes};
use crate::markdown;
use kubetf_analysis::convert::SERVER_METADATA;

const IDENTITY: [&str; 3] = ["apiVersion", "kind", "metadata"];

pub(super) fn complete(site: &CompletionContext) -> Vec<Completion> {
    let path = &site.probe.path;
    let schema = site.schema(path);
    // In YAML, the first item of a list starts where a key would.
    if let Some(list) =
        schema.filter(|schema| schema.items().is_some() && site.cursor.language == Language::Yaml)
    {
        return first_item(site, list);
    }
    let present = site.object.at(path).unwrap_or(&Json::Null);
    let needed = needed(site, schema);
    let declared = schema.into_iter().flat_map(Schema::property_names).chain(usual_keys(site));
    let optional =
        declared.filter(|name| !needed.contains(name) && is_writable(site, schema, name));
    let names = needed.iter().copied().chain(optional).filter(|name| present.get(name).is_none());
    let mut items: Vec<_> =
        names.map(|name| item(site, schema, name, needed.contains(&name))).collect();
    if path.0.is_empty() && site.may_add_value() && site.cursor.quotes == Quotes::None {
        items.extend(skeletons(site));
    }
    items
}

fn needed<'a>(site: &'a CompletionContext, schema: Option<&'a Schema>) -> Vec<&'a str> {
    match &site.probe.path.0[..] {
        [] => IDENTITY
            .into_iter()
            .chain(site.kind.iter().flat_map(|kind| skeleton::top_level_keys(kind)))
            .collect(),
        [Step::Key(key)] if key == "metadata" => {
            let is_namespaced = site.kind.as_ref().is_some_and(|kind| kind.namespaced);
            ["name"].into_iter().chain(is_namespaced.then_some("namespace")).collect()
        }
        _ => schema.map(skeleton::needed_keys).unwrap_or_default(),
    }
}

fn is_writable(site: &CompletionContext, parent: Option<&Schema>, name: &str) -> bool {
    let is_cluster_scoped = site.kind.as_ref().is_some_and(|kind| !kind.namespaced);
    match parent.map(Schema::short_name) {
        _ if site.probe.path.0.is_empty() => name != "status",
        Some("ObjectMeta") => {
            !(SERVER_METADATA.contains(&name) || name == "namespace" && is_cluster_scoped)
        }
        _ => true,
    }
}

/// For maps whose keys no schema lists.
fn usual_keys<'a>(site: &'a CompletionContext) -> Vec<&'a str> {
    let path = &site.probe.path;
    let keys_at = |dotted| {
        site.object
            .at_dotted(dotted)
            .map_or(&[][..], Json::entries)
            .iter()
            .map(|(key, _)| key.as_str())
    };
    match path.parent().and_then(|parent| site.schema(&parent)).map(Schema::short_name) {
        Some("ResourceRequirements")
            if site.schema(path).is_some_and(|map| map.additional().is_some()) =>
        {
            vec!["cpu", "memory", "ephemeral-storage"]
        }
        Some("VolumeResourceRequirements") => vec!["storage"],
        _ if *path == FieldPath::from_dotted("spec.selector.matchLabels") => {
            keys_at("spec.template.metadata.labels").collect()
        }
        _ if *path == FieldPath::from_dotted("spec.template.metadata.labels") => {
            keys_at("spec.selector.matchLabels").collect()
        }
        _ => Vec::new(),
    }
}

fn item(
    site: &CompletionContext,
    parent: Option<&Schema>,
    name: &str,
    is_needed: bool,
) -> Completion {
    let own = parent.and_then(|parent| parent.property(name));
    let detail =
        own.map(markdown::type_name).into_iter().chain(is_needed.then(|| "required".to_owned()));
    let mut item = Completion::new(
        CompletionKind::Key,
        name,
        site.bare_key(name),
        detail.collect::<Vec<_>>().join(", "),
    );
    item.documentation = parent
        .and_then(|parent| site.view.field_description(parent, name))
        .map(|text| markdown::text(&text));
    if site.may_add_value() {
        let value = match parent {
            _ if name == "metadata" && site.probe.path.0.is_empty() => metadata(site),
            Some(parent) => Skeleton::of_field(parent, name, Naming::Separate, 0),
            None => Skeleton::Blank { is_string: true },
        };
        let snippet = snippet_text(&item.insert_text)
            + &SnippetWriter::new(site.cursor.language).after_key(&value);
        item.snippet = Some(hanging(site, &snippet));
        item.insert_text += quoting::separator(site.cursor.language);
    }
    item
}

fn metadata(site: &CompletionContext) -> Skeleton {
    let keys = ["name", "namespace"]
        .into_iter()
        .take(1 + usize::from(site.kind.as_ref().is_some_and(|kind| kind.namespaced)));
    Skeleton::Map(keys.map(|key| (key.to_owned(), Skeleton::Blank { is_string: true })).collect())
}

fn first_item(site: &CompletionContext, list: &Schema) -> Vec<Completion> {
    let Some(schema) = list.items().filter(|_| site.cursor.quotes == Quotes::None) else {
        return Vec::new();
    };
    let needed = skeleton::needed_keys(schema);
    let names =
        needed.iter().copied().chain(schema.property_names().filter(|name| !needed.contains(name)));
    let dashed = |item: Completion| Completion {
        insert_text: format!("- {}", item.insert_text),
        snippet: item
            .snippet
            .as_ref()
            .map(|snippet| format!("- {}", snippet.replace('\n', "\n  "))),
        ..item
    };
    names.map(|name| dashed(item(site, Some(schema), name, needed.contains(&name)))).collect()
}

/// For the object's kind, or for each kind that it could become: all that it needs and lacks.
fn skeletons(site: &CompletionContext) -> Vec<Completion> {
    let gvks = match site.gvk() {
        Some(gvk) => vec![gvk.clone()],
        None if site
            .object
            .entries()
            .iter()
            .any(|(key, _)| key != PROBE && key != "apiVersion") =>
        {
            Vec::new()
        }
        None => kinds::offered(site, site.string("apiVersion")),
    };
    let lacking = gvks.iter().filter_map(|gvk| {
        let mut entries = Skeleton::of_kind(site, gvk);
        entries.retain(|(key, _)| site.object.get(key).is_none());
        let snippet = hanging(site, &SnippetWriter::new(site.cursor.language).entries(&entries));
        (entries.len() > 1).then(|| kinds::skeleton_item(gvk, snippet))
    });
    lacking.collect()
}

fn hanging(site: &CompletionContext, snippet: &str) -> String {
    snippet.replace('\n', &format!("\n{}", site.hanging_indent()))
}
