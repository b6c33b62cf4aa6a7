//! The kinds that completion knows: the cluster's or else the built-in ones, the saved ones, and
//! those of the CRDs in the configuration.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use kubetf_analysis::Analysis;
use kubetf_kubernetes::{ApiResource, Catalog, Gvk, Json, KindLookup};
use smol_str::SmolStr;

use super::{ClusterNeeds, Completion, CompletionContext, CompletionKind};
use crate::markdown;
use crate::object_references::defined_kinds;

/// One completion asks the cluster for the schemas of at most this many group versions.
const MAX_REQUESTED_GROUPS: usize = 8;

pub(super) fn find(cx: &CompletionContext, gvk: &Gvk) -> Option<Arc<ApiResource>> {
    let analysis = cx.ide.analysis;
    let mut saved = analysis.input.saved_api_resources.iter();
    catalog(cx)
        .api_resource(gvk)
        .or_else(|| Catalog::builtin().api_resource(gvk))
        .or_else(|| find_among_objects(analysis, gvk))
        .or_else(|| find_in_configured_crds(analysis, gvk))
        .or_else(|| saved.find(|resource| resource.gvk == *gvk).cloned())
        .or_else(|| analysis.input.schema_library.as_ref()?.find(gvk))
}

fn find_among_objects(analysis: &Analysis, gvk: &Gvk) -> Option<Arc<ApiResource>> {
    let mut resources = analysis.objects.iter().filter_map(|object| object.api_resource.as_ref());
    resources.find(|resource| resource.gvk == *gvk).cloned()
}

fn find_in_configured_crds(analysis: &Analysis, gvk: &Gvk) -> Option<Arc<ApiResource>> {
    let crd = analysis.objects.iter().find(|object| defined_kinds(object).contains(gvk))?;
    ApiResource::from_crd(&crd.prepared.object).into_iter().find(|resource| resource.gvk == *gvk)
}

/// A cluster's schemas are fetched on request, a group at a time. This asks for the object's kind.
/// While that is still being typed it asks for the kinds that match, so that their skeletons are
/// complete by the time the user takes one.
pub(super) fn request_schemas(cx: &CompletionContext, needs: &mut ClusterNeeds) {
    let mut kinds = match cx.gvk() {
        Some(gvk) => vec![gvk.clone()],
        None if cx.probe.path.0.len() > 1 => return,
        None => pending_kinds_matching_word(cx),
    };
    kinds.dedup_by(|a, b| is_same_group_version(a, b));
    needs.is_incomplete |= kinds.iter().any(|gvk| is_pending(cx, gvk));
    needs.requests.kinds.extend(kinds.into_iter().take(MAX_REQUESTED_GROUPS));
}

/// Custom kinds come first, since a built-in kind has a schema to fall back on.
fn pending_kinds_matching_word(cx: &CompletionContext) -> Vec<Gvk> {
    let word = cx.typed_word().to_lowercase();
    let mut kinds = offered(cx, cx.string_at("apiVersion"));
    kinds.retain(|gvk| gvk.kind.to_lowercase().contains(&word) && is_pending(cx, gvk));
    kinds.sort_by_key(|gvk| (Catalog::builtin().discovered_resource(gvk).is_some(), gvk.clone()));
    kinds
}

fn is_pending(cx: &CompletionContext, gvk: &Gvk) -> bool {
    matches!(catalog(cx).lookup(gvk), KindLookup::SchemaPending)
}

pub(super) fn is_same_group_version(a: &Gvk, b: &Gvk) -> bool {
    a.group == b.group && a.version == b.version
}

pub(super) fn is_namespaced(cx: &CompletionContext, gvk: &Gvk) -> bool {
    // Discovery tells the scope before the schema has arrived.
    match catalog(cx).discovered_resource(gvk) {
        Some(discovered) => discovered.namespaced,
        None => find(cx, gvk).is_some_and(|resource| resource.namespaced),
    }
}

/// Every known kind, in every version.
pub(super) fn all(cx: &CompletionContext) -> BTreeSet<Gvk> {
    let analysis = cx.ide.analysis;
    let served = catalog(cx).discovered_resources().map(|resource| resource.gvk.clone());
    let saved = analysis.input.saved_api_resources.iter().map(|resource| resource.gvk.clone());
    let configured = analysis.objects.iter().flat_map(|object| defined_kinds(object));
    let of_library = analysis.input.schema_library.iter().flat_map(|library| library.kinds());
    served.chain(saved).chain(configured).chain(of_library).collect()
}

/// The kinds of `api_version` if it has any, or else each kind in its best version. They are sorted
/// by name.
pub(super) fn offered(cx: &CompletionContext, api_version: Option<&str>) -> Vec<Gvk> {
    let mut kinds: Vec<_> = all(cx).into_iter().collect();
    if let Some(api_version) = api_version
        && kinds.iter().any(|gvk| gvk.api_version() == api_version)
    {
        kinds.retain(|gvk| gvk.api_version() == api_version);
    }
    kinds.sort_by_cached_key(|gvk| (gvk.kind.clone(), gvk.group.clone(), version_rank(gvk)));
    kinds.dedup_by(|a, b| a.is(&b.group, &b.kind));
    kinds
}

/// A key that sorts stable versions before beta before alpha, and then the newest first.
pub(super) fn version_rank(gvk: &Gvk) -> (bool, bool, Reverse<SmolStr>) {
    (gvk.version.contains("alpha"), gvk.version.contains("beta"), Reverse(gvk.version.clone()))
}

pub(super) fn skeleton_item(gvk: &Gvk, snippet: String) -> Completion {
    let detail = format!("{} with its required fields", gvk.api_version());
    Completion {
        snippet: Some(snippet),
        ..Completion::new(CompletionKind::Skeleton, gvk.kind.as_str(), String::new(), detail)
    }
}

pub(super) fn kind_item(cx: &CompletionContext, gvk: &Gvk) -> Completion {
    let description = find(cx, gvk).and_then(|resource| cx.ide.kind_description(&resource));
    let name = Json::String(gvk.kind.clone());
    Completion {
        documentation: description.map(|description| markdown::text(&description)),
        ..cx.value_item(CompletionKind::Kind, &name, gvk.api_version())
    }
}

fn catalog<'a>(cx: &CompletionContext<'a>) -> &'a Catalog {
    cx.cluster.and_then(|cluster| cluster.snapshot.catalog.as_ref()).unwrap_or(Catalog::builtin())
}
