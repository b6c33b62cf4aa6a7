//! Applies configurations with the real providers, and holds what kubetf says of them against the
//! outcome.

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
        assert_holds(&live, &entry["object"], entry["address"].as_str().unwrap());
    }

    // The other way round: put in its place, a rendered object loses nothing that the provider
    // sent.
    let whole: Vec<_> = rendered.iter().filter(|entry| can_be_put_back(entry)).cloned().collect();
    let put_back = kubectl(plane, &["replace", "--dry-run=server"], &whole);
    for (mut live, put_back) in kubectl(plane, &["get"], &whole).into_iter().zip(put_back) {
        let name = format!("{} {}", live["kind"], live["metadata"]["name"]);
        live.as_object_mut().unwrap().retain(|key, _| key != "metadata" && key != "status");
        assert_holds(&put_back, &live, &name);
    }

    let after = project.check(&["--require-cluster"]);
    // No node runs the pods, so nothing becomes healthy; and Endpoints is on its way out.
    let mut findings = after.findings();
    findings.retain(|it| it["code"] != "unhealthy" && it["code"] != "deprecated");
    assert_eq!(findings, Vec::<Value>::new());
    let after = after.json();
    assert_eq!((&after["checked"], &after["skipped"]), (&json!(rendered.len()), &json!([])));
}

#[test]
fn typed_resources_that_never_converge_are_known_before_the_first_apply() {
    let Some(plane) = ControlPlane::shared() else { return };
    let project = Project::on(plane);
    project.copy_from("tests/families/habits").terraform(&["init"]).ok();
    let alarmed = || {
        let alarms = project.check(&["--require-cluster"]).alarms();
        alarms
            .iter()
            .inspect(|it| assert_eq!(it["code"], "perpetual-diff", "{it}"))
            .map(|it| it["address"].to_string())
            .collect()
    };
    let before: BTreeSet<_> = alarmed();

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
    // That the server would default these again is known only from a dry run, and a replacement has
    // none.
    assert_eq!(
        alarmed(),
        planned.into_iter().filter(|address| !address.contains(".defaulted-")).collect()
    );
}

#[test]
fn edits_fail_exactly_where_kubetf_says() {
    let Some(plane) = ControlPlane::shared() else { return };
    let project = Project::on(plane);
    project.copy_from("tests/families/edits").terraform(&["init"]).ok();
    project.terraform(&["apply", "-no-color", "-auto-approve", "-var=step=0"]).ok();
    let alarms = project.check(&["--require-cluster"]).alarms();
    let alarmed: BTreeSet<_> =
        alarms.iter().map(|finding| finding["address"].as_str().unwrap()).collect();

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
    assert_eq!(alarmed, failed);
}

/// A part is no whole object, and a Job cannot be replaced without the selector that the server
/// gave it.
fn can_be_put_back(entry: &Value) -> bool {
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
    let answers: Vec<_> = documents
        .flat_map(|it| it["items"].as_array().cloned().unwrap_or_else(|| vec![it]))
        .collect();
    assert_eq!(answers.len(), rendered.len());
    answers
}

/// The server leaves out zero values, and the provider sends sets in an order of its own.
fn assert_holds(whole: &Value, part: &Value, at: &str) {
    match (part, whole.as_array()) {
        (Value::Object(members), _) => {
            members.iter().for_each(|(key, member)| {
                assert_holds(&whole[key], member, &format!("{at}.{key}"))
            });
        }
        (Value::Array(items), Some(held)) if items.iter().any(Value::is_object) => {
            for (index, item) in items.iter().enumerate() {
                let namesake = held
                    .iter()
                    .find(|other| other["name"].is_string() && other["name"] == item["name"]);
                let other = namesake.filter(|_| held.len() != items.len()).or(held.get(index));
                assert_holds(other.unwrap_or(&Value::Null), item, &format!("{at}[{index}]"));
            }
        }
        (Value::Array(items), Some(held)) => {
            assert!(
                items.len() == held.len() && items.iter().all(|item| held.contains(item)),
                "{at}: {part}, {whole}"
            );
        }
        _ if whole.is_null() && [json!(false), json!(0), json!(""), json!([])].contains(part) => {}
        _ => assert_eq!(whole, part, "{at}"),
    }
}
