//! Reads an API server's discovery documents.

use serde::Deserialize;
use smol_str::SmolStr;

use super::{Catalog, CatalogError, DiscoveredResource, GroupVersion, Schemas};
use crate::identity::Gvk;

impl Catalog {
    /// Reads the aggregated responses to `/api` and `/apis`, or an older server's
    /// `APIResourceList`s. The result keeps the version of `previous`, and its schemas for each
    /// group whose kinds have not changed.
    pub fn discover(
        documents: &[&[u8]],
        previous: Option<&Catalog>,
    ) -> Result<Catalog, CatalogError> {
        let version = previous.and_then(|previous| previous.version.clone());
        let mut catalog = Catalog { version, ..Catalog::default() };
        for document in documents {
            let document: DiscoveryDocument = serde_json::from_slice(document)?;
            for ResourceList { api_version, resources, is_unavailable } in document.into_lists() {
                let group = match previous.and_then(|previous| previous.groups.get(&api_version)) {
                    Some(old)
                        if old.resources == resources && old.is_unavailable == is_unavailable =>
                    {
                        old.clone()
                    }
                    _ => GroupVersion::new(resources, is_unavailable, Schemas::Pending),
                };
                catalog.groups.insert(api_version, group);
            }
        }
        Ok(catalog)
    }

    /// Records a group that is registered, but whose own discovery failed.
    pub fn add_unavailable(&mut self, api_version: &str) {
        let group = GroupVersion::new(Vec::new(), true, Schemas::Pending);
        self.groups.insert(api_version.into(), group);
    }
}

/// The kinds of one `apiVersion`, from either form of discovery.
struct ResourceList {
    api_version: SmolStr,
    resources: Vec<DiscoveredResource>,
    is_unavailable: bool,
}

/// An `APIGroupDiscoveryList`, which has `items`, or an `APIResourceList`, which has the rest.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct DiscoveryDocument {
    items: Vec<AggregatedGroup>,
    group_version: Option<SmolStr>,
    resources: Vec<LegacyResource>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct AggregatedGroup {
    metadata: Named,
    versions: Vec<AggregatedVersion>,
}

/// A group's metadata, a response kind or a subresource, of which only the name matters.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Named {
    #[serde(alias = "kind", alias = "subresource")]
    name: SmolStr,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct AggregatedVersion {
    version: SmolStr,
    freshness: SmolStr,
    resources: Vec<AggregatedResource>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct AggregatedResource {
    resource: SmolStr,
    response_kind: Option<Named>,
    scope: SmolStr,
    subresources: Vec<Named>,
    verbs: Option<Vec<SmolStr>>,
    short_names: Vec<SmolStr>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct LegacyResource {
    /// A plural such as `pods`, or a subresource such as `pods/status`.
    name: SmolStr,
    kind: SmolStr,
    namespaced: bool,
    verbs: Option<Vec<SmolStr>>,
    #[serde(default)]
    short_names: Vec<SmolStr>,
}

impl DiscoveryDocument {
    fn into_lists(self) -> Vec<ResourceList> {
        let mut lists = Vec::new();
        for AggregatedGroup { metadata, versions } in self.items {
            lists.extend(versions.into_iter().map(|version| version.into_list(&metadata.name)));
        }
        if let Some(api_version) = self.group_version {
            lists.push(legacy_list(api_version, &self.resources));
        }
        lists
    }
}

impl AggregatedVersion {
    fn into_list(self, group: &str) -> ResourceList {
        let gvk = Gvk { group: group.into(), version: self.version, kind: SmolStr::default() };
        let api_version = gvk.api_version();
        let resources = self
            .resources
            .into_iter()
            .filter_map(|resource| resource.into_discovered(&api_version))
            .collect();
        ResourceList { api_version, resources, is_unavailable: self.freshness == "Stale" }
    }
}

impl AggregatedResource {
    fn into_discovered(self, api_version: &str) -> Option<DiscoveredResource> {
        let kind = self.response_kind.filter(|kind| !kind.name.is_empty())?;
        Some(DiscoveredResource {
            gvk: Gvk::new(api_version, &kind.name),
            plural: self.resource,
            namespaced: self.scope == "Namespaced",
            has_status: self.subresources.iter().any(|subresource| subresource.name == "status"),
            can_be_listed: self.verbs.iter().flatten().any(|verb| verb == "list"),
            short_names: self.short_names,
        })
    }
}

fn legacy_list(api_version: SmolStr, entries: &[LegacyResource]) -> ResourceList {
    let mut resources = Vec::new();
    for entry in entries.iter().filter(|entry| !entry.name.contains('/')) {
        let has_status =
            entries.iter().any(|other| other.name.strip_suffix("/status") == Some(&entry.name));
        resources.push(DiscoveredResource {
            gvk: Gvk::new(&api_version, &entry.kind),
            plural: entry.name.clone(),
            namespaced: entry.namespaced,
            has_status,
            can_be_listed: entry.verbs.iter().flatten().any(|verb| verb == "list"),
            short_names: entry.short_names.clone(),
        });
    }
    ResourceList { api_version, resources, is_unavailable: false }
}
