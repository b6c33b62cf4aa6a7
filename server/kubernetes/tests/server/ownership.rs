//! Conflicts, against the server's 409s.

use std::collections::BTreeSet;

use kubetf_kubernetes::api_status::resolve_field_path;
use kubetf_kubernetes::ownership::{ManagerOperation, conflicts, managers};
use kubetf_kubernetes::{FieldPath, Json};

use crate::api::Api;
use crate::samples::{
    assert_no_disagreements, edit, edit_all, fields, sample, samples, similar_value,
};

/// Compares the conflicts of an apply with the server's, and gives their number.
pub fn compare(
    api: &Api,
    live: &Json,
    body: &Json,
    manager: &str,
    wrong: &mut Vec<String>,
) -> usize {
    let answer = api.apply(body, &format!("dryRun=All&fieldManager={manager}"));
    let causes = answer
        .body
        .at_dotted("details.causes")
        .filter(|_| answer.code == 409)
        .map_or(&[][..], Json::items);
    let real = causes.iter().map(|cause| {
        let [field, message] =
            ["field", "message"].map(|key| cause.get(key).unwrap().as_str().unwrap());
        format!(
            "{} {}",
            resolve_field_path(field, body).unwrap(),
            message.split('"').nth(1).unwrap()
        )
    });
    let predicted = conflicts(live, body, manager, &api.api_resource(live));
    let predicted: BTreeSet<_> =
        predicted.iter().map(|it| format!("{} {}", it.path, it.manager.name)).collect();
    let real: BTreeSet<_> = real.collect();
    // A 500 says that the body has two items with one key, which hides any conflict.
    if real != predicted && answer.code != 500 {
        wrong.push(format!(
            "{}: {predicted:?}, but the server has {real:?}",
            body.get("kind").unwrap()
        ));
    }
    real.len()
}

pub fn compare_each_change(api: &Api, live: &Json, body: &Json, wrong: &mut Vec<String>) -> usize {
    let changes = fields(body)
        .into_iter()
        .filter_map(|(path, value)| Some(body.with_field(&path.0, Some(similar_value(&value)?))));
    changes.map(|changed| compare(api, live, &changed, "Terraform", wrong)).sum()
}

#[test]
fn predicts_the_conflicts_of_a_change_to_each_field() {
    let Some(api) = Api::open("conflicts") else { return };
    let (mut wrong, mut met) = (Vec::new(), 0);
    for (index, (_, valid)) in samples("conflicts").into_iter().enumerate() {
        let live = if index % 2 == 0 {
            api.apply(&valid, "fieldManager=helm")
        } else {
            api.create(&valid)
        };
        met += compare_each_change(&api, &live.accepted(), &valid, &mut wrong);
    }
    assert_no_disagreements(&wrong);
    assert!(met > 250, "only {met} conflicts were met");
}

#[test]
fn compares_values_as_they_are_sent() {
    let Some(api) = Api::open("spellings") else { return };
    let container = "spec.template.spec.containers[0]";
    let written = edit(&sample("deployment"), &format!("{container}.env[0].value"), r#""""#);
    let live = api.apply(&written, "fieldManager=helm").accepted();
    let mut wrong = Vec::new();
    let mut count = |edits: &str, manager| {
        compare(&api, &live, &edit_all(&sample("deployment"), edits).0, manager, &mut wrong)
    };
    assert_eq!(count(&format!("{container}.env = -"), "Terraform"), 0);
    assert_eq!(count(&format!(r#"{container}.env[0].value = """#), "Terraform"), 1);
    assert_eq!(
        count(
            &format!(r#"{container}.resources.limits.cpu = "0.5"; {container}.env = -"#),
            "Terraform"
        ),
        1
    );
    assert_eq!(
        count(
            &format!("spec.replicas = null; spec.strategy = null; {container}.env = []"),
            "Terraform"
        ),
        1
    );
    assert_eq!(count("spec.replicas = 9", "helm"), 0);
    assert_no_disagreements(&wrong);
}

#[test]
fn names_the_manager_of_a_scaled_field() {
    let Some(api) = Api::open("scaled") else { return };
    let deployment = sample("deployment");
    api.apply(&deployment, "fieldManager=Terraform").accepted();
    let live = api.patch(&deployment, "/scale", r#"{"spec": {"replicas": 7}}"#);
    let names = |field| {
        managers(&live, &resolve_field_path(field, &live).unwrap())
            .iter()
            .map(|it| it.to_string())
            .collect::<Vec<_>>()
    };
    assert_eq!(names("spec.replicas"), ["patcher (scale)"]);
    assert_eq!(names("spec.template.spec.containers[0].args[0]"), ["Terraform"]);
    assert_eq!(names("spec.template.spec.containers[0].ports[0].name"), ["Terraform"]);
    assert!(names("spec.template.spec.dnsPolicy").is_empty());

    let [conflict] = &conflicts(&live, &deployment, "Terraform", &api.api_resource(&live))[..]
    else {
        panic!()
    };
    assert_eq!(
        (&conflict.path, &conflict.live),
        (&FieldPath::from_dotted("spec.replicas"), &Some(Json::Int(7)))
    );
    assert_eq!(conflict.manager.operation, ManagerOperation::Update);
    assert_eq!(
        conflicts(
            &live,
            &edit(&deployment, "spec.replicas", "?"),
            "Terraform",
            &api.api_resource(&live)
        ),
        []
    );
}

#[test]
fn kubectl_takes_over_from_its_client_side_apply() {
    let Some(api) = Api::open("client-side") else { return };
    let deployment = sample("deployment");
    api.plane
        .kubectl_with_input(&["apply", "-n", &api.namespace, "-f", "-"], &deployment.to_string())
        .ok();
    let (live, changed) = (api.get(&deployment), edit(&deployment, "spec.replicas", "5"));
    let mut wrong = Vec::new();
    assert_eq!(
        ["kubectl", "Terraform"].map(|manager| compare(&api, &live, &changed, manager, &mut wrong)),
        [0, 1]
    );
    assert_no_disagreements(&wrong);
}

#[test]
fn an_object_with_no_managers_is_wholly_anothers() {
    let Some(api) = Api::open("unmanaged") else { return };
    let config = sample("config");
    api.create(&config).accepted();
    let live = api.patch(&config, "", r#"{"metadata": {"managedFields": [{}]}}"#);
    let mut wrong = Vec::new();
    assert_eq!(
        compare(
            &api,
            &live,
            &edit(&config, "data", r#"{"colour": "red", "new": "a"}"#),
            "Terraform",
            &mut wrong
        ),
        1
    );
    assert_no_disagreements(&wrong);
}
