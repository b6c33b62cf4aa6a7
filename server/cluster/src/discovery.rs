//! Asks an API server about itself: whether it is up, what it serves, and when that changes.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::time::Duration;

use futures::future::join_all;
use kubetf_kubernetes::Catalog;
use serde::Deserialize;
use serde::de::IgnoredAny;
use smol_str::SmolStr;
use tokio::time::timeout;

use crate::api_client::{self, ApiClient, JSON};
use crate::error::RequestError;
use crate::list_watch::{ListPage, ListWatch, WatchStream, group_path};

const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
                          application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json";
const PROBE_TIMEOUT: Duration = Duration::from_secs(5);

/// What discovery answered. If two are equal, nothing has changed.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Discovery {
    version: Option<SmolStr>,
    documents: Vec<Vec<u8>>,
    unavailable: Vec<SmolStr>,
    /// Of the OpenAPI documents, by [`group_path`]. Each holds a hash of its document.
    schema_urls: BTreeMap<String, String>,
}

impl Discovery {
    pub async fn run(api: &ApiClient) -> Result<Discovery, RequestError> {
        let (core, groups, version, schema_urls) = tokio::join!(
            api.get("/api", AGGREGATED),
            api.get("/apis", AGGREGATED),
            version(api),
            schema_urls(api)
        );
        let (core, groups) = (core?, groups?);
        let unaggregated = unaggregated_versions(&groups)?;
        let mut survey = Discovery {
            version: optional(version)?,
            schema_urls: optional(schema_urls)?.unwrap_or_default(),
            ..Discovery::default()
        };
        match unaggregated {
            None => survey.documents = vec![core, groups],
            Some(api_versions) => survey.run_unaggregated(api, api_versions).await,
        }
        Ok(survey)
    }

    /// Before Kubernetes 1.27, and behind some proxies, each group must be asked for its own kinds.
    async fn run_unaggregated(&mut self, api: &ApiClient, api_versions: Vec<SmolStr>) {
        let ask = |api_version: SmolStr| async move {
            api.get(&format!("/{}", group_path(&api_version)), JSON).await.map_err(|_| api_version)
        };
        for answer in join_all(api_versions.into_iter().map(ask)).await {
            match answer {
                Ok(document) => self.documents.push(document),
                Err(api_version) => self.unavailable.push(api_version),
            }
        }
    }

    pub fn catalog(&self, previous: &Catalog) -> Result<Catalog, RequestError> {
        let documents: Vec<_> = self.documents.iter().map(Vec::as_slice).collect();
        let mut catalog =
            Catalog::discover(&documents, Some(previous)).map_err(|_| RequestError::Malformed)?;
        self.unavailable.iter().for_each(|api_version| catalog.add_unavailable(api_version));
        catalog.version.clone_from(&self.version);
        // Any web server may answer with JSON, and an empty catalog would make every kind unknown.
        if catalog.discovered_resources().next().is_none() {
            Err(RequestError::Malformed)
        } else {
            Ok(catalog)
        }
    }

    pub fn schema_url(&self, api_version: &str) -> Option<&str> {
        self.schema_urls.get(&group_path(api_version)).map(String::as_str)
    }
}

/// A refusal leaves out what kubetf can do without.
fn optional<T>(answer: Result<T, RequestError>) -> Result<Option<T>, RequestError> {
    match answer {
        Err(failure) if !failure.may_be_cluster_wide() => Ok(None),
        answer => answer.map(Some),
    }
}

/// `None` if the answer is aggregated.
fn unaggregated_versions(groups: &[u8]) -> Result<Option<Vec<SmolStr>>, RequestError> {
    #[derive(Deserialize)]
    struct List {
        groups: Option<Vec<Group>>,
    }
    #[derive(Deserialize)]
    struct Group {
        versions: Vec<Version>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Version {
        group_version: SmolStr,
    }

    Ok(serde_json::from_slice::<List>(groups)?.groups.map(|groups| {
        let versions = groups
            .into_iter()
            .flat_map(|group| group.versions)
            .map(|version| version.group_version);
        versions.chain(["v1".into()]).collect()
    }))
}

async fn version(api: &ApiClient) -> Result<SmolStr, RequestError> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Version {
        git_version: SmolStr,
    }
    Ok(serde_json::from_slice::<Version>(&api.get("/version", JSON).await?)?.git_version)
}

async fn schema_urls(api: &ApiClient) -> Result<BTreeMap<String, String>, RequestError> {
    #[derive(Deserialize)]
    struct Index {
        paths: BTreeMap<String, Entry>,
    }
    #[derive(Deserialize)]
    struct Entry {
        #[serde(rename = "serverRelativeURL")]
        url: String,
    }
    let index: Index = serde_json::from_slice(&api.get("/openapi/v3", JSON).await?)?;
    Ok(index.paths.into_iter().map(|(path, entry)| (path, entry.url)).collect())
}

/// Fails if the cluster as a whole is lost.
pub(crate) async fn probe(api: &ApiClient) -> Result<(), RequestError> {
    let request = api_client::get_request("/version", JSON)?;
    let response = api.send_unqueued(&request, PROBE_TIMEOUT).await?;
    let status = response.status();
    let body = timeout(PROBE_TIMEOUT, api_client::read_body(response.into_body())).await;
    let body = body.map_err(|_| RequestError::timeout(PROBE_TIMEOUT))??;
    if status.is_server_error() { Err(api_client::status_error(status, &body)) } else { Ok(()) }
}

/// While a server starts, it serves no custom kinds and knows no roles. Other failed checks are no
/// reason to wait.
pub(crate) async fn require_started(api: &ApiClient) -> Result<(), RequestError> {
    let response = api.send(&api_client::get_request("/readyz", "*/*")?, PROBE_TIMEOUT).await?;
    let checks =
        String::from_utf8_lossy(&api_client::read_body(response.into_body()).await?).into_owned();
    if checks.contains("[-]poststarthook/") || checks.contains("[-]informer-sync") {
        return Err(RequestError::Unreachable("the API server is starting".into()));
    }
    Ok(())
}

/// The two collections whose changes change what is served.
pub(crate) fn definitions() -> [ListWatch; 2] {
    [
        ("apiextensions.k8s.io/v1", "customresourcedefinitions"),
        ("apiregistration.k8s.io/v1", "apiservices"),
    ]
    .map(|(api_version, plural)| ListWatch::new(api_version, plural, None).metadata_only())
}

/// Calls `on_change` for every change from now on, and `on_start` once none can be missed.
pub(crate) async fn follow(
    api: &ApiClient,
    query: &ListWatch,
    on_start: impl Fn(),
    on_change: impl Fn(),
) -> Result<Infallible, RequestError> {
    let page: ListPage<IgnoredAny> = serde_json::from_slice(&query.list_page(api, 1, "").await?)?;
    on_start();
    let mut changes = WatchStream::since(page.metadata.resource_version, api, query);
    loop {
        changes.next().await?;
        on_change();
    }
}
