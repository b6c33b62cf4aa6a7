//! Reads and merges kubeconfig files, and resolves a context to a [`RestConfig`].

mod file;

use std::fmt::Display;
use std::path::{Path, PathBuf};

use kube::config::{self, AuthInfo};
use serde::Serialize;
use serde_json::Value;

pub(crate) use self::file::read_file;
use crate::rest_config::{KubeconfigFields, KubeconfigUser, RestConfig};

/// The name of the auth-provider that kubetf implements itself.
pub(crate) const OIDC_PROVIDER: &str = "oidc";
pub(crate) const ID_TOKEN: &str = "id-token";
pub(crate) const REFRESH_TOKEN: &str = "refresh-token";

#[derive(Clone, Default)]
pub struct Kubeconfig {
    config: config::Kubeconfig,
    /// The users of every file, in the order of the files.
    users: Vec<KubeconfigUser>,
}

/// Chooses entries of a kubeconfig by name. The current context supplies what is not given.
#[derive(Clone, Copy, Debug, Default)]
pub struct KubeconfigOptions<'a> {
    pub context: Option<&'a str>,
    pub cluster: Option<&'a str>,
    pub user: Option<&'a str>,
}

/// No variant quotes the file, which holds credentials.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum KubeconfigError {
    #[error("the kubeconfig {} cannot be read: it does not exist", .0.display())]
    Missing(PathBuf),
    #[error("the kubeconfig {} cannot be read: {reason}", .path.display())]
    Unreadable { path: PathBuf, reason: String },
    #[error("the kubeconfig has no context `{0}`")]
    UnknownContext(String),
    #[error("the kubeconfig has no cluster `{0}`")]
    UnknownCluster(String),
}

impl Kubeconfig {
    /// Merges files as kubectl does: the first file to define a name wins, and it is an error only
    /// if all the files are missing.
    pub fn load(paths: &[PathBuf]) -> Result<Kubeconfig, KubeconfigError> {
        let existing: Vec<_> = paths.iter().filter(|path| path.exists()).collect();
        if existing.is_empty()
            && let Some(first) = paths.first()
        {
            return Err(KubeconfigError::Missing(first.clone()));
        }

        let mut merged = Kubeconfig::default();
        for path in existing {
            let config = read_file(path)?;
            for user in &config.auth_infos {
                merged.users.push(KubeconfigUser {
                    name: user.name.clone(),
                    file: path.clone(),
                    writable_path: None,
                });
            }
            merged.config = merged.config.merge(config).map_err(|error| unreadable(path, error))?;
        }
        Ok(merged)
    }

    /// Allows refreshed tokens to be stored. For each file that was read, `writable_path` gives the
    /// path under which the user knows it, or `None` if it is not one of their own kubeconfigs.
    pub fn with_writable_paths(
        mut self,
        writable_path: impl Fn(&Path) -> Option<PathBuf>,
    ) -> Kubeconfig {
        for users in self.users.chunk_by_mut(|a, b| a.file == b.file) {
            let path = writable_path(&users[0].file);
            for user in users {
                user.writable_path.clone_from(&path);
            }
        }
        self
    }

    pub fn contexts(&self) -> impl Iterator<Item = &str> {
        self.config.contexts.iter().map(|context| context.name.as_str())
    }

    pub fn current_context(&self) -> Option<&str> {
        self.config.current_context.as_deref()
    }

    pub fn namespace(&self, context: &str) -> Option<&str> {
        self.context(context).ok()?.namespace.as_deref()
    }

    /// The result is empty if nothing is chosen and there is no current context.
    pub fn rest_config(
        &self,
        options: KubeconfigOptions<'_>,
    ) -> Result<RestConfig, KubeconfigError> {
        let mut cluster_name = options.cluster;
        let mut user_name = options.user;
        if let Some(name) = options.context.or(self.current_context()) {
            let context = self.context(name)?;
            cluster_name = cluster_name.or(Some(&context.cluster));
            user_name = user_name.or(context.user.as_deref());
        }

        let mut rest_config = RestConfig::default();
        if let Some(name) = cluster_name.filter(|name| !name.is_empty()) {
            rest_config.cluster = self.cluster(name)?;
        }
        if let Some(name) = user_name
            && let Some(mut auth_info) = self.auth_info(name).cloned()
        {
            if let Some(provider) = &mut auth_info.auth_provider
                && provider.name == OIDC_PROVIDER
            {
                provider.config.retain(|key, _| key != ID_TOKEN && key != REFRESH_TOKEN);
                rest_config.oidc_user = self.users.iter().find(|user| user.name == name).cloned();
            }
            rest_config.user = to_fields(&auth_info);
        }
        Ok(rest_config)
    }

    fn context(&self, name: &str) -> Result<&config::Context, KubeconfigError> {
        let entry = self.config.contexts.iter().find(|entry| entry.name == name);
        let context = entry.and_then(|entry| entry.context.as_ref());
        context.ok_or_else(|| KubeconfigError::UnknownContext(name.to_owned()))
    }

    fn cluster(&self, name: &str) -> Result<KubeconfigFields, KubeconfigError> {
        match self.config.clusters.iter().find(|entry| entry.name == name) {
            Some(entry) => Ok(to_fields(&entry.cluster)),
            None => Err(KubeconfigError::UnknownCluster(name.to_owned())),
        }
    }

    fn auth_info(&self, name: &str) -> Option<&AuthInfo> {
        self.config.auth_infos.iter().find(|entry| entry.name == name)?.auth_info.as_ref()
    }
}

fn unreadable(path: &Path, reason: impl Display) -> KubeconfigError {
    KubeconfigError::Unreadable { path: path.to_owned(), reason: reason.to_string() }
}

/// Leaves out the fields that are not set.
pub(crate) fn to_fields(entry: &impl Serialize) -> KubeconfigFields {
    let Ok(Value::Object(mut fields)) = serde_json::to_value(entry) else {
        return KubeconfigFields::new();
    };
    fields.retain(|_, value| !value.is_null() && value != "");
    fields
}
