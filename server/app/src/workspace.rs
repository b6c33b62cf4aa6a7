//! What all root modules of one process share: settings, files and cluster connections.

mod memo;
mod schemas;

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use kubetf_cluster::Mode;
use kubetf_hcl::Host;
use kubetf_hcl::host::Unreadable;
use kubetf_kubernetes::Kind;
use tokio::runtime::{Builder, Handle, Runtime};

use self::memo::Memo;
use crate::binding::Connections;
use crate::config::{self, Config, Mistake};
use crate::files::{Access, Files, View};
use crate::folders;
use crate::settings::Settings;
use crate::units::Units;

pub struct Workspace {
    pub settings: Settings,
    pub files: Files,
    pub connections: Connections,
    pub units: Units,
    pub mode: Mode,
    /// Called, on any thread, when a cluster or a state has news.
    pub wake: Arc<dyn Fn() + Send + Sync>,
    configs: Memo<Result<Arc<Config>, Mistake>>,
    schemas: Memo<Result<Vec<Arc<Kind>>, String>>,
}

impl Workspace {
    pub fn new(
        settings: Settings,
        mode: Mode,
        files: Files,
        runtime: Handle,
        wake: impl Fn() + Clone + Send + Sync + 'static,
    ) -> Workspace {
        let connections = Connections::new(runtime, mode, folders::cache(), wake.clone());
        let (units, configs, schemas) = Default::default();
        Workspace {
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
    pub fn config(&self, folder: &Path, view: &View<'_>) -> Result<Option<Arc<Config>>, Mistake> {
        for path in folder.ancestors().map(|above| above.join(config::FILE_NAME)) {
            if view.exists(&path) {
                return match view.read_configuration(&path) {
                    Ok(text) => self
                        .configs
                        .get(&path, text, |text| Config::parse(&path, text).map(Arc::new))
                        .map(Some),
                    Err(Unreadable::Missing) => continue,
                    Err(why) => Err(Mistake::new(format!("cannot read {}: {why}", path.display()))),
                };
            }
        }
        Ok(None)
    }

    /// A broken `kubetf.toml` excludes nothing, so that its roots are found and report it.
    pub fn excludes(&self, file: &Path, files: &Files) -> bool {
        let config =
            self.config(file.parent().unwrap_or(file), &View::new(files, &Access::Anywhere));
        config.is_ok_and(|config| config.is_some_and(|config| config.excludes(file)))
    }

    pub fn excludes_folder(&self, folder: &Path) -> bool {
        let config = self.config(folder, &View::new(&self.files, &Access::Anywhere));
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
