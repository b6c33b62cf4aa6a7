//! The kinds that a cluster serves, and the schemas loaded for them so far.

mod discovery;
mod saved;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use serde::Deserialize;
use serde_json::value::RawValue;
use smol_str::SmolStr;

pub(crate) use saved::builtin_document;

use crate::api_resource::ApiResource;
use crate::deprecation;
use crate::identity::Gvk;
use crate::schema::Document;
use crate::spelling::nearest;

/// Cheap to clone. A [`Kind`] keeps its `Arc` until its group's resources or schemas change.
#[derive(Clone, Debug, Default)]
pub struct Catalog {
    /// The server's `gitVersion`, such as `v1.34.3`.
    pub version: Option<SmolStr>,
    /// By `apiVersion`.
    groups: BTreeMap<SmolStr, Arc<GroupVersion>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DiscoveredResource {
    pub gvk: Gvk,
    pub plural: SmolStr,
    pub namespaced: bool,
    pub has_status: bool,
}

#[derive(Clone, Debug)]
pub enum KindLookup {
    Found(Arc<ApiResource>),
    /// The kind is served, and its group's schemas are not loaded yet.
    SchemaPending,
    /// The group is served, and has no such kind in any version. `nearest` is in the same
    /// `apiVersion`.
    UnknownKind {
        nearest: Option<SmolStr>,
    },
    /// The kind is served only under these values of `apiVersion`, the preferred one first.
    UnservedVersion {
        served: Vec<SmolStr>,
    },
    UnknownGroup,
    /// The group's API is down or gives no schema, so nothing is known of the kind.
    Unavailable(SmolStr),
}

#[derive(Debug, thiserror::Error)]
pub enum CatalogError {
    #[error("not the expected JSON: {0}")]
    Json(#[from] serde_json::Error),
    #[error("format version {0} is newer than this kubetf can read")]
    Version(u32),
}

#[derive(Debug)]
struct GroupVersion {
    resources: Vec<DiscoveredResource>,
    /// Its API does not answer, so `resources` may be incomplete.
    stale: bool,
    schemas: Option<Result<Arc<Document>, SmolStr>>,
    /// One for each resource.
    api_resources: Vec<OnceLock<Option<Arc<ApiResource>>>>,
}

impl GroupVersion {
    fn new(
        resources: Vec<DiscoveredResource>,
        stale: bool,
        schemas: Option<Result<Arc<Document>, SmolStr>>,
    ) -> Arc<Self> {
        let kinds = resources.iter().map(|_| OnceLock::new()).collect();
        Arc::new(GroupVersion { resources, stale, schemas, api_resources: kinds })
    }

    fn lookup(&self, index: usize, release: Option<u32>) -> KindLookup {
        let document = match &self.schemas {
            None => return KindLookup::SchemaPending,
            Some(Err(why)) => return KindLookup::Unavailable(why.clone()),
            Some(Ok(document)) => document,
        };
        let DiscoveredResource { gvk, plural, namespaced, has_status } =
            self.resources[index].clone();
        let kind = self.api_resources[index].get_or_init(|| {
            let schema = document.schema_of(&gvk)?;
            // The server names a CRD's schema after its group, reversed.
            let reversed: Vec<_> =
                gvk.group.rsplit('.').chain([gvk.version.as_str(), &gvk.kind]).collect();
            let is_custom = schema.name == reversed.join(".");
            Some(Arc::new(ApiResource {
                gvk,
                plural,
                namespaced,
                is_custom,
                has_status,
                server_minor_version: release,
                schema,
            }))
        });
        kind.clone().map_or_else(
            || KindLookup::Unavailable("the cluster publishes no schema for it".into()),
            KindLookup::Found,
        )
    }
}

impl Catalog {
    pub fn lookup(&self, gvk: &Gvk) -> KindLookup {
        let api_version = gvk.api_version();
        let group = self.groups.get(&api_version);
        if let Some(group) = group {
            if let Some(index) =
                group.resources.iter().position(|resource| resource.gvk.kind == gvk.kind)
            {
                return group.lookup(index, self.minor_version());
            }
            if group.stale {
                return KindLookup::Unavailable(
                    format!("the API {api_version} does not answer").into(),
                );
            }
        }
        let served = self.served_versions(gvk);
        if !served.is_empty() {
            return KindLookup::UnservedVersion { served };
        }
        if group.is_none()
            && !self.discovered_resources().any(|resource| resource.gvk.group == gvk.group)
        {
            return KindLookup::UnknownGroup;
        }
        let kinds = group
            .iter()
            .flat_map(|group| &group.resources)
            .map(|resource| resource.gvk.kind.as_str());
        KindLookup::UnknownKind { nearest: nearest(&gvk.kind, kinds).map(SmolStr::from) }
    }

