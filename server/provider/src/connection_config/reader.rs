//! Reads a `provider` block and the environment variables that stand in for its arguments.
//!
//! The variables are those of `Provider` in the Kubernetes provider's `kubernetes/provider.go`.

use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use kubetf_conversion::{entries, is_closed_object};
use kubetf_hcl::{Value, types};
use serde_json::{Map, Value as JsonValue, json};

use super::{PARTLY_KNOWN_BLOCK, ProcessEnvironment, ProviderConnectionConfig, single_block};
use crate::arguments;

/// The providers differ only in how they choose their kubeconfigs.
#[derive(Clone, Copy)]
pub(super) enum KubeconfigRules {
    Kubernetes,
    Kubectl,
    Helm3,
}

pub(super) struct ConfigReader<'a> {
    body: Option<&'a Value>,
    /// All of the body is sensitive.
    pub is_sensitive: bool,
    root: &'a Path,
    environment: &'a ProcessEnvironment,
    config: ProviderConnectionConfig,
}

impl<'a> ConfigReader<'a> {
    pub(super) fn new(
        body: Option<&'a Value>,
        root: &'a Path,
        environment: &'a ProcessEnvironment,
    ) -> ConfigReader<'a> {
        let mut config = ProviderConnectionConfig::default();
        if body.is_some_and(|body| !is_closed_object(body)) {
            config.unknown.push(("host", PARTLY_KNOWN_BLOCK.into()));
        }
        let is_sensitive = body.is_some_and(|body| body.sensitive);
        ConfigReader { body, is_sensitive, root, environment, config }
    }

    /// Mirrors `initializeConfiguration` in the Kubernetes provider's `kubernetes/provider.go`, and
    /// `ConfigureProvider` in the Kubernetes provider's `manifest/provider/configure.go`.
    pub(super) fn read(mut self, rules: KubeconfigRules) -> ProviderConnectionConfig {
        self.config.user = self.user();
        self.config.cluster = self.cluster();
        self.config.host = self.host();
        self.config.kubeconfigs = match rules {
            KubeconfigRules::Kubernetes => self.kubernetes_kubeconfigs(),
            KubeconfigRules::Kubectl => self.kubectl_kubeconfigs(),
            KubeconfigRules::Helm3 => self.helm_3_kubeconfigs(),
        };
        self.config.context = self.string("config_context", &["KUBE_CTX"]);
        self.config.cluster_name = self.string("config_context_cluster", &["KUBE_CTX_CLUSTER"]);
        self.config.user_name = self.string("config_context_auth_info", &["KUBE_CTX_AUTH_INFO"]);
        self.config
    }

    fn user(&mut self) -> Map<String, JsonValue> {
        let exec = self.exec_plugin();
        let token = self.string("token", &["KUBE_TOKEN"]);
        let username = self.string("username", &["KUBE_USER", "KUBE_USERNAME"]);
        let password = self.string("password", &["KUBE_PASSWORD"]);
        let certificate = self.encoded_pem("client_certificate", "KUBE_CLIENT_CERT_DATA");
        let key = self.encoded_pem("client_key", "KUBE_CLIENT_KEY_DATA");
        without_unset([
            ("token", token.into()),
            ("username", username.into()),
            ("password", password.into()),
            ("client-certificate-data", certificate.into()),
            ("client-key-data", key.into()),
            ("exec", exec.into()),
        ])
    }

    fn exec_plugin(&mut self) -> Option<JsonValue> {
        let block = single_block(self.argument("exec")?)?;
        let api_version = block.get("api_version").and_then(|value| self.text("exec", value));
        let mut command = PathBuf::from(self.text("exec", block.get("command")?)?);
        // A bare name is looked up in `PATH`.
        if command.components().count() > 1 {
            command = self.root.join(command);
        }
        let args = block.get("args").map(|args| self.texts("exec", args));

        let mut env = Vec::new();
        for variable in block.get("env").map_or(&[][..], entries) {
            if let Some(value) = self.text("exec", &variable.value) {
                env.push(json!({ "name": variable.key, "value": value }));
            }
        }
        let command = command.to_string_lossy();
        Some(json!({ "apiVersion": api_version, "command": command, "args": args, "env": env }))
    }

    fn cluster(&mut self) -> Map<String, JsonValue> {
        let authority = self.encoded_pem("cluster_ca_certificate", "KUBE_CLUSTER_CA_CERT_DATA");
        let insecure = self.flag("insecure", "KUBE_INSECURE").filter(|&is_insecure| is_insecure);
        let server_name = self.string("tls_server_name", &["KUBE_TLS_SERVER_NAME"]);
        let proxy = self.string("proxy_url", &["KUBE_PROXY_URL"]);
        without_unset([
            ("certificate-authority-data", authority.into()),
            ("insecure-skip-tls-verify", insecure.into()),
            ("tls-server-name", server_name.into()),
            ("proxy-url", proxy.into()),
        ])
    }

    /// A host without a scheme gets `https` only if some TLS setting is given, so the user and the
    /// cluster must have been read.
    fn host(&mut self) -> Option<String> {
        let host = self.string("host", &["KUBE_HOST"])?;
        if host.contains("://") {
            return Some(host);
        }
        let ProviderConnectionConfig { cluster, user, unknown, .. } = &self.config;
        let has_tls = cluster.contains_key("certificate-authority-data")
            || cluster.contains_key("insecure-skip-tls-verify")
            || user.contains_key("client-certificate-data")
            || unknown.iter().any(|(name, _)| name.ends_with("_certificate"));
        let scheme = if has_tls { "https" } else { "http" };
        Some(format!("{scheme}://{host}"))
    }

    /// Unlike kubectl, this provider ignores `KUBECONFIG` and has no default file.
    ///
    /// Version 2 of the Helm provider does the same: see `newKubeConfig` in the Helm provider's
    /// `helm/structure_kubeconfig.go`.
    fn kubernetes_kubeconfigs(&mut self) -> Vec<PathBuf> {
        let listed = self.config_paths();
        let variables: &[_] =
            if self.is_written("config_paths") { &[] } else { &["KUBE_CONFIG_PATH"] };
        match self.string("config_path", variables) {
            Some(path) => vec![self.resolve(path)],
            None => listed,
        }
    }

    /// `config_path` has a default here, so `config_paths` counts only if that is set to nothing.
    ///
    /// Mirrors `Provider` and `initializeConfiguration` in the kubectl provider's
    /// `kubernetes/provider.go`.
    fn kubectl_kubeconfigs(&mut self) -> Vec<PathBuf> {
        let loads_file = self.flag("load_config_file", "KUBE_LOAD_CONFIG_FILE").unwrap_or(true);
        if !loads_file || self.is_written("exec") {
            return Vec::new();
        }
        match self.string("config_path", &["KUBE_CONFIG", "KUBECONFIG", "KUBE_CONFIG_PATH"]) {
            Some(path) => vec![self.resolve(path)],
            None if self.is_written("config_path") => self.config_paths(),
            None => vec![self.resolve("~/.kube/config")],
        }
    }

    /// Version 3 merges `config_path` with `config_paths`, and lets `KUBE_CONFIG_PATHS` replace
    /// both.
    ///
    /// Mirrors `NewKubeConfig` in the Helm provider's `helm/kubeconfig.go`.
    fn helm_3_kubeconfigs(&mut self) -> Vec<PathBuf> {
        let single = self.string("config_path", &["KUBE_CONFIG_PATH"]);
        let listed = self.config_paths();
        let from_variable = self.config_paths_variable();
        if !from_variable.is_empty() {
            return from_variable;
        }
        let mut paths = Vec::from_iter(single.map(|path| self.resolve(path)));
        paths.extend(listed);
        paths
    }

    fn config_paths(&mut self) -> Vec<PathBuf> {
        let written = match self.argument("config_paths") {
            Some(paths) => self.texts("config_paths", paths),
            None => Vec::new(),
        };
        if written.is_empty() {
            return self.config_paths_variable();
        }
        written.iter().map(|path| self.resolve(path)).collect()
    }

    fn config_paths_variable(&self) -> Vec<PathBuf> {
        let Some(paths) = self.environment.get("KUBE_CONFIG_PATHS") else { return Vec::new() };
        let paths = std::env::split_paths(paths).filter(|path| !path.as_os_str().is_empty());
        paths.map(|path| self.resolve(path)).collect()
    }

    /// A relative path starts at the root module, where Terraform runs.
    fn resolve(&self, path: impl AsRef<Path>) -> PathBuf {
        match (path.as_ref().strip_prefix("~"), &self.environment.home) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => self.root.join(path),
        }
    }

    /// Records that the block sets the argument, and returns its value if all of that is known.
    fn argument(&mut self, name: &'static str) -> Option<&'a Value> {
        let value = arguments::non_null(self.body?, name)?;
        if value.as_items().is_some_and(<[Value]>::is_empty) {
            return None;
        }
        self.config.written.push(name);
        if let Some(reason) = value.unknown_reason() {
            self.config.unknown.push((name, reason.text.into()));
            return None;
        }
        Some(value)
    }

    /// This tells only of the arguments that have been read so far.
    fn is_written(&self, name: &str) -> bool {
        self.config.written.contains(&name)
    }

    /// An argument beats its variables, even if it is empty or unknown.
    fn string(&mut self, name: &'static str, variables: &[&str]) -> Option<String> {
        match self.argument(name) {
            Some(value) => self.text(name, value).filter(|text| !text.is_empty()),
            None if self.is_written(name) => None,
            None => variables.iter().find_map(|name| self.environment.get(name)).map(String::from),
        }
    }

    fn flag(&mut self, name: &'static str, variable: &str) -> Option<bool> {
        let text = self.string(name, &[variable])?;
        Some(matches!(text.to_lowercase().as_str(), "true" | "t" | "1"))
    }

    /// A kubeconfig holds PEM text in base64.
    fn encoded_pem(&mut self, name: &'static str, variable: &str) -> Option<String> {
        Some(BASE64_STANDARD.encode(self.string(name, &[variable])?))
    }

    /// Converts a value in the argument `name` to a string, and records whether it is sensitive.
    fn text(&mut self, name: &'static str, value: &Value) -> Option<String> {
        let Ok(Some(text)) = types::to_text(value) else {
            if !value.is_null() {
                self.config.unknown.push((name, "it is not a string".into()));
            }
            return None;
        };
        if (value.sensitive || self.is_sensitive) && !text.is_empty() {
            self.config.sensitive.push((name, text.to_string()));
        }
        Some(text.into())
    }

    fn texts(&mut self, name: &'static str, list: &Value) -> Vec<String> {
        let items = list.as_items().unwrap_or_default();
        items.iter().filter_map(|item| self.text(name, item)).collect()
    }
}

fn without_unset<const N: usize>(fields: [(&str, JsonValue); N]) -> Map<String, JsonValue> {
    let set = fields.into_iter().filter(|(_, value)| !value.is_null());
    set.map(|(key, value)| (key.to_owned(), value)).collect()
}
