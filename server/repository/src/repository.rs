//! What all root modules of one process share: settings, files and cluster connections.

mod memo;
mod schemas;

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use kubetf_cluster::FetchMode;
use kubetf_hcl::Host;
use kubetf_hcl::host::FileError;
use kubetf_kubernetes::ApiResource;
use tokio::runtime::{Builder, Handle, Runtime};

use self::memo::ParseCache;
use crate::binding::Connections;
use crate::config::{self, Config, ConfigError};
use crate::files::{Access, FileCache, FileView};
use crate::folders;
use crate::settings::Settings;
use crate::units::UnitCache;

pub struct Repository {
    pub settings: Settings,
    pub files: FileCache,
    pub connections: Connections,
    pub units: UnitCache,
    pub mode: FetchMode,
    /// Called, on any thread, when a cluster or a state has news.
    pub wake: Arc<dyn Fn() + Send + Sync>,
    configs: ParseCache<Result<Arc<Config>, ConfigError>>,
    schemas: ParseCache<Result<Vec<Arc<ApiResource>>, String>>,
}

impl Repository {
    pub fn new(
        settings: Settings,
        mode: FetchMode,
        files: FileCache,
        runtime: Handle,
        wake: impl Fn() + Clone + Send + Sync + 'static,
    ) -> Repository {
        let connections = Connections::new(runtime, mode, folders::cache(), wake.clone());
        let (units, configs, schemas) = Default::default();
        Repository {
            settings,
            files,
            connections,
            units,
            mode,
            wake: Arc::new(wake),
            configs,
            schemas,
        }
    }

    /// The nearest `kubetf.toml` at or above a folder.
    pub fn config(
        &self,
        folder: &Path,
        view: &FileView<'_>,
    ) -> Result<Option<Arc<Config>>, ConfigError> {
        for path in folder.ancestors().map(|above| above.join(config::FILE_NAME)) {
            if view.exists(&path) {
                return match view.read_configuration(&path) {
                    Ok(text) => self
                        .configs
                        .get(&path, text, |text| Config::parse(&path, text).map(Arc::new))
                        .map(Some),
                    Err(FileError::Missing) => continue,
                    Err(why) => {
                        Err(ConfigError::new(format!("cannot read {}: {why}", path.display())))
                    }
                };
            }
        }
        Ok(None)
    }

    /// A broken `kubetf.toml` excludes nothing, so that its roots are found and report it.
    pub fn excludes(&self, file: &Path, files: &FileCache) -> bool {
        let config =
            self.config(file.parent().unwrap_or(file), &FileView::new(files, &Access::Anywhere));
        config.is_ok_and(|config| config.is_some_and(|config| config.excludes(file)))
    }

    pub fn excludes_folder(&self, folder: &Path) -> bool {
        let config = self.config(folder, &FileView::new(&self.files, &Access::Anywhere));
        config.is_ok_and(|config| config.is_some_and(|config| config.excludes_folder(folder)))
    }
}

/// It is never dropped, since that would wait for a hanging exec plugin or name lookup.
pub fn runtime() -> Result<&'static Runtime> {
    let runtime = Builder::new_multi_thread()
        .worker_threads(2)
        .enable_all()
        .build()
        .context("cannot start threads")?;
    Ok(Box::leak(Box::new(runtime)))
}
