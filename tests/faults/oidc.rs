//! The `oidc` auth-provider, with an identity provider that accepts each refresh token once, as Dex
//! does.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::sync::Mutex;

use base64::prelude::{BASE64_STANDARD, Engine};
use kubetf_testkit::{MockServer, eventually};
use serde_json::json;

use crate::fixture::*;

/// A JWT whose `exp` claim is 1.
const EXPIRED: &str = "e30.eyJleHAiOjF9.e30";

struct Login {
    fixture: Fixture<'static>,
    issuer: MockServer,
    /// A service account's token is a JWT that the API server accepts.
    id_token: String,
}

impl Login {
    /// `secret` is the OIDC client secret. A client without one must send its `client_id` in the
    /// form.
    fn new(secret: Option<&'static str>) -> Option<Login> {
        let fixture = Fixture::shared()?;
        let id_token = fixture.create_service_account("person", "read-all");
        let issued = id_token.clone();
        let refreshes = Mutex::new(0);
        let issuer = MockServer::https(fixture.plane, move |request| {
            if request.path == "/realm/.well-known/openid-configuration" {
                let endpoint = format!("https://{}/token", request.header("host").unwrap());
                return (200, json!({ "token_endpoint": endpoint }).to_string());
            }
            let is_known_client = match secret {
                Some(secret) => {
                    let expected =
                        format!("Basic {}", BASE64_STANDARD.encode(format!("cli:{secret}")));
                    request.header("authorization") == Some(&expected)
                }
                None => request.field("client_id").as_deref() == Some("cli"),
            };
            let mut refreshes = refreshes.lock().unwrap();
            if !is_known_client
                || request.field("refresh_token") != Some(format!("refresh-{refreshes}"))
            {
                return (400, json!({ "error": "invalid_grant" }).to_string());
            }
            *refreshes += 1;
            let refresh_token = format!("refresh-{refreshes}");
            (
                200,
                json!({ "access_token": "a", "id_token": issued, "refresh_token": refresh_token })
                    .to_string(),
            )
        });
        Some(Login { fixture, issuer, id_token })
    }

    /// The `users` of a kubeconfig, with these further settings.
    fn users(&self, settings: &str) -> String {
        let issuer = &self.issuer.url;
        format!(
            "users:
- name: person  # signs in at the portal
  user:
    auth-provider:
      name: oidc
      config:
        client-id: cli
        id-token: {EXPIRED}
        refresh-token: refresh-0
        idp-issuer-url: {issuer}/realm/
        {settings}
"
        )
    }

    fn contexts(&self) -> String {
        let server = self.fixture.plane.server();
        let authority = self.fixture.plane.certificate_authority();
        format!(
            "current-context: only
clusters: [{{ name: only, cluster: {{ server: '{server}', certificate-authority: {authority:?} }} }}]
contexts: [{{ name: only, context: {{ cluster: only, user: person }} }}]
"
        )
    }

    fn kubeconfig(&self) -> String {
        let authority = self.fixture.plane.certificate_authority();
        self.contexts()
            + &self.users(&format!("idp-certificate-authority: {}", authority.display()))
    }

    fn refreshed(&self, text: &str) -> String {
        text.replace(EXPIRED, &self.id_token).replace("refresh-0", "refresh-1")
    }

    #[track_caller]
    fn assert_not_refreshed(&self, flags: &[&str], reason: &str) {
        let check = self.fixture.project.check(flags);
        assert!(check.status == Some(2) && check.text().contains(reason), "{}", check.text());
        assert!(!check.text().contains("refresh-0"));
        assert_eq!(self.issuer.writes().len(), 0);
    }
}

