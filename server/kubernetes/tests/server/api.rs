//! Raw requests to the shared control plane, through `kubectl proxy`.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

use kubetf_kubernetes::{ApiResource, Catalog, Gvk, Json};
use kubetf_testkit::{ControlPlane, eventually, tools};

use crate::samples::gvk_of;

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
        self.body
            .get("message")
            .and_then(Json::as_str)
            .unwrap_or("accepted")
            .chars()
            .take(300)
            .collect()
    }

    #[track_caller]
    pub fn accepted(self) -> Json {
        assert!(self.is_accepted(), "{}", self.body);
        self.body
    }
}

impl Api {
    /// With a namespace of its own.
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
        let url = format!("{}{subresource}?fieldManager=patcher", self.url(object, true));
        self.send("PATCH", &url, "Content-Type: application/merge-patch+json", patch).accepted();
        self.get(object)
    }

    pub fn get(&self, object: &Json) -> Json {
        self.send("GET", &self.url(object, true), "Accept: application/json", "").accepted()
    }

    pub fn api_resource(&self, object: &Json) -> Arc<ApiResource> {
        self.catalog.api_resource(&gvk_of(object)).unwrap()
    }

    /// Creates the CRD, and learns its kind as the server publishes it.
    pub fn create_crd(&mut self, crd: &Json) -> Arc<ApiResource> {
        self.create(crd).accepted();
        let gvk = ApiResource::from_crd(crd)[0].gvk.clone();
        self.catalog = eventually("the CRD's schema", || self.load(&gvk));
        self.catalog.api_resource(&gvk).unwrap()
    }

    /// The server's catalog with the schemas of one group, once they hold this kind.
    pub fn load(&self, gvk: &Gvk) -> Option<Catalog> {
        const DISCOVERY: &str =
            "Accept: application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";
        let [core, groups] =
            ["/api", "/apis"].map(|url| self.raw_request("GET", url, DISCOVERY, "").1);
        let mut catalog =
            Catalog::discover(&[core.as_bytes(), groups.as_bytes()], Some(&self.catalog)).unwrap();
        let (_, document) = self.raw_request(
            "GET",
            &format!("/openapi/v3{}", prefix(gvk)),
            "Accept: application/json",
            "",
        );
        catalog.add_schemas(&gvk.api_version(), document.as_bytes()).ok()?;
        catalog.api_resource(gvk).map(|_| catalog)
    }

    fn write(&self, method: &str, object: &Json, query: &str, content_type: &str) -> Response {
        let url = format!("{}?{query}", self.url(object, method != "POST"));
        self.send(method, &url, &format!("Content-Type: {content_type}"), &object.to_string())
    }

    fn url(&self, object: &Json, is_named: bool) -> String {
        let kind = self.api_resource(object);
        let text = |path| object.at_dotted(path).and_then(Json::as_str);
        let namespace = text("metadata.namespace").unwrap_or(&self.namespace);
        let scope =
            if kind.namespaced { format!("/namespaces/{namespace}") } else { String::new() };
        let name = text("metadata.name")
            .filter(|_| is_named)
            .map(|name| format!("/{name}"))
            .unwrap_or_default();
        format!("{}{scope}/{}{name}", prefix(&kind.gvk), kind.plural)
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

    /// HTTP/1.0, so that the answer is not chunked and ends with the connection.
    pub fn raw_request(
        &self,
        method: &str,
        url: &str,
        header: &str,
        body: &str,
    ) -> (String, String) {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        let length = body.len();
        let request = format!(
            "{method} {url} HTTP/1.0\r\nHost: localhost\r\n{header}\r\nContent-Length: {length}\r\n\r\n{body}"
        );
        stream.write_all(request.as_bytes()).unwrap();
        let mut answer = String::new();
        stream.read_to_string(&mut answer).unwrap();
        let (head, body) = answer.split_once("\r\n\r\n").unwrap();
        (head.to_owned(), body.to_owned())
    }
}

fn prefix(gvk: &Gvk) -> String {
    format!("/{}/{}", if gvk.group.is_empty() { "api" } else { "apis" }, gvk.api_version())
}

impl Drop for Api {
    fn drop(&mut self) {
        // Waiting closes its input.
        self.proxy.wait().unwrap();
    }
}
