//! Keeps a cluster's catalog current, and loads each group's schemas when they are first requested.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use futures::StreamExt;
use http::StatusCode;
use kubetf_kubernetes::{Catalog, Gvk, KindLookup};
use smol_str::SmolStr;
use tokio::task::spawn_blocking;

use crate::api_client::ApiClient;
use crate::discovery::{self, Discovery};
use crate::disk_cache::DiskCache;
use crate::error::RequestError;
use crate::paths::openapi_path;
use crate::rest_config::RestConfig;
use crate::transport::JSON;

/// An OpenAPI document can take megabytes.
const MAX_CONCURRENT_DOWNLOADS: usize = 4;

#[derive(Clone)]
pub(crate) struct SchemaCache {
    /// It keeps its `Arc` while nothing changes.
    pub catalog: Arc<Catalog>,
    discovery: Arc<Discovery>,
    /// The URL that each API version's schemas were loaded from.
    loaded: BTreeMap<SmolStr, Option<String>>,
    /// The API versions whose schemas failed to load, and are tried again after the next discovery.
    to_retry: BTreeSet<SmolStr>,
    disk_cache: Option<DiskCache>,
}

impl SchemaCache {
    pub fn new(config: &RestConfig, cache_dir: Option<&Path>) -> SchemaCache {
        let disk_cache = match (cache_dir, config.server()) {
            (Some(cache_dir), Some(server)) => Some(DiskCache::new(cache_dir, server)),
            _ => None,
        };
        SchemaCache {
            catalog: Arc::default(),
            discovery: Arc::default(),
            loaded: BTreeMap::new(),
            to_retry: BTreeSet::new(),
            disk_cache,
        }
    }

    pub async fn discover(&mut self, api: &ApiClient) -> Result<(), RequestError> {
        let start = Instant::now();
        let discovery = Discovery::run(api).await?;
        let has_changed = discovery != *self.discovery;
        if has_changed {
            self.catalog = Arc::new(discovery.catalog(&self.catalog)?);
            self.discovery = Arc::new(discovery);
        }
        tracing::debug!(took = ?start.elapsed(), has_changed, "ran discovery");

        for api_version in std::mem::take(&mut self.to_retry) {
            self.loaded.remove(&api_version);
        }
        Ok(())
    }

    /// The API versions of these kinds whose schemas are not loaded, or are out of date.
    pub fn api_versions_to_load(&self, kinds: &BTreeSet<Gvk>) -> BTreeSet<SmolStr> {
        let api_versions = self.served(kinds).map(Gvk::api_version);
        api_versions.filter(|api_version| !self.is_current(api_version)).collect()
    }

    /// Whether one of the kinds is held up by an error that may pass with no change to any CRD or
    /// APIService.
    pub fn has_transient_error(&self, kinds: &BTreeSet<Gvk>) -> bool {
        kinds.iter().any(|gvk| match self.catalog.discovered_resource(gvk) {
            Some(_) => self.to_retry.contains(&gvk.api_version()),
            None => matches!(self.catalog.lookup(gvk), KindLookup::Unavailable(_)),
        })
    }

    /// Whether one of the kinds is served, although the server has published no schema for it.
    pub fn has_unpublished_schema(&self, kinds: &BTreeSet<Gvk>) -> bool {
        self.served(kinds).any(|gvk| {
            self.catalog.api_resource(gvk).is_none() && !self.to_retry.contains(&gvk.api_version())
        })
    }

