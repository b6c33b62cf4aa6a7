//! Measures `kubetf import` on a namespace of 1,000 objects.

use kubetf_testkit::{ControlPlane, Project};
use serde_json::{Value, json};

use crate::api;
use crate::measure::{self, Samples, ms, time};

const APPLICATIONS: usize = 250;

pub fn run(plane: &ControlPlane) {
    let project = Project::on(plane);
    let namespace = plane.namespace("adopted");
    api::apply_all_as(
        plane,
        "kubectl",
        (0..APPLICATIONS).flat_map(|index| application(&namespace, index)),
    );

    measure::print_header(&["`import` of 1,000 objects with empty caches, median of 5", "Time"]);
    for style in ["typed", "manifest"] {
        let samples = Samples::of(5, |_| {
            _ = std::fs::remove_dir_all(project.home().join(".cache/kubetf"));
            time(|| {
                let text = project.kubetf(&["import", "-n", &namespace, "--as", style]).ok();
                assert_eq!(text.matches("\nimport {").count(), 4 * APPLICATIONS + 1);
            })
        });
        println!("| `--as {style}` | {} |", ms(samples.median()));
    }
}

/// A Deployment with its Service, ConfigMap and Secret, each with its path in the API.
fn application(namespace: &str, index: usize) -> [(String, Value); 4] {
    let name = format!("app-{index}");
    let labels = json!({ "app": name });
    let container = json!({
        "name": "app",
        "image": "shop/app:1.4",
        "ports": [{ "name": "http", "containerPort": 8080 }],
        "envFrom": [{ "configMapRef": { "name": name } }, { "secretRef": { "name": name } }],
        "resources": { "limits": { "cpu": "500m", "memory": "256Mi" } },
    });
    let template =
        json!({ "metadata": { "labels": labels }, "spec": { "containers": [container] } });
    [
        ("apis/apps/v1", "Deployment", "spec", json!({ "selector": { "matchLabels": labels }, "template": template })),
        ("api/v1", "Service", "spec", json!({ "clusterIP": "None", "selector": labels, "ports": [{ "port": 80 }] })),
        ("api/v1", "ConfigMap", "data", json!({ "level": "info" })),
        ("api/v1", "Secret", "stringData", json!({ "password": "secret" })),
    ]
    .map(|(group, kind, key, content)| {
        let path = format!("/{group}/namespaces/{namespace}/{}s/{name}", kind.to_lowercase());
        let api_version = group.split_once('/').unwrap().1;
        (path, json!({ "apiVersion": api_version, "kind": kind, "metadata": { "name": name }, key: content }))
    })
}
