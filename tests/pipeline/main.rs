//! What a team puts in its pipeline: the role of a drift job, the GitHub Action and the pre-commit
//! hook.

mod action;
mod hook;

use kubetf_testkit::{CommandOutput, ControlPlane, Project, tools, wait_until};
use serde_json::{Value, json};

const ACCOUNT: &str = "system:serviceaccount:terraform:kubetf-drift";
const NIGHTLY: [&str; 7] =
    ["check", "--env=prod", "--trust", "--require-cluster", "--no-dry-run", "--format", "json"];

/// The findings in `tests/pipeline/configuration`, each after the API resource that the role must
/// be able to read to get it.
const EXPECTED: [(&str, &str); 7] = [
    ("namespaces", "drift kubernetes_namespace_v1.shop"),
    ("configmaps", "missing-object kubernetes_config_map_v1.shop[\"deleted\"]"),
    ("configmaps", "drift kubernetes_config_map_v1.shop[\"shop\"]"),
    ("serviceaccounts", "drift kubernetes_service_account_v1.shop"),
    ("deployments", "drift kubernetes_deployment_v1.shop"),
    ("services", "drift kubernetes_service_v1.shop"),
    ("ingresses", "drift kubernetes_ingress_v1.shop"),
];

#[test]
fn the_drift_role_finds_all_drift_and_needs_each_of_its_permissions() {
    let Some(plane) = ControlPlane::private() else { return };
    let job = apply_and_drift(&plane);

    let nightly = job.kubetf(&NIGHTLY);
    assert_eq!(
        (nightly.status, errors_and_warnings(&nightly)),
        (Some(1), expected_without("")),
        "{nightly:?}"
    );
    assert_eq!(nightly.json()["skipped"], json!([]));
    assert!(
        !plane
            .audit()
            .iter()
            .any(|event| event.user == ACCOUNT && (event.is_write() || event.is_dry_run()))
    );

    let rules = plane.get("", "clusterrole/kubetf-drift").unwrap()["rules"].clone();
    for (index, rule) in rules.as_array().unwrap().iter().enumerate() {
        assert_eq!(
            (&rule["verbs"], rule["apiGroups"].as_array().unwrap().len()),
            (&json!(["get"]), 1)
        );
        for (position, resource) in rule["resources"].as_array().unwrap().iter().enumerate() {
            let resource = resource.as_str().unwrap();
            let mut reduced = rules.clone();
            reduced[index]["resources"][position] = json!("nothing");
            set_role_rules(&plane, &reduced);
            wait_until_forbidden(&plane, ["get", resource, "--namespace=shop"]);
            let restricted = job.kubetf(&NIGHTLY);
            assert_ne!(
                expected_without(resource),
                expected_without(""),
                "nothing needs {resource}"
            );
            assert_eq!(
                (restricted.status, errors_and_warnings(&restricted)),
                (Some(1), expected_without(resource)),
                "{restricted:?}"
            );
            assert!(restricted.json()["skipped"].to_string().contains(resource), "{restricted:?}");
        }
    }

    set_role_rules(&plane, &rules);
    let state_rules = &plane.get("terraform", "role/kubetf-drift").unwrap()["rules"];
    assert_eq!(
        state_rules,
        &json!([{ "apiGroups": [""], "resources": ["secrets"], "verbs": ["list"] }])
    );
    plane.kubectl(&["delete", "--namespace=terraform", "role/kubetf-drift"]).ok();
    wait_until_forbidden(&plane, ["list", "secrets", "--namespace=terraform"]);
    let stateless = job.kubetf(&NIGHTLY);
    assert!(!stateless.stdout.contains("missing-object"), "{stateless:?}");
    assert!(
        stateless.status == Some(2) && stateless.stderr.contains("only the state can tell"),
        "{stateless:?}"
    );
    assert!(
        stateless.json()["skipped"].to_string().contains("not checked against the state"),
        "{stateless:?}"
    );

    plane.kubectl(&["delete", "clusterrolebinding/kubetf-drift"]).ok();
    wait_until_forbidden(&plane, ["get", "namespaces", "--namespace=shop"]);
    let forbidden = job.kubetf(&NIGHTLY);
    assert!(
        forbidden.status == Some(2) && forbidden.stderr.contains("refuses to show"),
        "{forbidden:?}"
    );
}

