//! The kinds that a cluster serves, and the schemas that have been loaded for them so far.

mod discovery;
mod saved;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use serde::Deserialize;
use serde_json::value::RawValue;
use smol_str::SmolStr;

use crate::api_resource::{ApiResource, SchemaSource};
use crate::deprecation;
use crate::identity::Gvk;
use crate::schema::Document;
use crate::spelling::nearest;

/// A catalog is cheap to clone. Each [`ApiResource`] keeps its `Arc` until the resources or the
/// schemas of its group change.
#[derive(Clone, Debug, Default)]
pub struct Catalog {
    /// The server's `gitVersion`, such as `v1.34.3`.
    pub version: Option<SmolStr>,
    source: SchemaSource,
    /// The key is the `apiVersion`.
    groups: BTreeMap<SmolStr, Arc<GroupVersion>>,
}

/// What discovery says of a kind. Unlike an [`ApiResource`], it has no schema.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DiscoveredResource {
    pub gvk: Gvk,
    pub plural: SmolStr,
    pub namespaced: bool,
    pub has_status: bool,
    pub can_be_listed: bool,
    /// The abbreviations that kubectl takes, such as `svc`.
    pub short_names: Vec<SmolStr>,
}

#[derive(Clone, Debug)]
pub enum KindLookup {
    Found(Arc<ApiResource>),
    /// The kind is served, but its group's schemas are not loaded yet.
    SchemaPending,
    /// The group is served, and has no such kind in any version.
    UnknownKind {
        /// A kind with a similar name in the same `apiVersion`.
        nearest: Option<SmolStr>,
    },
    /// The kind is served, but not in this version.
    UnservedVersion {
        /// Each `apiVersion` that serves it, with the preferred one first.
        served: Vec<SmolStr>,
    },
    UnknownGroup,
    /// The group's API is down or publishes no schema, so nothing is known of the kind.
    Unavailable(SmolStr),
}

#[derive(Debug, thiserror::Error)]
pub enum CatalogError {
    #[error("not the expected JSON: {0}")]
    Json(#[from] serde_json::Error),
    #[error("format version {0} is newer than this kubetf can read")]
    Version(u32),
}

impl Catalog {
    pub fn lookup(&self, gvk: &Gvk) -> KindLookup {
        let api_version = gvk.api_version();
        let group = self.groups.get(&api_version);
        if let Some(group) = group {
            if let Some(index) = group.position(&gvk.kind) {
                return group.lookup(index, self);
            }
            if group.is_unavailable {
                let reason = format!("the API {api_version} does not answer");
                return KindLookup::Unavailable(reason.into());
            }
        }

        let served = self.served_versions(gvk);
        if !served.is_empty() {
            return KindLookup::UnservedVersion { served };
        }
        if let Some(group) = group {
            let kinds = group.resources.iter().map(|resource| resource.gvk.kind.as_str());
            KindLookup::UnknownKind { nearest: nearest(&gvk.kind, kinds).map(SmolStr::from) }
        } else if self.discovered_resources().any(|resource| resource.gvk.group == gvk.group) {
            KindLookup::UnknownKind { nearest: None }
        } else {
            KindLookup::UnknownGroup
        }
    }

    /// Returns the kind, if it is served and its schema is loaded.
    pub fn api_resource(&self, gvk: &Gvk) -> Option<Arc<ApiResource>> {
        match self.lookup(gvk) {
            KindLookup::Found(resource) => Some(resource),
            _ => None,
        }
    }

    pub fn discovered_resource(&self, gvk: &Gvk) -> Option<&DiscoveredResource> {
        let group = self.groups.get(&gvk.api_version())?;
        group.resources.get(group.position(&gvk.kind)?)
    }

    /// Returns every served kind, in every version.
    pub fn discovered_resources(&self) -> impl Iterator<Item = &DiscoveredResource> {
        self.groups.values().flat_map(|group| &group.resources)
    }

    /// Returns every served kind once, in its most stable version.
    pub fn preferred_resources(&self) -> Vec<&DiscoveredResource> {
        let mut resources: Vec<_> = self.discovered_resources().collect();
        resources.sort_by_cached_key(|DiscoveredResource { gvk, .. }| {
            (&gvk.group, &gvk.kind, Reverse(version_priority(&gvk.version)))
        });
        resources.dedup_by(|a, b| a.gvk.is(&b.gvk.group, &b.gvk.kind));
        resources
    }

    /// Returns the `apiVersion` of each group whose API does not answer.
    pub fn unavailable_api_versions(&self) -> impl Iterator<Item = &str> {
        self.groups.iter().filter(|(_, group)| group.is_unavailable).map(|(name, _)| name.as_str())
    }

    pub fn api_versions(&self) -> impl Iterator<Item = &str> {
        self.groups.keys().map(SmolStr::as_str)
    }

    /// Returns a copy with only the groups whose `apiVersion` passes `keep`.
    pub fn filtered(&self, keep: impl Fn(&str) -> bool) -> Catalog {
        let mut catalog = self.clone();
        catalog.groups.retain(|api_version, _| keep(api_version));
        catalog
    }

    /// Returns 34 for Kubernetes 1.34.
    pub fn minor_version(&self) -> Option<u32> {
        deprecation::parse_minor_version(self.version.as_ref()?)
    }

