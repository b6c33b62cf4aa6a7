//! A scripted HTTP server on loopback, for services that tests cannot run, such as identity
//! providers and cloud APIs.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use rustls::crypto::ring;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use crate::control_plane::ControlPlane;

/// A mock server keeps serving until the test process ends.
pub struct MockServer {
    pub port: u16,
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    /// The path, including the query.
    pub path: String,
    headers: Vec<(String, String)>,
    pub body: String,
}

/// A status and a JSON body.
pub type Response = (u16, String);

type Handler = dyn Fn(&Request) -> (u16, Vec<u8>) + Send + Sync;

impl MockServer {
    pub fn http(handler: impl Fn(&Request) -> Response + Send + Sync + 'static) -> MockServer {
        MockServer::start(None, with_bytes(handler))
    }

    /// Serves the files of a folder. With `authorization`, a request must have that header.
    pub fn files(folder: PathBuf, authorization: Option<String>) -> MockServer {
        let handler = move |request: &Request| {
            if request.header("authorization") != authorization.as_deref() {
                return (401, Vec::new());
            }
            match std::fs::read(folder.join(request.path.trim_start_matches('/'))) {
                Ok(bytes) => (200, bytes),
                Err(_) => (404, Vec::new()),
            }
        };
        MockServer::start(None, Arc::new(handler))
    }

    /// Serves HTTPS with the API server's certificate, which
    /// [`ControlPlane::certificate_authority`] vouches for.
    pub fn https(
        plane: &ControlPlane,
        handler: impl Fn(&Request) -> Response + Send + Sync + 'static,
    ) -> MockServer {
        let chain = CertificateDer::pem_file_iter(plane.certificate_authority())
            .unwrap()
            .map(Result::unwrap)
            .collect();
        let key = PrivateKeyDer::from_pem_file(plane.certificate_authority().with_extension("key"))
            .unwrap();
        #[allow(deprecated, reason = "ring is the provider that kube brings")]
        let builder = ServerConfig::builder_with_provider(Arc::new(ring::default_provider()));
        let builder = builder.with_safe_default_protocol_versions().unwrap();
        let config = builder.with_no_client_auth().with_single_cert(chain, key).unwrap();
        MockServer::start(Some(Arc::new(config)), with_bytes(handler))
    }

    fn start(tls: Option<Arc<ServerConfig>>, handler: Arc<Handler>) -> MockServer {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let url = format!("{}://127.0.0.1:{port}", if tls.is_some() { "https" } else { "http" });
        let requests = Arc::new(Mutex::new(Vec::new()));
        let log = requests.clone();
        let logged: Arc<Handler> = Arc::new(move |request| {
            log.lock().unwrap().push(request.clone());
            handler(request)
        });
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let tls = tls.clone();
                let handler = logged.clone();
                std::thread::spawn(move || accept(stream, tls, &*handler));
            }
        });
        MockServer { port, url, requests }
    }

    /// Returns every request so far, oldest first.
    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    pub fn writes(&self) -> Vec<Request> {
        self.requests()
            .into_iter()
            .filter(|request| !matches!(request.method.as_str(), "GET" | "HEAD"))
            .collect()
    }
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers
            .iter()
            .find(|(key, _)| key.eq_ignore_ascii_case(name))
            .map(|(_, value)| value.as_str())
    }

    /// A field of a form in the body.
    pub fn field(&self, name: &str) -> Option<String> {
        let mut fields = url::form_urlencoded::parse(self.body.as_bytes());
        fields.find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
    }
}

fn with_bytes(handler: impl Fn(&Request) -> Response + Send + Sync + 'static) -> Arc<Handler> {
    Arc::new(move |request| {
        let (status, body) = handler(request);
        (status, body.into_bytes())
    })
}

fn accept(stream: TcpStream, tls: Option<Arc<ServerConfig>>, handler: &Handler) -> Option<()> {
    match tls {
        Some(config) => {
            respond(StreamOwned::new(ServerConnection::new(config).unwrap(), stream), handler)
        }
        None => respond(stream, handler),
    }
}

/// Answers one request. Returns `None` if the client disconnects first.
fn respond(stream: impl Read + Write, handler: &Handler) -> Option<()> {
    let mut reader = BufReader::new(stream);
    let mut lines =
        reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let start = lines.next()?;
    let mut words = start.split(' ').map(String::from);
    let headers = lines
        .filter_map(|line| line.split_once(": ").map(|(key, value)| (key.into(), value.into())))
        .collect();
    let mut request =
        Request { method: words.next()?, path: words.next()?, headers, body: String::new() };
    let length = request.header("content-length").map_or(0, |length| length.parse().unwrap());
    reader.by_ref().take(length).read_to_string(&mut request.body).ok()?;

    let (status, body) = handler(&request);
    // Terraform asks HCP Terraform for its version in a header.
    let headers = "Content-Type: application/json\r\nTFP-API-Version: 2.6\r\nConnection: close";
    let stream = reader.get_mut();
    write!(stream, "HTTP/1.1 {status} -\r\n{headers}\r\nContent-Length: {}\r\n\r\n", body.len())
        .ok()?;
    stream.write_all(&body).ok()?;
    stream.flush().ok()
}
