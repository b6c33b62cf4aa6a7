//! Judges whether a live object has reached what its spec asks for.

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

impl Health {
    fn ready(summary: impl Into<String>) -> Health {
        Health { status: HealthStatus::Ready, summary: summary.into() }
    }

    fn progressing(summary: impl Into<String>) -> Health {
        Health { status: HealthStatus::Progressing, summary: summary.into() }
    }

    fn failed(summary: impl Into<String>) -> Health {
        Health { status: HealthStatus::Failed, summary: summary.into() }
    }
}

/// Returns `None` for an object that has no notion of readiness.
pub fn assess(gvk: &Gvk, live: &Json) -> Option<Health> {
    let object = Field::root(live);
    if object.get("metadata.deletionTimestamp").is_set() {
        return Some(terminating(&object));
    }
    match (gvk.group.as_str(), gvk.kind.as_str()) {
        ("apps", "Deployment" | "StatefulSet" | "DaemonSet" | "ReplicaSet")
        | ("", "ReplicationController") => Some(rollout(&gvk.kind, &object)),
        ("batch", "Job") => Some(job(&object)),
        ("", "Pod") => Some(pod(&object)),
        ("", "PersistentVolumeClaim" | "PersistentVolume") => volume(&object),
        ("", "Service") if object.get("spec.type").is("LoadBalancer") => {
            Some(load_balancer(&object))
        }
        ("networking.k8s.io", "Ingress") => Some(load_balancer(&object)),
        _ => from_conditions(&object),
    }
}

/// Returns the controller's own words on why it cannot create pods. They may quote a secret.
pub fn why_no_pods(live: &Json) -> Option<&str> {
    true_condition(&Field::root(live), "ReplicaFailure")?.get("message").text()
}

fn terminating(object: &Field<'_>) -> Health {
    let finalizers: Vec<_> =
        object.select("metadata.finalizers.*").iter().filter_map(Field::text).collect();
    if finalizers.is_empty() {
        Health::progressing("being deleted")
    } else {
        Health::progressing(format!("being deleted, held by {}", finalizers.join(", ")))
    }
}

/// A workload is ready when `kubectl rollout status` would say so.
///
/// Mirrors `DeploymentStatusViewer.Status`, `DaemonSetStatusViewer.Status` and
/// `StatefulSetStatusViewer.Status` in `k8s.io/kubectl/pkg/polymorphichelpers`.
fn rollout(kind: &str, object: &Field<'_>) -> Health {
    let PodCounts { desired, updated, ready } = PodCounts::read(kind, object);
    let summary = format!("{ready}/{desired} ready");
    let is_updated = updated >= desired || object.get("spec.updateStrategy.type").is("OnDelete");

    if is_generation_unobserved(object) {
        Health::progressing(format!("{summary}, not yet seen by its controller"))
    } else if let Some(failure) = rollout_failure(object) {
        Health::failed(format!("{summary}, {}", reason(&failure)))
    } else if !is_updated {
        Health::progressing(format!("{summary}, {updated} updated"))
    } else if kind == "Deployment" && count(object, "status.replicas") > updated {
        Health::progressing(format!("{summary}, old pods remain"))
    } else if ready < desired {
        Health::progressing(summary)
    } else {
        Health::ready(summary)
    }
}

struct PodCounts {
    desired: i64,
    updated: i64,
    ready: i64,
}

impl PodCounts {
    fn read(kind: &str, object: &Field<'_>) -> PodCounts {
        let status = object.get("status");
        let replicas = object.get("spec.replicas").int().unwrap_or(1);
        match kind {
            "DaemonSet" => PodCounts {
                desired: count(&status, "desiredNumberScheduled"),
                updated: count(&status, "updatedNumberScheduled"),
                ready: count(&status, "numberAvailable"),
            },
            "Deployment" => PodCounts {
                desired: replicas,
                updated: count(&status, "updatedReplicas"),
                ready: count(&status, "availableReplicas"),
            },
            "StatefulSet" => {
                // The pods below the partition are meant to stay as they are.
                let partition = count(object, "spec.updateStrategy.rollingUpdate.partition");
                PodCounts {
                    desired: replicas,
                    updated: count(&status, "updatedReplicas").saturating_add(partition),
                    ready: count(&status, "readyReplicas"),
                }
            }
            _ => PodCounts {
                desired: replicas,
                updated: replicas,
                ready: count(&status, "readyReplicas"),
            },
        }
    }
}

