//! What references can see of an object: its keys, ports and listeners, and its pods' labels.

use super::selector::Selectable;
use super::{Part, any_pod_spec_path, containers};
use crate::field::Field;
use crate::identity::Gvk;
use crate::json::Json;
use crate::path::FieldPath;

/// The maps of a ConfigMap or a Secret whose keys another object can name.
pub const DATA_FIELDS: [&str; 3] = ["data", "binaryData", "stringData"];

/// It holds none of a Secret's or a ConfigMap's data.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outline {
    pub parts: Vec<Part>,
    /// If this is false, the object may have more parts than those that are known.
    pub has_all_parts: bool,
    /// The labels that a selector sees: those of a workload's pods, or a Service's own.
    pub labels: Option<(Selectable, Json)>,
}

impl Outline {
    pub fn of(gvk: &Gvk, object: &Json) -> Outline {
        let mut parts = Vec::new();
        let has_all_parts = visit_parts(gvk, object, &mut |_, part| parts.push(part));
        let labels = labels_path(gvk, object)
            .map(|(selectable, path)| (selectable, Field::root(object).get(path).value.clone()));
        Outline { parts, has_all_parts, labels }
    }

    pub fn has(&self, part: &Part) -> bool {
        self.parts.contains(part)
    }

    pub fn may_have(&self, part: &Part) -> bool {
        !self.has_all_parts || self.has(part)
    }

    pub fn is_known(&self) -> bool {
        self.has_all_parts && self.labels.as_ref().is_none_or(|(_, labels)| labels.is_known())
    }

    /// Lists the parts that could be written in place of this one.
    pub fn parts_like<'a>(&'a self, part: &Part) -> impl Iterator<Item = &'a Part> {
        self.parts.iter().filter(|other| other.is_like(part))
    }
}

/// Lists the parts that other objects can name, each with the field that declares it.
pub fn declared_parts(gvk: &Gvk, object: &Json) -> Vec<(FieldPath, Part)> {
    let mut parts = Vec::new();
    visit_parts(gvk, object, &mut |field, part| parts.push((field.path(), part)));
    parts
}

/// Returns where the labels are that a selector sees, as keys joined by dots.
pub fn labels_path(gvk: &Gvk, object: &Json) -> Option<(Selectable, &'static str)> {
    if gvk.is("", "Service") {
        return Some((Selectable::Services, "metadata.labels"));
    }
    let path = match any_pod_spec_path(gvk, object)? {
        "spec" => "metadata.labels",
        "spec.template.spec" => "spec.template.metadata.labels",
        "spec.jobTemplate.spec.template.spec" => "spec.jobTemplate.spec.template.metadata.labels",
        // A PodTemplate runs no pod.
        _ => return None,
    };
    Some((Selectable::Pods, path))
}

type Visit<'a> = &'a mut dyn FnMut(&Field<'_>, Part);

/// Returns whether all parts are known.
fn visit_parts(gvk: &Gvk, object: &Json, visit: Visit<'_>) -> bool {
    let root = Field::root(object);
    match (gvk.group.as_str(), gvk.kind.as_str()) {
        ("", "ConfigMap" | "Secret") => visit_keys(&root, visit),
        ("", "Service") => {
            // An external name passes on any port.
            let is_external = root.get("spec.type").is("ExternalName");
            visit_ports(&root.get("spec.ports"), "port", visit) && !is_external
        }
        ("gateway.networking.k8s.io", "Gateway") => {
            visit_ports(&root.get("spec.listeners"), "port", &mut |field, part| match part {
                Part::PortName(name) => visit(field, Part::Listener(name)),
                number => visit(field, number),
            })
        }
        _ => {
            let Some(path) = any_pod_spec_path(gvk, object) else { return true };
            let spec = root.get(path);
            let mut is_known =
                !spec.get("containers").is_unknown() && !spec.get("initContainers").is_unknown();
            for container in containers(&spec) {
                is_known &= visit_ports(&container.get("ports"), "containerPort", visit);
            }
            is_known
        }
    }
}

fn visit_keys(object: &Field<'_>, visit: Visit<'_>) -> bool {
    let mut is_known = true;
    for map in DATA_FIELDS.map(|name| object.get(name)) {
        is_known &= !map.is_unknown() && !map.value.is_open();
        for (key, field) in map.entries() {
            visit(&field, Part::Key(key.clone()));
        }
    }
    is_known
}

pub(super) fn visit_ports(ports: &Field<'_>, number_key: &str, visit: Visit<'_>) -> bool {
    let mut is_known = !ports.is_unknown();
    for port in ports.items() {
        let (name, number) = (port.key("name"), port.key(number_key));
        is_known &= !name.is_unknown() && !number.is_unknown();
        if let Some(text) = name.text() {
            visit(&name, Part::PortName(text.into()));
        }
        if let Some(part @ Part::PortNumber(_)) = Part::port_in(&number) {
            visit(&number, part);
        }
    }
    is_known
}
