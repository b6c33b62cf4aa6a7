//! Asks an API server about itself: whether it is up, and what it serves.
//!
//! kube's `Discovery` is not used. It shows a group whose aggregated API is down as empty, which
//! would read as "no such kind", and it does not fall back on servers without aggregated discovery.

use std::collections::BTreeMap;
use std::time::Duration;

use futures::future::join_all;
use kubetf_kubernetes::Catalog;
use serde::Deserialize;
use smol_str::SmolStr;
use tokio::time::timeout;

use crate::api_client::{ApiClient, get_request};
use crate::error::RequestError;
use crate::paths::group_path;
use crate::transport::{JSON, read_body};

const AGGREGATED_DISCOVERY: &str = "\
    application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
    application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,\
    application/json";
const PROBE_TIMEOUT: Duration = Duration::from_secs(5);

/// The result of one run of discovery. If two are equal, the cluster serves the same in both.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Discovery {
    server_version: Option<SmolStr>,
    documents: Vec<Vec<u8>>,
    /// The API versions that did not answer.
    unavailable: Vec<SmolStr>,
    /// The URL of each OpenAPI document, by [`group_path`]. It holds a hash of the document.
    schema_urls: BTreeMap<String, String>,
}

impl Discovery {
    pub async fn run(api: &ApiClient) -> Result<Discovery, RequestError> {
        let (core, groups, server_version, schema_urls) = tokio::join!(
            api.get("/api", AGGREGATED_DISCOVERY),
            api.get("/apis", AGGREGATED_DISCOVERY),
            fetch_server_version(api),
            fetch_schema_urls(api)
        );
        let core = core?;
        let groups = groups?;
        let unaggregated = unaggregated_api_versions(&groups)?;

        let mut discovery = Discovery {
            server_version: optional(server_version)?,
            schema_urls: optional(schema_urls)?.unwrap_or_default(),
            ..Discovery::default()
        };
        match unaggregated {
            None => discovery.documents = vec![core, groups],
            Some(api_versions) => discovery.run_unaggregated(api, api_versions).await,
        }
        Ok(discovery)
    }

    /// Before Kubernetes 1.27, and behind some proxies, each group must be asked for its own kinds.
    async fn run_unaggregated(&mut self, api: &ApiClient, api_versions: Vec<SmolStr>) {
        let paths: Vec<_> = api_versions
            .iter()
            .map(|api_version| format!("/{}", group_path(api_version)))
            .collect();
        let results = join_all(paths.iter().map(|path| api.get(path, JSON))).await;
        for (api_version, result) in api_versions.into_iter().zip(results) {
            match result {
                Ok(document) => self.documents.push(document),
                Err(_) => self.unavailable.push(api_version),
            }
        }
    }

    pub fn catalog(&self, previous: &Catalog) -> Result<Catalog, RequestError> {
        let documents: Vec<_> = self.documents.iter().map(Vec::as_slice).collect();
        let mut catalog =
            Catalog::discover(&documents, Some(previous)).map_err(|_| RequestError::Malformed)?;
        for api_version in &self.unavailable {
            catalog.add_unavailable(api_version);
        }
        catalog.version.clone_from(&self.server_version);

        // Any web server may answer with JSON, and an empty catalog would make every kind unknown.
        if catalog.discovered_resources().next().is_none() {
            return Err(RequestError::Malformed);
        }
        Ok(catalog)
    }

    pub fn schema_url(&self, api_version: &str) -> Option<&str> {
        self.schema_urls.get(&group_path(api_version)).map(String::as_str)
    }
}

/// Tolerates an error for something that kubetf can do without, unless the cluster may be lost.
fn optional<T>(result: Result<T, RequestError>) -> Result<Option<T>, RequestError> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(error) if error.may_be_cluster_wide() => Err(error),
        Err(_) => Ok(None),
    }
}

/// Reads the response of `/apis`. Returns `None` if it is aggregated, and so lists the kinds
/// itself.
fn unaggregated_api_versions(response: &[u8]) -> Result<Option<Vec<SmolStr>>, RequestError> {
    #[derive(Deserialize)]
    struct ApiGroupList {
        groups: Option<Vec<ApiGroup>>,
    }
    #[derive(Deserialize)]
    struct ApiGroup {
        versions: Vec<GroupVersion>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct GroupVersion {
        group_version: SmolStr,
    }

    let ApiGroupList { groups: Some(groups) } = serde_json::from_slice(response)? else {
        return Ok(None);
    };
    let versions = groups.into_iter().flat_map(|group| group.versions);
    let mut api_versions: Vec<_> = versions.map(|version| version.group_version).collect();
    api_versions.push("v1".into());
    Ok(Some(api_versions))
}

async fn fetch_server_version(api: &ApiClient) -> Result<SmolStr, RequestError> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct VersionInfo {
        git_version: SmolStr,
    }

    let info: VersionInfo = serde_json::from_slice(&api.get("/version", JSON).await?)?;
    Ok(info.git_version)
}

async fn fetch_schema_urls(api: &ApiClient) -> Result<BTreeMap<String, String>, RequestError> {
    #[derive(Deserialize)]
    struct OpenApiIndex {
        paths: BTreeMap<String, IndexEntry>,
    }
    #[derive(Deserialize)]
    struct IndexEntry {
        #[serde(rename = "serverRelativeURL")]
        url: String,
    }

    let index: OpenApiIndex = serde_json::from_slice(&api.get("/openapi/v3", JSON).await?)?;
    Ok(index.paths.into_iter().map(|(path, entry)| (path, entry.url)).collect())
}

/// Fails if the cluster as a whole is lost.
pub(crate) async fn probe(api: &ApiClient) -> Result<(), RequestError> {
    let request = get_request("/version", JSON)?;
    let (head, body) = api.send_unqueued(&request, PROBE_TIMEOUT).await?.into_parts();
    let bytes = timeout(PROBE_TIMEOUT, read_body(body))
        .await
        .map_err(|_| RequestError::timeout(PROBE_TIMEOUT))??;
    if head.status.is_server_error() {
        return Err(RequestError::from_response(head.status, &bytes));
    }
    Ok(())
}

/// Fails while the server is starting, when it serves no custom kinds and knows no roles. Other
/// failed readiness checks are no reason to wait.
pub(crate) async fn require_started(api: &ApiClient) -> Result<(), RequestError> {
    let response = api.send(&get_request("/readyz", "*/*")?, PROBE_TIMEOUT).await?;
    let bytes = read_body(response.into_body()).await?;
    let checks = String::from_utf8_lossy(&bytes);
    if checks.contains("[-]poststarthook/") || checks.contains("[-]informer-sync") {
        return Err(RequestError::Unreachable("the API server is starting".into()));
    }
    Ok(())
}
