//! Sends requests: each with a deadline, with fresh credentials after a 401, and again after a 429.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use http::header::{ACCEPT, RETRY_AFTER};
use http::{Request, Response, StatusCode, Uri};
use http_body_util::BodyExt;
use kube::client::Body;
use serde::Deserialize;
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};

use crate::credentials::AuthenticatedClient;
use crate::error::RequestError;
use crate::rest_config::RestConfig;

/// For the start of an answer, and for each further part of it.
pub(crate) const TIMEOUT: Duration = Duration::from_secs(10);
pub(crate) const JSON: &str = "application/json";
const BODY_TIMEOUT: Duration = Duration::from_secs(120);
const MAX_IN_FLIGHT: usize = 16;
const MAX_THROTTLED_RETRIES: u32 = 4;
const MAX_RETRY_AFTER_SECONDS: u64 = 3;

pub(crate) struct ApiClient {
    config: RestConfig,
    /// A failure is kept too, or each waiting request would run a hanging plugin in its turn.
    authenticated: tokio::sync::Mutex<Option<Result<Arc<AuthenticatedClient>, RequestError>>>,
    in_flight: Semaphore,
    /// By the wall clock, which goes on while a laptop sleeps.
    last_response: Mutex<SystemTime>,
}

impl ApiClient {
    pub fn new(endpoint: RestConfig) -> ApiClient {
        let last_answer = Mutex::new(SystemTime::now());
        ApiClient {
            config: endpoint,
            authenticated: Default::default(),
            in_flight: Semaphore::new(MAX_IN_FLIGHT),
            last_response: last_answer,
        }
    }

    pub async fn get(&self, path: &str, accept: &str) -> Result<Vec<u8>, RequestError> {
        read_body(self.get_stream(path, accept).await?).await
    }

    /// The body of a successful GET, still unread.
    pub async fn get_stream(&self, path: &str, accept: &str) -> Result<Body, RequestError> {
        let response = self.send(&get_request(path, accept)?, TIMEOUT).await?;
        let status = response.status();
        if status.is_success() {
            Ok(response.into_body())
        } else {
            Err(status_error(status, &read_body(response.into_body()).await?))
        }
    }

    /// Any answer but 401 and 429 is `Ok`.
    pub async fn send(
        &self,
        request: &Request<Vec<u8>>,
        patience: Duration,
    ) -> Result<Response<Body>, RequestError> {
        let _turn = self.in_flight.acquire().await;
        self.send_unqueued(request, patience).await
    }

    /// Goes ahead of the requests that wait their turn, which takes long if none of them is
    /// answered.
    pub async fn send_unqueued(
        &self,
        request: &Request<Vec<u8>>,
        patience: Duration,
    ) -> Result<Response<Body>, RequestError> {
        let mut rejected = None;
        let mut retries = 0;
        loop {
            let signed_in = self.authenticate(rejected.as_ref()).await?;
            let start = Instant::now();
            let sent =
                timeout(patience, signed_in.client.send(request.clone().map(Body::from))).await;
            let status =
                sent.as_ref().ok().and_then(|it| Some(it.as_ref().ok()?.status().as_u16()));
            tracing::debug!(took = ?start.elapsed(), status, "{} {}", request.method(), without_names(request.uri()));
            let response = sent
                .map_err(|_| RequestError::timeout(patience))?
                .map_err(|error| send_error(&error))?;
            match response.status() {
                StatusCode::UNAUTHORIZED if rejected.is_none() => rejected = Some(signed_in),
                StatusCode::UNAUTHORIZED => {
                    return Err(RequestError::Credentials(
                        "the API server does not accept the credentials (401)".into(),
                    ));
                }
                StatusCode::TOO_MANY_REQUESTS if retries < MAX_THROTTLED_RETRIES => {
                    retries += 1;
                    sleep(retry_after(&response)).await;
                }
                StatusCode::TOO_MANY_REQUESTS => {
                    return Err(RequestError::Unreachable(
                        "the API server has too many requests (429)".into(),
                    ));
                }
                _ => {
                    self.record_response();
                    return Ok(response);
                }
            }
        }
    }

    pub fn record_response(&self) {
        *self.last_response.lock().unwrap_or_else(PoisonError::into_inner) = SystemTime::now();
    }

    /// How long ago the server was last heard from.
    pub fn time_since_response(&self) -> Duration {
        self.last_response
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .elapsed()
            .unwrap_or_default()
    }

    /// The next request reads certificates again and opens a new connection, since pooled ones may
    /// be dead. What a plugin issued is kept unless `forget` is set: each run may ask something of
    /// the user.
    pub async fn disconnect(&self, forget: bool) {
        let mut current = self.authenticated.lock().await;
        *current = match current.take() {
            Some(Ok(signed_in)) if !forget => {
                signed_in.reconnect(&self.config).await.ok().map(|new| Ok(Arc::new(new)))
            }
            _ => None,
        };
    }

