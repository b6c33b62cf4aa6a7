//! The language server, through the real binary.

mod cluster;
mod commands;
mod current_unit;
mod disk;
mod editors;
mod offline;
mod protocol;
mod responsiveness;
mod roots;

use kubetf_testkit::{Editor, LspClient, Project, config_map};
use serde_json::{Value, json};

fn misspelt(name: &str) -> String {
    config_map(name, "imutable = true")
}

fn correct(name: &str) -> String {
    config_map(name, "immutable = true")
}

/// Starts an offline server and opens one file. The editor does not report changes on disk.
fn open_editor(project: &Project, file: &str) -> LspClient {
    let mut client = LspClient::start(project, Editor::Neovim, json!({ "offline": true }));
    client.open(file);
    client
}

/// Waits until the file has exactly these codes.
#[track_caller]
fn wait_for_codes(client: &LspClient, file: &str, codes: &[&str]) -> Vec<Value> {
    client.wait_for_diagnostics(file, |findings| {
        findings.iter().map(|finding| &finding["code"]).eq(codes)
    })
}

/// Waits until the latest status of the loaded roots satisfies `accept`.
#[track_caller]
fn wait_for_status(client: &LspClient, accept: impl Fn(&[Value]) -> bool) {
    client.wait("a status", |received| {
        let latest =
            received.iter().rfind(|message| message["method"] == "kubetf/statusChanged")?;
        let roots = latest["params"]["roots"].as_array()?;
        if accept(roots) { Some(()) } else { None }
    });
}
