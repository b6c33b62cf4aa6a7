//! The fields by which an object names other objects, and its own volumes.

use kubetf_kubernetes::references::{self, Reference, ReferencedPart, pod_spec_path};
use kubetf_kubernetes::{ApiResource, FieldPath, Gvk, Json, Step};
use smol_str::SmolStr;

use kubetf_analysis::CheckedObject;

/// Those that are checked, and those that only a field's name suggests: a guess does no harm in an
/// offer or a link.
pub(super) fn references(gvk: &Gvk, object: &Json, kind: Option<&ApiResource>) -> Vec<Reference> {
    let mut found = references::find(gvk, object);
    let namespace =
        object.at_dotted("metadata.namespace").and_then(Json::as_str).map(SmolStr::from);
    let mut guesses =
        Guesses { namespace, is_custom: kind.is_none_or(|kind| kind.is_custom), found: Vec::new() };
    guesses.visit(object, &mut FieldPath::default());
    guesses.found.retain(|guess| !found.iter().any(|known| known.path == guess.path));
    found.extend(guesses.found);
    found
}

struct Guesses {
    namespace: Option<SmolStr>,
    is_custom: bool,
    found: Vec<Reference>,
}

impl Guesses {
    fn visit(&mut self, node: &Json, path: &mut FieldPath) {
        let keys = node.entries().iter().map(|(key, child)| (Step::Key(key.clone()), child));
        for (step, child) in keys
            .chain(node.items().iter().enumerate().map(|(index, item)| (Step::Index(index), item)))
        {
            match (&step, child) {
                (Step::Key(key), Json::String(name)) => {
                    self.found.extend(self.guess(node, path, key, name))
                }
                _ => {
                    path.0.push(step);
                    self.visit(child, path);
                    path.0.pop();
                }
            }
        }
    }

    fn guess(
        &self,
        holder: &Json,
        path: &FieldPath,
        key: &str,
        name: &SmolStr,
    ) -> Option<Reference> {
        if key != "namespace" && !self.is_custom {
            return None;
        }
        let parent = path.0.iter().rev().find_map(Step::as_key);
        let parent = parent.unwrap_or_default().to_ascii_lowercase();
        let subject = if key == "name" { parent.as_str() } else { &key.to_ascii_lowercase() };
        let subject = ["keyref", "ref", "name"]
            .iter()
            .find_map(|end| subject.strip_suffix(end))
            .unwrap_or(subject);
        let (api_version, kind, namespaced) = match subject {
            _ if matches!(
                parent.as_str(),
                "labels" | "annotations" | "data" | "stringdata" | "matchlabels"
            ) =>
            {
                return None;
            }
            "namespace" => ("v1", "Namespace", false),
            "storageclass" => ("storage.k8s.io/v1", "StorageClass", false),
            "ingressclass" => ("networking.k8s.io/v1", "IngressClass", false),
            "serviceaccount" => ("v1", "ServiceAccount", true),
            // A field that is just `secret` may hold one.
            _ if key != "name" && !key.ends_with("Name") => return None,
            _ if subject.ends_with("secret") || subject == "imagepullsecrets" => {
                ("v1", "Secret", true)
            }
            _ if subject.ends_with("configmap") => ("v1", "ConfigMap", true),
            _ => return None,
        };
        let text = |key| holder.get(key).and_then(Json::as_str).map(SmolStr::from);
        Some(Reference {
            path: path.key(key),
            gvk: Gvk::new(api_version, kind),
            name: name.clone(),
            namespace: text("namespace").or(self.namespace.clone()).filter(|_| namespaced),
            namespaced,
            part: text("key")
                .filter(|_| key == "name")
                .map(|key| (path.key("key"), ReferencedPart::Key(key))),
            optional: true,
        })
    }
}

/// If `path` is the name in a container's mount: the names of the pod's volumes, each with its
/// path.
pub(super) fn volume_names<'a>(
    gvk: &Gvk,
    object: &'a Json,
    path: &FieldPath,
) -> Vec<(FieldPath, &'a Json)> {
    let is_mount = matches!(&path.0[..], [.., Step::Key(list), Step::Index(_), Step::Key(key)]
        if key == "name" && matches!(list.as_str(), "volumeMounts" | "volumeDevices"));
    if !is_mount {
        return Vec::new();
    }
    // A custom resource that holds a pod's spec has its volumes beside its containers too.
    let beside_containers = FieldPath(path.0[..path.0.len().saturating_sub(5)].to_vec());
    let pod = pod_spec_path(gvk).map_or(beside_containers, FieldPath::from_dotted);
    let lists = [
        (pod.key("volumes"), "name"),
        (FieldPath::from_dotted("spec.volumeClaimTemplates"), "metadata.name"),
    ];
    let names = lists.into_iter().flat_map(|(list, name)| {
        let items = object.at(&list).into_iter().flat_map(Json::items).enumerate();
        items.filter_map(move |(index, item)| {
            let path = FieldPath([list.index(index).0, FieldPath::from_dotted(name).0].concat());
            Some((path, item.at_dotted(name).filter(|name| name.as_str().is_some())?))
        })
    });
    names.collect()
}

/// The kinds that an object defines, if it is a CRD.
pub(super) fn defined_kinds(object: &CheckedObject) -> impl Iterator<Item = Gvk> {
    let is_crd =
        object.gvk().is_some_and(|gvk| gvk.is("apiextensions.k8s.io", "CustomResourceDefinition"));
    let spec = is_crd.then(|| object.prepared.object.get("spec")).flatten();
    let versions = spec.and_then(|spec| spec.get("versions")).into_iter().flat_map(Json::items);
    versions.filter(|version| version.get("served") != Some(&Json::Bool(false))).filter_map(
        move |version| {
            let (group, kind) =
                (spec?.get("group")?.as_str()?, spec?.at_dotted("names.kind")?.as_str()?);
            Some(Gvk {
                group: group.into(),
                version: version.get("name")?.as_str()?.into(),
                kind: kind.into(),
            })
        },
    )
}
