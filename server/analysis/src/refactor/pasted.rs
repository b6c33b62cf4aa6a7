//! Turns YAML that was pasted between blocks into `kubernetes_manifest` blocks.

use std::ops::Range;
use std::path::Path;

use kubetf_hcl::evaluation::Module;
use kubetf_hcl::syntax::token::{line_start, next_line};
use kubetf_hcl::{Evaluation, write};
use kubetf_kubernetes::{FieldPath, is_secret};

use crate::convert;
use crate::fixes::Fix;
use crate::fixes::edit_builder::EditBuilder;

pub(super) fn convert(
    evaluation: &Evaluation,
    module: &Module,
    path: &Path,
    selection: Range<usize>,
) -> Option<Fix> {
    let sources = &evaluation.sources;
    let file = sources.file(path).filter(|file| !file.errors.is_empty())?;
    let text = &file.source.text;
    let (mut start, mut end) = (line_start(text, 0), text.len());
    for block in file.body.blocks.iter().filter_map(|block| sources.locate(block.span)) {
        if block.range.end <= selection.start {
            start = next_line(text, block.range.end);
        } else {
            end = end.min(line_start(text, block.range.start));
        }
    }
    let yaml = without_outer_comments(text, start..end.max(start))?;
    // A fix never holds a Secret's data; `kubetf convert` does.
    let manifests = convert::parse_manifests(&text[yaml.clone()]).ok()?;
    if manifests.iter().any(|manifest| is_secret(&manifest.gvk, &FieldPath::default())) {
        return None;
    }
    let namesakes = super::blocks(module)
        .filter(|it| it.labels.first().is_some_and(|it| it.text == "kubernetes_manifest"));
    let taken = namesakes.filter_map(|block| Some(block.labels.get(1)?.text.to_string())).collect();
    let spell = if text.contains('\r') { write::value } else { write::value_with_heredocs };
    let mut draft = EditBuilder::new(evaluation);
    let (editor, _) = draft.hcl_editor_at(sources.span_at(path, yaml.start)?)?;
    editor.splice(yaml, &convert::blocks(&manifests, taken, spell));
    Some(Fix {
        title: "Convert the YAML to kubernetes_manifest".into(),
        safe: false,
        edits: draft.edits()?,
        command: None,
    })
}

/// Whole lines, from the first to the last that is neither blank nor a comment at the margin.
fn without_outer_comments(text: &str, range: Range<usize>) -> Option<Range<usize>> {
    let mut at = range.start;
    let mut lines = text[range].split_inclusive('\n').filter_map(|line| {
        at += line.len();
        let is_content =
            !line.trim().is_empty() && !line.starts_with('#') && !line.starts_with("//");
        is_content.then(|| at - line.len()..at)
    });
    let first = lines.next()?;
    Some(first.start..lines.last().map_or(first.end, |last| last.end))
}
