//! Seeded tests on generated text: against hcl-edit, against Terraform, and under mutation.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;

use fastrand::Rng;
use hcl_edit::Span as _;
use hcl_edit::expr::Expression;
use hcl_edit::visit::{Visit, visit_expr};
use kubetf_testkit::{Project, tools};

use super::{parse, show, show_body};
use crate::Sources;
use crate::ast::{Expr, ExprKind, TemplatePart};

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

/// Each `@` of a form becomes another expression.
fn expression(rng: &mut Rng, depth: u32) -> String {
    const LEAVES: &[&str] =
        &["a", "var.b", "1", "2.5", "true", "null", "\" s \"", "c[0].d", "e.*.f[0]", "g[*].h"];
    const FORMS: &[&str] = &[
        "@ + @",
        "@ - @",
        "@ * @",
        "@ % @",
        "@ == @",
        "@ <= @",
        "@ && @",
        "@ || @",
        "!a[@]",
        "-b.c / @",
        "@ ? @ : @",
        "(@)",
        "(\n@ # c\n).k",
        "f(@, @).l",
        "p::q::r([@]...)",
        "[@, /* c */ @,\n]",
        "{ a = @, \"b\" : @,\n(k) = @ }",
        "[for x in @ : @ if @]",
        "{ for k, v in @ : @ => (@)... }",
        "\"a ${@} %{ if @ }b%{ endif }\"",
    ];
    let form = if depth == 0 || rng.u8(..5) == 0 { pick(rng, LEAVES) } else { pick(rng, FORMS) };
    form.chars().map(|c| if c == '@' { expression(rng, depth - 1) } else { c.into() }).collect()
}

