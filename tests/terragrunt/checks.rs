//! `kubetf check` on Terragrunt units.

use super::*;

fn misspell(project: &Project, file: &str) {
    edit(project, file, "image = ", "imagePullPolicyy = \"Always\"\n    image = ");
}

#[test]
fn a_path_stands_for_the_units_that_use_it() {
    let project = offline_shop();
    project.write(".git/HEAD", "");
    misspell(&project, STAGING);
    misspell(&project, PROD);
    let prod = "live/prod live/prod/terragrunt.hcl:12 unknown-field";
    let staging = "live/staging live/staging/terragrunt.hcl:12 unknown-field";

    for path in [".", "live", "live/root.hcl", "modules/web", "modules/web/main.tf"] {
        assert_eq!(findings(&project, &["--offline", path]), [prod, staging], "{path}");
    }
    for path in ["live/prod", PROD] {
        assert_eq!(findings(&project, &["--offline", path]), [prod], "{path}");
    }
    assert_eq!(findings(&project, &["--offline", "--all-envs"]), [prod, staging]);
}

#[test]
fn a_unit_as_windows_saves_it_gives_the_same_findings() {
    let project = offline_shop();
    misspell(&project, PROD);
    let clean = findings(&project, &["--offline"]);
    for file in [PROD, "live/root.hcl"] {
        project.write(file, format!("\u{feff}{}", project.read(file).replace('\n', "\r\n")));
    }
    assert_eq!(clean.len(), 1);
    assert_eq!(findings(&project, &["--offline"]), clean);
}

#[test]
fn a_broken_unit_costs_no_other_its_report() {
    let project = offline_shop();
    misspell(&project, PROD);
    let needs =
        |other: &str| format!("dependency \"other\" {{\n  config_path = \"../{other}\"\n}}\n");
    project.write("live/a/terragrunt.hcl", needs("b")).write("live/b/terragrunt.hcl", needs("a"));
    project.write("live/orphan/terragrunt.hcl", unit("web", "").replace("root.hcl", "gone.hcl"));
    project.write("live/loop/terragrunt.hcl", "include {\n  path = \"terragrunt.hcl\"\n}\n");
    project.write("live/torn/terragrunt.hcl", "inputs = {\n  a =\n}\n");

    assert_eq!(project.check(&["--offline"]).status, Some(1));
    assert_eq!(
        findings(&project, &["--offline"]),
        [
            "live/a live/a/terragrunt.hcl:2 syntax",
            "live/b live/b/terragrunt.hcl:2 syntax",
            "live/loop live/loop/terragrunt.hcl:2 syntax",
            "live/orphan live/orphan/terragrunt.hcl:2 syntax",
            "live/prod live/prod/terragrunt.hcl:12 unknown-field",
            "live/torn live/torn/terragrunt.hcl:2 syntax",
        ]
    );
}

#[test]
fn a_fault_in_generated_code_is_reported_where_it_is_written() {
    let generate = r#"
generate "namespace" {
  path      = "namespace.tf"
  if_exists = "overwrite"
  contents  = <<-EOT
    resource "kubernetes_manifest" "namespace" {
      manifest = {
        apiVersion = "v1"
        kind       = "Namespace"
        metadata   = { name = "${run_cmd("whoami")}", lables = {} }
      }
    }
  EOT
}
"#;
    let project = Project::with(&[("root.hcl", generate), ("a/terragrunt.hcl", INCLUDE)]);
    let found = project.check(&["--offline"]).errors_and_warnings();
    assert_eq!(findings(&project, &["--offline"]), ["a root.hcl:10 unknown-field"]);
    assert_eq!(found[0]["column"], 55);
}

#[test]
fn nothing_is_run_and_the_environment_waits_for_trust() {
    let mut project = offline_shop();
    project.set_env("POLICY", "Sometimes");
    let command = format!("run_cmd(\"touch\", {:?})", project.path("ran"));
    edit(
        &project,
        PROD,
        "image = \"shop/web:1\"",
        &format!("imagePullPolicy = get_env(\"POLICY\")\n    image = {command}"),
    );

    assert_eq!(findings(&project, &["--offline"]), [] as [&str; 0]);
    assert_eq!(
        findings(&project, &["--offline", "--trust"]),
        ["live/prod live/prod/terragrunt.hcl:12 invalid-value"]
    );
    assert!(!project.path("ran").exists());
}

#[test]
fn an_untrusted_unit_reads_nothing_outside_its_repository() {
    let project = offline_shop();
    let outside = project.home().join("outside.hcl");
    project.write(&outside, "locals {\n  image = \"private-image\"\n}\n");
    edit(
        &project,
        PROD,
        "\"shop/web:1\"",
        &format!("read_terragrunt_config({outside:?}).locals.image"),
    );

    assert!(!project.kubetf(&["render", "--offline"]).ok().contains("private-image"));
    assert_contains(&project.kubetf(&["render", "--offline", "--trust"]).ok(), &["private-image"]);
}

#[test]
fn secrets_from_the_environment_and_from_outputs_stay_hidden() {
    let mut project = offline_shop();
    project.set_env("DB_PASSWORD", "hunter2-from-env");
    let state = json!({ "version": 4, "serial": 1, "resources": [], "outputs": {
        "key": { "value": "hunter2-from-state", "type": "string", "sensitive": true },
        "host": { "value": "db.internal", "type": "string" },
    }});
    project.write("live/.state/db/terraform.tfstate", state.to_string());
    project.write("live/db/terragrunt.hcl", INCLUDE);
    let arguments =
        "args = [get_env(\"DB_PASSWORD\"), dependency.db.outputs.key, dependency.db.outputs.host]";
    edit(&project, PROD, "image = ", &format!("{arguments}\n    image = "));
    edit(&project, PROD, "inputs", "dependency \"db\" {\n  config_path = \"../db\"\n}\ninputs");

    let rendered = project.kubetf(&["render", "--offline", "--trust"]).ok();
    assert_contains(&rendered, &["db.internal", "(sensitive)"]);
    assert!(!rendered.contains("hunter2"), "{rendered}");
}

