//! Finds what there is to rename at an offset.

use std::ops::Range;
use std::path::Path;

use kubetf_analysis::fixes::rename::{
    AddressAt, Declaration, Subject, UseFinder, address_at, declarations,
};
use kubetf_analysis::{Analysis, CheckedObject, ObjectId};
use kubetf_hcl::{Sources, Span};

use crate::fields::{self, Field};

pub struct RenameTarget {
    pub subject: Subject,
    pub name: String,
    /// The bytes to mark while the user types the new name.
    pub range: Range<usize>,
}

pub fn rename_target(analysis: &Analysis, file: &Path, offset: usize) -> Option<RenameTarget> {
    let evaluation = &analysis.input.evaluation;
    let sources = &evaluation.sources;
    match address_at(evaluation, sources.span_at(file, offset)?) {
        Some(AddressAt::Name(symbol, span)) => {
            let name = sources.locate(span)?.text().trim_matches('"').to_owned();
            let subject = Subject::Address { file: file.into(), symbol };
            return Some(RenameTarget { subject, name, range: marked(sources, span, offset)? });
        }
        // On `local.name`, the user means the local and not its value.
        Some(AddressAt::Other) => return None,
        None => {}
    }

    let fields = fields::at(analysis, file, offset);
    let mut names: Vec<_> = fields.iter().flat_map(declared_at).collect();
    if names.is_empty() {
        names = fields.iter().flat_map(|field| named_at(analysis, field)).collect();
    }
    // Each instance may make another name of one template, and follows the first.
    let name = names.first()?.1.name.clone();
    names.retain(|(_, declaration)| declaration.name == name);
    let range = marked(sources, fields.first()?.span, offset)?;
    Some(RenameTarget { subject: Subject::Names(names), name: name.into(), range })
}

fn declared_at(Field { object, path, span }: &Field<'_>) -> Vec<(ObjectId, Declaration)> {
    let is_on_key = object.desired.locate(path).key == *span;
    let mut found = written_declarations(object);
    found.retain(|(_, declaration)| {
        declaration.path == *path && (is_on_key || !declaration.is_key())
    });
    found
}

fn named_at(analysis: &Analysis, field: &Field<'_>) -> Vec<(ObjectId, Declaration)> {
    let finder = UseFinder::new(field.object);
    let mut found = Vec::new();
    for object in analysis.objects.iter() {
        if analysis
            .input
            .may_share_cluster(&object.instance().provider, &field.object.instance().provider)
        {
            let mut own = written_declarations(object);
            own.retain(|(_, declaration)| {
                finder.uses_of(object, declaration).contains(&field.path)
            });
            found.append(&mut own);
        }
    }
    found
}

fn written_declarations(object: &CheckedObject) -> Vec<(ObjectId, Declaration)> {
    if object.desired.rendered().is_some() {
        return Vec::new();
    }
    declarations(object).into_iter().map(|declaration| (object.id(), declaration)).collect()
}

/// Leaves out the quotes, unless the cursor is on one. An editor can mark only one line.
fn marked(sources: &Sources, span: Span, offset: usize) -> Option<Range<usize>> {
    let location = sources.locate(span)?;
    let Range { start, end } = location.range;
    if location.text().contains('\n') {
        return Some(offset..offset);
    }
    let is_inside_quotes =
        location.text().starts_with(['"', '\'']) && start < offset && offset < end;
    Some(if is_inside_quotes { start + 1..end - 1 } else { start..end })
}
