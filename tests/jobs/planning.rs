//! What a plan and an apply show.

use std::os::unix::fs::PermissionsExt;

use super::*;

fn manifest(namespace: &str, name: &str, label: &str) -> String {
    format!(
        r#"resource "kubernetes_manifest" "{name}" {{
  manifest = {{
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata   = {{ name = "{name}", namespace = "{namespace}", labels = {{ tier = "{label}" }} }}
    data       = {{ mode = "fast" }}
  }}
}}
"#
    )
}

#[test]
fn both_programs_init_plan_and_apply() {
    let Some(plane) = ControlPlane::shared() else { return };
    for program in ["terraform", "tofu"] {
        let namespace = plane.namespace(program);
        let project = Project::on(plane);
        project.write("main.tf", manifest(&namespace, "web", "front"));
        let mut client = open_with(&project, Editor::Helix, json!({ "terraform": program }));

        assert_refused(
            run_job(&mut client, "kubetf.plan", json!({})),
            &["not initialised", "kubetf.init"],
        );
        client.take_action("main.tf", "mode", "init");
        client.wait_for_message("init succeeded");
        client.wait_for("window/logMessage", |line| {
            line["message"].to_string().contains("- Installed")
        });

        let planned = plan(&mut client);
        assert_eq!([&planned["add"], &planned["change"], &planned["destroy"]], [1, 0, 0]);
        let title = format!("@@ add kubernetes_manifest.web (ConfigMap {namespace}/web) @@");
        assert_contains(
            &document(&planned),
            &[&plane.server(), &title, "+     mode: \"fast\"", program],
        );
        client.wait_for("window/showDocument", |shown| shown["uri"] == planned["document"]);
        let folder = LspClient::path_of(&planned["document"]).parent().unwrap().to_owned();
        assert!(folder.starts_with(project.home()));
        assert_eq!(folder.metadata().unwrap().permissions().mode() & 0o777, 0o700);

        // Helix sends a typed id as a bare number.
        let id: u64 = planned["plan"].as_str().unwrap().parse().unwrap();
        client.execute("kubetf.apply", json!(id)).unwrap();
        client.wait_for_message("apply succeeded: 1 added, 0 changed, 0 destroyed");
        assert!(plane.get(&namespace, "configmap/web").is_some());
        assert!(saved_plans(&project).is_empty());
        let steps: Vec<_> = client
            .received("$/progress")
            .iter()
            .map(|progress| progress["value"]["kind"].clone())
            .collect();
        assert_eq!(
            steps.iter().filter(|kind| *kind == "begin").count(),
            steps.iter().filter(|kind| *kind == "end").count()
        );

        assert_contains(&document(&plan(&mut client)), &["no changes"]);
        assert!(saved_plans(&project).is_empty());
    }
}

#[test]
fn a_plan_that_destroys_says_so_first_and_so_does_its_action() {
    let Some(plane) = ControlPlane::shared() else { return };
    let namespace = plane.namespace("destroys");
    let kept = manifest(&namespace, "kept", "front");
    let old = config_map(&namespace, "old", "1");
    let project = initialised(plane, &format!("{kept}{old}"));
    project.terraform(&["apply", "-auto-approve"]).ok();
    project.write(
        "main.tf",
        manifest(&namespace, "kept", "back") + &config_map(&namespace, "added", "1"),
    );
    let mut client = open(&project, Editor::VsCode);

    let planned = plan(&mut client);
    let id = planned["plan"].as_str().unwrap();
    let text = document(&planned);
    let opening = format!(
        "# Plan {id}: 1 to destroy, 1 to change, 1 to add\n\
         - DESTROYS kubernetes_config_map_v1.old ({namespace}/old)\n"
    );
    assert!(text.starts_with(&opening), "{text}");
    assert_contains(&text, &["-       tier: \"front\"\n+       tier: \"back\"\n"]);
    let title = format!(
        "Apply DESTRUCTIVE plan {id} (1 to destroy, 1 to change, 1 to add) to admin, for project"
    );
    assert_eq!(job_actions(&mut client, "apiVersion"), ["Plan project", &title]);

    let lenses = json!(client.request_all("textDocument/codeLens", "main.tf")).to_string();
    assert_contains(&lenses, &["plan: change", "plan: add"]);

    let narrowed =
        json!({ "target": "kubernetes_manifest.kept", "replace": ["kubernetes_manifest.kept"] });
    let text = document(&run_job(&mut client, "kubetf.plan", narrowed).unwrap());
    assert_contains(
        &text,
        &[
            ": 1 to replace\n- REPLACES kubernetes_manifest.kept",
            "-target=kubernetes_manifest.kept",
        ],
    );
    assert_eq!(
        run_job(&mut client, "kubetf.plan", json!({ "destroy": true })).unwrap()["destroy"],
        2
    );
    assert_refused(run_job(&mut client, "kubetf.plan", json!({ "targets": "x" })), &["`targets`"]);
}

