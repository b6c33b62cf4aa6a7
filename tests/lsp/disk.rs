//! Files that change, vanish or are renamed outside the editor, when the editor does not notify the
//! server.

use std::fs;

use kubetf_testkit::{Project, config_map, wait_until};
use serde_json::json;

use crate::{correct, misspelt, open_editor, wait_for_codes, wait_for_status};

const CALL: &str = "module \"app\" {\n  source = \"./modules/app\"\n}\n";

#[test]
fn an_unopened_file_is_followed_through_changes_renames_and_deletion() {
    let project = Project::with(&[("main.tf", "")]);
    let client = open_editor(&project, "main.tf");
    wait_for_codes(&client, "main.tf", &[]);

    project.write("other.tf", misspelt("a"));
    wait_for_codes(&client, "other.tf", &["unknown-field"]);
    project.write("other.tf", correct("a"));
    wait_for_codes(&client, "other.tf", &[]);
    project.write("draft", misspelt("a"));
    fs::rename(project.path("draft"), project.path("other.tf")).unwrap();
    wait_for_codes(&client, "other.tf", &["unknown-field"]);

    fs::rename(project.path("other.tf"), project.path("renamed.tf")).unwrap();
    wait_for_codes(&client, "renamed.tf", &["unknown-field"]);
    wait_for_codes(&client, "other.tf", &[]);
    fs::remove_file(project.path("renamed.tf")).unwrap();
    wait_for_codes(&client, "renamed.tf", &[]);
}

#[test]
fn a_file_that_is_saved_and_closed_at_once_never_shows_its_old_findings() {
    let project = Project::with(&[("main.tf", ""), ("other.tf", &misspelt("a"))]);
    let mut client = open_editor(&project, "main.tf");
    wait_for_codes(&client, "other.tf", &["unknown-field"]);
    client.open_with("other.tf", &correct("a"));
    wait_for_codes(&client, "other.tf", &[]);

    client.clear_received();
    client.save("other.tf");
    client.close("other.tf");
    client.replace("main.tf", "", "\n");
    wait_for_codes(&client, "main.tf", &[]);
    client.request_after("textDocument/hover", "main.tf", "");
    for published in client.received("textDocument/publishDiagnostics") {
        assert_eq!(published["diagnostics"], json!([]));
    }
}

#[test]
fn a_module_folder_may_go_and_come_back() {
    let project = Project::with(&[("main.tf", CALL)]);
    let client = open_editor(&project, "main.tf");
    wait_for_codes(&client, "main.tf", &[]);
    for _ in 0..2 {
        project.write("modules/app/main.tf", correct("a"));
        wait_for_status(&client, |roots| roots[0]["counts"]["checked"] == 1);
        project.write("modules/app/main.tf", misspelt("a"));
        wait_for_codes(&client, "modules/app/main.tf", &["unknown-field"]);
        fs::rename(project.path("modules"), project.path(".gone")).unwrap();
        wait_for_codes(&client, "modules/app/main.tf", &[]);
        fs::remove_dir_all(project.path(".gone")).unwrap();
    }
}

#[test]
fn the_root_itself_may_go_and_come_back() {
    let project = Project::with(&[("site/main.tf", ""), ("site/other.tf", &misspelt("a"))]);
    let client = open_editor(&project, "site/main.tf");
    wait_for_codes(&client, "site/other.tf", &["unknown-field"]);
    fs::remove_dir_all(project.path("site")).unwrap();
    wait_for_status(&client, <[_]>::is_empty);
    wait_for_codes(&client, "site/other.tf", &[]);
    project.write("site/main.tf", "").write("site/other.tf", misspelt("a"));
    wait_for_codes(&client, "site/other.tf", &["unknown-field"]);
}

#[test]
fn an_open_file_that_was_renamed_is_no_duplicate_of_itself() {
    let project = Project::with(&[("main.tf", &misspelt("a"))]);
    let client = open_editor(&project, "main.tf");
    wait_for_codes(&client, "main.tf", &["unknown-field"]);
    fs::rename(project.path("main.tf"), project.path("renamed.tf")).unwrap();
    wait_for_codes(&client, "renamed.tf", &["unknown-field"]);
    wait_for_codes(&client, "main.tf", &[]);
}

