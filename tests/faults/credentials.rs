//! Tokens that stop working, credential plugins that misbehave, and kubeconfigs that change.

use std::fs;
use std::process::Command;

use kubetf_testkit::{eventually, run, wait_until};
use serde_json::json;

use crate::fixture::*;

const PRINT_TOKEN: &str = r#"printf '{"status":{"token":"%s"}}' "$(cat "$HOME/token")""#;

impl Fixture<'_> {
    /// Signs in through a credential plugin that runs `lines`. Each run of the plugin adds a line
    /// to the file `runs` in the home folder.
    fn use_plugin(&self, lines: &str) {
        let plugin = self.project.write_script(
            self.project.home().join("plugin"),
            &format!("echo >>\"$HOME/runs\"\n{lines}"),
        );
        self.sign_in_as(json!({
            "exec": { "apiVersion": "client.authentication.k8s.io/v1", "command": plugin },
        }));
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
    let Some(fixture) = Fixture::shared() else { return };
    fixture.set_token(&fixture.plane.token("viewer"));
    fixture.use_plugin(&format!("cat >\"$HOME/input\"\n{PRINT_TOKEN}"));
    let mut client = fixture.open_editor(json!({}));
    assert_edits_are_checked(&mut client);
    wait_for_codes(&client, &["drift"]);
    assert_eq!(fixture.project.read(fixture.project.home().join("input")), "");
    assert_eq!(fixture.plugin_runs(), 1);
}

#[test]
fn a_token_that_stops_working_is_replaced_unnoticed() {
    let Some(fixture) = Fixture::shared() else { return };
    let old = fixture.create_service_account("old", "read-all");
    fixture.set_token(&old);
    fixture.use_plugin(PRINT_TOKEN);
    fixture.kubectl(&["create", "configmap", "handmade"]);
    let mut client = fixture.open_editor(json!({}));
    wait_for_codes(&client, &["drift"]);

    fixture.set_token(&fixture.plane.token("viewer"));
    fixture.kubectl(&["delete", "serviceaccount", "old"]);
    wait_until("the server to forget the token", || {
        fixture
            .plane
            .kubectl(&["get", "--raw", "/api", "--token", &old])
            .stderr
            .contains("logged in")
    });
    client.clear_received();
    client.replace(
        FILE,
        "resource ",
        &(config_map("handmade", &fixture.namespace, "") + "resource "),
    );
    wait_for_codes(&client, &["drift", "unmanaged-object"]);
    assert_never_reported(&client, "cluster");
    assert_eq!(fixture.plugin_runs(), 2);
}

#[test]
fn a_credential_is_kept_until_its_expiry_time() {
    let Some(fixture) = Fixture::shared() else { return };
    let token = fixture.plane.token("viewer");
    let [expired, valid] = [2001, 2999].map(|year| {
        let expiry = format!("{year}-01-01T00:00:00Z");
        json!({ "status": { "token": token, "expirationTimestamp": expiry } })
    });
    fixture.use_plugin(&format!(
        "if [ \"$(wc -l <\"$HOME/runs\")\" -eq 1 ]; then echo '{expired}'; else echo '{valid}'; fi"
    ));
    assert_eq!(fixture.check_codes(&[]), ["drift"]);
    assert_eq!(fixture.plugin_runs(), 2);
}

#[test]
fn a_token_file_is_read_again_until_it_is_accepted() {
    let Some(fixture) = Fixture::shared() else { return };
    fixture.set_token("expired");
    fixture.sign_in_as(json!({ "tokenFile": fixture.project.home().join("token") }));
    let client = fixture.open_editor(json!({}));
    assert!(wait_for_codes(&client, &["cluster"]).contains("401"));
    fixture.set_token(&fixture.plane.token("viewer"));
    wait_for_codes(&client, &["drift"]);
    assert_never_reported(&client, "missing-object");
}

#[test]
fn a_failing_plugin_is_named_and_its_output_is_hidden() {
    let Some(fixture) = Fixture::shared() else { return };
    fixture.use_plugin(&format!(
        "[ -f \"$HOME/token\" ] || {{ echo marked-secret; echo marked-secret >&2; exit 3; }}\n\
         {PRINT_TOKEN}"
    ));
    let check = fixture.project.check(&[]);
    assert_eq!((check.status, fixture.plugin_runs()), (Some(2), 1), "{}", check.text());

    let client = fixture.open_editor(json!({}));
    assert!(wait_for_codes(&client, &["cluster"]).contains("`plugin` failed"));
    fixture.set_token(&fixture.plane.token("viewer"));
    wait_for_codes(&client, &["drift"]);
    assert!(!(check.text() + &client.transcript() + &client.stderr()).contains("marked-secret"));
}

#[test]
fn a_hanging_plugin_is_killed_with_its_child_processes() {
    let Some(fixture) = Fixture::shared() else { return };
    fixture.use_plugin(&format!(
        "[ -f \"$HOME/token\" ] || {{ sleep 300 & echo $! >>\"$HOME/child\"; wait; }}\n\
         {PRINT_TOKEN}"
    ));
    let mut client = fixture.open_editor(json!({}));
    let child = eventually("the plugin to hang", || {
        let pids = fs::read_to_string(fixture.project.home().join("child")).ok()?;
        pids.lines().next().map(String::from)
    });
    fixture.set_token(&fixture.plane.token("viewer"));
    assert_edits_are_checked(&mut client);

    client.wait_for("textDocument/publishDiagnostics", |params| {
        params.to_string().contains("did not finish")
    });
    wait_for_codes(&client, &["drift"]);
    let state = run(Command::new("ps").args(["-o", "stat=", "-p", &child])).stdout;
    assert!(state.trim().is_empty() || state.trim().starts_with('Z'), "{state}");
}

#[test]
fn a_changing_kubeconfig_is_followed() {
    let Some(fixture) = Fixture::shared() else { return };
    let path = fixture.project.kubeconfig();
    let text = fixture.project.read(fixture.project.kubeconfig());
    let client = fixture.open_editor(json!({}));
    wait_for_codes(&client, &["drift"]);

    fixture.project.kubectl(&["config", "use-context", "nobody"]).ok();
    wait_for_message(&client, "cluster", "forbidden");
    fixture.project.write(&path, "clusters: [\n");
    wait_for_message(&client, "cluster", "line");
    fs::remove_dir_all(path.parent().unwrap()).unwrap();
    wait_for_message(&client, "cluster", "does not exist");

    fixture.project.write(path.with_extension("new"), text);
    fs::rename(path.with_extension("new"), &path).unwrap();
    wait_for_codes(&client, &["drift"]);
    assert_never_reported(&client, "missing-object");
}
