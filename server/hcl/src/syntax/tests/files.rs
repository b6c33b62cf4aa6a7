//! Tests of `Sources`, and of the kinds of file.

use std::path::Path;
use std::sync::Arc;

use super::{parse, show_body, show_parts};
use crate::Sources;
use crate::ast::ExprKind;

#[test]
fn blocks_keep_their_identity_while_their_text_is_the_same() {
    let path = Path::new("/project/main.tf");
    let (mut sources, old) =
        parse("main.tf", "a {\n  x = 1\n}\nmoved {}\nmoved {}\nlocals {\n  x =\n}\n");
    let before = sources.clone();
    assert!(Arc::ptr_eq(&old, &sources.parse(path, old.source.text.to_string().into())));

    let new = sources.parse(
        path,
        "# é\na {\n  x = 2\n}\nlocals {\n  x =\n}\nmoved {}\nmoved {}\nmoved {}\n".into(),
    );
    let kept = |block| old.body.blocks.iter().position(|known| Arc::ptr_eq(known, block));
    assert_eq!(
        new.body.blocks.iter().map(kept).collect::<Vec<_>>(),
        [None, Some(3), Some(1), Some(2), None]
    );
    assert_eq!(new.errors, old.errors);

    let changed = old.body.blocks[0].span;
    let moved = old.body.blocks[1].span;
    assert_eq!(sources.locate(changed), None);
    assert_eq!(
        (before.locate(moved).unwrap().range, sources.locate(moved).unwrap().range),
        (14..22, 36..44)
    );
    assert!(moved.contains(sources.span_at(path, 38).unwrap()));
    assert_eq!(sources.locate(sources.span_at(path, 1).unwrap()).unwrap().range, 1..1);

    sources.retain(|_| false);
    assert_eq!((sources.locate(moved), sources.paths().count()), (None, 0));
}

#[test]
fn a_file_as_people_save_it_reads_like_a_clean_one() {
    let clean = "# größe\nresource \"a\" \"é\" {\n  größe = { a = \"日本\" } // c\n\n  \
        b {\n    c = [\n      1,\n    ]\n  }\n}";
    let (sources, saved) =
        parse("a b.tf", &format!("\u{feff}{}", clean.replace('\n', "\r\n").replace("  ", "\t")));
    assert_eq!(saved.errors, []);
    assert_eq!(show_body(&saved.body), show_body(&parse("a.tf", clean).1.body));
    let block = &saved.body.blocks[0];
    assert_eq!(sources.locate(block.header).unwrap().text(), "resource \"a\" \"é\"");
    assert_eq!(sources.locate(block.body.attributes[0].name.span).unwrap().text(), "größe");
}

#[test]
fn a_template_file_has_no_escapes_and_no_end_marker() {
    let mut sources = Sources::default();
    let path = Path::new("/project/a.yaml");
    let template = sources
        .parse_template(path, "a: \"\\${b}\"\n%{ for c in d ~}\n- $${e}\n%{ endfor ~}\n".into());
    assert_eq!(show_parts(&template.parts), r#""a: \"\\" b "\"\n" For(d <"" "- ${e}\n">) """#);
    assert_eq!(sources.add_text(path, sources.source(path).unwrap().text.clone()), template.span);
    assert_eq!(show_parts(&sources.parse_template(path, "".into()).parts), "");

    let broken = sources.parse_template(path, "a: 1\nb: ${c d}\n".into());
    assert_eq!(
        (show_parts(&broken.parts).as_str(), sources.locate(broken.errors[0].span).unwrap().text()),
        ("?", "d")
    );
}

#[test]
fn json_gives_blocks_with_true_spans() {
    let text = r#"{"//": "note",
        "resource": {"a": {"b": {"c": {"d": ["\u00e9\n${var.e}", -1.5, null]}}, "f": [{}]}},
        "variable": {"v": {"default": "${literal}"}}, "locals": [{"g": true}]}"#;
    let (sources, file) = parse("main.tf.json", &format!("\u{feff}{text}"));
    assert_eq!(file.errors, []);
    assert_eq!(
        show_body(&file.body),
        concat!(
            r#"resource:a:b{c={"d" [<"é\n" var.e> -1.5 Null]}} resource:a:f{} "#,
            r#"variable:v{default="${literal}"} locals{g=Bool:true}"#
        )
    );
    let block = &file.body.blocks[0];
    let reference = block.body.values()[0]
        .descendants()
        .find(|expr| matches!(expr.kind, ExprKind::Attribute(..)))
        .unwrap();
    assert_eq!(sources.locate(reference.span).unwrap().text(), "var.e");
    assert_eq!(sources.locate(block.header).unwrap().text(), "\"b\"");
    assert_eq!(
        show_body(&parse("a.auto.tfvars.json", r#"{"resource": "${a}"}"#).1.body),
        r#"resource="${a}""#
    );
}

#[test]
fn an_error_in_json_is_on_its_line() {
    for (text, line) in [
        ("{\n  \"é\": 1,\n}\n", 3),
        ("{\n\"locals\": {\n\"a\": \"${\"}}", 3),
        ("[]", 1),
        ("{\n", 1),
    ] {
        let (sources, file) = parse("main.tf.json", text);
        let [error] = &file.errors[..] else { panic!("{text}: {:?}", file.errors) };
        assert_eq!(
            text[..sources.locate(error.span).unwrap().range.start].matches('\n').count() + 1,
            line,
            "{text}"
        );
    }
    assert_eq!(parse("main.tf.json", "").1.errors.len(), 1);
}

#[test]
fn many_blocks_of_one_shape_each_keep_their_own_text() {
    let block = |index| {
        format!(
            "a \"n{index}\" {{\n  x = \"{}\"\n  y = [var.v{index}]\n}}\n",
            "é".repeat(index % 7)
        )
    };
    let (sources, file) = parse("main.tf", &(0..2000).map(block).collect::<String>());
    assert_eq!(file.body.blocks.len(), 2000);
    for (index, parsed) in file.body.blocks.iter().enumerate() {
        assert_eq!(sources.locate(parsed.span).unwrap().text(), block(index).trim_end());
        assert_eq!(
            show_body(&parsed.body),
            format!("x=\"{}\" y=[var.v{index}]", "é".repeat(index % 7))
        );
    }
}
