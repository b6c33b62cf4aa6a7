//! The cluster and the credentials that a provider configuration names, by the provider's own
//! rules.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use kubetf_hcl::value::ListKind;
use kubetf_hcl::{Data, ProviderAddress, Value, types};
use serde_json::{Map, Value as Json, json};

/// The arguments that only pick one of a kubeconfig's contexts, as it stands.
const SELECTORS: [&str; 4] = ["config_path", "config_paths", "config_context", "load_config_file"];
const PARTLY_KNOWN_BLOCK: &str = "the provider block cannot be read whole";

/// The provider loads the kubeconfigs, selects from them, and lays the other settings over the
/// result.
#[derive(Clone, Default, PartialEq)]
pub struct ProviderConnectionConfig {
    pub kubeconfigs: Vec<PathBuf>,
    pub context: Option<String>,
    pub cluster_name: Option<String>,
    pub user_name: Option<String>,
    /// With a scheme.
    pub host: Option<String>,
    /// Fields of a kubeconfig's `cluster`, other than `server`.
    pub cluster: Map<String, Json>,
    /// Fields of a kubeconfig's `user`.
    pub user: Map<String, Json>,
    /// The arguments that the block sets, known or not.
    pub written: Vec<&'static str>,
    /// The arguments whose values are not known, and why.
    pub unknown: Vec<(&'static str, String)>,
    /// The arguments whose values are sensitive, with their text.
    pub sensitive: Vec<(&'static str, String)>,
}

/// What Terraform would inherit.
#[derive(Clone, Default)]
pub struct ProcessEnvironment {
    pub variables: BTreeMap<String, String>,
    pub home: Option<PathBuf>,
}

impl ProcessEnvironment {
    /// An empty variable counts as unset.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }
}

impl ProviderConnectionConfig {
    /// `body` is `None` where there is no `provider` block.
    pub fn of(
        provider: &ProviderAddress,
        body: Option<&Value>,
        root: &Path,
        environment: &ProcessEnvironment,
    ) -> ProviderConnectionConfig {
        let mut reader = ConfigReader::new(body, root, environment);
        reader.read_user();
        reader.read_cluster();
        if provider.source.ends_with("kubectl") {
            reader.read_kubectl_files()
        } else {
            reader.read_files()
        }
        reader.read_selection();
        reader.target
    }

    /// The same for the Helm provider, whose version 2 picks its kubeconfigs as the Kubernetes
    /// provider does.
    pub fn of_helm(
        body: Option<&Value>,
        is_version_2: bool,
        root: &Path,
        environment: &ProcessEnvironment,
    ) -> ProviderConnectionConfig {
        let is_whole =
            body.is_none_or(|body| body.as_object().is_some_and(|object| !object.is_open));
        let mut reader = ConfigReader::new(
            if is_whole { body.and_then(helm_connection) } else { body },
            root,
            environment,
        );
        reader.is_sensitive |=
            body.and_then(|body| body.get("kubernetes")).is_some_and(|it| it.sensitive);
        reader.read_user();
        reader.read_cluster();
        if is_version_2 {
            reader.read_files();
        } else {
            reader.read_helm_files();
        }
        reader.read_selection();
        reader.target
    }

    /// Whether a kubeconfig may have a say in where the provider goes, or as whom.
    pub fn may_read_kubeconfig(&self) -> bool {
        let is_hidden = |(name, why): &(&str, String)| {
            name.starts_with("config_path") || why == PARTLY_KNOWN_BLOCK
        };
        !self.kubeconfigs.is_empty() || self.unknown.iter().any(is_hidden)
    }

    /// Why the server is not known, if an argument that decides it is unknown.
    pub fn unknown_server(&self) -> Option<String> {
        let selects = |name| SELECTORS.contains(&name) || name == "config_context_cluster";
        self.first_unknown(|name| name == "host" || (self.host.is_none() && selects(name)))
    }

    /// Why the provider's credentials are not all known.
    pub fn unknown_credentials(&self) -> Option<String> {
        self.first_unknown(|_| true)
    }

    /// An argument with which the block goes beyond picking a context: it names a host, a program
    /// or credentials.
    pub fn explicit_connection_argument(&self) -> Option<&'static str> {
        self.written
            .iter()
            .copied()
            .filter(|name| !SELECTORS.contains(name))
            .min_by_key(|name| *name != "host")
    }

    fn first_unknown(&self, counts: impl Fn(&'static str) -> bool) -> Option<String> {
        let (name, why) = self.unknown.iter().find(|(name, _)| counts(name))?;
        Some(format!("the provider's `{name}` is not known ({why})"))
    }
}

/// The Helm provider's `kubernetes`, which is a block in version 2 and an object in version 3.
pub fn helm_connection(body: &Value) -> Option<&Value> {
    only_block(body.get("kubernetes").filter(|connection| !connection.is_null())?)
}

/// A `dynamic` block that may not be there is given as its list, which reads as unknown.
fn only_block(value: &Value) -> Option<&Value> {
    match &value.data {
        Data::List(list) if list.kind != ListKind::OpenBlocks => list.items.first(),
        _ => Some(value),
    }
}

struct ConfigReader<'a> {
    body: Option<&'a Value>,
    /// The whole body is.
    is_sensitive: bool,
    root: &'a Path,
    environment: &'a ProcessEnvironment,
    target: ProviderConnectionConfig,
}

impl<'a> ConfigReader<'a> {
    fn new(
        body: Option<&'a Value>,
        root: &'a Path,
        environment: &'a ProcessEnvironment,
    ) -> ConfigReader<'a> {
        let mut target = ProviderConnectionConfig::default();
        if body.is_some_and(|body| body.as_object().is_none_or(|object| object.is_open)) {
            target.unknown.push(("host", PARTLY_KNOWN_BLOCK.into()));
        }
        ConfigReader {
            body,
            is_sensitive: body.is_some_and(|body| body.sensitive),
            root,
            environment,
            target,
        }
    }

