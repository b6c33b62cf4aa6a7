//! A dry run meets the cluster as it is, and apply may change that first: it may bring a class,
//! raise a quota, widen a CRD or free a port. A refusal that it may lift is a skip, and any other
//! gives its findings.

use std::sync::Arc;

use kubetf_hcl::{Address, Batches};
use kubetf_kubernetes::{FieldPath, Json, Live, ObjectRef};

use super::{Share, Tally, destroy, replacement};
use crate::census::Census;
use crate::finding::{Code, Finding};
use crate::object::Object;
use crate::root::Root;
use crate::state_index::{StateMatch, StateObject};

/// A refused dry run.
#[derive(Clone, Debug)]
pub(crate) struct Obstacle {
    pub address: Address,
    /// The server's.
    pub words: String,
    /// Admission misses something, such as an account or a class.
    pub is_lack: bool,
    pub findings: Vec<Finding>,
    /// Those that say the same less surely, and are shown only if these are not.
    pub lesser: Vec<Finding>,
}

pub(super) fn check(
    root: &Root<'_>,
    census: &Census,
    objects: &Batches<Arc<Object>>,
    shares: &[&Share],
    tally: &mut Tally,
) {
    let mut obstacles = shares.iter().flat_map(|share| &share.obstacles).peekable();
    if obstacles.peek().is_none() {
        return;
    }
    let changes = changes(root, census, objects, tally);
    for obstacle in obstacles {
        let Obstacle { address, words, .. } = obstacle;
        let Some(object) = objects.iter().find(|object| object.address() == address) else {
            continue;
        };
        let mut others = objects.iter().filter(|other| other.address() != address);
        let may_go = match obstacle.is_lack {
            true => root.hidden_supplier().is_some() || others.any(|other| may_bring(other, words)),
            false => changes.iter().any(|change| change.may_lift(object, obstacle)),
        };
        if may_go {
            tally.skip(format!(
                "no dry run of `{address}`, as this apply may change the answer: {words}"
            ));
        }
        tally.findings.extend_from_slice(if may_go {
            &obstacle.lesser
        } else {
            &obstacle.findings
        });
    }
}

pub(super) fn hold_back_lesser_findings(objects: &[Arc<Object>], tally: &mut Tally) {
    for Obstacle { address, words, lesser, .. } in
        tally.obstacles.iter_mut().filter(|obstacle| obstacle.is_lack)
    {
        let references = objects
            .iter()
            .filter(|object| object.address() == address)
            .flat_map(|object| &object.references);
        let quoted: Vec<_> =
            references.filter(|it| words.contains(it.name.as_str())).map(|it| &it.path).collect();
        let is_same_cause = |finding: &mut Finding| {
            finding.code == Code::DanglingReference
                && finding.address.as_ref() == Some(address)
                && finding.path.as_ref().is_some_and(|path| quoted.contains(&path))
        };
        lesser.extend(tally.findings.extract_if(.., is_same_cause));
    }
}

fn is_written(object: &Object) -> bool {
    object.live_object().is_none()
        || object.planned_change.as_ref().is_none_or(|it| it.request.is_some() || it.replaces())
}

/// Whether apply writes this object, and the words may be about it. A custom resource's operator
/// may create anything.
fn may_bring(object: &Object, words: &str) -> bool {
    let Some((kind, target)) = object.api_resource.as_ref().zip(object.object_ref.as_ref()) else {
        return is_written(object);
    };
    let words = words.to_lowercase();
    let mentions = |name: &str| words.contains(&name.to_lowercase());
    // The server's own admission names what it misses. A policy may give only the kind.
    let is_policy = mentions("denied");
    is_written(object)
        && (kind.is_custom || mentions(&target.name) || is_policy && mentions(&kind.gvk.kind))
}

/// An object that apply creates, updates or deletes.
struct Change {
    target: ObjectRef,
    /// `None` for one that is created.
    before: Option<Json>,
    /// The fields that change: the empty path where all do.
    fields: Vec<FieldPath>,
}

