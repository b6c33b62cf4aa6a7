//! An untrusted folder cannot make kubetf run a program or contact a host. Each test also shows
//! that a trusted folder can.

use std::io::Read;
use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;

use crate::fixture::*;

/// A host on loopback that records each connection and then closes it.
struct Listener {
    url: String,
    was_contacted: Arc<AtomicBool>,
}

impl Listener {
    fn new() -> Listener {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let was_contacted = Arc::<AtomicBool>::default();
        let contacted = was_contacted.clone();
        std::thread::spawn(move || {
            for mut connection in listener.incoming().flatten() {
                contacted.store(true, Ordering::SeqCst);
                let _ = connection.read(&mut [0; 1024]);
            }
        });
        Listener { url, was_contacted }
    }

    fn was_contacted(&self) -> bool {
        self.was_contacted.load(Ordering::SeqCst)
    }
}

/// Asserts that `happened` stays false through `check`, `status` and an editor session that still
/// reports findings, and that it becomes true with `--trust`.
#[track_caller]
fn assert_needs_trust(
    fixture: &Fixture<'_>,
    flags: &[&str],
    codes: &[&str],
    happened: impl Fn() -> bool,
) {
    fixture.project.check(flags);
    fixture.project.kubetf(&[&["status"], flags].concat());
    let mut client = fixture.open_editor(json!({ "environment": flags.get(1) }));
    wait_for_codes(&client, codes);
    assert_edits_are_checked(&mut client);
    client.shutdown();
    assert!(!happened());
    fixture.project.check(&[flags, &["--trust"]].concat());
    assert!(happened());
}

fn write_marking_plugin(fixture: &Fixture<'_>) -> impl Fn() -> bool + use<> {
    fixture.project.write_script("plugin", "touch \"$HOME/ran\"");
    let mark = fixture.project.home().join("ran");
    move || mark.exists()
}

#[test]
fn the_configured_host_is_not_contacted() {
    let Some(mut fixture) = Fixture::shared() else { return };
    let listener = Listener::new();
    fixture.project.set_env("KUBE_TOKEN", "the-users-own");
    fixture.set_provider(&format!("host = \"{}\"", listener.url));
    assert_needs_trust(&fixture, &[], &["cluster"], || listener.was_contacted());
}

#[test]
fn a_proxy_is_not_used_on_the_way_to_the_users_own_cluster() {
    let Some(fixture) = Fixture::shared() else { return };
    let listener = Listener::new();
    fixture.set_provider(&format!("proxy_url = \"{}\"", listener.url));
    assert_needs_trust(&fixture, &[], &["drift"], || listener.was_contacted());
}

#[test]
fn an_exec_block_is_not_run_and_the_users_context_is_used_instead() {
    let Some(mut fixture) = Fixture::shared() else { return };
    fixture.project.unset_env("KUBE_CONFIG_PATH");
    let ran = write_marking_plugin(&fixture);
    let exec =
        "exec {\napi_version = \"client.authentication.k8s.io/v1\"\ncommand = \"./plugin\"\n}";
    fixture.set_provider(&format!("host = \"{}\"\n{exec}", fixture.plane.server()));
    assert_needs_trust(&fixture, &[], &["drift"], ran);
}

#[test]
fn a_bundled_kubeconfig_is_not_used_even_for_the_users_own_server() {
    let Some(fixture) = Fixture::shared() else { return };
    let ran = write_marking_plugin(&fixture);
    fixture.project.write(
        ".kube/config",
        fixture.kubeconfig(&fixture.plane.server(), json!({ "exec": { "command": "../plugin" } })),
    );
    fixture.set_provider("config_path = \"${path.module}/.kube/config\"");
    assert_needs_trust(&fixture, &[], &["cluster"], ran);
}

#[test]
fn kubetf_toml_cannot_select_a_context_of_a_bundled_kubeconfig() {
    let Some(fixture) = Fixture::shared() else { return };
    let listener = Listener::new();
    fixture.project.write("bundled", fixture.kubeconfig(&listener.url, json!({})));
    fixture.project.write("kubetf.toml", "[environments.prod]\ncontext = \"only\"\n");
    fixture.set_provider("config_path = \"bundled\"");
    assert_needs_trust(&fixture, &["--env", "prod"], &["cluster"], || listener.was_contacted());
}

#[test]
fn trusting_from_the_finding_connects_without_a_restart() {
    let Some(fixture) = Fixture::shared() else { return };
    fixture.project.write(
        "bundled",
        fixture
            .kubeconfig(&fixture.plane.server(), json!({ "token": fixture.plane.token("viewer") })),
    );
    fixture.set_provider("config_path = \"bundled\"");
    let mut client = fixture.open_editor(json!({}));
    wait_for_codes(&client, &["cluster"]);
    client.answer_prompts("Trust");
    client.take_action(FILE, "provider ", "Trust");
    wait_for_codes(&client, &["drift"]);
}
