//! Compares predicted conflicts with the server's 409 responses.

use std::collections::BTreeSet;

use kubetf_kubernetes::api_status::resolve_field_path;
use kubetf_kubernetes::ownership::{ManagerOperation, conflicts, managers};
use kubetf_kubernetes::{FieldPath, Json};

use crate::api::{Api, Response};
use crate::samples::{
    assert_no_disagreements, edit, edit_all, fields, sample, samples, similar_value, string_at,
};

/// Applies a change to each field in turn. Returns how many conflicts the server reported.
pub fn compare_each_change(
    api: &Api,
    live: &Json,
    body: &Json,
    disagreements: &mut Vec<String>,
) -> usize {
    let mut count = 0;
    for (path, value) in fields(body) {
        let Some(value) = similar_value(&value) else { continue };
        let changed = body.with_field(&path.0, Some(value));
        count += compare(api, live, &changed, "Terraform", disagreements);
    }
    count
}

/// Compares the predicted conflicts of an apply with the server's. Returns how many those are.
fn compare(
    api: &Api,
    live: &Json,
    body: &Json,
    manager: &str,
    disagreements: &mut Vec<String>,
) -> usize {
    let response = api.apply(body, &format!("dryRun=All&fieldManager={manager}"));
    let actual = reported_conflicts(&response, body);
    let predicted: BTreeSet<_> = conflicts(live, body, manager, &api.api_resource(live))
        .iter()
        .map(|conflict| format!("{} {}", conflict.path, conflict.manager.name))
        .collect();

    // A 500 means that the body has two items with the same key, which hides any conflict.
    if actual != predicted && response.code != 500 {
        let kind = string_at(body, "kind");
        disagreements.push(format!("{kind}: {predicted:?}, but the server has {actual:?}"));
    }
    actual.len()
}

fn reported_conflicts(response: &Response, body: &Json) -> BTreeSet<String> {
    let mut conflicts = BTreeSet::new();
    if response.code == 409
        && let Some(causes) = response.body.at_dotted("details.causes")
    {
        for cause in causes.items() {
            let path = resolve_field_path(string_at(cause, "field"), body).unwrap();
            let manager = string_at(cause, "message").split('"').nth(1).unwrap();
            conflicts.insert(format!("{path} {manager}"));
        }
    }
    conflicts
}

/// Asserts that the server reports this many conflicts, and that they are the predicted ones.
#[track_caller]
fn assert_conflicts(api: &Api, live: &Json, body: &Json, manager: &str, expected: usize) {
    let mut disagreements = Vec::new();
    assert_eq!(compare(api, live, body, manager, &mut disagreements), expected, "{body}");
    assert_no_disagreements(&disagreements);
}

fn manager_names(live: &Json, field: &str) -> Vec<String> {
    let path = resolve_field_path(field, live).unwrap();
    managers(live, &path).iter().map(ToString::to_string).collect()
}

#[test]
fn predicts_the_conflicts_of_a_change_to_each_field() {
    let Some(api) = Api::open("conflicts") else { return };
    let mut disagreements = Vec::new();
    let mut count = 0;
    for (index, (_, valid)) in samples("conflicts").into_iter().enumerate() {
        // Half of the samples are owned through an apply, and half through an update.
        let response = if index % 2 == 0 {
            api.apply(&valid, "fieldManager=helm")
        } else {
            api.create(&valid)
        };
        count += compare_each_change(&api, &response.accepted(), &valid, &mut disagreements);
    }
    assert_no_disagreements(&disagreements);
    assert!(count > 250, "there were only {count} conflicts");
}

#[test]
fn compares_values_as_they_are_sent() {
    let Some(api) = Api::open("spellings") else { return };
    let container = "spec.template.spec.containers[0]";
    let written = edit(&sample("deployment"), &format!("{container}.env[0].value"), r#""""#);
    let live = api.apply(&written, "fieldManager=helm").accepted();

    for (edits, manager, expected) in [
        ("$C.env = -", "Terraform", 0),
        (r#"$C.env[0].value = """#, "Terraform", 1),
        (r#"$C.resources.limits.cpu = "0.5"; $C.env = -"#, "Terraform", 1),
        ("spec.replicas = null; spec.strategy = null; $C.env = []", "Terraform", 1),
        ("spec.replicas = 9", "helm", 0),
    ] {
        let (body, _) = edit_all(&sample("deployment"), &edits.replace("$C", container));
        assert_conflicts(&api, &live, &body, manager, expected);
    }
}

#[test]
fn names_the_manager_of_a_scaled_field() {
    let Some(api) = Api::open("scaled") else { return };
    let deployment = sample("deployment");
    api.apply(&deployment, "fieldManager=Terraform").accepted();
    let live = api.patch(&deployment, "/scale", r#"{"spec": {"replicas": 7}}"#);

    let container = "spec.template.spec.containers[0]";
    assert_eq!(manager_names(&live, "spec.replicas"), ["patcher (scale)"]);
    assert_eq!(manager_names(&live, &format!("{container}.args[0]")), ["Terraform"]);
    assert_eq!(manager_names(&live, &format!("{container}.ports[0].name")), ["Terraform"]);
    assert!(manager_names(&live, "spec.template.spec.dnsPolicy").is_empty());

    let resource = api.api_resource(&live);
    let found = conflicts(&live, &deployment, "Terraform", &resource);
    let [conflict] = &found[..] else { panic!("expected one conflict: {found:?}") };
    assert_eq!(conflict.path, FieldPath::from_dotted("spec.replicas"));
    assert_eq!(conflict.live, Some(Json::Int(7)));
    assert_eq!(conflict.manager.operation, ManagerOperation::Update);

    let unknown_replicas = edit(&deployment, "spec.replicas", "?");
    assert_eq!(conflicts(&live, &unknown_replicas, "Terraform", &resource), []);
}

#[test]
fn kubectl_takes_over_from_its_client_side_apply() {
    let Some(api) = Api::open("client-side") else { return };
    let deployment = sample("deployment");
    api.plane
        .kubectl_with_input(&["apply", "-n", &api.namespace, "-f", "-"], &deployment.to_string())
        .ok();

    let live = api.get(&deployment);
    let changed = edit(&deployment, "spec.replicas", "5");
    assert_conflicts(&api, &live, &changed, "kubectl", 0);
    assert_conflicts(&api, &live, &changed, "Terraform", 1);
}

#[test]
fn the_fields_of_an_object_with_no_managers_conflict() {
    let Some(api) = Api::open("unmanaged") else { return };
    let config = sample("config");
    api.create(&config).accepted();
    let live = api.patch(&config, "", r#"{"metadata": {"managedFields": [{}]}}"#);

    let changed = edit(&config, "data", r#"{"colour": "red", "new": "a"}"#);
    assert_conflicts(&api, &live, &changed, "Terraform", 1);
}
