//! Tests of finding, classifying and indexing references.

use std::path::Path;

use super::*;
use crate::Sources;

/// Describes each reference in the first block of `text` that `describe` has something to say of.
fn describe_all(text: &str, describe: impl Fn(&Reference<'_>) -> Option<String>) -> Vec<String> {
    let file = Sources::default().parse(Path::new("/project/main.tf"), text.into());
    assert_eq!(file.errors, []);
    in_block(&file.body.blocks[0]).iter().filter_map(describe).collect()
}

fn symbols(text: &str) -> Vec<String> {
    describe_all(text, |reference| Some(reference.symbol()?.to_string()))
}

fn in_local(expression: &str) -> String {
    format!("locals {{\n  x = {expression}\n}}\n")
}

#[test]
fn finds_each_kind_of_symbol_in_source_order() {
    let text = in_local(
        "[var.a, local.b[var.c].d, module.e[0].f, data.g.h.i, j.k[*].l, resource.m.n, f(o.p).q]",
    );
    assert_eq!(
        symbols(&text),
        ["var.a", "local.b", "var.c", "module.e", "data.g.h", "j.k", "m.n", "o.p"]
    );
}

#[test]
fn reserved_and_incomplete_names_are_not_symbols() {
    let text = in_local("[each.key, self.a, path.root, ephemeral.a.b, data.a, var, a[0].b]");
    assert_eq!(symbols(&text), [""; 0]);
}

#[test]
fn a_loop_variable_shadows_a_name_only_inside_its_loop() {
    assert_eq!(symbols(&in_local("[[for var in var.a : var.b], var.c]")), ["var.a", "var.c"]);
    assert_eq!(symbols(&in_local(r#""%{for k, a in a.b}${a.c}${k.d}%{endfor}""#)), ["a.b"]);

    let dynamic = r#"resource "a" "b" {
  dynamic "port" {
    for_each = port.outer
    content { n = port.value }
  }
  dynamic "rule" {
    for_each = []
    iterator = item
    content { n = [item.value, rule.outer] }
  }
}
"#;
    assert_eq!(symbols(dynamic), ["port.outer", "rule.outer"]);
}

#[test]
fn addresses_are_not_references() {
    assert_eq!(symbols("moved {\n  from = a.b\n  to = a.c\n}\n"), [""; 0]);
    assert_eq!(symbols("import {\n  to = a.b\n  id = var.c\n}\n"), ["var.c"]);
}

#[test]
fn describes_the_steps_and_the_place_of_a_reference() {
    let text = in_local(r#"try(module.a["b"][count.index].c) + (d.e ? f.g : 1)"#);
    let described = describe_all(&text, |reference| {
        let names: Vec<_> = reference.names().collect();
        let attribute = reference.attribute_of_target().map_or("-", |name| &name.text);
        let argument = &reference.argument?.text;
        Some(format!("{} {attribute} {argument} {}", names.join("/"), reference.may_be_guarded))
    });
    assert_eq!(
        described,
        ["module/a/b c x true", "count/index - x true", "d/e - x false", "f/g - x true"]
    );
}

#[test]
fn an_index_looks_again_only_at_edited_blocks() {
    let path = Path::new("/project/main.tf");
    let variable = |name: &str| Symbol::Variable(name.into());
    let mut sources = Sources::default();
    let mut index = ReferenceIndex::new(|reference| Some(reference.span()));

    let first = sources.parse(path, (in_local("var.a") + &in_local("var.b")).into());
    index.update(vec![first]);
    let second = sources.parse(path, (in_local("var.b.c") + &in_local("var.b")).into());
    assert_eq!(index.update(vec![second]), [variable("a"), variable("b")]);

    let mut texts = Vec::new();
    for (file, span) in index.get(variable("b")) {
        assert_eq!(file, path);
        texts.push(sources.locate(*span).unwrap().text().to_owned());
    }
    texts.sort();
    assert_eq!(texts, ["var.b", "var.b.c"]);
    assert_eq!(index.get(variable("a")).count(), 0);

    index.update(Vec::new());
    assert_eq!(index.get(variable("b")).count(), 0);
}
