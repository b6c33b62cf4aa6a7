//! State in a real remote backend: Secrets on the test control plane.

use super::*;

fn with_backend(plane: &ControlPlane, namespace: &str) -> Project {
    let backend = format!(
        "terraform {{\n  backend \"kubernetes\" {{\n    secret_suffix = \"app\"\n    namespace = \"{namespace}\"\n  }}\n}}\n"
    );
    let resource = config_map(namespace, "web", "1").replace("= \"web\"", "= \"web-${terraform.workspace}\"");
    initialised(plane, &(backend + &resource))
}

fn writes(plane: &ControlPlane, namespace: &str) -> usize {
    plane.audit().iter().filter(|event| event.is_write() && event.uri.contains(&format!("/{namespace}/"))).count()
}

/// The codes of the warnings and errors, and the reasons for skips.
fn check(project: &mut Project, workspace: &str, flags: &[&str]) -> (Vec<String>, String) {
    project.set_env("TF_WORKSPACE", workspace);
    let ran = project.check(flags);
    let codes = ran.alarms().iter().map(|finding| finding["code"].as_str().unwrap().to_owned()).collect();
    (codes, ran.json()["skipped"].to_string())
}

#[test]
fn each_workspace_is_read_and_none_is_created_or_locked() {
    let Some(plane) = ControlPlane::shared() else { return };
    let namespace = plane.namespace("remote");
    let mut project = with_backend(plane, &namespace);
    project.terraform(&["apply", "-auto-approve"]).ok();
    project.terraform(&["workspace", "new", "prod"]).ok();
    project.terraform(&["apply", "-auto-approve"]).ok();
    plane.kubectl(&["delete", "-n", &namespace, "configmap/web-prod"]).ok();

    let before = writes(plane, &namespace);
    assert_eq!(check(&mut project, "default", &["--trust"]), (vec![], "[]".into()));
    assert_eq!(check(&mut project, "prod", &["--trust"]), (vec!["missing-object".into()], "[]".into()));
    for (workspace, flags, reason) in [("prod", &[][..], "not trusted"), ("staging", &["--trust"], "`staging`")] {
        let (codes, skipped) = check(&mut project, workspace, flags);
        assert!(codes.is_empty() && skipped.contains(reason), "{codes:?} {skipped}");
    }
    assert_eq!(writes(plane, &namespace), before);

    // Terraform lists `default` even where it does not exist.
    plane.kubectl(&["delete", "-n", &namespace, "secret/tfstate-default-app"]).ok();
    let before = writes(plane, &namespace);
    assert_holds(&check(&mut project, "default", &["--trust"]).1, &["`default`"]);
    assert_eq!(writes(plane, &namespace), before);
}

#[test]
fn the_state_is_pulled_again_after_an_apply_and_never_written_to_disk() {
    let Some(plane) = ControlPlane::shared() else { return };
    let namespace = plane.namespace("pulled");
    let project = with_backend(plane, &namespace);
    plane.kubectl(&["create", "configmap", "-n", &namespace, "web-default", "--from-literal=mode=1"]).ok();
    let mut client = open(&project, Editor::Helix);
    client.wait_for_finding("main.tf", "unmanaged-object");

    let import = format!("import {{\n  to = kubernetes_config_map_v1.web\n  id = \"{namespace}/web-default\"\n}}\n");
    project.write("import.tf", import);
    let planned = plan(&mut client);
    assert_holds(&document(&planned), &["1 to import"]);
    apply(&mut client, &planned).unwrap();
    std::fs::remove_file(project.path("import.tf")).unwrap();
    plane.kubectl(&["delete", "-n", &namespace, "configmap/web-default"]).ok();
    client.wait_for_finding("main.tf", "missing-object");

    let lineage = project.terraform(&["state", "pull"]).json()["lineage"].as_str().unwrap().to_owned();
    for file in files_under(project.home()) {
        assert!(!String::from_utf8_lossy(&std::fs::read(&file).unwrap()).contains(&lineage), "{}", file.display());
    }
}
