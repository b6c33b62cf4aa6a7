//! `.pre-commit-hooks.yaml`, run by the real pre-commit with the manual's configuration.

use kubetf_testkit::{Project, run, tools};

use crate::{config_map, manual_examples, repository_file};

fn commit_all(project: &Project) -> String {
    let git = |arguments: &[&str]| run(project.command("git").args(arguments)).ok();
    git(&["init"]);
    git(&["add", "."]);
    git(&["-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "Start"]);
    git(&["rev-parse", "HEAD"]).trim().to_owned()
}

#[test]
fn the_hook_stops_a_new_finding_and_lets_the_baseline_pass() {
    let Some(installed) = tools::install("pre-commit-tools", &["pre-commit"]) else { return };
    let hooks = Project::new();
    hooks.write(".pre-commit-hooks.yaml", repository_file(".pre-commit-hooks.yaml"));
    let configuration = manual_examples("repos:")[0]
        .replace("https://github.com/OWNER/kubetf", hooks.root().to_str().unwrap())
        .replace("v0.1.0", &commit_all(&hooks))
        // The other hook differs only in building kubetf first.
        .replace("id: kubetf", "id: kubetf-system");

    let project = Project::new();
    let manifest = "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: shop\n";
    let reader = "resource \"kubernetes_manifest\" \"a\" {\n  \
         manifest = yamldecode(file(\"../common/a b.yaml\"))\n}\n";
    project.write(".pre-commit-config.yaml", configuration).write("old/main.tf", config_map("dta"));
    project.write("new/main.tf", reader).write("common/a b.yaml", manifest);
    project.kubetf(&["check", "--offline", "--write-baseline", "kubetf.baseline.json"]).ok();
    commit_all(&project);
    let stage = |file: &str, text: &str| {
        run(project.write(file, text).command("git").args(["add", file])).ok();
        run(project.command(installed.join("bin/pre-commit")).arg("run"))
    };

    assert!(stage("README.md", "Shop\n").ok().contains("Skipped"));
    assert!(
        stage("common/a b.yaml", &format!("{manifest}  labels: {{a: b}}\n"))
            .ok()
            .contains("Passed")
    );
    let stopped = stage("common/a b.yaml", &format!("{manifest}  lables: {{a: b}}\n"));
    assert!(
        stopped.status == Some(1) && stopped.stdout.contains("common/a b.yaml:5:3"),
        "{stopped:?}"
    );
    assert!(stopped.stdout.contains("1 in the baseline"), "{stopped:?}");
}
