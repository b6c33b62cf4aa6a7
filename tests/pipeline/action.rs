//! `action.yml`, with its step run as a runner would.

use std::os::unix::fs::symlink;

use kubetf_testkit::{CommandOutput, Project, files_under, run, tools};
use serde_json::Value;

use crate::{config_map, manual_examples, repository_file};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Runs the Action's step with these inputs. Releases are served from the folder `releases` in the
/// project's home.
fn run_action(project: &Project, inputs: &[(&str, &str)]) -> CommandOutput {
    let action: Value = serde_saphyr::from_str(&repository_file("action.yml")).unwrap();
    let [step] = action["runs"]["steps"].as_array().unwrap().as_slice() else {
        panic!("it has one step")
    };
    let script = step["run"].as_str().unwrap();
    assert!(!script.contains("${{"), "an expression would be pasted into the script");
    let mut command = project.command("bash");
    for (variable, expression) in step["env"].as_object().unwrap() {
        let reference = expression.as_str().unwrap().trim_matches(['$', '{', '}', ' ']);
        let value = match reference.split_once('.').unwrap() {
            ("github", "action_repository") => "team/kubetf",
            ("inputs", name) => {
                let given =
                    inputs.iter().find(|(input, _)| *input == name).map(|(_, value)| *value);
                given.or(action["inputs"][name]["default"].as_str()).unwrap_or_default()
            }
            other => panic!("{other:?} is not known"),
        };
        command.env(variable, value);
    }
    let home = project.home();
    command
        .envs([("RUNNER_OS", "Linux"), ("RUNNER_ARCH", "X64")])
        .env("RUNNER_TEMP", home.join("temp"));
    command.env("GITHUB_ACTION_PATH", tools::repository()).env("GITHUB_PATH", home.join("path"));
    command.env("GITHUB_SERVER_URL", format!("file://{}/releases", home.display()));
    run(command.args(["--noprofile", "--norc", "-eo", "pipefail", "-c", script]))
}

fn with_a_typo() -> Project {
    let project = Project::new();
    project.write("my app/main.tf", config_map("dta")).write("clean/main.tf", config_map("data"));
    project
}

/// Creates a project whose `PATH` has no kubetf, and starts with the folder `bin` in its home.
fn on_a_bare_runner() -> Project {
    let mut project = with_a_typo();
    let others = std::env::split_paths(&project.environment()["PATH"])
        .filter(|folder| !folder.join("kubetf").exists());
    let path =
        std::env::join_paths([project.home().join("bin")].into_iter().chain(others)).unwrap();
    project.set_env("PATH", path);
    project
}

#[track_caller]
fn assert_annotates_the_typo(step: &CommandOutput) {
    assert!(
        step.status == Some(1) && step.stdout.contains("::error file=my app/main.tf,line=6,col=5,"),
        "{step:?}"
    );
}

#[test]
fn each_input_reaches_the_check() {
    let project = with_a_typo();
    assert_annotates_the_typo(&run_action(&project, &[]));
    assert_annotates_the_typo(&run_action(&project, &[("paths", "clean\r\n\n  my app\n")]));
    run_action(&project, &[("paths", "clean")]).ok();
    run_action(&project, &[("fail-on", "never")]).ok();
    run_action(&project, &[("flags", "--offline\n  --write-baseline old.json\n")]).ok();
    assert!(run_action(&project, &[("baseline", "old.json")]).ok().contains("1 in the baseline"));

    let scan = run_action(&project, &[("format", "sarif"), ("output", "out put/kubetf.sarif")]);
    assert_eq!((scan.status, scan.stdout.as_str()), (Some(1), ""));
    let log: Value = serde_json::from_str(&project.read("out put/kubetf.sarif")).unwrap();
    assert_eq!(log["version"], "2.1.0");
}

#[test]
fn with_a_base_only_new_findings_fail_and_the_summary_has_the_changes() {
    let mut project = with_a_typo();
    project.commit();
    project.set_env("GITHUB_STEP_SUMMARY", project.home().join("summary.md"));
    project.write("clean/main.tf", config_map("data").replace("calm", "busy"));
    run_action(&project, &[("base", "HEAD")]).ok();
    let summary = project.read(project.home().join("summary.md"));
    assert!(
        summary.starts_with("## kubetf: the check passes") && summary.contains("+   busy"),
        "{summary}"
    );
}