    fn read_user(&mut self) {
        let exec = self.argument("exec").and_then(|blocks| self.plugin(only_block(blocks)?));
        let fields = [
            ("token", self.text("token", &["KUBE_TOKEN"]).map(Json::from)),
            ("username", self.text("username", &["KUBE_USER", "KUBE_USERNAME"]).map(Json::from)),
            ("password", self.text("password", &["KUBE_PASSWORD"]).map(Json::from)),
            ("client-certificate-data", self.pem("client_certificate", "KUBE_CLIENT_CERT_DATA")),
            ("client-key-data", self.pem("client_key", "KUBE_CLIENT_KEY_DATA")),
            ("exec", exec),
        ];
        self.target.user = present(fields);
    }

    fn read_cluster(&mut self) {
        let fields = [
            (
                "certificate-authority-data",
                self.pem("cluster_ca_certificate", "KUBE_CLUSTER_CA_CERT_DATA"),
            ),
            (
                "insecure-skip-tls-verify",
                self.flag("insecure", "KUBE_INSECURE").filter(|&on| on).map(Json::from),
            ),
            (
                "tls-server-name",
                self.text("tls_server_name", &["KUBE_TLS_SERVER_NAME"]).map(Json::from),
            ),
            ("proxy-url", self.text("proxy_url", &["KUBE_PROXY_URL"]).map(Json::from)),
        ];
        self.target.cluster = present(fields);
        let host = self.text("host", &["KUBE_HOST"]);
        let ProviderConnectionConfig { cluster, user, unknown, .. } = &self.target;
        let has_tls = ["certificate-authority-data", "insecure-skip-tls-verify"]
            .iter()
            .any(|key| cluster.contains_key(*key))
            || user.contains_key("client-certificate-data")
            || unknown.iter().any(|(name, _)| name.ends_with("_certificate"));
        let scheme = if has_tls { "https" } else { "http" };
        self.target.host =
            host.map(|host| if host.contains("://") { host } else { format!("{scheme}://{host}") });
    }

    /// Unlike kubectl, this provider ignores `KUBECONFIG` and has no default file.
    fn read_files(&mut self) {
        let listed = self.listed_files();
        let variables: &[_] =
            if self.target.written.contains(&"config_paths") { &[] } else { &["KUBE_CONFIG_PATH"] };
        self.target.kubeconfigs =
            self.text("config_path", variables).map_or(listed, |path| vec![self.resolve(&path)]);
    }

    /// `config_path` has a default here, so `config_paths` counts only where that is set to
    /// nothing.
    fn read_kubectl_files(&mut self) {
        let loads = self.flag("load_config_file", "KUBE_LOAD_CONFIG_FILE").unwrap_or(true);
        if !loads || self.target.written.contains(&"exec") {
            return;
        }
        self.target.kubeconfigs =
            match self.text("config_path", &["KUBE_CONFIG", "KUBECONFIG", "KUBE_CONFIG_PATH"]) {
                Some(path) => vec![self.resolve(&path)],
                None if self.target.written.contains(&"config_path") => self.listed_files(),
                None => vec![self.resolve("~/.kube/config")],
            };
    }

    /// Version 3 merges `config_path` with `config_paths`, and lets `KUBE_CONFIG_PATHS` replace
    /// both.
    fn read_helm_files(&mut self) {
        let single = self.text("config_path", &["KUBE_CONFIG_PATH"]).map(|path| self.resolve(path));
        let listed = self.listed_files();
        self.target.kubeconfigs = self.files_of_variable();
        if self.target.kubeconfigs.is_empty() {
            self.target.kubeconfigs = single.into_iter().chain(listed).collect();
        }
    }

    fn files_of_variable(&self) -> Vec<PathBuf> {
        let paths =
            self.environment.get("KUBE_CONFIG_PATHS").into_iter().flat_map(std::env::split_paths);
        paths.filter(|path| !path.as_os_str().is_empty()).map(|path| self.resolve(path)).collect()
    }

    fn listed_files(&mut self) -> Vec<PathBuf> {
        let written = self
            .argument("config_paths")
            .map(|paths| self.texts("config_paths", paths))
            .unwrap_or_default();
        if written.is_empty() {
            return self.files_of_variable();
        }
        written.iter().map(|path| self.resolve(path)).collect()
    }

