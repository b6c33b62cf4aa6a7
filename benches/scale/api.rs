//! Sends many requests through curl, because kubectl limits its own request rate.

use std::io::Write;
use std::process::{Child, Command, Stdio};

use kubetf_testkit::ControlPlane;
use serde_json::{Value, json};

/// Applies each object at its API path, as the provider would.
pub fn apply_all(plane: &ControlPlane, objects: impl Iterator<Item = (String, Value)>) {
    apply_all_as(plane, "Terraform", objects);
}

pub fn apply_all_as(
    plane: &ControlPlane,
    manager: &str,
    objects: impl Iterator<Item = (String, Value)>,
) {
    let requests = objects.map(|(path, body)| (format!("{path}?fieldManager={manager}"), body));
    let mut curl =
        patch_all(plane, "apply-patch+yaml", requests, &["--parallel", "--parallel-max", "8"]);
    assert!(curl.wait().unwrap().success(), "loading the cluster failed");
}

/// Starts to rewrite an object's status a hundred times a second, in a process that exits after
/// `seconds`.
pub fn churn_status(plane: &ControlPlane, path: &str, seconds: usize) -> Child {
    let patches = (1..=seconds * 100)
        .map(|round| (format!("{path}/status"), json!({ "status": { "collisionCount": round } })));
    patch_all(plane, "merge-patch+json", patches, &["--rate", "100/s"])
}

fn patch_all(
    plane: &ControlPlane,
    patch_type: &str,
    requests: impl Iterator<Item = (String, Value)>,
    rate_options: &[&str],
) -> Child {
    let server = plane.server();
    let token = plane.token("admin");
    let authority = plane.certificate_authority();
    let mut sections = Vec::new();
    for (path, body) in requests {
        sections.push(format!(
            "url = \"{server}{path}\"\nrequest = PATCH\nnoproxy = *\ncacert = {}\n\
             oauth2-bearer = {token}\nfail\nheader = \"Content-Type: application/{patch_type}\"\n\
             data-raw = {}\noutput = /dev/null\n",
            json!(authority),
            json!(body.to_string())
        ));
    }
    let configuration = sections.join("next\n");

    let mut curl = Command::new("curl")
        .args(["--no-progress-meter", "--fail-early", "--config", "-"])
        .args(rate_options)
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    curl.stdin.take().unwrap().write_all(configuration.as_bytes()).unwrap();
    curl
}
