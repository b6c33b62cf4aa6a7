//! kubetf must connect wherever kubectl does, and nowhere else.

use std::io::{BufRead, BufReader, Write, copy};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};

use base64::prelude::{BASE64_STANDARD, Engine};
use kubetf_testkit::MockServer;
use serde_json::{Value, json};

use crate::fixture::*;

#[track_caller]
fn assert_both_connect(fixture: &Fixture<'_>, kubeconfig: impl AsRef<[u8]>) {
    fixture.project.write(fixture.project.kubeconfig(), kubeconfig);
    fixture.project.kubectl(&["get", "--raw", "/api"]).ok();
    assert_eq!(fixture.check_codes(&["--require-cluster"]), ["drift"]);
}

fn admin_kubeconfig(fixture: &Fixture<'_>) -> Value {
    let user = json!({ "token": fixture.plane.token("admin") });
    fixture.kubeconfig(&fixture.plane.server(), user).parse().unwrap()
}

#[test]
fn a_kubeconfig_may_be_as_untidy_as_kubectl_allows() {
    let Some(fixture) = Fixture::shared() else { return };
    let authority =
        BASE64_STANDARD.encode(std::fs::read(fixture.plane.certificate_authority()).unwrap());
    let wrapped: Vec<_> = authority.as_bytes().chunks(76).map(String::from_utf8_lossy).collect();
    let text = format!(
        "\u{feff}current-context: old
current-context: only
preferences: null
clusters:
- name: only
  cluster:
    server: https://127.0.0.1:1
    server: {}
    certificate-authority-data: |
      {}
contexts:
- {{name: no-cluster, context: {{namespace: shop}}}}
- {{name: empty}}
- {{name: only, context: {{cluster: only, user: only, namespace: ''}}}}
users:
- {{name: nobody, user: null}}
- {{name: only, user: {{token: {}, client-certificate-data: ''}}}}
",
        fixture.plane.server(),
        wrapped.join("\n      "),
        fixture.plane.token("admin")
    );
    assert_both_connect(&fixture, &text);
    assert_both_connect(&fixture, text.replace('\n', "\r\n"));
}

#[test]
fn a_plugin_may_print_empty_certificate_fields_and_ask_for_the_cluster() {
    let Some(fixture) = Fixture::shared() else { return };
    let api_version = "client.authentication.k8s.io/v1beta1";
    let token = fixture.plane.token("admin");
    let status = json!({ "token": token, "clientCertificateData": "", "clientKeyData": "" });
    let credential =
        json!({ "apiVersion": api_version, "kind": "ExecCredential", "status": status });
    let script = format!(
        "echo \"$KUBERNETES_EXEC_INFO\" | grep -q certificate-authority-data && echo '{credential}'"
    );
    let plugin = fixture.project.write_script(fixture.project.home().join("plugin"), &script);
    let exec = json!({ "apiVersion": api_version, "command": plugin, "provideClusterInfo": true });
    assert_both_connect(
        &fixture,
        fixture.kubeconfig(&fixture.plane.server(), json!({ "exec": exec })),
    );
}

#[test]
fn a_proxy_from_the_environment_is_not_used_for_loopback() {
    let Some(mut fixture) = Fixture::shared() else { return };
    let proxy = MockServer::http(|_| (403, String::new()));
    fixture.project.set_env("HTTPS_PROXY", proxy.url.trim_start_matches("http://"));
    fixture.project.set_env("NO_PROXY", "example.com,");
    assert_both_connect(&fixture, admin_kubeconfig(&fixture).to_string());
    assert!(proxy.requests().is_empty());
}

#[test]
fn the_kubeconfigs_own_proxy_is_used_whatever_no_proxy_says() {
    let Some(mut fixture) = Fixture::shared() else { return };
    fixture.project.set_env("NO_PROXY", "127.0.0.0/8");
    let proxy = tunnel_to(fixture.plane.server().trim_start_matches("https://").to_owned());
    let mut kubeconfig = admin_kubeconfig(&fixture);
    kubeconfig["clusters"][0]["cluster"]["server"] = "https://127.0.0.1:1".into();
    kubeconfig["clusters"][0]["cluster"]["proxy-url"] = format!("http://me:p%40ss@{proxy}").into();
    assert_both_connect(&fixture, kubeconfig.to_string());
}

/// Starts a proxy that wants a password, and leads every tunnel to `target`. Returns its address.
fn tunnel_to(target: String) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let lines = BufReader::new(&client).lines().map_while(Result::ok);
            let head: String = lines.take_while(|line| !line.is_empty()).collect();
            if !head.contains(&BASE64_STANDARD.encode("me:p@ss")) {
                continue;
            }
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
            let server = TcpStream::connect(&target).unwrap();
            for (from, to) in [(&client, &server), (&server, &client)] {
                let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
                std::thread::spawn(move || copy(&mut from, &mut to));
            }
        }
    });
    address
}

#[test]
fn a_list_whose_continue_token_has_expired_starts_again() {
    let Some(fixture) = Fixture::shared() else { return };
    for index in 0..40 {
        fixture.append(&config_map(&format!("more{index}"), &fixture.namespace, ""));
    }
    let (plane, has_paged) = (fixture.plane, AtomicBool::new(false));
    let gateway = MockServer::http(move |request| {
        let is_list = request.path.contains("/configmaps?");
        if request.path.contains("continue=old") {
            return (410, json!({ "kind": "Status", "reason": "Expired" }).to_string());
        }
        if is_list && !has_paged.swap(true, Ordering::Relaxed) {
            return (200, json!({ "metadata": { "continue": "old" }, "items": [] }).to_string());
        }
        let answer = plane.kubectl(&["get", "--raw", &request.path]);
        (if answer.status == Some(0) { 200 } else { 404 }, answer.stdout)
    });
    fixture
        .project
        .write(fixture.project.kubeconfig(), fixture.kubeconfig(&gateway.url, json!({})));

    assert_eq!(fixture.check_codes(&["--no-dry-run"]), ["drift"]);
    assert!(gateway.requests().iter().any(|request| request.path.contains("continue=old")));
}
