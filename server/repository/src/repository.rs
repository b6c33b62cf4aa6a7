//! What all units of one process share: settings, files and cluster connections.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use kubetf_cluster::FetchMode;
use tokio::runtime::Handle;

use crate::binding::Connections;
use crate::charts::HelmRunner;
use crate::config::{Config, ConfigCache};
use crate::environments::ListedEnvironment;
use crate::files::{Access, FileCache, FileView};
use crate::schemas::SchemaLibraries;
use crate::settings::Settings;
use crate::switched_off::ScenarioCache;
use crate::terragrunt::OutputsCache;
use crate::unit_id::UnitId;
use crate::{folders, spec};

/// A clone keeps the settings and the unsaved buffers as they are now, and shares every cache.
#[derive(Clone)]
pub struct Repository {
    pub settings: Settings,
    pub files: FileCache,
    pub connections: Connections,
    pub schemas: Arc<SchemaLibraries>,
    pub scenarios: Arc<ScenarioCache>,
    pub(crate) helm: HelmRunner,
    pub(crate) configs: Arc<ConfigCache>,
    pub(crate) outputs: Arc<OutputsCache>,
    /// This is filled only where every environment is checked.
    pub(crate) listed_environments: BTreeMap<UnitId, ListedEnvironment>,
    /// This is called, on any thread, when a cluster has changed or a state has been read.
    pub(crate) on_change: Arc<dyn Fn() + Send + Sync>,
    mode: FetchMode,
}

impl Repository {
    /// Makes a repository for one run of a command, which reads everything once.
    pub fn for_command(settings: Settings, files: FileCache, runtime: Handle) -> Repository {
        Repository::new(settings, FetchMode::Once, files, runtime, Arc::new(|| ()))
    }

    /// Makes a repository that watches its clusters.
    pub fn for_editor(
        settings: Settings,
        files: FileCache,
        runtime: Handle,
        on_change: impl Fn() + Send + Sync + 'static,
    ) -> Repository {
        Repository::new(settings, FetchMode::Watch, files, runtime, Arc::new(on_change))
    }

    fn new(
        settings: Settings,
        mode: FetchMode,
        files: FileCache,
        runtime: Handle,
        on_change: Arc<dyn Fn() + Send + Sync>,
    ) -> Repository {
        let helm = HelmRunner::new(runtime.clone(), on_change.clone());
        let connections = Connections::new(runtime, mode, folders::cache(), on_change.clone());
        Repository {
            settings,
            files,
            connections,
            schemas: Arc::default(),
            scenarios: Arc::default(),
            helm,
            configs: Arc::default(),
            outputs: Arc::default(),
            listed_environments: BTreeMap::new(),
            on_change,
            mode,
        }
    }

    pub(crate) fn is_editor(&self) -> bool {
        self.mode == FetchMode::Watch
    }

    /// Whether the nearest `kubetf.toml`, as read through `files`, excludes a file.
    pub fn excludes(&self, file: &Path, files: &FileCache) -> bool {
        let config = self.valid_config(file.parent().unwrap_or(file), files);
        config.is_some_and(|config| config.excludes(file))
    }

    /// Whether the nearest `kubetf.toml`, as read through `files`, excludes all of a folder.
    pub fn excludes_folder(&self, folder: &Path, files: &FileCache) -> bool {
        self.valid_config(folder, files).is_some_and(|config| config.excludes_folder(folder))
    }

    /// Tells which files a unit may read. `top` is the top folder of its repository.
    pub fn access(&self, folder: &Path, top: &Path) -> Access {
        let view = FileView::unrestricted(&self.files);
        let (access, _) = spec::access(folder, top, &self.settings, &view, &mut Vec::new());
        access
    }

    /// A broken `kubetf.toml` counts as none here, so that its units are found and report it.
    pub(crate) fn valid_config(&self, folder: &Path, files: &FileCache) -> Option<Arc<Config>> {
        self.configs.nearest(folder, &FileView::unrestricted(files)).ok().flatten()
    }
}
