//! The language server on a real cluster: findings, fixes, plans, applies, diffs and watches.

use kubetf_testkit::{
    ControlPlane, Editor, LspClient, Project, config_map, eventually, wait_until,
};
use serde_json::json;

use crate::{wait_for_codes, wait_for_status};

const DEPLOYMENT: &str = r#"resource "kubernetes_manifest" "web" {
  manifest = {
    apiVersion = "apps/v1"
    kind       = "Deployment"
    metadata   = { name = "web", namespace = "NAMESPACE" }
    spec = {
      replicas = 2
      selector = { matchLabels = { app = "web" } }
      template = {
        metadata = { labels = { app = "web" } }
        spec     = { containers = [{ name = "web", image = "web:1" }] }
      }
    }
  }
}
"#;

fn applied(plane: &ControlPlane, prefix: &str) -> (Project, String) {
    let project = Project::on(plane);
    let namespace = plane.namespace(prefix);
    project.write("main.tf", DEPLOYMENT.replace("NAMESPACE", &namespace)).init_and_apply();
    (project, namespace)
}

/// The Deployment never rolls out, since there are no nodes.
#[track_caller]
fn wait_until_clean(client: &LspClient) {
    client.wait_for_diagnostics("main.tf", |findings| {
        findings.iter().all(|finding| finding["code"] == "unhealthy")
    });
}