    /// Of many requests that are rejected together, only the first signs in again.
    async fn authenticate(
        &self,
        rejected: Option<&Arc<AuthenticatedClient>>,
    ) -> Result<Arc<AuthenticatedClient>, RequestError> {
        let mut current = self.authenticated.lock().await;
        let is_spent = |current: &Arc<AuthenticatedClient>| {
            current.has_expired() || rejected.is_some_and(|old| Arc::ptr_eq(old, current))
        };
        match &*current {
            Some(outcome) if !outcome.as_ref().is_ok_and(is_spent) => outcome.clone(),
            _ => {
                let start = Instant::now();
                let outcome = AuthenticatedClient::new(&self.config).await.map(Arc::new);
                tracing::info!(took = ?start.elapsed(), is_ok = outcome.is_ok(), "got credentials for a cluster");
                current.insert(outcome).clone()
            }
        }
    }
}

/// A request's target for the log. A name or a namespace may come from a sensitive value, so each
/// is left out.
fn without_names(uri: &Uri) -> String {
    let mut steps: Vec<&str> = uri.path().split('/').collect();
    let mut resource = match steps.get(1) {
        Some(&"api") => 3,
        Some(&"apis") => 4,
        _ => steps.len(),
    };
    if steps.get(resource) == Some(&"namespaces") && steps.len() > resource + 2 {
        steps[resource + 1] = "*";
        resource += 2;
    }
    if let Some(name) = steps.get_mut(resource + 1) {
        *name = "*";
    }
    let is_mode = |pair: &&str| pair.starts_with("watch=") || pair.starts_with("dryRun=");
    match uri.query().unwrap_or_default().split('&').find(is_mode) {
        Some(mode) => format!("{}?{mode}", steps.join("/")),
        None => steps.join("/"),
    }
}

pub(crate) fn get_request(path: &str, accept: &str) -> Result<Request<Vec<u8>>, RequestError> {
    Request::get(path).header(ACCEPT, accept).body(Vec::new()).map_err(|_| RequestError::Malformed)
}

pub(crate) async fn read_body(mut body: Body) -> Result<Vec<u8>, RequestError> {
    let whole = async {
        let mut bytes = Vec::new();
        while read_chunk(&mut body, &mut bytes, TIMEOUT).await? {}
        Ok(bytes)
    };
    timeout(BODY_TIMEOUT, whole).await.map_err(|_| RequestError::timeout(BODY_TIMEOUT))?
}

/// False at the end of the body. Nothing is lost if this is cancelled.
pub(crate) async fn read_chunk(
    body: &mut Body,
    bytes: &mut Vec<u8>,
    patience: Duration,
) -> Result<bool, RequestError> {
    let Some(frame) =
        timeout(patience, body.frame()).await.map_err(|_| RequestError::timeout(patience))?
    else {
        return Ok(false);
    };
    if let Some(data) = frame.map_err(|error| RequestError::transport(&error))?.data_ref() {
        bytes.extend_from_slice(data);
    }
    Ok(true)
}

pub(crate) fn status_error(status: StatusCode, body: &[u8]) -> RequestError {
    #[derive(Deserialize)]
    struct Status {
        message: String,
    }

    let message = match serde_json::from_slice::<Status>(body) {
        Ok(Status { message }) if !message.is_empty() => {
            message.split_whitespace().collect::<Vec<_>>().join(" ")
        }
        _ => format!("the API server answered {status}"),
    };
    RequestError::Status { code: status.as_u16(), message }
}

fn send_error(error: &kube::Error) -> RequestError {
    match error {
        kube::Error::Auth(_) => {
            RequestError::Credentials("the auth-provider did not renew the token".into())
        }
        _ => RequestError::transport(error),
    }
}

fn retry_after(response: &Response<Body>) -> Duration {
    let seconds =
        response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
    Duration::from_secs(seconds.unwrap_or(1).clamp(1, MAX_RETRY_AFTER_SECONDS))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_log_gets_no_name_or_namespace() {
        for (target, logged) in [
            ("/api/v1/namespaces/shop", "/api/v1/namespaces/*"),
            (
                "/api/v1/namespaces/shop/secrets/key?dryRun=All",
                "/api/v1/namespaces/*/secrets/*?dryRun=All",
            ),
            (
                "/apis/apps/v1/namespaces/a/deployments?fieldSelector=b&watch=1",
                "/apis/apps/v1/namespaces/*/deployments?watch=1",
            ),
            (
                "/apis/storage.k8s.io/v1/storageclasses/fast",
                "/apis/storage.k8s.io/v1/storageclasses/*",
            ),
            ("/openapi/v3/apis/apps/v1?hash=1", "/openapi/v3/apis/apps/v1"),
        ] {
            assert_eq!(super::without_names(&target.parse().unwrap()), logged);
        }
    }
}
