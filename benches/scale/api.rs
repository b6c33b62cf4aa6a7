//! Many requests at once through curl, since kubectl limits its own rate.

use std::io::Write;
use std::process::{Child, Command, Stdio};

use kubetf_testkit::ControlPlane;
use serde_json::{Value, json};

/// Applies each object at its API path, as the provider would.
pub fn apply_all(plane: &ControlPlane, objects: impl Iterator<Item = (String, Value)>) {
    let requests = objects.map(|(path, body)| (format!("{path}?fieldManager=Terraform"), body));
    let mut curl =
        patch_all(plane, "apply-patch+yaml", requests, &["--parallel", "--parallel-max", "8"]);
    assert!(curl.wait().unwrap().success(), "loading the cluster failed");
}

/// Starts to rewrite an object's status a hundred times a second, and stops by itself.
pub fn churn_status(plane: &ControlPlane, path: &str, seconds: usize) -> Child {
    let patch =
        |round| (format!("{path}/status"), json!({ "status": { "collisionCount": round + 1 } }));
    patch_all(plane, "merge-patch+json", (0..seconds * 100).map(patch), &["--rate", "100/s"])
}

fn patch_all(
    plane: &ControlPlane,
    kind: &str,
    requests: impl Iterator<Item = (String, Value)>,
    rate_options: &[&str],
) -> Child {
    let (server, token, authority) =
        (plane.server(), plane.token("admin"), plane.certificate_authority());
    let request = |(path, body): (String, Value)| {
        format!(
            "url = \"{server}{path}\"\nrequest = PATCH\nnoproxy = *\ncacert = {}\noauth2-bearer = {token}\nfail\n\
             header = \"Content-Type: application/{kind}\"\ndata-raw = {}\noutput = /dev/null\n",
            json!(authority),
            json!(body.to_string())
        )
    };
    let configuration = requests.map(request).collect::<Vec<_>>().join("next\n");
    let mut curl = Command::new("curl");
    let mut curl = curl
        .args(["--no-progress-meter", "--fail-early", "--config", "-"])
        .args(rate_options)
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    curl.stdin.take().unwrap().write_all(configuration.as_bytes()).unwrap();
    curl
}
