//! Sends raw requests to the shared control plane, through `kubectl proxy`.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

use kubetf_kubernetes::{ApiResource, Catalog, Gvk, Json};
use kubetf_testkit::{ControlPlane, eventually, tools};

use crate::samples::{gvk_of, string_at};

pub struct Api {
    pub plane: &'static ControlPlane,
    pub namespace: String,
    proxy: Child,
    address: String,
    catalog: Catalog,
}

pub struct Response {
    pub code: u16,
    pub body: Json,
    pub warnings: Vec<String>,
}

impl Response {
    pub fn is_accepted(&self) -> bool {
        self.code < 300
    }

    pub fn message(&self) -> String {
        let message = self.body.get("message").and_then(Json::as_str).unwrap_or("accepted");
        message.chars().take(300).collect()
    }

    #[track_caller]
    pub fn accepted(self) -> Json {
        assert!(self.is_accepted(), "{}", self.body);
        self.body
    }
}

impl Api {
    /// Connects as an administrator, and creates a namespace for the test.
    pub fn open(name: &str) -> Option<Api> {
        Api::open_as(name, "admin")
    }

    pub fn open_as(name: &str, context: &str) -> Option<Api> {
        let plane = ControlPlane::shared()?;
        let namespace = plane.namespace(name);

        // The shell ends the proxy when its input closes, so that it cannot outlive even a test
        // that aborts.
        let mut command = Command::new("sh");
        command
            .args(["-c", r#""$@" & read -r _; kill $!"#, "sh"])
            .arg(tools::cluster()?.join("bin/kubectl"));
        command
            .args(["proxy", "--port=0", "--context", context, "--kubeconfig"])
            .arg(plane.kubeconfig());
        let mut proxy = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();

        // The proxy's first line ends with the address that it listens on.
        let line = BufReader::new(proxy.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let address = line.rsplit(' ').next().unwrap().to_owned();
        Some(Api { plane, namespace, proxy, address, catalog: Catalog::builtin().as_ref().clone() })
    }

    pub fn try_create(&self, object: &Json) -> Response {
        self.write("POST", object, "dryRun=All", "application/json")
    }

    pub fn create(&self, object: &Json) -> Response {
        self.write("POST", object, "fieldManager=creator", "application/json")
    }

    pub fn try_update(&self, object: &Json) -> Response {
        self.write("PUT", object, "dryRun=All", "application/json")
    }

    pub fn apply(&self, object: &Json, query: &str) -> Response {
        self.write("PATCH", object, query, "application/apply-patch+yaml")
    }

    pub fn patch(&self, object: &Json, subresource: &str, patch: &str) -> Json {
        let url = format!("{}{subresource}?fieldManager=patcher", self.object_url(object));
        self.send("PATCH", &url, "Content-Type: application/merge-patch+json", patch).accepted();
        self.get(object)
    }

    pub fn get(&self, object: &Json) -> Json {
        self.send("GET", &self.object_url(object), "Accept: application/json", "").accepted()
    }

    pub fn api_resource(&self, object: &Json) -> Arc<ApiResource> {
        let gvk = gvk_of(object);
        self.catalog.api_resource(&gvk).or_else(|| Catalog::builtin().api_resource(&gvk)).unwrap()
    }

    /// Creates the CRD, and returns its kind as the server publishes it.
    pub fn create_crd(&mut self, crd: &Json) -> Arc<ApiResource> {
        self.create(crd).accepted();
        let gvk = ApiResource::from_crd(crd)[0].gvk.clone();
        self.catalog = eventually("the CRD's schema", || self.load(&gvk));
        self.catalog.api_resource(&gvk).unwrap()
    }

    /// Returns the server's catalog with the schemas of one group, if those have this kind yet.
    pub fn load(&self, gvk: &Gvk) -> Option<Catalog> {
        const AGGREGATED: &str =
            "Accept: application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";

        let (_, core) = self.raw_request("GET", "/api", AGGREGATED, "");
        let (_, groups) = self.raw_request("GET", "/apis", AGGREGATED, "");
        let mut catalog =
            Catalog::discover(&[core.as_bytes(), groups.as_bytes()], Some(&self.catalog)).unwrap();

        let document = self.get_text(&format!("/openapi/v3{}", group_version_url(gvk)));
        catalog.add_schemas(&gvk.api_version(), document.as_bytes()).ok()?;
        catalog.api_resource(gvk)?;
        Some(catalog)
    }

    pub fn get_text(&self, url: &str) -> String {
        let (_, body) = self.raw_request("GET", url, "Accept: application/json", "");
        body
    }

    fn write(&self, method: &str, object: &Json, query: &str, content_type: &str) -> Response {
        let url =
            if method == "POST" { self.collection_url(object) } else { self.object_url(object) };
        let header = format!("Content-Type: {content_type}");
        self.send(method, &format!("{url}?{query}"), &header, &object.to_string())
    }

    fn object_url(&self, object: &Json) -> String {
        format!("{}/{}", self.collection_url(object), string_at(object, "metadata.name"))
    }

    fn collection_url(&self, object: &Json) -> String {
        let resource = self.api_resource(object);
        let mut url = group_version_url(&resource.gvk);
        if resource.namespaced {
            let namespace = object.at_dotted("metadata.namespace").and_then(Json::as_str);
            url += &format!("/namespaces/{}", namespace.unwrap_or(&self.namespace));
        }
        format!("{url}/{}", resource.plural)
    }

    fn send(&self, method: &str, url: &str, header: &str, body: &str) -> Response {
        let (head, body) = self.raw_request(method, url, header, body);
        let warnings = head.lines().filter_map(|line| line.strip_prefix("Warning: 299 - "));
        Response {
            code: head.split(' ').nth(1).unwrap().parse().unwrap(),
            body: serde_json::from_str(&body).unwrap_or_else(|_| body.as_str().into()),
            warnings: warnings.map(|quoted| serde_json::from_str(quoted).unwrap()).collect(),
        }
    }

    /// Returns the response's head and body. With HTTP/1.0, the body is not chunked and ends with
    /// the connection.
    fn raw_request(&self, method: &str, url: &str, header: &str, body: &str) -> (String, String) {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        let length = body.len();
        let request = format!(
            "{method} {url} HTTP/1.0\r\nHost: localhost\r\n{header}\r\n\
             Content-Length: {length}\r\n\r\n{body}"
        );
        stream.write_all(request.as_bytes()).unwrap();

        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        let (head, body) = response.split_once("\r\n\r\n").unwrap();
        (head.to_owned(), body.to_owned())
    }
}

/// Repeats the request until it is rejected, since a new policy or schema takes effect late.
pub fn wait_for_rejection(request: impl Fn() -> Response) {
    eventually("the server to reject the request", || {
        if request().is_accepted() { None } else { Some(()) }
    });
}

fn group_version_url(gvk: &Gvk) -> String {
    format!("/{}/{}", if gvk.group.is_empty() { "api" } else { "apis" }, gvk.api_version())
}

impl Drop for Api {
    fn drop(&mut self) {
        // `wait` first closes the shell's input, which ends the proxy.
        self.proxy.wait().unwrap();
    }
}
