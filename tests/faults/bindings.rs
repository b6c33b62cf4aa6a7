//! How common forms of provider configuration are bound to real clusters.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};

use kubetf_testkit::ControlPlane;
use serde_json::json;

use crate::fixture::*;

#[test]
fn the_host_of_a_managed_cluster_is_read_from_the_state() {
    let Some(mut fixture) = Fixture::shared() else { return };
    fixture.project.unset_env("KUBE_CONFIG_PATH");
    let server = fixture.plane.server();
    let address = server.trim_start_matches("https://");
    let clouds = [
        (
            "data",
            "aws_eks_cluster",
            json!({ "endpoint": server }),
            "data.aws_eks_cluster.main.endpoint",
        ),
        (
            "managed",
            "google_container_cluster",
            json!({ "endpoint": address }),
            "\"https://${google_container_cluster.main.endpoint}\"",
        ),
        (
            "managed",
            "azurerm_kubernetes_cluster",
            json!({ "kube_config": [{ "host": server }] }),
            "azurerm_kubernetes_cluster.main.kube_config.0.host",
        ),
    ];
    for (mode, cluster_type, attributes, host) in clouds {
        fixture
            .set_provider(&format!("host = {host}\ntoken = data.aws_eks_cluster_auth.main.token"));
        let keyword = if mode == "data" { "data" } else { "resource" };
        fixture.append(&format!(
            "{keyword} \"{cluster_type}\" \"main\" {{}}\n\
             data \"aws_eks_cluster_auth\" \"main\" {{}}\n"
        ));
        fixture.set_state(&[]);
        assert_eq!(fixture.check_codes(&[]), ["cluster"], "{cluster_type}");

        let token = state_resource(
            "data",
            "aws_eks_cluster_auth",
            "main",
            json!({ "token": "long-expired" }),
        );
        fixture.set_state(&[state_resource(mode, cluster_type, "main", attributes), token]);
        assert_eq!(fixture.check_codes(&[]), ["drift"], "{cluster_type}");
        assert_eq!(fixture.check_codes(&["--trust"]), ["drift"], "{cluster_type}");
    }
    let status = fixture.project.kubetf(&["status"]).ok();
    assert!(status.contains("admin") && status.contains("the provider's `host`"), "{status}");
}

#[test]
fn each_alias_is_checked_against_its_own_cluster() {
    let (Some(fixture), Some(other)) = (Fixture::shared(), spare_plane()) else { return };
    fixture.project.add_context("other", &other);
    other.kubectl(&["create", "configmap", "only-there", "-n", "default"]).ok();
    fixture.append("provider \"kubernetes\" {\nalias = \"other\"\nconfig_context = \"other\"\n}\n");
    fixture.append(&config_map("only-there", "default", "provider = kubernetes.other"));

    assert_eq!(fixture.check_codes(&[]), ["drift", "unmanaged-object"]);
    assert_eq!(fixture.check_codes(&["--context", "viewer"]), ["drift", "unmanaged-object"]);
    let status = fixture.project.kubetf(&["status"]).ok();
    assert!(
        status.contains(&fixture.plane.server()) && status.contains(&other.server()),
        "{status}"
    );
}

#[test]
fn aliases_with_one_server_may_be_two_clusters() {
    let (Some(fixture), Some(other)) = (Fixture::shared(), spare_plane()) else { return };
    fixture.project.add_context("other", &other);
    let gateway = ["--server", &fixture.plane.server(), "--proxy-url", &tunnel_to(&other)];
    fixture.project.kubectl(&[&["config", "set-cluster", "other"], &gateway[..]].concat()).ok();
    other.kubectl(&["create", "namespace", &fixture.namespace]).ok();
    fixture.append(&duplicate_under_alias("other", &fixture));

    for flags in [&[][..], &["--context", "admin"], &["--context", "other"]] {
        assert_eq!(fixture.check_codes(flags), ["drift"], "{flags:?}");
    }
    let client = fixture.open_editor(json!({}));
    wait_for_codes(&client, &["drift"]);
    other.kubectl(&["create", "configmap", "settings", "-n", &fixture.namespace]).ok();
    wait_for_codes(&client, &["drift", "unmanaged-object"]);
    assert_never_reported(&client, "duplicate-object");
}

