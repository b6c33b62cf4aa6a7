//! An API server that is absent, restarted, frozen or overloaded.

use std::process::{Command, Stdio};

use kubetf_testkit::{LspClient, eventually, run, wait_until};
use serde_json::json;

use crate::fixture::*;

#[test]
fn a_server_that_is_absent_at_the_start_or_restarts_is_found_again() {
    let Some(plane) = spare_plane() else { return };
    let fixture = Fixture::on(&plane);
    plane.stop();
    let check = fixture.project.check(&[]);
    let mut client = fixture.open_editor(json!({}));
    let message = wait_for_codes(&client, &["cluster"]);
    assert_edits_are_checked(&mut client);
    plane.start();
    assert!(message.contains("refused"), "{message}");
    assert_eq!(check.status, Some(2), "{}", check.text());
    wait_for_codes(&client, &["drift"]);

    plane.stop();
    wait_for_codes(&client, &["cluster"]);
    plane.start();
    fixture.set_live_mode("stormy");
    wait_for_message(&client, "drift", "stormy");
    wait_for_codes(&client, &["drift"]);
    assert_never_reported(&client, "missing-object");
}

#[test]
fn a_frozen_server_does_not_hold_up_typing() {
    let Some(plane) = spare_plane() else { return };
    let fixture = Fixture::on(&plane);
    let mut client = fixture.open_editor(json!({}));
    wait_for_codes(&client, &["drift"]);

    plane.freeze();
    let check = std::thread::scope(|scope| {
        let check = scope.spawn(|| fixture.project.check(&[]));
        wait_until("an edit to reveal the frozen server", || {
            assert_edits_are_checked(&mut client);
            client
                .wait_for_diagnostics(FILE, |_| true)
                .iter()
                .any(|finding| finding["code"] == "cluster")
        });
        check.join().unwrap()
    });
    let message = wait_for_codes(&client, &["cluster"]);
    assert_edits_are_checked(&mut client);
    plane.thaw();
    assert!(message.contains("did not answer"), "{message}");
    assert_eq!(check.status, Some(2), "{}", check.text());
    wait_for_codes(&client, &["drift"]);
    assert_never_reported(&client, "missing-object");
}

/// A restarted server remembers no old versions, so the watch has expired when kubetf resumes it.
#[test]
fn a_deletion_during_sleep_is_seen_after_the_watch_expires() {
    let Some(plane) = spare_plane() else { return };
    let fixture = Fixture::on(&plane);
    let earlier_requests = plane.audit().len();
    let mut client = fixture.open_editor(json!({}));
    wait_for_codes(&client, &["drift"]);
    // A discovery follows the start of the CRD watch. If it failed, kubetf would connect afresh.
    wait_until("the last discovery", || {
        let events = plane.audit().into_iter().skip(earlier_requests);
        let own = events.filter(|event| event.is_from_kubetf());
        let mut since = own.skip_while(|event| !event.uri.contains("customresourcedefinitions"));
        since.any(|event| event.uri == "/apis")
    });
    assert_edits_are_checked(&mut client);
    let watches = || {
        plane
            .audit()
            .into_iter()
            .filter(|event| event.verb == "watch" && event.uri.contains(&fixture.namespace))
    };
    let first =
        eventually("the watch", || watches().find(|event| event.uri.contains("configmaps")));

    signal(&client, "-STOP");
    fixture.kubectl(&["create", "configmap", "later"]);
    plane.stop();
    plane.start();
    fixture.kubectl(&["delete", "configmap", "settings"]);
    signal(&client, "-CONT");

    wait_for_codes(&client, &["missing-object"]);
    assert!(
        watches().any(|event| event.id != first.id && event.uri == first.uri),
        "the watch was not resumed first"
    );
}

fn signal(client: &LspClient, signal: &str) {
    run(Command::new("sh").args(["-c", "kill \"$@\"", "kill", signal, &client.pid().to_string()]))
        .ok();
}

#[test]
fn too_many_requests_are_reported_and_waited_out() {
    let Some(fixture) = Fixture::shared() else { return };
    fixture.sign_in_as(json!({ "token": fixture.create_service_account("throttled", "read-all") }));
    let limited = json!({
        "nominalConcurrencyShares": 0,
        "borrowingLimitPercent": 0,
        "limitResponse": { "type": "Reject" },
    });
    let rule = json!({
        "subjects": [{
            "kind": "ServiceAccount",
            "serviceAccount": { "name": "throttled", "namespace": fixture.namespace },
        }],
        "nonResourceRules": [{ "verbs": ["*"], "nonResourceURLs": ["*"] }],
        "resourceRules": [{
            "verbs": ["*"],
            "apiGroups": ["*"],
            "resources": ["*"],
            "namespaces": ["*"],
            "clusterScope": true,
        }],
    });
    let flow = json!({
        "priorityLevelConfiguration": { "name": "no-seats" },
        "matchingPrecedence": 2,
        "rules": [rule],
    });
    for (kind, spec) in [
        ("PriorityLevelConfiguration", json!({ "type": "Limited", "limited": limited })),
        ("FlowSchema", flow),
    ] {
        let object = json!({
            "apiVersion": "flowcontrol.apiserver.k8s.io/v1",
            "kind": kind,
            "metadata": { "name": "no-seats" },
            "spec": spec,
        });
        fixture.plane.apply("admin", &object.to_string());
    }
    fixture.kubectl(&["wait", "flowschema/no-seats", "--for", "condition=Dangling=false"]);
    // A priority level without seats still serves one request at a time. This request takes that
    // seat until its standard input closes.
    let review =
        ["create", "--raw", "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", "-f", "-"];
    let mut slow_request = fixture
        .project
        .command("kubectl")
        .args(review)
        .stdin(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    wait_until("the only seat to be taken", || {
        let levels = fixture.kubectl(&[
            "get",
            "--raw",
            "/debug/api_priority_and_fairness/dump_priority_levels",
        ]);
        levels.replace(' ', "").contains("no-seats,0,false")
    });

    let mut client = fixture.open_editor(json!({}));
    assert!(wait_for_codes(&client, &["cluster"]).contains("429"));
    assert_edits_are_checked(&mut client);
    drop(slow_request.stdin.take());
    slow_request.wait().unwrap();
    wait_for_codes(&client, &["drift"]);
    assert_never_reported(&client, "missing-object");
}

#[test]
fn refresh_admits_an_outage_and_a_plans_network_errors_end_with_it() {
    let Some(plane) = spare_plane() else { return };
    let fixture = Fixture::on(&plane);
    fixture.project.terraform(&["init"]).ok();
    let mut client = fixture.open_editor(json!({ "trusted": true }));
    wait_for_codes(&client, &["drift"]);

    plane.stop();
    wait_for_codes(&client, &["cluster"]);
    let sides = client
        .request("kubetf/objectYaml", json!({ "address": "kubernetes_config_map_v1.settings" }));
    client.execute("kubetf.refresh", json!({ "wait": true })).unwrap();
    let plan = client.execute("kubetf.plan", json!({ "wait": true }));
    wait_for_codes(&client, &["cluster", "terraform"]);
    plane.start();

    assert!(sides["live"].as_str().unwrap().starts_with("# NOT COMPARED"), "{sides}");
    client.wait_for_message("read the files and states again, but the cluster");
    assert!(plan.unwrap_err().to_string().contains("connection refused"));
    wait_for_codes(&client, &["drift"]);
}
