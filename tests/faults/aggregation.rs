//! kubetf must send dry runs for a CRD, and none to an aggregated API, which may ignore `dryRun`.

use kubetf_testkit::{MockServer, eventually, wait_until};
use serde_json::{Value, json};

use crate::fixture::*;

/// Registers a mock aggregated API that has no objects, and that treats a dry run as a real write.
fn aggregated_api(fixture: &Fixture<'_>, group: &str) -> MockServer {
    let root = format!("/apis/{group}/v1");
    let verbs = ["create", "get", "list", "patch"];
    let resource = json!({
        "name": "projects",
        "singularName": "",
        "kind": "Project",
        "namespaced": true,
        "verbs": verbs,
    });
    let resources = json!({
        "kind": "APIResourceList",
        "apiVersion": "v1",
        "groupVersion": format!("{group}/v1"),
        "resources": [resource],
    });
    let schema = json!({
        "type": "object",
        // Such a server publishes this list from its Go types, and does not enforce it.
        "required": ["spec"],
        "x-kubernetes-preserve-unknown-fields": true,
        "x-kubernetes-group-version-kind": [{ "group": group, "version": "v1", "kind": "Project" }],
    });
    let document = json!({
        "openapi": "3.0.0",
        "info": { "title": "Projects", "version": "1" },
        "paths": {},
        "components": { "schemas": { "com.example.api.project.v1.Project": schema } },
    });
    let index = json!({
        "paths": { &root[1..]: { "serverRelativeURL": format!("/openapi/v3{root}?hash=1") } },
    });
    let api = MockServer::https(fixture.plane, move |request| {
        match request.path.split('?').next().unwrap() {
            _ if request.method != "GET" => (201, request.body.clone()),
            path if path == root => (200, resources.to_string()),
            "/openapi/v3" => (200, index.to_string()),
            path if path == format!("/openapi/v3{root}") => (200, document.to_string()),
            _ => (
                404,
                json!({ "kind": "Status", "code": 404, "details": { "name": "shop" } }).to_string(),
            ),
        }
    });

    fixture.kubectl(&[
        "create",
        "service",
        "externalname",
        "projects",
        "--external-name",
        "localhost",
    ]);
    let spec = json!({
        "group": group,
        "version": "v1",
        "groupPriorityMinimum": 100,
        "versionPriority": 100,
        "insecureSkipTLSVerify": true,
        "service": { "name": "projects", "namespace": fixture.namespace, "port": api.port },
    });
    let metadata = json!({ "name": format!("v1.{group}") });
    let service = json!({
        "apiVersion": "apiregistration.k8s.io/v1",
        "kind": "APIService",
        "metadata": metadata,
        "spec": spec,
    });
    fixture.plane.apply("operator", &service.to_string());
    api
}

/// Returns a token that has every permission in the fixture's namespace, and may also get the
/// cluster-scoped resources in `readable`.
fn tenant_token(fixture: &Fixture<'_>, name: &str, readable: &str) -> String {
    let token = fixture.create_service_account(name, "cluster-admin");
    let role = format!("{}-{name}", fixture.namespace);
    fixture.kubectl(&["create", "clusterrole", &role, "--verb", "get", "--resource", readable]);
    let account = format!("{}:{name}", fixture.namespace);
    fixture.kubectl(&[
        "create",
        "clusterrolebinding",
        &role,
        "--clusterrole",
        &role,
        "--serviceaccount",
        &account,
    ]);
    token
}

#[test]
fn a_crd_gets_dry_runs_and_an_aggregated_api_gets_none_whatever_the_user_may_read() {
    let Some(fixture) = Fixture::shared() else { return };
    let group = format!("aggregated.{}", fixture.group());
    let api = aggregated_api(&fixture, &group);
    fixture.define_widget("size");
    fixture.use_widget();
    let metadata = json!({ "name": "shop", "namespace": fixture.namespace });
    let project =
        json!({ "apiVersion": format!("{group}/v1"), "kind": "Project", "metadata": metadata });
    fixture.append(&format!(
        "resource \"kubectl_manifest\" \"shop\" {{\n  yaml_body = yamlencode({project})\n}}\n"
    ));

    let tokens = [
        (fixture.plane.token("admin"), "is an aggregated API"),
        (tenant_token(&fixture, "crds", "customresourcedefinitions"), "is an aggregated API"),
        (tenant_token(&fixture, "neither", "namespaces"), "may be an aggregated API"),
    ];
    let widgets = format!("/apis/{}/v1/", fixture.group());
    let dry_runs = || {
        fixture
            .plane
            .audit()
            .iter()
            .filter(|event| event.is_dry_run() && event.uri.starts_with(&widgets))
            .count()
    };
    for (token, reason) in tokens {
        fixture.sign_in_as(json!({ "token": token }));
        let skipped: Value = eventually("both schemas to be published", || {
            let report = fixture.project.check(&[]).json();
            let skipped = &report["skipped"];
            let skips_an_object = skipped.as_array()?.iter().any(|skip| !skip["address"].is_null());
            if skips_an_object { None } else { Some(skipped.clone()) }
        });
        assert!(
            skipped.to_string().contains(&format!("`kubectl_manifest.shop`: {group}/v1 {reason}")),
            "{skipped}"
        );
        assert!(!skipped.to_string().contains("kubernetes_manifest.other"), "{skipped}");
        let before = dry_runs();
        fixture.project.check(&[]);
        wait_until("a dry run of the custom resource", || dry_runs() > before);
    }

    let before = dry_runs();
    let client = fixture.open_editor(json!({ "trusted": true }));
    wait_for_codes(&client, &["drift"]);
    wait_until("the editor's dry runs", || dry_runs() > before);
    fixture.kubectl(&["delete", "apiservice", &format!("v1.{group}")]);
    assert_eq!(api.writes().len(), 0, "{:?}", api.writes());
}

#[test]
fn what_an_aggregated_api_publishes_as_required_may_be_left_out() {
    let Some(fixture) = Fixture::shared() else { return };
    let group = format!("required.{}", fixture.group());
    aggregated_api(&fixture, &group);
    fixture.append(&manifest(&format!("{group}/v1"), "Project", &fixture.namespace, ""));
    wait_until("the schema", || fixture.project.check(&[]).json()["checked"] == 2);
    assert_eq!(fixture.check_codes(&[]), ["drift"]);
}
