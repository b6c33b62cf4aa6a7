//! Users who may only read, only see one namespace, or only discover.

use serde_json::json;

use crate::site::*;

#[test]
fn a_read_only_user_gets_the_findings_of_an_admin() {
    let Some(site) = Site::shared() else { return };
    site.append(&manifest("v1", "ConfigMap", &site.namespace, ""));
    assert_eq!(site.codes(&["--context", "admin"]), ["drift"]);
    assert_eq!(site.codes(&["--context", "viewer"]), ["drift"]);
}

#[test]
fn rights_in_one_namespace_are_enough_for_its_objects() {
    let Some(site) = Site::shared() else { return };
    site.sign_in_as(json!({ "token": site.account("tenant", "read-all") }));
    assert_eq!(site.codes(&[]), ["drift"]);

    site.append(&config_map("elsewhere", "kube-system", ""));
    let client = site.edit(json!({ "trusted": true }));
    assert!(expect(&client, &["cluster", "drift"]).contains("forbidden"));
    site.set_live_mode("stormy");
    expect_message(&client, "drift", "stormy");
    assert_never_reported(&client, "namespace");
}

#[test]
fn the_right_to_get_is_enough_without_list_and_watch() {
    let Some(site) = Site::shared() else { return };
    site.kubectl(&[
        "create",
        "clusterrole",
        "get-only",
        "--verb",
        "get",
        "--resource",
        "configmaps",
    ]);
    site.sign_in_as(json!({ "token": site.account("getter", "get-only") }));
    (0..5).for_each(|index| site.append(&config_map(&format!("new-{index}"), &site.namespace, "")));
    assert_eq!(site.codes(&[]), ["drift"]);
    expect(&site.edit(json!({})), &["drift"]);
}

#[test]
fn a_user_who_may_only_discover_is_told_so_until_that_changes() {
    let Some(site) = Site::shared() else { return };
    site.sign_in_as(json!({ "token": site.account("newcomer", "granted-later") }));
    let check = site.project.check(&[]);
    assert_eq!(check.status, Some(0), "{}", check.text());
    assert!(check.json()["skipped"].to_string().contains("forbidden"));

    let mut client = site.edit(json!({}));
    assert!(expect(&client, &["cluster"]).contains("forbidden"));
    assert_typing_is_answered(&mut client);
    site.kubectl(&[
        "create",
        "clusterrole",
        "granted-later",
        "--verb",
        "get,list,watch",
        "--resource",
        "configmaps",
    ]);
    expect(&client, &["drift"]);
    assert_never_reported(&client, "missing-object");
    let refused = site
        .plane
        .audit()
        .into_iter()
        .filter(|it| it.user.ends_with(":newcomer") && it.code == 403);
    assert!(refused.count() < 40);
}

#[test]
fn a_refusal_does_not_give_away_a_sensitive_name() {
    let Some(site) = Site::shared() else { return };
    let resource =
        config_map("a", &site.namespace, "").replace("= \"a\"", "= sensitive(\"marked-secret\")");
    site.project.write(FILE, resource);
    let report = site.project.check(&["--context", "nobody"]).text();
    assert!(report.contains("cannot be read") && !report.contains("marked-secret"), "{report}");
}
