//! What is written at a place in a file: a field of some objects, or a resource's first line.

use std::path::Path;

use kubetf_hcl::{Span, Value};
use kubetf_kubernetes::{FieldPath, Json, ListType, Schema, Step};

use kubetf_analysis::Analysis;
use kubetf_analysis::CheckedObject;

pub(super) struct Field<'a> {
    pub object: &'a CheckedObject,
    pub path: FieldPath,
    /// The key or the value that is at the place.
    pub span: Span,
}

/// The objects of the `resource` line at an offset.
pub(super) fn declared_at<'a>(
    analysis: &'a Analysis,
    path: &Path,
    offset: usize,
) -> Vec<&'a CheckedObject> {
    let Some(at) = analysis.input.evaluation.sources.span_at(path, offset) else {
        return Vec::new();
    };
    analysis.objects_near(path).filter(|object| object.header().contains(at)).collect()
}

/// At most one for each object: several share what a local or a `for_each` gives them.
pub(super) fn at<'a>(analysis: &'a Analysis, path: &Path, offset: usize) -> Vec<Field<'a>> {
    let Some(at) = analysis.input.evaluation.sources.span_at(path, offset) else {
        return Vec::new();
    };
    let mut fields: Vec<_> = analysis
        .objects_near(path)
        .filter(|object| object.anchors().contains(&at.anchor))
        .filter_map(|object| {
            let mut nearest = None;
            search(&object.desired.written, at, &mut Vec::new(), &mut nearest);
            nearest.map(|(steps, span)| Field { object, path: FieldPath(steps), span })
        })
        .collect();
    let narrowest = fields.iter().map(|field| field.span).min_by_key(|span| span.end - span.start);
    fields.retain(|field| Some(field.span) == narrowest);
    fields
}

type Found = Option<(Vec<Step>, Span)>;

/// Keeps the narrowest key or scalar that holds `at`.
fn search(value: &Value, at: Span, steps: &mut Vec<Step>, nearest: &mut Found) {
    let entries = value.as_object().into_iter().flat_map(|object| object.entries());
    let entries = entries.map(|entry| {
        (Step::Key(entry.key.clone()), entry.key_span, entry.value_span, &entry.value)
    });
    // A nested block has no key but its header.
    let header = |item: &Value| if is_header(item) { item.origin } else { Span::NOWHERE };
    let items = value.as_items().into_iter().flatten().enumerate();
    for (step, key, written, child) in entries
        .chain(items.map(|(index, item)| (Step::Index(index), header(item), item.origin, item)))
    {
        steps.push(step);
        let is_scalar = child.as_object().is_none() && child.as_items().is_none();
        let literal = if child.is_unknown() { Span::NOWHERE } else { child.origin };
        for (span, is_key) in [(key, true), (written, false), (literal, false)] {
            let is_narrower = |(_, best): &(_, Span)| span.end - span.start < best.end - best.start;
            if (is_key || is_scalar)
                && span.contains(at)
                && nearest.as_ref().is_none_or(is_narrower)
            {
                *nearest = Some((steps.clone(), span));
            }
        }
        search(child, at, steps, nearest);
        steps.pop();
    }
}

/// The origin of an object literal holds its keys, and a block's header does not.
fn is_header(item: &Value) -> bool {
    let mut keys = item
        .as_object()
        .into_iter()
        .flat_map(|object| object.entries())
        .map(|entry| entry.key_span);
    keys.any(|key| key.anchor == item.origin.anchor && key.start > item.origin.end)
}

/// The same field in the live object, whose keyed lists may be in another order.
pub(super) fn live_path(object: &CheckedObject, path: &FieldPath) -> Option<FieldPath> {
    let (mut live, mut written) = (&object.live_object()?.body, Some(&object.prepared.object));
    let mut schema = object.api_resource.as_ref().map(|kind| &kind.schema);
    let steps = path.0.iter().map(|step| {
        written = written.and_then(|node| node.child(step));
        let is_same = |list: &Schema, item: &Json| {
            written.is_some_and(|written| list.is_same_item(written, item))
        };
        let step = match schema.filter(|list| list.list_type == ListType::Map) {
            Some(list) => Step::Index(live.items().iter().position(|item| is_same(list, item))?),
            None => step.clone(),
        };
        (live, schema) = (live.child(&step)?, schema.and_then(|schema| schema.child(&step)));
        Some(step)
    });
    steps.collect::<Option<_>>().map(FieldPath)
}

/// Whether a live value must stay hidden. One that differs from the configuration may be a secret
/// that was configured until this edit, or one that has moved within its list.
pub(super) fn hides_live(object: &CheckedObject, path: &FieldPath, live: &Json) -> bool {
    let is_as_written = object.prepared.object.at(path).is_some_and(|written| written.equals(live));
    let was_marked = object.state.as_ref().is_some_and(|recorded| !recorded.sensitive.is_empty());
    let is_drift = || {
        let mut differences = object.planned_change.iter().flat_map(|forecast| &forecast.diffs);
        differences.any(|change| change.path == *path && !object.hides_live(change))
    };
    let list = path
        .0
        .iter()
        .rposition(|step| matches!(step, Step::Index(_)))
        .map(|end| FieldPath(path.0[..end].to_vec()));
    let may_have_moved = list.is_some_and(|list| object.desired.is_sensitive(&list));
    object.hides(path, live) || !is_as_written && (may_have_moved || was_marked && !is_drift())
}
