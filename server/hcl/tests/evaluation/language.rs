//! Expressions, known and not, and where their parts come from.

use kubetf_hcl::evaluation::EvalErrorKind;

use crate::fixture::{Fixture, errors, evaluate, place};

#[track_caller]
fn check(table: &str) {
    Fixture::new(
        "variable \"u\" {}\nlocals {\n  part = { a = 1, b = var.u }\n  \
        open = merge(var.u, { a = 1 })\n}",
    )
    .check(table);
}

#[test]
fn operators_convert_and_short_circuit() {
    check(
        r#"
        1 + "2" * 3 - -1 ==> 8
        7 % 4 / 2 ==> 1.5
        [1 < 2, "2" >= 3, 1 == "1", [1] != [1], !"true"] ==> [true, false, false, false, false]
        [false && {}.a, {}.a || true, var.u && false, true && null] ==> [false, true, false, false]
        [var.u && true, var.u == null, "a${var.u}" != null] ==> [?, ?, true]
        [can(false && "x"), can(true && {}.a), can(var.u && {}.a)] ==> [false, false, ?]
    "#,
    );
}

#[test]
fn a_conditional_takes_the_type_of_both_branches() {
    check(
        r#"
        true ? 1 : "a" ==> "1"
        true ? [1] : [{}.a, "a"] ==> list["1"]
        true ? { a = 1 } : { b = "x" } ==> map{a = "1"}
        true ? 1 : {}.a ==> 1
        false ? {} : local.open ==> {a = 1, ...}
        can(true ? { a = 1 } : { b = [] }) ==> false
        var.u ? 1 : 2 ==> ?
    "#,
    );
}

#[test]
fn indexes_and_splats() {
    check(
        r#"
        [[1, 2]["1"], { "1" = 2 }[1], [3].0] ==> [2, 2, 3]
        [can([1][1]), can([1][0.5]), can(toset([1])[0]), can([1].a), can(null.a)]
            ==> [false, false, false, false, false]
        [null[*], { a = 1 }[*].a, toset(["a"])[*], var.u[*]] ==> [[], [1], list["a"], ?]
        [{ a = [1, 2] }, { a = [3] }][*].a[0] ==> [1, 3]
        [{ a = [1, 2] }, { a = [3] }].*.a[0] ==> [1, 2]
        max([1, 3]...) ==> 3
    "#,
    );
}

#[test]
fn for_expressions() {
    check(
        r#"
        [for k, v in toset(["b", "a"]) : "${k}${v}"] ==> ["aa", "bb"]
        [for i, v in ["a", "b"] : i if v != "a"] ==> [1]
        { for v in ["ab", "ac", "b"] : substr(v, 0, 1) => v... } ==> {a = ["ab", "ac"], b = ["b"]}
        can({ for v in ["a", "a"] : v => 1 }) ==> false
        [for var in [{ u = 1 }] : var.u] ==> [1]
        { for k, v in local.part : k => v if v != null } ==> {a = 1, ...}
        { for k, v in local.open : k => v } ==> {a = 1, ...}
        [[for v in local.open : v], [for v in local.part : v], [for v in local.part : v if v > 0]]
            ==> [?, [1, ?], ?]
    "#,
    );
}

#[test]
fn templates() {
    check(
        r#"
        ["${1}", "${null}", "a${1.50}${true}", "%{if true}${1}%{endif}"]
            ==> [1, null, "a1.5true", "1"]
        "%{for i, v in ["a", "b"]~} ${i}${v}%{if i == 0},%{else}.%{endif}%{endfor}" ==> "0a,1b."
        ["a${var.u}b", "a%{if var.u}x%{endif}b", "a%{for v in var.u}x%{endfor}b"]
            ==> [?"ab", ?"ab", ?"ab"]
        [can("a${null}"), can("a${[]}")] ==> [false, false]
    "#,
    );
}

#[test]
fn a_failure_spoils_only_its_own_part() {
    check(
        r#"
        { a = 1, b = {}.nope, c = tonumber("x"), (var.u) = 2 } ==> {a = 1, b = ?, c = ?, ...}
        [local.nope, file("missing"), timestamp()] ==> [?, ?, ?]
    "#,
    );
}

#[test]
fn try_and_can_do_not_guess() {
    check(
        r#"
        [try({}.a, [][0], 3), try(local.part.c, 4), try([{}.a, var.u], 5), try(file("missing"), 6)]
            ==> [3, 4, 5, 6]
        [try(var.u.a, 1), try(local.open.b, 1), try(local.part.b, 1), try([tonumber(var.u)], 1)]
            ==> [?, ?, ?, ?]
        [can(var.u.a), can(local.open.b), can(var.u ? {}.a : 1), can(local.nope)] ==> [?, ?, ?, ?]
        [try(local.part, 1), can(local.part)] ==> [{a = 1, b = ?}, true]
    "#,
    );
}

