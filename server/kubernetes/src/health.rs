//! Whether a live object has reached what its spec asks for.

use crate::field::Field;
use crate::identity::Gvk;
use crate::json::Json;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Health {
    pub status: HealthStatus,
    /// A few words, such as `1/3 ready`.
    pub summary: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HealthStatus {
    Ready,
    Progressing,
    Failed,
}

/// `None` for an object that has no notion of readiness.
pub fn assess(gvk: &Gvk, live: &Json) -> Option<Health> {
    let object = Field::root(live);
    if object.get("metadata.deletionTimestamp").is_set() {
        let finalizers: Vec<_> =
            object.select("metadata.finalizers.*").iter().filter_map(Field::text).collect();
        let held = if finalizers.is_empty() {
            String::new()
        } else {
            format!(", held by {}", finalizers.join(", "))
        };
        return Some(health(HealthStatus::Progressing, format!("being deleted{held}")));
    }
    match (gvk.group.as_str(), gvk.kind.as_str()) {
        ("apps", "Deployment" | "StatefulSet" | "DaemonSet" | "ReplicaSet")
        | ("", "ReplicationController") => Some(rollout(&gvk.kind, &object)),
        ("batch", "Job") => Some(job(&object)),
        ("", "Pod") => Some(pod(&object)),
        ("", "PersistentVolumeClaim" | "PersistentVolume") => phase(&object),
        ("", "Service") if object.get("spec.type").is("LoadBalancer") => {
            Some(load_balancer(&object))
        }
        ("networking.k8s.io", "Ingress") => Some(load_balancer(&object)),
        _ => by_conditions(&object),
    }
}

fn health(state: HealthStatus, summary: impl Into<String>) -> Health {
    Health { status: state, summary: summary.into() }
}

/// Ready as `kubectl rollout status` has it.
fn rollout(kind: &str, object: &Field<'_>) -> Health {
    let status = object.get("status");
    let count = |key| status.get(key).int().unwrap_or(0);
    let replicas = object.get("spec.replicas").int().unwrap_or(1);
    let (wanted, updated, ready) = match kind {
        "DaemonSet" => (
            count("desiredNumberScheduled"),
            count("updatedNumberScheduled"),
            count("numberAvailable"),
        ),
        "Deployment" => (replicas, count("updatedReplicas"), count("availableReplicas")),
        "StatefulSet" => {
            let held_back =
                object.get("spec.updateStrategy.rollingUpdate.partition").int().unwrap_or(0);
            (replicas, count("updatedReplicas").saturating_add(held_back), count("readyReplicas"))
        }
        _ => (replicas, replicas, count("readyReplicas")),
    };
    let tally = format!("{ready}/{wanted} ready");
    let stalled = condition(object, "Progressing")
        .filter(|found| found.get("reason").is("ProgressDeadlineExceeded"));
    let failure = condition(object, "ReplicaFailure").filter(is_true).or(stalled);
    let is_updated = updated >= wanted || object.get("spec.updateStrategy.type").is("OnDelete");
    if is_unobserved(object) {
        health(HealthStatus::Progressing, format!("{tally}, not yet seen by its controller"))
    } else if let Some(failure) = failure {
        health(HealthStatus::Failed, format!("{tally}, {}", reason(&failure)))
    } else if !is_updated {
        health(HealthStatus::Progressing, format!("{tally}, {updated} updated"))
    } else if kind == "Deployment" && count("replicas") > updated {
        health(HealthStatus::Progressing, format!("{tally}, old pods remain"))
    } else {
        health(if ready >= wanted { HealthStatus::Ready } else { HealthStatus::Progressing }, tally)
    }
}

fn is_unobserved(object: &Field<'_>) -> bool {
    object.get("status.observedGeneration").int() < object.get("metadata.generation").int()
}

fn job(object: &Field<'_>) -> Health {
    let holding = |name| condition(object, name).filter(is_true);
    if let Some(failed) = holding("Failed") {
        health(HealthStatus::Failed, format!("failed, {}", reason(&failed)))
    } else if holding("Complete").is_some() {
        health(HealthStatus::Ready, "complete")
    } else if object.get("spec.suspend").is_true() {
        health(HealthStatus::Ready, "suspended")
    } else {
        health(
            HealthStatus::Progressing,
            format!("{} active", object.get("status.active").int().unwrap_or(0)),
        )
    }
}

fn pod(object: &Field<'_>) -> Health {
    let waits = [
        "status.initContainerStatuses.*.state.waiting.reason",
        "status.containerStatuses.*.state.waiting.reason",
    ];
    let is_fault =
        |why: &&str| why.ends_with("BackOff") || why.contains("Err") || why.starts_with("Invalid");
    if let Some(why) = waits
        .iter()
        .flat_map(|path| object.select(path))
        .filter_map(|why| why.text())
        .find(is_fault)
    {
        return health(HealthStatus::Failed, why);
    }
    match object.get("status.phase").text().unwrap_or("Pending") {
        "Succeeded" => health(HealthStatus::Ready, "succeeded"),
        "Failed" => health(HealthStatus::Failed, "failed"),
        _ if condition(object, "Ready").is_some_and(|ready| is_true(&ready)) => {
            health(HealthStatus::Ready, "ready")
        }
        phase => health(HealthStatus::Progressing, format!("{}, not ready", phase.to_lowercase())),
    }
}

fn phase(object: &Field<'_>) -> Option<Health> {
    let phase = object.get("status.phase").text()?;
    let state = match phase {
        "Pending" => HealthStatus::Progressing,
        "Lost" | "Failed" => HealthStatus::Failed,
        _ => HealthStatus::Ready,
    };
    Some(health(state, phase.to_lowercase()))
}

fn load_balancer(object: &Field<'_>) -> Health {
    let given = |entry: Field<'_>| {
        entry.get("ip").text().or(entry.get("hostname").text()).map(str::to_owned)
    };
    match object.get("status.loadBalancer.ingress").items().find_map(given) {
        Some(address) => health(HealthStatus::Ready, address),
        None => health(HealthStatus::Progressing, "no address yet"),
    }
}

fn by_conditions(object: &Field<'_>) -> Option<Health> {
    if let Some(stalled) = condition(object, "Stalled").filter(is_true) {
        return Some(health(HealthStatus::Failed, format!("stalled, {}", reason(&stalled))));
    }
    let (name, found) = ["Ready", "Available", "Established", "Programmed"]
        .into_iter()
        .find_map(|name| Some((name.to_lowercase(), condition(object, name)?)))?;
    Some(if object.get("status.observedGeneration").is_set() && is_unobserved(object) {
        health(HealthStatus::Progressing, "not yet seen by its controller")
    } else if is_true(&found) {
        health(HealthStatus::Ready, name)
    } else {
        health(HealthStatus::Progressing, format!("not {name}, {}", reason(&found)))
    })
}

fn condition<'a>(object: &Field<'a>, name: &str) -> Option<Field<'a>> {
    object.get("status.conditions").items().find(|condition| condition.get("type").is(name))
}

fn is_true(condition: &Field<'_>) -> bool {
    condition.get("status").is("True")
}

/// The reason and not the message, which is free text and may quote a secret.
fn reason<'a>(condition: &Field<'a>) -> &'a str {
    condition.get("reason").text().unwrap_or("no reason given")
}
