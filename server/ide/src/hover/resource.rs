//! The hover on a `resource` line: how an object stands with its cluster, the state and the plan.

use kubetf_analysis::CheckedObject;
use kubetf_chart::Metadata;
use kubetf_provider::helm::Release;

use crate::context::{BoundCluster, IdeContext};
use crate::markdown::{self, code};
use crate::redaction::without_secrets;
use crate::status;

const MAX_EVENTS: usize = 3;
const MAX_RENDERED_OBJECTS: usize = 10;

pub(super) fn summary(ide: IdeContext, object: &CheckedObject, show_address: bool) -> String {
    let mut title = format!("**{}**", markdown::line(&object.title()));
    if let Some(gvk) = object.gvk().filter(|_| !object.is_release()) {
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
        let name = if object.is_release() { "Installed" } else { "Readiness" };
        facts.push(format!("{name}: {}", markdown::line(&readiness)));
    }
    if let Some(action) = (ide.planned_action)(object.address()) {
        facts.push(format!("Plan: {action}"));
    }
    if let Some(release) = &object.release {
        facts.extend(release_facts(ide, object, release));
    } else if let Some(reason) = object.schema_skip() {
        facts.push(format!("Not checked: {}", markdown::line(reason)));
    }
    if let Some(cluster) = cluster {
        facts.extend(warning_events(cluster, object));
    }

    format!("{title}\n\n{}", markdown::bullets(&facts))
}

/// Names the chart and the objects. Those that are not in sync come first.
fn release_facts(ide: IdeContext, object: &CheckedObject, release: &Release) -> Vec<String> {
    let mut facts = Vec::new();
    if let Some(chart) = release.chart.exact() {
        let Metadata { name, version, .. } = &chart.metadata;
        facts.push(format!("Chart: {}", markdown::line(&format!("{name} {version}"))));
    }
    if let Some(why) = release.why_objects_are_unknown() {
        facts.push(format!("Not rendered: {}", markdown::line(&why.replace('`', ""))));
    }

    let has_cluster = ide.cluster(&object.instance().provider).is_some();
    let objects = ide.analysis.rendered_objects(object.address()).iter();
    let mut objects: Vec<_> =
        objects.map(|object| (object, status::sync_status(ide, object))).collect();
    objects.sort_by_key(|(_, status)| *status == status::IN_SYNC);
    for (object, status) in objects.iter().take(MAX_RENDERED_OBJECTS) {
        let title = markdown::line(&object.title());
        facts.push(if has_cluster { format!("{title}: {status}") } else { title });
    }
    if objects.len() > MAX_RENDERED_OBJECTS {
        facts.push(format!("And {} more", objects.len() - MAX_RENDERED_OBJECTS));
    }
    facts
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
