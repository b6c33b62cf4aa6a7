//! Finds `kubetf.toml` and the schemas that it names, and parses each text only once.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use kubetf_hcl::Host;
use kubetf_hcl::host::FileError;
use kubetf_kubernetes::ApiResource;
use rustc_hash::FxHashMap;

use super::{Config, ConfigError, FILE_NAME, SchemaPath, reader, schemas};
use crate::files::FileView;
use crate::threads::lock;

/// The schemas of a cluster with hundreds of CRDs are far larger than any configuration.
const MAX_SCHEMA_FILE_SIZE: u64 = 128 << 20;

type ApiResources = Vec<Arc<ApiResource>>;

#[derive(Default)]
pub(crate) struct ConfigCache {
    configs: ParseCache<Result<Arc<Config>, ConfigError>>,
    schemas: ParseCache<Result<ApiResources, String>>,
}

impl ConfigCache {
    /// Reads the nearest `kubetf.toml` at or above a folder.
    pub fn nearest(
        &self,
        folder: &Path,
        view: &FileView<'_>,
    ) -> Result<Option<Arc<Config>>, ConfigError> {
        for path in folder.ancestors().map(|above| above.join(FILE_NAME)) {
            if !view.exists_in_or_above_repository(&path) {
                continue;
            }
            let text = match view.read_configuration(&path) {
                Ok(text) => text,
                Err(FileError::Missing) => continue,
                Err(why) => {
                    return Err(ConfigError::new(format!("cannot read {}: {why}", path.display())));
                }
            };
            let config = self.configs.get(&path, text, |text| reader::read(&path, text))?;
            return Ok(Some(config));
        }
        Ok(None)
    }

    /// Reads the kinds in the files that `schemas` names.
    pub fn api_resources(
        &self,
        config: &Config,
        view: &FileView<'_>,
    ) -> Result<ApiResources, ConfigError> {
        let mut resources = Vec::new();
        for named in &config.schemas {
            let count_before = resources.len();
            for file in schemas::files_at(&named.path, view) {
                let read = self.read_schemas(&file, view);
                resources.extend(read.map_err(|why| unusable(config, named, &file, &why))?);
            }
            if resources.len() == count_before && !schemas::is_saved_catalog(&named.path) {
                let why = "it holds no CustomResourceDefinition";
                return Err(unusable(config, named, &named.path, why));
            }
        }
        Ok(resources)
    }

    fn read_schemas(&self, file: &Path, view: &FileView<'_>) -> Result<ApiResources, String> {
        let text = view.read_text(file, MAX_SCHEMA_FILE_SIZE).map_err(|why| why.to_string())?;
        self.schemas.get(file, text, |text| schemas::parse(file, &text))
    }
}

fn unusable(config: &Config, named: &SchemaPath, file: &Path, why: &str) -> ConfigError {
    config.error_at(named.range.clone(), format!("cannot use {}: {why}", file.display()))
}

/// Keeps what was parsed from each file for as long as its text stays the same.
struct ParseCache<T>(Mutex<FxHashMap<PathBuf, (Arc<str>, T)>>);

impl<T> Default for ParseCache<T> {
    fn default() -> ParseCache<T> {
        ParseCache(Mutex::default())
    }
}

impl<T: Clone> ParseCache<T> {
    /// The lock is held during `parse`, so that units that start together parse a file once.
    fn get(&self, path: &Path, text: Arc<str>, parse: impl FnOnce(Arc<str>) -> T) -> T {
        let mut cache = lock(&self.0);
        if let Some((cached_text, parsed)) = cache.get(path)
            && (Arc::ptr_eq(cached_text, &text) || *cached_text == text)
        {
            return parsed.clone();
        }
        let parsed = parse(text.clone());
        cache.insert(path.into(), (text, parsed.clone()));
        parsed
    }
}