fn rollout_failure<'a>(object: &Field<'a>) -> Option<Field<'a>> {
    true_condition(object, "ReplicaFailure").or_else(|| {
        condition(object, "Progressing")
            .filter(|progressing| progressing.get("reason").is("ProgressDeadlineExceeded"))
    })
}

fn job(object: &Field<'_>) -> Health {
    if let Some(failed) = true_condition(object, "Failed") {
        Health::failed(format!("failed, {}", reason(&failed)))
    } else if true_condition(object, "Complete").is_some() {
        Health::ready("complete")
    } else if object.get("spec.suspend").is_true() {
        Health::ready("suspended")
    } else {
        Health::progressing(format!("{} active", count(object, "status.active")))
    }
}

fn pod(object: &Field<'_>) -> Health {
    for statuses in ["status.initContainerStatuses", "status.containerStatuses"] {
        for status in object.get(statuses).items() {
            if let Some(reason) = status.get("state.waiting.reason").text()
                && is_failure_reason(reason)
            {
                return Health::failed(reason);
            }
        }
    }

    match object.get("status.phase").text().unwrap_or("Pending") {
        "Succeeded" => Health::ready("succeeded"),
        "Failed" => Health::failed("failed"),
        _ if true_condition(object, "Ready").is_some() => Health::ready("ready"),
        phase => Health::progressing(format!("{}, not ready", phase.to_lowercase())),
    }
}

/// Whether a container waits for a reason such as `CrashLoopBackOff` or `ErrImagePull`.
fn is_failure_reason(reason: &str) -> bool {
    reason.ends_with("BackOff") || reason.contains("Err") || reason.starts_with("Invalid")
}

fn volume(object: &Field<'_>) -> Option<Health> {
    let phase = object.get("status.phase").text()?;
    let status = match phase {
        "Pending" => HealthStatus::Progressing,
        "Lost" | "Failed" => HealthStatus::Failed,
        _ => HealthStatus::Ready,
    };
    Some(Health { status, summary: phase.to_lowercase() })
}

fn load_balancer(object: &Field<'_>) -> Health {
    let mut entries = object.get("status.loadBalancer.ingress").items();
    match entries.find_map(|entry| entry.get("ip").text().or(entry.get("hostname").text())) {
        Some(address) => Health::ready(address),
        None => Health::progressing("no address yet"),
    }
}

/// Judges any other kind by the condition types that controllers commonly use.
fn from_conditions(object: &Field<'_>) -> Option<Health> {
    if let Some(stalled) = true_condition(object, "Stalled") {
        return Some(Health::failed(format!("stalled, {}", reason(&stalled))));
    }

    let (name, readiness) = ["Ready", "Available", "Established", "Programmed"]
        .into_iter()
        .find_map(|name| Some((name.to_lowercase(), condition(object, name)?)))?;
    // Not every controller reports the generation that it has seen.
    if object.get("status.observedGeneration").is_set() && is_generation_unobserved(object) {
        Some(Health::progressing("not yet seen by its controller"))
    } else if is_true(&readiness) {
        Some(Health::ready(name))
    } else {
        Some(Health::progressing(format!("not {name}, {}", reason(&readiness))))
    }
}

fn is_generation_unobserved(object: &Field<'_>) -> bool {
    object.get("status.observedGeneration").int() < object.get("metadata.generation").int()
}

/// The server leaves out a count of zero.
fn count(parent: &Field<'_>, keys: &'static str) -> i64 {
    parent.get(keys).int().unwrap_or(0)
}

fn condition<'a>(object: &Field<'a>, name: &str) -> Option<Field<'a>> {
    object.get("status.conditions").items().find(|condition| condition.get("type").is(name))
}

fn true_condition<'a>(object: &Field<'a>, name: &str) -> Option<Field<'a>> {
    condition(object, name).filter(is_true)
}

fn is_true(condition: &Field<'_>) -> bool {
    condition.get("status").is("True")
}

/// A summary shows a condition's reason and never its message, which may quote a secret.
fn reason<'a>(condition: &Field<'a>) -> &'a str {
    condition.get("reason").text().unwrap_or("no reason given")
}
