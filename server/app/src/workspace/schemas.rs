//! The kinds that `schemas` in `kubetf.toml` adds: those saved from a cluster, and those of CRD
//! files.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use kubetf_hcl::yaml::{self, Dialect};
use kubetf_hcl::{Host, Span, Value};
use kubetf_kubernetes::{Catalog, Kind, Node};

use super::Workspace;
use crate::config::{Config, Mistake};
use crate::files::View;

/// The schemas of a cluster with hundreds of CRDs are far larger than any configuration.
const SIZE_LIMIT: u64 = 128 << 20;

impl Workspace {
    pub fn kinds(&self, config: &Config, view: &View<'_>) -> Result<Vec<Arc<Kind>>, Mistake> {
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

fn files_at(path: &Path, view: &View<'_>) -> Vec<PathBuf> {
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

fn read(file: &Path, text: &str) -> Result<Vec<Arc<Kind>>, String> {
    let text = text.trim_start_matches('\u{feff}');
    if is_saved_catalog(file) {
        let catalog = Catalog::load(text).map_err(|error| error.to_string())?;
        return Ok(catalog
            .resources()
            .filter_map(|resource| catalog.kind(&resource.gvk))
            .collect());
    }
    let documents = yaml::decode(&Value::string(text, Span::NOWHERE), Dialect::Kubernetes)
        .map_err(|it| it.message)?;
    Ok(documents
        .iter()
        .flat_map(|document| kinds_in(&kubetf_provider::convert::to_node(document)))
        .collect())
}

fn kinds_in(object: &Node) -> Vec<Arc<Kind>> {
    match (object.get("kind").and_then(Node::as_str), object.get("items")) {
        (Some("CustomResourceDefinition"), _) => Kind::from_crd(object),
        (_, Some(list)) => list.items().iter().flat_map(kinds_in).collect(),
        _ => Vec::new(),
    }
}
