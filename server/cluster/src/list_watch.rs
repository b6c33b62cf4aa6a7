//! Lists and watches one collection, like client-go's `ListWatch`, and leaves the objects as raw
//! JSON.
//!
//! kube builds the requests. Its `Api` and `watcher` do not send them, for these reasons:
//!
//! - They deserialise every object. A list may hold 25 objects for each one that is requested, and
//!   of those others kubetf reads only the name.
//! - They bypass [`ApiClient`], with its deadlines, its limit on requests in flight and its new
//!   credentials after a 401.
//! - `watcher` always reads a list to its end, whereas kubetf gives up on one that is too long. It
//!   also takes five minutes to notice a dead connection.

use std::time::Duration;

use http::header::ACCEPT;
use http::{HeaderValue, Request, StatusCode};
use kube::client::Body;
use kube::core::params::{ListParams, WatchParams};
use kubetf_kubernetes::{Gvk, Json};
use serde::Deserialize;
use serde_json::value::RawValue;
use smol_str::SmolStr;
use tokio::time::{Instant, sleep_until};

use crate::api_client::ApiClient;
use crate::error::RequestError;
use crate::paths::collection_path;
use crate::transport::{JSON, read_body, read_chunk};

/// Unlike kube's `Accept` headers, these two fall back to whole objects, for the aggregated APIs
/// that cannot give metadata alone.
pub(crate) const METADATA: &str =
    "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";
const METADATA_LIST: &str =
    "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";
/// A busy server sends a bookmark about once a minute. A quiet one sends nothing, and neither does
/// a dead connection, so a watch that has been silent for this long is opened again.
const WATCH_IDLE_TIMEOUT: Duration = Duration::from_secs(90);
const MIN_WATCH_INTERVAL: Duration = Duration::from_secs(1);

/// How often a list is started again because its continue token has expired.
pub(crate) const MAX_LIST_RESTARTS: usize = 3;

#[derive(Clone, Debug)]
pub(crate) struct ListWatch {
    collection: kube::core::Request,
    plural: SmolStr,
    field_selector: Option<String>,
    label_selector: Option<String>,
    metadata_only: bool,
}

impl ListWatch {
    /// Without a namespace it covers the whole cluster.
    pub fn new(api_version: &str, plural: &str, namespace: Option<&str>) -> ListWatch {
        ListWatch {
            collection: kube::core::Request::new(collection_path(api_version, plural, namespace)),
            plural: plural.into(),
            field_selector: None,
            label_selector: None,
            metadata_only: false,
        }
    }

    /// Escapes the value as apimachinery's `fields.EscapeValue` does.
    pub fn with_field_selector(self, field: &str, value: &str) -> ListWatch {
        let value = value.replace('\\', r"\\").replace(',', r"\,").replace('=', r"\=");
        ListWatch { field_selector: Some(format!("{field}={value}")), ..self }
    }

    pub fn with_label_selector(self, selector: &str) -> ListWatch {
        ListWatch { label_selector: Some(selector.into()), ..self }
    }

    pub fn metadata_only(self) -> ListWatch {
        ListWatch { metadata_only: true, ..self }
    }

    pub fn plural(&self) -> &str {
        &self.plural
    }

    /// Returns the JSON of a [`ListPage`]. `continue_token` comes from the page before, and is
    /// empty for the first.
    pub async fn list_page(
        &self,
        api: &ApiClient,
        limit: usize,
        continue_token: &str,
    ) -> Result<Vec<u8>, RequestError> {
        read_body(api.stream(&self.list_request(limit, continue_token)?).await?).await
    }

    /// Gives the changes after the list that had this resource version.
    pub fn watch<'a>(&'a self, api: &'a ApiClient, resource_version: String) -> WatchStream<'a> {
        WatchStream {
            api,
            list_watch: self,
            resource_version,
            body: None,
            buffer: Vec::new(),
            next_request: Instant::now(),
        }
    }

    fn list_request(
        &self,
        limit: usize,
        continue_token: &str,
    ) -> Result<Request<Vec<u8>>, RequestError> {
        let params = ListParams {
            field_selector: self.field_selector.clone(),
            label_selector: self.label_selector.clone(),
            limit: u32::try_from(limit).ok(),
            continue_token: Some(continue_token.to_owned()),
            ..ListParams::default()
        };
        let request = self.collection.list(&params).map_err(|_| RequestError::Malformed)?;
        Ok(with_accept(request, if self.metadata_only { METADATA_LIST } else { JSON }))
    }

    fn watch_request(&self, resource_version: &str) -> Result<Request<Vec<u8>>, RequestError> {
        let params = WatchParams {
            field_selector: self.field_selector.clone(),
            label_selector: self.label_selector.clone(),
            // Zero leaves the timeout to the server. kube would end the watch after five minutes.
            timeout: Some(0),
            ..WatchParams::default()
        };
        let request = self
            .collection
            .watch(&params, resource_version)
            .map_err(|_| RequestError::Malformed)?;
        Ok(with_accept(request, if self.metadata_only { METADATA } else { JSON }))
    }
}

fn with_accept(mut request: Request<Vec<u8>>, accept: &'static str) -> Request<Vec<u8>> {
    request.headers_mut().insert(ACCEPT, HeaderValue::from_static(accept));
    request
}