    fn read_selection(&mut self) {
        self.target.context = self.text("config_context", &["KUBE_CTX"]);
        self.target.cluster_name = self.text("config_context_cluster", &["KUBE_CTX_CLUSTER"]);
        self.target.user_name = self.text("config_context_auth_info", &["KUBE_CTX_AUTH_INFO"]);
    }

    fn plugin(&mut self, block: &Value) -> Option<Json> {
        let mut text = |key| self.text_of("exec", block.get(key)?);
        let (api_version, command) = (text("api_version"), text("command")?);
        // A bare name is looked up in `PATH`.
        let command = if Path::new(&command).components().count() > 1 {
            self.root.join(command)
        } else {
            command.into()
        };
        let args = block.get("args").map(|args| self.texts("exec", args));
        let variables =
            block.get("env").and_then(Value::as_object).into_iter().flat_map(|env| env.entries());
        let env: Vec<_> = variables
            .filter_map(|entry| {
                Some(json!({ "name": entry.key, "value": self.text_of("exec", &entry.value)? }))
            })
            .collect();
        Some(
            json!({ "apiVersion": api_version, "command": command.to_string_lossy(), "args": args, "env": env }),
        )
    }

    /// The value, if the block sets the argument and all of it is known.
    fn argument(&mut self, name: &'static str) -> Option<&'a Value> {
        let value = self.body?.get(name).filter(|value| {
            !value.is_null() && value.as_items().is_none_or(|items| !items.is_empty())
        })?;
        self.target.written.push(name);
        let Some(why) = value.unknown_reason() else { return Some(value) };
        self.target.unknown.push((name, why.text.into()));
        None
    }

    /// An argument beats its variables, even where it is empty or unknown.
    fn text(&mut self, name: &'static str, variables: &[&str]) -> Option<String> {
        match self.argument(name) {
            Some(value) => self.text_of(name, value).filter(|text| !text.is_empty()),
            None if self.target.written.contains(&name) => None,
            None => variables
                .iter()
                .find_map(|variable| self.environment.get(variable))
                .map(String::from),
        }
    }

    fn text_of(&mut self, name: &'static str, value: &Value) -> Option<String> {
        let Ok(Some(text)) = types::to_text(value) else {
            self.target
                .unknown
                .extend((!value.is_null()).then(|| (name, "it is not a string".into())));
            return None;
        };
        if (value.sensitive || self.is_sensitive) && !text.is_empty() {
            self.target.sensitive.push((name, text.to_string()));
        }
        Some(text.into())
    }

    fn texts(&mut self, name: &'static str, list: &Value) -> Vec<String> {
        list.as_items().into_iter().flatten().filter_map(|item| self.text_of(name, item)).collect()
    }

    fn flag(&mut self, name: &'static str, variable: &str) -> Option<bool> {
        self.text(name, &[variable])
            .map(|text| matches!(text.to_lowercase().as_str(), "true" | "t" | "1"))
    }

    fn pem(&mut self, name: &'static str, variable: &str) -> Option<Json> {
        self.text(name, &[variable]).map(|pem| BASE64_STANDARD.encode(pem).into())
    }

    /// Terraform runs in the root module.
    fn resolve(&self, path: impl AsRef<Path>) -> PathBuf {
        match (path.as_ref().strip_prefix("~"), &self.environment.home) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => self.root.join(path),
        }
    }
}

fn present<const N: usize>(fields: [(&str, Option<Json>); N]) -> Map<String, Json> {
    fields.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::convert::from_json;

    fn helm(
        body: Json,
        is_version_2: bool,
        variables: &[(&str, &str)],
    ) -> ProviderConnectionConfig {
        let variables =
            variables.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
        let body = from_json(&serde_json::from_value(body).unwrap());
        ProviderConnectionConfig::of_helm(
            Some(&body),
            is_version_2,
            Path::new("/project"),
            &ProcessEnvironment { variables, home: None },
        )
    }

    #[test]
    fn the_versions_of_the_helm_provider_differ_on_which_kubeconfig_wins() {
        let variables = [("KUBE_CONFIG_PATHS", "/listed")];
        let block = json!({ "kubernetes": [{ "config_path": "own" }] });
        assert_eq!(helm(block, true, &variables).kubeconfigs, [Path::new("/project/own")]);
        let object = json!({ "kubernetes": { "config_path": "own" } });
        assert_eq!(helm(object, false, &variables).kubeconfigs, [Path::new("/listed")]);

        let merged = helm(
            json!({ "kubernetes": { "config_paths": ["/own"] } }),
            false,
            &[("KUBE_CONFIG_PATH", "/one")],
        );
        assert_eq!(merged.kubeconfigs, [Path::new("/one"), Path::new("/own")]);
    }

    #[test]
    fn the_helm_providers_plugin_may_be_a_block_or_an_object() {
        for exec in [json!({ "command": "sign-in" }), json!([{ "command": "sign-in" }])] {
            let target = helm(
                json!({ "kubernetes": { "host": "https://a.test", "exec": exec } }),
                false,
                &[],
            );
            assert_eq!(target.user["exec"]["command"], "sign-in");
        }
    }
}
