//! What refers to what. Checks, completion, navigation and renaming all use this one model.
//!
//! An object refers to another by its name ([`Reference`]) or by its labels ([`Selection`]), and
//! may also name a [`Part`] of it. An [`Outline`] is all that such a reference can see of the other
//! object.

mod guesses;
mod kinds;
mod local;
mod names;
mod outline;
mod products;
pub mod rbac;
mod selections;
mod selector;

use std::fmt;

use smol_str::SmolStr;

pub use self::guesses::guesses;
pub use self::kinds::{confusable_kind, is_cluster_scoped};
pub use self::local::{LocalReference, local_references, volumes};
pub use self::names::{Reference, find};
pub use self::outline::{DATA_FIELDS, Outline, declared_parts, labels_path};
pub use self::products::{Product, products};
pub use self::selections::{Selection, selections};
pub use self::selector::{Requirement, Selectable, Selector};
use crate::field::Field;
use crate::identity::Gvk;
use crate::json::Json;
use crate::path::FieldPath;

/// How much an object needs what it refers to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    Required,
    /// The object works without the other, but loses something if the other goes away.
    Expected,
    /// The reference says that the other object may be missing.
    Optional,
}

/// Something inside an object that a field can name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Part {
    /// A key of a Secret or a ConfigMap.
    Key(SmolStr),
    PortName(SmolStr),
    PortNumber(i64),
    /// A listener of a Gateway.
    Listener(SmolStr),
    Volume(SmolStr),
}

impl Part {
    /// Reads a field that holds a port's name or number.
    fn port_in(field: &Field<'_>) -> Option<Part> {
        match field.int().or_else(|| field.text()?.parse().ok()) {
            Some(0) => None,
            Some(number) => Some(Part::PortNumber(number)),
            None => Some(Part::PortName(field.text()?.into())),
        }
    }

    /// Like [`Self::port_in`], with the field's path.
    fn port(field: &Field<'_>) -> Option<(FieldPath, Part)> {
        Part::port_in(field).map(|port| (field.path(), port))
    }

    /// Returns `None` for a port's number.
    pub fn name(&self) -> Option<&SmolStr> {
        match self {
            Part::Key(name) | Part::PortName(name) | Part::Listener(name) | Part::Volume(name) => {
                Some(name)
            }
            Part::PortNumber(_) => None,
        }
    }

    /// Returns what a field holds to name the part.
    pub fn to_json(&self) -> Json {
        match self {
            Part::PortNumber(number) => Json::Int(*number),
            _ => self.name().cloned().map_or(Json::Null, Json::String),
        }
    }

    /// Whether one could be written in place of the other.
    pub fn is_like(&self, other: &Part) -> bool {
        std::mem::discriminant(self) == std::mem::discriminant(other)
    }
}

/// A part prints as `key "password"` or `port 80`.
impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let noun = match self {
            Part::Key(_) => "key",
            Part::PortName(_) | Part::PortNumber(_) => "port",
            Part::Listener(_) => "listener",
            Part::Volume(_) => "volume",
        };
        write!(f, "{noun} {}", self.to_json())
    }
}

/// Returns where a built-in kind holds a pod's spec, as keys joined by dots.
pub fn pod_spec_path(gvk: &Gvk) -> Option<&'static str> {
    match (gvk.group.as_str(), gvk.kind.as_str()) {
        ("", "Pod") => Some("spec"),
        ("", "PodTemplate") => Some("template.spec"),
        ("batch", "CronJob") => Some("spec.jobTemplate.spec.template.spec"),
        ("", "ReplicationController")
        | ("batch", "Job")
        | ("apps", "Deployment" | "StatefulSet" | "DaemonSet" | "ReplicaSet") => {
            Some("spec.template.spec")
        }
        _ => None,
    }
}

/// Like [`pod_spec_path`], and also finds the pod of a custom kind that is shaped like a
/// Deployment, such as an Argo Rollout.
fn any_pod_spec_path(gvk: &Gvk, object: &Json) -> Option<&'static str> {
    pod_spec_path(gvk)
        .or_else(|| object.at_dotted("spec.template.spec.containers").map(|_| "spec.template.spec"))
}

fn containers<'a>(pod_spec: &Field<'a>) -> impl Iterator<Item = Field<'a>> + use<'a> {
    pod_spec.get("initContainers").items().chain(pod_spec.get("containers").items())
}
