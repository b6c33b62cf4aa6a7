//! Holds what kubetf says of the next install or upgrade against what the real apply then does.

use crate::{Shop, assert_quiet, codes};

/// Gives the chart one more template, and writes the release.
fn with_template(template: &str, lines: &str) -> Option<Shop> {
    let shop = Shop::new()?;
    shop.project.write("shop/templates/more.yaml", template);
    shop.write(lines);
    shop.project.terraform(&["init"]).ok();
    Some(shop)
}

fn config_map(name: &str, data: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\ndata:\n  a: {data}\n")
}

#[track_caller]
fn assert_applies(shop: &Shop) {
    assert_quiet(&shop.check());
    shop.project.init_and_apply();
    assert_quiet(&shop.check());
}

#[track_caller]
fn assert_fails(shop: &Shop, code_and_line: &str) {
    assert_eq!(codes(&shop.check()), [code_and_line]);
    assert_ne!(shop.project.terraform(&["apply", "-auto-approve"]).status, Some(0));
}

#[test]
fn an_object_that_is_named_after_the_revision_is_new_each_time() {
    let template = config_map("run-{{ .Release.Revision }}", "{{ .Values.logLevel }}");
    let lines = r#"set = [{ name = "logLevel", value = "info" }]"#;
    let Some(shop) = with_template(&(template + "immutable: true"), lines) else { return };
    assert_applies(&shop);
    shop.edit("info", "debug");
    assert_applies(&shop);
}

#[test]
fn a_chart_that_tells_an_install_from_an_upgrade_does_not_count_as_edited() {
    let template =
        format!("{{{{ if .Release.IsInstall }}}}\n{}{{{{ end }}}}", config_map("first", "b"));
    let Some(shop) = with_template(&template, "") else { return };
    // With a subchart, only a render can tell whether the chart is edited.
    shop.project.write("shop/charts/sub/Chart.yaml", "{apiVersion: v2, name: sub, version: 1.0.0}");
    assert_applies(&shop);
}

#[test]
fn a_secret_integer_is_not_rendered_as_a_float() {
    let template = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: more\n  labels:\n    \
                    a: n{{ .Values.pin }}{{ .Values.database.pin }}";
    let lines = r#"set_sensitive = [for key in ["pin", "database.pin"] : { name = key, value = 10000000 }]"#;
    let Some(shop) = with_template(template, lines) else { return };
    assert_applies(&shop);
}

#[test]
fn an_upgrade_that_fails_only_for_want_of_lookup_is_rendered_as_an_install() {
    let template = r#"{{- $old := lookup "v1" "Secret" .Release.Namespace "shop" }}
{{- if and .Release.IsUpgrade (not $old) }}{{ fail "give the old password" }}{{ end }}
{{- if and .Release.IsUpgrade (eq .Values.logLevel "error") }}{{ fail "no" }}{{ end }}"#;
    let lines = r#"set = [{ name = "logLevel", value = "info" }]"#;
    let Some(shop) = with_template(template, lines) else { return };
    assert_applies(&shop);
    shop.edit("info", "debug");
    assert_applies(&shop);
}

#[test]
fn a_failure_of_upgrades_alone_is_found_beside_a_lookup() {
    let template = r#"{{ if lookup "v1" "Secret" "a" "b" }}{{ end }}
{{ if .Release.IsUpgrade }}{{ fail "uninstall first" }}{{ end }}"#;
    let Some(shop) = with_template(template, "timeout = 100") else { return };
    assert_applies(&shop);
    shop.edit("100", "200");
    assert_fails(&shop, "chart 2");
}

#[test]
fn a_scalar_where_the_chart_expects_a_map_is_reported_on_its_key() {
    let lines = r#"set = [{ name = "image", value = "shop:2" }]"#;
    let Some(shop) = with_template("", lines) else { return };
    assert_fails(&shop, "chart 6");
}

#[test]
fn a_failed_install_blocks_the_next_until_it_is_replaced_with_new_values() {
    let lines = r#"set = [{ name = "replicaCount", value = -1 }]"#;
    let Some(shop) = with_template("", lines) else { return };
    assert_fails(&shop, "invalid-value 6");
    shop.write("");
    assert_fails(&shop, "release 1");
    shop.write("replace = true");
    assert_applies(&shop);
}

#[test]
fn a_namespace_cannot_come_from_both_the_chart_and_the_argument() {
    let template = "{apiVersion: v1, kind: Namespace, metadata: {name: {{ .Release.Namespace }} }}";
    let Some(shop) = with_template(template, "create_namespace = true") else { return };
    shop.edit(&shop.namespace, &format!("{}-new", shop.namespace));
    assert_fails(&shop, "duplicate-object 1");
}

#[test]
fn a_hook_fails_on_an_object_of_its_name_only_if_it_does_not_delete_that() {
    let hook = |policy: &str| {
        let annotations =
            format!("{{helm.sh/hook: pre-install, helm.sh/hook-delete-policy: {policy}}}");
        format!(
            "apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: hook, annotations: {annotations}}}"
        )
    };
    let Some(shop) = with_template(&hook("hook-succeeded"), "replace = true") else { return };
    shop.run("kubectl", &["create", "configmap", "hook"]);
    assert_fails(&shop, "unmanaged-object 1");
    shop.project.write("shop/templates/more.yaml", hook("before-hook-creation"));
    assert_applies(&shop);
}

#[test]
fn the_order_of_two_settings_decides_whether_a_claim_stays() {
    let [on, off] =
        [true, false].map(|is_on| format!(r#"{{ name = "uploads.enabled", value = {is_on} }}"#));
    let Some(shop) = Shop::applied(&format!("set = [{off}, {on}]")) else { return };
    shop.write(&format!("set = [{on}, {off}]"));
    assert_eq!(codes(&shop.check()), ["data-loss 6"]);
}
