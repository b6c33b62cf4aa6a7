//! Converts a catalog to and from a file of schemas.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use serde::Deserialize;
use serde_json::value::RawValue;
use smol_str::SmolStr;

use super::{Catalog, CatalogError, DiscoveredResource, GroupVersion, Schemas};
use crate::api_resource::SchemaSource;
use crate::identity::Gvk;
use crate::schema::{Document, SavedResource, SchemaFile, builtin_file};

const FORMAT_VERSION: u32 = 1;

impl Catalog {
    /// Returns the kinds of a default API server. Their schemas have no descriptions.
    pub fn builtin() -> &'static Arc<Catalog> {
        static BUILTIN: LazyLock<Arc<Catalog>> =
            LazyLock::new(|| Arc::new(Catalog::embedded(None)));
        &BUILTIN
    }

    /// Like [`Self::builtin`], but objects are validated as the release `minor` would.
    pub fn builtin_for(minor: Option<u32>) -> Arc<Catalog> {
        static BY_RELEASE: Mutex<BTreeMap<u32, Arc<Catalog>>> = Mutex::new(BTreeMap::new());
        let Some(minor) = minor else { return Catalog::builtin().clone() };
        let mut by_release = BY_RELEASE.lock().unwrap_or_else(PoisonError::into_inner);
        by_release.entry(minor).or_insert_with(|| Arc::new(Catalog::embedded(Some(minor)))).clone()
    }

    fn embedded(release: Option<u32>) -> Catalog {
        let mut catalog = Catalog::from_file(builtin_file());
        catalog.source = SchemaSource::Builtin { release };
        if let Some(minor) = release {
            catalog.version = Some(format!("v1.{minor}").into());
        }
        catalog
    }

    /// Reads what [`Catalog::save`] wrote.
    pub fn load(text: &str) -> Result<Catalog, CatalogError> {
        #[derive(Deserialize)]
        struct Header {
            version: u32,
        }

        let parsed = serde_json::from_str::<SchemaFile<&RawValue>>(text);
        // A newer format may not parse, and its version is then the more useful error.
        let version = match &parsed {
            Ok(file) => file.version,
            Err(_) => serde_json::from_str::<Header>(text)?.version,
        };
        if version > FORMAT_VERSION {
            return Err(CatalogError::Version(version));
        }
        Ok(Catalog::from_file(&parsed?.index()?))
    }

    /// Writes the groups whose schemas are loaded. Each schema is one line of the JSON, so that the
    /// file diffs well.
    pub fn save(&self) -> Result<String, CatalogError> {
        let mut file = SchemaFile {
            version: FORMAT_VERSION,
            kubernetes: self.version.clone(),
            resources: Vec::new(),
            schemas: BTreeMap::<&str, &RawValue>::new(),
        };
        for (api_version, group) in &self.groups {
            let Schemas::Loaded(document) = &group.schemas else { continue };
            file.resources.extend(group.resources.iter().map(|resource| SavedResource {
                api_version: api_version.clone(),
                kind: resource.gvk.kind.clone(),
                plural: resource.plural.clone(),
                namespaced: resource.namespaced,
                has_status: resource.has_status,
            }));
            for (name, text) in document.definitions() {
                file.schemas.insert(name, serde_json::from_str(text)?);
            }
        }
        Ok(serde_json::to_string_pretty(&file)? + "\n")
    }

    fn from_file(file: &SchemaFile<Arc<Document>>) -> Catalog {
        let mut by_api_version = BTreeMap::<SmolStr, Vec<DiscoveredResource>>::new();
        for saved in &file.resources {
            by_api_version.entry(saved.api_version.clone()).or_default().push(DiscoveredResource {
                gvk: Gvk::new(&saved.api_version, &saved.kind),
                plural: saved.plural.clone(),
                namespaced: saved.namespaced,
                has_status: saved.has_status,
                can_be_listed: true,
                short_names: Vec::new(),
            });
        }

        let mut catalog = Catalog { version: file.kubernetes.clone(), ..Catalog::default() };
        for (api_version, resources) in by_api_version {
            let schemas = Schemas::Loaded(file.schemas.clone());
            catalog.groups.insert(api_version, GroupVersion::new(resources, false, schemas));
        }
        catalog
    }
}