#[test]
fn passing_a_data_file_checks_the_roots_that_read_it() {
    let project = Project::new();
    let reader = "resource \"kubernetes_manifest\" \"a\" {\n  \
         manifest = yamldecode(file(\"../common/a.yaml\"))\n}\n";
    project
        .write("reader/main.tf", reader)
        .write("other/main.tf", config_map("dta"))
        .write("kubetf.toml", "");
    project.write(
        "common/a.yaml",
        "apiVersion: v1\nkind: Namespace\nmetadata: {name: a, lables: {}}\n",
    );
    project.write("common/unread.yaml", "");
    let found = |file| errors_and_warnings(&project.check(&["--offline", file]));
    assert_eq!(found("common/a.yaml"), ["unknown-field kubernetes_manifest.a"]);
    assert_eq!(found("common/unread.yaml"), [""; 0]);
    assert_eq!(found("kubetf.toml").len(), 2);
}

/// Applies the configuration and changes its objects by hand. Returns a fresh checkout that has
/// only the role's account to sign in with.
fn apply_and_drift(plane: &ControlPlane) -> Project {
    let checkout = || {
        let mut project = Project::on(plane);
        project.copy_from("tests/pipeline/configuration");
        project.set_env("TF_WORKSPACE", "prod");
        project
    };
    plane
        .kubectl_with_input(&["apply", "-f", "-"], &repository_file("examples/ci/drift-role.yaml"))
        .ok();
    checkout().init_and_apply();
    let objects = ["ns/shop", "cm/shop", "sa/shop", "deploy/shop", "svc/shop", "ing/shop"];
    plane
        .kubectl(
            &[&["label", "--overwrite", "--namespace=shop"], &objects[..], &["tier=other"]]
                .concat(),
        )
        .ok();
    plane.kubectl(&["delete", "--namespace=shop", "cm/deleted"]).ok();

    let mut job = checkout();
    let token = plane.kubectl(&["create", "token", "--namespace=terraform", "kubetf-drift"]).ok();
    job.write(
        job.kubeconfig(),
        plane.kubeconfig_with("prod", &plane.server(), json!({ "token": token.trim() })),
    );
    job.terraform(&["init", "-input=false"]).ok();
    job.unset_env("TF_WORKSPACE");
    job
}

fn set_role_rules(plane: &ControlPlane, rules: &Value) {
    let patch = json!({ "rules": rules }).to_string();
    plane.kubectl(&["patch", "clusterrole/kubetf-drift", "-p", &patch]).ok();
}

/// The server takes a moment to notice a changed role.
fn wait_until_forbidden(plane: &ControlPlane, right: [&str; 3]) {
    let question = [&["auth", "can-i", "--as", ACCOUNT], &right[..]].concat();
    wait_until("the role to change", || plane.kubectl(&question).stdout.starts_with("no"));
}

fn expected_without(resource: &str) -> Vec<String> {
    let mut found: Vec<_> = EXPECTED
        .iter()
        .filter(|(needed, _)| *needed != resource)
        .map(|(_, finding)| finding.to_string())
        .collect();
    found.sort();
    found
}

fn errors_and_warnings(check: &CommandOutput) -> Vec<String> {
    let mut named = Vec::new();
    for finding in check.errors_and_warnings() {
        let code = finding["code"].as_str().unwrap();
        let address = finding["address"].as_str().unwrap();
        named.push(format!("{code} {address}"));
    }
    named.sort();
    named
}

fn repository_file(file: &str) -> String {
    std::fs::read_to_string(tools::repository().join(file)).unwrap()
}

/// The YAML examples in `docs/ci.md` that contain `word`.
fn manual_examples(word: &str) -> Vec<String> {
    let page = repository_file("docs/ci.md");
    let examples = page.split("```").filter_map(|part| part.strip_prefix("yaml\n"));
    examples.filter(|example| example.contains(word)).map(str::to_owned).collect()
}

/// A ConfigMap with `key` on line 6, where `data` belongs.
fn config_map(key: &str) -> String {
    kubetf_testkit::config_map("settings", &format!("{key} = {{ mode = \"calm\" }}"))
}
