//! `kubetf.repairState`, on the two acceptance cases whose state breaks every plan.

use kubetf_testkit::run;

use super::*;

fn broken_project(plane: &ControlPlane, case: &str) -> Project {
    let project = Project::on(plane);
    project.copy_from(format!("tests/cases/{case}"));
    run(project.command("bash").arg("setup.sh")).ok();
    project
}

fn backups(project: &Project) -> Vec<PathBuf> {
    files_under(&project.home().join(".local/state/kubetf/backups"))
}

#[test]
fn a_legacy_id_is_repaired_and_the_backup_can_be_restored() {
    let Some(plane) = ControlPlane::shared() else { return };
    let project = broken_project(plane, "core-legacy-state-id");
    let live = plane.get("default", "priorityclass/core-urgent");
    let before = project.read("terraform.tfstate");
    let mut client = open(&project, Editor::VsCode);
    client.wait_for_finding("main.tf", "state-id");
    let address = json!({ "address": "kubernetes_priority_class.urgent" });

    assert_refused(run_job(&mut client, "kubetf.repairState", json!({})), &["address"]);
    assert_eq!(run_job(&mut client, "kubetf.repairState", address.clone()), Ok(Value::Null));
    assert_eq!(project.read("terraform.tfstate"), before);

    // A confirmation is valid only for the cluster that the question named.
    client.hold("window/showMessageRequest");
    client.clear_received();
    client.execute("kubetf.repairState", address.clone()).unwrap();
    client.wait_for("window/showMessageRequest", |_| true);
    project.kubectl(&["config", "use-context", "viewer"]).ok();
    client.reply("window/showMessageRequest", json!({ "title": "Repair" }));
    client.wait_for_message("nothing was repaired");
    assert_eq!(project.read("terraform.tfstate"), before);
    project.kubectl(&["config", "use-context", "admin"]).ok();

    client.answer_prompts("Repair");
    client.take_action("main.tf", "resource \"", "Repair");
    let message = client.wait_for_message("repair succeeded");
    client.wait_for_no_finding("main.tf", "state-id");
    assert_contains(&document(&plan(&mut client)), &["no changes"]);
    assert_eq!(plane.get("default", "priorityclass/core-urgent"), live);
    assert_refused(
        run_job(&mut client, "kubetf.repairState", address.clone()),
        &["needs no repair"],
    );

    assert_eq!(backups(&project).len(), 1);
    let restore_command = &message[message.find("terraform state push").unwrap()..];
    run(project.command("sh").args(["-c", restore_command])).ok();
    client.wait_for_finding("main.tf", "state-id");

    // With the object gone the import fails, and the instance must not be lost.
    plane.kubectl(&["delete", "priorityclass/core-urgent"]).ok();
    assert_refused(
        run_job(&mut client, "kubetf.repairState", address),
        &["non-existent", "The state is as before"],
    );
    assert_contains(&project.read("terraform.tfstate"), &["\"/core-urgent\""]);
}

#[test]
fn a_null_identity_is_repaired_and_nothing_is_replaced() {
    let Some(plane) = ControlPlane::shared() else { return };
    let project = broken_project(plane, "rollout-timeout-wedges-the-state");
    let live = plane.get("wedged-reports", "deployment/renderer");
    let mut client = open(&project, Editor::Helix);

    run_job(
        &mut client,
        "kubetf.repairState",
        json!({ "address": "kubernetes_deployment_v1.renderer" }),
    )
    .unwrap();
    let planned = plan(&mut client);
    assert_eq!([&planned["add"], &planned["destroy"]], [0, 0], "{}", document(&planned));
    client.wait_for_no_finding("main.tf", "state-id");
    assert_eq!(plane.get("wedged-reports", "deployment/renderer"), live);
    let copies = files_under(project.root())
        .into_iter()
        .filter(|path| path.extension().is_some_and(|extension| extension == "backup"));
    assert_eq!(copies.collect::<Vec<_>>(), [project.path("terraform.tfstate.backup")]);
}
