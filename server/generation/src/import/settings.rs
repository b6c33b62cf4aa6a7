//! The arguments that an imported resource needs beside its object, each with the comment that says
//! why it is there and when to remove it.

use std::collections::BTreeSet;

use kubetf_hcl::write;
use kubetf_kubernetes::{Field, FieldPath, Json, ownership};
use kubetf_provider::typed::from_object::TypedResource;

use crate::resource::{Form, Resource, Source};
use crate::write::block;

/// The server gives this manager all fields of an object that has no managers.
const UNKNOWN_MANAGER: &str = "before-first-apply";

pub(super) fn of(resource: &Resource) -> Vec<String> {
    let source = &resource.source;
    let Some(live) = &source.live else { return Vec::new() };
    match &resource.form {
        Form::Typed(typed) => {
            no_wait(source, live).into_iter().chain(lifecycle(source, typed)).collect()
        }
        Form::Manifest(_) => Vec::from_iter(force_conflicts(source, live)),
    }
}

/// The update that follows an import waits for the workload, and fails if that is never ready.
fn no_wait(source: &Source, live: &Json) -> Option<String> {
    let object = Field::root(live);
    let count = |path| object.get(path).int().unwrap_or(0);
    let is_observed = count("status.observedGeneration") >= count("metadata.generation");
    let (argument, is_done) = match source.gvk.kind.as_str() {
        "Deployment" | "StatefulSet" => {
            let counts = ["status.readyReplicas", "status.updatedReplicas"];
            (
                "wait_for_rollout",
                is_observed && counts.iter().all(|path| count(path) >= count("spec.replicas")),
            )
        }
        "DaemonSet" => (
            "wait_for_rollout",
            is_observed && count("status.numberReady") >= count("status.desiredNumberScheduled"),
        ),
        "Job" => ("wait_for_completion", object.get("status.completionTime").is_set()),
        _ => return None,
    };
    let state = if source.gvk.kind == "Job" { "complete" } else { "ready" };
    (!is_done).then(|| {
        format!(
            "# It was not {state} at the import, so apply would wait in vain.\n{argument} = false"
        )
    })
}

fn lifecycle(source: &Source, typed: &TypedResource) -> Option<String> {
    if typed.ignore_changes.is_empty() {
        return None;
    }
    let comment = match source.gvk.kind.as_str() {
        "DaemonSet" | "Deployment" | "StatefulSet" => {
            "# The live object leaves these unset, and setting them would restart its pods. Remove them\n\
             # with your first change to `spec`, or that apply sends false for them."
        }
        _ => "# The live object leaves these unset, and setting them would replace it.",
    };
    let entries = typed.ignore_changes.iter().map(|path| format!("{path},"));
    let list = write::bracketed("ignore_changes = [", entries, "]");
    Some(block("lifecycle", [comment.to_owned(), list]))
}

/// An import takes no ownership, so a change to a field conflicts with whoever set it.
fn force_conflicts(source: &Source, live: &Json) -> Option<String> {
    let top = source.chosen.entries().iter().map(|(key, _)| key.as_str());
    let content = top.filter(|key| !matches!(*key, "apiVersion" | "kind" | "metadata"));
    let mut paths: Vec<_> = content.map(|key| FieldPath::default().key(key)).collect();
    for map in ["metadata.labels", "metadata.annotations"].map(FieldPath::from_dotted) {
        let keys = source.chosen.at(&map).map_or(&[][..], Json::entries);
        paths.extend(keys.iter().map(|(key, _)| map.key(key.clone())));
    }
    if paths.is_empty() {
        return None;
    }

    let managers = paths.iter().flat_map(|path| ownership::managers(live, path));
    // A manager's name may hold anything, and here it goes into a comment.
    let names: BTreeSet<_> =
        managers.map(|manager| manager.name.escape_debug().to_string()).collect();
    let names =
        if names.is_empty() { UNKNOWN_MANAGER.into() } else { Vec::from_iter(names).join(", ") };
    let lines = [
        format!("# A change would conflict with the fields' earlier managers: {names}."),
        "# Remove this block once `kubectl get --show-managed-fields` no longer lists them.".into(),
        "force_conflicts = true".into(),
    ];
    Some(block("field_manager", lines))
}