    /// The kind, if it is served and its schema is loaded.
    pub fn api_resource(&self, gvk: &Gvk) -> Option<Arc<ApiResource>> {
        match self.lookup(gvk) {
            KindLookup::Found(kind) => Some(kind),
            _ => None,
        }
    }

    pub fn discovered_resource(&self, gvk: &Gvk) -> Option<&DiscoveredResource> {
        self.groups
            .get(&gvk.api_version())?
            .resources
            .iter()
            .find(|resource| resource.gvk.kind == gvk.kind)
    }

    /// Every served kind, in every version.
    pub fn discovered_resources(&self) -> impl Iterator<Item = &DiscoveredResource> {
        self.groups.values().flat_map(|group| &group.resources)
    }

    pub fn api_versions(&self) -> impl Iterator<Item = &str> {
        self.groups.keys().map(SmolStr::as_str)
    }

    /// With only the groups whose `apiVersion` is kept.
    pub fn filtered(&self, keep: impl Fn(&str) -> bool) -> Catalog {
        let mut catalog = self.clone();
        catalog.groups.retain(|api_version, _| keep(api_version));
        catalog
    }

    /// 34 for Kubernetes 1.34.
    pub fn minor_version(&self) -> Option<u32> {
        deprecation::parse_minor_version(self.version.as_ref()?)
    }

    /// Loads the answer of `/openapi/v3/apis/GROUP/VERSION`.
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
        self.set_schemas(api_version, Ok(Document::index(schemas.get())?));
        Ok(())
    }

    /// Records why a group's schemas could not be had.
    pub fn mark_schemas_unavailable(&mut self, api_version: &str, why: &str) {
        self.set_schemas(api_version, Err(why.into()));
    }

    fn set_schemas(&mut self, api_version: &str, schemas: Result<Arc<Document>, SmolStr>) {
        if let Some(group) = self.groups.get_mut(api_version) {
            *group = GroupVersion::new(group.resources.clone(), group.stale, Some(schemas));
        }
    }

    /// Where else the kind is served: in its own group, or in the one that it moved to.
    fn served_versions(&self, gvk: &Gvk) -> Vec<SmolStr> {
        let moved_to = deprecation::lookup(gvk)
            .and_then(|retired| retired.replacement)
            .map(|to| Gvk::new(to, "").group);
        let is_kin =
            |other: &Gvk| other.group == gvk.group || Some(&other.group) == moved_to.as_ref();
        let mut served: Vec<_> =
            self.discovered_resources().map(|resource| &resource.gvk).collect();
        served.retain(|other| other.kind == gvk.kind && is_kin(other));
        served.sort_by_key(|other| std::cmp::Reverse(version_priority(&other.version)));
        served.into_iter().map(Gvk::api_version).collect()
    }
}

/// Orders versions as Kubernetes prefers them: stable, then beta, then alpha, and the higher number
/// within each.
fn version_priority(version: &str) -> (bool, bool, Vec<u32>) {
    let numbers = version
        .split(|c: char| !c.is_ascii_digit())
        .filter_map(|digits| digits.parse().ok())
        .collect();
    (!version.contains("alpha"), !version.contains("beta"), numbers)
}
