//! Kubeconfig files, and the endpoints that they hold.

use std::path::{Path, PathBuf};

use kube::config::{self, KubeconfigError};
use serde::Serialize;
use serde_json::Value;

use crate::oidc;
use crate::rest_config::{KubeconfigFields, KubeconfigUser, RestConfig};

#[derive(Clone, Default)]
pub struct Kubeconfig {
    config: config::Kubeconfig,
    /// The users of every file, in the files' order.
    users: Vec<KubeconfigUser>,
}

/// Names in a kubeconfig. With none given, its current context counts.
#[derive(Clone, Copy, Debug, Default)]
pub struct KubeconfigOptions<'a> {
    pub context: Option<&'a str>,
    pub cluster: Option<&'a str>,
    pub user: Option<&'a str>,
}

impl Kubeconfig {
    /// Merges files as kubectl does: the first to give a name wins, and of several files some may
    /// be missing.
    pub fn read(paths: &[PathBuf]) -> Result<Kubeconfig, String> {
        let present: Vec<_> = paths.iter().filter(|path| path.exists()).collect();
        if let ([], Some(first)) = (present.as_slice(), paths.first()) {
            return Err(unreadable(first, "it does not exist"));
        }
        let mut merged = Kubeconfig::default();
        for path in present {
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

    /// Lets refreshed tokens be stored in the files for which `own` gives the user's own name.
    pub fn with_writable_paths(mut self, own: impl Fn(&Path) -> Option<PathBuf>) -> Kubeconfig {
        for users in self.users.chunk_by_mut(|a, b| a.file == b.file) {
            let own_file = own(&users[0].file);
            for user in users {
                user.writable_path.clone_from(&own_file);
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

    /// The endpoint is empty if nothing is selected and there is no current context.
    pub fn rest_config(&self, selection: KubeconfigOptions<'_>) -> Result<RestConfig, String> {
        let context = selection
            .context
            .or(self.current_context())
            .map(|name| self.context(name))
            .transpose()?;
        let cluster = selection.cluster.or(context.map(|context| context.cluster.as_str()));
        let user = selection.user.or(context.and_then(|context| context.user.as_deref()));
        let cluster = cluster.map(|name| self.cluster(name)).transpose()?.unwrap_or_default();
        let named = self.config.auth_infos.iter().find(|named| Some(&*named.name) == user);
        let mut auth_info = named.and_then(|named| named.auth_info.clone());
        let mut oidc_user = None;
        if let Some(provider) =
            auth_info.as_mut().and_then(|auth_info| auth_info.auth_provider.as_mut())
            && provider.name == "oidc"
        {
            provider.config.retain(|name, _| name != oidc::ID_TOKEN && name != oidc::REFRESH_TOKEN);
            oidc_user = self.users.iter().find(|entry| Some(&*entry.name) == user).cloned();
        }
        Ok(RestConfig { cluster, user: to_fields(&auth_info), exec_plugin_dir: None, oidc_user })
    }

    fn context(&self, name: &str) -> Result<&config::Context, String> {
        let named = self.config.contexts.iter().find(|named| named.name == name);
        named
            .and_then(|named| named.context.as_ref())
            .ok_or_else(|| format!("the kubeconfig has no context `{name}`"))
    }

    fn cluster(&self, name: &str) -> Result<KubeconfigFields, String> {
        let named = self.config.clusters.iter().find(|named| named.name == name);
        named
            .map(|named| to_fields(&named.cluster))
            .ok_or_else(|| format!("the kubeconfig has no cluster `{name}`"))
    }
}

pub(crate) fn read_file(path: &Path) -> Result<config::Kubeconfig, String> {
    // A pipe or a device might never end.
    if !path.is_file() {
        return Err(unreadable(path, "it is not a regular file"));
    }
    let mut config = config::Kubeconfig::read_from(path).map_err(|error| match error {
        KubeconfigError::ReadConfig(error, _) => unreadable(path, error),
        // The parser's own message quotes the lines around the fault, tokens and all.
        KubeconfigError::Parse(error) => match error.location() {
            Some(location) => {
                unreadable(path, format!("line {} is not valid in a kubeconfig", location.line()))
            }
            None => unreadable(path, "it is not a kubeconfig"),
        },
        other => unreadable(path, other),
    })?;
    // kubectl writes an empty name for "none", which must not hide a later file's choice.
    config.current_context.take_if(|name| name.is_empty());
    Ok(config)
}

fn unreadable(path: &Path, cause: impl std::fmt::Display) -> String {
    format!("the kubeconfig {} cannot be read: {cause}", path.display())
}

fn to_fields(part: &impl Serialize) -> KubeconfigFields {
    let Ok(Value::Object(mut fields)) = serde_json::to_value(part) else {
        return KubeconfigFields::new();
    };
    fields.retain(|_, value| !value.is_null() && value != "");
    fields
}
