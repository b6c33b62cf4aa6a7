//! Tells who other than a person owns a live object.

use std::fmt;

use kubetf_chart::manifest;
use kubetf_kubernetes::{Field, FieldPath, Gvk, Json, ownership};
use kubetf_provider::DEFAULT_FIELD_MANAGERS;
use smol_str::SmolStr;

/// The programs of a control plane write under these names.
const CLUSTER_MANAGERS: [&str; 6] = [
    "api-priority-and-fairness-config-producer-v1",
    "k3s",
    "kube-apiserver",
    "kube-controller-manager",
    "kube-scheduler",
    "kubelet",
];

/// Why an object gets no resource.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exclusion {
    /// A controller has made it for another object, such as `ReplicaSet web-5d4f`.
    Owned(String),
    MadeByCluster,
    /// It belongs to a Helm release, whose name may be known.
    Helm(Option<String>),
    /// Argo CD, Flux or kapp applies it.
    Tool(&'static str),
    /// The text says which resource manages it.
    Managed(String),
    /// No state that kubetf can read has it, but only Terraform has written it.
    WrittenByTerraform,
    /// Only this field manager has written it, and it is named like a controller.
    WrittenByController(SmolStr),
    /// It holds a Terraform state.
    State,
    BeingDeleted,
    /// Terraform would put this field's text into Unicode's composed form.
    ChangedByTerraform(FieldPath),
}

impl Exclusion {
    /// A guess gives way to a user who asks for the object by name.
    pub(crate) fn is_guess(&self) -> bool {
        matches!(self, Exclusion::WrittenByTerraform | Exclusion::WrittenByController(_))
    }
}

/// An exclusion prints as a clause about the object.
impl fmt::Display for Exclusion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Exclusion::Owned(owner) => write!(f, "it belongs to {owner}"),
            Exclusion::MadeByCluster => write!(f, "the cluster creates it"),
            Exclusion::Helm(Some(release)) => write!(f, "it belongs to the Helm release {release}"),
            Exclusion::Helm(None) => write!(f, "it belongs to a Helm release"),
            Exclusion::Tool(tool) => write!(f, "{tool} manages it"),
            Exclusion::Managed(resource) => write!(f, "{resource} manages it"),
            Exclusion::WrittenByTerraform => {
                write!(
                    f,
                    "Terraform wrote it, so some state may hold it; name it to import it anyway"
                )
            }
            Exclusion::WrittenByController(name) => {
                write!(f, "only {name} has written it; name it to import it anyway")
            }
            Exclusion::State => write!(f, "it holds a Terraform state"),
            Exclusion::BeingDeleted => write!(f, "it is being deleted"),
            Exclusion::ChangedByTerraform(path) => {
                write!(f, "Terraform would change the Unicode form of `{path}`")
            }
        }
    }
}

/// Gives `None` for an object that a person seems to have made.
pub fn exclusion_of(gvk: &Gvk, live: &Json) -> Option<Exclusion> {
    let metadata = Field::root(live).get("metadata");
    if metadata.get("deletionTimestamp").is_set() {
        return Some(Exclusion::BeingDeleted);
    }
    if let Some(owner) = metadata.get("ownerReferences").items().next() {
        let [kind, name] = ["kind", "name"].map(|key| owner.get(key).text().unwrap_or_default());
        return Some(Exclusion::Owned(format!("{kind} {name}")));
    }
    if is_made_by_cluster(gvk, &Field::root(live)) {
        return Some(Exclusion::MadeByCluster);
    }
    let writers = writers(live);
    by_marks(gvk, live, &writers).or_else(|| by_writers(&writers))
}

