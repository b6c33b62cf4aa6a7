//! The paths in `computed_fields` and `wait.fields`, spelt the one way that the provider matches.

use kubetf_kubernetes::{ApiResource, FieldPath, Json, Schema, Step};
use kubetf_provider::Family;
use kubetf_provider::manifest::format_path;

use super::quoting::snippet_text;
use super::skeleton::is_collection;
use super::{Completion, CompletionContext, CompletionKind};
use crate::markdown;

/// Below this, `status` is offered only as far as it is live or typed.
const STATUS_DEPTH: usize = 5;
const MAX_PATHS: usize = 500;

pub(super) fn complete(site: &CompletionContext) -> Vec<Completion> {
    let keys = site.probe.path.0.iter().filter_map(Step::as_key);
    let is_manifest = site.probe.desired.family == Family::Manifest;
    let constants = |values: &[&str]| {
        values
            .iter()
            .map(|text| site.value_item(CompletionKind::Value, &Json::from(*text), ""))
            .collect()
    };
    match (&keys.collect::<Vec<_>>()[..], site.probe.is_key) {
        (["computed_fields"], false) if is_manifest => {
            offer(site, Purpose::Computed, Some(&site.object))
        }
        (["wait" | "wait_for", "fields"], true) if is_manifest => {
            offer(site, Purpose::Wait, live(site).or(Some(&site.object)))
        }
        (["wait" | "wait_for", "condition", "status"], false) => {
            constants(&["True", "False", "Unknown"])
        }
        (["wait" | "wait_for", "condition", "type"], false) => {
            let conditions = live(site)
                .and_then(|live| live.at_dotted("status.conditions"))
                .into_iter()
                .flat_map(Json::items);
            constants(
                &conditions
                    .filter_map(|condition| condition.get("type")?.as_str())
                    .collect::<Vec<_>>(),
            )
        }
        _ => Vec::new(),
    }
}

fn live<'a>(site: &'a CompletionContext) -> Option<&'a Json> {
    let object = site
        .view
        .analysis
        .objects
        .iter()
        .find(|object| *object.address() == site.probe.desired.instance.address);
    Some(&object?.live_object()?.body)
}

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    /// Matches single values.
    Wait,
    /// Names declared fields only: naming one key of a map drops that key from the request.
    Computed,
}

fn offer(site: &CompletionContext, purpose: Purpose, guide: Option<&Json>) -> Vec<Completion> {
    let Some(kind) = site.kind.as_deref() else { return Vec::new() };
    let typed = site.text[site.cursor.word.clone()].replace("\\\"", "\"");
    let mut walk = PathCollector { site, kind, purpose, typed, items: Vec::new() };
    let mut names: Vec<_> = kind
        .schema
        .property_names()
        .filter(|name| !matches!(*name, "apiVersion" | "kind"))
        .collect();
    match purpose {
        // A wait goes by the CRD's own schema, which knows nothing of `metadata`.
        Purpose::Wait => names.retain(|name| *name != "metadata" || !kind.is_custom),
        Purpose::Computed => names.retain(|name| *name != "status"),
    }
    names.sort_by_key(|name| *name != "status");
    for name in names {
        walk.field(&FieldPath::from_dotted(name), guide.and_then(|guide| guide.get(name)));
    }
    walk.items
}

struct PathCollector<'a> {
    site: &'a CompletionContext<'a>,
    kind: &'a ApiResource,
    purpose: Purpose,
    typed: String,
    items: Vec<Completion>,
}

impl PathCollector<'_> {
    /// `guide` is the field's value, live or configured.
    fn field(&mut self, path: &FieldPath, guide: Option<&Json>) {
        let Some(schema) = self.site.schema(path).filter(|_| self.items.len() < MAX_PATHS) else {
            return;
        };
        let spelt = format_path(path, Some(self.kind));
        let is_offered = match self.purpose {
            Purpose::Wait => !is_collection(schema),
            Purpose::Computed => matches!(path.0.last(), Some(Step::Key(_))),
        };
        if is_offered {
            self.items.push(self.item(&spelt, schema));
        }
        let is_status = spelt.starts_with("status") && path.0.len() < STATUS_DEPTH;
        if guide.is_some() || is_status || self.typed.starts_with(&spelt) {
            for step in self.steps(path, schema, guide) {
                self.field(&path.child(step.clone()), guide.and_then(|guide| guide.child(&step)));
            }
        }
    }

    fn steps(&self, path: &FieldPath, schema: &Schema, guide: Option<&Json>) -> Vec<Step> {
        if schema.items().is_some() {
            (0..guide.map_or(1, |guide| guide.items().len().max(1))).map(Step::Index).collect()
        } else if schema.has_properties() {
            schema
                .property_names()
                .filter(|name| *name != "managedFields")
                .map(|name| Step::Key(name.into()))
                .collect()
        } else if self.purpose == Purpose::Wait
            && !self.site.probe.desired.is_sensitive(&path.key(""))
        {
            guide
                .into_iter()
                .flat_map(Json::entries)
                .map(|(key, _)| Step::Key(key.clone()))
                .collect()
        } else {
            Vec::new()
        }
    }

    fn item(&self, spelt: &str, schema: &Schema) -> Completion {
        let mut item = self.site.value_item(
            CompletionKind::Key,
            &Json::from(spelt),
            markdown::type_name(schema),
        );
        if self.purpose == Purpose::Wait && self.site.may_add_value() {
            item.snippet = Some(format!("{} = \"$1\"", snippet_text(&item.insert_text)));
        }
        item
    }
}
