//! The kubeconfigs that one decision reads, and which of them are the user's own.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use kubetf_cluster::{Kubeconfig, KubeconfigOptions, RestConfig};
use kubetf_kubernetes::nearest;
use kubetf_provider::connection_config::ProcessEnvironment;
use rustc_hash::{FxHashMap, FxHashSet};

/// The variables that name kubeconfigs: those of kubectl, and of the two providers.
pub(super) const VARIABLES: [&str; 4] =
    ["KUBECONFIG", "KUBE_CONFIG_PATH", "KUBE_CONFIG_PATHS", "KUBE_CONFIG"];

/// What the user, and no folder, decides.
pub(super) struct UserEnvironment {
    pub environment: ProcessEnvironment,
    /// Where a pod's service account is mounted.
    pub service_account: PathBuf,
}

impl UserEnvironment {
    pub fn of_process() -> UserEnvironment {
        let variables = std::env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        });
        let variables = variables.filter(|(name, _)| name.starts_with("KUBE")).collect();
        UserEnvironment {
            environment: ProcessEnvironment { variables, home: std::env::home_dir() },
            service_account: "/var/run/secrets/kubernetes.io/serviceaccount".into(),
        }
    }

    pub fn default_kubeconfig(&self) -> Option<PathBuf> {
        Some(self.environment.home.as_ref()?.join(".kube").join("config"))
    }

    pub fn absolute(&self, path: &Path) -> Option<PathBuf> {
        match (path.strip_prefix("~"), &self.environment.home) {
            (Ok(rest), Some(home)) => Some(home.join(rest)),
            _ => std::path::absolute(path).ok(),
        }
    }

    pub fn named_by(&self, variable: &str) -> Vec<PathBuf> {
        let paths = self.environment.get(variable).into_iter().flat_map(std::env::split_paths);
        paths.filter_map(|path| self.absolute(&path)).collect()
    }
}

pub(super) struct Kubeconfigs<'a> {
    pub surroundings: &'a UserEnvironment,
    /// The `kubeconfig` setting.
    pub setting: Option<PathBuf>,
    before_read: &'a dyn Fn(&Path),
    read: FxHashMap<Vec<PathBuf>, Result<Rc<Kubeconfig>, String>>,
}

pub(super) struct KubeContext {
    pub name: String,
    pub server: String,
    pub endpoint: RestConfig,
}

impl<'a> Kubeconfigs<'a> {
    pub fn new(
        surroundings: &'a UserEnvironment,
        setting: Option<&Path>,
        before_read: &'a dyn Fn(&Path),
    ) -> Kubeconfigs<'a> {
        let setting = setting.and_then(|path| surroundings.absolute(path));
        Kubeconfigs { surroundings, setting, before_read, read: FxHashMap::default() }
    }

    pub fn read(&mut self, paths: &[PathBuf]) -> Result<Rc<Kubeconfig>, String> {
        if let Some(known) = self.read.get(paths) {
            return known.clone();
        }
        paths.iter().for_each(|path| (self.before_read)(path));
        let kubeconfig = Kubeconfig::read(paths)
            .map(|read| Rc::new(read.with_writable_paths(|path| self.own(path))));
        self.read.insert(paths.to_vec(), kubeconfig.clone());
        kubeconfig
    }

    /// The user's own name for the file, if it is one of theirs. Read by another name, through a
    /// link in the repository, its relative paths to plugins and certificates would lead into the
    /// repository.
    pub fn own(&self, path: &Path) -> Option<PathBuf> {
        let named = VARIABLES.iter().flat_map(|variable| self.surroundings.named_by(variable));
        let mut own = self
            .setting
            .clone()
            .into_iter()
            .chain(named)
            .chain(self.surroundings.default_kubeconfig());
        let real = path.canonicalize().ok();
        own.find(|own| own == path || (real.is_some() && own.canonicalize().ok() == real))
    }

    /// The user's contexts, each file's current one first. Of two with one name the first counts.
    pub fn contexts(&mut self) -> Vec<KubeContext> {
        let mut seen = FxHashSet::default();
        let mut contexts = Vec::new();
        for kubeconfig in self.sources().iter().filter_map(|paths| self.read(paths).ok()) {
            let names = kubeconfig.current_context().into_iter().chain(kubeconfig.contexts());
            contexts.extend(
                names
                    .filter(|name| seen.insert(name.to_string()))
                    .filter_map(|name| KubeContext::of(&kubeconfig, name)),
            );
        }
        contexts
    }

    pub fn context(&mut self, name: &str) -> Result<KubeContext, String> {
        let mut contexts = self.contexts();
        if let Some(index) = contexts.iter().position(|context| context.name == name) {
            return Ok(contexts.swap_remove(index));
        }
        let hint = match (
            nearest(name, contexts.iter().map(|context| context.name.as_str())),
            self.fault(),
        ) {
            (Some(nearest), _) => format!("; did you mean `{nearest}`?"),
            (None, Some(fault)) => format!(": {fault}"),
            (None, None) => String::new(),
        };
        Err(format!("you have no context `{name}`{hint}"))
    }

    /// Why one of the user's kubeconfigs cannot be read. It is no fault to have none.
    pub fn fault(&mut self) -> Option<String> {
        let mut sources = self.sources();
        sources.retain(|paths| self.setting.is_some() || paths.iter().any(|path| path.is_file()));
        sources.iter().find_map(|paths| self.read(paths).err())
    }

    /// The files of different variables are not merged: two may use one name for different
    /// clusters.
    fn sources(&self) -> Vec<Vec<PathBuf>> {
        if let Some(setting) = &self.setting {
            return vec![vec![setting.clone()]];
        }
        let mut sources = VARIABLES.map(|variable| self.surroundings.named_by(variable));
        if sources[0].is_empty() {
            sources[0].extend(self.surroundings.default_kubeconfig());
        }
        sources.into()
    }
}

impl KubeContext {
    pub fn of(kubeconfig: &Kubeconfig, name: &str) -> Option<KubeContext> {
        let endpoint = kubeconfig
            .rest_config(KubeconfigOptions { context: Some(name), ..KubeconfigOptions::default() })
            .ok()?;
        Some(KubeContext { name: name.into(), server: endpoint.server()?, endpoint })
    }
}
