//! The values that the schema or the catalog gives: versions, kinds, enums, booleans and defaults.

use kubetf_hcl::syntax::token::line_start;
use kubetf_kubernetes::{Gvk, Json, Schema, SchemaType, Step};

use kubetf_provider::typed;

use super::skeleton::{Skeleton, SnippetWriter};
use super::{Completion, CompletionContext, CompletionKind, kinds, quoting};
use crate::cursor::{Language, Quotes};

pub(super) fn complete(site: &CompletionContext) -> Vec<Completion> {
    match &site.probe.path.0[..] {
        [] if site.cursor.language == Language::Hcl && site.cursor.quotes == Quotes::None => {
            whole_objects(site)
        }
        [Step::Key(key)] if key == "apiVersion" => versions(site),
        [Step::Key(key)] if key == "kind" => {
            let offered = kinds::offered(site, site.string("apiVersion"));
            offered
                .iter()
                .map(|gvk| Completion {
                    additional_insert: version_line(site, gvk),
                    ..kinds::kind_item(site, gvk)
                })
                .collect()
        }
        _ => site.schema(&site.probe.path).map(|schema| allowed(site, schema)).unwrap_or_default(),
    }
}

/// What a typed resource's own schema allows, which may be less than the API does, or spelt
/// otherwise.
pub(super) fn of_typed_argument(site: &CompletionContext) -> Option<Vec<Completion>> {
    let mut names = site.probe.argument.0.iter().filter_map(Step::as_key);
    let first = typed::schema::resource(&site.probe.desired.instance.address.resource_type)?
        .block()
        .field(names.next()?)?;
    let field = names.try_fold(first, |field, name| field.nested()?.field(name))?;
    let items = field
        .one_of
        .iter()
        .filter(|text| !text.is_empty())
        .map(|text| site.value_item(CompletionKind::Value, &Json::from(text.as_str()), ""));
    (!field.one_of.is_empty() && !site.probe.is_key).then(|| items.collect())
}

fn whole_objects(site: &CompletionContext) -> Vec<Completion> {
    let item = |gvk| {
        let object = Skeleton::Map(Skeleton::of_kind(site, gvk));
        kinds::skeleton_item(gvk, SnippetWriter::new(Language::Hcl).value(&object))
    };
    kinds::offered(site, None).iter().map(item).collect()
}

/// Those that serve the object's kind, if any does.
fn versions(site: &CompletionContext) -> Vec<Completion> {
    let mut gvks: Vec<_> = kinds::all(site).into_iter().collect();
    if gvks.iter().any(|gvk| Some(gvk.kind.as_str()) == site.string("kind")) {
        gvks.retain(|gvk| Some(gvk.kind.as_str()) == site.string("kind"));
    }
    gvks.sort_by_cached_key(|gvk| (gvk.group.clone(), kinds::rank(gvk)));
    let versions =
        gvks.chunk_by(|a, b| (&a.group, &a.version) == (&b.group, &b.version)).map(|served| {
            let names: Vec<_> = served
                .iter()
                .take(3)
                .map(|gvk| gvk.kind.as_str())
                .chain(served.get(3).map(|_| "…"))
                .collect();
            site.value_item(
                CompletionKind::Kind,
                &Json::String(served[0].api_version()),
                names.join(", "),
            )
        });
    versions.collect()
}

/// An `apiVersion` to go above a `kind` that starts its line and has none.
fn version_line(site: &CompletionContext, gvk: &Gvk) -> Option<(usize, String)> {
    let (start, language) = (line_start(site.text, site.cursor.word.start), site.cursor.language);
    let line = &site.text[start..site.cursor.word.start];
    let indent = line
        .split_once("kind")
        .map(|(indent, _)| indent)
        .filter(|indent| indent.trim().is_empty())?;
    let version = quoting::string(language, &gvk.api_version());
    let text = format!("{indent}apiVersion{}{version}\n", quoting::separator(language));
    site.object.get("apiVersion").is_none().then_some((start, text))
}

fn allowed(site: &CompletionContext, schema: &Schema) -> Vec<Completion> {
    let default = crate::markdown::default_of(schema, site.kind.as_deref());
    let values = match schema.ty {
        _ if !schema.enum_values.is_empty() => schema.enum_values.clone(),
        SchemaType::Boolean if site.cursor.quotes == Quotes::None => {
            vec![Json::Bool(true), Json::Bool(false)]
        }
        SchemaType::Object | SchemaType::Array | SchemaType::Boolean => Vec::new(),
        _ => default
            .cloned()
            .into_iter()
            .chain(undeclared(site).iter().map(|text| Json::from(*text)))
            .collect(),
    };
    let item = |value| {
        site.value_item(
            CompletionKind::Value,
            value,
            if Some(value) == default { "default" } else { "" },
        )
    };
    values.iter().filter(|value| **value != Json::Null).map(item).collect()
}

/// Fields of built-in kinds that take a few values which their schema does not list.
fn undeclared(site: &CompletionContext) -> &'static [&'static str] {
    let mut path = site.probe.path.clone();
    let key = std::iter::from_fn(|| path.0.pop()).find(|step| matches!(step, Step::Key(_)));
    let (Some(Step::Key(key)), Some(parent)) = (key, site.schema(&path)) else { return &[] };
    match (parent.short_name(), key.as_str()) {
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
        ("PolicyRule", "verbs") => {
            &["get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"]
        }
        ("LabelSelectorRequirement", "operator") => &["In", "NotIn", "Exists", "DoesNotExist"],
        _ => &[],
    }
}
