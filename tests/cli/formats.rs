//! The report formats: their shape, how they escape the user's text, and how they hide secrets.

use kubetf_testkit::{Project, config_map, run};
use serde_json::json;

use crate::TYPO;

/// Two roots with a finding of each severity, a skipped object, and awkward text in a path and a
/// key.
pub fn mixed_project() -> Project {
    let custom = config_map("custom", "")
        .replace("\"v1\"", "\"example.com/v1\"")
        .replace("ConfigMap", "Widget");
    let quota = config_map("quota", "spec = { hard = { cpu = \"0.5\" } }")
        .replace("ConfigMap", "ResourceQuota");
    let awkward = config_map("awkward", "\"<a&b> 100%\\n::error::\\u001b[2J\" = 1");
    Project::with(&[
        ("a/main.tf", &(config_map("a", TYPO) + &custom + &quota)),
        ("b, é & c/main.tf", &awkward),
    ])
}

#[test]
fn json_has_the_documented_shape() {
    let project = Project::with(&[("site/main.tf", &config_map("a", TYPO))]);
    let output = project.check(&["--offline"]);
    let report = output.json();
    let finding = &report["findings"][0];
    let fields = ["file", "line", "column", "code", "severity", "root", "address"]
        .map(|key| finding[key].clone());
    assert_eq!(
        json!(fields),
        json!(["site/main.tf", 6, 5, "unknown-field", "error", "site", "kubernetes_manifest.a"])
    );
    assert!(finding["message"].as_str().unwrap().contains("immutable"));
    assert_eq!((output.status, &report["checked"]), (Some(1), &json!(1)));
    assert_eq!(
        json!([report["skipped"][0]["root"], report["skipped"][0]["address"]]),
        json!(["site", null])
    );
}

#[test]
fn text_github_and_junit_reports() {
    let project = mixed_project();
    for format in ["text", "github", "junit"] {
        let output = project.kubetf(&["check", "--format", format]);
        assert_eq!((output.status, output.stderr.as_str()), (Some(1), ""));
        assert!(!output.stdout.contains('\u{1b}'));
        insta::assert_snapshot!(format, output.stdout);
    }
}

#[test]
fn fail_on_sets_the_exit_status() {
    let quota = config_map("quota", "spec = { hard = { cpu = \"0.5\" } }")
        .replace("ConfigMap", "ResourceQuota");
    let project = Project::with(&[("main.tf", &quota)]);
    let statuses = ["error", "warning", "info", "never"]
        .map(|level| project.check(&["--fail-on", level]).status);
    assert_eq!(statuses, [0, 1, 1, 0].map(Some));
}

#[test]
fn colour_follows_the_usual_conventions() {
    let project = mixed_project();
    let is_coloured = |variables: &[&str], flags: &[&str]| {
        let mut kubetf = project.command("kubetf");
        run(kubetf.arg("check").args(flags).envs(variables.iter().map(|name| (name, "1"))))
            .stdout
            .contains('\u{1b}')
    };
    assert!(
        is_coloured(&["CLICOLOR_FORCE"], &[]) && is_coloured(&["NO_COLOR"], &["--color", "always"])
    );
    assert!(!is_coloured(&[], &[]) && !is_coloured(&["CLICOLOR_FORCE", "NO_COLOR"], &[]));
    assert!(!is_coloured(&[], &["--color", "always", "--format", "json"]));
}

#[test]
fn no_report_quotes_a_line_that_holds_a_secret() {
    let secret = |line| config_map("a", line).replace("ConfigMap", "Secret");
    let shared_line = "locals {\n  all = { plain = { imutable = true }, other = \"hunter2\" }\n}\n"
        .to_owned()
        + &config_map("b", "")
            .replace("manifest = {", "manifest = merge(local.all.plain, {")
            .replace("\n  }\n}", "\n  })\n}")
        + &secret("data = { key = base64encode(local.all.other) }");
    let sensitive = "variable \"v\" {\n  sensitive = true\n}\n".to_owned()
        + &config_map("a", "immutable = var.v");
    let project = Project::with(&[
        ("invalid/main.tf", &secret("data = { key = \"hunter2!\" }")),
        ("misspelt/main.tf", &secret("stringDta = { key = \"hunter2\" }")),
        ("unclosed/main.tf", &secret("stringData = { key = \"hunter2 }")),
        (
            "version/main.tf",
            &secret("data = { key = \"hunter2\" }")
                .replace("\"v1\"\n", "\"v2\", ")
                .replace("\"Secret\"\n", "\"Secret\", ")
                .replace("}\n    data", "}, data"),
        ),
        ("local/main.tf", &shared_line),
        ("variable/main.tf", &sensitive),
        ("variable/terraform.tfvars", "v = \"hunter2\" oops\n"),
        (
            "provider/main.tf",
            &("provider \"kubernetes\" { token = \"hunter2\" }\n".to_owned()
                + &config_map("a", TYPO)),
        ),
    ]);
    let report = project.check(&["--write-baseline", "baseline.json"]).json();
    assert!(report["inBaseline"].as_u64() >= Some(14), "{report}");
    assert!(!project.read("baseline.json").contains("hunter2"));
    for format in ["text", "json", "sarif", "github", "junit"] {
        let text = project.kubetf(&["check", "--format", format]).text();
        assert!(!text.contains("hunter2") && !text.contains("aHVudGVyMg"), "{text}");
    }
    assert!(
        project.kubetf(&["check", "provider"]).stdout.contains(TYPO),
        "a harmless line is still shown"
    );
}
