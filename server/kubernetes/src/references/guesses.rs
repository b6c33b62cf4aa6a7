//! Finds the references that only a field's name suggests, and those that nothing depends on. No
//! check follows them, but completion, navigation and renaming do.

use smol_str::SmolStr;

use super::kinds::{CONFIG_MAP, SECRET, SERVICE_ACCOUNT};
use super::{Need, Part, Reference};
use crate::api_resource::ApiResource;
use crate::field::Field;
use crate::identity::Gvk;
use crate::json::Json;
use crate::path::{FieldPath, Step};

/// The keys of these maps are the user's own, so they suggest nothing. The names are in lower case.
const FREE_FORM_MAPS: [&str; 5] = ["labels", "annotations", "data", "stringdata", "matchlabels"];

/// Leaves out the fields of the references that are `known`.
pub fn guesses(
    object: &Json,
    resource: Option<&ApiResource>,
    known: &[Reference],
) -> Vec<Reference> {
    let mut guesser = ReferenceGuesser {
        namespace: object.at_dotted("metadata.namespace").and_then(Json::as_str),
        is_custom: resource.is_none_or(|resource| resource.is_custom),
        path: FieldPath::default(),
        guesses: Vec::new(),
    };
    guesser.visit_children(object);
    guesser.add_builtin(&Field::root(object));

    let mut guesses = guesser.guesses;
    guesses.retain(|guess| !known.iter().any(|reference| reference.path == guess.path));
    guesses
}

struct ReferenceGuesser<'a> {
    namespace: Option<&'a str>,
    is_custom: bool,
    path: FieldPath,
    guesses: Vec<Reference>,
}

impl ReferenceGuesser<'_> {
    /// Adds the objects that a Role lists, a ServiceAccount's Secrets, and a token's account.
    fn add_builtin(&mut self, object: &Field<'_>) {
        let account = object.get("metadata.annotations").key("kubernetes.io/service-account.name");
        let mut named = vec![(account, SERVICE_ACCOUNT)];
        if object.get("kind").is("ServiceAccount") {
            named.extend(object.select("secrets.*.name").into_iter().map(|name| (name, SECRET)));
        }
        for rule in object.select("rules.*").iter().filter(|_| object.get("kind").is("Role")) {
            let kind = match rule.get("resources").value.items() {
                [only] if *only == "secrets".into() => SECRET,
                [only] if *only == "configmaps".into() => CONFIG_MAP,
                _ => continue,
            };
            named.extend(rule.select("resourceNames.*").into_iter().map(|name| (name, kind)));
        }

        for (field, kind) in named {
            self.guesses.extend(field.text().map(|name| Reference {
                path: field.path(),
                gvk: kind.gvk(),
                name: name.into(),
                namespace: self.namespace.map(SmolStr::from),
                namespaced: true,
                part: None,
                need: Need::Optional,
            }));
        }
    }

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
        // These are common names of values in Helm charts.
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
