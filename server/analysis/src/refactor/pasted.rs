//! Turns YAML that was pasted between blocks into `kubernetes_manifest` blocks.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;

use kubetf_hcl::ast::File;
use kubetf_hcl::evaluation::Module;
use kubetf_hcl::syntax::token::{line_start, next_line};
use kubetf_hcl::{Evaluation, Sources};
use kubetf_kubernetes::{FieldPath, is_secret};

use crate::convert;
use crate::fixes::edit_builder::EditBuilder;
use crate::fixes::{Fix, configuration};

pub(super) fn convert(
    evaluation: &Evaluation,
    module: &Module,
    path: &Path,
    selection: Range<usize>,
) -> Option<Fix> {
    let sources = &evaluation.sources;
    let file = sources.file(path).filter(|file| !file.errors.is_empty())?;
    let text = &file.source.text;
    let yaml = without_outer_comments(text, gap_between_blocks(sources, file, selection.start))?;

    let manifests = convert::parse_manifests(&text[yaml.clone()]).ok()?;
    // A fix never holds a Secret's data, though `kubetf convert` does.
    if manifests.iter().any(|manifest| is_secret(&manifest.gvk, &FieldPath::default())) {
        return None;
    }
    let write_value = convert::value_writer_for(text);
    let blocks = convert::resource_blocks(&manifests, taken_names(module), write_value);

    let mut builder = EditBuilder::new(evaluation);
    let (editor, _) = builder.hcl_editor_at(sources.span_at(path, yaml.start)?)?;
    editor.splice(yaml, &blocks);
    Some(Fix {
        title: "Convert the YAML to kubernetes_manifest".into(),
        safe: false,
        edits: builder.edits()?,
        command: None,
    })
}

/// The whole lines between the block before `offset` and the block after it.
fn gap_between_blocks(sources: &Sources, file: &File, offset: usize) -> Range<usize> {
    let text = &file.source.text;
    let mut start = line_start(text, 0);
    let mut end = text.len();
    for block in file.body.blocks.iter().filter_map(|block| sources.locate(block.span)) {
        if block.range.end <= offset {
            start = next_line(text, block.range.end);
        } else {
            end = end.min(line_start(text, block.range.start));
        }
    }
    start..end.max(start)
}

/// The lines from the first to the last that is neither blank nor a comment at the margin.
fn without_outer_comments(text: &str, lines: Range<usize>) -> Option<Range<usize>> {
    let mut content: Option<Range<usize>> = None;
    let mut start = lines.start;
    for line in text[lines].split_inclusive('\n') {
        let end = start + line.len();
        if !line.trim().is_empty() && !line.starts_with('#') && !line.starts_with("//") {
            content = Some(content.map_or(start, |earlier| earlier.start)..end);
        }
        start = end;
    }
    content
}

fn taken_names(module: &Module) -> BTreeSet<String> {
    configuration::blocks(module)
        .filter(|block| configuration::has_first_label(block, convert::RESOURCE_TYPE))
        .filter_map(|block| Some(block.labels.get(1)?.text.to_string()))
        .collect()
}
