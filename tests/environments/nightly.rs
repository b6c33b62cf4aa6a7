//! Runs the nightly drift job of `docs/ci.md` where the environment applies to only some roots.

use kubetf_testkit::{ControlPlane, Project};

fn config_map(namespace: &str, name: &str) -> String {
    format!(
        "resource \"kubernetes_config_map_v1\" \"a\" {{\n  metadata {{\n    \
         name      = {name}\n    namespace = \"{namespace}\"\n  }}\n}}\n"
    )
}

#[test]
fn a_root_that_lacks_the_variable_files_is_checked_without_the_environment() {
    let Some(plane) = ControlPlane::shared() else { return };
    let project = Project::on(plane);
    let namespace = plane.namespace("nightly");
    let variable = "variable \"name\" {}\n";
    project.write(
        "kubetf.toml",
        "[environments.prod]\nvar-files = [\"prod.tfvars\"]\nworkspace = \"prod\"\n",
    );
    project.write("apps/main.tf", format!("{variable}{}", config_map(&namespace, "var.name")));
    project.write("apps/prod.tfvars", "name = \"apps\"\n");
    project.write(
        "base/main.tf",
        format!("{variable}{}", config_map(&namespace, "\"base-${var.name}\"")),
    );
    project.write("each/main.tf", config_map(&namespace, "terraform.workspace"));
    for root in ["-chdir=apps", "-chdir=base", "-chdir=each"] {
        project.terraform(&[root, "init"]).ok();
    }
    project.terraform(&["-chdir=base", "apply", "-auto-approve", "-var=name=apps"]).ok();
    for (root, flags) in [("-chdir=apps", &["-var-file=prod.tfvars"][..]), ("-chdir=each", &[])] {
        project.terraform(&[root, "workspace", "new", "prod"]).ok();
        project.terraform(&[&[root, "apply", "-auto-approve"], flags].concat()).ok();
        project.terraform(&[root, "workspace", "select", "default"]).ok();
    }
    let nightly = || {
        project.check(&[
            "--env",
            "prod",
            "--var",
            "name=apps",
            "--trust",
            "--require-cluster",
            "--no-dry-run",
        ])
    };
    nightly().ok();

    plane.kubectl(&["delete", "--namespace", &namespace, "configmap", "base-apps", "prod"]).ok();
    let output = nightly();
    let found: Vec<_> = output
        .errors_and_warnings()
        .iter()
        .map(|finding| format!("{} {}", finding["root"], finding["code"]).replace('"', ""))
        .collect();
    assert_eq!(
        (output.status, found),
        (Some(1), vec!["base missing-object".into(), "each missing-object".into()])
    );

    // An environment with no variable files does not apply to a root that has never had a
    // workspace.
    project.write("kubetf.toml", "[environments.prod]\nworkspace = \"prod\"\n");
    let findings = project
        .check(&["base", "--env", "prod", "--var", "name=apps", "--trust", "--no-dry-run"])
        .errors_and_warnings();
    assert_eq!(
        findings.iter().map(|finding| &finding["code"]).collect::<Vec<_>>(),
        ["missing-object"]
    );
}

#[test]
fn the_check_fails_if_a_missing_object_may_be_in_another_remote_workspace() {
    let Some(plane) = ControlPlane::shared() else { return };
    let project = Project::on(plane);
    let namespace = plane.namespace("nightly");
    let backend = format!(
        "terraform {{\n  backend \"kubernetes\" {{\n    secret_suffix = \"{namespace}-base\"\n  \
         }}\n}}\n"
    );
    project.write(
        "kubetf.toml",
        "[environments.prod]\nvar-files = [\"prod.tfvars\"]\nworkspace = \"prod\"\n",
    );
    project.write("base/main.tf", backend + &config_map(&namespace, "\"base\""));
    project.write("other/main.tf", "").write("other/prod.tfvars", "");
    for arguments in [&["init"][..], &["workspace", "new", "prod"], &["apply", "-auto-approve"]] {
        project.terraform(&[&["-chdir=base"], arguments].concat()).ok();
    }
    project.terraform(&["-chdir=base", "workspace", "select", "default"]).ok();
    plane.kubectl(&["delete", "--namespace", &namespace, "configmap", "base"]).ok();

    let nightly =
        || project.check(&["--env", "prod", "--trust", "--require-cluster", "--no-dry-run"]);
    let output = nightly();
    assert!(
        output.status == Some(2)
            && output.stderr.contains("give it that environment's variable files"),
        "{output:?}"
    );
    project.write("base/prod.tfvars", "");
    assert_eq!(
        nightly().errors_and_warnings().iter().map(|finding| &finding["code"]).collect::<Vec<_>>(),
        ["missing-object"]
    );
}

#[test]
fn a_check_that_requires_a_cluster_fails_if_it_compares_nothing() {
    let Some(plane) = ControlPlane::shared() else { return };
    let project = Project::on(plane);
    project
        .write("empty/README.md", "")
        .write("cloud/main.tf", "resource \"terraform_data\" \"a\" {}\n");
    project.write(
        "nameless/main.tf",
        format!("variable \"name\" {{}}\n{}", config_map("default", "var.name")),
    );
    for folder in ["empty", "cloud", "nameless"] {
        let output = project.kubetf(&["check", folder, "--require-cluster"]);
        assert!(
            output.status == Some(2) && output.stderr.contains("no object was compared"),
            "{output:?}"
        );
        project.kubetf(&["check", folder]).ok();
    }

    // A finding that is allowed to pass does not make up for that.
    project.write("nameless/typo.tf", "locals { a = }\n");
    let output = project.kubetf(&["check", "nameless", "--require-cluster", "--fail-on", "never"]);
    assert!(output.stderr.contains("no object was compared"), "{output:?}");
}

#[test]
fn a_variable_on_the_command_line_reaches_a_root_that_a_wrapper_drives() {
    let main = format!("variable \"name\" {{}}\n{}", config_map("default", "var.name"));
    let project = Project::with(&[
        ("plain/main.tf", &main),
        ("wrapped/main.tf", &main),
        ("wrapped/terragrunt.hcl", ""),
    ]);
    let findings = project.check(&["--offline", "--var", "name=NOT_A_NAME"]).errors_and_warnings();
    assert_eq!(
        findings.iter().map(|finding| finding["root"].as_str().unwrap()).collect::<Vec<_>>(),
        ["plain", "wrapped"]
    );
}
