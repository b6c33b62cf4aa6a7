//! Where an API server is and how to authenticate to it, like client-go's `rest.Config`.

use std::fmt;
use std::path::PathBuf;

use serde_json::Value;
use url::Url;

/// An entry of a kubeconfig, with the field names that it has there.
pub type KubeconfigFields = serde_json::Map<String, Value>;

/// Equal configurations can share a connection.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct RestConfig {
    /// A kubeconfig's `cluster`.
    pub cluster: KubeconfigFields,
    /// A kubeconfig's `user`.
    pub user: KubeconfigFields,
    /// Where a credential plugin runs, if not in kubetf's working directory.
    pub exec_plugin_dir: Option<PathBuf>,
    /// Where the tokens of an `oidc` auth-provider are stored. They are left out of `user`, so that
    /// the configuration stays equal when they are refreshed.
    pub oidc_user: Option<KubeconfigUser>,
}

/// A user in one kubeconfig file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KubeconfigUser {
    pub name: String,
    pub file: PathBuf,
    /// The path under which the user knows the file, if it is one of their own kubeconfigs. No
    /// other file is ever written.
    pub writable_path: Option<PathBuf>,
}

impl RestConfig {
    /// The server's address, as [`normalise_server`] spells it.
    pub fn server(&self) -> Option<String> {
        normalise_server(self.cluster.get("server")?.as_str()?)
    }
}

/// Leaves the credentials out.
impl fmt::Debug for RestConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RestConfig").field("server", &self.server()).finish_non_exhaustive()
    }
}

/// Gives each address one spelling, with no password in it. Returns `None` unless it is an HTTP or
/// HTTPS address.
pub fn normalise_server(server: &str) -> Option<String> {
    let url = if server.contains("://") {
        Url::parse(server).ok()?
    } else {
        Url::parse(&format!("https://{server}")).ok()?
    };
    if !matches!(url.scheme(), "http" | "https") {
        return None;
    }
    Some(url.origin().ascii_serialization() + url.path().trim_end_matches('/'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_server_are_equal() {
        for spelling in [
            "https://AB12.example.test",
            "ab12.example.test:443",
            "https://me:pw@ab12.example.test:443/",
        ] {
            assert_eq!(normalise_server(spelling).as_deref(), Some("https://ab12.example.test"));
        }
    }

    #[test]
    fn ports_and_paths_tell_servers_apart() {
        assert_eq!(
            normalise_server("https://[::1]:6443/k8s/a/").as_deref(),
            Some("https://[::1]:6443/k8s/a")
        );
        assert_eq!(normalise_server("file:///tmp/socket"), None);
        assert_eq!(normalise_server(""), None);
    }
}
