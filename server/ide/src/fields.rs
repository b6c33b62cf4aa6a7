//! Finds what is written at an offset: a field of some objects, or a resource's header.

use std::path::Path;

use kubetf_analysis::{Analysis, CheckedObject};
use kubetf_hcl::{Span, Value};
use kubetf_kubernetes::{FieldPath, Step};
use kubetf_provider::helm::in_values;

pub(crate) struct Field<'a> {
    pub object: &'a CheckedObject,
    pub path: FieldPath,
    /// The key or the value that holds the offset.
    pub span: Span,
}

/// The objects of the block whose `resource` line is at an offset.
pub(crate) fn objects_declared_at<'a>(
    analysis: &'a Analysis,
    file: &Path,
    offset: usize,
) -> Vec<&'a CheckedObject> {
    let Some(position) = analysis.input.evaluation.sources.span_at(file, offset) else {
        return Vec::new();
    };
    analysis.objects_near(file).filter(|object| object.header().contains(position)).collect()
}

/// The fields at an offset, at most one for each object. Several objects can share what a local or
/// a `for_each` gives them.
pub(crate) fn at<'a>(analysis: &'a Analysis, file: &Path, offset: usize) -> Vec<Field<'a>> {
    let Some(position) = analysis.input.evaluation.sources.span_at(file, offset) else {
        return Vec::new();
    };

    let mut fields = Vec::new();
    for object in analysis.objects_near(file) {
        if !object.anchors().contains(&position.anchor) {
            continue;
        }
        let mut search = FieldSearch {
            position,
            prefers_inner: object.is_release(),
            path: FieldPath::default(),
            narrowest: None,
        };
        search.visit_children(&object.desired.written);
        if let Some(release) = &object.release {
            // A key that a later part overrides is not in the merged values.
            search.path = in_values(&FieldPath::default());
            for part in release.config().values.parts() {
                search.visit_children(part);
            }
        }
        if let Some((path, span)) = search.narrowest {
            fields.push(Field { object, path, span });
        }
    }

    let narrowest = fields.iter().map(|field| field.span).min_by_key(|span| width(*span));
    fields.retain(|field| Some(field.span) == narrowest);
    fields
}

/// Looks for the narrowest key or scalar that holds a position.
struct FieldSearch {
    position: Span,
    /// The name `a.b` of a release's `set` is the place of both keys, and means the inner one.
    prefers_inner: bool,
    path: FieldPath,
    narrowest: Option<(FieldPath, Span)>,
}

impl FieldSearch {
    fn visit_children(&mut self, value: &Value) {
        if let Some(object) = value.as_object() {
            for entry in object.entries() {
                let step = Step::Key(entry.key.clone());
                self.visit(step, entry.key_span, entry.value_span, &entry.value);
            }
        }
        for (index, item) in value.as_items().unwrap_or_default().iter().enumerate() {
            // A nested block has no key, so its header takes that place.
            let key = if is_block(item) { item.origin } else { Span::NOWHERE };
            self.visit(Step::Index(index), key, item.origin, item);
        }
    }

    fn visit(&mut self, step: Step, key: Span, expression: Span, value: &Value) {
        self.path.0.push(step);
        self.consider(key);
        if value.as_object().is_none() && value.as_items().is_none() {
            self.consider(expression);
            if !value.is_unknown() {
                self.consider(value.origin);
            }
        }
        self.visit_children(value);
        self.path.0.pop();
    }

    fn consider(&mut self, span: Span) {
        let is_better = |(path, best): &(FieldPath, Span)| {
            let is_inner_key = self.path.starts_with(path)
                && self.path.0.last().is_some_and(|step| step.as_key().is_some());
            width(span) < width(*best) || self.prefers_inner && span == *best && is_inner_key
        };
        if span.contains(self.position) && self.narrowest.as_ref().is_none_or(is_better) {
            self.narrowest = Some((self.path.clone(), span));
        }
    }
}

fn width(span: Span) -> u32 {
    span.end - span.start
}

/// The origin of an object literal holds its keys. That of a block is its header, which they
/// follow.
fn is_block(item: &Value) -> bool {
    let Some(object) = item.as_object() else { return false };
    let mut keys = object.entries().iter().map(|entry| entry.key_span);
    keys.any(|key| key.anchor == item.origin.anchor && key.start > item.origin.end)
}
