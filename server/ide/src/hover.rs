//! Hover on a field, on a value of a Helm release, and on a `resource` line.

mod field;
mod resource;
mod value;

use std::ops::Range;
use std::path::Path;

use kubetf_hcl::Span;

use crate::context::IdeContext;
use crate::fields;

/// A hover describes at most this many objects.
const MAX_OBJECTS: usize = 5;

#[derive(Debug)]
pub struct Hover {
    pub range: Range<usize>,
    pub markdown: String,
}

pub fn hover(ide: IdeContext, file: &Path, offset: usize) -> Option<Hover> {
    let (span, mut paragraphs) =
        on_resource(ide, file, offset).or_else(|| on_field(ide, file, offset))?;
    paragraphs.retain(|paragraph| !paragraph.is_empty());
    Some(Hover { range: ide.sources().locate(span)?.range, markdown: paragraphs.join("\n\n") })
}

fn on_resource(ide: IdeContext, file: &Path, offset: usize) -> Option<(Span, Vec<String>)> {
    let objects = fields::objects_declared_at(ide.analysis, file, offset);
    let header = objects.first()?.header();
    let show_address = objects.len() > 1;
    let summaries = objects.iter().map(|object| resource::summary(ide, object, show_address));
    Some((header, truncated(summaries)))
}

fn on_field(ide: IdeContext, file: &Path, offset: usize) -> Option<(Span, Vec<String>)> {
    let fields = fields::at(ide.analysis, file, offset);
    let first = fields.first()?;
    let show_address = fields.len() > 1;
    let mut paragraphs = match &first.object.release {
        Some(release) => value::documentation(ide, release, first)?,
        None => field::documentation(ide, first),
    };
    paragraphs
        .extend(truncated(fields.iter().map(|field| field::values(ide, field, show_address))));
    Some((first.span, paragraphs))
}

/// Takes the paragraphs of the first few objects, and says how many more there are.
fn truncated(paragraphs: impl ExactSizeIterator<Item = String>) -> Vec<String> {
    let left_out = paragraphs.len().saturating_sub(MAX_OBJECTS);
    let mut shown: Vec<_> = paragraphs.take(MAX_OBJECTS).collect();
    if left_out > 0 && shown.iter().any(|paragraph| !paragraph.is_empty()) {
        shown.push(format!("And {left_out} more."));
    }
    shown
}
