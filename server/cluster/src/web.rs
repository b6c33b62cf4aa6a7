//! Single requests to servers that are not API servers: an identity provider, or a state backend.

use std::time::Duration;

use http::{Request, StatusCode};
use kube::client::Body;
use tokio::time::timeout;
use url::{Position, Url};

use crate::api;
use crate::credentials;
use crate::endpoint::{Endpoint, Fields};
use crate::failure::root_cause;

pub(crate) const PATIENCE: Duration = Duration::from_secs(10);
const LONGEST_ANSWER: usize = 1 << 20;

/// A connection to the server of one URL.
pub(crate) struct Site {
    client: kube::Client,
    /// The URL's path and query.
    pub target: String,
}

impl Site {
    /// `trust` may name a certificate authority, as a kubeconfig's `cluster` does. Without one the
    /// system's count.
    pub async fn new(url: &str, mut trust: Fields) -> Result<Site, String> {
        let url = Url::parse(url).map_err(|_| "its address is not a URL")?;
        trust.insert("server".into(), url.origin().ascii_serialization().into());
        let config =
            credentials::configuration(&Endpoint { cluster: trust, ..Endpoint::default() })?;
        let target = url[Position::BeforePath..Position::AfterQuery].to_owned();
        Ok(Site { client: credentials::build(config).await?, target })
    }

    /// No error quotes the request or the answer.
    pub async fn send(
        &self,
        request: http::Result<Request<Vec<u8>>>,
    ) -> Result<(StatusCode, Vec<u8>), String> {
        let request = request.map_err(|_| "the request is malformed")?;
        let answer = timeout(PATIENCE, self.exchange(request)).await;
        answer.map_err(|_| format!("it did not answer within {} s", PATIENCE.as_secs()))?
    }

    async fn exchange(&self, request: Request<Vec<u8>>) -> Result<(StatusCode, Vec<u8>), String> {
        let response = self.client.send(request.map(Body::from)).await;
        let response =
            response.map_err(|error| format!("it cannot be reached: {}", root_cause(&error)))?;
        let (head, mut body) = response.into_parts();
        let mut bytes = Vec::new();
        while api::read_more(&mut body, &mut bytes, PATIENCE)
            .await
            .map_err(|_| "its answer broke off")?
        {
            if bytes.len() > LONGEST_ANSWER {
                return Err("its answer is over 1 MiB".into());
            }
        }
        Ok((head.status, bytes))
    }
}

/// The status with which a server answers a GET that carries a bearer token.
pub async fn status_of(url: &str, token: &str) -> Result<u16, String> {
    let site = Site::new(url, Fields::new()).await?;
    let request =
        Request::get(&site.target).header(http::header::AUTHORIZATION, format!("Bearer {token}"));
    let (status, _) = site.send(request.body(Vec::new())).await?;
    Ok(status.as_u16())
}
