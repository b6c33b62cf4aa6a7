//! The kinds on offer: the cluster's or else the built-in ones, saved ones, and those of CRDs in
//! the configuration.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use kubetf_kubernetes::{ApiResource, Catalog, Gvk, Json, KindLookup};

use super::{ClusterNeeds, Completion, CompletionContext, CompletionKind};
use crate::markdown;
use crate::object_references::defined_kinds;

pub(super) fn find(site: &CompletionContext, gvk: &Gvk) -> Option<Arc<ApiResource>> {
    let analysis = site.view.analysis;
    let saved = || analysis.input.saved_api_resources.iter().find(|kind| kind.gvk == *gvk).cloned();
    let in_use = || {
        analysis
            .objects
            .iter()
            .filter_map(|object| object.api_resource.as_ref())
            .find(|kind| kind.gvk == *gvk)
            .cloned()
    };
    let defined = || {
        let crd = analysis
            .objects
            .iter()
            .find(|object| defined_kinds(object).any(|defined| defined == *gvk))?;
        ApiResource::from_crd(&crd.prepared.object).into_iter().find(|kind| kind.gvk == *gvk)
    };
    catalog(site)
        .api_resource(gvk)
        .or_else(|| Catalog::builtin().api_resource(gvk))
        .or_else(in_use)
        .or_else(defined)
        .or_else(saved)
}

/// A cluster's schemas are fetched a group at a time, when wanted: that of the object's kind, or
/// those of the kinds that it is about to become, so that their skeletons are whole by the time one
/// is taken.
pub(super) fn ask_for_schemas(site: &CompletionContext, needs: &mut ClusterNeeds) {
    const MAX_GROUPS: usize = 8;
    let mut kinds = match site.gvk() {
        Some(gvk) => vec![gvk.clone()],
        None if site.probe.path.0.len() > 1 => return,
        None => {
            let typed = site.text[site.cursor.word.clone()].to_lowercase();
            let mut offered = offered(site, site.string("apiVersion"));
            offered.retain(|gvk| gvk.kind.to_lowercase().contains(&typed) && is_pending(site, gvk));
            offered.sort_by_key(|gvk| {
                (Catalog::builtin().discovered_resource(gvk).is_some(), gvk.clone())
            });
            offered
        }
    };
    kinds.dedup_by(|a, b| (&a.group, &a.version) == (&b.group, &b.version));
    needs.is_incomplete |= kinds.iter().any(|gvk| is_pending(site, gvk));
    needs.wants.kinds.extend(kinds.into_iter().take(MAX_GROUPS));
}

fn is_pending(site: &CompletionContext, gvk: &Gvk) -> bool {
    matches!(catalog(site).lookup(gvk), KindLookup::SchemaPending)
}

/// Discovery tells this before the schema is there.
pub(super) fn is_namespaced(site: &CompletionContext, gvk: &Gvk) -> bool {
    catalog(site)
        .discovered_resource(gvk)
        .map(|it| it.namespaced)
        .or_else(|| Some(find(site, gvk)?.namespaced))
        .unwrap_or(false)
}

/// In every version.
pub(super) fn all(site: &CompletionContext) -> BTreeSet<Gvk> {
    let analysis = site.view.analysis;
    let served = catalog(site).discovered_resources().map(|resource| resource.gvk.clone());
    let saved = analysis.input.saved_api_resources.iter().map(|kind| kind.gvk.clone());
    served
        .chain(saved)
        .chain(analysis.objects.iter().flat_map(|object| defined_kinds(object)))
        .collect()
}

/// Those of one `apiVersion`, or else each kind in its best version. By name.
pub(super) fn offered(site: &CompletionContext, api_version: Option<&str>) -> Vec<Gvk> {
    let mut kinds: Vec<_> = all(site).into_iter().collect();
    if kinds.iter().any(|gvk| Some(gvk.api_version().as_str()) == api_version) {
        kinds.retain(|gvk| Some(gvk.api_version().as_str()) == api_version);
    }
    kinds.sort_by_cached_key(|gvk| (gvk.kind.clone(), gvk.group.clone(), rank(gvk)));
    kinds.dedup_by(|a, b| a.is(&b.group, &b.kind));
    kinds
}

/// Lower for a better version: stable before beta before alpha, then the newest.
pub(super) fn rank(gvk: &Gvk) -> (bool, bool, Reverse<smol_str::SmolStr>) {
    (gvk.version.contains("alpha"), gvk.version.contains("beta"), Reverse(gvk.version.clone()))
}

pub(super) fn skeleton_item(gvk: &Gvk, snippet: String) -> Completion {
    let detail = format!("{} with its required fields", gvk.api_version());
    Completion {
        snippet: Some(snippet),
        ..Completion::new(CompletionKind::Skeleton, gvk.kind.as_str(), String::new(), detail)
    }
}

pub(super) fn kind_item(site: &CompletionContext, gvk: &Gvk) -> Completion {
    let description = find(site, gvk).and_then(|kind| site.view.kind_description(&kind));
    let item =
        site.value_item(CompletionKind::Kind, &Json::String(gvk.kind.clone()), gvk.api_version());
    Completion { documentation: description.map(|text| markdown::text(&text)), ..item }
}

fn catalog<'a>(site: &CompletionContext<'a>) -> &'a Catalog {
    site.cluster.and_then(|cluster| cluster.snapshot.catalog.as_ref()).unwrap_or(Catalog::builtin())
}
