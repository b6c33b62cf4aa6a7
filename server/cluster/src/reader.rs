//! Reads whole collections once, for a command that needs every object and no snapshot.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use http::StatusCode;
use kubetf_kubernetes::catalog::DiscoveredResource;
use kubetf_kubernetes::{Catalog, Gvk, Json, ObjectRef};

use crate::api_client::ApiClient;
use crate::error::RequestError;
use crate::list_watch::{ListPage, ListWatch, with_type};
use crate::paths::{is_valid_path_segment, object_path};
use crate::rest_config::RestConfig;
use crate::schema_cache::SchemaCache;
use crate::transport::JSON;

const PAGE_SIZE: usize = 500;

/// A list is refused if the namespace has more objects of one kind.
const MAX_OBJECTS_OF_A_KIND: usize = 20_000;

pub struct Reader {
    api: ApiClient,
    schemas: SchemaCache,
}

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("you have no right to read them")]
    Forbidden,
    #[error("there are more than {MAX_OBJECTS_OF_A_KIND} of them")]
    TooMany,
    /// The server has answered, so other kinds may still be read.
    #[error("{0}")]
    Refused(String),
    #[error("{0}")]
    Unreachable(String),
}

impl From<RequestError> for ReadError {
    fn from(error: RequestError) -> ReadError {
        if error.has_status(StatusCode::FORBIDDEN) {
            ReadError::Forbidden
        } else if error.may_be_cluster_wide() {
            ReadError::Unreachable(error.to_string())
        } else {
            ReadError::Refused(error.to_string())
        }
    }
}

impl Reader {
    pub async fn connect(
        config: RestConfig,
        cache_dir: Option<&Path>,
    ) -> Result<Reader, ReadError> {
        let mut schemas = SchemaCache::new(&config, cache_dir);
        let api = ApiClient::new(config);
        schemas.discover(&api).await?;
        Ok(Reader { api, schemas })
    }

    pub fn catalog(&self) -> Arc<Catalog> {
        self.schemas.catalog.clone()
    }

    pub async fn load_schemas(&mut self, kinds: &BTreeSet<Gvk>) -> Result<(), ReadError> {
        Ok(self.schemas.load(&self.api, kinds).await?)
    }

    /// Gives `None` if there is no such object.
    pub async fn get(&self, object: &ObjectRef, plural: &str) -> Result<Option<Json>, ReadError> {
        if !is_valid_path_segment(&object.name) {
            return Ok(None);
        }
        match self.api.get(&object_path(object, plural), JSON).await {
            Ok(body) => Ok(Some(serde_json::from_slice(&body).map_err(RequestError::from)?)),
            Err(error) if error.has_status(StatusCode::NOT_FOUND) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    pub async fn list(
        &self,
        resource: &DiscoveredResource,
        namespace: &str,
    ) -> Result<Vec<Json>, ReadError> {
        let collection =
            ListWatch::new(&resource.gvk.api_version(), &resource.plural, Some(namespace));
        let mut objects = Vec::new();
        let mut continue_token = String::new();
        loop {
            let body = collection.list_page(&self.api, PAGE_SIZE, &continue_token).await?;
            let page: ListPage<Json> = serde_json::from_slice(&body).map_err(RequestError::from)?;
            objects.extend(page.items.iter().flatten().map(|item| with_type(item, &resource.gvk)));
            if objects.len() + page.metadata.remaining_item_count.unwrap_or(0)
                > MAX_OBJECTS_OF_A_KIND
            {
                return Err(ReadError::TooMany);
            }
            continue_token = page.metadata.continue_token;
            if continue_token.is_empty() {
                return Ok(objects);
            }
        }
    }
}
