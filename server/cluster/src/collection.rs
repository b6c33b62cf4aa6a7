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

use crate::api::{self, Api, JSON};
use crate::failure::Failure;

const METADATA_LIST: &str =
    "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";
pub(crate) const METADATA: &str =
    "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";
/// A busy server sends a bookmark about once a minute. A quiet one sends nothing, and neither does
/// a dead connection.
const LONGEST_SILENCE: Duration = Duration::from_secs(90);
const SHORTEST_WATCH: Duration = Duration::from_secs(1);
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

/// What to list and watch.
#[derive(Clone, Debug)]
pub(crate) struct Query {
    group_path: String,
    namespace: Option<SmolStr>,
    plural: SmolStr,
    selector: Option<String>,
    metadata_only: bool,
}

impl Query {
    pub fn new(api_version: &str, plural: &str, namespace: Option<&str>) -> Query {
        let (group_path, namespace) = (group_path(api_version), namespace.map(SmolStr::from));
        Query { group_path, namespace, plural: plural.into(), selector: None, metadata_only: false }
    }

    pub fn having(self, field: &str, value: &str) -> Query {
        let value = value.replace('\\', r"\\").replace(',', r"\,").replace('=', r"\=");
        Query { selector: Some(format!("{field}={value}")), ..self }
    }

    pub fn metadata_only(self) -> Query {
        Query { metadata_only: true, ..self }
    }

    pub fn plural(&self) -> &str {
        &self.plural
    }

    pub fn path(&self) -> String {
        self.path_in(self.namespace.as_deref())
    }

    pub fn path_of(&self, object: &ObjectRef) -> String {
        format!("{}/{}", self.path_in(object.namespace.as_deref()), escape(&object.name))
    }

    fn path_in(&self, namespace: Option<&str>) -> String {
        let namespace =
            namespace.map(|name| format!("/namespaces/{}", escape(name))).unwrap_or_default();
        format!("/{}{namespace}/{}", self.group_path, self.plural)
    }

    /// The JSON of a [`Page`]. `next` comes from the page before.
    pub async fn page(&self, api: &Api, limit: usize, next: &str) -> Result<Vec<u8>, Failure> {
        let resume =
            if next.is_empty() { String::new() } else { format!("&continue={}", escape(next)) };
        api.get(
            &self.url(&format!("limit={limit}{resume}")),
            if self.metadata_only { METADATA_LIST } else { JSON },
        )
        .await
    }

    fn url(&self, parameters: &str) -> String {
        let selector =
            self.selector.as_ref().map(|selector| format!("&fieldSelector={}", escape(selector)));
        format!("{}?{parameters}{}", self.path(), selector.unwrap_or_default())
    }
}

/// `api/v1` or `apis/apps/v1`.
pub(crate) fn group_path(api_version: &str) -> String {
    format!("{}/{api_version}", if api_version.contains('/') { "apis" } else { "api" })
}

/// No object or namespace can have any other name. The server undoes escapes before it routes, so
/// `web/proxy` would reach a subresource.
pub(crate) fn is_addressable(name: &str) -> bool {
    !matches!(name, "" | "." | "..") && !name.contains(['/', '%'])
}

pub(crate) fn escape(text: &str) -> PercentEncode<'_> {
    utf8_percent_encode(text, ESCAPED)
}

#[derive(Deserialize)]
pub(crate) struct Page<T> {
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
    pub next: String,
    pub remaining_item_count: Option<usize>,
}

impl Metadata {
    pub fn of(object: &RawValue) -> Result<Metadata, Failure> {
        #[derive(Deserialize)]
        struct Object {
            metadata: Metadata,
        }
        Ok(serde_json::from_str::<Object>(object.get())?.metadata)
    }
}

pub(crate) struct Change {
    pub metadata: Metadata,
    /// `None` if it was deleted.
    pub object: Option<Box<RawValue>>,
}

/// The changes since a list, over as many watch requests as it takes. After a failure, list again.
pub(crate) struct Changes<'a> {
    api: &'a Api,
    query: &'a Query,
    version: String,
    stream: Option<Body>,
    unread: Vec<u8>,
    next_request: Instant,
}

impl<'a> Changes<'a> {
    pub fn since(version: String, api: &'a Api, query: &'a Query) -> Changes<'a> {
        Changes {
            api,
            query,
            version,
            stream: None,
            unread: Vec::new(),
            next_request: Instant::now(),
        }
    }

    /// Nothing is lost if this is cancelled.
    pub async fn next(&mut self) -> Result<Change, Failure> {
        loop {
            while let Some(end) = memchr::memchr(b'\n', &self.unread) {
                let line: Vec<u8> = self.unread.drain(..=end).collect();
                if let Some(change) = self.interpret(&line)? {
                    return Ok(change);
                }
            }
            match &mut self.stream {
                None => self.stream = Some(self.request().await?),
                // However a watch ends, the next one goes on from the last version seen, or says
                // why it cannot.
                Some(stream) => {
                    if api::read_more(stream, &mut self.unread, LONGEST_SILENCE).await != Ok(true) {
                        self.stream = None;
                        self.unread = Vec::new();
                    }
                }
            }
        }
    }

    async fn request(&mut self) -> Result<Body, Failure> {
        sleep_until(self.next_request).await;
        self.next_request = Instant::now() + SHORTEST_WATCH;
        let parameters = format!(
            "watch=true&allowWatchBookmarks=true&resourceVersion={}",
            escape(&self.version)
        );
        self.api
            .open(
                &self.query.url(&parameters),
                if self.query.metadata_only { METADATA } else { JSON },
            )
            .await
    }

    fn interpret(&mut self, line: &[u8]) -> Result<Option<Change>, Failure> {
        #[derive(Deserialize)]
        struct Event {
            r#type: SmolStr,
            object: Box<RawValue>,
        }
        #[derive(Deserialize)]
        struct Status {
            code: u16,
        }

        self.api.note_answer();
        let event: Event = serde_json::from_slice(line)?;
        if event.r#type == "ERROR" {
            let Status { code } = serde_json::from_str(event.object.get())?;
            let status = StatusCode::from_u16(code).map_err(|_| Failure::Malformed)?;
            return Err(api::refusal(status, event.object.get().as_bytes()));
        }
        let metadata = Metadata::of(&event.object)?;
        self.version.clone_from(&metadata.resource_version);
        let object = (event.r#type != "DELETED").then_some(event.object);
        Ok((event.r#type != "BOOKMARK").then_some(Change { metadata, object }))
    }
}
