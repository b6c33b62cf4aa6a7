//! The kinds that `schemas` in `kubetf.toml` adds: those saved from a cluster, and those of CRD
//! files.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use kubetf_hcl::yaml::{self, Dialect};
use kubetf_hcl::{Host, Span, Value};
use kubetf_kubernetes::{ApiResource, Catalog, Json};

use super::Repository;
use crate::config::{Config, ConfigError};
use crate::files::FileView;

/// The schemas of a cluster with hundreds of CRDs are far larger than any configuration.
const SIZE_LIMIT: u64 = 128 << 20;

impl Repository {
    pub fn kinds(
        &self,
        config: &Config,
        view: &FileView<'_>,
    ) -> Result<Vec<Arc<ApiResource>>, ConfigError> {
        let mut kinds = Vec::new();
        for (path, at) in &config.schemas {
            let mistake = |file: &Path, why| {
                config.mistake(at.clone(), format!("cannot use {}: {why}", file.display()))
            };
            let before = kinds.len();
            for file in files_at(path, view) {
                let text = view
                    .read_text(&file, SIZE_LIMIT)
                    .map_err(|why| mistake(&file, why.to_string()))?;
                kinds.extend(
                    self.schemas
                        .get(&file, text, |text| read(&file, &text))
                        .map_err(|why| mistake(&file, why))?,
                );
            }
            if kinds.len() == before && !is_saved_catalog(path) {
                return Err(mistake(path, "it holds no CustomResourceDefinition".into()));
            }
        }
        Ok(kinds)
    }
}

fn files_at(path: &Path, view: &FileView<'_>) -> Vec<PathBuf> {
    let Ok(entries) = view.list(path) else { return vec![path.into()] };
    let is_yaml = |name: &str| name.ends_with(".yaml") || name.ends_with(".yml");
    entries
        .iter()
        .filter(|entry| !entry.is_folder && is_yaml(&entry.name))
        .map(|entry| path.join(&entry.name))
        .collect()
}

fn is_saved_catalog(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension == "json")
}

fn read(file: &Path, text: &str) -> Result<Vec<Arc<ApiResource>>, String> {
    let text = text.trim_start_matches('\u{feff}');
    if is_saved_catalog(file) {
        let catalog = Catalog::load(text).map_err(|error| error.to_string())?;
        return Ok(catalog
            .discovered_resources()
            .filter_map(|resource| catalog.api_resource(&resource.gvk))
            .collect());
    }
    let documents = yaml::decode(&Value::string(text, Span::NOWHERE), Dialect::Kubernetes)
        .map_err(|it| it.message)?;
    Ok(documents
        .iter()
        .flat_map(|document| kinds_in(&kubetf_provider::convert::to_json(document)))
        .collect())
}

fn kinds_in(object: &Json) -> Vec<Arc<ApiResource>> {
    match (object.get("kind").and_then(Json::as_str), object.get("items")) {
        (Some("CustomResourceDefinition"), _) => ApiResource::from_crd(object),
        (_, Some(list)) => list.items().iter().flat_map(kinds_in).collect(),
        _ => Vec::new(),
    }
}
