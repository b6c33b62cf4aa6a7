//! Applies configurations with the real providers, and compares what kubetf says about them with
//! the outcome.

use std::collections::BTreeSet;

use kubetf_testkit::{ControlPlane, Project};
use serde_json::{Value, json};

#[test]
fn render_agrees_with_the_cluster_and_check_is_silent() {
    let Some(plane) = ControlPlane::shared() else { return };
    let project = Project::on(plane);
    project.copy_from("tests/families/configuration");
    plane.apply("installer", &project.read("existing.yaml"));
    project.terraform(&["init"]).ok();
    let before = project.check(&["--require-cluster"]);
    assert_eq!(before.status, Some(0), "{}", before.text());

    project.terraform(&["apply", "-no-color", "-auto-approve"]).ok();
    project.terraform(&["plan", "-no-color", "-detailed-exitcode"]).ok();

    let rendered = project.kubetf(&["render", "--format=json", "--show-secrets"]).json();
    let rendered = rendered.as_array().unwrap();
    let listed = project.terraform(&["state", "list"]).ok();
    let mut addresses: Vec<_> =
        rendered.iter().map(|entry| entry["address"].as_str().unwrap()).collect();
    let mut applied: Vec<_> =
        listed.lines().filter(|address| !address.starts_with("data.")).collect();
    addresses.sort_unstable();
    applied.sort_unstable();
    assert_eq!(addresses, applied);
    for (entry, live) in rendered.iter().zip(kubectl(plane, &["get"], rendered)) {
        assert_eq!(entry["unknown"], json!([]), "{}", entry["address"]);
        assert_subset(&live, &entry["object"], entry["address"].as_str().unwrap());
    }

    // In the other direction, replacing a live object with the rendered one loses nothing that the
    // provider sent.
    let replaceable: Vec<_> =
        rendered.iter().filter(|entry| can_be_replaced(entry)).cloned().collect();
    let replaced = kubectl(plane, &["replace", "--dry-run=server"], &replaceable);
    for (mut live, replaced) in kubectl(plane, &["get"], &replaceable).into_iter().zip(replaced) {
        let name = format!("{} {}", live["kind"], live["metadata"]["name"]);
        live.as_object_mut().unwrap().retain(|key, _| key != "metadata" && key != "status");
        assert_subset(&replaced, &live, &name);
    }

    let after = project.check(&["--require-cluster"]);
    // No node runs the pods, so nothing becomes healthy. The Endpoints kind is deprecated.
    let mut findings = after.findings();
    findings.retain(|finding| finding["code"] != "unhealthy" && finding["code"] != "deprecated");
    assert_eq!(findings, Vec::<Value>::new());
    let after = after.json();
    assert_eq!((&after["checked"], &after["skipped"]), (&json!(rendered.len()), &json!([])));
}

#[test]
fn typed_resources_that_never_converge_are_known_before_the_first_apply() {
    let Some(plane) = ControlPlane::shared() else { return };
    let project = Project::on(plane);
    project.copy_from("tests/families/quirks").terraform(&["init"]).ok();
    let reported = || {
        let findings = project.check(&["--require-cluster"]).errors_and_warnings();
        let mut addresses = BTreeSet::new();
        for finding in findings {
            assert_eq!(finding["code"], "perpetual-diff", "{finding}");
            addresses.insert(finding["address"].to_string());
        }
        addresses
    };
    let before: BTreeSet<_> = reported();

    project.terraform(&["apply", "-no-color", "-auto-approve"]).ok();
    let plan = project.terraform(&["plan", "-json"]).ok();
    let events = plan.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let changes = events.filter(|event| event["type"] == "planned_change");
    let planned: BTreeSet<_> =
        changes.map(|event| event["change"]["resource"]["addr"].to_string()).collect();
    assert!(
        planned.len() > 10 && planned.iter().all(|address| !address.contains(".fine-")),
        "{planned:#?}"
    );
    assert_eq!(before, planned);
    // Only a dry run shows that the server would default these fields again, and kubetf sends no
    // dry run for a replacement.
    assert_eq!(
        reported(),
        planned.into_iter().filter(|address| !address.contains(".defaulted-")).collect()
    );
}

