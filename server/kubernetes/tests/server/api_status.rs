//! The server's refusals and warnings, read back.

use kubetf_kubernetes::Json;
use kubetf_kubernetes::api_status::{Rejection, parse_rejection, parse_warning};
use kubetf_testkit::eventually;

use crate::api::{Api, Response};
use crate::samples::{assert_no_disagreements, edit, edit_all, json, rows, sample};

const FORCED: &str = "dryRun=All&fieldManager=Terraform&force=true";

fn read(answer: &Response, body: &Json) -> String {
    match parse_rejection(answer.code, &answer.body, body, &str::to_owned) {
        Rejection::MissingDependency(why) => format!("Lacking {why}"),
        Rejection::Inconclusive(why) => format!("Inconclusive {why}"),
        Rejection::Causes(causes) => {
            assert!(causes.iter().all(
                |cause| !cause.message.contains(['\n', '{']) || cause.message.contains("regex")
            ));
            format!(
                "{:?} {}: {}",
                causes[0].kind,
                causes[0].path.clone().unwrap_or_default(),
                causes[0].message
            )
        }
    }
}

#[test]
fn places_and_sorts_refusals() {
    const TABLE: &str = r#"
        config | metadata.labels[example.com/app] = "a b" | Invalid metadata.labels["example.com/app"]: a valid label
        config | data[a.b/c] = "d" | Invalid data["a.b/c"]: a valid config key
        config | metadata.namespace = "absent" | Inconclusive namespaces "absent" not found
        deployment | spec.replica = 1 | UnknownField spec.replica: field not declared
        deployment | spec.template.spec.containers[0].image = 1 | WrongType spec.template.spec.containers[0].image: expected string
        deployment | spec.template.spec.containers[0].image = - | Missing spec.template.spec.containers[0].image: required value
        deployment | spec.template.spec.containers[0].resources.limits.cpu = "x" | Invalid : quantities must
        deployment | spec.selector.matchExpressions = - | Immutable spec.selector: field is immutable
        job | spec.template.spec.containers[0].image = "run:2" | Immutable spec.template: field is immutable
        claim | spec.accessModes = ["ReadWriteMany"] | Immutable spec: spec is immutable
        stateful | spec.serviceName = "other" | Immutable spec: updates to statefulset spec
        pod | spec.priorityClassName = "later"; metadata.name = "new" | Lacking no PriorityClass"#;
    let Some(api) = Api::open("refusals") else { return };
    let judged = rows(TABLE).filter_map(|(line, row)| {
        api.apply(&sample(row[0]), "fieldManager=Terraform&force=true").accepted();
        let body = edit_all(&sample(row[0]), row[1]).0;
        let reading = read(&api.apply(&body, FORCED), &body);
        (!reading.starts_with(row[2])).then(|| format!("{line}\n  {reading}"))
    });
    assert_no_disagreements(&judged.collect::<Vec<_>>());
}

#[test]
fn tells_admission_from_rights() {
    let (Some(api), Some(viewer)) = (Api::open("admission"), Api::open_as("viewer", "viewer"))
    else {
        return;
    };
    let (config, pod) = (sample("config"), sample("pod"));
    assert!(read(&viewer.apply(&config, FORCED), &config).starts_with("Inconclusive"));

    api.plane
        .kubectl(&[
            "label",
            "namespace",
            &api.namespace,
            "pod-security.kubernetes.io/enforce=baseline",
        ])
        .ok();
    api.create(&edit(&sample("policy"), "metadata.name", r#""admission""#)).accepted();
    let binding = json(
        r#"{"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingAdmissionPolicyBinding",
            "metadata": {"name": "admission"}, "spec": {"policyName": "admission", "validationActions": ["Deny"]}}"#,
    );
    let here = "spec.matchResources.namespaceSelector.matchLabels[kubernetes.io/metadata.name]";
    api.create(&edit(&binding, here, &format!("{:?}", api.namespace))).accepted();
    for (body, start) in [
        (&config, "Admission : ValidatingAdmissionPolicy 'admission'"),
        (&pod, "Admission : violates PodSecurity"),
    ] {
        eventually("admission to refuse", || {
            (!api.apply(body, FORCED).is_accepted()).then_some(())
        });
        let reading = read(&api.apply(body, FORCED), body);
        assert!(reading.starts_with(start), "{reading}");
    }
}

#[test]
fn places_a_warning_that_names_a_field() {
    let Some(api) = Api::open("warnings") else { return };
    let (body, path) = edit_all(
        &sample("deployment"),
        r#"spec.template.spec.nodeSelector[beta.kubernetes.io/os] = "linux""#,
    );
    let answer = api.apply(&body, FORCED);
    let read = answer.warnings.iter().map(|text| parse_warning(text, &body, &str::to_owned));
    assert_eq!(
        read.filter(|it| it.path.as_ref() == Some(&path) && it.message.starts_with("deprecated"))
            .count(),
        1
    );
}