#[derive(Deserialize)]
pub(crate) struct ListPage<T> {
    pub metadata: ListMeta,
    /// An empty list may have `null` here.
    #[serde(default = "Option::default")]
    pub items: Option<Vec<T>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ListMeta {
    pub resource_version: String,
    /// This is empty on the last page.
    #[serde(rename = "continue")]
    pub continue_token: String,
    pub remaining_item_count: Option<usize>,
}

/// The few fields of an object's `metadata` that are read for every object.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ObjectMeta {
    pub name: SmolStr,
    pub namespace: Option<SmolStr>,
    pub resource_version: String,
}

impl ObjectMeta {
    pub fn parse(object: &RawValue) -> Result<ObjectMeta, RequestError> {
        #[derive(Deserialize)]
        struct PartialObject {
            metadata: ObjectMeta,
        }

        Ok(serde_json::from_str::<PartialObject>(object.get())?.metadata)
    }
}

pub(crate) struct WatchEvent {
    pub metadata: ObjectMeta,
    /// This is `None` if the object was deleted.
    pub object: Option<Box<RawValue>>,
}

/// The changes after a list, over as many watch requests as it takes, like client-go's
/// `RetryWatcher`. After an error, the caller must list again.
pub(crate) struct WatchStream<'a> {
    api: &'a ApiClient,
    list_watch: &'a ListWatch,
    /// The last version seen, from which the next request resumes.
    resource_version: String,
    body: Option<Body>,
    /// What has been received and not yet parsed.
    buffer: Vec<u8>,
    /// The earliest time for the next request.
    next_request: Instant,
}

impl WatchStream<'_> {
    /// This is cancel safe.
    pub async fn next(&mut self) -> Result<WatchEvent, RequestError> {
        loop {
            while let Some(end) = memchr::memchr(b'\n', &self.buffer) {
                let line: Vec<u8> = self.buffer.drain(..=end).collect();
                if let Some(event) = self.parse_event(&line)? {
                    return Ok(event);
                }
            }

            let Some(body) = &mut self.body else {
                self.body = Some(self.open().await?);
                continue;
            };
            let plural = self.list_watch.plural();
            match read_chunk(body, &mut self.buffer, WATCH_IDLE_TIMEOUT).await {
                Ok(true) => continue,
                Ok(false) => tracing::debug!(plural, "the server closed a watch"),
                Err(error) => tracing::debug!(plural, %error, "a watch was idle or broke off"),
            }
            // However a watch ends, the next request resumes it, or says why it cannot.
            self.body = None;
            self.buffer = Vec::new();
        }
    }

    async fn open(&mut self) -> Result<Body, RequestError> {
        sleep_until(self.next_request).await;
        self.next_request = Instant::now() + MIN_WATCH_INTERVAL;
        self.api.stream(&self.list_watch.watch_request(&self.resource_version)?).await
    }

    /// Returns `None` for a bookmark.
    fn parse_event(&mut self, line: &[u8]) -> Result<Option<WatchEvent>, RequestError> {
        #[derive(Deserialize)]
        struct RawEvent {
            r#type: SmolStr,
            object: Box<RawValue>,
        }
        #[derive(Deserialize)]
        struct Status {
            code: u16,
        }

        self.api.record_response();
        let RawEvent { r#type, object } = serde_json::from_slice(line)?;
        if r#type == "ERROR" {
            let Status { code } = serde_json::from_str(object.get())?;
            let status = StatusCode::from_u16(code).map_err(|_| RequestError::Malformed)?;
            return Err(RequestError::from_response(status, object.get().as_bytes()));
        }

        let metadata = ObjectMeta::parse(&object)?;
        self.resource_version.clone_from(&metadata.resource_version);
        Ok(match r#type.as_str() {
            "BOOKMARK" => None,
            "DELETED" => Some(WatchEvent { metadata, object: None }),
            _ => Some(WatchEvent { metadata, object: Some(object) }),
        })
    }
}

/// The items of a built-in kind's list have no `apiVersion` or `kind`.
pub(crate) fn with_type(item: &Json, gvk: &Gvk) -> Json {
    let type_fields = [("apiVersion", gvk.api_version()), ("kind", gvk.kind.clone())];
    let added = type_fields.map(|(key, text)| (key.into(), Json::String(text)));
    Json::Map(item.entries().iter().cloned().chain(added).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parameters(request: &Request<Vec<u8>>) -> Vec<String> {
        let pairs = url::form_urlencoded::parse(request.uri().query().unwrap().as_bytes());
        pairs.map(|(name, value)| format!("{name} {value}")).collect()
    }

    #[test]
    fn a_name_stays_inside_its_field_selector() {
        let secrets = ListWatch::new("v1", "secrets", Some("shop"))
            .with_field_selector("metadata.name", "a,b=c&watch");
        let selector = r"fieldSelector metadata.name=a\,b\=c&watch";

        let list = secrets.list_request(25, "").unwrap();
        assert_eq!(list.uri().path(), "/api/v1/namespaces/shop/secrets");
        assert_eq!(parameters(&list), [selector, "limit 25"]);
        assert_eq!(
            parameters(&secrets.watch_request("7").unwrap()),
            [
                "watch true",
                "timeoutSeconds 0",
                selector,
                "allowWatchBookmarks true",
                "resourceVersion 7"
            ]
        );
    }
}
