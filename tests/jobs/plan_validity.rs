//! A plan can be applied only once, and only with the cluster, workspace and sources that it was
//! made for.

use kubetf_testkit::wait_until;

use super::*;

#[test]
fn a_plan_does_not_follow_a_context_switch() {
    let (Some(first), Some(second)) = (ControlPlane::shared(), ControlPlane::private()) else {
        return;
    };
    let namespace = first.namespace("switch");
    second.kubectl(&["create", "namespace", &namespace]).ok();
    let project = initialised(first, &config_map(&namespace, "web", "1"));
    project.add_context("other", &second);
    let use_context = |name| project.kubectl(&["config", "use-context", name]).ok();
    let mut client = open(&project, Editor::Neovim);

    let planned = plan(&mut client);
    use_context("other");
    assert_refused(
        apply(&mut client, &planned),
        &["out of date", &first.server(), &second.server()],
    );
    assert!(saved_plans(&project).is_empty());
    use_context("admin");
    assert_refused(apply(&mut client, &planned), &["out of date"]);

    // A switch while the prompt is open also invalidates the plan.
    let planned = plan(&mut client);
    client.hold("window/showMessageRequest");
    client.clear_received();
    client.execute("kubetf.apply", planned["plan"].clone()).unwrap();
    client.wait_for("window/showMessageRequest", |_| true);
    use_context("other");
    client.reply("window/showMessageRequest", json!({ "title": "Apply" }));
    client.wait_for_message("out of date");

    // The setting points kubetf at one cluster, while Terraform would use the other.
    let mut with_context = open_with(&project, Editor::Helix, json!({ "context": "admin" }));
    assert_refused(
        run_job(&mut with_context, "kubetf.plan", json!({})),
        &[&first.server(), &second.server()],
    );
    assert!(
        first.get(&namespace, "configmap/web").is_none()
            && second.get(&namespace, "configmap/web").is_none()
    );
    assert!(
        !second.audit().iter().any(|event| event.is_write() && event.uri.contains("configmaps"))
    );
}

/// Behind a gateway every context has the same server, and the credentials pick the cluster.
#[test]
fn a_plan_is_pinned_to_terraforms_context_when_contexts_share_a_server() {
    let Some(plane) = ControlPlane::shared() else { return };
    let namespace = plane.namespace("gateway");
    let project = initialised(plane, &config_map(&namespace, "web", "1"));
    project.add_context("other", plane);
    let mut client = open_with(&project, Editor::Helix, json!({ "context": "viewer" }));

    let planned = plan(&mut client);
    assert_contains(&document(&planned), &["(context admin)"]);
    assert!(job_actions(&mut client, "data").last().unwrap().ends_with("to admin, for project"));
    project.kubectl(&["config", "use-context", "other"]).ok();
    assert_refused(
        apply(&mut client, &planned),
        &["out of date", "(context admin)", "(context other)"],
    );
    assert!(plane.get(&namespace, "configmap/web").is_none());
}

#[test]
fn only_the_newest_plan_can_be_applied_and_only_once() {
    let Some(project) = local_project(LOCAL_ROOT) else { return };
    let mut client = open(&project, Editor::Helix);
    let older = plan(&mut client);
    let newer = plan(&mut client);
    assert_eq!(saved_plans(&project).len(), 1);

    client.execute("kubetf.apply", Value::Null).unwrap();
    client.wait_for_message("nothing was applied");
    assert_refused(apply(&mut client, &older), &["no plan"]);
    assert_refused(apply(&mut client, &json!({ "plan": "../1" })), &["no plan"]);
    assert!(!project.path("terraform.tfstate").exists());

    let argument = json!({
        "command": "kubetf.apply",
        "arguments": [{ "plan": newer["plan"], "wait": true }],
    });
    let twice = [(); 2].map(|()| client.send_request("workspace/executeCommand", argument.clone()));
    assert_eq!(twice.map(|id| client.response(id).is_ok()), [true, false]);
    assert_refused(apply(&mut client, &newer), &["no plan"]);
}

