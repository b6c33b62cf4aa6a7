//! The list and watch protocol, on objects that are still raw JSON.

use std::time::Duration;

use http::StatusCode;
use kube::client::Body;
use kubetf_kubernetes::ObjectRef;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, PercentEncode, utf8_percent_encode};
use serde::Deserialize;
use serde_json::value::RawValue;
use smol_str::SmolStr;
use tokio::time::{Instant, sleep_until};

use crate::api_client::{self, ApiClient, JSON};
use crate::error::RequestError;

const METADATA_LIST: &str =
    "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";
pub(crate) const METADATA: &str =
    "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";
/// A busy server sends a bookmark about once a minute. A quiet one sends nothing, and neither does
/// a dead connection.
const WATCH_IDLE_TIMEOUT: Duration = Duration::from_secs(90);
const MIN_WATCH_INTERVAL: Duration = Duration::from_secs(1);
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

/// What to list and watch.
#[derive(Clone, Debug)]
pub(crate) struct ListWatch {
    group_path: String,
    namespace: Option<SmolStr>,
    plural: SmolStr,
    field_selector: Option<String>,
    metadata_only: bool,
}

impl ListWatch {
    pub fn new(api_version: &str, plural: &str, namespace: Option<&str>) -> ListWatch {
        let (group_path, namespace) = (group_path(api_version), namespace.map(SmolStr::from));
        ListWatch {
            group_path,
            namespace,
            plural: plural.into(),
            field_selector: None,
            metadata_only: false,
        }
    }

    pub fn with_field_selector(self, field: &str, value: &str) -> ListWatch {
        let value = value.replace('\\', r"\\").replace(',', r"\,").replace('=', r"\=");
        ListWatch { field_selector: Some(format!("{field}={value}")), ..self }
    }

    pub fn metadata_only(self) -> ListWatch {
        ListWatch { metadata_only: true, ..self }
    }

    pub fn plural(&self) -> &str {
        &self.plural
    }

    pub fn path(&self) -> String {
        self.path_in(self.namespace.as_deref())
    }

    pub fn object_path(&self, object: &ObjectRef) -> String {
        format!("{}/{}", self.path_in(object.namespace.as_deref()), escape(&object.name))
    }

    fn path_in(&self, namespace: Option<&str>) -> String {
        let namespace =
            namespace.map(|name| format!("/namespaces/{}", escape(name))).unwrap_or_default();
        format!("/{}{namespace}/{}", self.group_path, self.plural)
    }

    /// The JSON of a [`Page`]. `next` comes from the page before.
    pub async fn list_page(
        &self,
        api: &ApiClient,
        limit: usize,
        next: &str,
    ) -> Result<Vec<u8>, RequestError> {
        let resume =
            if next.is_empty() { String::new() } else { format!("&continue={}", escape(next)) };
        api.get(
            &self.url(&format!("limit={limit}{resume}")),
            if self.metadata_only { METADATA_LIST } else { JSON },
        )
        .await
    }

    fn url(&self, parameters: &str) -> String {
        let selector = self
            .field_selector
            .as_ref()
            .map(|selector| format!("&fieldSelector={}", escape(selector)));
        format!("{}?{parameters}{}", self.path(), selector.unwrap_or_default())
    }
}

/// `api/v1` or `apis/apps/v1`.
pub(crate) fn group_path(api_version: &str) -> String {
    format!("{}/{api_version}", if api_version.contains('/') { "apis" } else { "api" })
}

/// No object or namespace can have any other name. The server undoes escapes before it routes, so
/// `web/proxy` would reach a subresource.
pub(crate) fn is_valid_path_segment(name: &str) -> bool {
    !matches!(name, "" | "." | "..") && !name.contains(['/', '%'])
}

pub(crate) fn escape(text: &str) -> PercentEncode<'_> {
    utf8_percent_encode(text, ESCAPED)
}

#[derive(Deserialize)]
pub(crate) struct ListPage<T> {
    pub metadata: Metadata,
    #[serde(default = "Option::default")]
    pub items: Option<Vec<T>>,
}

/// Of an object or a list.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Metadata {
    pub name: SmolStr,
    pub namespace: Option<SmolStr>,
    pub resource_version: String,
    #[serde(rename = "continue")]
    pub continue_token: String,
    pub remaining_item_count: Option<usize>,
}

impl Metadata {
    pub fn of(object: &RawValue) -> Result<Metadata, RequestError> {
        #[derive(Deserialize)]
        struct Object {
            metadata: Metadata,
        }
        Ok(serde_json::from_str::<Object>(object.get())?.metadata)
    }
}

pub(crate) struct WatchEvent {
    pub metadata: Metadata,
    /// `None` if it was deleted.
    pub object: Option<Box<RawValue>>,
}

/// The changes since a list, over as many watch requests as it takes. After a failure, list again.
pub(crate) struct WatchStream<'a> {
    api: &'a ApiClient,
    query: &'a ListWatch,
    resource_version: String,
    body: Option<Body>,
    buffer: Vec<u8>,
    next_request: Instant,
}

impl<'a> WatchStream<'a> {
    pub fn since(version: String, api: &'a ApiClient, query: &'a ListWatch) -> WatchStream<'a> {
        WatchStream {
            api,
            query,
            resource_version: version,
            body: None,
            buffer: Vec::new(),
            next_request: Instant::now(),
        }
    }

    /// Nothing is lost if this is cancelled.
    pub async fn next(&mut self) -> Result<WatchEvent, RequestError> {
        loop {
            while let Some(end) = memchr::memchr(b'\n', &self.buffer) {
                let line: Vec<u8> = self.buffer.drain(..=end).collect();
                if let Some(change) = self.parse_event(&line)? {
                    return Ok(change);
                }
            }
            match &mut self.body {
                None => self.body = Some(self.request().await?),
                // However a watch ends, the next one goes on from the last version seen, or says
                // why it cannot.
                Some(stream) => {
                    if api_client::read_chunk(stream, &mut self.buffer, WATCH_IDLE_TIMEOUT).await
                        != Ok(true)
                    {
                        self.body = None;
                        self.buffer = Vec::new();
                    }
                }
            }
        }
    }

    async fn request(&mut self) -> Result<Body, RequestError> {
        sleep_until(self.next_request).await;
        self.next_request = Instant::now() + MIN_WATCH_INTERVAL;
        let parameters = format!(
            "watch=true&allowWatchBookmarks=true&resourceVersion={}",
            escape(&self.resource_version)
        );
        self.api
            .get_stream(
                &self.query.url(&parameters),
                if self.query.metadata_only { METADATA } else { JSON },
            )
            .await
    }

    fn parse_event(&mut self, line: &[u8]) -> Result<Option<WatchEvent>, RequestError> {
        #[derive(Deserialize)]
        struct Event {
            r#type: SmolStr,
            object: Box<RawValue>,
        }
        #[derive(Deserialize)]
        struct Status {
            code: u16,
        }

        self.api.record_response();
        let event: Event = serde_json::from_slice(line)?;
        if event.r#type == "ERROR" {
            let Status { code } = serde_json::from_str(event.object.get())?;
            let status = StatusCode::from_u16(code).map_err(|_| RequestError::Malformed)?;
            return Err(api_client::status_error(status, event.object.get().as_bytes()));
        }
        let metadata = Metadata::of(&event.object)?;
        self.resource_version.clone_from(&metadata.resource_version);
        let object = (event.r#type != "DELETED").then_some(event.object);
        Ok((event.r#type != "BOOKMARK").then_some(WatchEvent { metadata, object }))
    }
}
