//! What happens to a running apply when it is cancelled, loses its editor, or meets a second
//! editor.

use kubetf_testkit::{eventually, run, wait_until, waiting_service};

use super::*;

/// An apply that stops half way, with the state locked, until the file `go` exists. It also ends
/// when the project is deleted.
const GATED: &str = r#"resource "terraform_data" "gate" {
  provisioner "local-exec" {
    command = "touch waiting; while [ ! -e go ] && [ -e main.tf ]; do sleep 0.1; done"
  }
}
"#;

fn start_gated_apply(project: &Project, client: &mut LspClient) {
    let planned = plan(client);
    client.execute("kubetf.apply", planned["plan"].clone()).unwrap();
    wait_until("the apply to reach the gate", || project.path("waiting").exists());
}

fn is_unlocked(project: &Project) -> bool {
    !project.path(".terraform.tfstate.lock.info").exists()
}

#[test]
fn an_apply_outlives_a_killed_server_and_the_next_one_follows_it() {
    let Some(plane) = ControlPlane::shared() else { return };
    let namespace = plane.namespace("killed");
    let project = initialised(
        plane,
        &format!("{GATED}{}", config_map(&namespace, "after", "terraform_data.gate.id")),
    );
    let mut first = open(&project, Editor::Helix);
    start_gated_apply(&project, &mut first);
    // The apply is not a child of the server, so it survives an editor that kills the server's
    // whole process tree.
    let parents = run(project.command("ps").args(["-A", "-o", "ppid="])).ok();
    assert!(!parents.split_whitespace().any(|parent| parent == first.pid().to_string()));
    first.kill();

    let mut second = open(&project, Editor::Helix);
    second.wait_for_message("is still running");
    assert_eq!(job_actions(&mut second, "command"), ["Cancel the running apply of project"]);
    assert_refused(run_job(&mut second, "kubetf.plan", json!({})), &["running"]);
    project.write("go", "");
    second.wait_for_message("succeeded: 2 added");
    assert!(plane.get(&namespace, "configmap/after").is_some());
    assert!(is_unlocked(&project) && saved_plans(&project).is_empty());
    assert_contains(&document(&plan(&mut second)), &["no changes"]);
}

#[test]
fn the_next_session_reports_the_result_of_an_earlier_apply_once() {
    let Some(project) =
        local_project(&GATED.replace("done\"", "done; echo try terraform init; exit 7\""))
    else {
        return;
    };
    let mut first = open(&project, Editor::Helix);
    start_gated_apply(&project, &mut first);
    assert_eq!(first.shutdown(), Some(0));
    project.write("go", "");
    wait_until("the apply to end", || saved_plans(&project).is_empty());

    let mut second = open(&project, Editor::Helix);
    assert_contains(
        &second.wait_for_message("failed"),
        &["apply from an earlier session", "exit status 7"],
    );
    second.wait_for_finding("main.tf", "terraform");
    second.shutdown();

    let mut third = open(&project, Editor::Helix);
    plan(&mut third);
    assert!(!third.transcript().contains("earlier session"));
}

#[test]
fn cancelling_twice_still_lets_terraform_record_what_it_made() {
    let Some(plane) = ControlPlane::shared() else { return };
    let namespace = plane.namespace("cancel");
    // After one interrupt the provider finishes its wait. A second interrupt would make Terraform
    // exit without recording the object.
    let main = format!(
        r#"resource "kubernetes_manifest" "slow" {{
  manifest = {{ apiVersion = "v1", kind = "ConfigMap", metadata = {{ name = "slow", namespace = "{namespace}" }} }}
  wait {{
    fields = {{ "metadata.labels[\"ready\"]" = "yes" }}
  }}
}}
{}"#,
        config_map(&namespace, "later", "kubernetes_manifest.slow.object.metadata.name")
    );
    let project = initialised(plane, &main);
    let mut client = open(&project, Editor::Helix);
    let planned = plan(&mut client);
    client.clear_received();
    client.execute("kubetf.apply", planned["plan"].clone()).unwrap();
    eventually("the first object", || plane.get(&namespace, "configmap/slow"));

    let progress =
        client.wait_for("$/progress", |progress| progress["value"]["cancellable"] == true);
    let token = &progress["token"];
    client.notify("window/workDoneProgress/cancel", json!({ "token": token }));
    client.wait_for_message("stopping the apply");
    let polls = || {
        plane
            .audit()
            .iter()
            .filter(|event| !event.is_from_kubetf() && event.uri.ends_with("configmaps/slow"))
            .count()
    };
    let wait_for_two_more_polls = || {
        let before = polls();
        wait_until("the provider to go on waiting", || polls() > before + 1);
    };
    wait_for_two_more_polls();
    client.execute("kubetf.cancel", Value::Null).unwrap();
    wait_for_two_more_polls();
    plane.kubectl(&["label", "-n", &namespace, "configmap/slow", "ready=yes"]).ok();

    client.wait_for_message("apply was cancelled");
    assert_eq!(project.terraform(&["state", "list"]).ok().trim(), "kubernetes_manifest.slow");
    assert!(is_unlocked(&project) && plane.get(&namespace, "configmap/later").is_none());
}