    /// Whether a group's schemas are loaded, or known to be unavailable.
    pub fn has_schemas(&self, api_version: &str) -> bool {
        let group = self.groups.get(api_version);
        group.is_some_and(|group| !matches!(group.schemas, Schemas::Pending))
    }

    /// Loads the response to `/openapi/v3/apis/GROUP/VERSION`.
    pub fn add_schemas(&mut self, api_version: &str, document: &[u8]) -> Result<(), CatalogError> {
        #[derive(Deserialize)]
        struct OpenApi<'a> {
            #[serde(borrow)]
            components: Components<'a>,
        }
        #[derive(Deserialize)]
        struct Components<'a> {
            #[serde(borrow)]
            schemas: &'a RawValue,
        }

        let schemas = serde_json::from_slice::<OpenApi<'_>>(document)?.components.schemas;
        self.set_schemas(api_version, Schemas::Loaded(Document::index(schemas.get())?));
        Ok(())
    }

    /// Records why a group's schemas could not be loaded.
    pub fn mark_schemas_unavailable(&mut self, api_version: &str, reason: &str) {
        self.set_schemas(api_version, Schemas::Unavailable(reason.into()));
    }

    fn set_schemas(&mut self, api_version: &str, schemas: Schemas) {
        if let Some(group) = self.groups.get_mut(api_version) {
            *group = GroupVersion::new(group.resources.clone(), group.is_unavailable, schemas);
        }
    }

    /// Returns where else the kind is served: in its own group, or in the one that it moved to.
    fn served_versions(&self, gvk: &Gvk) -> Vec<SmolStr> {
        let new_group = deprecation::lookup(gvk)
            .and_then(|deprecation| deprecation.replacement)
            .map(|api_version| Gvk::new(api_version, &gvk.kind).group);
        let mut served: Vec<_> = self
            .discovered_resources()
            .map(|resource| &resource.gvk)
            .filter(|other| other.kind == gvk.kind)
            .filter(|other| other.group == gvk.group || Some(&other.group) == new_group.as_ref())
            .collect();
        served.sort_by_key(|other| Reverse(version_priority(&other.version)));
        served.into_iter().map(Gvk::api_version).collect()
    }
}

/// Returns a key that ranks stable above beta above alpha, and within each the higher number.
///
/// Mirrors `CompareKubeAwareVersionStrings` in `k8s.io/apimachinery/pkg/version`.
fn version_priority(version: &str) -> (bool, bool, Vec<u32>) {
    let numbers = version
        .split(|c: char| !c.is_ascii_digit())
        .filter_map(|digits| digits.parse().ok())
        .collect();
    (!version.contains("alpha"), !version.contains("beta"), numbers)
}

#[derive(Debug)]
struct GroupVersion {
    resources: Vec<DiscoveredResource>,
    /// Whether the group's API does not answer, in which case `resources` may be incomplete.
    is_unavailable: bool,
    schemas: Schemas,
    /// One for each of `resources`, built on first use. It holds `None` if there is no schema.
    api_resources: Vec<OnceLock<Option<Arc<ApiResource>>>>,
}

#[derive(Debug)]
enum Schemas {
    Pending,
    Loaded(Arc<Document>),
    /// The schemas could not be loaded, for this reason.
    Unavailable(SmolStr),
}

impl GroupVersion {
    fn new(
        resources: Vec<DiscoveredResource>,
        is_unavailable: bool,
        schemas: Schemas,
    ) -> Arc<Self> {
        let api_resources = resources.iter().map(|_| OnceLock::new()).collect();
        Arc::new(GroupVersion { resources, is_unavailable, schemas, api_resources })
    }

    fn position(&self, kind: &str) -> Option<usize> {
        self.resources.iter().position(|resource| resource.gvk.kind == kind)
    }

    fn lookup(&self, index: usize, catalog: &Catalog) -> KindLookup {
        let document = match &self.schemas {
            Schemas::Pending => return KindLookup::SchemaPending,
            Schemas::Unavailable(reason) => return KindLookup::Unavailable(reason.clone()),
            Schemas::Loaded(document) => document,
        };
        let resource = self.api_resources[index]
            .get_or_init(|| self.resources[index].with_schema(document, catalog));
        match resource {
            Some(resource) => KindLookup::Found(resource.clone()),
            None => KindLookup::Unavailable("the cluster publishes no schema for it".into()),
        }
    }
}

impl DiscoveredResource {
    /// Whether kubectl takes a word such as `svc` or `deployments.apps` for this kind.
    pub fn is_called(&self, word: &str) -> bool {
        let (name, group) = word.split_once('.').unwrap_or((word, &self.gvk.group));
        let mut names = [&self.gvk.kind, &self.plural].into_iter().chain(&self.short_names);
        group == self.gvk.group && names.any(|own| own.eq_ignore_ascii_case(name))
    }

    fn with_schema(&self, document: &Arc<Document>, catalog: &Catalog) -> Option<Arc<ApiResource>> {
        let schema = document.schema_of(&self.gvk)?;
        Some(Arc::new(ApiResource {
            gvk: self.gvk.clone(),
            plural: self.plural.clone(),
            namespaced: self.namespaced,
            is_custom: schema.name == self.gvk.custom_schema_name(),
            has_status: self.has_status,
            server_minor_version: catalog.minor_version(),
            source: catalog.source.clone(),
            schema,
        }))
    }
}
