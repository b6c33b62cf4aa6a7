//! What a plan, its code action and its confirmation warn of.

use super::*;

fn claims(namespace: &str, class: &str) -> String {
    format!(
        r#"resource "kubernetes_persistent_volume_claim_v1" "data" {{
  count            = 2
  wait_until_bound = false
  metadata {{
    name      = "data-${{count.index}}"
    namespace = "{namespace}"
  }}
  spec {{
    access_modes       = ["ReadWriteOnce"]
    storage_class_name = "{class}" # kubetf:ignore data-loss
    resources {{
      requests = {{ storage = "1Gi" }}
    }}
  }}
}}
"#
    )
}

/// Starts an apply, dismisses its prompt, and returns the prompt's text.
fn prompt(client: &mut LspClient, planned: &Value) -> String {
    client.clear_received();
    assert_eq!(apply(client, planned), Ok(Value::Null));
    client.wait_for("window/showMessageRequest", |_| true)["message"].as_str().unwrap().to_owned()
}

#[test]
fn a_plan_warns_of_data_loss_even_if_the_finding_is_hidden() {
    let Some(plane) = ControlPlane::shared() else { return };
    let namespace = plane.namespace("loss");
    let other = "variable \"a\" {}\nvariable \"b\" {}\n".to_owned()
        + &config_map(&namespace, "web", "var.a");
    let project = initialised(plane, &claims(&namespace, "slow"));
    project.terraform(&["apply", "-auto-approve"]).ok();
    project.write("main.tf", claims(&namespace, "fast") + &other);
    project.write("env/prod.tfvars", "a = 1\n").write("terraform.tfvars", "b = 1\n");
    project.write("kubetf.toml", "[severity]\ndata-loss = \"off\"\n");
    let mut client =
        open_with(&project, Editor::Neovim, json!({ "varFiles": ["env/prod.tfvars"] }));

    let planned = plan(&mut client);
    let losses = [0, 1]
        .map(|index| format!("data-loss: kubernetes_persistent_volume_claim_v1.data[{index}]: "));
    let root = project.root().display().to_string();
    for text in [document(&planned), prompt(&mut client, &planned)] {
        assert_contains(
            &text,
            &[
                &losses[0],
                &losses[1],
                "`spec.storage_class_name`",
                &root,
                "env/prod.tfvars",
                "terraform.tfvars",
            ],
        );
        assert!(text.matches("data-loss:").count() == 2 && !text.contains("targeted"), "{text}");
    }
    assert!(
        job_actions(&mut client, "count")
            .last()
            .unwrap()
            .ends_with("[data-loss] to admin, with env/prod.tfvars, for project")
    );

    // A plan that leaves the claims alone loses nothing.
    let planned =
        run_job(&mut client, "kubetf.plan", json!({ "target": "kubernetes_config_map_v1.web" }))
            .unwrap();
    for text in [document(&planned), prompt(&mut client, &planned)] {
        assert!(text.contains("targeted: with -target=kubernetes_config_map_v1.web"), "{text}");
        assert!(!text.contains("data-loss"), "{text}");
    }
    assert_contains(job_actions(&mut client, "count").last().unwrap(), &["[targeted]"]);

    // A destroy plan loses data although there is no finding.
    project.write("main.tf", claims(&namespace, "slow") + &other);
    let mut client =
        open_with(&project, Editor::Neovim, json!({ "varFiles": ["env/prod.tfvars"] }));
    let planned = run_job(&mut client, "kubetf.plan", json!({ "destroy": true })).unwrap();
    assert_contains(
        &prompt(&mut client, &planned),
        &[&losses[0], &losses[1], "DESTROYS", "-destroy"],
    );
}

#[test]
fn a_plan_for_a_cluster_that_lacks_the_states_objects_says_so() {
    let (Some(first), Some(second)) = (ControlPlane::shared(), second_plane()) else { return };
    let namespace = first.namespace("strangers");
    let project =
        initialised(first, &["a", "b", "c"].map(|name| config_map(&namespace, name, "1")).concat());
    project.terraform(&["apply", "-auto-approve"]).ok();
    project.add_context("other", second);
    let mut client = open(&project, Editor::Neovim);
    assert_eq!(plan(&mut client)["warnings"], json!([]));

    // The plan must warn even if it starts before the finding is published.
    project.kubectl(&["config", "use-context", "other"]).ok();
    let planned = plan(&mut client);
    for text in [document(&planned), prompt(&mut client, &planned)] {
        assert_contains(&text, &["wrong-cluster: other holds none of the 3 objects"]);
    }
    assert_contains(
        job_actions(&mut client, "data").last().unwrap(),
        &["[wrong-cluster] to other"],
    );
}

