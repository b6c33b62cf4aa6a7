//! Tests of text that does not parse, or that exceeds a limit.

use kubetf_testkit::{Project, tools};

use super::{parse, show_body};
use crate::syntax::{MAX_NESTING, MAX_OPERATIONS};

/// The inside of a `locals` block, and some words from its one error. `#!` marks the error's line
/// if that is not the first.
const INVALID: &[(&str, &str)] = &[
    ("x = 1 y = 2", "new line after the argument"),
    ("x = {a = 1 b = 2}", "after the value"),
    ("x = 1 +\n  2", "a value before the end of the line"),
    ("x = a\n  ? b : c #!", "an argument or a block"),
    ("x = \"a\n  b\"", "not closed"),
    ("b { c {} }", "block on one line"),
    ("b { c = 1, d = 2 }", "block on one line"),
    ("x = \"${}\"", "a value"),
    ("x = \"${a\"", "never closed"),
    ("x = \"${a:-b}\"", "`$${`"),
    ("x = \"%{ endif }\"", "nothing is open"),
    ("x = \"%{ if a }b\"", "endif"),
    ("x = \"%{ if a }%{ endfor }\"", "`endif` is due"),
    ("x = \"\\d\"", "escapes"),
    ("x = 0x1F", "new line"),
    ("x = 1.2.3", "needs quotes"),
    ("x = a::b", "`(`"),
    ("x = a.0.1", "[0][1]"),
    ("x = a.*.b.*.c", "[*]"),
    ("x = 1\n  x = 2 #!", "already set"),
    ("x =", "a value"),
    ("x", "`=`"),
    ("\"x\" = 1", "must not be quoted"),
    ("x = 'a'", "double quotes"),
    ("x = ${a}", "without `${ }`"),
    ("x = var.", "attribute's name"),
    ("x = 1,", "found `,`"),
    ("x = a ? b", "`:`"),
    ("x = [\n    1\n    2 #!\n  ]", "`,` or `]`"),
    ("x = [\n    { a = 1 }\n    { a = 2 } #!\n  ]", "`,` or `]`"),
    ("x = f(a\n  y = 1 #!", "`,` or `)`"),
    ("x = {\n    a #!\n    b = 1\n  }", "`=`"),
    ("x = {\n    a = #!\n    b = 1\n  }", "a value"),
    ("x = {\n    a { #!\n    }\n  }", "`=`"),
    ("x = {\n    a = 1,, #!\n  }", "a value"),
    ("x = {\n    a = 1\n  ] #!", "found `]`"),
    ("x = [for a in b a]", "`:`"),
    ("x = { for a in b : a }", "`=>`"),
    ("x = <<EOT \n  a\n  EOT", "marker"),
    ("x = <<EOT\na: ${b c} #!\nEOT", "`}`"),
    ("x = 1\u{a0}", "U+00A0"),
    ("x = 1\n  }\n} #!\nlocals {", "closes nothing"),
];

fn in_locals(inside: &str) -> (String, usize) {
    let line = 2 + inside.lines().position(|line| line.ends_with("#!")).unwrap_or(0);
    (format!("locals {{\n  {inside}\n}}\n"), line)
}

/// Returns the line and the message of each error.
fn errors(text: &str) -> Vec<(usize, String)> {
    let (sources, file) = parse("main.tf", text);
    let line = |span| text[..sources.locate(span).unwrap().range.start].matches('\n').count() + 1;
    file.errors.iter().map(|error| (line(error.span), error.message.clone())).collect()
}

#[test]
fn one_typo_gives_one_error_and_hides_no_other_block() {
    for (inside, words) in INVALID {
        let (text, line) = in_locals(inside);
        let text = format!("{text}\noutput \"after\" {{\n  value = 1\n}}\n");
        for text in
            [text.clone(), format!("\u{feff}{}", text.replace('\n', "\r\n").replace("  ", "\t"))]
        {
            let errors = errors(&text);
            assert!(
                matches!(&errors[..], [(at, message)] if *at == line && message.contains(words)),
                "{text}\n{errors:?}"
            );
            assert!(
                show_body(&parse("main.tf", &text).1.body).contains("output:after{value=1}"),
                "{text}"
            );
        }
    }
}

#[test]
fn terraform_names_the_same_lines() {
    if tools::cluster().is_none() {
        return;
    }
    let project = Project::new();
    let unclosed = [
        "locals {\n  x = 1\n",
        "locals {\n  x = {\n}\n",
        "locals {\n  x = [\n}\n",
        "locals {\n  x = (1\n}\n",
    ];
    let texts: Vec<String> = INVALID
        .iter()
        .map(|(inside, _)| in_locals(inside).0)
        .chain(unclosed.map(String::from))
        .collect();
    for (index, text) in texts.iter().enumerate() {
        project.write(format!("{index}.tf"), text);
    }
    let report = project.terraform(&["validate", "-json"]).json();

    let mut disagreements = String::new();
    for (index, text) in texts.iter().enumerate() {
        let ranges =
            report["diagnostics"].as_array().unwrap().iter().map(|diagnostic| &diagnostic["range"]);
        let own = ranges.filter(|range| range["filename"] == format!("{index}.tf"));
        let lines: Vec<_> =
            own.map(|range| range["start"]["line"].as_u64().unwrap() as usize).collect();
        if !lines.contains(&errors(text)[0].0) {
            disagreements += &format!("{text}{lines:?} {:?}\n", errors(text));
        }
    }
    assert_eq!(disagreements, "");
}

