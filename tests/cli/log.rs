//! `-v` and `KUBETF_LOG`.

use kubetf_testkit::{Editor, LspClient, Project, config_map, wait_until};
use serde_json::json;

use crate::TYPO;

#[test]
fn the_log_explains_a_missing_finding_and_does_not_change_the_report() {
    let project = Project::with(&[
        ("main.tf", &config_map("a", TYPO)),
        ("other.tf", ""),
        ("kubetf.toml", "exclude = [\"main.tf\"]"),
    ]);
    let quiet = project.check(&["--offline"]);
    let verbose = project.check(&["--offline", "-v"]);
    assert_eq!((quiet.stderr.as_str(), &quiet.stdout), ("", &verbose.stdout));
    for part in [
        "analysed took=",
        "findings=0 excluded=1",
        "no cluster provider=kubernetes",
        "there is no state file",
    ] {
        assert!(verbose.stderr.contains(part), "no {part:?} in {}", verbose.stderr);
    }
}

#[test]
fn kubetf_log_sets_the_level_and_an_unknown_level_is_an_error() {
    let mut project = Project::with(&[("main.tf", &config_map("a", ""))]);
    project.set_env("KUBETF_LOG", "info");
    let log = project.check(&["--offline"]).stderr;
    assert!(log.contains("analysed") && !log.contains("DEBUG"), "{log}");
    project.set_env("KUBETF_LOG", "loud");
    let refused = project.check(&["--offline"]);
    assert!(
        refused.status == Some(2) && refused.stderr.contains("KUBETF_LOG is `loud`"),
        "{refused:?}"
    );
}

#[test]
fn the_language_server_logs_a_file_that_no_root_uses() {
    let mut project = Project::with(&[
        ("old/main.tf", &config_map("a", TYPO)),
        ("kubetf.toml", "exclude = [\"old\"]"),
    ]);
    project.set_env("KUBETF_LOG", "debug");
    let mut editor = LspClient::start(&project, Editor::Helix, json!({ "offline": true }));
    editor.open("old/main.tf");
    wait_until("the log's line", || editor.stderr().contains("old/main.tf\" is_excluded=true"));
}