    /// Loads the stale schemas of these kinds. Fails only if the cluster as a whole is lost.
    pub async fn load(
        &mut self,
        api: &ApiClient,
        kinds: &BTreeSet<Gvk>,
    ) -> Result<(), RequestError> {
        let stale = self.api_versions_to_load(kinds);
        if stale.is_empty() {
            return Ok(());
        }
        let start = Instant::now();
        let groups = stale.len();

        let discovery = self.discovery.clone();
        let disk_cache = self.disk_cache.clone();
        let mut downloads = futures::stream::iter(stale)
            .map(|api_version| download(api, &discovery, disk_cache.as_ref(), api_version))
            .buffer_unordered(MAX_CONCURRENT_DOWNLOADS);
        let mut needs_probe = false;
        while let Some((api_version, document)) = downloads.next().await {
            if let Err(error) = self.add_schemas(&api_version, document) {
                self.record_error(&api_version, &error);
                needs_probe |= error.may_be_cluster_wide();
            }
            let url = discovery.schema_url(&api_version).map(String::from);
            self.loaded.insert(api_version, url);
        }
        tracing::info!(took = ?start.elapsed(), groups, "loaded schemas");

        if needs_probe {
            discovery::probe(api).await?;
        }
        Ok(())
    }

    fn served<'a>(&self, kinds: &'a BTreeSet<Gvk>) -> impl Iterator<Item = &'a Gvk> {
        kinds.iter().filter(|gvk| self.catalog.discovered_resource(gvk).is_some())
    }

    fn is_current(&self, api_version: &str) -> bool {
        let Some(loaded_url) = self.loaded.get(api_version) else { return false };
        self.catalog.has_schemas(api_version)
            && loaded_url.as_deref() == self.discovery.schema_url(api_version)
    }

    fn add_schemas(
        &mut self,
        api_version: &str,
        document: Result<Vec<u8>, RequestError>,
    ) -> Result<(), RequestError> {
        let catalog = Arc::make_mut(&mut self.catalog);
        catalog.add_schemas(api_version, &document?).map_err(|_| RequestError::Malformed)
    }

    fn record_error(&mut self, api_version: &SmolStr, error: &RequestError) {
        tracing::warn!(%api_version, error = %error.for_log(), "cannot load schemas");
        let reason = format!("the schemas of {api_version} cannot be read: {error}");
        Arc::make_mut(&mut self.catalog).mark_schemas_unavailable(api_version, &reason);
        if !error.has_status(StatusCode::NOT_FOUND) && !error.has_status(StatusCode::FORBIDDEN) {
            self.to_retry.insert(api_version.clone());
        }
    }
}

async fn download(
    api: &ApiClient,
    discovery: &Discovery,
    disk_cache: Option<&DiskCache>,
    api_version: SmolStr,
) -> (SmolStr, Result<Vec<u8>, RequestError>) {
    let path = openapi_path(&api_version);
    // Only the hash is taken from discovery, whose URL lacks the prefix that a proxy may need.
    let document = match discovery.schema_url(&api_version).and_then(|url| url.split_once("?hash="))
    {
        Some((_, hash)) => fetch_by_hash(api, disk_cache, &path, hash).await,
        None => api.get(&path, JSON).await,
    };
    (api_version, document)
}

/// A document never changes under its hash, so it can come from the disk.
async fn fetch_by_hash(
    api: &ApiClient,
    disk_cache: Option<&DiskCache>,
    path: &str,
    hash: &str,
) -> Result<Vec<u8>, RequestError> {
    let url = format!("{path}?hash={hash}");
    if let Some(cache) = disk_cache.cloned() {
        let url = url.clone();
        if let Ok(Some(document)) = spawn_blocking(move || cache.read(&url)).await {
            return Ok(document);
        }
    }

    let document = match api.get(&url, JSON).await {
        // The document has changed since discovery.
        Err(error) if error.has_status(StatusCode::MOVED_PERMANENTLY) => {
            return api.get(path, JSON).await;
        }
        result => result?,
    };

    let Some(cache) = disk_cache.cloned() else { return Ok(document) };
    if !document.starts_with(b"{") {
        return Ok(document);
    }
    let written = spawn_blocking(move || {
        if let Err(error) = cache.write(&url, &document) {
            tracing::debug!(%error, "cannot cache schemas on disk");
        }
        document
    });
    written.await.map_err(|_| RequestError::Malformed)
}