#[test]
fn from_a_typo_to_a_clean_apply_and_kubetf_writes_nothing() {
    let Some(plane) = ControlPlane::shared() else { return };
    let (project, namespace) = applied(plane, "story");
    let mut client = LspClient::start(&project, Editor::VsCode, json!({}));
    client.open("main.tf");

    client.replace("main.tf", "replicas", "replcas");
    let typo = client.wait_for_finding("main.tf", "unknown-field");
    assert_eq!(
        (client.text_in("main.tf", &typo["range"]), &typo["source"]),
        ("replcas", &json!("kubetf"))
    );
    client.take_action("main.tf", "replcas", "replicas");
    wait_until_clean(&client);

    client.clear_received();
    let scale = ["patch", "-n", &namespace, "deployment/web", "--field-manager=autoscaler", "-p"];
    plane.kubectl(&[&scale[..], &[r#"{"spec": {"replicas": 5}}"#]].concat()).ok();
    let conflict = client.wait_for_finding("main.tf", "ssa-conflict");
    let message = conflict["message"].as_str().unwrap();
    assert!(message.contains("autoscaler") && message.contains('5'), "{message}");
    assert_eq!(client.text_in("main.tf", &conflict["range"]), "replicas");
    client.wait_for("workspace/inlayHint/refresh", |_| true);

    client.take_action("main.tf", "replicas", "Force");
    client.save("main.tf");
    assert!(
        client.execute("kubetf.plan", json!({ "wait": true })).is_err(),
        "the folder is not trusted yet"
    );
    client.execute("kubetf.trust", json!(null)).unwrap();
    let plan = client.execute("kubetf.plan", json!({ "wait": true })).unwrap();
    assert_eq!(json!([plan["add"], plan["change"], plan["destroy"]]), json!([0, 1, 0]));
    assert!(
        std::fs::read_to_string(LspClient::path_of(&plan["document"]))
            .unwrap()
            .contains("replicas")
    );

    client.answer_prompts("Apply");
    client.execute("kubetf.apply", json!({ "plan": plan["plan"], "wait": true })).unwrap();
    assert_eq!(plane.get(&namespace, "deployment/web").unwrap()["spec"]["replicas"], 2);
    wait_until_clean(&client);
    assert_eq!(client.shutdown(), Some(0));

    let requests: Vec<_> =
        plane.audit().into_iter().filter(|event| event.is_from_kubetf()).collect();
    assert!(requests.iter().any(|event| event.verb == "watch" && event.uri.contains(&namespace)));
    assert!(!requests.iter().any(|event| event.is_write()), "{requests:#?}");
}

#[test]
fn a_half_written_state_is_unknown_rather_than_empty() {
    let Some(plane) = ControlPlane::shared() else { return };
    let (project, namespace) = applied(plane, "half-written");
    let mut client = LspClient::start(&project, Editor::Neovim, json!({}));
    client.open("main.tf");
    wait_for_status(&client, |roots| {
        roots[0]["stateKnown"] == true && roots[0]["clusters"][0]["connection"] == "connected"
    });

    let whole = project.read("terraform.tfstate");
    for part in [&whole[..whole.len() / 2], ""] {
        project.write("terraform.tfstate", part);
        wait_for_status(&client, |roots| roots[0]["stateKnown"] == false);
        project.write("terraform.tfstate", &whole);
        wait_for_status(&client, |roots| roots[0]["stateKnown"] == true);
    }
    assert!(!client.transcript().contains("unmanaged-object"));

    plane.kubectl(&["delete", "-n", &namespace, "deployment/web"]).ok();
    wait_for_codes(&client, "main.tf", &["missing-object"]);
    assert_eq!(client.request("kubetf/objects", json!({}))["objects"][0]["state"], "missing");
}

#[test]
fn the_diff_and_the_object_views_follow_the_unsaved_buffer() {
    let Some(plane) = ControlPlane::shared() else { return };
    let (project, _) = applied(plane, "diff");
    let mut client = LspClient::start(&project, Editor::Helix, json!({}));
    client.open("main.tf");
    client.replace("main.tf", "web:1", "web:2");

    let diff = client.execute("kubetf.diff", json!({ "wait": true })).unwrap();
    let text = std::fs::read_to_string(LspClient::path_of(&diff["document"])).unwrap();
    assert!(text.contains("-   web:1\n+   web:2\n"), "{text}");
    client.wait_for("window/showDocument", |params| params["uri"] == diff["document"]);

    let object = client.request("kubetf/objects", json!({}))["objects"][0].take();
    assert_eq!(
        json!([object["state"], object["location"]["uri"]]),
        json!(["differs", client.uri("main.tf")])
    );
    let sides = client.request("kubetf/objectYaml", json!({ "address": object["address"] }));
    assert_eq!(sides["live"].as_str().unwrap().replace("web:1", "web:2"), sides["desired"]);
    assert_ne!(sides["live"], sides["desired"]);
}

#[test]
fn dry_runs_wait_for_trust_and_watches_end_with_the_last_document() {
    let Some(plane) = ControlPlane::shared() else { return };
    let project = Project::on(plane);
    let namespace = plane.namespace("dry-run");
    project.write("main.tf", config_map("a", "").replace("default", &namespace));
    let events = || {
        plane
            .audit()
            .into_iter()
            .filter(|event| event.is_from_kubetf() && event.uri.contains(&namespace))
    };
    let mut client = LspClient::start(&project, Editor::Neovim, json!({}));
    client.open("main.tf");
    client.execute("kubetf.refresh", json!({ "wait": true })).unwrap();
    assert_eq!(client.request("kubetf/objects", json!({}))["objects"][0]["state"], "new");
    assert!(!events().any(|event| event.is_dry_run()));

    project.kubetf(&["trust"]).ok();
    eventually("a dry run", || events().find(|event| event.is_dry_run()));

    client.close("main.tf");
    let watches =
        |stage| events().filter(|event| event.verb == "watch" && event.stage == stage).count();
    assert!(watches("ResponseStarted") > 0);
    wait_until("every watch to end", || watches("ResponseStarted") == watches("ResponseComplete"));
}

#[test]
fn an_edit_and_its_undo_start_no_watch() {
    let Some(plane) = ControlPlane::shared() else { return };
    let (project, namespace) = applied(plane, "typing");
    let mut client = LspClient::start(&project, Editor::Neovim, json!({}));
    client.open("main.tf");
    let watches = || {
        let uri = format!(
            "/api/v1/namespaces?&watch=true&timeoutSeconds=0&fieldSelector=metadata.name%3D{namespace}&"
        );
        let events = plane.audit().into_iter();
        events
            .filter(|event| event.stage == "ResponseStarted" && event.uri.starts_with(&uri))
            .count()
    };
    wait_until("the watch of the namespace", || watches() == 1);

    for _ in 0..5 {
        client.replace("main.tf", "web:1", "web:2");
        client.wait_for_finding("main.tf", "pending-change");
        client.replace("main.tf", "web:2", "web:1");
        wait_until_clean(&client);
    }
    assert_eq!(watches(), 1);
}

#[test]
fn an_unbound_root_offers_contexts_and_remembers_the_choice() {
    let Some(plane) = ControlPlane::shared() else { return };
    let mut project = Project::on(plane);
    project.unset_env("KUBE_CONFIG_PATH");
    project.write("main.tf", config_map("a", ""));
    let is_bound = |roots: &[serde_json::Value]| {
        roots[0]["clusters"][0]["name"] == "viewer"
            && roots[0]["clusters"][0]["connection"] == "connected"
    };
    let mut clients =
        [Editor::Helix, Editor::Neovim].map(|editor| LspClient::start(&project, editor, json!({})));
    for client in &mut clients {
        client.open("main.tf");
        client.wait_for_finding("main.tf", "cluster");
    }
    clients[0].take_action("main.tf", "resource", "viewer");
    for client in &clients {
        wait_for_status(client, is_bound);
    }
    assert!(project.kubetf(&["check"]).ok().contains("cluster viewer"));
}
