//! What stays known, what stays secret, and where each part was written.

use kubetf_hcl::evaluation::EvalErrorKind;

use crate::module::{SECRET, evaluate, evaluate_with};

#[track_caller]
fn check(cases: &[(&str, &str)]) {
    for (expression, expected) in cases {
        assert_eq!(evaluate(expression).shown(), *expected, "{expression}");
    }
}

#[test]
fn the_known_rest_stays_known() {
    check(&[
        ("merge({ a = 1 }, var.unknown, { b = 2 })", "{a: ?, b: 2, ..}"),
        ("merge({ a = 1, b = 1 }, merge(var.unknown, { b = 2 }))", "{a: ?, b: 2, ..}"),
        ("merge({ a = var.unknown }, { b = 2 })", "{a: ?, b: 2}"),
        (r#"lookup(merge(var.unknown, { a = 1 }), "a", 2)"#, "1"),
        (r#"lookup(merge(var.unknown, { a = 1 }), "b", 2)"#, "?"),
        ("keys(merge(var.unknown, { a = 1 }))", "?"),
        ("concat([var.unknown], [1])", "[?, 1]"),
        (r#"flatten([["${var.unknown}-a"], { a = var.unknown }])"#, "[?, {a: ?}]"),
        ("flatten([1, var.unknown])", "?"),
        (r#"length(toset([var.unknown, "a"]))"#, "?"),
        (r#"contains([var.unknown, "a"], "a")"#, "true"),
        (r#"coalesce("a", var.unknown)"#, r#""a""#),
        ("anytrue([var.unknown, true])", "true"),
        ("yamldecode(yamlencode({ a = var.unknown, b = [1] }))", "{a: ?, b: [1]}"),
        ("jsondecode(jsonencode(merge(var.unknown, { b = 1 })))", "{b: 1, ..}"),
        (
            r#"jsondecode("{\"a\": \"${var.unknown}\", \"b\": ${var.unknown}, \"c\": 1}")"#,
            "{a: ?, b: ?, c: 1}",
        ),
        (r#"yamldecode(format("a: %s\nb: %d", var.unknown, 2))"#, "{a: ?, b: 2}"),
        (r#"yamldecode(trimspace(join("\n", ["a: ${var.unknown}", "b: 2", ""])))"#, "{a: ?, b: 2}"),
        (
            r#"yamldecode("a:\n  ${indent(2, yamlencode({ b = var.unknown, c = 1 }))}")"#,
            "{a: {b: ?, c: 1}}",
        ),
        ("timestamp()", "?"),
        ("provider::aws::arn_parse(1)", "?"),
    ]);
}

#[test]
fn only_what_came_from_a_secret_is_sensitive() {
    check(&[
        ("length(upper(var.secret))", "!7"),
        ("merge({ a = var.secret }, { b = 1 })", r#"{a: !"hunter2", b: 1}"#),
        ("yamldecode(yamlencode({ a = var.secret, b = 1 }))", r#"{a: !"hunter2", b: 1}"#),
        (r#"yamldecode("a: x${var.secret}\nb: 1")"#, r#"{a: !"xhunter2", b: 1}"#),
        (r#"yamldecode("a:\n  ${var.secret}: 1\nb: 1")"#, "{a: !{hunter2: 1}, b: 1}"),
        (r#"yamldecode("a: |\n  x\n  ${var.secret}\nb: 1")"#, r#"{a: !"x\nhunter2\n", b: 1}"#),
        (r#"yamldecode("a: ${jsonencode(sensitive({ b = 1 }))}")"#, "{a: !{b: !1}}"),
        (r#"yamldecode(sensitive("a: ${var.secret}\nb: 1"))"#, r#"!{a: !"hunter2", b: !1}"#),
        (r#"yamldecode(replace("a: X\nb: 1", "X", var.secret))"#, r#"!{a: "hunter2", b: 1}"#),
        (r#"replace("<${var.secret}>", "/.*/", "$0")"#, r#"!"<hunter2>""#),
        (r#"split("t", "a${var.secret}")"#, r#"[!"ahun", !"er2"]"#),
        ("zipmap([var.secret], [1])", "!{hunter2: 1}"),
        ("flatten([sensitive([1]), 2])", "[!1, 2]"),
        ("nonsensitive(yamlencode([var.secret]))", r#""- \"hunter2\"\n""#),
    ]);
}

#[test]
fn no_failure_quotes_a_secret() {
    let calls = [
        "tonumber(S)",
        "tobool(S)",
        "file(S)",
        "fileset(\"~${S}\", S)",
        "templatefile(S, {})",
        "lookup({}, S)",
        "index([], S)",
        "regex(\"(${S}\", S)",
        "regex(\"x\", S)",
        "jsondecode(S)",
        "yamldecode(\"*${S}\")",
        "yamldecode(\"a: ${S}: b\")",
        "base64decode(S)",
        "cidrhost(S, 1)",
        "formatdate(S, S)",
        "format(\"%d\", S)",
        "parseint(S, 10)",
        "uuidv5(S, S)",
        "csvdecode(\"${S},${S}\")",
        "textencodebase64(S, S)",
        "tolist([{ (S) = 1 }, { (S) = [] }])",
    ];
    for call in calls {
        let module = evaluate(&call.replace('S', "var.secret"));
        let reason =
            module.values[0].unknown_reason().unwrap_or_else(|| panic!("{call} does not fail"));
        let errors = module.errors(EvalErrorKind::Syntax);
        assert!(
            !reason.contains(SECRET) && errors.iter().all(|(_, message)| !message.contains(SECRET)),
            "{call}"
        );
    }
}

#[test]
fn keys_and_values_keep_their_origin_through_collections() {
    for wrapped in [
        "merge({ other = 1 }, X)",
        r#"lookup({ k = X }, "k")"#,
        "concat([], [X])[0]",
        "flatten([[X]])[0]",
        "values(tomap({ k = X }))[0]",
        "coalesce(null, X)",
        "yamldecode(yamlencode(X))",
        "jsondecode(jsonencode(X))",
        "yamldecode(trimspace(yamlencode(X)))",
        r#"yamldecode("k:\n  ${indent(2, yamlencode(X))}").k"#,
        r#"yamldecode("k: ${jsonencode(X)}").k"#,
    ] {
        let module = evaluate(&wrapped.replace('X', "{ replcas = 2 }"));
        assert_eq!(
            (module.key("replcas"), module.origin("replcas")),
            ("replcas".into(), "2".into()),
            "{wrapped}"
        );
    }
}

#[test]
fn a_key_in_a_file_is_found_on_its_line() {
    let text = "\u{feff}# é\r\nkind: NAME\r\n---\r\nspec:\r\n  replcas: 2\r\n";
    for expression in [
        r#"yamldecode(split("---", file("a.yaml"))[1])"#,
        r#"yamldecode(trimspace(
            split("---", replace(file("a.yaml"), "NAME", "a longer name"))[1]))"#,
        r#"yamldecode(split("---", templatefile("a.yaml", {}))[1])"#,
        r#"yamldecode(join("\n", ["k:", indent(2, split("---", file("a.yaml"))[1])])).k"#,
    ] {
        let module = evaluate_with(expression, &[("a.yaml", text)]);
        assert_eq!(module.key("spec.replcas"), "a.yaml:5 replcas", "{expression}");
        assert_eq!(module.origin("spec.replcas"), "a.yaml:5 2", "{expression}");
    }
    let module = evaluate_with(
        r#"jsondecode(file("a.json"))"#,
        &[("a.json", "{\n\t\"a\": [\n\t\t{\"b\": true}]}")],
    );
    assert_eq!(module.key("a.0.b"), "a.json:3 \"b\"");
}

#[test]
fn an_interpolated_scalar_comes_from_where_its_value_is_written() {
    let template =
        "%{ for name in names ~}\n- name: \"${name}\"\n  imag: ${name}:1\n%{ endfor ~}\n";
    let module = evaluate_with(
        r#"yamldecode(templatefile("t.yaml", { names = ["a", "b"] }))"#,
        &[("t.yaml", template)],
    );
    assert_eq!(module.key("1.imag"), "t.yaml:3 imag");
    assert_eq!(module.origin("1.name"), r#""b""#);
    let module = evaluate(
        "yamldecode(<<-YAML\n    spec:\n      a: ${1 + 1}\n      replcas: three\n  YAML\n  )",
    );
    assert_eq!(
        (module.key("spec.replcas"), module.origin("spec.replcas")),
        ("replcas".into(), "three".into())
    );
}
