//! Reads an API server's discovery documents.

use serde::Deserialize;
use smol_str::SmolStr;

use super::{Catalog, CatalogError, DiscoveredResource, GroupVersion};
use crate::identity::Gvk;

impl Catalog {
    /// From the aggregated answers of `/api` and `/apis`, or an older server's `APIResourceList`s.
    /// The version and the loaded schemas of `previous` are carried over, except where a group's
    /// kinds changed.
    pub fn discover(
        documents: &[&[u8]],
        previous: Option<&Catalog>,
    ) -> Result<Catalog, CatalogError> {
        let version = previous.and_then(|previous| previous.version.clone());
        let mut catalog = Catalog { version, ..Catalog::default() };
        for document in documents {
            for (api_version, resources, stale) in
                serde_json::from_slice::<DiscoveryDocument>(document)?.group_versions()
            {
                let unchanged = previous
                    .and_then(|previous| previous.groups.get(&api_version))
                    .filter(|group| group.resources == resources && group.stale == stale);
                let group =
                    unchanged.cloned().unwrap_or_else(|| GroupVersion::new(resources, stale, None));
                catalog.groups.insert(api_version, group);
            }
        }
        Ok(catalog)
    }

    /// Whether a group's schemas are loaded, or known to be unavailable.
    pub fn has_schemas(&self, api_version: &str) -> bool {
        self.groups.get(api_version).is_some_and(|group| group.schemas.is_some())
    }

    /// Records a group that is registered and whose own discovery failed.
    pub fn add_unavailable(&mut self, api_version: &str) {
        self.groups.insert(api_version.into(), GroupVersion::new(Vec::new(), true, None));
    }
}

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
}

#[derive(Deserialize)]
struct LegacyResource {
    name: SmolStr,
    kind: SmolStr,
    namespaced: bool,
}

impl DiscoveryDocument {
    fn group_versions(self) -> Vec<(SmolStr, Vec<DiscoveredResource>, bool)> {
        let mut found = Vec::new();
        for AggregatedGroup { metadata, versions } in self.items {
            for AggregatedVersion { version, freshness, resources } in versions {
                let api_version =
                    Gvk { group: metadata.name.clone(), version, kind: SmolStr::default() }
                        .api_version();
                let resources = resources
                    .into_iter()
                    .filter_map(|resource| resource.into_discovered(&api_version))
                    .collect();
                found.push((api_version, resources, freshness == "Stale"));
            }
        }
        if let Some(api_version) = self.group_version {
            let listed = self.resources.iter().filter(|listed| !listed.name.contains('/'));
            let resources = listed.map(|listed| DiscoveredResource {
                gvk: Gvk::new(&api_version, &listed.kind),
                plural: listed.name.clone(),
                namespaced: listed.namespaced,
                has_status: self
                    .resources
                    .iter()
                    .any(|other| other.name.strip_suffix("/status") == Some(&listed.name)),
            });
            found.push((api_version.clone(), resources.collect(), false));
        }
        found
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
        })
    }
}