/// The kind and the place of each node that both parsers have.
#[derive(Debug, Default, PartialEq)]
struct Groups(BTreeSet<(&'static str, usize, usize)>);

impl Groups {
    fn of(sources: &Sources, root: &Expr) -> Groups {
        let mut groups = Groups::default();
        for node in root.descendants() {
            let kind = match node.kind {
                ExprKind::Unary(..) => "unary",
                ExprKind::Binary(..) => "binary",
                ExprKind::Conditional(..) => "conditional",
                ExprKind::Call(_) => "call",
                ExprKind::Tuple(_)
                | ExprKind::Object(_)
                | ExprKind::For(_)
                | ExprKind::Parens(_) => "bracket",
                _ => continue,
            };
            groups.add(kind, sources.locate(node.span).unwrap().range);
        }
        groups
    }

    fn add(&mut self, kind: &'static str, range: Range<usize>) {
        self.0.insert((kind, range.start, range.end));
    }
}

impl Visit for Groups {
    fn visit_expr(&mut self, node: &Expression) {
        let kind = match node {
            Expression::UnaryOp(_) => "unary",
            Expression::BinaryOp(_) => "binary",
            Expression::Conditional(_) => "conditional",
            Expression::FuncCall(_) => "call",
            Expression::Array(_)
            | Expression::Object(_)
            | Expression::ForExpr(_)
            | Expression::Parenthesis(_) => "bracket",
            _ => return visit_expr(self, node),
        };
        self.add(kind, node.span().unwrap());
        visit_expr(self, node);
    }
}

#[test]
fn groups_expressions_as_hcl_edit_does() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..1500 {
        let text = format!("x = {}\n", expression(&mut rng, 4));
        let (sources, file) = parse("a.tfvars", &text);
        assert_eq!(
            (file.errors.len(), file.body.has_syntax_errors),
            (0, false),
            "{text}{:?}",
            file.errors
        );
        let mut expected = Groups::default();
        expected.visit_body(
            &hcl_edit::parser::parse_body(&text).unwrap_or_else(|error| panic!("{text}{error}")),
        );
        assert_eq!(Groups::of(&sources, &file.body.attributes[0].value), expected, "{text}");
    }
}

fn render(parts: &[TemplatePart]) -> String {
    parts.iter().map(render_part).collect()
}

fn render_part(part: &TemplatePart) -> String {
    match part {
        TemplatePart::Literal(text, _) => text.to_string(),
        TemplatePart::Interpolation(value) => show(value),
        TemplatePart::If { then: body, .. } | TemplatePart::For { body, .. } => render(body),
    }
}

#[test]
fn heredocs_have_the_text_that_terraform_gives_them() {
    if tools::cluster().is_none() {
        return;
    }
    const PIECES: &[&str] = &[
        "\n",
        "\n ",
        "\n  ",
        "\n    ",
        "\n\t",
        " ",
        "a",
        "é ",
        "$ ",
        "$${a}",
        "$$${a}",
        "%%{a}",
        "\\n",
        "${1}",
        "${~1}",
        "${1~}",
        "%{if true}b%{endif}",
        "%{~if true~}\n   c\n  %{~endif~}",
        "%{for _ in [1]~}\n   d\n   %{endfor}",
    ];
    let mut rng = Rng::with_seed(2);
    let mut heredoc = || {
        let content: String = (0..rng.usize(..7)).map(|_| pick(&mut rng, PIECES)).collect();
        format!("<<{}X\n  {content}\n  X\n", pick(&mut rng, &["", "-", "-"]))
    };
    let heredocs: Vec<String> = (0..400).map(|_| heredoc()).collect();
    let text = format!("output \"all\" {{\n  value = [{}]\n}}\n", heredocs.join(","));
    let project = Project::new();
    project.write("main.tf", &text).terraform(&["apply", "-auto-approve"]).ok();
    let expected = project.terraform(&["output", "-json", "all"]).json();
    let (_, file) = parse("main.tf", &text);

    let mut disagreements = Vec::new();
    for (index, value) in file.body.values()[0].children().into_iter().enumerate() {
        let ExprKind::Template(parts) = &value.kind else { panic!("{}", heredocs[index]) };
        let ours = render(parts);
        if ours != expected[index] {
            disagreements.push(format!("{:?}: {ours:?} {}", heredocs[index], expected[index]));
        }
    }
    assert_eq!(disagreements, [""; 0]);
}

fn mutate(rng: &mut Rng, text: &mut String) {
    const SCRAPS: &[&str] = &[
        "",
        "",
        "\n",
        "\r",
        "\"",
        "{",
        "}",
        "[",
        "]",
        "(",
        ")",
        "${",
        "%{",
        "~}",
        "<<X\n",
        "\nX\n",
        "=",
        ",",
        ".",
        "*",
        "?",
        ":",
        "::",
        "#",
        "/*",
        "\\",
        "é",
        "\u{feff}",
        " for ",
        "1e",
        "...",
        "\n  b {\n",
    ];
    let start = text.floor_char_boundary(rng.usize(..=text.len()));
    let end = text.floor_char_boundary(start + rng.usize(..4));
    text.replace_range(start..end, pick(rng, SCRAPS));
}

#[test]
fn mutated_text_parses_as_a_fresh_file_does_and_reports_what_it_drops() {
    let mut rng = Rng::with_seed(3);
    for name in ["main.tf", "main.tf", "main.tf", "a.tfvars", "main.tf.json"].repeat(120) {
        let first = expression(&mut rng, 2);
        let second = expression(&mut rng, 2);
        let mut text = match name {
            "main.tf" => format!(
                "locals {{\n  a = {first}\n  b = <<-X\n    ${{c}}\n  X\n}}\n\
                 module \"m\" {{\n  d {{ e = {second} }}\n}}\n"
            ),
            "a.tfvars" => format!("a = {first}\nb = {{\n  c = {second}\n}}\n"),
            _ => r#"{"resource": {"a": {"b": {"c": ["é\u00e9${d}", 1e3, {"e": null}]}}}}"#.into(),
        };
        let (mut sources, _) = parse(name, &text);
        for _ in 0..8 {
            mutate(&mut rng, &mut text);
            let file = sources.parse(&Path::new("/project").join(name), text.as_str().into());
            let shown = show_body(&file.body);
            let fresh = parse(name, &text).1;
            assert_eq!(
                (&shown, file.errors.len()),
                (&show_body(&fresh.body), fresh.errors.len()),
                "{text}"
            );
            assert!(!file.body.has_syntax_errors || !file.errors.is_empty(), "{text}");
            let nodes =
                file.body.values().into_iter().flat_map(Expr::descendants).map(|node| node.span);
            for span in nodes.chain(file.errors.iter().map(|error| error.span)) {
                let range = sources.locate(span).unwrap().range;
                assert_eq!(range.len(), (span.end - span.start) as usize, "{text}");
            }
            Sources::default().parse_template(Path::new("/a.tpl"), text.as_str().into());
            let aligned = crate::write::align(&text);
            assert_eq!(aligned.replace([' ', '\t'], ""), text.replace([' ', '\t'], ""));
        }
    }
}
