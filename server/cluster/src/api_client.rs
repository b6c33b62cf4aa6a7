//! Sends requests to an API server. Each has a deadline, is sent again with new credentials after
//! a 401, and is retried after a 429.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use http::header::{ACCEPT, RETRY_AFTER};
use http::{Request, Response, StatusCode};
use kube::client::Body;
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};

use crate::credentials::AuthenticatedClient;
use crate::error::RequestError;
use crate::paths::without_names;
use crate::rest_config::RestConfig;
use crate::transport::{TIMEOUT, read_body};

const MAX_IN_FLIGHT: usize = 16;
const MAX_THROTTLED_RETRIES: u32 = 4;
const MAX_RETRY_AFTER_SECONDS: u64 = 3;

type Authentication = Result<Arc<AuthenticatedClient>, RequestError>;

pub(crate) struct ApiClient {
    config: RestConfig,
    /// An error is kept too. Otherwise each waiting request would run a hanging plugin in its turn.
    authentication: tokio::sync::Mutex<Option<Authentication>>,
    in_flight: Semaphore,
    /// This is wall-clock time, which goes on while a laptop sleeps.
    last_response: Mutex<SystemTime>,
}

impl ApiClient {
    pub fn new(config: RestConfig) -> ApiClient {
        ApiClient {
            config,
            authentication: tokio::sync::Mutex::default(),
            in_flight: Semaphore::new(MAX_IN_FLIGHT),
            last_response: Mutex::new(SystemTime::now()),
        }
    }

    pub async fn get(&self, path: &str, accept: &str) -> Result<Vec<u8>, RequestError> {
        read_body(self.stream(&get_request(path, accept)?).await?).await
    }

    /// Returns the unread body of a successful response. Any other status is an error.
    pub async fn stream(&self, request: &Request<Vec<u8>>) -> Result<Body, RequestError> {
        let (head, body) = self.send(request, TIMEOUT).await?.into_parts();
        if !head.status.is_success() {
            return Err(RequestError::from_response(head.status, &read_body(body).await?));
        }
        Ok(body)
    }

    /// Every status but 401 and 429 is `Ok`. `limit` is the time until the response starts.
    pub async fn send(
        &self,
        request: &Request<Vec<u8>>,
        limit: Duration,
    ) -> Result<Response<Body>, RequestError> {
        let _permit = self.in_flight.acquire().await;
        self.send_unqueued(request, limit).await
    }

    /// Does not wait behind other requests, which takes long when none of them is answered.
    pub async fn send_unqueued(
        &self,
        request: &Request<Vec<u8>>,
        limit: Duration,
    ) -> Result<Response<Body>, RequestError> {
        let mut rejected = None;
        let mut retries = 0;
        loop {
            let authenticated = self.authenticate(rejected.as_ref()).await?;
            let response = send_once(&authenticated.client, request, limit).await?;
            match response.status() {
                StatusCode::UNAUTHORIZED if rejected.is_none() => rejected = Some(authenticated),
                StatusCode::UNAUTHORIZED => {
                    let message = "the API server does not accept the credentials (401)";
                    return Err(RequestError::Credentials(message.into()));
                }
                StatusCode::TOO_MANY_REQUESTS if retries < MAX_THROTTLED_RETRIES => {
                    retries += 1;
                    sleep(retry_after(&response)).await;
                }
                StatusCode::TOO_MANY_REQUESTS => {
                    let message = "the API server has too many requests (429)";
                    return Err(RequestError::Unreachable(message.into()));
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

    pub fn time_since_response(&self) -> Duration {
        let last_response = *self.last_response.lock().unwrap_or_else(PoisonError::into_inner);
        last_response.elapsed().unwrap_or_default()
    }

    /// Reads the certificates again and drops the pooled connections, which may be dead. What a
    /// plugin issued is kept, because each run of it may ask something of the user.
    pub async fn reconnect(&self) {
        let mut authentication = self.authentication.lock().await;
        if let Some(Ok(old)) = authentication.take()
            && let Ok(new) = old.reconnect(&self.config).await
        {
            *authentication = Some(Ok(Arc::new(new)));
        }
    }

    /// Makes the next request get new credentials, and open a new connection.
    pub async fn forget_credentials(&self) {
        *self.authentication.lock().await = None;
    }

    /// `rejected` is the client that just got a 401. When many requests are rejected together, only
    /// the first still finds it here, so only that one gets new credentials.
    async fn authenticate(&self, rejected: Option<&Arc<AuthenticatedClient>>) -> Authentication {
        let mut authentication = self.authentication.lock().await;
        match &*authentication {
            Some(Ok(current)) => {
                let was_rejected = rejected.is_some_and(|old| Arc::ptr_eq(old, current));
                if !was_rejected && !current.has_expired() {
                    return Ok(current.clone());
                }
            }
            Some(Err(error)) => return Err(error.clone()),
            None => {}
        }

        let start = Instant::now();
        let result = match AuthenticatedClient::new(&self.config).await {
            Ok(client) => Ok(Arc::new(client)),
            Err(error) => Err(RequestError::Credentials(error.to_string())),
        };
        let took = start.elapsed();
        match &result {
            Ok(_) => tracing::info!(?took, "got credentials for a cluster"),
            Err(error) => tracing::warn!(?took, %error, "got no credentials for a cluster"),
        }
        authentication.insert(result).clone()
    }
}

pub(crate) fn get_request(path: &str, accept: &str) -> Result<Request<Vec<u8>>, RequestError> {
    Request::get(path).header(ACCEPT, accept).body(Vec::new()).map_err(|_| RequestError::Malformed)
}

async fn send_once(
    client: &kube::Client,
    request: &Request<Vec<u8>>,
    limit: Duration,
) -> Result<Response<Body>, RequestError> {
    let start = Instant::now();
    let result = match timeout(limit, client.send(request.clone().map(Body::from))).await {
        Ok(Ok(response)) => Ok(response),
        // kube's message quotes what the auth-provider's command printed.
        Ok(Err(kube::Error::Auth(_))) => {
            Err(RequestError::Credentials("the auth-provider did not renew the token".into()))
        }
        Ok(Err(error)) => Err(RequestError::transport(&error)),
        Err(_) => Err(RequestError::timeout(limit)),
    };

    let took = start.elapsed();
    let method = request.method();
    match &result {
        Ok(response) => {
            let status = response.status().as_u16();
            tracing::debug!(?took, status, "{method} {}", without_names(request.uri()));
        }
        Err(error) => tracing::debug!(?took, %error, "{method} {}", without_names(request.uri())),
    }
    result
}

fn retry_after(response: &Response<Body>) -> Duration {
    let header = response.headers().get(RETRY_AFTER);
    let seconds = header.and_then(|value| value.to_str().ok()?.parse().ok());
    Duration::from_secs(seconds.unwrap_or(1).clamp(1, MAX_RETRY_AFTER_SECONDS))
}
