//! Tests of YAML with holes, YAML with errors, and seeded mutations of YAML.

use fastrand::Rng;
use kubetf_hcl::evaluation::EvalErrorKind;
use kubetf_hcl::value::TextBuilder;
use kubetf_hcl::yaml::{Dialect, decode, split};
use kubetf_hcl::{Span, Value};

use crate::console::{FAILS, ask};
use crate::module::{evaluate_with, show};

const SAMPLE: &str = "# A workload\nkind: Pod\nmetadata:\n  \
    labels: &labels {app: web, 'tier': \"front\"}\n  notes:\n    <<: *labels\n    \
    text: |\n      one\n      two\nspec:\n  ports:\n  - port: 80 # http\n    \
    args: [a, 1]\n  -\n    - é\n  folded: >-\n    a\n    b\n";
const INSERTIONS: &[&str] = &[
    " ", "  ", "\n", "\t", ":", ": ", "- ", "#", "\"", "'", "[", "]", "{", "}", ",", "&a ", "*a",
    "|", "? ", "\\", "é", "@", "\r\n",
];

/// `?` stands for an unknown interpolation, and `%` for an unknown directive.
fn with_holes(text: &str) -> Value {
    let mut builder = TextBuilder::default();
    let unknown = Value::unknown("no value", Span::NOWHERE);
    for part in text.split_inclusive(['?', '%']) {
        builder.literal(part.trim_end_matches(['?', '%']), Span::NOWHERE);
        match part.chars().next_back() {
            Some('?') => builder.interpolate(&unknown, Span::NOWHERE).unwrap(),
            Some('%') => builder.unknown_lines(&unknown, Span::NOWHERE),
            _ => {}
        }
    }
    builder.finish(Span::NOWHERE)
}

fn shown(text: &str) -> String {
    match decode(&with_holes(text), Dialect::Kubernetes) {
        Ok(documents) => documents.iter().map(show).collect::<Vec<_>>().join(" --- "),
        Err(_) => FAILS.into(),
    }
}

#[test]
fn a_hole_hides_only_what_it_could_change() {
    for (text, expected) in [
        ("a: ?\nb: 1", "{a: ?, b: 1}"),
        ("a: x-?:?\nb: '?'\nc: \"x ?\"\nd: 1 # ?", "{a: ?, b: ?, c: ?, d: 1}"),
        ("a: [1, ?]\nb: {c: ?}", "{a: [1, ?], b: {c: ?}}"),
        ("a:\n- ?\n- host:?\n- b", "{a: [?, ?, \"b\"]}"),
        ("a:\n  ?: 1\n  b/?: 2\n  c: 3", "{a: {c: 3, ..}}"),
        ("a:\n  ?\nb: 1", "{a: ?, b: 1}"),
        ("a:\n  b: 1\n  ?\nc:\n  d: 1", "{a: {b: 1, ..}, c: {d: 1}}"),
        ("a:\n  ?\n  b: 1\n", "{a: {b: 1, ..}}"),
        ("a:\n  b: 1\n?\nc:\n  d: 1", "{a: {b: 1, ..}, c: {d: 1}, ..}"),
        ("a:\n  - 1\n  ?\n  - 2\nb: []", "{a: [1, 2, ..], b: []}"),
        ("a:\n  b: 1\n%  c: 2\n", "{a: {b: 1, c: 2, ..}}"),
        ("a:\n%b: 1\n", "{a: ?, b: 1, ..}"),
        ("a:%\nb: 1\n", "{a: ?, b: 1, ..}"),
        ("a: 1%\nb: 2\n", "{a: ?, b: 2, ..}"),
        ("a: %\nb: 2\n", "{a: ?, b: 2, ..}"),
        ("a: |\n  x ?\nb: |\n  ?\nc: |\n  y\n", "{a: ?, b: ?, c: \"y\\n\"}"),
        ("a: |\n  x\n  ?\nb: 1", "{a: ?, b: 1}"),
        ("a: |\n?\nb: 1", "{a: ?, b: 1, ..}"),
        ("a: [\n  1,\n  ?\n]\nb: 1", "{a: [1, ..], b: 1}"),
        ("<<: ?\na: 1", "{a: 1, ..}"),
        ("a: 1\n---\n?\n---\nb: 1", "{a: 1} --- ? --- {b: 1}"),
        ("a: ?\n  b: 1\n---\nc: 1", "? --- {c: 1}"),
        ("?\na: *anchor", "?"),
        ("?", "?"),
        ("a: b: c\nd: ?", FAILS),
        ("a: ?\nb: 1\nc: d: e\n", FAILS),
    ] {
        assert_eq!(shown(text), expected, "{text:?}");
    }
}

