//! Applies the model of references to the objects of a configuration.

use kubetf_analysis::CheckedObject;
use kubetf_kubernetes::references::{self, Part, Reference, Selector, labels_path};
use kubetf_kubernetes::{ApiResource, FieldPath, Gvk, Json};
use smol_str::SmolStr;

/// The references that the checks know, and those that only a field's name suggests. A wrong guess
/// does no harm in a completion or a link.
pub(crate) fn find(gvk: &Gvk, object: &Json, resource: Option<&ApiResource>) -> Vec<Reference> {
    let mut known = references::find(gvk, object);
    known.extend(references::guesses(object, resource, &known));
    known
}

/// The labels of an object that a selector chooses among, unless they are secret.
pub(crate) fn labels_for<'a>(selector: &Selector, object: &'a CheckedObject) -> Option<&'a Json> {
    let body = &object.prepared.object;
    let (selectable, path) = labels_path(object.gvk()?, body)?;
    let namespace = string_at(object, "metadata.namespace").map(SmolStr::from);
    let is_candidate = selectable == selector.selects
        && object.is_whole()
        && selector.may_cover(namespace.as_ref())
        && !object.desired.is_sensitive(&FieldPath::from_dotted(path));
    body.at_dotted(path).filter(|_| is_candidate)
}

/// An object of the configuration, or a Secret that an operator makes for one.
pub(crate) struct Named {
    pub name: SmolStr,
    /// The field that gives the name.
    pub path: FieldPath,
    /// The parts, each with the field that declares it.
    pub parts: Vec<(FieldPath, Part)>,
}

/// Lists what a resource brings of one kind, where that may be in the namespace.
pub(crate) fn named_by(object: &CheckedObject, gvk: &Gvk, namespace: Option<&str>) -> Vec<Named> {
    let Some(own) = object.gvk().filter(|_| may_be_in_namespace(object, namespace)) else {
        return Vec::new();
    };
    let body = &object.prepared.object;
    let mut named = Vec::new();
    if own.is(&gvk.group, &gvk.kind) && object.is_whole() {
        named.extend(string_at(object, "metadata.name").map(|name| Named {
            name: name.into(),
            path: FieldPath::from_dotted("metadata.name"),
            parts: references::declared_parts(own, body),
        }));
    } else if gvk.is("", "Secret") {
        for product in references::products(own, body) {
            let parts = product.key_paths.into_iter().zip(product.outline.parts).collect();
            named.extend(product.name.map(|name| Named { name, path: product.path, parts }));
        }
    }
    named
}

/// The kinds that an object defines and serves, if it is a CRD.
pub(crate) fn defined_kinds(object: &CheckedObject) -> Vec<Gvk> {
    let mut kinds = Vec::new();
    if object.gvk().is_some_and(|gvk| gvk.is("apiextensions.k8s.io", "CustomResourceDefinition"))
        && let Some(group) = string_at(object, "spec.group")
        && let Some(kind) = string_at(object, "spec.names.kind")
        && let Some(versions) = object.prepared.object.at_dotted("spec.versions")
    {
        for version in versions.items() {
            if version.get("served") != Some(&Json::Bool(false))
                && let Some(name) = version.get("name").and_then(Json::as_str)
            {
                kinds.push(Gvk { group: group.into(), version: name.into(), kind: kind.into() });
            }
        }
    }
    kinds
}

pub(crate) fn string_at<'a>(object: &'a CheckedObject, dotted: &str) -> Option<&'a str> {
    object.prepared.object.at_dotted(dotted)?.as_str()
}

/// Where either namespace is unknown, the object may be in the right one.
fn may_be_in_namespace(object: &CheckedObject, namespace: Option<&str>) -> bool {
    match (string_at(object, "metadata.namespace"), namespace) {
        (Some(actual), Some(wanted)) => actual == wanted,
        _ => true,
    }
}
