//! The hover on a `resource` line: how an object stands with its cluster, the state and the plan.

use kubetf_analysis::CheckedObject;

use crate::context::{BoundCluster, IdeContext};
use crate::markdown::{self, code};
use crate::redaction::without_secrets;
use crate::status;

const MAX_EVENTS: usize = 3;

pub(super) fn summary(ide: IdeContext, object: &CheckedObject, show_address: bool) -> String {
    let mut title = format!("**{}**", markdown::line(&object.label()));
    if let Some(gvk) = object.gvk() {
        title += &format!(" ({})", markdown::line(&gvk.api_version()));
    }
    if show_address {
        title += &format!(", {}", code(&object.address().to_string()));
    }

    let cluster = ide.cluster(&object.instance().provider);
    let mut facts = Vec::new();
    if let Some(BoundCluster { name, connection, .. }) = cluster {
        facts.push(format!("Cluster: {} ({})", code(name), code(&connection.server)));
    }
    facts.push(format!("State: {}", status::sync_status(ide, object)));
    if let Some(readiness) = status::readiness(object) {
        facts.push(format!("Readiness: {}", markdown::line(&readiness)));
    }
    if let Some(action) = (ide.planned_action)(object.address()) {
        facts.push(format!("Plan: {action}"));
    }
    if let Some(reason) = object.schema_skip() {
        facts.push(format!("Not checked: {}", markdown::line(reason)));
    }
    if let Some(cluster) = cluster {
        facts.extend(warning_events(cluster, object));
    }

    format!("{title}\n\n{}", markdown::bullets(&facts))
}

fn warning_events(cluster: BoundCluster, object: &CheckedObject) -> Vec<String> {
    let Some(object_ref) = &object.object_ref else { return Vec::new() };
    let Some(events) = cluster.snapshot.events.get(object_ref) else { return Vec::new() };

    let mut lines = Vec::new();
    for event in events.iter().take(MAX_EVENTS) {
        let text = format!("{} at {}: {}", event.reason, event.time, event.message);
        lines.push(format!("Warning {}", markdown::line(&without_secrets(object, &text))));
    }
    lines
}