#[test]
fn a_refreshed_token_is_stored_and_kubectl_can_refresh_it_again() {
    let Some(login) = Login::new(None) else { return };
    let project = &login.fixture.project;
    let text = login.kubeconfig();
    project.write(project.kubeconfig(), &text);
    assert_eq!(login.fixture.check_codes(&[]), ["drift"]);
    assert_eq!(project.read(project.kubeconfig()), login.refreshed(&text));

    project.write(project.kubeconfig(), login.refreshed(&text).replace(&login.id_token, EXPIRED));
    project.kubectl(&["get", "--raw", "/api"]).ok();
    assert!(project.read(project.kubeconfig()).contains("refresh-2"));
    assert_eq!(login.fixture.check_codes(&[]), ["drift"]);
}

#[test]
fn only_the_file_that_holds_the_user_changes_and_it_keeps_its_link_and_mode() {
    let Some(mut login) = Login::new(Some("hush")) else { return };
    let authority =
        BASE64_STANDARD.encode(fs::read(login.fixture.plane.certificate_authority()).unwrap());
    let users = login.users(&format!(
        "client-secret: hush\n        idp-certificate-authority-data: {authority}"
    ));
    let contexts = login.contexts();
    let users = users.replace('\n', "\r\n");
    let project = &mut login.fixture.project;
    let [first, link, real] =
        ["first", "link", "dotfiles/real"].map(|name| project.home().join(name));
    project.write(&first, &contexts).write(&real, &users);
    fs::set_permissions(&real, Permissions::from_mode(0o640)).unwrap();
    symlink(&real, &link).unwrap();
    let list = std::env::join_paths([&first, &link]).unwrap();
    project.set_env("KUBECONFIG", &list);

    assert_eq!(login.fixture.check_codes(&["--context", "only"]), ["drift"]);
    assert_eq!(fs::read_to_string(&first).unwrap(), contexts);
    assert_eq!(fs::read_to_string(&real).unwrap(), login.refreshed(&users));
    assert!(link.is_symlink());
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    assert!(!link.with_extension("lock").exists() && !real.with_extension("lock").exists());
}

#[test]
fn processes_that_start_together_spend_one_refresh_token() {
    let Some(login) = Login::new(Some("hush")) else { return };
    let project = &login.fixture.project;
    project.write(project.kubeconfig(), login.kubeconfig() + "        client-secret: hush\n");
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(login.fixture.check_codes(&[]), ["drift"]));
        }
    });
    assert_eq!(login.issuer.writes().len(), 1);
}

#[test]
fn the_editor_waits_for_the_lock_and_uses_the_token_that_its_holder_stored() {
    let Some(login) = Login::new(None) else { return };
    let project = &login.fixture.project;
    let text = login.kubeconfig();
    let lock = project.kubeconfig().with_extension("lock");
    project.write(project.kubeconfig(), &text).write(&lock, "");
    let client = login.fixture.open_editor(json!({}));
    eventually("kubetf to ask the identity provider", || login.issuer.requests().pop());
    project.write(project.kubeconfig(), login.refreshed(&text));
    fs::remove_file(lock).unwrap();
    wait_for_codes(&client, &["drift"]);
    assert_eq!(login.issuer.writes().len(), 0);
}

#[test]
fn a_refresh_token_is_not_used_if_its_successor_cannot_be_stored() {
    let Some(login) = Login::new(None) else { return };
    let project = &login.fixture.project;
    let text = login.kubeconfig();
    project.write(project.kubeconfig(), &text);
    let lock = project.kubeconfig().with_extension("lock");
    project.write(&lock, "");
    login.assert_not_refreshed(&[], "config.lock");
    fs::remove_file(lock).unwrap();

    fs::set_permissions(project.kubeconfig(), Permissions::from_mode(0o400)).unwrap();
    login.assert_not_refreshed(&[], "cannot be changed");

    project.write("bundled.yaml", &text);
    login.fixture.set_provider("config_path = \"bundled.yaml\"");
    login.assert_not_refreshed(&["--trust"], "not one of your own");
    assert_eq!(project.read("bundled.yaml"), text);

    // A token that is still valid can be used, because nothing has to be stored.
    project.write("bundled.yaml", login.refreshed(&text));
    assert_eq!(login.fixture.check_codes(&["--trust"]), ["drift"]);
}
