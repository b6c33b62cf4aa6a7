//! No secret value of a release is shown or kept, as it is or as a template has changed it.

use base64::prelude::{BASE64_STANDARD, Engine};
use kubetf_testkit::files_under;
use serde_json::json;

use crate::{FILE, Shop, assert_has, codes};

const OLD: &str = "old-hunter2-secret";
const NEW: &str = "new-hunter2-secret";

fn forms() -> Vec<String> {
    let of = |secret: &str| {
        let url = format!("db://{secret}@host");
        [secret.to_owned(), BASE64_STANDARD.encode(secret), BASE64_STANDARD.encode(url)]
    };
    [of(OLD), of(NEW)].concat()
}

/// Everything that kubetf prints, sends to an editor or leaves in the home folder.
fn all_output(shop: &Shop) -> String {
    let mut output = String::new();
    for command in
        [&["check", "-v"][..], &["check", "--format", "json"], &["diff"], &["render"], &["status"]]
    {
        output += &shop.project.kubetf(&[command, &["--trust"]].concat()).text();
    }

    let mut client = shop.editor();
    let uri = client.uri(FILE);
    client.execute("kubetf.diff", json!({ "uri": uri, "wait": true })).unwrap();
    let objects = client.request("kubetf/objects", json!({ "uri": uri }));
    for object in objects["objects"].as_array().unwrap() {
        let params = json!({ "uri": uri, "address": object["address"], "index": object["index"] });
        output += &client.request("kubetf/objectYaml", params).to_string();
    }
    for needle in ["resource \"helm", "log"] {
        output += &client.request_after("textDocument/hover", FILE, needle).to_string();
        output += &json!(client.code_actions(FILE, needle)).to_string();
    }
    output += &json!(client.request_all("textDocument/inlayHint", FILE)).to_string();
    output += &json!(client.received("textDocument/publishDiagnostics")).to_string();

    for file in files_under(shop.project.home()) {
        output += &String::from_utf8_lossy(&std::fs::read(file).unwrap_or_default());
    }
    output
}

#[test]
fn a_secret_value_stays_hidden_before_and_after_an_edit() {
    for lines in [
        r#"set_sensitive = [{ name = "database.login", value = var.secret }]"#,
        r#"set_wo = [{ name = "database.login", value = var.secret }]
  set_wo_revision = 1"#,
        "values = [yamlencode({ database = { login = sensitive(var.secret) } })]",
    ] {
        let Some(shop) = Shop::new() else { return };
        let set_secret = |secret: &str| {
            shop.project
                .write("secret.tf", format!(r#"variable "secret" {{ default = "{secret}" }}"#));
        };
        set_secret(OLD);
        shop.write(lines);
        shop.project.init_and_apply();
        shop.run("kubectl", &["set", "env", "deployment/shop", "DATABASE-"]);
        let mut output = all_output(&shop);
        assert_has(&output, "drift");

        set_secret(NEW);
        shop.write(&lines.replace("revision = 1", "revision = 2"));
        output += &all_output(&shop);
        assert_has(&output, "(sensitive)");
        for form in forms() {
            let leaks: Vec<_> = output.lines().filter(|line| line.contains(&form)).collect();
            assert!(leaks.is_empty(), "with {lines}:\n{leaks:#?}");
        }
    }
}

#[test]
fn a_template_that_fails_cannot_print_a_secret() {
    let Some(shop) = Shop::new() else { return };
    shop.write(r#"set_sensitive = [{ name = "database.login", value = file("login") }]"#);
    shop.project.write("login", OLD);
    for expression in
        [".Values.database.login", r#"(printf "db://%s@host" .Values.database.login | b64enc)"#]
    {
        shop.project.write("shop/templates/fail.yaml", format!("{{{{ fail {expression} }}}}"));
        let report = shop.check();
        assert!(codes(&report)[0].starts_with("chart"), "{}", report.text());
        assert!(forms().iter().all(|form| !report.text().contains(form)), "{}", report.text());
    }
}
