//! The cluster and the credentials that a provider configuration names, by the provider's own
//! rules.

mod reader;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use kubetf_conversion::is_closed_object;
use kubetf_hcl::value::ListKind;
use kubetf_hcl::{Data, ProviderAddress, Value};
use serde_json::{Map, Value as JsonValue};

use self::reader::{ConfigReader, KubeconfigRules};
use crate::arguments;
use crate::providers::is_kubectl_provider;

/// These arguments only pick one of a kubeconfig's contexts, and change nothing in it.
const CONTEXT_SELECTORS: [&str; 4] =
    ["config_path", "config_paths", "config_context", "load_config_file"];

const PARTLY_KNOWN_BLOCK: &str = "the provider block cannot be read whole";

/// The provider loads the kubeconfigs, selects from them, and lays the other settings over the
/// result.
#[derive(Clone, Default, PartialEq)]
pub struct ProviderConnectionConfig {
    pub kubeconfigs: Vec<PathBuf>,
    pub context: Option<String>,
    pub cluster_name: Option<String>,
    pub user_name: Option<String>,
    /// The host always has a scheme.
    pub host: Option<String>,
    /// These are fields of a kubeconfig's `cluster`, other than `server`.
    pub cluster: Map<String, JsonValue>,
    /// These are fields of a kubeconfig's `user`.
    pub user: Map<String, JsonValue>,
    /// The block sets these arguments, whether or not their values are known.
    pub written: Vec<&'static str>,
    /// The values of these arguments are not known. Each has the reason beside it.
    pub unknown: Vec<(&'static str, String)>,
    /// The values of these arguments are sensitive. Each has its text beside it.
    pub sensitive: Vec<(&'static str, String)>,
}

/// What a Terraform process would inherit.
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
    /// Reads the configuration of the Kubernetes or the kubectl provider. `body` is `None` if there
    /// is no `provider` block.
    pub fn of(
        provider: &ProviderAddress,
        body: Option<&Value>,
        root: &Path,
        environment: &ProcessEnvironment,
    ) -> ProviderConnectionConfig {
        let rules = if is_kubectl_provider(provider) {
            KubeconfigRules::Kubectl
        } else {
            KubeconfigRules::Kubernetes
        };
        ConfigReader::new(body, root, environment).read(rules)
    }

    /// Reads the configuration of the Helm provider.
    pub fn of_helm(
        body: Option<&Value>,
        is_version_2: bool,
        root: &Path,
        environment: &ProcessEnvironment,
    ) -> ProviderConnectionConfig {
        // A body that is partly unknown is passed on as it is, so that the reader records that.
        let connection = match body {
            Some(body) if is_closed_object(body) => helm_connection(body),
            other => other,
        };
        let mut reader = ConfigReader::new(connection, root, environment);
        let argument = body.and_then(|body| body.get("kubernetes"));
        reader.is_sensitive |= argument.is_some_and(|argument| argument.sensitive);
        reader.read(if is_version_2 { KubeconfigRules::Kubernetes } else { KubeconfigRules::Helm3 })
    }

    /// Whether a kubeconfig may have a say in where the provider goes, or as whom.
    pub fn may_read_kubeconfig(&self) -> bool {
        !self.kubeconfigs.is_empty()
            || self.unknown.iter().any(|(name, reason)| {
                name.starts_with("config_path") || reason == PARTLY_KNOWN_BLOCK
            })
    }

    /// Returns why the server is not known, if an argument that decides it is unknown.
    pub fn unknown_server(&self) -> Option<String> {
        let (name, reason) = self.unknown.iter().find(|(name, _)| self.decides_server(name))?;
        Some(describe_unknown(name, reason))
    }

    fn decides_server(&self, argument: &str) -> bool {
        let selects_cluster =
            CONTEXT_SELECTORS.contains(&argument) || argument == "config_context_cluster";
        argument == "host" || (self.host.is_none() && selects_cluster)
    }

    /// Returns why the provider's credentials are not all known.
    pub fn unknown_credentials(&self) -> Option<String> {
        let (name, reason) = self.unknown.first()?;
        Some(describe_unknown(name, reason))
    }

    /// Returns an argument with which the block does more than pick a context, because it names a
    /// host, a program or credentials. `host` is preferred.
    pub fn explicit_connection_argument(&self) -> Option<&'static str> {
        if self.written.contains(&"host") {
            return Some("host");
        }
        self.written.iter().copied().find(|name| !CONTEXT_SELECTORS.contains(name))
    }
}

fn describe_unknown(name: &str, reason: &str) -> String {
    format!("the provider's `{name}` is not known ({reason})")
}

/// Returns the Helm provider's `kubernetes`. It is a block in version 2 and an object in version 3.
pub fn helm_connection(body: &Value) -> Option<&Value> {
    single_block(arguments::non_null(body, "kubernetes")?)
}

/// A `dynamic` block that may or may not exist is returned as its list, which reads as unknown.
fn single_block(value: &Value) -> Option<&Value> {
    match &value.data {
        Data::List(list) if list.kind != ListKind::Open => list.items.first(),
        _ => Some(value),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use kubetf_conversion::from_json;

    fn helm_config(
        body: JsonValue,
        is_version_2: bool,
        variables: &[(&str, &str)],
    ) -> ProviderConnectionConfig {
        let variables =
            variables.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
        let environment = ProcessEnvironment { variables, home: None };
        let body = from_json(&serde_json::from_value(body).unwrap());
        let root = Path::new("/project");
        ProviderConnectionConfig::of_helm(Some(&body), is_version_2, root, &environment)
    }

    #[test]
    fn the_versions_of_the_helm_provider_differ_on_which_kubeconfig_wins() {
        let variables = [("KUBE_CONFIG_PATHS", "/listed")];
        let block = json!({ "kubernetes": [{ "config_path": "own" }] });
        assert_eq!(helm_config(block, true, &variables).kubeconfigs, [Path::new("/project/own")]);
        let object = json!({ "kubernetes": { "config_path": "own" } });
        assert_eq!(helm_config(object, false, &variables).kubeconfigs, [Path::new("/listed")]);

        let object = json!({ "kubernetes": { "config_paths": ["/own"] } });
        let merged = helm_config(object, false, &[("KUBE_CONFIG_PATH", "/one")]);
        assert_eq!(merged.kubeconfigs, [Path::new("/one"), Path::new("/own")]);
    }

    #[test]
    fn the_helm_providers_exec_plugin_may_be_a_block_or_an_object() {
        for exec in [json!({ "command": "sign-in" }), json!([{ "command": "sign-in" }])] {
            let body = json!({ "kubernetes": { "host": "https://a.test", "exec": exec } });
            assert_eq!(helm_config(body, false, &[]).user["exec"]["command"], "sign-in");
        }
    }
}
