//! Tests of writing values and of editing text.

use std::ops::Range;

use super::*;
use crate::Span;
use crate::value::ListKind;

fn object(entries: &[(&str, Value)]) -> Value {
    let entries = entries.iter().map(|(key, value)| Entry::at(*key, value.clone(), Span::NOWHERE));
    Value::object(entries.collect(), false, Span::NOWHERE)
}

fn text(text: &str) -> Value {
    Value::string(text, Span::NOWHERE)
}

#[test]
fn lays_values_out_as_terraform_fmt_does() {
    let list = |items: &[Value]| Value::list(ListKind::Tuple, items.to_vec(), Span::NOWHERE);
    let written = value_with_heredocs(&object(&[
        ("a", Value::number(1000, Span::NOWHERE)),
        ("b/c", text("${x} %{y} \"\\")),
        ("d", text("one\n\n  EOT\n")),
        ("for", list(&[text("x"), text("y")])),
        ("g", list(&[object(&[("h", object(&[]))])])),
        ("longer", text(" a\n b\n")),
    ]));
    let expected = r#"{
  a     = 1000
  "b/c" = "$${x} %%{y} \"\\"
  d     = <<-EOT_
    one

      EOT
  EOT_
  "for" = ["x", "y"]
  g = [
    {
      h = {}
    },
  ]
  longer = " a\n b\n"
}"#;
    assert_eq!(written.as_deref(), Some(expected));
}

#[test]
fn writes_nothing_unknown_or_sensitive() {
    assert_eq!(value(&object(&[("a", Value::unknown("unset", Span::NOWHERE))])), None);
    assert_eq!(value(&object(&[("a", Value { sensitive: true, ..text("x") })])), None);
}

#[test]
fn indentation_leaves_the_text_of_strings_alone() {
    let code = "{\na = <<X\n x\nX\n\nb = <<-X\n  y\nX\nc = <<-X\n  %{ if a ~}\n  z%{ endif }\nX\n}";
    let shifted = "{\n  a = <<X\n x\nX\n\n  b = <<-X\n    y\n  X\n  c = <<-X\n  \
        %{ if a ~}\n  z%{ endif }\nX\n  }";
    assert_eq!(indent(code, "  "), shifted);
    assert_eq!(outdent(shifted, "  "), code);
}

/// Edits the part of `marked` between `«` and `»`, with LF and again with CRLF and a byte order
/// mark.
#[track_caller]
fn check(marked: &str, edit: impl Fn(&mut SourceEditor, Range<usize>), expected: &str) {
    for (start, newline) in [("", "\n"), ("\u{feff}", "\r\n")] {
        let saved = |text: &str| format!("{start}{}", text.replace('\n', newline));
        let marked = saved(marked);
        let range = marked.find('«').unwrap()..marked.find('»').unwrap() - '«'.len_utf8();
        let mut editor = SourceEditor::new(marked.replace(['«', '»'], "").into());
        edit(&mut editor, range);
        let text = editor.text();
        assert_eq!(
            Replacement::apply(text, 0..text.len(), &editor.finish().unwrap()),
            saved(expected)
        );
    }
}

#[test]
fn realigns_only_next_to_a_change() {
    check(
        "x {\n  «a»  = 1 # one\n  bé = 2 # two\n\n  c = 3\n  dd = 4\n}\n",
        |editor, name| editor.replace(name, "long"),
        "x {\n  long = 1 # one\n  bé   = 2 # two\n\n  c = 3\n  dd = 4\n}\n",
    );
    check(
        "x {\n  a    = 1\n  long = «2»\n  b    = 3\n}\n",
        |editor, value| editor.replace(value, "{\n  c = 1\n}"),
        "x {\n  a = 1\n  long = {\n    c = 1\n  }\n  b = 3\n}\n",
    );
}