#[test]
fn a_cancel_sent_right_after_the_command_finds_its_job() {
    let Some(project) = local_project(GATED) else { return };
    let mut client = open(&project, Editor::Helix);
    let planned = plan(&mut client);
    client.execute("kubetf.apply", planned["plan"].clone()).unwrap();
    run_job(&mut client, "kubetf.cancel", json!({})).unwrap();
    client.wait_for_message("apply was cancelled");
    assert!(is_unlocked(&project));
}

#[test]
fn two_editors_on_one_root_leave_each_other_alone() {
    let Some(project) = local_project(GATED) else { return };
    let mut first = open(&project, Editor::Helix);
    let mut second = open(&project, Editor::Helix);
    let stale_plan = plan(&mut second);
    start_gated_apply(&project, &mut first);
    assert_refused(apply(&mut first, &stale_plan), &["no plan"]);

    let mut third = open(&project, Editor::Helix);
    let lock: Value = serde_json::from_str(&project.read(".terraform.tfstate.lock.info")).unwrap();
    let holder = format!("locked by {} (apply since", lock["Who"].as_str().unwrap());
    assert_refused(run_job(&mut third, "kubetf.plan", json!({})), &[&holder]);
    run_job(&mut third, "kubetf.cancel", json!({})).unwrap();
    third.wait_for_message("no job is running");
    third.shutdown();

    project.write("go", "");
    first.wait_for_message("apply succeeded: 1 added");
    let state = project.read("terraform.tfstate");
    assert_refused(apply(&mut second, &stale_plan), &["stale"]);
    assert_eq!(project.read("terraform.tfstate"), state);
}

#[test]
fn an_object_that_is_waited_for_is_being_applied_and_a_cancel_leaves_it_tainted() {
    let Some(plane) = ControlPlane::shared() else { return };
    let project = initialised(plane, &waiting_service(&plane.namespace("waiting")));
    let mut client = open(&project, Editor::Helix);
    let planned = plan(&mut client);
    client.clear_received();
    // A busy editor is late to accept the progress bar, and must still get it.
    client.hold("window/workDoneProgress/create");
    client.execute("kubetf.apply", planned["plan"].clone()).unwrap();
    client.wait_for("window/logMessage", |_| true);
    client.reply("window/workDoneProgress/create", Value::Null);
    client.wait_for_diagnostics("main.tf", |findings| {
        findings.iter().any(|it| it["message"] == "`kubernetes_service_v1.web` is being applied")
    });

    client.execute("kubetf.cancel", Value::Null).unwrap();
    let stopping = client.wait_for("$/progress", |it| it["value"]["cancellable"] == false);
    assert_contains(stopping["value"]["message"].as_str().unwrap(), &["stopping: "]);
    assert_contains(
        &client.wait_for_message("apply was cancelled"),
        &[
            "1 added",
            "Created but tainted, so the next apply replaces it: kubernetes_service_v1.web",
        ],
    );
    client.wait_for_diagnostics("main.tf", |findings| {
        !json!(findings).to_string().contains("being applied")
    });
    assert!(!client.transcript().contains("unmanaged-object"));
}
