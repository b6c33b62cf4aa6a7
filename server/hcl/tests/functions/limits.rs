//! Small expressions that ask for enormous values.

use kubetf_hcl::evaluation::EvalErrorKind;

use crate::module::{evaluate, evaluate_with};

#[test]
fn enormous_results_are_past_a_limit() {
    let kilobyte = r#"format("%1000s", "")"#;
    for expression in [
        r#"format("%999999999999s", "")"#,
        r#"format("%.999999999999d", 1)"#,
        r#"formatlist("%1000000s", range(1000))"#,
        r#"indent(999999999999, "a\nb")"#,
        r#"indent(1000000, replace(K, " ", "\n"))"#,
        r#"replace(replace(K, " ", K), " ", K)"#,
        r#"replace(format("%1000s", ""), "/ /", replace(K, " ", K))"#,
        r#"join(replace(K, " ", K), range(1000))"#,
        r#"split("", replace(K, " ", K))"#,
        "setproduct(range(1000), range(1000), range(1000))",
    ] {
        let module = evaluate(&expression.replace('K', kilobyte));
        assert_eq!(module.errors(EvalErrorKind::Limit).len(), 1, "{expression}");
        assert!(module.values[0].is_unknown());
    }
}

#[test]
fn enormous_documents_are_past_a_limit() {
    let doubling: String =
        (1..60).map(|n| format!("a{n}: &a{n} [*a{m}, *a{m}]\n", m = n - 1)).collect();
    let nesting: String = (1..1000).map(|n| format!("a{n}: &a{n} [*a{}]\n", n - 1)).collect();
    let dashes = "- ".repeat(100_000);
    for text in [
        format!("a0: &a0 x\n{doubling}"),
        format!("a0: &a0 x\n{nesting}"),
        "[".repeat(100_000),
        dashes,
    ] {
        let module = evaluate_with(r#"yamldecode(file("a.yaml"))"#, &[("a.yaml", &text)]);
        assert_eq!(module.errors(EvalErrorKind::Limit).len(), 1, "{}", &text[..40]);
    }
}

#[test]
fn enormous_numbers_are_not_written_out() {
    for expression in [
        r#"tostring(tonumber("1e999999999"))"#,
        r#"yamldecode("1e999999999")"#,
        "pow(10, 999999999)",
    ] {
        assert!(evaluate(expression).values[0].is_unknown(), "{expression}");
    }
}
