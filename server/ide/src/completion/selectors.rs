//! Completes a selector's labels, and the ports of what it selects.

use kubetf_analysis::CheckedObject;
use kubetf_kubernetes::references::{self, Part, Selection, Selector};
use kubetf_kubernetes::{FieldPath, Json, Step};

use super::names::first_of_each_label;
use super::{Completion, CompletionContext, CompletionKind};
use crate::cursor::PROBE;
use crate::object_references::labels_for;

pub(super) fn values(cx: &CompletionContext) -> Vec<Completion> {
    let path = &cx.probe.path;
    let mut items = Vec::new();
    for selection in selections(cx) {
        let is_port = selection.ports.iter().any(|(port, _)| port == path);
        let key = path.0.last().and_then(Step::as_key);
        let key = key.filter(|_| path.parent().as_ref() == Some(&selection.labels_path));
        for (object, labels) in candidates(cx, &selection) {
            let mut values = Vec::from_iter(key.and_then(|key| labels.get(key)).cloned());
            if is_port {
                values = ports(cx, object);
            }
            values.retain(Json::is_known);
            let item = |value| cx.value_item(CompletionKind::Name, value, object.title());
            items.extend(values.iter().map(item));
        }
    }
    first_of_each_label(items)
}

/// The labels that the selector being typed does not have yet.
pub(super) fn keys(cx: &CompletionContext) -> Vec<Completion> {
    let path = &cx.probe.path;
    let written = cx.object.at(path).unwrap_or(&Json::Null);
    let mut items = Vec::new();
    for selection in selections(cx).iter().filter(|selection| selection.labels_path == *path) {
        for (object, labels) in candidates(cx, selection) {
            for (key, _) in labels.entries().iter().filter(|(key, _)| written.get(key).is_none()) {
                let text = cx.bare_key(key);
                items.push(Completion::new(
                    CompletionKind::Key,
                    key.as_str(),
                    text,
                    object.title(),
                ));
            }
        }
    }
    first_of_each_label(items)
}

fn selections(cx: &CompletionContext) -> Vec<Selection> {
    cx.gvk().map(|gvk| references::selections(gvk, &cx.object)).unwrap_or_default()
}

/// The objects that the rest of the selector matches, each with its labels.
fn candidates<'a>(
    cx: &'a CompletionContext,
    selection: &Selection,
) -> Vec<(&'a CheckedObject, &'a Json)> {
    let mut requirements = selection.selector.requirements.clone();
    requirements.retain(|own| own.key != PROBE && own.values.iter().all(|value| value != PROBE));
    let selector = Selector { requirements, ..selection.selector.clone() };

    let analysis = cx.ide.analysis;
    let provider = &cx.probe.desired.instance.provider;
    let objects = analysis.objects.iter().map(AsRef::as_ref);
    objects
        .filter(|object| analysis.input.may_share_cluster(provider, &object.instance().provider))
        .filter_map(|object| Some((object, labels_for(&selector, object)?)))
        .filter(|(_, labels)| selector.may_match(labels))
        .collect()
}

/// A monitor takes only the names of ports.
fn ports(cx: &CompletionContext, object: &CheckedObject) -> Vec<Json> {
    let Some(gvk) = object.gvk() else { return Vec::new() };
    let takes_numbers = cx.gvk().is_some_and(|own| !own.kind.ends_with("Monitor"));
    let is_offered = |(path, port): &(FieldPath, Part)| {
        (takes_numbers || port.name().is_some()) && !object.desired.is_sensitive(path)
    };
    let ports = references::declared_parts(gvk, &object.prepared.object);
    ports.into_iter().filter(is_offered).map(|(_, port)| port.to_json()).collect()
}
