//! Seeded random expressions, some with parts that kubetf cannot see.

use fastrand::Rng;

use crate::console::{ask, assert_never_wrong};

/// Adding zero keeps clear of `-0`, which Terraform prints and kubetf does not.
///
/// One branch of a conditional has a plain type, since an unknown branch cannot convert the other.
///
/// For each sort of value, its literals and the forms that make one. `<x>` stands for an expression
/// of sort `x`.
const GRAMMAR: &[(char, &[&str], &[&str])] = &[
    (
        's',
        &[r#""""#, r#""a""#, r#""a,b""#, r#"" É x ""#, r#""12""#, r#""a\nb\n""#, r#""true""#],
        &[
            "upper(<s>)",
            "title(<s>)",
            "trimspace(<s>)",
            "chomp(<s>)",
            "trim(<s>, <s>)",
            "trimprefix(<s>, <s>)",
            "trimsuffix(<s>, <s>)",
            "replace(<s>, <s>, <s>)",
            r#"replace(<s>, "/[a-z]*/", <s>)"#,
            "substr(<s>, <n>, <n>)",
            "join(<s>, <l>)",
            "indent(2, <s>)",
            "coalesce(<s>, <s>)",
            "jsonencode(<v>)",
            "yamlencode(<v>)",
            "tostring(<n>)",
            r#"format("%3s|%v", <s>, <v>)"#,
            r#""${<s>}-${<n>}""#,
            "element(<l>, <n>)",
            "lookup(<m>, <s>, <s>)",
            "(<b> ? <s> : <s>)",
            r#"(<b> ? <n> : "a")"#,
            r#""%{if <b>}${<v>}%{else} ${<s>} %{~endif}""#,
            r#""%{for k, v in <l>}${k}=${v},%{endfor}""#,
            "(<l>)[<n>]",
            "(<m>)[<s>]",
            "try((<m>).a, <s>)",
        ],
    ),
    (
        'n',
        &["0", "1", "2", "-1", "3", "0.1", "2.5"],
        &[
            "(<n> + <n>)",
            "(<n> * <n> + 0)",
            "(<n> - <n>)",
            "(<n> / 7)",
            "(<n> % 2)",
            "max(<n>, <n>)",
            "ceil(<n>)",
            "length(<v>)",
            "index(<l>, <s>)",
        ],
    ),
    (
        'b',
        &["true", "false"],
        &[
            "(<v> == <v>)",
            "contains(<l>, <s>)",
            "startswith(<s>, <s>)",
            "alltrue([<b>, <b>])",
            "anytrue([<b>, <b>])",
            "(<n> < <n>)",
            "(<b> && <b>)",
            "(<b> || (<m>).a != <s>)",
            "!<b>",
            "can((<v>)[0])",
        ],
    ),
    (
        'l',
        &["[]", r#"["b", "a", "b"]"#, r#"["", "a"]"#],
        &[
            "[<s>, <s>]",
            "(<b> ? <l> : [])",
            "[for v in <l> : v if v != <s>]",
            "[for k, v in <m> : k]",
            "(<l>)[*]",
            "[<m>, <m>][*].a",
            "tolist(<l>)",
            "toset(<l>)",
            "concat(<l>, <l>)",
            "flatten([<l>, [<s>, <l>]])",
            "distinct(<l>)",
            "compact(<l>)",
            "sort(<l>)",
            "reverse(<l>)",
            "slice(<l>, 0, 1)",
            "split(<s>, <s>)",
            "keys(<m>)",
            "values(<m>)",
            "setunion(<l>, <l>)",
            "setsubtract(<l>, <l>)",
            "setintersection(<l>, <l>)",
            "coalescelist(<l>, <l>)",
            r#"formatlist("%s%s", <l>, <s>)"#,
        ],
    ),
    (
        'm',
        &["{}", r#"{ a = "x", b = "y" }"#],
        &[
            "{ a = <s> }",
            "(<b> ? <m> : {})",
            "{ for v in <l> : v => <s> }",
            "{ for k, v in <m> : k => v if v != <s> }",
            "{ (<s>) = <s>, c = <s> }",
            "tomap(<m>)",
            "merge(<m>, <m>)",
            "zipmap([<s>], [<s>])",
            "yamldecode(yamlencode(<m>))",
        ],
    ),
    (
        'v',
        &["null", "1", r#""a""#],
        &[
            "<s>",
            "<n>",
            "<b>",
            "<l>",
            "<m>",
            "[<v>, <v>]",
            "(<b> ? <v> : null)",
            "(<v>)[*]",
            "try((<v>).k, <v>)",
            "{ for v in <l> : v => <n>... }",
            "{ k = <v> }",
            "setproduct(<l>, <l>)",
            "chunklist(<l>, 2)",
            "jsondecode(jsonencode(<v>))",
        ],
    ),
];

#[test]
fn known_expressions_agree_with_terraform() {
    let expressions = generate(1, 0.0);
    let Some(answers) = ask(&expressions) else { return };
    assert!(assert_never_wrong(&expressions, &answers) > expressions.len() * 9 / 10);
}

#[test]
fn what_is_known_of_partly_unknown_expressions_agrees_with_terraform() {
    let expressions = generate(2, 0.08);
    let Some(answers) = ask(&expressions) else { return };
    assert!(assert_never_wrong(&expressions, &answers) > expressions.len() / 2);
}

fn generate(seed: u64, share_hidden: f64) -> Vec<String> {
    let mut rng = Rng::with_seed(seed);
    (0..1200)
        .map(|index| expression(&mut rng, GRAMMAR[index % GRAMMAR.len()].0, 3, share_hidden))
        .collect()
}

fn expression(rng: &mut Rng, sort: char, depth: u8, share_hidden: f64) -> String {
    let (_, literals, forms) = GRAMMAR.iter().find(|(name, ..)| *name == sort).unwrap();
    let choices = if depth == 0 || depth < 3 && rng.u8(..4) == 0 { *literals } else { *forms };
    let mut text = rng.choice(choices).unwrap().to_string();
    for (sort, ..) in GRAMMAR {
        let slot = format!("<{sort}>");
        while text.contains(&slot) {
            text = text.replacen(&slot, &expression(rng, *sort, depth - 1, share_hidden), 1);
        }
    }
    if rng.f64() < share_hidden { format!("HIDE({text})") } else { text }
}
