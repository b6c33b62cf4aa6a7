//! Whether a live object has reached what its spec asks for.

use crate::field::Field;
use crate::identity::Gvk;
use crate::node::Node;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Health {
    pub state: State,
    /// A few words, such as `1/3 ready`.
    pub summary: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Ready,
    Progressing,
    Failed,
}

/// `None` for an object that has no notion of readiness.
pub fn of(gvk: &Gvk, live: &Node) -> Option<Health> {
    let object = Field::root(live);
    if object.get("metadata.deletionTimestamp").is_set() {
        let finalizers: Vec<_> =
            object.each("metadata.finalizers.*").iter().filter_map(Field::text).collect();
        let held = if finalizers.is_empty() {
            String::new()
        } else {
            format!(", held by {}", finalizers.join(", "))
        };
        return Some(health(State::Progressing, format!("being deleted{held}")));
    }
    match (gvk.group.as_str(), gvk.kind.as_str()) {
        ("apps", "Deployment" | "StatefulSet" | "DaemonSet" | "ReplicaSet")
        | ("", "ReplicationController") => Some(rollout(&gvk.kind, &object)),
        ("batch", "Job") => Some(job(&object)),
        ("", "Pod") => Some(pod(&object)),
        ("", "PersistentVolumeClaim" | "PersistentVolume") => phase(&object),
        ("", "Service") if object.get("spec.type").is("LoadBalancer") => Some(address(&object)),
        ("networking.k8s.io", "Ingress") => Some(address(&object)),
        _ => by_conditions(&object),
    }
}

fn health(state: State, summary: impl Into<String>) -> Health {
    Health { state, summary: summary.into() }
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
    let failure = condition(object, "ReplicaFailure").filter(holds).or(stalled);
    let is_updated = updated >= wanted || object.get("spec.updateStrategy.type").is("OnDelete");
    if is_unobserved(object) {
        health(State::Progressing, format!("{tally}, not yet seen by its controller"))
    } else if let Some(failure) = failure {
        health(State::Failed, format!("{tally}, {}", reason(&failure)))
    } else if !is_updated {
        health(State::Progressing, format!("{tally}, {updated} updated"))
    } else if kind == "Deployment" && count("replicas") > updated {
        health(State::Progressing, format!("{tally}, old pods remain"))
    } else {
        health(if ready >= wanted { State::Ready } else { State::Progressing }, tally)
    }
}

fn is_unobserved(object: &Field<'_>) -> bool {
    object.get("status.observedGeneration").int() < object.get("metadata.generation").int()
}

fn job(object: &Field<'_>) -> Health {
    let holding = |name| condition(object, name).filter(holds);
    if let Some(failed) = holding("Failed") {
        health(State::Failed, format!("failed, {}", reason(&failed)))
    } else if holding("Complete").is_some() {
        health(State::Ready, "complete")
    } else if object.get("spec.suspend").is_true() {
        health(State::Ready, "suspended")
    } else {
        health(
            State::Progressing,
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
    if let Some(why) =
        waits.iter().flat_map(|path| object.each(path)).filter_map(|why| why.text()).find(is_fault)
    {
        return health(State::Failed, why);
    }
    match object.get("status.phase").text().unwrap_or("Pending") {
        "Succeeded" => health(State::Ready, "succeeded"),
        "Failed" => health(State::Failed, "failed"),
        _ if condition(object, "Ready").is_some_and(|ready| holds(&ready)) => {
            health(State::Ready, "ready")
        }
        phase => health(State::Progressing, format!("{}, not ready", phase.to_lowercase())),
    }
}

fn phase(object: &Field<'_>) -> Option<Health> {
    let phase = object.get("status.phase").text()?;
    let state = match phase {
        "Pending" => State::Progressing,
        "Lost" | "Failed" => State::Failed,
        _ => State::Ready,
    };
    Some(health(state, phase.to_lowercase()))
}

fn address(object: &Field<'_>) -> Health {
    let given = |entry: Field<'_>| {
        entry.get("ip").text().or(entry.get("hostname").text()).map(str::to_owned)
    };
    match object.get("status.loadBalancer.ingress").items().find_map(given) {
        Some(address) => health(State::Ready, address),
        None => health(State::Progressing, "no address yet"),
    }
}

fn by_conditions(object: &Field<'_>) -> Option<Health> {
    if let Some(stalled) = condition(object, "Stalled").filter(holds) {
        return Some(health(State::Failed, format!("stalled, {}", reason(&stalled))));
    }
    let (name, found) = ["Ready", "Available", "Established", "Programmed"]
        .into_iter()
        .find_map(|name| Some((name.to_lowercase(), condition(object, name)?)))?;
    Some(if object.get("status.observedGeneration").is_set() && is_unobserved(object) {
        health(State::Progressing, "not yet seen by its controller")
    } else if holds(&found) {
        health(State::Ready, name)
    } else {
        health(State::Progressing, format!("not {name}, {}", reason(&found)))
    })
}

fn condition<'a>(object: &Field<'a>, name: &str) -> Option<Field<'a>> {
    object.get("status.conditions").items().find(|condition| condition.get("type").is(name))
}

fn holds(condition: &Field<'_>) -> bool {
    condition.get("status").is("True")
}

/// The reason and not the message, which is free text and may quote a secret.
fn reason<'a>(condition: &Field<'a>) -> &'a str {
    condition.get("reason").text().unwrap_or("no reason given")
}
