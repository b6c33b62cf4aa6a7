//! Charts from a repository and from an OCI registry, both on loopback.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine};
use kubetf_testkit::{LspClient, MockServer, tools, wait_until};
use serde_json::json;

use crate::{FILE, Shop, assert_has, codes, skips};

const PASSWORD: &str = "repository-hunter2";
const TYPO: &str = "values = [yamlencode({ replicaCont = 2 })]";

/// Moves the chart out of the project, and into an archive in the folder that is returned.
fn package(shop: &Shop) -> String {
    let folder = shop.project.home().join("served").display().to_string();
    shop.run("helm", &["package", "shop", "--destination", &folder]);
    std::fs::remove_dir_all(shop.project.path("shop")).unwrap();
    folder
}

fn repository(shop: &Shop, has_password: bool) -> MockServer {
    let folder = package(shop);
    shop.run("helm", &["repo", "index", &folder]);
    let header = format!("Basic {}", BASE64_STANDARD.encode(format!("user:{PASSWORD}")));
    MockServer::files(folder.into(), has_password.then_some(header))
}

fn write_release(shop: &Shop, repository: &str, version: &str, lines: &str) {
    let source =
        format!("repository = \"{repository}\"\n  chart = \"shop\"\n  version = \"{version}\"");
    shop.project.write(FILE, shop.block("shop", &format!("{TYPO}\n  {source}\n  {lines}")));
}

#[test]
fn fetch_downloads_from_a_repository_and_then_no_trust_or_network_is_needed() {
    let Some(shop) = Shop::new() else { return };
    let server = repository(&shop, true);
    let sign_in = format!("repository_username = \"user\"\n  repository_password = \"{PASSWORD}\"");
    write_release(&shop, &server.url, "1.0.0", &sign_in);

    assert_has(&skips(&shop.project.check(&[])), "run `kubetf fetch`");
    assert_has(&skips(&shop.project.check(&["--trust", "--offline"])), "run `kubetf fetch`");
    let untrusted = shop.project.kubetf(&["fetch"]);
    assert_eq!(untrusted.status, Some(0));
    assert_has(&untrusted.text(), "Left out the charts, since the folder is not trusted");
    assert_eq!(shop.project.kubetf(&["fetch", "--trust", "--offline"]).status, Some(2));
    assert!(server.requests().is_empty());

    let fetch = || shop.project.kubetf(&["fetch", "--trust"]).ok();
    assert_eq!(fetch(), "Downloaded the chart shop 1.0.0.\n");
    let requests = server.requests().len();
    assert_eq!(fetch(), "Nothing is missing.\n");
    assert_eq!(codes(&shop.project.check(&["--offline"])), ["unknown-value 5"]);
    assert_eq!(server.requests().len(), requests);
}

#[test]
fn a_download_that_fails_says_why_and_shows_no_password() {
    let Some(shop) = Shop::new() else { return };
    let server = repository(&shop, false);
    write_release(&shop, &server.url, "9.0.0", "");
    assert_eq!(codes(&shop.check()), ["chart 1"]);

    write_release(&shop, &server.url.replace("//", &format!("//user:{PASSWORD}@")), "1.0.0", "");
    let fetch = shop.project.kubetf(&["fetch", "--trust", "-v"]);
    assert_eq!(fetch.status, Some(2));
    assert_has(&fetch.stderr, "401");
    let report = shop.check();
    assert!(codes(&report).is_empty());
    assert!(!(fetch.text() + &report.text()).contains(PASSWORD));

    // A broken archive is not kept, so the next fetch tries again.
    write_release(&shop, &server.url, "1.0.0", "");
    let archive = shop.project.home().join("served/shop-1.0.0.tgz");
    let whole = std::fs::read(&archive).unwrap();
    shop.project.write(&archive, &whole[..300]);
    assert_has(&shop.project.kubetf(&["fetch", "--trust"]).stderr, "not a chart's .tgz archive");
    shop.project.write(&archive, whole);
    assert_has(&shop.project.kubetf(&["fetch", "--trust"]).ok(), "Downloaded");

    write_release(&shop, &server.url, "", "");
    assert_has(&shop.project.kubetf(&["fetch", "--trust"]).ok(), "has no exact `version`");
}

#[test]
fn an_archive_is_downloaded_by_its_url() {
    let Some(shop) = Shop::new() else { return };
    let url = repository(&shop, false).url;
    let lines = format!("{TYPO}\n  chart = \"{url}/shop-1.0.0.tgz\"");
    shop.project.write(FILE, shop.block("shop", &lines));
    assert_eq!(codes(&shop.check()), ["unknown-value 5"]);
}

#[test]
fn the_chart_that_a_plan_has_left_in_the_cache_of_helm_is_used() {
    let Some(shop) = Shop::new() else { return };
    write_release(&shop, &repository(&shop, false).url, "1.0.0", "");
    shop.project.terraform(&["init"]).ok();
    shop.project.terraform(&["plan"]).ok();
    assert_eq!(codes(&shop.project.check(&["--offline"])), ["unknown-value 5"]);
}

#[test]
fn the_editor_downloads_a_chart_and_opens_its_values() {
    let Some(shop) = Shop::new() else { return };
    write_release(&shop, &repository(&shop, false).url, "1.0.0", "");
    let mut client = shop.editor();
    client.wait_for_finding(FILE, "unknown-value");
    let fetched = client.execute("kubetf.fetch", json!({ "wait": true })).unwrap();
    assert_eq!(fetched["downloaded"], json!([]));

    client.take_action(FILE, "replicaCont", "Change to `replicaCount`");
    let definition = client.request_after("textDocument/definition", FILE, "replicaC")[0].take();
    let values = std::fs::read_to_string(LspClient::path_of(&definition["uri"])).unwrap();
    let line = definition["range"]["start"]["line"].as_u64().unwrap();
    assert_eq!(values.lines().nth(line as usize), Some("replicaCount: 1"));
}

/// A real OCI registry, which ends with the test.
struct Registry {
    process: Child,
    address: String,
}

impl Registry {
    fn start(shop: &Shop) -> Option<Registry> {
        let crane = tools::install("registry-tools", &["crane"])?.join("bin/crane");
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        let mut command = shop.project.command(crane);
        command.args(["registry", "serve", "--address", &address]).stderr(Stdio::null());
        let registry = Registry { process: command.spawn().unwrap(), address };
        wait_until("the registry listens", || TcpStream::connect(&registry.address).is_ok());
        Some(registry)
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

#[test]
fn fetch_downloads_from_an_oci_registry() {
    let Some(shop) = Shop::new() else { return };
    let Some(registry) = Registry::start(&shop) else { return };
    let url = format!("oci://{}/charts", registry.address);
    let archive = format!("{}/shop-1.0.0.tgz", package(&shop));
    shop.run("helm", &["push", "--plain-http", &archive, &url]);

    write_release(&shop, &url, "1.0.0", "");
    assert_has(&shop.project.kubetf(&["fetch", "--trust"]).ok(), "Downloaded the chart shop 1.0.0");
    assert_eq!(codes(&shop.project.check(&["--offline"])), ["unknown-value 5"]);

    write_release(&shop, &url, "9.0.0", "");
    assert_eq!(codes(&shop.check()), ["chart 1"]);
}
