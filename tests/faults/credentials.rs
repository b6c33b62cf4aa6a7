//! Tokens that stop working, credential plugins that misbehave, and kubeconfigs that change.

use std::fs;
use std::process::Command;

use kubetf_testkit::{eventually, run};
use serde_json::json;

use crate::site::*;

const PRINT_TOKEN: &str = r#"printf '{"status":{"token":"%s"}}' "$(cat "$HOME/token")""#;

impl Site<'_> {
    /// Each run adds a line to `runs` in the home folder.
    fn use_plugin(&self, lines: &str) {
        let plugin = self.project.write_script(
            self.project.home().join("plugin"),
            &format!("echo >>\"$HOME/runs\"\n{lines}"),
        );
        self.sign_in_as(json!({ "exec": { "apiVersion": "client.authentication.k8s.io/v1", "command": plugin } }));
    }

    fn set_token(&self, token: &str) {
        self.project.write(self.project.home().join("token"), format!("{token}\n"));
    }

    fn plugin_runs(&self) -> usize {
        self.project.read(self.project.home().join("runs")).lines().count()
    }
}

#[test]
fn a_plugin_runs_once_and_cannot_read_the_protocol_stream() {
    let Some(site) = Site::shared() else { return };
    site.set_token(&site.plane.token("viewer"));
    site.use_plugin(&format!("cat >\"$HOME/input\"\n{PRINT_TOKEN}"));
    let mut client = site.edit(json!({}));
    assert_typing_is_answered(&mut client);
    expect(&client, &["drift"]);
    assert_eq!(site.project.read(site.project.home().join("input")), "");
    assert_eq!(site.plugin_runs(), 1);
}

#[test]
fn a_token_that_stops_working_is_replaced_unnoticed() {
    let Some(site) = Site::shared() else { return };
    let old = site.account("old", "read-all");
    site.set_token(&old);
    site.use_plugin(PRINT_TOKEN);
    site.kubectl(&["create", "configmap", "handmade"]);
    let mut client = site.edit(json!({}));
    expect(&client, &["drift"]);

    site.set_token(&site.plane.token("viewer"));
    site.kubectl(&["delete", "serviceaccount", "old"]);
    eventually("the server to forget the token", || {
        site.plane
            .kubectl(&["get", "--raw", "/api", "--token", &old])
            .stderr
            .contains("logged in")
            .then_some(())
    });
    client.forget();
    client.replace(FILE, "resource ", &(config_map("handmade", &site.namespace, "") + "resource "));
    expect(&client, &["drift", "unmanaged-object"]);
    assert_never_reported(&client, "cluster");
    assert_eq!(site.plugin_runs(), 2);
}

#[test]
fn a_credential_is_kept_until_its_expiry_time() {
    let Some(site) = Site::shared() else { return };
    let status = |year| json!({ "status": { "token": site.plane.token("viewer"), "expirationTimestamp": format!("{year}-01-01T00:00:00Z") } });
    let (expired, valid) = (status(2001), status(2999));
    site.use_plugin(&format!(
        "if [ \"$(wc -l <\"$HOME/runs\")\" -eq 1 ]; then echo '{expired}'; else echo '{valid}'; fi"
    ));
    assert_eq!(site.codes(&[]), ["drift"]);
    assert_eq!(site.plugin_runs(), 2);
}

#[test]
fn a_token_file_is_read_again_until_it_is_accepted() {
    let Some(site) = Site::shared() else { return };
    site.set_token("expired");
    site.sign_in_as(json!({ "tokenFile": site.project.home().join("token") }));
    let client = site.edit(json!({}));
    assert!(expect(&client, &["cluster"]).contains("401"));
    site.set_token(&site.plane.token("viewer"));
    expect(&client, &["drift"]);
    assert_never_reported(&client, "missing-object");
}

#[test]
fn a_failing_plugin_is_named_and_not_quoted() {
    let Some(site) = Site::shared() else { return };
    site.use_plugin(&format!(
        "[ -f \"$HOME/token\" ] || {{ echo marked-secret; echo marked-secret >&2; exit 3; }}\n{PRINT_TOKEN}"
    ));
    let check = site.project.check(&[]);
    assert_eq!((check.status, site.plugin_runs()), (Some(2), 1), "{}", check.text());

    let client = site.edit(json!({}));
    assert!(expect(&client, &["cluster"]).contains("`plugin` failed"));
    site.set_token(&site.plane.token("viewer"));
    expect(&client, &["drift"]);
    assert!(!(check.text() + &client.transcript() + &client.stderr()).contains("marked-secret"));
}

#[test]
fn a_hanging_plugin_is_ended_with_all_that_it_started() {
    let Some(site) = Site::shared() else { return };
    site.use_plugin(&format!(
        "[ -f \"$HOME/token\" ] || {{ sleep 300 & echo $! >>\"$HOME/child\"; wait; }}\n{PRINT_TOKEN}"
    ));
    let mut client = site.edit(json!({}));
    let read_child = || {
        fs::read_to_string(site.project.home().join("child")).ok()?.lines().next().map(String::from)
    };
    let child = eventually("the plugin to hang", read_child);
    site.set_token(&site.plane.token("viewer"));
    assert_typing_is_answered(&mut client);

    client.wait_for("textDocument/publishDiagnostics", |params| {
        params.to_string().contains("did not finish")
    });
    expect(&client, &["drift"]);
    let state = run(Command::new("ps").args(["-o", "stat=", "-p", &child])).stdout;
    assert!(state.trim().is_empty() || state.trim().starts_with('Z'), "{state}");
}

#[test]
fn a_changing_kubeconfig_is_followed() {
    let Some(site) = Site::shared() else { return };
    let (path, text) = (site.project.kubeconfig(), site.project.read(site.project.kubeconfig()));
    let client = site.edit(json!({}));
    expect(&client, &["drift"]);

    site.project.kubectl(&["config", "use-context", "nobody"]).ok();
    expect_message(&client, "cluster", "forbidden");
    site.project.write(&path, "clusters: [\n");
    expect_message(&client, "cluster", "line");
    fs::remove_dir_all(path.parent().unwrap()).unwrap();
    expect_message(&client, "cluster", "does not exist");

    site.project.write(path.with_extension("new"), text);
    fs::rename(path.with_extension("new"), &path).unwrap();
    expect(&client, &["drift"]);
    assert_never_reported(&client, "missing-object");
}