#[test]
fn a_buffer_overrides_its_file_until_it_is_closed() {
    let project = Project::with(&[("main.tf", ""), ("other.tf", &misspelt("a"))]);
    let mut client = open_editor(&project, "main.tf");
    client.open_with("other.tf", &correct("a"));
    client.open_with("unsaved.tf", &misspelt("b"));
    wait_for_codes(&client, "unsaved.tf", &["unknown-field"]);
    wait_for_codes(&client, "other.tf", &[]);
    client.close("other.tf");
    client.close("unsaved.tf");
    wait_for_codes(&client, "other.tf", &["unknown-field"]);
    wait_for_codes(&client, "unsaved.tf", &[]);
}

#[test]
fn a_yaml_file_gets_its_own_findings_opened_or_not() {
    let main = "resource \"kubernetes_manifest\" \"a\" {\n  \
         manifest = yamldecode(file(\"../yaml/a.yaml\"))\n}\n";
    let yaml = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a, namespace: default}\n";
    let project = Project::with(&[
        ("site/main.tf", main),
        ("yaml/a.yaml", &format!("\u{feff}imutable: true\n{yaml}")),
    ]);
    let mut client = open_editor(&project, "site/main.tf");
    assert_eq!(
        wait_for_codes(&client, "yaml/a.yaml", &["unknown-field"])[0]["range"]["end"]["character"],
        8
    );
    client.open_with("yaml/a.yaml", yaml);
    client.close("site/main.tf");
    wait_for_codes(&client, "yaml/a.yaml", &[]);
    client.replace("yaml/a.yaml", "ConfigMap", "ConfigMapp");
    wait_for_codes(&client, "yaml/a.yaml", &["unknown-kind"]);
}

#[cfg(unix)]
#[test]
fn a_symlink_follows_its_target_on_disk_and_in_a_buffer() {
    let project = Project::with(&[("site/main.tf", ""), (".shared/a.tf", &correct("a"))]);
    std::os::unix::fs::symlink("../.shared/a.tf", project.path("site/a.tf")).unwrap();
    let mut client = open_editor(&project, "site/main.tf");
    wait_for_codes(&client, "site/main.tf", &[]);
    project.write(".shared/a.tf", misspelt("a"));
    wait_for_codes(&client, "site/a.tf", &["unknown-field"]);
    client.open_with(".shared/a.tf", &config_map("a", "immutable = []"));
    wait_for_codes(&client, ".shared/a.tf", &["wrong-type"]);
    wait_for_codes(&client, "site/a.tf", &[]);
}

#[test]
fn kubetf_toml_and_the_selected_workspace_are_followed() {
    let project = Project::with(&[("site/main.tf", &misspelt("a"))]);
    let client = open_editor(&project, "site/main.tf");
    wait_for_codes(&client, "site/main.tf", &["unknown-field"]);

    project.write("kubetf.toml", "exclude = [\"site\"]");
    wait_for_status(&client, <[_]>::is_empty);
    project.write("kubetf.toml", "severity = { unknown-field = \"warning\" }");
    client.wait_for_diagnostics("site/main.tf", |findings| {
        findings.len() == 1 && findings[0]["severity"] == 2
    });
    project.write("kubetf.toml", "\nseverty = {}");
    client.wait_for_diagnostics("kubetf.toml", |findings| {
        findings.len() == 1 && findings[0]["range"]["start"]["line"] == 1
    });
    client.wait_for_message("kubetf.toml:2");
    fs::remove_file(project.path("kubetf.toml")).unwrap();
    wait_for_codes(&client, "kubetf.toml", &[]);

    project.write("site/.terraform/environment", "blue");
    wait_for_status(&client, |roots| roots[0]["workspace"] == "blue");
}

/// Returns the context switch counters of every thread of the process.
#[cfg(target_os = "linux")]
fn context_switches(pid: u32) -> String {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).unwrap().flatten();
    let reports: String = threads
        .filter_map(|thread| fs::read_to_string(thread.path().join("status")).ok())
        .collect();
    reports.lines().filter(|line| line.contains("ctxt_switches")).collect()
}

#[cfg(target_os = "linux")]
#[test]
fn an_idle_server_wakes_no_thread() {
    let project = Project::with(&[("main.tf", &misspelt("a"))]);
    let client = open_editor(&project, "main.tf");
    wait_for_codes(&client, "main.tf", &["unknown-field"]);
    let switches = || context_switches(client.pid());
    wait_until("a whole second in which no thread wakes", || {
        let before = switches();
        std::thread::sleep(std::time::Duration::from_secs(1));
        switches() == before
    });
}