#[test]
fn text_that_is_mostly_holes_is_unknown() {
    assert_eq!(shown(&format!("a: {}", "x?".repeat(200_000))), "?");
}

#[test]
fn splits_at_markers_and_drops_empty_documents() {
    let parts = split(&with_holes(
        "\u{feff}# note\n---\na: |\n  ---\n---x: 1\n--- # none\n---\r\nb: ?\n---\n",
    ));
    let documents: Vec<_> =
        parts.iter().map(|part| show(&decode(part, Dialect::Kubernetes).unwrap()[0])).collect();
    assert_eq!(documents, ["{---x: 1, a: \"---\\n\"}", "{b: ?}"]);
}

#[test]
fn an_error_is_reported_on_its_line() {
    for (function, text, line) in [
        ("yamldecode", "a: 1\nb:\n  c: 1\n d: 2\ne: 1\n", 4),
        ("yamldecode", "a: 1\r\nb: c: d\r\n", 2),
        ("yamldecode", "a: 1\nb:\n\t- c\n", 3),
        ("yamldecode", "a: 1\nb: \"open\nc: 1\n", 2),
        ("yamldecode", "a: 1\n---\nb: 1\n", 3),
        ("jsondecode", "{\n  \"a\": 1,\n}\n", 3),
    ] {
        let module = evaluate_with(&format!("{function}(file(\"a.txt\"))"), &[("a.txt", text)]);
        let errors = module.errors(EvalErrorKind::Syntax);
        assert!(
            errors.len() == 1 && errors[0].0.starts_with(&format!("a.txt:{line} ")),
            "{text:?}: {errors:?}"
        );
    }
}

fn mutated(rng: &mut Rng, insertions: &[&str]) -> String {
    let mut text = SAMPLE.to_owned();
    for _ in 0..rng.usize(1..4) {
        let start = text.floor_char_boundary(rng.usize(..text.len()));
        let end = text.floor_char_boundary(start + rng.usize(..3));
        text.replace_range(start..end, rng.choice(insertions).unwrap());
    }
    text
}

/// Text that Terraform refuses may still be read, since that raises no false alarm.
#[test]
fn reads_mutations_as_terraform_does() {
    let mut rng = Rng::with_seed(3);
    let texts = (0..1500).map(|_| kubetf_hcl::write::quote(&mutated(&mut rng, INSERTIONS)));
    let expressions: Vec<_> = texts.map(|text| format!("yamldecode({text})")).collect();
    let Some(answers) = ask(&expressions) else { return };
    let (accepted, refused): (Vec<_>, Vec<_>) =
        expressions.into_iter().zip(answers).partition(|(_, answers)| answers.terraform != FAILS);
    let caught =
        refused.iter().filter(|(_, answers)| answers.ours.as_deref() == Some(FAILS)).count();
    let (expressions, answers): (Vec<_>, Vec<_>) = accepted.into_iter().unzip();
    assert!(
        crate::console::assert_never_wrong(&expressions, &answers) > expressions.len() * 9 / 10
    );
    assert!(caught > refused.len() * 9 / 10, "{caught} of {}", refused.len());
}

#[test]
fn no_mutation_panics() {
    let mut rng = Rng::with_seed(4);
    let insertions =
        [INSERTIONS, &["?", "%", "\n?\n", "\n---\n", "\n...\n", "\u{feff}", "\r", "\0", "!t "]]
            .concat();
    let read = (0..4000).filter(|_| {
        let text = with_holes(&mutated(&mut rng, &insertions));
        split(&text)
            .iter()
            .chain([&text])
            .filter(|text| decode(text, Dialect::Terraform).is_ok())
            .count()
            > 0
    });
    assert!(read.count() > 1000);
}

#[test]
fn a_hole_in_place_of_any_text_is_not_an_error() {
    let boundaries: Vec<_> = SAMPLE.char_indices().map(|(at, _)| at).collect();
    for (index, start) in boundaries.iter().enumerate() {
        for end in boundaries[index..].iter().take(12) {
            // Real templates do not interpolate a line break, or half of a pair of brackets or
            // quotes.
            if !SAMPLE[*start..*end].contains(['\n', '"', '\'', '[', ']', '{', '}']) {
                let text = format!("{}?{}", &SAMPLE[..*start], &SAMPLE[*end..]);
                assert_ne!(shown(&text), FAILS, "{text}");
            }
        }
    }
}
