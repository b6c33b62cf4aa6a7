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
fn a_rename_says_if_it_cannot_see_whether_the_new_name_is_taken() {
    let Some(fixture) = Fixture::shared() else { return };
    let rule = "--verb=get --resource=configmaps --resource-name=settings --resource-name=seen";
    let command = format!("create clusterrole two-names {rule}");
    fixture.kubectl(&Vec::from_iter(command.split(' ')));
    fixture.sign_in_as(json!({ "token": fixture.create_service_account("renamer", "two-names") }));
    let mut client = fixture.open_editor(json!({}));
    wait_for_message(&client, "drift", "wild");

    let position = client.range_of(FILE, "ettings\"\n")["start"].take();
    let mut question_for = |new_name: &str| {
        client.clear_received();
        let document = json!({ "uri": client.uri(FILE) });
        let params = json!({ "textDocument": document, "position": position, "newName": new_name });
        client.request("textDocument/rename", params);
        client.wait_for("window/showMessageRequest", |_| true)["message"].to_string()
    };
    let doubt = format!("could not see whether the cluster has ConfigMap {}/", fixture.namespace);
    assert!(question_for("hidden").contains(&format!("{doubt}hidden already")));
    assert!(!question_for("seen").contains(&doubt));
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