#[test]
fn edits_fail_exactly_where_kubetf_says() {
    let Some(plane) = ControlPlane::shared() else { return };
    let project = Project::on(plane);
    project.copy_from("tests/families/edits").terraform(&["init"]).ok();
    project.terraform(&["apply", "-no-color", "-auto-approve", "-var=step=0"]).ok();
    let findings = project.check(&["--require-cluster"]).errors_and_warnings();
    let reported: BTreeSet<_> =
        findings.iter().map(|finding| finding["address"].as_str().unwrap()).collect();

    let applied = project.terraform(&["apply", "-json", "-auto-approve"]).stdout;
    let events = applied.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let errors: Vec<_> =
        events.filter(|event| event["diagnostic"]["severity"] == "error").collect();
    // An inconsistent result names its resource only in the text.
    let text = json!(errors).to_string();
    let words: BTreeSet<_> = text.split([' ', ',', '"']).collect();
    let listed = project.terraform(&["state", "list"]).ok();
    let failed: BTreeSet<_> = listed.lines().filter(|address| words.contains(address)).collect();
    assert!(
        failed.len() > 3 && failed.iter().all(|address| !address.contains(".fine_")),
        "{errors:#?}"
    );
    assert_eq!(reported, failed);
}

/// A partial resource renders no whole object, and a Job cannot be replaced without the selector
/// that the server gave it.
fn can_be_replaced(entry: &Value) -> bool {
    !entry["address"].as_str().unwrap().ends_with(".part") && entry["object"]["kind"] != "Job"
}

fn kubectl(plane: &ControlPlane, command: &[&str], rendered: &[Value]) -> Vec<Value> {
    let objects: Vec<_> = rendered.iter().map(|entry| &entry["object"]).collect();
    let list = json!({ "apiVersion": "v1", "kind": "List", "items": objects }).to_string();
    let printed = plane
        .kubectl_with_input(&[command, &["--filename=-", "--output=json"]].concat(), &list)
        .ok();
    let documents =
        serde_json::Deserializer::from_str(&printed).into_iter::<Value>().map(Result::unwrap);
    let mut answers = Vec::new();
    for document in documents {
        match document["items"].as_array() {
            Some(items) => answers.extend_from_slice(items),
            None => answers.push(document),
        }
    }
    assert_eq!(answers.len(), rendered.len());
    answers
}

/// Asserts that `actual` has every field of `expected`. The server leaves out zero values, and the
/// provider reorders sets, so neither counts as a difference.
fn assert_subset(actual: &Value, expected: &Value, path: &str) {
    match (expected, actual.as_array()) {
        (Value::Object(members), _) => {
            for (key, member) in members {
                assert_subset(&actual[key], member, &format!("{path}.{key}"));
            }
        }
        (Value::Array(items), Some(actual_items)) if items.iter().any(Value::is_object) => {
            for (index, item) in items.iter().enumerate() {
                let same_name = actual_items
                    .iter()
                    .find(|other| other["name"].is_string() && other["name"] == item["name"]);
                let other = match same_name {
                    Some(other) if actual_items.len() != items.len() => Some(other),
                    _ => actual_items.get(index),
                };
                assert_subset(other.unwrap_or(&Value::Null), item, &format!("{path}[{index}]"));
            }
        }
        (Value::Array(items), Some(actual_items)) => {
            assert!(
                items.len() == actual_items.len()
                    && items.iter().all(|item| actual_items.contains(item)),
                "{path}: {expected}, {actual}"
            );
        }
        _ if actual.is_null()
            && [json!(false), json!(0), json!(""), json!([])].contains(expected) => {}
        _ => assert_eq!(actual, expected, "{path}"),
    }
}
