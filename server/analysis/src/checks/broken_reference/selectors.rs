//! Finds the selectors that apply leaves with no match, or without a port that they use.

use kubetf_finding::Finding;
use kubetf_kubernetes::FieldPath;
use kubetf_kubernetes::references::{self, Need, Part, Selectable, Selection, Selector};
use kubetf_kubernetes::snapshot::Unobserved;

use super::{Cause, broken, lost_part, update_fix};
use crate::check::CheckContext;
use crate::neighbours::Topic;
use crate::object::Object;
use crate::targets::Target;

pub(super) fn check(cx: &CheckContext<'_>, object: &Object, selection: &Selection) -> Vec<Finding> {
    if !object.can_follow(selection) {
        return Vec::new();
    }
    let selector = &selection.selector;
    let mut targets = cx.targets_in_scope(selector, object);
    let mut neighbour = None;
    if !targets.iter().any(|target| target.may_be_selected_by(selector)) {
        let topic = Topic::Selected(Box::new(selector.clone()));
        neighbour = cx.neighbour(&object.instance().provider, topic).and_then(Cause::of_neighbour);
        if !neighbour.is_some_and(|cause| cause.target.may_be_selected_by(selector)) {
            return Vec::from_iter(lost_match(cx, object, selection, &targets, neighbour));
        }
    }
    if selection.ports.is_empty()
        || neighbour.is_none() && !targets.iter().any(|it| it.is_changed())
    {
        return Vec::new();
    }

    targets.retain(|it| it.was_selected_by(selector) || it.may_be_selected_by(selector));
    let mut findings = Vec::new();
    for (path, port) in selection.ports.iter().filter(|(at, _)| !object.desired.is_sensitive(at)) {
        let is_cause = |target: &Target| loses_port(target, selector, port, &targets);
        let cause = Cause::among(cx, object, &targets, is_cause)
            .or(neighbour.filter(|cause| is_cause(cause.target)));
        findings.extend(cause.map(|cause| lost_port(cx, object, path, port, cause)));
    }
    findings
}

/// `selected` has all that the selector matches, before or after apply.
fn loses_port(target: &Target, selector: &Selector, port: &Part, selected: &[&Target]) -> bool {
    if !target.had(port) || !target.was_selected_by(selector) {
        return false;
    }
    if target.may_be_selected_by(selector) {
        // A container can listen on a number that it does not declare.
        let is_gone = port.name().is_some() || target.replacement_of(port).is_some();
        return is_gone && !target.may_have(port);
    }
    let mut successors = selected.iter().filter(|other| other.may_be_selected_by(selector));
    port.name().is_some() && !successors.any(|other| other.may_have(port))
}

/// With no `targetPort`, a Service uses its own number, which its clients rely on.
fn lost_port(
    cx: &CheckContext<'_>,
    object: &Object,
    path: &FieldPath,
    port: &Part,
    cause: Cause<'_>,
) -> Finding {
    let mut finding = lost_part(cx, object, path, port, cause);
    let is_service = object.gvk().is_some_and(|gvk| gvk.is("", "Service"));
    if let Some(parent) = path.parent().filter(|parent| is_service && parent.key("port") == *path)
        && let Some(new) = cause.target.replacement_of(port).filter(|_| !finding.fixes.is_empty())
    {
        finding.fixes = vec![update_fix(&parent.key("targetPort"), new.to_json())];
    }
    finding
}

fn lost_match(
    cx: &CheckContext<'_>,
    object: &Object,
    selection: &Selection,
    targets: &[&Target],
    neighbour: Option<Cause<'_>>,
) -> Option<Finding> {
    let selector = &selection.selector;
    let was_selected = |target: &Target| target.was_selected_by(selector);
    let changed = Cause::among(cx, object, targets, was_selected).or(neighbour);
    let cause = changed.or_else(|| {
        let former = former_selector(object, selection)?;
        Cause::among(cx, object, targets, |target| target.was_selected_by(&former))
    })?;
    let target = cause.target;
    // It does no harm to allow pods that are gone.
    if selection.need != Need::Required && (target.after.is_none() || changed.is_none()) {
        return None;
    }
    let known: Vec<_> = targets.iter().copied().chain([target]).collect();
    let others = cx.selects_other_live_objects(selector, object, &known);
    if matches!(others, Ok(true) | Err(Unobserved::Pending)) {
        return None;
    }
    let is_replaced = target.after.is_none() || changed.is_none();
    if is_replaced && cx.opaque_installer().is_some() && !cx.has_non_helm_installer() {
        return None;
    }

    let (path, value) = target.mismatch(selection);
    let (label, noun) = (target.label(), selector.selects.noun());
    let outcome = format!("so this selector will match no {noun}");
    let finding = match (changed, &target.after) {
        (None, _) => broken(object, path, format!("the edit leaves out {label}, {outcome}")),
        (Some(_), Some(_)) => {
            let whose = if selector.selects == Selectable::Pods { "pod " } else { "" };
            let predicate = format!("changes the {whose}labels of {label}, {outcome}");
            cause.finding(cx, object, path, &predicate)
        }
        (Some(_), None) => cause.finding(cx, object, path, &format!("deletes {label}, {outcome}")),
    };
    Some(finding.with_fixes(value.map(|value| update_fix(path, value.clone()))))
}

/// The selector as it was applied, if the configuration has edited it since.
fn former_selector(object: &Object, selection: &Selection) -> Option<Selector> {
    let mut before = references::selections(object.gvk()?, &object.body_before_apply()?);
    let position = before.iter().position(|old| old.path == selection.path && old.is_known)?;
    let requirements = before.swap_remove(position).selector.requirements;
    Some(Selector { requirements, ..selection.selector.clone() })
}
