//! Single requests to servers that are not API servers: an identity provider, or a state backend.

use std::time::Duration;

use http::{Request, StatusCode};
use kube::client::Body;
use tokio::time::timeout;
use url::{Position, Url};

use crate::api_client;
use crate::credentials;
use crate::error::root_cause;
use crate::rest_config::{KubeconfigFields, RestConfig};

pub(crate) const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_RESPONSE_BYTES: usize = 1 << 20;

/// A connection to the server of one URL.
pub(crate) struct HttpClient {
    client: kube::Client,
    /// The URL's path and query.
    pub target: String,
}

impl HttpClient {
    /// `trust` may name a certificate authority, as a kubeconfig's `cluster` does. Without one the
    /// system's count.
    pub async fn new(url: &str, mut trust: KubeconfigFields) -> Result<HttpClient, String> {
        let url = Url::parse(url).map_err(|_| "its address is not a URL")?;
        trust.insert("server".into(), url.origin().ascii_serialization().into());
        let config =
            credentials::kube_config(&RestConfig { cluster: trust, ..RestConfig::default() })?;
        let target = url[Position::BeforePath..Position::AfterQuery].to_owned();
        Ok(HttpClient { client: credentials::build_client(config).await?, target })
    }

    /// No error quotes the request or the answer.
    pub async fn send(
        &self,
        request: http::Result<Request<Vec<u8>>>,
    ) -> Result<(StatusCode, Vec<u8>), String> {
        let request = request.map_err(|_| "the request is malformed")?;
        let answer = timeout(TIMEOUT, self.exchange(request)).await;
        answer.map_err(|_| format!("it did not answer within {} s", TIMEOUT.as_secs()))?
    }

    async fn exchange(&self, request: Request<Vec<u8>>) -> Result<(StatusCode, Vec<u8>), String> {
        let response = self.client.send(request.map(Body::from)).await;
        let response =
            response.map_err(|error| format!("it cannot be reached: {}", root_cause(&error)))?;
        let (head, mut body) = response.into_parts();
        let mut bytes = Vec::new();
        while api_client::read_chunk(&mut body, &mut bytes, TIMEOUT)
            .await
            .map_err(|_| "its answer broke off")?
        {
            if bytes.len() > MAX_RESPONSE_BYTES {
                return Err("its answer is over 1 MiB".into());
            }
        }
        Ok((head.status, bytes))
    }
}

/// The status with which a server answers a GET that carries a bearer token.
pub async fn fetch_http_status(url: &str, token: &str) -> Result<u16, String> {
    let site = HttpClient::new(url, KubeconfigFields::new()).await?;
    let request =
        Request::get(&site.target).header(http::header::AUTHORIZATION, format!("Bearer {token}"));
    let (status, _) = site.send(request.body(Vec::new())).await?;
    Ok(status.as_u16())
}