#[test]
fn two_users_of_one_cluster_each_read_with_their_own_rights() {
    for (user, codes) in [
        ("viewer", &["drift", "duplicate-object"][..]),
        ("nobody", &["drift", "cluster", "duplicate-object"]),
    ] {
        let Some(fixture) = Fixture::shared() else { return };
        fixture.append(&duplicate_under_alias(user, &fixture));
        assert_eq!(fixture.check_codes(&[]), codes, "{user}");
    }
}

/// A second resource for the fixture's ConfigMap, under an alias for this context.
fn duplicate_under_alias(context: &str, fixture: &Fixture) -> String {
    let resource = config_map("settings", &fixture.namespace, "provider = kubernetes.second");
    let provider = format!(
        "provider \"kubernetes\" {{\nalias = \"second\"\nconfig_context = \"{context}\"\n}}\n"
    );
    provider + &resource.replacen("settings", "again", 1)
}

/// Starts an HTTP proxy that tunnels every connection to this control plane, and returns its URL.
fn tunnel_to(plane: &ControlPlane) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let server = plane.server().replace("https://", "");
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            // The `CONNECT` request is read up to its blank line, and ignored.
            BufReader::new(&client).lines().map_while(Result::ok).find(String::is_empty);
            let Ok(upstream) = client
                .write_all(b"HTTP/1.1 200 OK\r\n\r\n")
                .and_then(|()| TcpStream::connect(&server))
            else {
                continue;
            };
            for (mut from, mut to) in
                [(client.try_clone().unwrap(), upstream.try_clone().unwrap()), (upstream, client)]
            {
                std::thread::spawn(move || std::io::copy(&mut from, &mut to));
            }
        }
    });
    url
}

#[test]
fn explicit_credentials_need_no_kubeconfig() {
    let Some(mut fixture) = Fixture::shared() else { return };
    std::fs::remove_file(fixture.project.kubeconfig()).unwrap();
    fixture.project.unset_env("KUBE_CONFIG_PATH");
    let server = fixture.plane.server();
    let token = fixture.plane.token("viewer");
    let authority = fixture.project.read(fixture.plane.certificate_authority());
    fixture.project.write("ca.pem", &authority);
    fixture.set_provider(&format!(
        "host = \"{server}\"\ntoken = \"{token}\"\ncluster_ca_certificate = file(\"ca.pem\")"
    ));
    assert_eq!(fixture.check_codes(&["--trust"]), ["drift"]);

    fixture.set_provider("");
    for (name, value) in
        [("KUBE_HOST", server), ("KUBE_TOKEN", token), ("KUBE_CLUSTER_CA_CERT_DATA", authority)]
    {
        fixture.project.set_env(name, value);
    }
    assert_eq!(fixture.check_codes(&[]), ["drift"]);
}

#[test]
fn an_unbound_root_offers_the_users_contexts_and_remembers_the_choice() {
    let Some(mut fixture) = Fixture::shared() else { return };
    fixture.project.unset_env("KUBE_CONFIG_PATH");
    let mut client = fixture.open_editor(json!({}));
    wait_for_codes(&client, &["cluster"]);
    assert_eq!(fixture.project.check(&["--require-cluster"]).status, Some(2));
    assert!(
        !fixture.plane.audit().iter().any(|event| event.is_from_kubetf()
            && event.uri.contains(&format!("/{}/", fixture.namespace)))
    );

    client.take_action(FILE, "provider ", "viewer");
    wait_for_codes(&client, &["drift"]);
    assert_eq!(fixture.check_codes(&[]), ["drift"]);
}
