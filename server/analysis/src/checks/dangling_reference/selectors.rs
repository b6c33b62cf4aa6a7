//! Finds the selectors that match nothing, and the named ports that nothing selected has.

use kubetf_finding::Finding;
use kubetf_kubernetes::references::{Requirement, Selection};
use kubetf_kubernetes::snapshot::Unobserved;
use kubetf_kubernetes::{Json, Live};

use super::{finding, missing_part_of};
use crate::check::{CheckContext, likely_meant};
use crate::neighbours::Topic;
use crate::object::Object;
use crate::targets::Target;

pub(super) fn check(cx: &CheckContext<'_>, object: &Object, selection: &Selection) -> Vec<Finding> {
    if !object.can_follow(selection) {
        return Vec::new();
    }
    let selector = &selection.selector;
    let in_scope = cx.targets_in_scope(selector, object);
    let mut selected = in_scope.clone();
    selected.retain(|target| target.may_be_selected_by(selector));
    if selected.is_empty() {
        return Vec::from_iter(no_match(cx, object, selection, &in_scope));
    }

    // A container can listen on a number that it does not declare.
    let named = selection.ports.iter().filter(|(_, port)| port.name().is_some());
    let owner = || match selected[..] {
        [only] => only.label(),
        _ => format!("the selected {}", selector.selects.noun()),
    };
    named
        .filter(|(_, port)| !selected.iter().any(|target| target.may_have(port)))
        .filter_map(|(path, port)| missing_part_of(object, path, port, &owner(), &selected))
        .collect()
}

fn no_match(
    cx: &CheckContext<'_>,
    object: &Object,
    selection: &Selection,
    in_scope: &[&Target],
) -> Option<Finding> {
    let selector = &selection.selector;
    let topic = Topic::Selected(Box::new(selector.clone()));
    if cx.neighbour(&object.instance().provider, topic).is_some() {
        return None;
    }
    let meant = in_scope.iter().filter(|target| is_near_miss(object, selection, target));
    let meant = meant.min_by_key(|target| (&target.address, &target.object_ref));

    let place = match cx.selects_other_live_objects(selector, object, &[]) {
        Ok(false) if meant.is_some() || !may_bring_pods(cx) => "in the cluster or created here",
        Err(Unobserved::Offline | Unobserved::Refused(_)) if meant.is_some() => "created here",
        _ => return None,
    };
    let mut message = format!("this selector matches no {} {place}", selector.selects.noun());
    let Some(meant) = meant else { return Some(finding(object, selection.place(), message, None)) };
    message += &format!(", and the nearest is {}", meant.label());
    let (path, value) = meant.mismatch(selection);
    Some(finding(object, path, message, value.and_then(Json::as_str)))
}

/// Whether the target has the object's own name, or would match but for one slip.
fn is_near_miss(object: &Object, selection: &Selection, target: &Target) -> bool {
    let Some(labels) = target.labels_after(&selection.selector) else { return false };
    let own_name = object.prepared.object.at_dotted("metadata.name").and_then(Json::as_str);
    if target.object_ref.as_ref().is_some_and(|other| Some(other.name.as_str()) == own_name) {
        return true;
    }
    let mut unmet = selection.selector.unmet(labels);
    unmet.next().is_some_and(|(_, only)| unmet.next().is_none() && is_mistyped(only, labels))
}

fn is_mistyped(requirement: &Requirement, labels: &Json) -> bool {
    let Some(wanted) = requirement.only_value() else { return false };
    if let Some(value) = labels.get(&requirement.key) {
        return likely_meant(wanted, value.as_str()).is_some();
    }
    let same_value = labels.entries().iter().filter(|(_, value)| value.as_str() == Some(wanted));
    likely_meant(&requirement.key, same_value.map(|(key, _)| key.as_str())).is_some()
}

/// An operator makes the pods and Services of a custom resource once that exists.
fn may_bring_pods(cx: &CheckContext<'_>) -> bool {
    cx.opaque_installer().is_some()
        || cx.objects().iter().any(|other| {
            !matches!(other.live, Live::Present(_))
                && other.selections.is_empty()
                && other.api_resource.as_ref().is_none_or(|kind| kind.is_custom)
        })
}