fn is_made_by_cluster(gvk: &Gvk, object: &Field<'_>) -> bool {
    let name = object.get("metadata.name").text().unwrap_or_default();
    let annotations = object.get("metadata.annotations");
    match (gvk.group.as_str(), gvk.kind.as_str()) {
        ("" | "events.k8s.io", "Event") | ("coordination.k8s.io", "Lease") | ("", "Node") => true,
        ("", "Namespace") => {
            matches!(name, "default" | "kube-node-lease" | "kube-public" | "kube-system")
        }
        ("", "ServiceAccount") => name == "default",
        ("", "ConfigMap") => {
            matches!(name, "istio-ca-root-cert" | "kube-root-ca.crt" | "openshift-service-ca.crt")
        }
        ("", "PersistentVolume") => annotations.key("pv.kubernetes.io/provisioned-by").is_set(),
        _ => object.get("metadata.labels").key("kubernetes.io/bootstrapping").is_set(),
    }
}

/// Reads the labels and annotations with which tools claim their objects. `helm template` also
/// writes the label `app.kubernetes.io/managed-by`, so that one proves nothing.
fn by_marks(gvk: &Gvk, live: &Json, writers: &[SmolStr]) -> Option<Exclusion> {
    let object = Field::root(live);
    let (labels, annotations) = (object.get("metadata.labels"), object.get("metadata.annotations"));
    let has_mark = |key: &str| labels.key(key).is_set() || annotations.key(key).is_set();
    let has_writer = |prefix: &str| writers.iter().any(|writer| writer.starts_with(prefix));
    let is_stored_data = gvk.is("", "Secret") || gvk.is("", "ConfigMap");

    if let Some((namespace, name)) = manifest::owner_of(live) {
        Some(Exclusion::Helm(Some(format!("{namespace}/{name}"))))
    } else if has_mark("argocd.argoproj.io/tracking-id")
        || has_mark("argocd.argoproj.io/instance")
        || has_writer("argocd-")
    {
        Some(Exclusion::Tool("Argo CD"))
    } else if has_mark("kustomize.toolkit.fluxcd.io/name")
        || has_mark("helm.toolkit.fluxcd.io/name")
    {
        Some(Exclusion::Tool("Flux"))
    } else if has_mark("kapp.k14s.io/app") {
        Some(Exclusion::Tool("kapp"))
    } else if has_mark("helm.sh/hook") || (is_stored_data && labels.key("owner").is("helm")) {
        Some(Exclusion::Helm(None))
    } else if is_stored_data && labels.key("tfstate").is("true") {
        Some(Exclusion::State)
    } else {
        let certificate = annotations.key("cert-manager.io/certificate-name").text()?;
        gvk.is("", "Secret").then(|| Exclusion::Owned(format!("Certificate {certificate}")))
    }
}

fn by_writers(writers: &[SmolStr]) -> Option<Exclusion> {
    let others: Vec<_> =
        writers.iter().filter(|name| !CLUSTER_MANAGERS.contains(&name.as_str())).collect();
    let is_controller =
        |name: &str| name.contains("controller") || name.contains("operator") || name == "manager";
    match others.first() {
        None => (!writers.is_empty()).then_some(Exclusion::MadeByCluster),
        Some(_) if others.iter().any(|name| DEFAULT_FIELD_MANAGERS.contains(&name.as_str())) => {
            Some(Exclusion::WrittenByTerraform)
        }
        Some(first) if others.iter().all(|name| is_controller(name)) => {
            Some(Exclusion::WrittenByController((*first).clone()))
        }
        Some(_) => None,
    }
}

/// Lists the managers of the object's content. Controllers add to the metadata and the status of
/// objects that people have made.
fn writers(live: &Json) -> Vec<SmolStr> {
    let content =
        live.entries().iter().filter(|(key, _)| !matches!(key.as_str(), "metadata" | "status"));
    let mut paths: Vec<_> = content.map(|(key, _)| FieldPath::default().key(key.clone())).collect();
    paths.push(FieldPath::from_dotted("metadata.labels"));
    let managers = paths.iter().flat_map(|path| ownership::managers(live, path));
    managers.filter(|manager| manager.subresource.is_none()).map(|manager| manager.name).collect()
}
