//! Completes the values that the schema or the catalog gives: versions, kinds, enums, booleans and
//! defaults.

use kubetf_hcl::syntax::token::line_start;
use kubetf_kubernetes::{Gvk, Json, Schema, SchemaType, Step};

use super::skeleton::{Skeleton, SnippetWriter};
use super::{Completion, CompletionContext, CompletionKind, kinds, quoting};
use crate::cursor::{Language, Quotes};
use crate::schema_docs;

/// The detail of an `apiVersion` names at most this many of its kinds.
const MAX_NAMED_KINDS: usize = 3;

pub(super) fn complete(cx: &CompletionContext) -> Vec<Completion> {
    match &cx.probe.path.0[..] {
        [] if cx.cursor.language == Language::Hcl && cx.cursor.quotes == Quotes::None => {
            whole_objects(cx)
        }
        [Step::Key(key)] if key == "apiVersion" => api_versions(cx),
        [Step::Key(key)] if key == "kind" => kind_names(cx),
        _ => match cx.schema(&cx.probe.path) {
            Some(schema) => allowed_values(cx, schema),
            None => Vec::new(),
        },
    }
}

/// The values that a typed resource's own schema lists for the argument. It may allow fewer than
/// the API does, or spell them otherwise.
pub(super) fn of_typed_argument(cx: &CompletionContext) -> Option<Vec<Completion>> {
    if cx.probe.is_key {
        return None;
    }
    Some(cx.string_items(cx.probe.desired.allowed_values(&cx.probe.argument)?))
}

fn whole_objects(cx: &CompletionContext) -> Vec<Completion> {
    let mut items = Vec::new();
    for gvk in kinds::offered(cx, None) {
        let object = Skeleton::Map(Skeleton::of_kind(cx, &gvk));
        items.push(kinds::skeleton_item(&gvk, SnippetWriter::new(Language::Hcl).value(&object)));
    }
    items
}

/// The versions that serve the object's kind, or all versions if none does.
fn api_versions(cx: &CompletionContext) -> Vec<Completion> {
    let mut gvks: Vec<_> = kinds::all(cx).into_iter().collect();
    if let Some(kind) = cx.string_at("kind")
        && gvks.iter().any(|gvk| gvk.kind == kind)
    {
        gvks.retain(|gvk| gvk.kind == kind);
    }
    gvks.sort_by_cached_key(|gvk| (gvk.group.clone(), kinds::version_rank(gvk)));

    let mut items = Vec::new();
    for served in gvks.chunk_by(kinds::is_same_group_version) {
        let mut names: Vec<_> =
            served.iter().take(MAX_NAMED_KINDS).map(|gvk| gvk.kind.as_str()).collect();
        if served.len() > MAX_NAMED_KINDS {
            names.push("…");
        }
        let api_version = Json::String(served[0].api_version());
        items.push(cx.value_item(CompletionKind::Kind, &api_version, names.join(", ")));
    }
    items
}

fn kind_names(cx: &CompletionContext) -> Vec<Completion> {
    let mut items = Vec::new();
    for gvk in kinds::offered(cx, cx.string_at("apiVersion")) {
        let mut item = kinds::kind_item(cx, &gvk);
        item.additional_insert = missing_api_version_line(cx, &gvk);
        items.push(item);
    }
    items
}

/// The `apiVersion` line to insert above a `kind` that starts its line, if the object has none.
fn missing_api_version_line(cx: &CompletionContext, gvk: &Gvk) -> Option<(usize, String)> {
    if cx.object.get("apiVersion").is_some() {
        return None;
    }
    let start = line_start(cx.text, cx.cursor.word.start);
    let (indent, _) = cx.text[start..cx.cursor.word.start].split_once("kind")?;
    if !indent.trim().is_empty() {
        return None;
    }

    let separator = quoting::separator(cx.cursor.language);
    let version = quoting::string(cx.cursor.language, &gvk.api_version());
    Some((start, format!("{indent}apiVersion{separator}{version}\n")))
}

fn allowed_values(cx: &CompletionContext, schema: &Schema) -> Vec<Completion> {
    let default = schema_docs::default_value(schema, cx.api_resource.as_deref());
    let values = match schema.ty {
        _ if !schema.enum_values.is_empty() => schema.enum_values.clone(),
        SchemaType::Boolean if cx.cursor.quotes == Quotes::None => {
            vec![Json::Bool(true), Json::Bool(false)]
        }
        SchemaType::Object | SchemaType::Array | SchemaType::Boolean => Vec::new(),
        _ => {
            let mut values = Vec::from_iter(default.cloned());
            values.extend(well_known_values(cx).iter().copied().map(Json::from));
            values
        }
    };

    let mut items = Vec::new();
    for value in values.iter().filter(|value| !value.is_null()) {
        let detail = if Some(value) == default { "default" } else { "" };
        items.push(cx.value_item(CompletionKind::Value, value, detail));
    }
    items
}

/// Some fields of built-in kinds take a few values that their schema does not list.
fn well_known_values(cx: &CompletionContext) -> &'static [&'static str] {
    let path = &cx.probe.path;
    let Some(depth) = path.0.iter().rposition(|step| step.as_key().is_some()) else { return &[] };
    let Some(parent) = cx.schema(&path.prefix(depth)) else { return &[] };
    match (parent.short_name(), path.0[depth].as_key().unwrap_or_default()) {
        ("Secret", "type") => &[
            "Opaque",
            "kubernetes.io/tls",
            "kubernetes.io/dockerconfigjson",
            "kubernetes.io/basic-auth",
            "kubernetes.io/ssh-auth",
            "kubernetes.io/service-account-token",
        ],
        ("RoleRef", "kind") => &["Role", "ClusterRole"],
        ("RoleRef" | "Subject", "apiGroup") => &["rbac.authorization.k8s.io"],
        ("Subject", "kind") => &["ServiceAccount", "User", "Group"],
        ("LabelSelectorRequirement", "operator") => &["In", "NotIn", "Exists", "DoesNotExist"],
        _ => &[],
    }
}
