//! Finds the fields by which a pod names its own ports and volumes.

use super::outline::visit_ports;
use super::{Part, any_pod_spec_path, containers};
use crate::field::Field;
use crate::identity::Gvk;
use crate::json::Json;
use crate::path::FieldPath;

const HANDLERS: [&str; 5] =
    ["livenessProbe", "readinessProbe", "startupProbe", "lifecycle.postStart", "lifecycle.preStop"];

/// A field that names a part of its own object.
#[derive(Clone, Debug)]
pub struct LocalReference {
    pub path: FieldPath,
    pub part: Part,
    /// The parts that the field could name, each with the field that declares it.
    pub candidates: Vec<(FieldPath, Part)>,
    pub has_all_candidates: bool,
}

impl LocalReference {
    pub fn may_resolve(&self) -> bool {
        !self.has_all_candidates || self.candidates.iter().any(|(_, part)| *part == self.part)
    }
}

pub fn local_references(gvk: &Gvk, object: &Json) -> Vec<LocalReference> {
    let mut references = Vec::new();
    let root = Field::root(object);
    match any_pod_spec_path(gvk, object) {
        Some(path) => add_pod(&root, &root.get(path), &mut references),
        None if gvk.group.contains('.') => add_nested_pods(&root, &root, &mut references),
        None => {}
    }
    references
}

/// A custom resource may hold a pod's spec anywhere. Its operator may add to it.
fn add_nested_pods(root: &Field<'_>, field: &Field<'_>, references: &mut Vec<LocalReference>) {
    if field.value.get("containers").is_none() {
        for child in field.entries().map(|(_, member)| member).chain(field.items()) {
            add_nested_pods(root, &child, references);
        }
        return;
    }
    let first = references.len();
    add_pod(root, field, references);
    for reference in &mut references[first..] {
        reference.has_all_candidates = false;
    }
}

fn add_pod(root: &Field<'_>, spec: &Field<'_>, references: &mut Vec<LocalReference>) {
    for container in containers(spec) {
        for handler in HANDLERS.iter().flat_map(|handler| container.select(handler)) {
            let ports = [handler.get("httpGet.port"), handler.get("tcpSocket.port")];
            references.extend(ports.iter().filter_map(|port| to_port(&container, port)));
        }
        for pattern in ["volumeMounts.*.name", "volumeDevices.*.name"] {
            let mounts = container.select(pattern);
            references.extend(mounts.iter().filter_map(|name| to_volume(root, spec, name)));
        }
    }
}

/// The kubelet looks for a name only among the container's own ports. A number needs no declaration.
///
/// Mirrors `ResolveContainerPort` in `pkg/probe/util.go`.
fn to_port(container: &Field<'_>, field: &Field<'_>) -> Option<LocalReference> {
    let (path, part) = Part::port(field).filter(|(_, part)| part.name().is_some())?;
    let mut candidates = Vec::new();
    let has_all_candidates =
        visit_ports(&container.get("ports"), "containerPort", &mut |field, part| {
            candidates.push((field.path(), part));
        });
    Some(LocalReference { path, part, candidates, has_all_candidates })
}

fn to_volume(root: &Field<'_>, spec: &Field<'_>, field: &Field<'_>) -> Option<LocalReference> {
    let part = Part::Volume(field.value.as_str()?.into());
    let (candidates, has_all_candidates) = declared_volumes(root, spec);
    Some(LocalReference { path: field.path(), part, candidates, has_all_candidates })
}

/// Lists the volumes of an object's pod, each with the field that names it.
pub fn volumes(gvk: &Gvk, object: &Json) -> Vec<(FieldPath, Part)> {
    let root = Field::root(object);
    let Some(spec) = any_pod_spec_path(gvk, object) else { return Vec::new() };
    declared_volumes(&root, &root.get(spec)).0
}

/// The flag says whether all volumes are known.
fn declared_volumes(root: &Field<'_>, spec: &Field<'_>) -> (Vec<(FieldPath, Part)>, bool) {
    let mut are_all_known = true;
    let mut volumes = Vec::new();
    for (list, name_key) in
        [(spec.get("volumes"), "name"), (root.get("spec.volumeClaimTemplates"), "metadata.name")]
    {
        are_all_known &= !list.is_unknown();
        for name in list.items().map(|item| item.get(name_key)) {
            are_all_known &= !name.is_unknown();
            volumes.extend(name.text().map(|text| (name.path(), Part::Volume(text.into()))));
        }
    }
    (volumes, are_all_known)
}
