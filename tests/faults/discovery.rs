//! CRDs that are added, changed and removed, an unavailable aggregated API, and a broken schema
//! cache.

use std::fs;

use kubetf_testkit::wait_until;
use serde_json::json;

use crate::fixture::*;

impl Fixture<'_> {
    pub fn group(&self) -> String {
        format!("{}.faults.test", self.namespace)
    }

    pub fn use_widget(&self) {
        self.append(&manifest(
            &format!("{}/v1", self.group()),
            "Widget",
            &self.namespace,
            "spec = { size = 1 }",
        ));
    }

    pub fn define_widget(&self, field: &str) {
        let spec = json!({ "type": "object", "properties": { field: { "type": "integer" } } });
        let schema =
            json!({ "openAPIV3Schema": { "type": "object", "properties": { "spec": spec } } });
        let crd = json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": { "name": format!("widgets.{}", self.group()) },
            "spec": {
                "group": self.group(),
                "scope": "Namespaced",
                "names": { "kind": "Widget", "plural": "widgets" },
                "versions": [{ "name": "v1", "served": true, "storage": true, "schema": schema }],
            },
        });
        self.plane.apply("operator", &crd.to_string());
    }
}

#[test]
fn a_crd_that_is_added_changed_and_removed_is_followed() {
    let Some(fixture) = Fixture::shared() else { return };
    fixture.use_widget();
    let client = fixture.open_editor(json!({ "trusted": true }));
    wait_for_codes(&client, &["drift", "unknown-kind"]);
    fixture.define_widget("sizes");
    wait_for_codes(&client, &["drift", "unknown-field"]);
    fixture.define_widget("size");
    wait_for_codes(&client, &["drift"]);
    fixture.kubectl(&["delete", "crd", &format!("widgets.{}", fixture.group())]);
    wait_for_codes(&client, &["drift", "unknown-kind"]);
}

#[test]
fn an_edit_discovers_a_new_crd_if_the_user_cannot_watch_crds() {
    let Some(fixture) = Fixture::shared() else { return };
    fixture.sign_in_as(json!({ "token": fixture.create_service_account("tenant", "read-all") }));
    fixture.use_widget();
    let mut client = fixture.open_editor(json!({}));
    wait_for_codes(&client, &["drift", "unknown-kind"]);
    fixture.define_widget("size");
    wait_until("the new kind", || {
        assert_edits_are_checked(&mut client);
        without_pending_changes(&client.wait_for_diagnostics(FILE, |_| true)).len() == 1
    });
    wait_for_codes(&client, &["drift"]);
}

#[test]
fn a_dead_aggregated_api_is_unavailable_and_hides_nothing_else() {
    let Some(fixture) = Fixture::shared() else { return };
    fixture.use_widget();
    let name = format!("v1.{}", fixture.group());
    let spec = json!({
        "group": fixture.group(),
        "version": "v1",
        "groupPriorityMinimum": 100,
        "versionPriority": 100,
        "service": { "name": "absent", "namespace": fixture.namespace },
    });
    let service = json!({
        "apiVersion": "apiregistration.k8s.io/v1",
        "kind": "APIService",
        "metadata": { "name": name },
        "spec": spec,
    });
    fixture.plane.apply("operator", &service.to_string());
    wait_until("discovery to list the group", || {
        fixture.kubectl(&["get", "--raw", "/apis"]).contains(&fixture.group())
    });

    assert_eq!(fixture.check_codes(&[]), ["cluster", "drift"]);
    let client = fixture.open_editor(json!({}));
    assert!(wait_for_codes(&client, &["cluster", "drift"]).contains(&fixture.group()));
    assert_never_reported(&client, "unknown-kind");
    fixture.kubectl(&["delete", "apiservice", &name]);
    fixture.define_widget("size");
    wait_for_codes(&client, &["drift"]);
}

#[test]
fn the_cache_saves_downloads_and_a_broken_cache_changes_no_finding() {
    let Some(fixture) = Fixture::shared() else { return };
    fixture.sign_in_as(json!({ "token": fixture.create_service_account("cacher", "read-all") }));
    fixture.append(&manifest("batch/v1", "Job", &fixture.namespace, "spek = {}"));
    let expected = fixture.check_codes(&[]);
    assert!(expected.contains(&"unknown-field".into()));
    assert_eq!(fixture.check_codes(&[]), expected);
    let downloads =
        fixture.plane.audit().into_iter().filter(|event| {
            event.user.ends_with(":cacher") && event.uri.contains("/v3/apis/batch")
        });
    assert_eq!(downloads.count(), 1);

    let cache = fixture.project.home().join(".cache/kubetf");
    for file in fs::read_dir(cache.join("openapi")).unwrap().map(|entry| entry.unwrap().path()) {
        fs::write(
            &file,
            String::from_utf8_lossy(&fs::read(&file).unwrap()).replace("\"spec\"", "\"spek\""),
        )
        .unwrap();
    }
    assert_eq!(fixture.check_codes(&[]), expected);

    // A file in the folder's place makes the cache unwritable even for root, unlike a read-only
    // mode.
    fs::remove_dir_all(&cache).unwrap();
    fs::write(&cache, "").unwrap();
    assert_eq!(fixture.check_codes(&[]), expected);
}