#[test]
fn any_change_of_sources_or_workspace_invalidates_the_plan() {
    let Some(project) = local_project(&format!(
        "{LOCAL_ROOT}variable \"a\" {{ default = 1 }}\nmodule \"m\" {{ source = \"./m\" }}\n"
    )) else {
        return;
    };
    project.write("m/main.tf", LOCAL_ROOT);
    project.terraform(&["init"]).ok();
    let mut client = open(&project, Editor::Helix);
    let changes = [
        ("m/main.tf", "locals {}\n", "m/main.tf has changed"),
        ("new.tf", "locals {}\n", "new.tf has changed"),
        ("x.auto.tfvars", "a = 2\n", "x.auto.tfvars has changed"),
        (".terraform/environment", "staging", "workspace"),
    ];
    for (file, text, reason) in changes {
        let planned = plan(&mut client);
        project.write(file, text);
        assert_refused(apply(&mut client, &planned), &["out of date", reason]);
        assert!(saved_plans(&project).is_empty());
    }
    assert!(!files_under(project.root()).iter().any(|file| file.ends_with("terraform.tfstate")));
}

#[test]
fn an_unsaved_buffer_stops_plan_and_apply_and_saving_deletes_the_plan() {
    let Some(project) = local_project(LOCAL_ROOT) else { return };
    let mut client = open(&project, Editor::Helix);
    let planned = plan(&mut client);
    client.replace("main.tf", "first", "second");
    assert_refused(
        run_job(&mut client, "kubetf.plan", json!({})),
        &["main.tf has unsaved changes"],
    );
    assert_refused(apply(&mut client, &planned), &["main.tf has unsaved changes"]);

    client.save("main.tf");
    wait_until("the saved plan to be deleted", || saved_plans(&project).is_empty());
    assert!(!job_actions(&mut client, "input").iter().any(|title| title.contains("Apply")));
}

#[test]
fn only_a_yes_at_the_prompt_applies() {
    let Some(project) = local_project(LOCAL_ROOT) else { return };
    let mut client = open(&project, Editor::VsCode);
    let planned = plan(&mut client);
    project.write("README.md", "not a source");

    assert_eq!(apply(&mut client, &planned), Ok(Value::Null));
    let prompt = client.wait_for("window/showMessageRequest", |_| true);
    assert_eq!(prompt["actions"], json!([{ "title": "Cancel" }, { "title": "Apply" }]));
    client.answer_prompts("Cancel");
    assert_eq!(apply(&mut client, &planned), Ok(Value::Null));
    assert!(!project.path("terraform.tfstate").exists());

    client.answer_prompts("Apply");
    apply(&mut client, &planned).unwrap();
    assert_contains(&project.read("terraform.tfstate"), &["first"]);
}

#[test]
fn terraform_does_not_run_until_the_folder_is_trusted() {
    let Some(project) = local_project(LOCAL_ROOT) else { return };
    let mut client = LspClient::start(&project, Editor::Helix, json!({}));
    client.open("main.tf");
    assert_refused(run_job(&mut client, "kubetf.init", json!({})), &["not trusted"]);
    assert_refused(run_job(&mut client, "kubetf.plan", json!({})), &["not trusted"]);
    assert_refused(
        run_job(&mut client, "kubetf.repairState", json!({ "address": "a_b.c" })),
        &["not trusted"],
    );
    assert!(
        !project
            .home()
            .join(".local/state/kubetf/jobs")
            .read_dir()
            .is_ok_and(|mut jobs| jobs.next().is_some())
    );

    client.execute("kubetf.trust", Value::Null).unwrap();
    assert_eq!(plan(&mut client)["add"], 1);
}

#[test]
fn a_saved_plan_is_deleted_when_its_editor_quits_or_is_killed() {
    let Some(project) = local_project(LOCAL_ROOT) else { return };
    let mut client = open(&project, Editor::Helix);
    plan(&mut client);
    client.shutdown();
    assert!(saved_plans(&project).is_empty());

    let mut killed = open(&project, Editor::Helix);
    let planned = plan(&mut killed);
    killed.kill();
    let mut next = open(&project, Editor::Helix);
    wait_until("the saved plan to be deleted", || saved_plans(&project).is_empty());
    assert_refused(apply(&mut next, &planned), &["no plan"]);
}

#[test]
fn restricted_mode_overrides_saved_trust() {
    let Some(project) = local_project(LOCAL_ROOT) else { return };
    project.kubetf(&["trust"]).ok();
    let mut client = LspClient::start(&project, Editor::Helix, json!({ "restricted": true }));
    client.open("main.tf");
    assert_refused(run_job(&mut client, "kubetf.plan", json!({})), &["not trusted"]);
    assert_refused(run_job(&mut client, "kubetf.trust", json!({})), &["restricted mode"]);

    client.configure(json!({ "restricted": false }));
    assert_eq!(plan(&mut client)["add"], 1);
}
