//! Where a variable's value comes from.

use kubetf_hcl::host::VariableArgument;

use crate::fixture::{Fixture, evaluate, place, show};

fn declare(names: &str) -> String {
    names
        .split(' ')
        .map(|name| format!("variable \"{name}\" {{ default = \"default\" }}\n"))
        .collect()
}

#[test]
fn later_sources_win() {
    let mut fixture = Fixture::new(
        &(declare("a b c d e f g")
            + r#"
#- terraform.tfvars
c = "tfvars"
d = "tfvars"
#- terraform.tfvars.json
{ "d": "json", "e": "json" }
#- a.auto.tfvars
e = "auto"
f = "auto"
#- env/prod.tfvars
f = "file"
g = "file""#),
    );
    fixture.inputs.environment =
        vec![("b".into(), "environment".into()), ("c".into(), "environment".into())];
    let value = |name: &str| VariableArgument::Value { name: name.into(), text: "flag".into() };
    fixture.inputs.arguments =
        vec![value("f"), VariableArgument::File("env/prod.tfvars".into()), value("g")];
    fixture.check(
        r#"[var.a, var.b, var.c, var.d, var.e, var.f, var.g]
            ==> ["default", "environment", "tfvars", "json", "auto", "file", "flag"]"#,
    );
}

#[test]
fn a_value_from_a_variable_file_has_its_origin_there() {
    let rest = "resource \"kube_x\" \"a\" { n = var.a }\n#- terraform.tfvars\n\na = 1";
    let evaluation = evaluate(&(declare("a") + rest));
    let origin = evaluation.instances[0].body.get("n").unwrap().origin;
    assert_eq!(place(&evaluation, origin), "terraform.tfvars:2");
}

#[test]
fn a_variable_that_an_unchosen_file_sets_is_unknown() {
    let files = "#- env/prod.tfvars\na = 1\n#- other/main.tf\n#- other/dev.tfvars\nb = 1";
    let mut fixture = Fixture::new(&(declare("a b") + files));
    fixture.check(r#"[var.a, var.b] ==> [?, "default"]"#);
    assert!(fixture.value("var.a").unknown_reason().unwrap().contains("`env/prod.tfvars`"));
    assert_eq!(
        fixture.evaluate().unloaded_var_files,
        [std::path::Path::new("/repo/root/env/prod.tfvars")]
    );
    fixture.inputs.var_files_chosen = true;
    fixture.check(r#"var.a ==> "default""#);
    fixture.inputs.external_variables = true;
    fixture.check("var.b ==> ?");
}

#[test]
fn a_syntax_error_keeps_the_default_from_applying() {
    Fixture::new(&(declare("a b") + "#- terraform.tfvars\na = 1\n= 2"))
        .check("[var.a, var.b] ==> [1, ?]");
    Fixture::new("variable \"a\" {\n  default = 1\n  ty pe\n}").check("var.a ==> ?");
}

#[test]
fn text_is_parsed_only_for_a_type_that_needs_it() {
    for (constraint, text, expected) in [
        ("", "[1]", r#""[1]""#),
        ("type = number", "1", "1"),
        ("type = list(string)", "[1]", r#"list["1"]"#),
        ("type = any", "{a = 1}", "{a = 1}"),
        ("type = map(string)", "{", "?"),
    ] {
        let mut fixture = Fixture::new(&format!("variable \"a\" {{\n  {constraint}\n}}"));
        fixture.inputs.environment = vec![("a".into(), text.into())];
        assert_eq!(show(&fixture.value("var.a")), expected);
    }
}

#[test]
fn types_nullable_and_sensitive() {
    Fixture::new(
        r#"
variable "app" {
  type    = object({ name = string, port = optional(number, 80), tags = optional(set(string)) })
  default = { name = 1, extra = true }
}
variable "strict" {
  default  = 1
  nullable = false
}
variable "loose" { default = 1 }
variable "token" {
  type      = map(string)
  default   = { a = "b" }
  sensitive = true
}
#- terraform.tfvars
strict = null
loose  = null"#,
    )
    .check(
        r#"[var.app, var.strict, var.loose, var.token.a]
            ==> [{name = "1", port = 80, tags = null}, 1, null, !"b"]"#,
    );
}

#[test]
fn a_null_or_unknown_variable_lends_its_type_to_a_conditional() {
    let variables = r#"
variable "text" { type = string }
variable "app" {
  type    = object({ tag = optional(string), port = optional(number) })
  default = {}
}"#;
    Fixture::new(variables).check(
        r#"
        true ? 1 : var.text ==> "1"
        [var.app.tag != null ? var.app.tag : 2, var.app.port != null ? var.app.port : 3]
            ==> ["2", 3]
    "#,
    );
}

#[test]
fn the_workspace_is_unknown_until_it_is_given() {
    let mut fixture = Fixture::new("");
    fixture.check(
        r#"[terraform.workspace, path.root, path.module, path.cwd]
            ==> [?, ".", ".", "/repo/root"]"#,
    );
    fixture.inputs.workspace = Some("prod".into());
    fixture.check(r#"terraform.workspace ==> "prod""#);
}
