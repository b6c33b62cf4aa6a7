//! Tests how the server's rejections and warnings are read.

use kubetf_kubernetes::Json;
use kubetf_kubernetes::api_status::{Rejection, StatusCause, parse_rejection, parse_warning};

use crate::api::{Api, wait_for_rejection};
use crate::samples::{assert_no_disagreements, edit, edit_all, json, rows, sample};

const FORCED_DRY_RUN: &str = "dryRun=All&fieldManager=Terraform&force=true";

/// Makes a dry run, and describes its rejection or the first cause of it.
fn describe_rejection(api: &Api, body: &Json) -> String {
    let response = api.apply(body, FORCED_DRY_RUN);
    let causes = match parse_rejection(response.code, &response.body, body, &str::to_owned) {
        Rejection::MissingDependency(message) => return format!("MissingDependency {message}"),
        Rejection::Inconclusive(message) => return format!("Inconclusive {message}"),
        Rejection::Causes(causes) => causes,
    };

    // No message may keep a dump of a value. A regular expression has braces of its own.
    for StatusCause { message, .. } in &causes {
        assert!(!message.contains(['\n', '{']) || message.contains("regex"), "{message}");
    }
    let StatusCause { kind, path, message } = causes[0].clone();
    format!("{kind:?} {}: {message}", path.unwrap_or_default())
}

#[test]
fn finds_the_field_and_the_kind_of_each_rejection() {
    let Some(api) = Api::open("rejections") else { return };
    let mut disagreements = Vec::new();
    for [name, edits, expected] in rows(include_str!("tables/rejections.txt")) {
        api.apply(&sample(name), "fieldManager=Terraform&force=true").accepted();
        let (body, _) = edit_all(&sample(name), edits);
        let actual = describe_rejection(&api, &body);
        if !actual.starts_with(expected) {
            disagreements.push(format!("{name} | {edits} | {expected}\n  {actual}"));
        }
    }
    assert_no_disagreements(&disagreements);
}

#[test]
fn tells_admission_from_missing_permissions() {
    let Some(api) = Api::open("admission") else { return };
    let Some(viewer) = Api::open_as("viewer", "viewer") else { return };
    assert!(describe_rejection(&viewer, &sample("config")).starts_with("Inconclusive"));

    let label = "pod-security.kubernetes.io/enforce=baseline";
    api.plane.kubectl(&["label", "namespace", &api.namespace, label]).ok();
    api.create(&edit(&sample("policy"), "metadata.name", r#""admission""#)).accepted();
    let binding = json(
        r#"{
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": "ValidatingAdmissionPolicyBinding",
            "metadata": {"name": "admission"},
            "spec": {"policyName": "admission", "validationActions": ["Deny"]}
        }"#,
    );
    let selector = "spec.matchResources.namespaceSelector.matchLabels[kubernetes.io/metadata.name]";
    api.create(&edit(&binding, selector, &format!("{:?}", api.namespace))).accepted();

    for (name, expected) in [
        ("config", "Admission : ValidatingAdmissionPolicy 'admission'"),
        ("pod", "Admission : violates PodSecurity"),
    ] {
        let body = sample(name);
        wait_for_rejection(|| api.apply(&body, FORCED_DRY_RUN));
        let actual = describe_rejection(&api, &body);
        assert!(actual.starts_with(expected), "{actual}");
    }
}

#[test]
fn finds_the_field_that_a_warning_names() {
    let Some(api) = Api::open("warnings") else { return };
    let (body, path) = edit_all(
        &sample("deployment"),
        r#"spec.template.spec.nodeSelector[beta.kubernetes.io/os] = "linux""#,
    );

    let response = api.apply(&body, FORCED_DRY_RUN);
    let matching = response
        .warnings
        .iter()
        .map(|text| parse_warning(text, &body, &str::to_owned))
        .filter(|cause| cause.path.as_ref() == Some(&path))
        .filter(|cause| cause.message.starts_with("deprecated"));
    assert_eq!(matching.count(), 1);
}
