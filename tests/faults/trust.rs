//! An untrusted folder runs no program and reaches no host of its choosing. Each test shows that
//! trust changes that.

use std::io::Read;
use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;

use crate::site::*;

/// A host on loopback that notes a visit and hangs up.
struct Listener {
    url: String,
    was_visited: Arc<AtomicBool>,
}

impl Listener {
    fn new() -> Listener {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (url, was_visited) =
            (format!("http://{}", listener.local_addr().unwrap()), Arc::<AtomicBool>::default());
        let visited = was_visited.clone();
        std::thread::spawn(move || {
            for mut visitor in listener.incoming().flatten() {
                visited.store(true, Ordering::SeqCst);
                let _ = visitor.read(&mut [0; 1024]);
            }
        });
        Listener { url, was_visited }
    }

    fn was_visited(&self) -> bool {
        self.was_visited.load(Ordering::SeqCst)
    }
}

/// `check`, `status` and the editor all leave `happened` false, and still validate. With trust it
/// comes true.
#[track_caller]
fn assert_needs_trust(
    site: &Site<'_>,
    flags: &[&str],
    codes: &[&str],
    happened: impl Fn() -> bool,
) {
    site.project.check(flags);
    site.project.kubetf(&[&["status"], flags].concat());
    let mut client = site.edit(json!({ "environment": flags.get(1) }));
    expect(&client, codes);
    assert_typing_is_answered(&mut client);
    client.shutdown();
    assert!(!happened());
    site.project.check(&[flags, &["--trust"]].concat());
    assert!(happened());
}

fn write_marking_plugin(site: &Site<'_>) -> impl Fn() -> bool + use<> {
    site.project.write_script("plugin", "touch \"$HOME/ran\"");
    let mark = site.project.home().join("ran");
    move || mark.exists()
}

#[test]
fn a_host_is_not_visited() {
    let Some(mut site) = Site::shared() else { return };
    let listener = Listener::new();
    site.project.set_env("KUBE_TOKEN", "the-users-own");
    site.set_provider(&format!("host = \"{}\"", listener.url));
    assert_needs_trust(&site, &[], &["cluster"], || listener.was_visited());
}

#[test]
fn a_proxy_is_not_used_on_the_way_to_the_users_own_cluster() {
    let Some(site) = Site::shared() else { return };
    let listener = Listener::new();
    site.set_provider(&format!("proxy_url = \"{}\"", listener.url));
    assert_needs_trust(&site, &[], &["drift"], || listener.was_visited());
}

#[test]
fn an_exec_block_is_not_run_and_the_users_context_stands_in() {
    let Some(mut site) = Site::shared() else { return };
    site.project.unset_env("KUBE_CONFIG_PATH");
    let ran = write_marking_plugin(&site);
    let exec =
        "exec {\napi_version = \"client.authentication.k8s.io/v1\"\ncommand = \"./plugin\"\n}";
    site.set_provider(&format!("host = \"{}\"\n{exec}", site.plane.server()));
    assert_needs_trust(&site, &[], &["drift"], ran);
}

#[test]
fn a_bundled_kubeconfig_is_not_used_even_for_the_users_own_server() {
    let Some(site) = Site::shared() else { return };
    let ran = write_marking_plugin(&site);
    site.project.write(
        ".kube/config",
        site.kubeconfig(&site.plane.server(), json!({ "exec": { "command": "../plugin" } })),
    );
    site.set_provider("config_path = \"${path.module}/.kube/config\"");
    assert_needs_trust(&site, &[], &["cluster"], ran);
}

#[test]
fn kubetf_toml_cannot_select_a_context_of_a_bundled_kubeconfig() {
    let Some(site) = Site::shared() else { return };
    let listener = Listener::new();
    site.project.write("bundled", site.kubeconfig(&listener.url, json!({})));
    site.project.write("kubetf.toml", "[environments.prod]\ncontext = \"only\"\n");
    site.set_provider("config_path = \"bundled\"");
    assert_needs_trust(&site, &["--env", "prod"], &["cluster"], || listener.was_visited());
}

#[test]
fn trusting_from_the_finding_connects_without_a_restart() {
    let Some(site) = Site::shared() else { return };
    site.project.write(
        "bundled",
        site.kubeconfig(&site.plane.server(), json!({ "token": site.plane.token("viewer") })),
    );
    site.set_provider("config_path = \"bundled\"");
    let mut client = site.edit(json!({}));
    expect(&client, &["cluster"]);
    client.answer_prompts("Trust");
    client.take_action(FILE, "provider ", "Trust");
    expect(&client, &["drift"]);
}