fn changes(
    root: &Root<'_>,
    census: &Census,
    objects: &Batches<Arc<Object>>,
    tally: &mut Tally,
) -> Vec<Change> {
    let written = objects.iter().filter_map(|object| {
        let fields = match (&object.live, &object.planned_change) {
            (Live::Absent, _) => vec![FieldPath::default()],
            (_, Some(forecast)) => forecast.diffs.iter().map(|it| it.live_path.clone()).collect(),
            _ => Vec::new(),
        };
        let target = object.object_ref.as_ref().filter(|_| !fields.is_empty())?.clone();
        Some(Change { target, before: object.live_object().map(|live| live.body.clone()), fields })
    });
    let deleted = doomed(root, census, objects).filter_map(|held| {
        let provider = root.maker(held)?;
        let target = held.in_cluster(root.site(provider).catalog()?)?;
        let Live::Present(live) = tally.observe(root, provider, &target) else { return None };
        Some(Change { target, before: Some(live.body.clone()), fields: vec![FieldPath::default()] })
    });
    written.chain(deleted).collect()
}

/// The state's objects that apply deletes, for good or to replace them.
fn doomed<'a>(
    root: &'a Root<'_>,
    census: &'a Census,
    objects: &'a Batches<Arc<Object>>,
) -> impl Iterator<Item = &'a StateObject> {
    let replaced = objects.iter().filter_map(|object| match &object.state_match {
        StateMatch::InState(held) if replacement::is_replaced(object, held) => Some(&**held),
        _ => None,
    });
    replaced.chain(destroy::departed(root, census).map(|(held, _)| held))
}

impl Change {
    fn may_lift(&self, refused: &Object, obstacle: &Obstacle) -> bool {
        let (Some(kind), Some(target)) = (&refused.api_resource, &refused.object_ref) else {
            return false;
        };
        let ObjectRef { gvk, namespace, name } = &self.target;
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| obstacle.words.contains(phrase));
        let is_near = *namespace == target.namespace;
        let is_denial = says(&["denied"]);
        match (gvk.group.as_str(), gvk.kind.as_str()) {
            // A new default can give a pod the limits that a quota asks for.
            ("", "LimitRange") if is_near && says(&["must specify"]) => true,
            ("storage.k8s.io", "StorageClass") if says(&["must support resize"]) => {
                let class = refused
                    .prepared
                    .object
                    .at_dotted("spec.storageClassName")
                    .and_then(Json::as_str);
                class.is_none_or(|class| class == name)
            }
            _ if self.before.is_none() || self.target == *target => false,
            ("", "LimitRange") => is_near && says(&["usage per", "ratio per"]),
            ("", "ResourceQuota") => is_near && says(&[&format!("quota: {name}")]),
            ("", "Namespace") if target.namespace.as_ref() == Some(name) => {
                let level = FieldPath::from_dotted("metadata.labels")
                    .key("pod-security.kubernetes.io/enforce");
                says(&["PodSecurity"]) && self.touches(&level) || is_denial && self.relabels()
            }
            ("apiextensions.k8s.io", _) if kind.is_custom => {
                *name == format!("{}.{}", kind.plural, kind.gvk.group)
                    && self.touches(&FieldPath::from_dotted("spec"))
            }
            ("admissionregistration.k8s.io", _) => {
                is_denial
                    && (says(&[&format!("'{name}'")])
                        || gvk.kind.contains("Webhook") && says(&["webhook"]))
            }
            _ if !gvk.is(&target.gvk.group, &target.gvk.kind) => false,
            _ if says(&["exceeded quota"]) => is_near && self.fields == [FieldPath::default()],
            _ => says(&["already allocated"]) && self.frees(refused, obstacle),
        }
    }

    fn touches(&self, path: &FieldPath) -> bool {
        self.fields.iter().any(|field| field.overlaps(path))
    }

    fn relabels(&self) -> bool {
        self.touches(&FieldPath::from_dotted("metadata.labels"))
    }

    /// Whether this is the Service that holds the node port or the address which the refused one
    /// asks for.
    fn frees(&self, refused: &Object, obstacle: &Obstacle) -> bool {
        let Some(spec) = self.before.as_ref().and_then(|before| before.get("spec")) else {
            return false;
        };
        let ports = spec
            .get("ports")
            .into_iter()
            .flat_map(Json::items)
            .filter_map(|port| port.get("nodePort"));
        let mut asked = obstacle
            .findings
            .iter()
            .filter_map(|finding| refused.prepared.object.at(finding.path.as_ref()?));
        let address = spec.get("clusterIP").and_then(Json::as_str);
        self.touches(&FieldPath::from_dotted("spec"))
            && (asked.any(|asked| ports.clone().any(|port| port == asked))
                || address
                    .is_some_and(|address| obstacle.words.contains(&format!("IP {address}:"))))
    }
}
