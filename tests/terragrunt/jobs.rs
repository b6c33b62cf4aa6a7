//! Init, plan, apply and cancel through Terragrunt.

use kubetf_testkit::{files_under, wait_until};

use super::*;

const NOTE: &str = "variable \"text\" { default = \"default\" }\n\
                    resource \"terraform_data\" \"note\" {\n  input = var.text\n}\n";

/// A unit that needs no cluster and has never been initialised. `rest` follows its `source`.
fn local_unit(module: &str, rest: &str) -> Option<Project> {
    tools::terragrunt()?;
    let own = format!("{INCLUDE}terraform {{\n  source = \"../../modules//note\"\n{rest}");
    Some(Project::with(&[("live/root.hcl", ROOT), ("modules/note/main.tf", module), (PROD, &own)]))
}

#[track_caller]
fn run_job(client: &mut LspClient, command: &str, mut argument: Value) -> Result<Value, String> {
    argument["wait"] = json!(true);
    client.execute(command, argument).map_err(|error| error["message"].as_str().unwrap().to_owned())
}

#[track_caller]
fn plan(client: &mut LspClient) -> Result<Value, String> {
    run_job(client, "kubetf.plan", json!({}))
}

#[track_caller]
fn apply(client: &mut LspClient, plan: &Value) -> Result<Value, String> {
    run_job(client, "kubetf.apply", json!({ "plan": plan["plan"] }))
}

fn document(result: &Value) -> String {
    std::fs::read_to_string(LspClient::path_of(&result["document"])).unwrap()
}

fn state(project: &Project) -> String {
    std::fs::read_to_string(project.path("live/.state/prod/terraform.tfstate")).unwrap_or_default()
}

#[test]
fn a_plan_is_applied_to_its_own_unit_alone() {
    let Some((mut project, namespace)) = applied_shop() else { return };
    project.set_env("TG_ALL", "true");
    for file in [STAGING, PROD] {
        edit(&project, file, "web:1", "web:2");
    }
    let mut client = open(&project, PROD, trusted());
    let planned = plan(&mut client).unwrap();
    assert_contains(
        &document(&planned),
        &["live/prod", "shop/web:2", "the `inputs` of terragrunt.hcl"],
    );
    apply(&mut client, &planned).unwrap();

    assert_contains(
        &project.kubectl(&["get", "-n", &namespace, "deploy/web", "-o", "yaml"]).ok(),
        &["web:2"],
    );
    assert!(!project.read("live/.state/staging/terraform.tfstate").contains("web:2"));
    assert_eq!(plan(&mut client).unwrap()["change"], 0);
}

#[test]
fn a_new_unit_is_planned_among_the_output_of_its_hooks() {
    let hooks = r#"
  before_hook "noise" {
    commands = ["plan", "show", "apply"]
    execute  = ["printf", "{\"type\": 1} {"]
  }
  after_hook "noise" {
    commands = ["plan", "show", "apply"]
    execute  = ["echo", "{}"]
  }
}
inputs = { text = "plain ${run_cmd("echo", "{}") == "" ? "" : ""}" }
"#;
    let Some(project) = local_unit(NOTE, hooks) else { return };
    let mut client = open(&project, PROD, trusted());
    let planned = plan(&mut client).unwrap();
    assert_eq!(planned["add"], 1);
    assert_contains(
        apply(&mut client, &planned).unwrap()["message"].as_str().unwrap(),
        &["1 added"],
    );
    assert_contains(&state(&project), &["plain "]);
}

