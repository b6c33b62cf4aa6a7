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

use crate::credentials::SignedIn;
use crate::endpoint::Endpoint;
use crate::failure::Failure;

/// For the start of an answer, and for each further part of it.
pub(crate) const PATIENCE: Duration = Duration::from_secs(10);
pub(crate) const JSON: &str = "application/json";
const WHOLE_ANSWER_PATIENCE: Duration = Duration::from_secs(120);
const MOST_AWAITED: usize = 16;
const RETRIES_WHEN_BUSY: u32 = 4;
const LONGEST_BUSY_PAUSE: u64 = 3;

pub(crate) struct Api {
    endpoint: Endpoint,
    /// A failure is kept too, or each waiting request would run a hanging plugin in its turn.
    signed_in: tokio::sync::Mutex<Option<Result<Arc<SignedIn>, Failure>>>,
    awaited: Semaphore,
    /// By the wall clock, which goes on while a laptop sleeps.
    last_answer: Mutex<SystemTime>,
}

impl Api {
    pub fn new(endpoint: Endpoint) -> Api {
        let last_answer = Mutex::new(SystemTime::now());
        Api {
            endpoint,
            signed_in: Default::default(),
            awaited: Semaphore::new(MOST_AWAITED),
            last_answer,
        }
    }

    pub async fn get(&self, path: &str, accept: &str) -> Result<Vec<u8>, Failure> {
        read(self.open(path, accept).await?).await
    }

    /// The body of a successful GET, still unread.
    pub async fn open(&self, path: &str, accept: &str) -> Result<Body, Failure> {
        let response = self.send(&get_request(path, accept)?, PATIENCE).await?;
        let status = response.status();
        if status.is_success() {
            Ok(response.into_body())
        } else {
            Err(refusal(status, &read(response.into_body()).await?))
        }
    }

    /// Any answer but 401 and 429 is `Ok`.
    pub async fn send(
        &self,
        request: &Request<Vec<u8>>,
        patience: Duration,
    ) -> Result<Response<Body>, Failure> {
        let _turn = self.awaited.acquire().await;
        self.send_at_once(request, patience).await
    }

    /// Goes ahead of the requests that wait their turn, which takes long if none of them is
    /// answered.
    pub async fn send_at_once(
        &self,
        request: &Request<Vec<u8>>,
        patience: Duration,
    ) -> Result<Response<Body>, Failure> {
        let mut rejected = None;
        let mut retries = 0;
        loop {
            let signed_in = self.sign_in(rejected.as_ref()).await?;
            let start = Instant::now();
            let sent =
                timeout(patience, signed_in.client.send(request.clone().map(Body::from))).await;
            let status =
                sent.as_ref().ok().and_then(|it| Some(it.as_ref().ok()?.status().as_u16()));
            tracing::debug!(took = ?start.elapsed(), status, "{} {}", request.method(), without_names(request.uri()));
            let response = sent
                .map_err(|_| Failure::silence(patience))?
                .map_err(|error| unanswered(&error))?;
            match response.status() {
                StatusCode::UNAUTHORIZED if rejected.is_none() => rejected = Some(signed_in),
                StatusCode::UNAUTHORIZED => {
                    return Err(Failure::Credentials(
                        "the API server does not accept the credentials (401)".into(),
                    ));
                }
                StatusCode::TOO_MANY_REQUESTS if retries < RETRIES_WHEN_BUSY => {
                    retries += 1;
                    sleep(retry_after(&response)).await;
                }
                StatusCode::TOO_MANY_REQUESTS => {
                    return Err(Failure::Unreachable(
                        "the API server has too many requests (429)".into(),
                    ));
                }
                _ => {
                    self.note_answer();
                    return Ok(response);
                }
            }
        }
    }

    pub fn note_answer(&self) {
        *self.last_answer.lock().unwrap_or_else(PoisonError::into_inner) = SystemTime::now();
    }

    /// How long ago the server was last heard from.
    pub fn quiet_for(&self) -> Duration {
        self.last_answer
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .elapsed()
            .unwrap_or_default()
    }

    /// The next request reads certificates again and opens a new connection, since pooled ones may
    /// be dead. What a plugin issued is kept unless `forget` is set: each run may ask something of
    /// the user.
    pub async fn disconnect(&self, forget: bool) {
        let mut current = self.signed_in.lock().await;
        *current = match current.take() {
            Some(Ok(signed_in)) if !forget => {
                signed_in.reconnect(&self.endpoint).await.ok().map(|new| Ok(Arc::new(new)))
            }
            _ => None,
        };
    }

    /// Of many requests that are rejected together, only the first signs in again.
    async fn sign_in(&self, rejected: Option<&Arc<SignedIn>>) -> Result<Arc<SignedIn>, Failure> {
        let mut current = self.signed_in.lock().await;
        let is_spent = |current: &Arc<SignedIn>| {
            current.has_expired() || rejected.is_some_and(|old| Arc::ptr_eq(old, current))
        };
        match &*current {
            Some(outcome) if !outcome.as_ref().is_ok_and(is_spent) => outcome.clone(),
            _ => {
                let start = Instant::now();
                let outcome = SignedIn::new(&self.endpoint).await.map(Arc::new);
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

pub(crate) fn get_request(path: &str, accept: &str) -> Result<Request<Vec<u8>>, Failure> {
    Request::get(path).header(ACCEPT, accept).body(Vec::new()).map_err(|_| Failure::Malformed)
}

pub(crate) async fn read(mut body: Body) -> Result<Vec<u8>, Failure> {
    let whole = async {
        let mut bytes = Vec::new();
        while read_more(&mut body, &mut bytes, PATIENCE).await? {}
        Ok(bytes)
    };
    timeout(WHOLE_ANSWER_PATIENCE, whole)
        .await
        .map_err(|_| Failure::silence(WHOLE_ANSWER_PATIENCE))?
}

/// False at the end of the body. Nothing is lost if this is cancelled.
pub(crate) async fn read_more(
    body: &mut Body,
    bytes: &mut Vec<u8>,
    patience: Duration,
) -> Result<bool, Failure> {
    let Some(frame) =
        timeout(patience, body.frame()).await.map_err(|_| Failure::silence(patience))?
    else {
        return Ok(false);
    };
    if let Some(data) = frame.map_err(|error| Failure::transport(&error))?.data_ref() {
        bytes.extend_from_slice(data);
    }
    Ok(true)
}

pub(crate) fn refusal(status: StatusCode, body: &[u8]) -> Failure {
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
    Failure::Status { code: status.as_u16(), message }
}

fn unanswered(error: &kube::Error) -> Failure {
    match error {
        kube::Error::Auth(_) => {
            Failure::Credentials("the auth-provider did not renew the token".into())
        }
        _ => Failure::transport(error),
    }
}

fn retry_after(response: &Response<Body>) -> Duration {
    let seconds =
        response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
    Duration::from_secs(seconds.unwrap_or(1).clamp(1, LONGEST_BUSY_PAUSE))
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
