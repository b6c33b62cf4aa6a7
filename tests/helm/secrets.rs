//! No secret value of a release is shown or kept, as it is or as a template has changed it.

use base64::prelude::{BASE64_STANDARD, Engine};
use kubetf_testkit::{LspClient, files_under};
use serde_json::json;

use crate::{FILE, Shop, assert_has, assert_quiet, codes};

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
        for flags in [&["--trust"][..], &["--trust", "--offline"], &[]] {
            output += &shop.project.kubetf(&[command, flags].concat()).text();
        }
    }

    let mut client = shop.editor();
    let uri = client.uri(FILE);
    client.execute("kubetf.diff", json!({ "uri": uri, "wait": true })).unwrap();
    let objects = client.request("kubetf/objects", json!({ "uri": uri }));
    for object in objects["objects"].as_array().unwrap() {
        let params = json!({ "uri": uri, "address": object["address"], "index": object["index"] });
        output += &client.request("kubetf/objectYaml", params).to_string();
    }
    let source = shop.project.read(FILE);
    for needle in ["resource \"helm", "log"].into_iter().filter(|text| source.contains(text)) {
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
        // Nothing but the chart's Secret says that this is one.
        "values = [yamlencode({ database = { login = var.secret } })]",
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

#[test]
fn a_secret_stays_hidden_in_a_number_a_stray_key_a_fix_and_a_template_in_the_values() {
    let Some(shop) = Shop::new() else { return };
    let template = "apiVersion: v1
kind: ConfigMap
metadata: {name: extra}
data:
  pin: {{ .Values.pin | quote }}
  header: {{ tpl .Values.header . | quote }}
  admin: {{ .Values.adminPassword | quote }}
  fixed: readable-fixed
  {{- range $key, $value := .Values.env }}
  {{ $key }}: {{ $value }}
  {{- end }}";
    shop.project.write("shop/templates/extra.yaml", template);
    let write_only = r#"set_wo = [{ name = "pin", value = "55443322" }]
  set_wo_revision = 1"#;
    shop.write(&format!(
        r#"{write_only}
  values = [yamlencode({{
    header = "{{{{ printf `db://%s@host` .Values.token | b64enc }}}}"
    env    = {{ GREETING = "readable-greeting", DB_PASSWORD = "{NEW}" }}
  }})]
  set_sensitive = [
    {{ name = "token", value = "{OLD}" }},
    {{ name = "database.login", value = "head,{NEW}=x" }},
  ]"#
    ));
    let mut output = all_output(&shop);
    assert_has(&output, "readable-fixed");
    assert_has(&output, "readable-greeting");

    shop.project.init_and_apply();
    shop.edit(write_only, "");
    output += &all_output(&shop);
    shop.write(&format!(r#"set = [{{ name = "adminPassword", value = "{OLD},{NEW}" }}]"#));
    output += &all_output(&shop);
    assert_has(&output, "Escape the commas");
    for form in forms().into_iter().chain(["55443322".to_owned()]) {
        let leaks: Vec<_> = output.lines().filter(|line| line.contains(&form)).collect();
        assert!(leaks.is_empty(), "{leaks:#?}");
    }
}

#[test]
fn reused_values_are_not_shown_as_the_defaults_of_the_stored_chart() {
    let lines = format!(
        r#"reuse_values = true
  set_sensitive = [{{ name = "logLevel", value = "info" }}, {{ name = "image.tag", value = "{OLD}" }}]"#
    );
    let Some(shop) = Shop::applied(&lines) else { return };
    shop.edit(OLD, NEW);
    shop.project.init_and_apply();
    assert_quiet(&shop.project.check(&[]));

    shop.move_chart_out_of_reach();
    let mut client = shop.editor();
    client.execute("kubetf.refresh", json!({ "wait": true })).unwrap();
    let hover = client.request_after("textDocument/hover", FILE, "image.t");
    let definition = client.request_after("textDocument/definition", FILE, "image.t");
    let values = std::fs::read_to_string(LspClient::path_of(&definition[0]["uri"])).unwrap();
    assert_has(&values, "repository: example/shop");
    assert!(!format!("{hover} {values}").contains("hunter2"), "{hover} {values}");
}
