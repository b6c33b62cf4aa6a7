//! A catalog as one file: the embedded one of the built-in kinds, and those that users commit.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Arc, LazyLock};

use flate2::read::GzDecoder;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use smol_str::SmolStr;

use super::{Catalog, CatalogError, DiscoveredResource, GroupVersion};
use crate::identity::Gvk;
use crate::schema::Document;

const FORMAT_VERSION: u32 = 1;

/// Written by `scripts/dump-builtin-schemas`.
static BUILTIN: LazyLock<(Arc<Catalog>, Arc<Document>)> = LazyLock::new(|| {
    let text =
        io::read_to_string(GzDecoder::new(&include_bytes!("../../data/builtin.json.gz")[..]));
    let (catalog, document) =
        read(&text.expect("the embedded dump is gzip")).expect("the embedded dump is a catalog");
    (Arc::new(catalog), document)
});

#[derive(Serialize, Deserialize)]
struct SavedCatalog<Schemas> {
    version: u32,
    kubernetes: Option<SmolStr>,
    resources: Vec<SavedResource>,
    schemas: Schemas,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct SavedResource {
    api_version: SmolStr,
    kind: SmolStr,
    plural: SmolStr,
    namespaced: bool,
    has_status: bool,
}

impl Catalog {
    /// The kinds of a default API server, without descriptions.
    pub fn builtin() -> &'static Arc<Catalog> {
        &BUILTIN.0
    }

    /// Reads what [`Catalog::save`] wrote.
    pub fn load(text: &str) -> Result<Catalog, CatalogError> {
        read(text).map(|(catalog, _)| catalog)
    }

    /// The groups whose schemas are loaded, as JSON with a line for each schema, so that it diffs
    /// well.
    pub fn save(&self) -> Result<String, CatalogError> {
        let mut saved = SavedCatalog {
            version: FORMAT_VERSION,
            kubernetes: self.version.clone(),
            resources: Vec::new(),
            schemas: BTreeMap::<&str, &RawValue>::new(),
        };
        for (api_version, group) in &self.groups {
            let Some(Ok(document)) = &group.schemas else { continue };
            saved.resources.extend(group.resources.iter().map(|resource| SavedResource {
                api_version: api_version.clone(),
                kind: resource.gvk.kind.clone(),
                plural: resource.plural.clone(),
                namespaced: resource.namespaced,
                has_status: resource.has_status,
            }));
            for (name, text) in document.definitions() {
                saved.schemas.insert(name, serde_json::from_str(text)?);
            }
        }
        Ok(serde_json::to_string_pretty(&saved)? + "\n")
    }
}

pub(crate) fn builtin_document() -> &'static Arc<Document> {
    &BUILTIN.1
}

fn read(text: &str) -> Result<(Catalog, Arc<Document>), CatalogError> {
    #[derive(Deserialize)]
    struct Header {
        version: u32,
    }

    let saved = match serde_json::from_str::<SavedCatalog<&RawValue>>(text) {
        Ok(saved) if saved.version <= FORMAT_VERSION => saved,
        Ok(saved) => return Err(CatalogError::Version(saved.version)),
        Err(error) => {
            let Header { version } = serde_json::from_str(text)?;
            return Err(if version > FORMAT_VERSION {
                CatalogError::Version(version)
            } else {
                error.into()
            });
        }
    };
    let document = Document::index(saved.schemas.get())?;
    let mut resources = BTreeMap::<SmolStr, Vec<DiscoveredResource>>::new();
    for SavedResource { api_version, kind, plural, namespaced, has_status } in saved.resources {
        let resource = DiscoveredResource {
            gvk: Gvk::new(&api_version, &kind),
            plural,
            namespaced,
            has_status,
        };
        resources.entry(api_version).or_default().push(resource);
    }
    let group = |resources| GroupVersion::new(resources, false, Some(Ok(document.clone())));
    let groups = resources
        .into_iter()
        .map(|(api_version, resources)| (api_version, group(resources)))
        .collect();
    Ok((Catalog { version: saved.kubernetes, groups }, document))
}
