//! Reads the files that `schemas` in `kubetf.toml` names: catalogs that `kubetf schemas` saved, and
//! YAML files of CRDs.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use kubetf_conversion::to_json;
use kubetf_hcl::files::strip_bom;
use kubetf_hcl::yaml::{self, Dialect};
use kubetf_hcl::{Host, Span, Value};
use kubetf_kubernetes::{ApiResource, Catalog, Json};

use crate::files::FileView;

/// Lists the YAML files of a folder. Any other path is taken as one file.
pub(super) fn files_at(path: &Path, view: &FileView<'_>) -> Vec<PathBuf> {
    let Ok(entries) = view.list(path) else { return vec![path.into()] };
    entries
        .iter()
        .filter(|entry| !entry.is_folder)
        .filter(|entry| entry.name.ends_with(".yaml") || entry.name.ends_with(".yml"))
        .map(|entry| path.join(&entry.name))
        .collect()
}

pub(super) fn is_saved_catalog(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension == "json")
}

pub(super) fn parse(file: &Path, text: &str) -> Result<Vec<Arc<ApiResource>>, String> {
    let text = strip_bom(text);
    if is_saved_catalog(file) {
        let catalog = Catalog::load(text).map_err(|error| error.to_string())?;
        let resources = catalog.discovered_resources();
        return Ok(resources.filter_map(|resource| catalog.api_resource(&resource.gvk)).collect());
    }

    crds_in(text)
}

/// Returns the kinds that the CRDs in a YAML text define.
pub(crate) fn crds_in(text: &str) -> Result<Vec<Arc<ApiResource>>, String> {
    let documents = yaml::decode(&Value::string(text, Span::NOWHERE), Dialect::Kubernetes)
        .map_err(|error| error.message)?;
    Ok(documents.iter().flat_map(|document| kinds_defined_by(&to_json(document))).collect())
}

/// Returns the kinds that a CRD, or a list of them, defines.
pub(crate) fn kinds_defined_by(object: &Json) -> Vec<Arc<ApiResource>> {
    if object.get("kind").and_then(Json::as_str) == Some("CustomResourceDefinition") {
        return ApiResource::from_crd(object);
    }
    let Some(list) = object.get("items") else { return Vec::new() };
    list.items().iter().flat_map(kinds_defined_by).collect()
}
