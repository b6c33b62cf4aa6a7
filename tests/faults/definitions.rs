//! Kinds that come, change and go, an API that is dead, and a schema cache that cannot be relied
//! on.

use std::fs;

use kubetf_testkit::eventually;
use serde_json::json;

use crate::site::*;

impl Site<'_> {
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
            "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
            "metadata": { "name": format!("widgets.{}", self.group()) },
            "spec": {
                "group": self.group(), "scope": "Namespaced", "names": { "kind": "Widget", "plural": "widgets" },
                "versions": [{ "name": "v1", "served": true, "storage": true, "schema": schema }],
            },
        });
        self.plane.apply("operator", &crd.to_string());
    }
}

#[test]
fn a_crd_that_is_added_changed_and_removed_is_followed() {
    let Some(site) = Site::shared() else { return };
    site.use_widget();
    let client = site.edit(json!({ "trusted": true }));
    expect(&client, &["drift", "unknown-kind"]);
    site.define_widget("sizes");
    expect(&client, &["drift", "unknown-field"]);
    site.define_widget("size");
    expect(&client, &["drift"]);
    site.kubectl(&["delete", "crd", &format!("widgets.{}", site.group())]);
    expect(&client, &["drift", "unknown-kind"]);
}

#[test]
fn a_user_who_cannot_watch_crds_learns_of_one_by_typing() {
    let Some(site) = Site::shared() else { return };
    site.sign_in_as(json!({ "token": site.account("tenant", "read-all") }));
    site.use_widget();
    let mut client = site.edit(json!({}));
    expect(&client, &["drift", "unknown-kind"]);
    site.define_widget("size");
    eventually("the new kind", || {
        assert_typing_is_answered(&mut client);
        (of_interest(&client.wait_for_diagnostics(FILE, |_| true)).len() == 1).then_some(())
    });
    expect(&client, &["drift"]);
}

#[test]
fn a_dead_aggregated_api_is_unavailable_and_hides_nothing_else() {
    let Some(site) = Site::shared() else { return };
    site.use_widget();
    let name = format!("v1.{}", site.group());
    let spec = json!({
        "group": site.group(), "version": "v1", "groupPriorityMinimum": 100, "versionPriority": 100,
        "service": { "name": "absent", "namespace": site.namespace },
    });
    let service = json!({ "apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": { "name": name }, "spec": spec });
    site.plane.apply("operator", &service.to_string());
    eventually("discovery to list the group", || {
        site.kubectl(&["get", "--raw", "/apis"]).contains(&site.group()).then_some(())
    });

    assert_eq!(site.codes(&[]), ["cluster", "drift"]);
    let client = site.edit(json!({}));
    assert!(expect(&client, &["cluster", "drift"]).contains(&site.group()));
    assert_never_reported(&client, "unknown-kind");
    site.kubectl(&["delete", "apiservice", &name]);
    site.define_widget("size");
    expect(&client, &["drift"]);
}

#[test]
fn the_cache_saves_downloads_and_its_faults_change_nothing() {
    let Some(site) = Site::shared() else { return };
    site.sign_in_as(json!({ "token": site.account("cacher", "read-all") }));
    site.append(&manifest("batch/v1", "Job", &site.namespace, "spek = {}"));
    let expected = site.codes(&[]);
    assert!(expected.contains(&"unknown-field".into()));
    assert_eq!(site.codes(&[]), expected);
    let downloads = site
        .plane
        .audit()
        .into_iter()
        .filter(|it| it.user.ends_with(":cacher") && it.uri.contains("/v3/apis/batch"));
    assert_eq!(downloads.count(), 1);

    let cache = site.project.home().join(".cache/kubetf");
    for file in fs::read_dir(cache.join("openapi")).unwrap().map(|entry| entry.unwrap().path()) {
        fs::write(
            &file,
            String::from_utf8_lossy(&fs::read(&file).unwrap()).replace("\"spec\"", "\"spek\""),
        )
        .unwrap();
    }
    assert_eq!(site.codes(&[]), expected);

    // Unlike a folder without write permission, this stops root too.
    fs::remove_dir_all(&cache).unwrap();
    fs::write(&cache, "").unwrap();
    assert_eq!(site.codes(&[]), expected);
}
