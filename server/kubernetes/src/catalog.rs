//! The kinds that a cluster serves, and the schemas loaded for them so far.

mod discovery;
mod saved;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use serde::Deserialize;
use serde_json::value::RawValue;
use smol_str::SmolStr;

pub(crate) use saved::builtin_document;

use crate::identity::Gvk;
use crate::kind::Kind;
use crate::lifecycle;
use crate::nearest::nearest;
use crate::schema::Document;

/// Cheap to clone. A [`Kind`] keeps its `Arc` until its group's resources or schemas change.
#[derive(Clone, Debug, Default)]
pub struct Catalog {
    /// The server's `gitVersion`, such as `v1.34.3`.
    pub version: Option<SmolStr>,
    /// By `apiVersion`.
    groups: BTreeMap<SmolStr, Arc<GroupVersion>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Resource {
    pub gvk: Gvk,
    pub plural: SmolStr,
    pub namespaced: bool,
    pub has_status: bool,
}

#[derive(Clone, Debug)]
pub enum Lookup {
    Found(Arc<Kind>),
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
    resources: Vec<Resource>,
    /// Its API does not answer, so `resources` may be incomplete.
    stale: bool,
    schemas: Option<Result<Arc<Document>, SmolStr>>,
    /// One for each resource.
    kinds: Vec<OnceLock<Option<Arc<Kind>>>>,
}

impl GroupVersion {
    fn new(
        resources: Vec<Resource>,
        stale: bool,
        schemas: Option<Result<Arc<Document>, SmolStr>>,
    ) -> Arc<Self> {
        let kinds = resources.iter().map(|_| OnceLock::new()).collect();
        Arc::new(GroupVersion { resources, stale, schemas, kinds })
    }

    fn kind(&self, index: usize, release: Option<u32>) -> Lookup {
        let document = match &self.schemas {
            None => return Lookup::SchemaPending,
            Some(Err(why)) => return Lookup::Unavailable(why.clone()),
            Some(Ok(document)) => document,
        };
        let Resource { gvk, plural, namespaced, has_status } = self.resources[index].clone();
        let kind = self.kinds[index].get_or_init(|| {
            let schema = document.kind(&gvk)?;
            // The server names a CRD's schema after its group, reversed.
            let reversed: Vec<_> =
                gvk.group.rsplit('.').chain([gvk.version.as_str(), &gvk.kind]).collect();
            let is_custom = schema.name == reversed.join(".");
            Some(Arc::new(Kind { gvk, plural, namespaced, is_custom, has_status, release, schema }))
        });
        kind.clone().map_or_else(
            || Lookup::Unavailable("the cluster publishes no schema for it".into()),
            Lookup::Found,
        )
    }
}

impl Catalog {
    pub fn lookup(&self, gvk: &Gvk) -> Lookup {
        let api_version = gvk.api_version();
        let group = self.groups.get(&api_version);
        if let Some(group) = group {
            if let Some(index) =
                group.resources.iter().position(|resource| resource.gvk.kind == gvk.kind)
            {
                return group.kind(index, self.minor());
            }
            if group.stale {
                return Lookup::Unavailable(
                    format!("the API {api_version} does not answer").into(),
                );
            }
        }
        let served = self.served_versions(gvk);
        if !served.is_empty() {
            return Lookup::UnservedVersion { served };
        }
        if group.is_none() && !self.resources().any(|resource| resource.gvk.group == gvk.group) {
            return Lookup::UnknownGroup;
        }
        let kinds = group
            .iter()
            .flat_map(|group| &group.resources)
            .map(|resource| resource.gvk.kind.as_str());
        Lookup::UnknownKind { nearest: nearest(&gvk.kind, kinds).map(SmolStr::from) }
    }

    /// The kind, if it is served and its schema is loaded.
    pub fn kind(&self, gvk: &Gvk) -> Option<Arc<Kind>> {
        match self.lookup(gvk) {
            Lookup::Found(kind) => Some(kind),
            _ => None,
        }
    }

    pub fn resource(&self, gvk: &Gvk) -> Option<&Resource> {
        self.groups
            .get(&gvk.api_version())?
            .resources
            .iter()
            .find(|resource| resource.gvk.kind == gvk.kind)
    }

    /// Every served kind, in every version.
    pub fn resources(&self) -> impl Iterator<Item = &Resource> {
        self.groups.values().flat_map(|group| &group.resources)
    }

    pub fn api_versions(&self) -> impl Iterator<Item = &str> {
        self.groups.keys().map(SmolStr::as_str)
    }

    /// With only the groups whose `apiVersion` is kept.
    pub fn only(&self, keep: impl Fn(&str) -> bool) -> Catalog {
        let mut catalog = self.clone();
        catalog.groups.retain(|api_version, _| keep(api_version));
        catalog
    }

    /// 34 for Kubernetes 1.34.
    pub fn minor(&self) -> Option<u32> {
        lifecycle::parse_minor(self.version.as_ref()?)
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
    pub fn fail_schemas(&mut self, api_version: &str, why: &str) {
        self.set_schemas(api_version, Err(why.into()));
    }

    fn set_schemas(&mut self, api_version: &str, schemas: Result<Arc<Document>, SmolStr>) {
        if let Some(group) = self.groups.get_mut(api_version) {
            *group = GroupVersion::new(group.resources.clone(), group.stale, Some(schemas));
        }
    }

    /// Where else the kind is served: in its own group, or in the one that it moved to.
    fn served_versions(&self, gvk: &Gvk) -> Vec<SmolStr> {
        let moved_to = lifecycle::of(gvk)
            .and_then(|retired| retired.successor)
            .map(|to| Gvk::new(to, "").group);
        let is_kin =
            |other: &Gvk| other.group == gvk.group || Some(&other.group) == moved_to.as_ref();
        let mut served: Vec<_> = self.resources().map(|resource| &resource.gvk).collect();
        served.retain(|other| other.kind == gvk.kind && is_kin(other));
        served.sort_by_key(|other| std::cmp::Reverse(maturity(&other.version)));
        served.into_iter().map(Gvk::api_version).collect()
    }
}

/// Orders versions as Kubernetes prefers them: stable, then beta, then alpha, and the higher number
/// within each.
fn maturity(version: &str) -> (bool, bool, Vec<u32>) {
    let numbers = version
        .split(|c: char| !c.is_ascii_digit())
        .filter_map(|digits| digits.parse().ok())
        .collect();
    (!version.contains("alpha"), !version.contains("beta"), numbers)
}