#[test]
fn a_plan_is_out_of_date_once_any_of_its_sources_changes() {
    let inputs = "}\ndependency \"base\" {\n  config_path = \"../base\"\n}\n\
                  inputs = { text = \"${file(\"text.txt\")} ${dependency.base.outputs.a}\" }\n";
    let Some(project) = local_unit(NOTE, inputs) else { return };
    project.write("live/prod/text.txt", "first").write("live/base/terragrunt.hcl", INCLUDE);
    let apply_base = |value: &str| {
        project.write("live/base/main.tf", format!("output \"a\" {{\n  value = {value}\n}}\n"));
        project.terragrunt("live/base", &["apply", "-auto-approve"]).ok();
    };
    apply_base("1");
    let mut client = open(&project, PROD, trusted());

    let append = |file: &str| _ = project.write(file, project.read(file) + "# more\n");
    let changes: [(&dyn Fn(), &str); 5] = [
        (&|| append("live/root.hcl"), "root.hcl has changed"),
        (&|| append("modules/note/main.tf"), "main.tf has changed"),
        (&|| append("live/prod/text.txt"), "changed"),
        (&|| _ = project.write("live/prod/more.tf", ""), "more.tf has changed"),
        (&|| apply_base("2"), "the variables have changed"),
    ];
    for (change, reason) in changes {
        let planned = plan(&mut client).unwrap();
        change();
        assert_contains(&apply(&mut client, &planned).unwrap_err(), &[reason]);
    }
    assert!(!state(&project).contains("terraform_data"));

    client.replace(PROD, "inputs", "# unsaved\ninputs");
    assert_contains(&plan(&mut client).unwrap_err(), &["unsaved"]);
}

#[test]
fn a_plan_warns_of_mocks_and_hides_what_a_command_gives() {
    let rest = r#"}
dependency "base" {
  config_path  = "../base"
  mock_outputs = { name = "mock" }
}
inputs = {
  unused = dependency.base.outputs.name
  text   = run_cmd("--terragrunt-quiet", "sh", "-c", "echo hunter2-$((6 * 7))")
}
"#;
    let Some(project) = local_unit(NOTE, rest) else { return };
    project.write("live/base/terragrunt.hcl", INCLUDE).write("live/base/main.tf", "");
    let mut client = open(&project, PROD, trusted());
    let text = document(&plan(&mut client).unwrap());
    assert_contains(&text, &["`mock_outputs`", "(sensitive)"]);
    assert!(!text.contains("hunter2-42") && !client.transcript().contains("hunter2-42"), "{text}");
}

#[test]
fn what_terragrunt_refuses_or_skips_is_a_failure_with_its_reason() {
    let secret = "locals {\n  secret = run_cmd(\"--terragrunt-quiet\", \"sh\", \"-c\", \"echo hunter2-$((6 * 7)) | tee /dev/stderr\")\n}\n";
    let failing_hook =
        "  before_hook \"a\" {\n    commands = [\"plan\"]\n    execute = [\"false\"]\n  }\n}\n";
    for (rest, reason) in [
        (format!("}}\n{secret}inputs = {{ text = local.secret + 1 }}\n"), "Invalid operand"),
        (failing_hook.into(), "false"),
        (
            "}\nexclude {\n  if = true\n  no_run = true\n  actions = [\"plan\"]\n}\n".into(),
            "did not run Terraform",
        ),
    ] {
        let Some(project) = local_unit(NOTE, &rest) else { return };
        let error = plan(&mut open(&project, PROD, trusted())).unwrap_err();
        assert_contains(&error, &[reason]);
        for file in files_under(project.home()) {
            let text = String::from_utf8_lossy(&std::fs::read(&file).unwrap()).into_owned();
            assert!(
                !text.contains("hunter2-42") && !error.contains("hunter2-42"),
                "{error}\n{text}"
            );
        }
    }
}

#[test]
fn an_error_that_terragrunt_ignores_is_still_a_failed_apply() {
    let module = "resource \"terraform_data\" \"a\" {\n  provisioner \"local-exec\" {\n    command = \"false\"\n  }\n}\n";
    let ignore = "}\nerrors {\n  ignore \"all\" {\n    ignorable_errors = [\".*\"]\n  }\n}\n";
    let Some(project) = local_unit(module, ignore) else { return };
    let mut client = open(&project, PROD, trusted());
    let planned = plan(&mut client).unwrap();
    assert_contains(&apply(&mut client, &planned).unwrap_err(), &["failed"]);
}