#[test]
fn errors_go_on_their_resource_until_it_is_edited() {
    let Some(plane) = ControlPlane::shared() else { return };
    let namespace = plane.namespace("errors");
    let project = initialised(
        plane,
        &(config_map(&namespace, "good", "1") + &manifest(&namespace, "bad", "not valid")),
    );
    let mut client = open(&project, Editor::Helix);

    let planned = plan(&mut client);
    assert_refused(apply(&mut client, &planned), &["apply failed", "1 added"]);
    let is_from_terraform = |finding: &Value| finding["code"] == "terraform";
    let findings =
        client.wait_for_diagnostics("main.tf", |findings| findings.iter().any(is_from_terraform));
    let from_terraform: Vec<_> =
        findings.iter().filter(|finding| is_from_terraform(finding)).collect();
    let [finding] = from_terraform[..] else { panic!("{findings:?}") };
    assert_eq!(
        client.text_in("main.tf", &finding["range"]),
        "resource \"kubernetes_manifest\" \"bad\""
    );
    assert_contains(finding["message"].as_str().unwrap(), &["metadata.labels", "not valid"]);

    client.edit("main.tf", 0..0, "# a line above\n");
    let moved = client.wait_for_finding("main.tf", "terraform");
    assert_eq!(
        moved["range"]["start"]["line"],
        finding["range"]["start"]["line"].as_u64().unwrap() + 1
    );
    client.replace("main.tf", "not valid", "valid");
    client.wait_for_no_finding("main.tf", "terraform");
}

#[test]
fn an_error_in_an_expression_goes_on_that_expression() {
    let main = "\u{feff}# é\r\nresource \"terraform_data\" \"note\" {\r\n\
         \tinput = [\"é\", var.absent]\r\n}\r\n";
    let Some(project) = local_project(main) else { return };
    let mut client = open(&project, Editor::VsCode);
    assert_refused(run_job(&mut client, "kubetf.plan", json!({})), &["undeclared input variable"]);
    assert_eq!(
        client.text_in("main.tf", &client.wait_for_finding("main.tf", "terraform")["range"]),
        "var.absent"
    );
}

#[test]
fn the_plan_uses_the_variables_and_workspace_of_the_chosen_environment() {
    let main = "variable \"size\" { default = \"tiny\" }\n\
         resource \"terraform_data\" \"a\" { input = var.size }\n";
    let Some(project) = local_project(main) else { return };
    project.write("my env/prod.tfvars", "size = \"huge\"\n");
    project.write(
        "kubetf.toml",
        "[environments.prod]\nvar-files = [\"my env/prod.tfvars\"]\nworkspace = \"prod\"\n",
    );
    let mut client = open(&project, Editor::Helix);

    let unchosen = plan(&mut client);
    assert_contains(&document(&unchosen), &["\"tiny\"", "NOT from my env/prod.tfvars"]);
    client.execute("kubetf.selectEnvironment", json!({ "environment": "prod" })).unwrap();
    assert_refused(apply(&mut client, &unchosen), &["out of date", "workspace"]);

    let chosen = plan(&mut client);
    assert_contains(&document(&chosen), &["\"huge\"", "Workspace: prod"]);
    apply(&mut client, &chosen).unwrap();
    assert_contains(&project.read("terraform.tfstate.d/prod/terraform.tfstate"), &["huge"]);
    assert!(!project.path("terraform.tfstate").exists());
}

#[test]
fn what_kubetf_cannot_plan_is_refused_with_the_reason() {
    let cloud = "terraform {\n  cloud {\n    hostname = \"127.0.0.1\"\n  }\n}\n";
    let cases = [
        ("cloud.tf", cloud, json!({}), "`cloud` block"),
        ("terragrunt.hcl.json", "{}", json!({}), "Terragrunt"),
        ("stack.tm.hcl", "stack {}\n", json!({}), "Terramate"),
        ("atmos.yaml", "components: {terraform: {base_path: .}}\n", json!({}), "Atmos"),
        (
            "empty.tf",
            "",
            json!({ "terraform": "no-such-terraform" }),
            "cannot find `no-such-terraform`",
        ),
        ("empty.tf", "", json!({ "varFiles": ["gone.tfvars"] }), "gone.tfvars does not exist"),
    ];
    for (file, text, settings, reason) in cases {
        let Some(project) = local_project(LOCAL_ROOT) else { return };
        project.write(file, text);
        let mut client = open_with(&project, Editor::Helix, settings);
        assert_refused(run_job(&mut client, "kubetf.plan", json!({})), &[reason]);
        client.wait_for_message(reason);
    }
}

fn kubectl_root(namespace: &str, value: &str) -> String {
    format!(
        "terraform {{\n backend \"kubernetes\" {{\n secret_suffix = \"a\"\n \
         namespace = \"{namespace}\"\n }}\n}}\nresource \"kubectl_manifest\" \"a\" {{\n \
         yaml_body = yamlencode({{ apiVersion = \"v1\", kind = \"ConfigMap\", metadata = {{ name \
         = \"a\", namespace = \"{namespace}\" }}, data = {{ mode = {value} }} }})\n}}\n"
    )
}

#[test]
fn the_old_yaml_of_a_kubectl_manifest_is_shown_only_if_kubetf_has_read_the_state() {
    let Some(plane) = ControlPlane::shared() else { return };
    let namespace = plane.namespace("old-yaml");
    let project = initialised(plane, &kubectl_root(&namespace, "\"first\""));
    // Offline, kubetf reads no remote state.
    let plan_offline =
        || document(&plan(&mut open_with(&project, Editor::Helix, json!({ "offline": true }))));
    assert_contains(&plan_offline(), &["mode: first"]);

    project
        .write("main.tf", kubectl_root(&namespace, "sensitive(\"was-secret\")"))
        .terraform(&["apply", "-auto-approve"])
        .ok();
    project.write("main.tf", kubectl_root(&namespace, "\"public\""));
    let text = plan_offline();
    assert!(
        text.contains("@@ change kubectl_manifest.a") && !text.contains("was-secret"),
        "{text}"
    );
}
