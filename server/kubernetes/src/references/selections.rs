//! Finds the fields by which an object selects pods or Services.

use smol_str::SmolStr;

use super::selector::{Requirement, Selectable, Selector, label_value};
use super::{Need, Part};
use crate::field::Field;
use crate::identity::Gvk;
use crate::json::Json;
use crate::path::FieldPath;

/// The API server gives every namespace this label.
const NAMESPACE_LABEL: &str = "kubernetes.io/metadata.name";

/// A selector in an object.
#[derive(Clone, Debug, PartialEq)]
pub struct Selection {
    pub path: FieldPath,
    /// The map of labels that must be equal, which is `path` itself in a Service.
    pub labels_path: FieldPath,
    pub selector: Selector,
    /// Where each of the selector's requirements is written.
    pub requirement_paths: Vec<FieldPath>,
    /// If this is false, the selector may have more requirements, or other namespaces.
    pub is_known: bool,
    /// The ports of the selected objects that are used, each with the field that names it.
    pub ports: Vec<(FieldPath, Part)>,
    pub need: Need,
}

pub fn selections(gvk: &Gvk, object: &Json) -> Vec<Selection> {
    let object = Field::root(object);
    match (gvk.group.as_str(), gvk.kind.as_str()) {
        ("", "Service") => Vec::from_iter(of_service(&object)),
        ("policy", "PodDisruptionBudget") => {
            Vec::from_iter(Selection::new(&object, &object.get("spec.selector")))
        }
        ("networking.k8s.io", "NetworkPolicy") => of_network_policy(&object),
        ("monitoring.coreos.com", "PodMonitor") => {
            Vec::from_iter(of_monitor(&object, Selectable::Pods, "spec.podMetricsEndpoints.*.port"))
        }
        ("monitoring.coreos.com", "ServiceMonitor") => {
            Vec::from_iter(of_monitor(&object, Selectable::Services, "spec.endpoints.*.port"))
        }
        _ => Vec::new(),
    }
}

fn of_service(service: &Field<'_>) -> Option<Selection> {
    if service.get("spec.type").is("ExternalName") {
        return None;
    }
    let labels = service.get("spec.selector");
    let mut selection = Selection::of_labels(service, &labels, &labels)?;
    for port in service.get("spec.ports").items() {
        let target = port.get("targetPort");
        let is_default = target.is_unset() || target.int() == Some(0);
        selection.ports.extend(Part::port(&if is_default { port.get("port") } else { target }));
    }
    Some(selection)
}

fn of_network_policy(policy: &Field<'_>) -> Vec<Selection> {
    let mut selections = Vec::new();
    if let Some(mut own) = Selection::new(policy, &policy.get("spec.podSelector")) {
        own.ports = ports(policy, "spec.ingress.*.ports.*.port");
        selections.push(own);
    }
    for peer in policy.select("spec.ingress.*.from.*") {
        selections.extend(of_peer(policy, &peer));
    }
    for rule in policy.select("spec.egress.*") {
        for peer in rule.select("to.*") {
            let ports = ports(&rule, "ports.*.port");
            selections.extend(of_peer(policy, &peer).map(|peer| Selection { ports, ..peer }));
        }
    }
    selections
}

/// A policy often allows pods that do not run all the time.
fn of_peer(policy: &Field<'_>, peer: &Field<'_>) -> Option<Selection> {
    let mut selection = Selection::new(policy, &peer.get("podSelector"))?;
    selection.need = Need::Expected;
    if let Some(of_namespaces) = Selection::new(policy, &peer.get("namespaceSelector")) {
        selection.selector.namespaces = match &of_namespaces.selector.requirements[..] {
            [only] if only.key == NAMESPACE_LABEL && !only.is_negated => Some(only.values.clone()),
            _ => None,
        };
        selection.is_known &= of_namespaces.is_known;
    }
    Some(selection)
}

fn of_monitor(monitor: &Field<'_>, selects: Selectable, pattern: &str) -> Option<Selection> {
    let mut selection = Selection::new(monitor, &monitor.get("spec.selector"))?;
    selection.selector.selects = selects;
    selection.ports = ports(monitor, pattern);

    let scope = monitor.get("spec.namespaceSelector");
    let names = scope.get("matchNames");
    selection.is_known &= scope.value.is_known();
    if scope.get("any").is_true() {
        selection.selector.namespaces = None;
    } else if names.is_set() {
        selection.selector.namespaces = Some(label_values(&names));
    }
    Some(selection)
}

fn ports(parent: &Field<'_>, pattern: &str) -> Vec<(FieldPath, Part)> {
    parent.select(pattern).iter().filter_map(Part::port).collect()
}

fn label_values(list: &Field<'_>) -> Vec<SmolStr> {
    list.value.items().iter().filter_map(label_value).collect()
}

impl Selection {
    /// Returns the narrowest field that holds all of the requirements.
    pub fn place(&self) -> &FieldPath {
        match &self.requirement_paths[..] {
            [only] => only,
            all if all.iter().all(|path| path.starts_with(&self.labels_path)) => &self.labels_path,
            _ => &self.path,
        }
    }

    /// Reads a `LabelSelector` of the pods in the object's own namespace.
    fn new(object: &Field<'_>, field: &Field<'_>) -> Option<Selection> {
        let mut selection = Selection::of_labels(object, field, &field.get("matchLabels"))?;
        for expression in field.get("matchExpressions").items() {
            let (Some(key), Some(operator)) =
                (expression.get("key").text(), expression.get("operator").text())
            else {
                continue;
            };
            selection.requirement_paths.push(expression.path());
            selection.selector.requirements.push(Requirement {
                key: key.into(),
                values: label_values(&expression.get("values")),
                is_negated: matches!(operator, "NotIn" | "DoesNotExist"),
            });
        }
        Some(selection)
    }

    fn of_labels(object: &Field<'_>, field: &Field<'_>, labels: &Field<'_>) -> Option<Selection> {
        if field.is_null() {
            return None;
        }
        let namespace = object.get("metadata.namespace").text_or("default");
        let mut selection = Selection {
            path: field.path(),
            labels_path: labels.path(),
            selector: Selector {
                selects: Selectable::Pods,
                namespaces: namespace.map(|namespace| vec![namespace.into()]),
                requirements: Vec::new(),
            },
            requirement_paths: Vec::new(),
            is_known: field.value.is_known() && namespace.is_some(),
            ports: Vec::new(),
            need: Need::Required,
        };
        for (key, label) in labels.entries() {
            let Some(value) = label_value(label.value) else { continue };
            let requirement =
                Requirement { key: key.clone(), values: vec![value], is_negated: false };
            selection.requirement_paths.push(label.path());
            selection.selector.requirements.push(requirement);
        }
        Some(selection)
    }
}