#[test]
fn a_unit_that_kubetf_cannot_read_or_may_not_run_is_refused() {
    let Some(project) = local_unit(NOTE, "}\n") else { return };
    assert_contains(&plan(&mut open(&project, PROD, json!({}))).unwrap_err(), &["not trusted"]);
    let settings = json!({ "trusted": true, "terragrunt": "no-such-terragrunt" });
    assert_contains(
        &plan(&mut open(&project, PROD, settings)).unwrap_err(),
        &["no-such-terragrunt"],
    );

    edit(&project, PROD, "\"../../modules//note\"", "run_cmd(\"echo\", \"../../modules//note\")");
    assert_contains(&plan(&mut open(&project, PROD, trusted())).unwrap_err(), &["`run_cmd`"]);
    assert!(!project.path("live/prod/.terragrunt-cache").exists());
}

#[test]
fn a_remote_source_is_planned_after_an_init() {
    let Some(project) = local_unit(NOTE, "}\ninputs = { text = \"remote\" }\n") else { return };
    let git = "cd modules && git init -q && git add . && git -c user.name=a -c user.email=a@example.com commit -qm a";
    kubetf_testkit::run(project.command("sh").args(["-c", git])).ok();
    edit(
        &project,
        PROD,
        "../../modules",
        &format!("git::file://{}", project.path("modules").display()),
    );

    let mut client = open(&project, PROD, trusted());
    assert_contains(&plan(&mut client).unwrap_err(), &["init"]);
    run_job(&mut client, "kubetf.init", json!({})).unwrap();
    let planned = plan(&mut client).unwrap();
    apply(&mut client, &planned).unwrap();
    assert_contains(&state(&project), &["remote"]);
}

/// Terraform stands behind a script here, which records each interrupt that reaches it. It takes
/// longer to stop than Terragrunt waits before it forwards an interrupt of its own.
#[test]
fn a_cancel_reaches_terraform_exactly_once_and_starts_no_retry() {
    let retry = "}\nerrors {\n  retry \"all\" {\n    retryable_errors = [\".*\"]\n    max_attempts = 3\n    sleep_interval_sec = 1\n  }\n}\n";
    let Some(project) = local_unit(NOTE, retry) else { return };
    let log = project.home().join("signals");
    let script = format!(
        r#"[ "$1" = apply ] || exec terraform "$@"
trap 'echo interrupt >>{0}; left=180' INT
echo '{{"type": "version"}}'; echo '{{"type": "apply_start"}}'; echo started >>{0}
left=600
while [ $left -gt 0 ]; do sleep 0.1; left=$((left - 1)); done
echo 'Error: interrupted' >&2; exit 1"#,
        log.display()
    );
    let program = project.write_script(project.home().join("slow-terraform"), &script);
    let mut client = open(&project, PROD, json!({ "trusted": true, "terraform": program }));
    let planned = plan(&mut client).unwrap();
    client.execute("kubetf.apply", planned["plan"].clone()).unwrap();
    wait_until("the apply", || log.exists());

    for _ in 0..2 {
        client.execute("kubetf.cancel", Value::Null).unwrap();
    }
    client.wait_for_message("was cancelled");
    assert_eq!(project.read(&log), "started\ninterrupt\n");
}

#[test]
fn a_cancelled_apply_saves_what_it_has_done() {
    let module = r#"variable "folder" {}
resource "terraform_data" "first" {
  provisioner "local-exec" {
    command = "cd ${var.folder}; touch waiting; while [ -e terragrunt.hcl ]; do sleep 0.1; done"
  }
}
resource "terraform_data" "second" {
  depends_on = [terraform_data.first]
}
"#;
    let Some(project) = local_unit(module, "}\ninputs = { folder = get_terragrunt_dir() }\n")
    else {
        return;
    };
    let mut client = open(&project, PROD, trusted());
    let planned = plan(&mut client).unwrap();
    client.execute("kubetf.apply", planned["plan"].clone()).unwrap();
    wait_until("the first step", || project.path("live/prod/waiting").exists());

    client.execute("kubetf.cancel", Value::Null).unwrap();
    client.wait_for_message("was cancelled");
    let listed = project.terragrunt("live/prod", &["run", "--", "state", "list"]).ok();
    assert_eq!(listed.trim(), "terraform_data.first");
}