#[test]
fn a_plan_that_finds_none_of_its_releases_says_so() {
    let (Some(first), Some(second)) = (ControlPlane::shared(), second_plane()) else { return };
    let namespace = first.namespace("lost-releases");
    let project = Project::on(first);
    write_chart(&project, "");
    let main = format!(
        "resource \"helm_release\" \"a\" {{\n count = 3\n name = \"a${{count.index}}\"\n \
         namespace = \"{namespace}\"\n chart = \"./chart\"\n}}\n"
    );
    project.write("main.tf", main).init_and_apply();
    project.add_context("other", second);
    project.kubectl(&["config", "use-context", "other"]).ok();
    let planned = plan(&mut open(&project, Editor::Helix));
    assert_contains(&document(&planned), &["! wrong-cluster: other holds none of the 3 objects"]);

    // With no finding of kubetf's own, Terraform's refresh still tells.
    let planned = plan(&mut open_with(&project, Editor::Helix, json!({ "offline": true })));
    assert_contains(
        &document(&planned),
        &["! wrong-cluster: Terraform did not find any of the 3 helm resources"],
    );
}

#[test]
fn actions_are_listed_and_a_plan_that_only_invokes_one_can_be_applied() {
    let main = r#"variable "word" {
  default   = "open-sesame"
  sensitive = true
}
action "local_command" "mark" {
  config {
    command   = "touch"
    arguments = ["invoked", var.word]
  }
}
resource "terraform_data" "a" {
  lifecycle {
    action_trigger {
      events  = [after_create]
      actions = [action.local_command.mark]
    }
  }
}
"#;
    let Some(mut project) = local_project(main) else { return };
    use_other_providers(&mut project);
    project.terraform(&["init"]).ok();
    let mut client = open(&project, Editor::Neovim);
    let planned = plan(&mut client);
    let line = "INVOKES action.local_command.mark, after create of terraform_data.a";
    assert_contains(
        &document(&planned),
        &["1 to add, 1 action to invoke", line, "command: \"touch\"", "- (sensitive)"],
    );
    assert_contains(&prompt(&mut client, &planned), &[line]);
    project.terraform(&["apply", "-auto-approve"]).ok();

    std::fs::remove_file(project.path("invoked")).unwrap();
    project.set_env("TF_CLI_ARGS_plan", "-invoke=action.local_command.mark");
    let mut client = open(&project, Editor::Helix);
    let planned = plan(&mut client);
    assert_contains(
        &document(&planned),
        &[": 1 action to invoke\n", "-invoke=action.local_command.mark, from TF_CLI_ARGS"],
    );
    assert_eq!(
        apply(&mut client, &planned).unwrap()["message"],
        "0 added, 0 changed, 0 destroyed, 1 invoked"
    );
    assert!(project.path("invoked").exists());
}

#[test]
fn a_client_with_its_own_dialog_gets_a_structured_confirmation() {
    let Some(project) = local_project(LOCAL_ROOT) else { return };
    let mut command = project.command(kubetf_testkit::tools::kubetf());
    let mut client = LspClient::spawn(command.arg("lsp"), project.root(), Editor::VsCode);
    let mut capabilities = Editor::VsCode.capabilities();
    capabilities["experimental"] = json!({ "kubetfConfirm": true });
    client.initialize(
        json!({ "capabilities": capabilities, "initializationOptions": { "trusted": true } }),
    );
    client.open("main.tf");
    let planned = plan(&mut client);

    // The test client answers an unknown request with null, which does not confirm.
    assert_eq!(apply(&mut client, &planned), Ok(Value::Null));
    let asked = client.wait_for("kubetf/confirm", |_| true);
    assert_eq!((&asked["action"], &asked["document"]), (&json!("Apply"), &planned["document"]));
    assert_eq!(
        asked["details"],
        json!([format!("Root: {}", project.root().display()), "Workspace: default"])
    );
    assert!(!project.path("terraform.tfstate").exists());
}
