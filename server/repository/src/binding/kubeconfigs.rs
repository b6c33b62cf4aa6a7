//! The kubeconfigs that one decision reads, and which of them are the user's own.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Result, bail};
use kubetf_cluster::{Kubeconfig, KubeconfigError, KubeconfigOptions, RestConfig};
use kubetf_kubernetes::nearest;
use kubetf_provider::connection_config::ProcessEnvironment;
use rustc_hash::{FxHashMap, FxHashSet};

use super::watcher::KubeconfigWatcher;

/// These variables name kubeconfigs. kubectl's comes first, and the rest are the providers'.
pub(super) const KUBECONFIG_VARIABLES: [&str; 4] =
    ["KUBECONFIG", "KUBE_CONFIG_PATH", "KUBE_CONFIG_PATHS", "KUBE_CONFIG"];

/// What the user decides, and no repository can.
pub(super) struct UserEnvironment {
    pub process: ProcessEnvironment,
    /// Where a pod's service account is mounted.
    pub service_account: PathBuf,
}

impl UserEnvironment {
    pub fn of_process() -> UserEnvironment {
        let variables = std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
            .filter(|(name, _)| name.starts_with("KUBE"))
            .collect();
        UserEnvironment {
            process: ProcessEnvironment { variables, home: std::env::home_dir() },
            service_account: "/var/run/secrets/kubernetes.io/serviceaccount".into(),
        }
    }

    pub fn default_kubeconfig(&self) -> Option<PathBuf> {
        Some(self.process.home.as_ref()?.join(".kube").join("config"))
    }

    /// Lists the files that kubectl merges.
    pub fn kubectl_kubeconfigs(&self) -> Vec<PathBuf> {
        let mut paths = self.paths_in("KUBECONFIG");
        if paths.is_empty() {
            paths.extend(self.default_kubeconfig());
        }
        paths
    }

    pub fn absolute(&self, path: &Path) -> Option<PathBuf> {
        match (path.strip_prefix("~"), &self.process.home) {
            (Ok(rest), Some(home)) => Some(home.join(rest)),
            _ => std::path::absolute(path).ok(),
        }
    }

    pub fn paths_in(&self, variable: &str) -> Vec<PathBuf> {
        let Some(list) = self.process.get(variable) else { return Vec::new() };
        std::env::split_paths(list).filter_map(|path| self.absolute(&path)).collect()
    }
}

/// Reads kubeconfigs, each list of files only once.
pub(super) struct Kubeconfigs<'a> {
    pub environment: &'a UserEnvironment,
    /// The `kubeconfig` setting.
    pub setting: Option<PathBuf>,
    watcher: Option<&'a KubeconfigWatcher>,
    cache: FxHashMap<Vec<PathBuf>, Result<Rc<Kubeconfig>, KubeconfigError>>,
}

impl<'a> Kubeconfigs<'a> {
    pub fn new(environment: &'a UserEnvironment, setting: Option<&Path>) -> Kubeconfigs<'a> {
        let setting = setting.and_then(|path| environment.absolute(path));
        Kubeconfigs { environment, setting, watcher: None, cache: FxHashMap::default() }
    }

    /// Has each file watched before it is read.
    pub fn watched_by(self, watcher: Option<&'a KubeconfigWatcher>) -> Kubeconfigs<'a> {
        Kubeconfigs { watcher, ..self }
    }

    pub fn read(&mut self, paths: &[PathBuf]) -> Result<Rc<Kubeconfig>, KubeconfigError> {
        if let Some(cached) = self.cache.get(paths) {
            return cached.clone();
        }
        if let Some(watcher) = self.watcher {
            for path in paths {
                watcher.watch(path);
            }
        }
        let result = Kubeconfig::load(paths)
            .map(|kubeconfig| Rc::new(kubeconfig.with_writable_paths(|path| self.own_path(path))));
        self.cache.insert(paths.to_vec(), result.clone());
        result
    }

    /// Returns the user's own path to the file, if it is one of their kubeconfigs.
    ///
    /// If the file were read through a symlink in the repository, its relative paths to plugins and
    /// certificates would lead into the repository.
    pub fn own_path(&self, path: &Path) -> Option<PathBuf> {
        let mut own_paths = Vec::from_iter(self.setting.clone());
        for variable in KUBECONFIG_VARIABLES {
            own_paths.extend(self.environment.paths_in(variable));
        }
        own_paths.extend(self.environment.default_kubeconfig());

        let real = path.canonicalize().ok();
        own_paths
            .into_iter()
            .find(|own| own == path || (real.is_some() && own.canonicalize().ok() == real))
    }

    /// Lists the user's contexts, with each kubeconfig's current one before its others. Of two with
    /// the same name, the first counts.
    pub fn contexts(&mut self) -> Vec<KubeContext> {
        let mut names = FxHashSet::default();
        let mut contexts = Vec::new();
        for paths in self.own_sources() {
            let Ok(kubeconfig) = self.read(&paths) else { continue };
            for name in kubeconfig.current_context().into_iter().chain(kubeconfig.contexts()) {
                let is_new = names.insert(name.to_owned());
                if is_new {
                    contexts.extend(KubeContext::of(&kubeconfig, name));
                }
            }
        }
        contexts
    }

    pub fn current_context(&mut self) -> Option<String> {
        let sources = self.own_sources();
        sources.iter().find_map(|paths| Some(self.read(paths).ok()?.current_context()?.to_owned()))
    }

    pub fn context(&mut self, name: &str) -> Result<KubeContext> {
        let mut contexts = self.contexts();
        if let Some(index) = contexts.iter().position(|context| context.name == name) {
            return Ok(contexts.swap_remove(index));
        }
        if let Some(nearest) = nearest(name, contexts.iter().map(|context| context.name.as_str())) {
            bail!("you have no context `{name}`; did you mean `{nearest}`?");
        }
        if let Some(error) = self.first_error() {
            bail!("you have no context `{name}`: {error}");
        }
        bail!("you have no context `{name}`")
    }

    /// Says why one of the user's kubeconfigs cannot be read. Having none is no error.
    pub fn first_error(&mut self) -> Option<KubeconfigError> {
        let mut sources = self.own_sources();
        sources.retain(|paths| self.setting.is_some() || paths.iter().any(|path| path.is_file()));
        sources.iter().find_map(|paths| self.read(paths).err())
    }

    /// Lists the user's kubeconfigs. The files of different variables are not merged, since two may
    /// use one name for different clusters.
    fn own_sources(&self) -> Vec<Vec<PathBuf>> {
        if let Some(setting) = &self.setting {
            return vec![vec![setting.clone()]];
        }
        let mut sources = vec![self.environment.kubectl_kubeconfigs()];
        for variable in &KUBECONFIG_VARIABLES[1..] {
            sources.push(self.environment.paths_in(variable));
        }
        sources
    }
}

/// A context of a kubeconfig that leads to a server.
#[derive(Clone)]
pub(super) struct KubeContext {
    pub name: String,
    pub server: String,
    pub rest_config: RestConfig,
}

impl KubeContext {
    pub fn of(kubeconfig: &Kubeconfig, name: &str) -> Option<KubeContext> {
        let options = KubeconfigOptions { context: Some(name), ..KubeconfigOptions::default() };
        let rest_config = kubeconfig.rest_config(options).ok()?;
        Some(KubeContext { name: name.into(), server: rest_config.server()?, rest_config })
    }
}
