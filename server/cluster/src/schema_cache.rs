//! Keeps a cluster's catalog current, and loads each group's schemas when they are first wanted.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use futures::StreamExt;
use kubetf_kubernetes::{Catalog, Gvk, KindLookup};
use smol_str::SmolStr;
use tokio::task::spawn_blocking;

use crate::api_client::{ApiClient, JSON};
use crate::discovery::{self, Discovery};
use crate::disk_cache::DiskCache;
use crate::error::RequestError;
use crate::list_watch::group_path;
use crate::rest_config::RestConfig;

/// Documents can be megabytes each.
const MAX_CONCURRENT_DOWNLOADS: usize = 4;

#[derive(Clone)]
pub(crate) struct SchemaCache {
    /// Keeps its `Arc` while nothing changes.
    pub catalog: Arc<Catalog>,
    survey: Arc<Discovery>,
    /// The URL that each group's schemas were loaded from.
    loaded: BTreeMap<SmolStr, Option<String>>,
    /// Groups whose schemas could not be had since the last survey.
    failed: BTreeSet<SmolStr>,
    disk_cache: Option<DiskCache>,
}

impl SchemaCache {
    pub fn new(endpoint: &RestConfig, cache_dir: Option<&Path>) -> SchemaCache {
        let cache =
            cache_dir.zip(endpoint.server()).map(|(folder, server)| DiskCache::new(folder, server));
        SchemaCache {
            catalog: Arc::default(),
            survey: Arc::default(),
            loaded: BTreeMap::new(),
            failed: BTreeSet::new(),
            disk_cache: cache,
        }
    }

    pub async fn survey(&mut self, api: &ApiClient) -> Result<(), RequestError> {
        let survey = Discovery::run(api).await?;
        if survey != *self.survey {
            self.catalog = Arc::new(survey.catalog(&self.catalog)?);
            self.survey = Arc::new(survey);
        }
        for api_version in std::mem::take(&mut self.failed) {
            self.loaded.remove(&api_version);
        }
        Ok(())
    }

    /// The groups of these kinds whose schemas are not loaded, or are out of date.
    pub fn stale_groups(&self, kinds: &BTreeSet<Gvk>) -> BTreeSet<SmolStr> {
        let is_current = |api_version: &SmolStr| {
            self.catalog.has_schemas(api_version)
                && self
                    .loaded
                    .get(api_version)
                    .is_some_and(|url| url.as_deref() == self.survey.schema_url(api_version))
        };
        let served = kinds.iter().filter(|gvk| self.catalog.discovered_resource(gvk).is_some());
        served.map(Gvk::api_version).filter(|api_version| !is_current(api_version)).collect()
    }

    /// Whether one of the kinds is held up by a fault that may pass with no change to any
    /// definition.
    pub fn is_waiting_for(&self, kinds: &BTreeSet<Gvk>) -> bool {
        kinds.iter().any(|gvk| match self.catalog.discovered_resource(gvk) {
            Some(_) => self.failed.contains(&gvk.api_version()),
            None => matches!(self.catalog.lookup(gvk), KindLookup::Unavailable(_)),
        })
    }

    /// Whether one of the kinds is served, and the server has published no schema for it.
    pub fn is_unpublished(&self, kinds: &BTreeSet<Gvk>) -> bool {
        let mut served = kinds.iter().filter(|gvk| self.catalog.discovered_resource(gvk).is_some());
        served.any(|gvk| {
            self.catalog.api_resource(gvk).is_none() && !self.failed.contains(&gvk.api_version())
        })
    }

    /// Fails only if the cluster as a whole is lost.
    pub async fn load(
        &mut self,
        api: &ApiClient,
        api_versions: BTreeSet<SmolStr>,
    ) -> Result<(), RequestError> {
        let (survey, cache) = (self.survey.clone(), self.disk_cache.clone());
        let fetch = |api_version: SmolStr| {
            let (url, cache) = (survey.schema_url(&api_version).map(String::from), cache.clone());
            async move {
                (fetch_document(api, cache, &api_version, url.clone()).await, api_version, url)
            }
        };
        let mut documents = futures::stream::iter(api_versions)
            .map(fetch)
            .buffer_unordered(MAX_CONCURRENT_DOWNLOADS);
        let mut is_in_doubt = false;
        while let Some((document, api_version, url)) = documents.next().await {
            let catalog = Arc::make_mut(&mut self.catalog);
            let added = document.and_then(|bytes| {
                catalog.add_schemas(&api_version, &bytes).map_err(|_| RequestError::Malformed)
            });
            if let Err(failure) = added {
                catalog.mark_schemas_unavailable(
                    &api_version,
                    &format!("the schemas of {api_version} cannot be read: {failure}"),
                );
                is_in_doubt |= failure.may_be_cluster_wide();
                if !failure.has_code(404) && !failure.has_code(403) {
                    self.failed.insert(api_version.clone());
                }
            }
            self.loaded.insert(api_version, url);
        }
        if is_in_doubt { discovery::probe(api).await } else { Ok(()) }
    }
}

async fn fetch_document(
    api: &ApiClient,
    cache: Option<DiskCache>,
    api_version: &str,
    url: Option<String>,
) -> Result<Vec<u8>, RequestError> {
    let path = format!("/openapi/v3/{}", group_path(api_version));
    // Only the hash is taken from the index: its path lacks the prefix that a proxy may need.
    let Some(hashed) =
        url.and_then(|url| Some(format!("{path}?hash={}", url.split_once("?hash=")?.1)))
    else {
        return api.get(&path, JSON).await;
    };
    let (reader, key) = (cache.clone(), hashed.clone());
    if let Ok(Some(bytes)) = spawn_blocking(move || reader?.read(&key)).await {
        return Ok(bytes);
    }
    match api.get(&hashed, JSON).await {
        // The document has changed since the index was read.
        Err(failure) if failure.has_code(301) => api.get(&path, JSON).await,
        Err(failure) => Err(failure),
        Ok(bytes) => {
            let keep = move || {
                let _ = cache
                    .filter(|_| bytes.starts_with(b"{"))
                    .map(|cache| cache.write(&hashed, &bytes));
                bytes
            };
            spawn_blocking(keep).await.map_err(|_| RequestError::Malformed)
        }
    }
}
