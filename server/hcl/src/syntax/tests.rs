//! Tests of parsing. This file holds the shared helpers, and the tests of valid text.

mod errors;
mod files;
mod generated;

use std::path::Path;
use std::sync::Arc;

use crate::Sources;
use crate::ast::{Body, Expr, ExprKind, File, TemplatePart};

fn parse(name: &str, text: &str) -> (Sources, Arc<File>) {
    let mut sources = Sources::default();
    let file = sources.parse(&Path::new("/project").join(name), text.into());
    (sources, file)
}

/// Writes an expression so that its grouping shows.
fn show(expression: &Expr) -> String {
    let parts = expression.children().into_iter().map(show).collect::<Vec<_>>().join(" ");
    match &expression.kind {
        ExprKind::Invalid => "?".into(),
        ExprKind::Null => "Null".into(),
        ExprKind::Bool(value) => format!("Bool:{value}"),
        ExprKind::Number(number) => number.to_plain_string(),
        ExprKind::String(text) => format!("{text:?}"),
        ExprKind::Variable(name) => name.to_string(),
        ExprKind::SplatItem => "*".into(),
        ExprKind::Template(parts) => format!("<{}>", show_parts(parts)),
        ExprKind::Tuple(_) => format!("[{parts}]"),
        ExprKind::Object(_) => format!("{{{parts}}}"),
        ExprKind::Attribute(_, name) => format!("{parts}.{}", name.text),
        ExprKind::Index(source, key) => format!("{}[{}]", show(source), show(key)),
        ExprKind::Splat(..) => format!("Splat({parts})"),
        ExprKind::Call(call) => {
            format!(
                "{}({parts}{})",
                call.name.text,
                if call.expands_last_argument { "..." } else { "" }
            )
        }
        ExprKind::Unary(operator, _) => format!("{operator:?}({parts})"),
        ExprKind::Binary(operator, ..) => format!("{operator:?}({parts})"),
        ExprKind::Conditional(..) => format!("If({parts})"),
        ExprKind::For(for_expr) => {
            let dots = if for_expr.is_grouped { " ..." } else { "" };
            format!("For({} {parts}{dots})", for_expr.value_name.text)
        }
        ExprKind::Parens(_) => format!("({parts})"),
    }
}

fn show_parts(parts: &[TemplatePart]) -> String {
    parts.iter().map(show_part).collect::<Vec<_>>().join(" ")
}

fn show_part(part: &TemplatePart) -> String {
    match part {
        TemplatePart::Literal(text, _) => format!("{text:?}"),
        TemplatePart::Interpolation(value) => show(value),
        TemplatePart::If { condition, then, otherwise } => {
            format!("If({} <{}> <{}>)", show(condition), show_parts(then), show_parts(otherwise))
        }
        TemplatePart::For { collection, body, .. } => {
            format!("For({} <{}>)", show(collection), show_parts(body))
        }
    }
}

fn show_body(body: &Body) -> String {
    let mut items = Vec::new();
    for attribute in &body.attributes {
        items.push(format!("{}={}", attribute.name.text, show(&attribute.value)));
    }
    for block in &body.blocks {
        let labels: String = block.labels.iter().map(|label| format!(":{}", label.text)).collect();
        items.push(format!("{}{labels}{{{}}}", block.kind.text, show_body(&block.body)));
    }
    if body.has_syntax_errors {
        items.push("?".into());
    }
    items.join(" ")
}

#[track_caller]
fn check(cases: &[(&str, &str)]) {
    for (source, expected) in cases {
        let (sources, file) = parse("a.tfvars", &format!("x = {source}\n"));
        assert_eq!(file.errors, [], "{source}");
        let value = &file.body.attributes[0].value;
        assert_eq!(show(value), *expected, "{source}");
        assert_eq!(sources.locate(value.span).unwrap().text(), *source);
    }
}

#[test]
fn traversals_bind_more_tightly_than_operators() {
    check(&[
        ("!var.a", "Not(var.a)"),
        ("var.a + var.b", "Add(var.a var.b)"),
        ("1 + a[0] * 2", "Add(1 Multiply(a[0] 2))"),
        ("-a.b - -1 - 2", "Subtract(Subtract(Negate(a.b) Negate(1)) 2)"),
        ("a || b && c == d < e", "Or(a And(b Equal(c Less(d e))))"),
        ("(a /* c */ + b).c", "(Add(a b)).c"),
        ("f(a).b[0].1", "f(a).b[0][1]"),
    ]);
}

#[test]
fn conditionals_nest_to_the_right() {
    check(&[
        ("a ? b : c ? d : e", "If(a b If(c d e))"),
        ("a ? b ? c : d : e.f", "If(a If(b c d) e.f)"),
    ]);
}

#[test]
fn an_index_in_brackets_ends_an_attribute_splat() {
    check(&[
        ("a.*.b[0]", "Splat(a *.b)[0]"),
        ("a.*.b.0", "Splat(a *.b[0])"),
        ("a[*].b[0]", "Splat(a *.b[0])"),
        ("a[*].b[*].c", "Splat(a Splat(*.b *.c))"),
        ("!a[*].b == c.*", "Equal(Not(Splat(a *.b)) Splat(c *))"),
    ]);
}

#[test]
fn strings_keep_the_spaces_at_their_edges() {
    check(&[
        (r#"" a ""#, r#"" a ""#),
        (r#""""#, r#""""#),
        (r#""${a} ${b}""#, r#"<a " " b>"#),
        (r#"" ${~ a ~} b""#, r#"<"" a "b">"#),
        (r##""# /* $${a} %%{b} $a \u00e9\n\\""##, r##""# /* ${a} %{b} $a é\n\\""##),
        ("\"e\u{301}\"", "\"é\""),
        (
            r#""%{ if a }b%{ else }%{ for c in d }e%{ endfor }%{ endif }""#,
            r#"<If(a <"b"> <For(d <"e">)>)>"#,
        ),
    ]);
}

#[test]
fn heredocs_have_a_literal_for_each_line() {
    check(&[
        ("<<X\n  a\\n\n\"\nX", r#"<"  a\\n\n" "\"\n">"#),
        ("<<-X\n    a\n\n  ${b} c\n  X", r#"<"  a\n" "\n" "" b " c\n">"#),
        ("<<X\nX", "<>"),
        ("<<X\n${<<Y\nX1\nY\n}\nX", r#"<<"X1\n"> "\n">"#),
    ]);
}

#[test]
fn reads_what_the_grammar_rejects() {
    check(&[
        ("1e3", "1000"),
        ("1E-2", "0.01"),
        ("{\n a = b\n (c) = d\n -1 = e\n}", r#"{"a" b (c) d Negate(1) e}"#),
        ("a[ * ].b", "Splat(a *.b)"),
        ("provider :: a :: b(c...)", "provider::a::b(c...)"),
        ("<<É\na\nÉ", r#"<"a\n">"#),
    ]);
}

#[test]
fn keywords_are_names_where_they_can_be() {
    check(&[
        ("{ null = true, if : in, a.b = for }", r#"{"null" Bool:true "if" in a.b for}"#),
        ("[for in in if : for if null]", "For(in if for Null)"),
        ("{\n for k, v in m :\n k => v...\n if v\n}", "For(v m k v v ...)"),
    ]);
}

#[test]
fn a_lone_expression_may_span_lines() {
    assert_eq!(show(&super::parse_expression("1 +\n a\n").unwrap()), "Add(1 a)");
    assert!(super::parse_expression("a b").is_err());
    assert!(super::parse_expression("").is_err());
}
