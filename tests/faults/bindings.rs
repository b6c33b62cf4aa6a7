//! Providers as teams write them, bound to real clusters.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};

use kubetf_testkit::ControlPlane;
use serde_json::json;

use crate::site::*;

#[test]
fn a_managed_clusters_host_is_matched_through_the_state() {
    let Some(mut site) = Site::shared() else { return };
    site.project.unset_env("KUBE_CONFIG_PATH");
    let server = site.plane.server();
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
        site.set_provider(&format!("host = {host}\ntoken = data.aws_eks_cluster_auth.main.token"));
        let keyword = if mode == "data" { "data" } else { "resource" };
        site.append(&format!(
            "{keyword} \"{cluster_type}\" \"main\" {{}}\ndata \"aws_eks_cluster_auth\" \"main\" {{}}\n"
        ));
        site.set_state(&[]);
        assert_eq!(site.codes(&[]), ["cluster"], "{cluster_type}");

        let token =
            recorded("data", "aws_eks_cluster_auth", "main", json!({ "token": "long-expired" }));
        site.set_state(&[recorded(mode, cluster_type, "main", attributes), token]);
        assert_eq!(site.codes(&[]), ["drift"], "{cluster_type}");
        assert_eq!(site.codes(&["--trust"]), ["drift"], "{cluster_type}");
    }
    let status = site.project.kubetf(&["status"]).ok();
    assert!(status.contains("admin") && status.contains("the provider's `host`"), "{status}");
}

#[test]
fn each_alias_is_checked_against_its_own_cluster() {
    let (Some(site), Some(other)) = (Site::shared(), spare_plane()) else { return };
    site.project.add_context("other", &other);
    other.kubectl(&["create", "configmap", "only-there", "-n", "default"]).ok();
    site.append("provider \"kubernetes\" {\nalias = \"other\"\nconfig_context = \"other\"\n}\n");
    site.append(&config_map("only-there", "default", "provider = kubernetes.other"));

    assert_eq!(site.codes(&[]), ["drift", "unmanaged-object"]);
    assert_eq!(site.codes(&["--context", "viewer"]), ["drift", "unmanaged-object"]);
    let status = site.project.kubetf(&["status"]).ok();
    assert!(status.contains(&site.plane.server()) && status.contains(&other.server()), "{status}");
}

#[test]
fn aliases_with_one_server_may_be_two_clusters() {
    let (Some(site), Some(other)) = (Site::shared(), spare_plane()) else { return };
    site.project.add_context("other", &other);
    let gateway = ["--server", &site.plane.server(), "--proxy-url", &tunnel_to(&other)];
    site.project.kubectl(&[&["config", "set-cluster", "other"], &gateway[..]].concat()).ok();
    other.kubectl(&["create", "namespace", &site.namespace]).ok();
    site.append(&settings_through("other", &site));

    for flags in [&[][..], &["--context", "admin"], &["--context", "other"]] {
        assert_eq!(site.codes(flags), ["drift"], "{flags:?}");
    }
    let client = site.edit(json!({}));
    expect(&client, &["drift"]);
    other.kubectl(&["create", "configmap", "settings", "-n", &site.namespace]).ok();
    expect(&client, &["drift", "unmanaged-object"]);
    assert_never_reported(&client, "duplicate-object");
}

#[test]
fn two_users_of_one_cluster_each_read_with_their_own_rights() {
    for (user, codes) in [
        ("viewer", &["drift", "duplicate-object"][..]),
        ("nobody", &["drift", "cluster", "duplicate-object"]),
    ] {
        let Some(site) = Site::shared() else { return };
        site.append(&settings_through(user, &site));
        assert_eq!(site.codes(&[]), codes, "{user}");
    }
}

/// A second resource for the site's ConfigMap, under an alias for this context.
fn settings_through(context: &str, site: &Site) -> String {
    let resource = config_map("settings", &site.namespace, "provider = kubernetes.second");
    let provider = format!(
        "provider \"kubernetes\" {{\nalias = \"second\"\nconfig_context = \"{context}\"\n}}\n"
    );
    provider + &resource.replacen("settings", "again", 1)
}

/// The URL of a proxy that leads to this plane, whichever server it is asked for.
fn tunnel_to(plane: &ControlPlane) -> String {
    let (listener, server) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), plane.server().replace("https://", ""));
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            BufReader::new(&client).lines().map_while(Result::ok).find(String::is_empty);
            let Ok(far) = client
                .write_all(b"HTTP/1.1 200 OK\r\n\r\n")
                .and_then(|()| TcpStream::connect(&server))
            else {
                continue;
            };
            for (mut from, mut to) in
                [(client.try_clone().unwrap(), far.try_clone().unwrap()), (far, client)]
            {
                std::thread::spawn(move || std::io::copy(&mut from, &mut to));
            }
        }
    });
    url
}

#[test]
fn explicit_credentials_need_no_kubeconfig() {
    let Some(mut site) = Site::shared() else { return };
    std::fs::remove_file(site.project.kubeconfig()).unwrap();
    site.project.unset_env("KUBE_CONFIG_PATH");
    let (server, token) = (site.plane.server(), site.plane.token("viewer"));
    let authority = site.project.read(site.plane.certificate_authority());
    site.project.write("ca.pem", &authority);
    site.set_provider(&format!(
        "host = \"{server}\"\ntoken = \"{token}\"\ncluster_ca_certificate = file(\"ca.pem\")"
    ));
    assert_eq!(site.codes(&["--trust"]), ["drift"]);

    site.set_provider("");
    for (name, value) in
        [("KUBE_HOST", server), ("KUBE_TOKEN", token), ("KUBE_CLUSTER_CA_CERT_DATA", authority)]
    {
        site.project.set_env(name, value);
    }
    assert_eq!(site.codes(&[]), ["drift"]);
}

#[test]
fn an_unbound_root_offers_the_users_contexts_and_remembers_the_choice() {
    let Some(mut site) = Site::shared() else { return };
    site.project.unset_env("KUBE_CONFIG_PATH");
    let mut client = site.edit(json!({}));
    expect(&client, &["cluster"]);
    assert_eq!(site.project.check(&["--require-cluster"]).status, Some(2));
    assert!(
        !site
            .plane
            .audit()
            .iter()
            .any(|it| it.is_from_kubetf() && it.uri.contains(&format!("/{}/", site.namespace)))
    );

    client.take_action(FILE, "provider ", "viewer");
    expect(&client, &["drift"]);
    assert_eq!(site.codes(&[]), ["drift"]);
}
