//! Finds the references that work today, and that an edit makes lead nowhere.

use kubetf_finding::{Code, Finding};
use kubetf_kubernetes::references::{self, Outline, Part, Reference, Selection};
use kubetf_kubernetes::{FieldPath, Live};

use crate::check::CheckContext;
use crate::checks::dangling_reference;
use crate::object::Object;

pub(super) fn check(cx: &CheckContext<'_>, object: &Object) -> Vec<Finding> {
    let is_edited = object.planned_change.as_ref().is_some_and(|planned| !planned.diffs.is_empty())
        || !object.edits.is_empty();
    if !is_edited || object.references.is_empty() && object.selections.is_empty() {
        return Vec::new();
    }
    let (Some(gvk), Some(before)) = (object.gvk(), object.body_before_apply()) else {
        return Vec::new();
    };

    let mut edited = edited_names(cx, object, &references::find(gvk, &before));
    edited.extend(edited_ports(cx, object, &references::selections(gvk, &before)));
    if edited.is_empty() {
        return Vec::new();
    }
    // What another unit has yet to create is only a matter of order.
    let dangling = dangling_reference::find(cx, object).into_iter().filter(|finding| {
        finding.related_elsewhere.is_empty()
            && finding.path.as_ref().is_some_and(|path| edited.contains(&path))
    });
    let code = Code::BrokenReference;
    dangling
        .map(|finding| Finding {
            code,
            severity: code.default_severity(),
            message: format!("the edit breaks this reference: {}", finding.message),
            ..finding
        })
        .collect()
}

/// Lists the fields of the new references that take the place of one that works. Their paths do not
/// tell which, since a list may have moved.
fn edited_names<'a>(
    cx: &CheckContext<'_>,
    object: &'a Object,
    former: &[Reference],
) -> Vec<&'a FieldPath> {
    let is_among = |reference: &Reference, others: &[Reference]| {
        others.iter().any(|other| {
            (&other.gvk, &other.name, part_of(other))
                == (&reference.gvk, &reference.name, part_of(reference))
        })
    };
    let mut paths = Vec::new();
    for new in object.references.iter().filter(|new| !is_among(new, former)) {
        let mut dropped =
            former.iter().filter(|old| old.gvk == new.gvk && !is_among(old, &object.references));
        if dropped.any(|old| works_today(cx, object, old)) {
            paths.push(&new.path);
            paths.extend(new.part.as_ref().map(|(path, _)| path));
        }
    }
    paths
}

fn part_of(reference: &Reference) -> Option<&Part> {
    reference.part.as_ref().map(|(_, part)| part)
}

fn works_today(cx: &CheckContext<'_>, object: &Object, reference: &Reference) -> bool {
    let Some(name) = object.target_of(reference) else { return false };
    let has_part = |outline: &Outline| part_of(reference).is_none_or(|part| outline.has(part));
    if cx.targets_named(&name, object).iter().any(|it| it.before.as_ref().is_some_and(has_part)) {
        return true;
    }
    let Live::Present(live) = cx.live_target(&name, object) else { return false };
    has_part(&Outline::of(&name.gvk, &live.body))
}

fn edited_ports<'a>(
    cx: &CheckContext<'_>,
    object: &'a Object,
    former: &[Selection],
) -> Vec<&'a FieldPath> {
    let has = |selection: &Selection, port: &Part| selection.ports.iter().any(|(_, it)| it == port);
    let mut paths = Vec::new();
    for new in &object.selections {
        let Some(old) = former.iter().find(|old| old.path == new.path) else { continue };
        let works_today = |port: &Part| {
            let targets = cx.targets_in_scope(&new.selector, object);
            targets.iter().any(|target| target.was_selected_by(&new.selector) && target.had(port))
        };
        if old.ports.iter().any(|(_, port)| !has(new, port) && works_today(port)) {
            paths.extend(new.ports.iter().filter(|(_, it)| !has(old, it)).map(|(path, _)| path));
        }
    }
    paths
}
