//! Turns YAML that was pasted between blocks into `kubernetes_manifest` blocks.

use std::ops::Range;
use std::path::Path;

use kubetf_generation::{ConvertOptions, Style};
use kubetf_hcl::ast::File;
use kubetf_hcl::evaluation::Module;
use kubetf_hcl::syntax::token::{line_start, next_line};
use kubetf_hcl::{Evaluation, Sources};
use kubetf_kubernetes::{FieldPath, is_secret};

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

    let options = ConvertOptions {
        style: Style::Manifest,
        taken: configuration::taken_names(module),
        avoids_heredocs: text.contains('\r'),
    };
    let converted = kubetf_generation::convert(&text[yaml.clone()], options).ok()?;
    // A fix never holds a Secret's data, though `kubetf convert` does. Nor may it drop an object unseen.
    let has_secret =
        converted.written.iter().any(|object| is_secret(&object.gvk, &FieldPath::default()));
    if has_secret || !converted.left_out.is_empty() {
        return None;
    }

    let mut builder = EditBuilder::new(evaluation);
    let (editor, _) = builder.hcl_editor_at(sources.span_at(path, yaml.start)?)?;
    editor.splice(yaml, &converted.hcl);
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
