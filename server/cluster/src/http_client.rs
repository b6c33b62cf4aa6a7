//! Sends single requests to servers that are not API servers: an identity provider, or a state
//! backend.

use std::time::Instant;

use http::header::AUTHORIZATION;
use http::{Request, Response};
use kube::client::Body;
use tokio::time::timeout;
use url::{Position, Url};

use crate::error::root_cause;
use crate::rest_config::KubeconfigFields;
use crate::transport::{self, ClientError, TIMEOUT};

const MAX_RESPONSE_BYTES: usize = 1 << 20;

/// The caller puts the server's name in front of each message. None quotes the request or the
/// response.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum HttpError {
    #[error("its address is not a URL")]
    InvalidUrl,
    #[error(transparent)]
    Client(#[from] ClientError),
    #[error("the request is malformed")]
    MalformedRequest,
    #[error("it cannot be reached: {0}")]
    Unreachable(String),
    #[error("it did not answer within {} s", TIMEOUT.as_secs())]
    Timeout,
    #[error("its answer broke off")]
    Truncated,
    #[error("its answer is over 1 MiB")]
    TooLarge,
}

/// Sends a GET with a bearer token, and returns the status code of the response.
pub async fn fetch_http_status(url: &str, token: &str) -> Result<u16, HttpError> {
    let client = HttpClient::new(url, KubeconfigFields::new()).await?;
    let request = Request::get(&client.path_and_query)
        .header(AUTHORIZATION, format!("Bearer {token}"))
        .body(Vec::new());
    Ok(client.send(request).await?.status().as_u16())
}

/// A client for one URL.
pub(crate) struct HttpClient {
    client: kube::Client,
    pub path_and_query: String,
}

impl HttpClient {
    /// `tls` may name a certificate authority, as a kubeconfig's `cluster` does. Otherwise the
    /// system's authorities are trusted.
    pub async fn new(url: &str, tls: KubeconfigFields) -> Result<HttpClient, HttpError> {
        let url = Url::parse(url).map_err(|_| HttpError::InvalidUrl)?;
        let mut cluster = tls;
        cluster.insert("server".into(), url.origin().ascii_serialization().into());
        Ok(HttpClient {
            client: transport::build_client(cluster, Default::default()).await?,
            path_and_query: url[Position::BeforePath..Position::AfterQuery].to_owned(),
        })
    }

    pub async fn send(
        &self,
        request: http::Result<Request<Vec<u8>>>,
    ) -> Result<Response<Vec<u8>>, HttpError> {
        let request = request.map_err(|_| HttpError::MalformedRequest)?;
        let start = Instant::now();
        let result =
            timeout(TIMEOUT, self.exchange(request)).await.unwrap_or(Err(HttpError::Timeout));

        // The URL stays out of the log, since it may come from the configuration.
        let took = start.elapsed();
        match &result {
            Ok(response) => {
                let status = response.status().as_u16();
                tracing::debug!(?took, status, "asked an identity provider or a state backend");
            }
            Err(error) => {
                tracing::warn!(?took, %error, "an identity provider or a state backend failed");
            }
        }
        result
    }

    async fn exchange(&self, request: Request<Vec<u8>>) -> Result<Response<Vec<u8>>, HttpError> {
        let response = self.client.send(request.map(Body::from)).await;
        let response = response.map_err(|error| HttpError::Unreachable(root_cause(&error)))?;
        let (head, mut body) = response.into_parts();

        let mut bytes = Vec::new();
        while transport::read_chunk(&mut body, &mut bytes, TIMEOUT)
            .await
            .map_err(|_| HttpError::Truncated)?
        {
            if bytes.len() > MAX_RESPONSE_BYTES {
                return Err(HttpError::TooLarge);
            }
        }
        Ok(Response::from_parts(head, bytes))
    }
}