#[test]
fn all_envs_reaches_the_check() {
    let project = with_a_typo();
    project.write("kubetf.toml", "[environments.dev]\n[environments.prod]\n");
    let step = run_action(&project, &[("all-envs", "true"), ("flags", "--offline")]);
    assert_annotates_the_typo(&step);
    assert!(step.stdout.contains("(in dev, prod)"), "{step:?}");
    assert_eq!(run_action(&project, &[("all-envs", "yes")]).status, Some(2));
}

#[test]
fn an_input_is_not_interpreted_by_the_shell() {
    let project = with_a_typo();
    for input in ["paths", "environment", "baseline", "fail-on", "format", "flags"] {
        for text in ["$(touch${IFS}ran)", "\";touch${IFS}ran;\"", "cl*"] {
            let step = run_action(&project, &[(input, text)]);
            assert!(
                step.status == Some(2) && step.stderr.contains(text.trim_matches('"')),
                "{input}: {step:?}"
            );
        }
    }
    assert!(!project.path("ran").exists());
}

#[test]
fn a_release_is_installed_only_if_its_checksum_matches() {
    let project = on_a_bare_runner();
    let release = project.home().join(format!("releases/team/kubetf/releases/download/v{VERSION}"));
    let name = format!("kubetf-{VERSION}-x86_64-unknown-linux-musl");
    std::fs::create_dir_all(release.join(&name)).unwrap();
    symlink(tools::kubetf(), release.join(&name).join("kubetf")).unwrap();
    let in_release =
        |script| run(project.command("sh").args(["-c", script, &name]).current_dir(&release)).ok();
    in_release(
        "tar -czf $0.tar.gz $0 && touch kubetf-other.zip && sha256sum *.gz *.zip >SHA256SUMS",
    );

    assert_annotates_the_typo(&run_action(&project, &[]));
    assert_eq!(
        project.read(project.home().join("path")),
        format!("{}/temp/kubetf/bin\n", project.home().display())
    );

    for damage in ["echo >>$0.tar.gz", "rm SHA256SUMS"] {
        in_release(damage);
        let step = run_action(&project, &[]);
        assert!(step.status == Some(2) && step.stdout.contains("SHA256SUMS"), "{step:?}");
    }
}

#[test]
fn with_no_release_cargo_is_asked_to_build_the_actions_own_source() {
    let project = on_a_bare_runner();
    // A real build would take minutes.
    let cargo = format!("echo \"$*\"\nln -s '{}' \"$6/bin\"", tools::kubetf().display());
    project.write_script(project.home().join("bin/cargo"), &cargo);
    let step = run_action(&project, &[]);
    assert_annotates_the_typo(&step);
    assert!(
        step.stdout
            .contains(&format!("install --locked --path {} --root", tools::repository().display()))
    );
}

#[test]
fn actionlint_accepts_the_manuals_workflows_and_our_own() {
    let Some(installed) = tools::install("workflow-tools", &["actionlint", "shellcheck"]) else {
        return;
    };
    let project = Project::new();
    run(project.command("git").arg("init")).ok();
    project.write("action.yml", repository_file("action.yml"));
    let examples = manual_examples("jobs:");
    let published = format!("OWNER/kubetf@v{VERSION}");
    assert_eq!(examples.iter().filter(|example| example.contains(&published)).count(), 2);
    for (index, example) in examples.iter().enumerate() {
        // actionlint checks a step's inputs against `action.yml` only if the Action is local.
        project.write(format!(".github/workflows/{index}.yml"), example.replace(&published, "./"));
    }
    let workflows = [project.root(), tools::repository()]
        .map(|top| files_under(&top.join(".github/workflows")));
    let mut lint = project.command(installed.join("bin/actionlint"));
    run(lint.arg("-shellcheck").arg(installed.join("bin/shellcheck")).args(workflows.concat()))
        .ok();
}
