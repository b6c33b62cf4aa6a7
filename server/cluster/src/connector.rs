//! Builds kube's client on connections of our own. kube's have other rules than Go's for proxies and
//! certificates, and leave Nagle's algorithm on, which holds up each first request for 40 ms.

use base64::prelude::{BASE64_STANDARD, Engine};
use http::Uri;
use hyper_rustls::{FixedServerNameResolver, HttpsConnectorBuilder};
use hyper_util::client::legacy::Builder;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::legacy::connect::{Connection, HttpConnector};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::client::ConfigExt;
use kube::{Client, Config};
use percent_encoding::percent_decode_str;
use rustls::ClientConfig;
use tower::{BoxError, Service, ServiceBuilder};
use tower_http::decompression::DecompressionLayer;
use url::{Position, Url};

use crate::transport::ClientError;

pub(crate) fn client(
    config: &Config,
    tls: ClientConfig,
    proxy: Option<&Url>,
) -> Result<Client, ClientError> {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    let Some(proxy) = proxy else { return client_on(tcp, config, tls) };

    let default_port =
        if proxy.scheme().starts_with("socks") && proxy.port().is_none() { ":1080" } else { "" };
    let host = &proxy[Position::BeforeHost..Position::AfterPort];
    let address = format!("{}://{host}{default_port}", proxy.scheme());
    let address: Uri = address.parse().map_err(|_| ClientError::InvalidProxy)?;
    let [user, password] = [proxy.username(), proxy.password().unwrap_or_default()]
        .map(|part| percent_decode_str(part).decode_utf8_lossy().into_owned());

    match proxy.scheme() {
        "socks5" | "socks5h" => {
            let mut socks = SocksV5::new(address, tcp);
            if !user.is_empty() {
                socks = socks.with_auth(user, password);
            }
            client_on(socks, config, tls)
        }
        "http" | "https" => {
            let to_proxy =
                HttpsConnectorBuilder::new().with_tls_config(tls.clone()).https_or_http();
            let mut tunnel = Tunnel::new(address, to_proxy.enable_http1().wrap_connector(tcp));
            if !user.is_empty() {
                let basic =
                    format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}")));
                tunnel = tunnel.with_auth(basic.try_into().map_err(|_| ClientError::InvalidProxy)?);
            }
            client_on(tunnel, config, tls)
        }
        _ => Err(ClientError::UnsupportedProxy),
    }
}

fn client_on<C>(connector: C, config: &Config, tls: ClientConfig) -> Result<Client, ClientError>
where
    C: Service<Uri> + Clone + Send + Sync + 'static,
    C::Response: Connection + hyper::rt::Read + hyper::rt::Write + Send + Unpin + 'static,
    C::Future: Send + 'static,
    C::Error: Into<BoxError>,
{
    let mut secure = HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http();
    if let Some(name) = config.tls_server_name.clone() {
        let name = name.try_into().map_err(|_| ClientError::InvalidServerName)?;
        secure = secure.with_server_name_resolver(FixedServerNameResolver::new(name));
    }
    let connector = secure.enable_http1().wrap_connector(connector);

    // kube's messages quote what a command has printed.
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .layer(DecompressionLayer::new().gzip(!config.disable_compression))
        .option_layer(config.auth_layer().map_err(|_| ClientError::Auth)?)
        .layer(config.extra_headers_layer().map_err(|_| ClientError::MalformedCredentials)?)
        .map_err(BoxError::from)
        .service(Builder::new(TokioExecutor::new()).pool_timer(TokioTimer::new()).build(connector));
    Ok(Client::new(service, &config.default_namespace))
}
