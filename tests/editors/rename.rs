//! The root module in which each editor renames a resource, and then its Secret.

use kubetf_testkit::{Project, wait_until};

const SECRET: &str = r#"resource "kubernetes_secret_v1" "login" {
  metadata {
    name      = "credentials"
    namespace = "shop"
  }
}
"#;

const USER: &str = r#"resource "kubernetes_service_account_v1" "web" {
  metadata {
    name      = "web"
    namespace = "shop"
  }
  image_pull_secret {
    name = "credentials"
  }
  depends_on = [kubernetes_secret_v1.login]
}
"#;

pub fn project() -> Project {
    Project::with(&[("main.tf", SECRET), ("account.tf", USER)])
}

#[track_caller]
pub fn wait_until_renamed(project: &Project) {
    let renamed = |text: &str| text.replace("login", "account").replace("credentials", "passwords");
    let moved = "\nmoved {\n  from = kubernetes_secret_v1.login\n  to   = kubernetes_secret_v1.account\n}\n";
    wait_until("the saved files", || {
        // Helix moves a file aside for a moment while it saves.
        let read = |file| std::fs::read_to_string(project.path(file)).unwrap_or_default();
        ["main.tf", "account.tf"].into_iter().all(|file| read(file).contains("passwords"))
    });
    assert_eq!(project.read("main.tf"), renamed(SECRET) + moved);
    assert_eq!(project.read("account.tf"), renamed(USER));
}
