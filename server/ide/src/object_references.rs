//! Applies the model of references to the objects of a configuration, and adds guesses to it.

use kubetf_analysis::CheckedObject;
use kubetf_kubernetes::references::{self, Need, Part, Reference, Selector, labels_path};
use kubetf_kubernetes::{ApiResource, FieldPath, Gvk, Json, Step};
use smol_str::SmolStr;

/// The keys of these maps are the user's own, so they suggest nothing. The names are in lower case.
const FREE_FORM_MAPS: [&str; 5] = ["labels", "annotations", "data", "stringdata", "matchlabels"];

/// The references that the checks know, and those that only a field's name suggests. A wrong guess
/// does no harm in a completion or a link.
pub(crate) fn find(gvk: &Gvk, object: &Json, resource: Option<&ApiResource>) -> Vec<Reference> {
    let mut known = references::find(gvk, object);

    let mut guesser = ReferenceGuesser {
        namespace: object.at_dotted("metadata.namespace").and_then(Json::as_str),
        is_custom: resource.is_none_or(|resource| resource.is_custom),
        path: FieldPath::default(),
        guesses: Vec::new(),
    };
    guesser.visit_children(object);

    let mut guesses = guesser.guesses;
    guesses.retain(|guess| !known.iter().any(|reference| reference.path == guess.path));
    known.extend(guesses);
    known
}

struct ReferenceGuesser<'a> {
    namespace: Option<&'a str>,
    is_custom: bool,
    path: FieldPath,
    guesses: Vec<Reference>,
}

impl ReferenceGuesser<'_> {
    fn visit_children(&mut self, parent: &Json) {
        for (key, child) in parent.entries() {
            match child {
                Json::String(name) => self.guesses.extend(self.guess(parent, key, name)),
                _ => self.visit(Step::Key(key.clone()), child),
            }
        }
        for (index, item) in parent.items().iter().enumerate() {
            self.visit(Step::Index(index), item);
        }
    }

    fn visit(&mut self, step: Step, value: &Json) {
        self.path.0.push(step);
        self.visit_children(value);
        self.path.0.pop();
    }

    /// Guesses what the string `name` at `key` of the map `parent` refers to.
    fn guess(&self, parent: &Json, key: &str, name: &SmolStr) -> Option<Reference> {
        if key != "namespace" && !self.is_custom {
            return None;
        }
        let parent_key = self.path.0.iter().rev().find_map(Step::as_key).unwrap_or_default();
        let (gvk, namespaced) = suggested_kind(parent_key, key)?;

        let mut namespace = None;
        if namespaced {
            let explicit = parent.get("namespace").and_then(Json::as_str);
            namespace = explicit.or(self.namespace).map(SmolStr::from);
        }
        let mut part = None;
        if key == "name"
            && let Some(data_key) = parent.get("key").and_then(Json::as_str)
        {
            part = Some((self.path.key("key"), Part::Key(data_key.into())));
        }

        let path = self.path.key(key);
        Some(Reference {
            path,
            gvk,
            name: name.clone(),
            namespace,
            namespaced,
            part,
            need: Need::Optional,
        })
    }
}

/// The kind that a field such as `secretName` or `secretRef.name` suggests, and whether that kind
/// is namespaced.
fn suggested_kind(parent_key: &str, key: &str) -> Option<(Gvk, bool)> {
    let parent_key = parent_key.to_ascii_lowercase();
    if FREE_FORM_MAPS.contains(&parent_key.as_str()) {
        return None;
    }
    let field = if key == "name" { parent_key } else { key.to_ascii_lowercase() };
    let stem = ["keyref", "ref", "name"].iter().find_map(|suffix| field.strip_suffix(suffix));

    let (api_version, kind, namespaced) = match stem.unwrap_or(&field) {
        "namespace" => ("v1", "Namespace", false),
        "storageclass" => ("storage.k8s.io/v1", "StorageClass", false),
        "ingressclass" => ("networking.k8s.io/v1", "IngressClass", false),
        "serviceaccount" => ("v1", "ServiceAccount", true),
        // Helm charts name their values so.
        "existingsecret" => ("v1", "Secret", true),
        "existingconfigmap" => ("v1", "ConfigMap", true),
        "existingclaim" => ("v1", "PersistentVolumeClaim", true),
        // A field that is just called `secret` may hold the secret itself.
        _ if key != "name" && !key.ends_with("Name") => return None,
        stem if stem.ends_with("secret") || stem == "imagepullsecrets" => ("v1", "Secret", true),
        stem if stem.ends_with("configmap") => ("v1", "ConfigMap", true),
        _ => return None,
    };
    Some((Gvk::new(api_version, kind), namespaced))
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