#[test]
fn sensitivity_spreads() {
    check(
        r#"
        [sensitive({ a = 1 }).a, [1][sensitive(0)], sensitive(1) + 1, [sensitive(1)] == [1]]
            ==> [!1, !1, !2, !true]
        [sensitive(true) ? 1 : 2, true ? 1 : sensitive(2), true ? [1] : [sensitive(2)]]
            ==> [!1, !1, [1]]
        [{ (sensitive("a")) = 1 }, [for v in [1] : v if sensitive(true)]] ==> [!{a = 1}, ![1]]
        ["a${sensitive("b")}", "%{if sensitive(true)}a%{endif}", can(sensitive(1))]
            ==> [!"ab", !"a", true]
    "#,
    );
}

#[test]
fn a_cycle_is_unknown_and_says_so() {
    let mut fixture = Fixture::new("locals {\n  a = [local.b, 1]\n  b = local.a\n}");
    fixture.check("local.a ==> [?, 1]");
    assert_eq!(
        fixture.value("local.a").unknown_reason().unwrap().text,
        "`local.a` depends on itself"
    );
}

#[test]
fn keys_keep_their_place_through_for_merge_and_templates() {
    let evaluation = evaluate(
        r#"locals {
  spec = { kept = 1, dropped = null }
}
resource "kube_x" "a" {
  it = merge(
    { for k, v in local.spec : k => v if v != null },
    { ("comp${"uted"}") = 1 },
    yamldecode(templatefile("${path.module}/t.yaml", { n = 1, names = ["x"] })),
  )
}
#- t.yaml
first: ${n}
%{ for name in names ~}
${name}: 2
%{ endfor ~}
last: 3"#,
    );
    let entries = evaluation.instances[0].body.get("it").unwrap().as_object().unwrap().entries();
    let places: Vec<_> = entries
        .iter()
        .map(|entry| format!("{} {}", entry.key, place(&evaluation, entry.key_span)))
        .collect();
    assert_eq!(
        places,
        ["computed main.tf:7", "first t.yaml:1", "kept main.tf:2", "last t.yaml:5", "x t.yaml:3"]
    );
}

#[test]
fn a_file_with_decomposed_accents_keeps_its_places() {
    let evaluation = evaluate(
        "resource \"kube_x\" \"a\" { it = yamldecode(file(\"f\")) }\n#- f\na: e\u{301}\nb: 1",
    );
    let decoded = evaluation.instances[0].body.get("it").unwrap();
    assert_eq!(decoded.get("a").unwrap().as_str(), Some("\u{e9}"));
    assert_eq!(place(&evaluation, decoded.entry("b").unwrap().key_span), "f:2");
}

#[test]
fn a_template_sees_only_its_variables() {
    Fixture::new("locals {\n  a = 1\n}\n#- t\n${local.a}${n}").check(
        r#"
        [for n in [1] : can(templatefile("t", { local = { a = 2 } }))] ==> [false]
        templatefile("t", { local = { a = 2 }, n = 3 }) ==> "23\n"
    "#,
    );
}

#[test]
fn a_syntax_error_in_a_document_is_reported_once_unless_terraform_discards_it() {
    let errors_of = |expression: &str| {
        let files = "#- bad.yaml\na: 1\nb: [\n#- bad.tpl\nfine\n${ 1 + }";
        errors(&evaluate(&format!(
            "resource \"kube_x\" \"a\" {{\n  count = 2\n  it = {expression}\n}}\n{files}"
        )))
    };
    assert_eq!(
        errors_of(r#"templatefile("bad.tpl", {})"#),
        [(EvalErrorKind::Syntax, "bad.tpl:2".into())]
    );
    let found = errors_of(r#"yamldecode(file("bad.yaml"))"#);
    assert!(
        matches!(&found[..], [(EvalErrorKind::Syntax, place)] if place.starts_with("bad.yaml:")),
        "{found:?}"
    );
    for discarded in ["try(@, 1)", "can(@)", "true ? 1 : @", "var.u ? 1 : @", "[for v in [] : @]"] {
        assert_eq!(
            errors_of(&discarded.replace('@', r#"yamldecode(file("bad.yaml"))"#)),
            [],
            "{discarded}"
        );
    }
}
