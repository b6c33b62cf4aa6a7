//! The ID of an `import` block, which must name each environment's own object.

use super::edited;
use crate::fixture::Fixture;

const VARIABLES: &str = r#"
variable "env" { default = "staging" }
variable "tenants" { default = { a = "x", b = "y" } }
variable "names" { default = ["a"] }
variable "enabled" { default = true }
"#;

/// The arguments of the `import` blocks that migrating the first resource of a file adds, on one
/// line for each block.
fn imports(file: &str, text: &str) -> Option<Vec<String>> {
    let fixture = Fixture::new(&format!("{VARIABLES}{text}"));
    let cursor = fixture.files[file].find("resource").unwrap();
    let fixes = super::refactorings(&fixture, file, cursor);
    let main = edited(&fixture, &fixes.first()?.edits).files["main.tf"].clone();
    let blocks = main.split("import {").skip(1).map(|rest| rest.split("\n}").next().unwrap());
    Some(blocks.map(|block| block.split_whitespace().collect::<Vec<_>>().join(" ")).collect())
}

fn namespace(repetition: &str, name: &str) -> String {
    format!(
        "resource \"kubernetes_namespace\" \"a\" {{\n  {repetition}\n  \
         metadata {{ name = {name} }}\n}}\n"
    )
}

fn module(arguments: &str, inside: &str) -> String {
    format!(
        "module \"m\" {{\n  source = \"./m\"\n  {arguments}\n}}\n#- m/main.tf\n\
         variable \"name\" {{}}\n{inside}"
    )
}

#[test]
fn the_id_repeats_what_the_name_takes_from_the_inputs() {
    let locals = "locals {\n  names = { staging = \"s\", prod = \"p\" }\n  fixed = \"shop\"\n  \
        chosen = { staging = { name = \"s\" } }[var.env]\n}";
    for (name, id) in [
        ("local.fixed", "\"shop\""),
        ("var.env", "var.env"),
        ("\"${local.fixed}-${terraform.workspace}\"", "\"shop-${terraform.workspace}\""),
        ("local.names[var.env]", "local.names[var.env]"),
        ("local.chosen.name", "local.chosen.name"),
        ("var.env == \"prod\" ? \"p\" : \"s\"", "var.env == \"prod\" ? \"p\" : \"s\""),
        ("format(\"shop-%s\", var.env)", "format(\"shop-%s\", var.env)"),
    ] {
        let expected = format!("to = kubernetes_namespace_v1.a id = {id}");
        assert_eq!(imports("main.tf", &(namespace("", name) + locals)), Some(vec![expected]));
    }
}

#[test]
fn a_module_s_variables_and_locals_are_replaced_by_what_the_root_gives_them() {
    let locals = "locals {\n  names = { staging = \"s\" }\n  long = \"${var.name}-db\"\n}";
    for (argument, name, id) in [
        ("\"shop\"", "local.long", "\"shop-db\""),
        ("\"shop-${var.env}\"", "local.long", "\"shop-${var.env}-db\""),
        ("format(\"%s-shop\", var.env)", "local.long", "\"${var.env}-shop-db\""),
        ("var.env", "lower(local.long)", "lower(\"${var.env}-db\")"),
        ("var.env", "local.names[var.name]", "{ staging = \"s\" }[var.env]"),
        (
            "var.enabled ? \"a\" : \"b\"",
            "var.name == \"a\" ? \"c\" : \"d\"",
            "(var.enabled ? \"a\" : \"b\") == \"a\" ? \"c\" : \"d\"",
        ),
    ] {
        let text = module(&format!("name = {argument}"), &(namespace("", name) + locals));
        let expected = format!("to = module.m.kubernetes_namespace_v1.a id = {id}");
        assert_eq!(imports("m/main.tf", &text), Some(vec![expected]));
    }
}

#[test]
fn a_reference_to_another_resource_leads_to_that_resource_s_name() {
    let text = "resource \"kubernetes_config_map\" \"a\" {\n  metadata {\n    \
        name      = \"a\"\n    \
        namespace = kubernetes_namespace_v1.b.id\n  }\n}\n\
        resource \"kubernetes_namespace_v1\" \"b\" {\n  metadata { name = \"shop-${var.env}\" }\n}";
    let expected = "to = kubernetes_config_map_v1.a id = \"shop-${var.env}/a\"";
    assert_eq!(imports("main.tf", text).unwrap(), [expected]);
}

#[test]
fn a_name_in_yaml_is_followed_too() {
    let yaml = "resource \"kubectl_manifest\" \"a\" {\n  yaml_body = <<-YAML\n    \
        apiVersion: v1\n    kind: ConfigMap\n    \
        metadata:\n      name: ${var.name}-settings\n      namespace: \"${var.name}\"\n  YAML\n}";
    let expected = "to = module.m.kubernetes_manifest.a \
        id = \"apiVersion=v1,kind=ConfigMap,namespace=shop-${var.env},\
        name=shop-${var.env}-settings\"";
    assert_eq!(
        imports("m/main.tf", &module("name = \"shop-${var.env}\"", yaml)).unwrap(),
        [expected]
    );
}

#[test]
fn fixed_keys_get_a_block_each_and_keys_from_the_inputs_one_for_all() {
    let to = "to = kubernetes_namespace_v1.a";
    for (repetition, name, expected) in [
        (
            "for_each = { a = \"x\", b = var.env }",
            "format(\"%s-%s-%s\", each.key, each.value, var.env)",
            vec![
                format!("{to}[\"a\"] id = format(\"%s-%s-%s\", \"a\", \"x\", var.env)"),
                format!("{to}[\"b\"] id = format(\"%s-%s-%s\", \"b\", var.env, var.env)"),
            ],
        ),
        (
            "for_each = var.tenants",
            "\"${each.key}-${each.value}\"",
            vec![format!(
                "for_each = var.tenants {to}[each.key] id = \"${{each.key}}-${{each.value}}\""
            )],
        ),
        (
            "for_each = toset(var.names)",
            "each.key",
            vec![format!("for_each = toset(var.names) {to}[each.key] id = each.key")],
        ),
        (
            "count = var.enabled ? 1 : 0",
            "\"a${count.index}\"",
            vec![format!(
                "for_each = range(var.enabled ? 1 : 0) {to}[each.value] id = \"a${{each.value}}\""
            )],
        ),
    ] {
        assert_eq!(imports("main.tf", &namespace(repetition, name)), Some(expected));
    }
    let text = module("for_each = var.tenants\n  name = each.value", &namespace("", "var.name"));
    let expected =
        "for_each = var.tenants to = module.m[each.key].kubernetes_namespace_v1.a id = each.value";
    assert_eq!(imports("m/main.tf", &text).unwrap(), [expected]);
}

#[test]
fn nothing_is_offered_where_the_root_cannot_name_the_object() {
    let generated =
        namespace("", "\"shop-${random_id.a.hex}\"") + "resource \"random_id\" \"a\" {}\n";
    let state = "#- state\nmodule.m.random_id.a: {hex: ab}\n\
        module.m.kubernetes_namespace.a: {id: shop-ab, metadata: [{name: shop-ab}]}";
    assert_eq!(imports("m/main.tf", &module("name = 1", &(generated + state))), None);

    let counted = namespace("count = var.name == \"x\" ? 1 : 2", "\"${var.name}-${count.index}\"");
    assert_eq!(
        imports("m/main.tf", &module("for_each = var.tenants\n  name = each.value", &counted)),
        None
    );
}
