//! Users who are limited to reading, to one namespace, or to discovery.

use serde_json::json;

use crate::fixture::*;

#[test]
fn a_read_only_user_gets_the_findings_of_an_admin() {
    let Some(fixture) = Fixture::shared() else { return };
    fixture.append(&manifest("v1", "ConfigMap", &fixture.namespace, ""));
    assert_eq!(fixture.check_codes(&["--context", "admin"]), ["drift"]);
    assert_eq!(fixture.check_codes(&["--context", "viewer"]), ["drift"]);
}

#[test]
fn rights_in_one_namespace_are_enough_for_its_objects() {
    let Some(fixture) = Fixture::shared() else { return };
    fixture.sign_in_as(json!({ "token": fixture.create_service_account("tenant", "read-all") }));
    assert_eq!(fixture.check_codes(&[]), ["drift"]);

    fixture.append(&config_map("elsewhere", "kube-system", ""));
    let client = fixture.open_editor(json!({ "trusted": true }));
    assert!(wait_for_codes(&client, &["cluster", "drift"]).contains("forbidden"));
    fixture.set_live_mode("stormy");
    wait_for_message(&client, "drift", "stormy");
    assert_never_reported(&client, "namespace");
}

#[test]
fn the_right_to_get_is_enough_without_list_and_watch() {
    let Some(fixture) = Fixture::shared() else { return };
    fixture.kubectl(&[
        "create",
        "clusterrole",
        "get-only",
        "--verb",
        "get",
        "--resource",
        "configmaps",
    ]);
    fixture.sign_in_as(json!({ "token": fixture.create_service_account("getter", "get-only") }));
    for index in 0..5 {
        fixture.append(&config_map(&format!("new-{index}"), &fixture.namespace, ""));
    }
    assert_eq!(fixture.check_codes(&[]), ["drift"]);
    wait_for_codes(&fixture.open_editor(json!({})), &["drift"]);
}

#[test]
fn a_user_who_may_only_discover_is_told_so_until_that_changes() {
    let Some(fixture) = Fixture::shared() else { return };
    fixture.sign_in_as(
        json!({ "token": fixture.create_service_account("newcomer", "granted-later") }),
    );
    let check = fixture.project.check(&[]);
    assert_eq!(check.status, Some(0), "{}", check.text());
    assert!(check.json()["skipped"].to_string().contains("forbidden"));

    let mut client = fixture.open_editor(json!({}));
    assert!(wait_for_codes(&client, &["cluster"]).contains("forbidden"));
    assert_edits_are_checked(&mut client);
    fixture.kubectl(&[
        "create",
        "clusterrole",
        "granted-later",
        "--verb",
        "get,list,watch",
        "--resource",
        "configmaps",
    ]);
    wait_for_codes(&client, &["drift"]);
    assert_never_reported(&client, "missing-object");
    let refused = fixture
        .plane
        .audit()
        .into_iter()
        .filter(|event| event.user.ends_with(":newcomer") && event.code == 403);
    assert!(refused.count() < 40);
}

#[test]
fn a_refusal_does_not_give_away_a_sensitive_name() {
    let Some(fixture) = Fixture::shared() else { return };
    let resource = config_map("a", &fixture.namespace, "")
        .replace("= \"a\"", "= sensitive(\"marked-secret\")");
    fixture.project.write(FILE, resource);
    let report = fixture.project.check(&["--context", "nobody"]).text();
    assert!(report.contains("cannot be read") && !report.contains("marked-secret"), "{report}");
}