#[test]
fn a_source_that_is_not_at_hand_is_a_skip_and_its_defaults_are_no_values() {
    for (source, reason) in [
        ("\"git::https://example.com/infra.git//modules/web?ref=v1\"", "run `terragrunt init`"),
        ("run_cmd(\"where\")", "`run_cmd`"),
    ] {
        let project = offline_shop();
        edit(&project, "modules/web/main.tf", "default = 2", "default = -1");
        for file in [STAGING, PROD] {
            edit(&project, file, "\"../../modules//web\"", source);
        }
        assert_eq!(findings(&project, &["--offline"]), [] as [&str; 0]);
        assert_contains(&skips(&project, &["--offline"]), &["live/prod", reason]);
    }
}

#[test]
fn a_fault_in_a_downloaded_source_is_reported_on_the_source() {
    let Some(_) = tools::terragrunt() else { return };
    let project = offline_shop();
    let upstream = project.home().join("upstream");
    project.write(
        upstream.join("web/main.tf"),
        WEB.replace("selector = {", "pauzed = true\n      selector = {"),
    );
    let git =
        "git init -q && git add . && git -c user.name=a -c user.email=a@example.com commit -qm a";
    kubetf_testkit::run(project.command("sh").args(["-c", git]).current_dir(&upstream)).ok();
    edit(&project, PROD, "../../modules//web", &format!("git::file://{}//web", upstream.display()));
    misspell(&project, PROD);
    project.terragrunt("live/prod", &["init"]).ok();

    assert_eq!(
        findings(&project, &["--offline", "live/prod"]),
        [
            "live/prod live/prod/terragrunt.hcl:6 unknown-field",
            "live/prod live/prod/terragrunt.hcl:12 unknown-field"
        ]
    );
}

#[test]
fn a_stack_is_checked_once_it_is_generated() {
    let Some(_) = tools::terragrunt() else { return };
    let template = "terraform {\n  source = \"${dirname(find_in_parent_folders(\"root.hcl\"))}/../modules//web\"\n}\n\
                    inputs = { namespace = values.namespace, container = { image = \"a\" } }\n";
    let stack = "unit \"web\" {\n  source = \"../../units/web\"\n  path   = \"web\"\n  values = { namespace = \"Prod\" }\n}\n";
    let project = Project::with(&[
        ("live/root.hcl", ROOT),
        ("live/prod/terragrunt.stack.hcl", stack),
        ("units/web/terragrunt.hcl", &format!("{INCLUDE}{template}")),
        ("modules/web/main.tf", WEB),
    ]);
    assert_eq!(findings(&project, &["--offline"]), [] as [&str; 0]);
    assert_contains(&skips(&project, &["--offline"]), &["terragrunt stack generate"]);

    project.terragrunt("live/prod", &["stack", "generate"]).ok();
    let unit = "live/prod/.terragrunt-stack/web";
    assert_eq!(
        findings(&project, &["--offline"]),
        [format!("{unit} modules/web/main.tf:12 invalid-value")]
    );
    let origin = &project.check(&["--offline"]).errors_and_warnings()[0]["related"][0];
    assert_eq!(origin["file"], format!("{unit}/terragrunt.values.hcl"));
}

#[test]
fn a_baseline_of_a_source_holds_for_each_of_its_units() {
    let project = offline_shop();
    edit(&project, "modules/web/main.tf", "selector = {", "pauzed = true\n      selector = {");
    let entry = json!({
        "root": "modules/web", "code": "unknown-field", "subject": "kubernetes_manifest.web",
        "field": "spec.pauzed", "count": 1,
    });
    project.write("baseline.json", json!({ "version": 1, "findings": [entry] }).to_string());

    assert_eq!(findings(&project, &["--offline"]).len(), 2);
    assert_eq!(findings(&project, &["--offline", "--baseline", "baseline.json"]), [] as [&str; 0]);
}

#[test]
fn two_units_on_one_context_may_not_create_one_object() {
    let project = offline_shop();
    edit(&project, STAGING, "\"staging\"", "\"prod\"");
    let with_context = |context: &str| {
        let provider =
            format!("provider \\\"kubernetes\\\" {{ config_context = \\\"{context}\\\" }}");
        let block = format!(
            "generate \"provider\" {{\n path = \"provider.tf\"\n if_exists = \"overwrite\"\n contents = \"{provider}\"\n}}\n"
        );
        project.write("live/root.hcl", format!("{ROOT}{block}"));
        findings(&project, &["--offline"]).join("\n")
    };
    assert_eq!(with_context("${path_relative_to_include()}"), "");
    assert_contains(&with_context("shared"), &["duplicate-object"]);
}

#[test]
fn env_vars_choose_the_cluster_only_in_a_trusted_folder() {
    let Some((project, _)) = applied_shop() else { return };
    let block = "terraform {\n extra_arguments \"a\" {\n commands = [\"plan\"]\n env_vars = { KUBE_CTX = \"viewer\" }\n }\n}\n";
    project.write("live/root.hcl", format!("{ROOT}{block}"));

    let cluster = |flags: &[&str]| {
        let arguments = [&["status", "--format", "json", "live/prod"], flags].concat();
        project.kubetf(&arguments).json()[0]["clusters"][0].clone()
    };
    assert_eq!(cluster(&["--trust"])["name"], "viewer");
    assert_contains(&cluster(&[])["problem"].to_string(), &["KUBE_CTX", "not trusted"]);
}