#[test]
fn a_half_typed_line_costs_only_itself() {
    for (line, kept) in [
        ("repl", "? ?"),
        ("replicas =", r#""replicas" ? ? ?"#),
        ("name = var.", r#""name" ? ? ?"#),
        ("name = \"ngi", r#""name" ? ? ?"#),
        ("name = \"${var.", r#""name" ? ? ?"#),
        ("name = <<EOT", r#""name" ? ? ?"#),
        ("\"na", "? ?"),
        ("more = {", r#""more" {? ?}"#),
        ("more = [{", r#""more" [{? ?} ?]"#),
        ("more = merge(", r#""more" merge(?)"#),
    ] {
        let text = format!(
            "resource \"a\" \"b\" {{\n  m = {{\n    spec = {{\n      a = 1\n      \
             {line}\n      z = \"2\"\n    }}\n  }}\n  \
             wait {{\n  }}\n}}\n\nlocals {{\n  c = 3\n}}\n"
        );
        let (_, file) = parse("main.tf", &text);
        let expected = format!(
            r#"resource:a:b{{m={{"spec" {{"a" 1 {kept} "z" "2"}}}} wait{{}}}} locals{{c=3}}"#
        );
        assert_eq!((show_body(&file.body), file.errors.len()), (expected, 1), "{line}");
    }
}

#[test]
fn a_half_typed_top_level_item_hides_no_other() {
    for line in [
        "res",
        "resource \"a",
        "resource \"a\" \"b\"",
        "resource \"a\" \"b\" {",
        "locals {\n  a = [",
        "}",
        "/*",
        "kind: ConfigMap\ndata:\n  a: b",
    ] {
        let (_, file) =
            parse("main.tf", &format!("locals {{\n  a = 1\n}}\n{line}\nlocals {{\n  b = 2\n}}\n"));
        let shown = show_body(&file.body);
        assert!(
            shown.starts_with("locals{a=1}") && shown.contains("locals{b=2}"),
            "{line}: {shown}"
        );
        assert_eq!(file.errors.len(), 1, "{line}");
    }
    let (_, file) = parse("a.tfvars", "a = [\n  1,\nb = 2\n");
    assert_eq!((show_body(&file.body).as_str(), file.errors.len()), ("a=[1 ?] b=2", 1));
}

#[test]
fn an_unclosed_block_does_not_repeat_the_error_of_the_next() {
    let lines: Vec<_> = errors("locals {\n  a = 1\n\nlocals {\n  b =\n}\n")
        .into_iter()
        .map(|(line, _)| line)
        .collect();
    assert_eq!(lines, [1, 5]);
}

#[test]
fn messages_quote_no_part_of_a_value() {
    for text in
        ["a = \"x\"hunter2\"\n", "a = \"${x hunter2}\"\n", "a = \"hunter2\n", "a = x 22222\n"]
    {
        let message = &errors(text)[0].1;
        assert!(!message.contains("hunter") && !message.contains("22"), "{message}");
    }
}

#[test]
fn text_past_a_limit_is_reported_and_does_not_crash() {
    let many = 100_000;
    let nested =
        |opener: &str, closer: &str| format!("{}1{}", opener.repeat(many), closer.repeat(many));
    for value in [
        nested("[", "]"),
        nested("(", ")"),
        nested("{a=", "}"),
        nested("{\na=", "\n}"),
        nested("f(", ")"),
        nested("\"${", "}\""),
        nested("a ? b : ", ""),
        nested("!", ""),
        nested("1 + 1 + ", ""),
        nested("", "[0]"),
        nested("", "[*]"),
        format!("\"{}\"", nested("%{if a}", "%{endif}")),
        format!("{}1{}", "(".repeat(100), format!("{})", " + 1".repeat(900)).repeat(100)),
        "1e999999999".into(),
        format!("1\n{}{}", "b {\n".repeat(many), "}\n".repeat(many)),
    ] {
        let (_, file) =
            parse("main.tf", &format!("locals {{\n  a = {value}\n}}\nlocals {{\n  b = 2\n}}\n"));
        assert!(
            matches!(&file.errors[..], [error] if error.exceeds_limit),
            "{:.20}: {:?}",
            value,
            file.errors
        );
        assert_eq!(show_body(&file.body.blocks[1].body), "b=2");
    }
    let (_, file) = parse("a.tf.json", &nested("[", "]"));
    assert!(file.errors[0].exceeds_limit);
}

#[test]
fn text_at_the_limits_fits_a_small_stack() {
    let sum = vec!["1"; MAX_OPERATIONS + 1].join(" + ");
    for (opener, closer, levels) in
        [("[", "]", 1), ("{a=", "}", 1), ("\"${", "}\"", 4), ("[for a in ", ": a]", 1)]
    {
        let value = format!(
            "{}{sum}{}",
            opener.repeat(MAX_NESTING / levels),
            closer.repeat(MAX_NESTING / levels)
        );
        let (_, file) = parse("a.tfvars", &format!("a = {value}\n"));
        assert_eq!(
            (file.errors.len(), file.body.attributes.len(), file.body.has_syntax_errors),
            (0, 1, false)
        );
    }
}

#[test]
fn an_open_quote_in_a_long_block_keeps_its_other_lines() {
    let lines = (0..25_000)
        .map(|index| format!("    k{index} = \"v{}\n", if index == 9 { "" } else { "\"" }));
    let text = format!("locals {{\n  a = {{\n{}  }}\n}}\n", lines.collect::<String>());
    assert_eq!(errors(&text).iter().map(|(line, _)| *line).collect::<Vec<_>>(), [12]);
    assert_eq!(show_body(&parse("main.tf", &text).1.body).matches("\"v\"").count(), 24_999);
}