#[test]
fn a_value_that_comes_to_span_lines_leaves_the_alignment() {
    let lengthen = |editor: &mut SourceEditor, value| editor.replace(value, "[\n]");
    check("a    = «1»\nlong = 2\n", lengthen, "a = [\n]\nlong = 2\n");
}

#[test]
fn removes_items_and_keeps_comments() {
    for (marked, expected) in [
        ("x {\n  a    = 1\n  «long = 2»\n}\n", "x {\n  a = 1\n}\n"),
        ("x {\n  # above\n  «a = 1» # beside\n}\n", "x {\n  # above\n  # beside\n}\n"),
        ("x {\n  a = 1\n\n  «b {\n  }»\n}\n", "x {\n  a = 1\n}\n"),
        ("x {\n  «a = 1»\n\n  b = 2\n}\n", "x {\n  b = 2\n}\n"),
        ("a = { «b = 1», c = 2 }\n", "a = { c = 2 }\n"),
        ("a = { b = 1, «c = 2» }\n", "a = { b = 1 }\n"),
        ("a = { «b = 1» }\n", "a = {}\n"),
        ("a = [\n  1,\n  «2»,\n]\n", "a = [\n  1,\n]\n"),
        ("a = [1, «2»]\n", "a = [1]\n"),
        ("«a = 1»\nb = 2\n", "b = 2\n"),
    ] {
        check(marked, SourceEditor::remove_item, expected);
    }
}

#[test]
fn appends_items_in_the_layout_of_the_container() {
    use Container::{Block, Object, Tuple};
    for (marked, kind, item, expected) in [
        ("«x {\n  a = 1 # c\n}»\n", Block, "bb = 2", "x {\n  a  = 1 # c\n  bb = 2\n}\n"),
        (
            "«x \"{\" {\n  a = 1\n}»\n",
            Block,
            "b {\n  c = 1\n}",
            "x \"{\" {\n  a = 1\n\n  b {\n    c = 1\n  }\n}\n",
        ),
        ("«x { a = 1 }»\n", Block, "b = 2", "x {\n  a = 1\n  b = 2\n}\n"),
        ("«x {}»\n", Block, "b = 2", "x {\n  b = 2\n}\n"),
        (
            "«x {\n\ta = 1\n}»\n",
            Block,
            "b = {\n  c = 1\n}",
            "x {\n\ta = 1\n\tb = {\n\t\tc = 1\n\t}\n}\n",
        ),
        ("a = «{}»\n", Object, "b = 2", "a = {\n  b = 2\n}\n"),
        ("a = «{ c = 1 }»\n", Object, "b = 2", "a = { c = 1, b = 2 }\n"),
        ("a = «[]»\n", Tuple, "2", "a = [2]\n"),
        ("a = «[1]»\n", Tuple, "2", "a = [1, 2]\n"),
        ("a = «[\n  1 # c\n]»\n", Tuple, "2", "a = [\n  1, # c\n  2,\n]\n"),
    ] {
        check(marked, |editor, container| editor.append_item(container, kind, item), expected);
    }
    check("\n«x {}»", |editor, block| editor.insert_after(block, "y {}"), "\nx {}\n\ny {}\n");
}

#[test]
fn replacements_repeat_no_unchanged_text() {
    let mut editor = SourceEditor::new("a = \"secret\"\nb = \"secret\"\n".into());
    editor.replace(0..1, "long");
    editor.surround(4..12, "f(", ")");
    let texts: Vec<_> = editor.finish().unwrap().into_iter().map(|change| change.text).collect();
    assert_eq!(texts, ["long", "f(", ")", "    "]);
    check(
        "a = «<<X\nb\nX»\n",
        |editor, value| editor.surround(value, "f(", ")"),
        "a = f(<<X\nb\nX\n)\n",
    );
}

#[test]
fn refuses_replacements_that_overlap() {
    let mut editor = SourceEditor::new("a = 123\n".into());
    editor.replace(4..7, "1");
    editor.replace(5..6, "2");
    assert_eq!(editor.finish(), None);
}
