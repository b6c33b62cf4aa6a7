//! The names of other objects and of their parts, from the configuration and from the cluster.

use kubetf_kubernetes::references::{self, ReferencedPart, pod_spec_path};
use kubetf_kubernetes::snapshot::{CollectionRef, Unobserved};
use kubetf_kubernetes::{ClusterRequests, FieldPath, Gvk, Json, Live, ObjectRef, Step};

use kubetf_provider::Family;
use rustc_hash::FxHashSet;

use super::{ClusterNeeds, Completion, CompletionContext, CompletionKind};
use crate::object_references::{self, volume_names};
use kubetf_analysis::CheckedObject;

/// What the object is likely to name next, so that the names are there by the time they are asked
/// for. Secrets are listed only when a field asks for one.
pub(super) fn likely_wants(site: &CompletionContext) -> ClusterRequests {
    let mut wants = ClusterRequests::default();
    if let Some(namespace) =
        site.string("metadata.namespace").filter(|name| namespace_exists(site, name))
        && site.gvk().and_then(pod_spec_path).is_some()
    {
        let kinds = ["ConfigMap", "ServiceAccount"].map(|kind| Gvk::new("v1", kind));
        wants
            .names
            .extend(kinds.map(|gvk| CollectionRef { gvk, namespace: Some(namespace.into()) }));
    }
    wants
}

fn namespace_exists(site: &CompletionContext, name: &str) -> bool {
    let names =
        site.cluster.and_then(|cluster| cluster.snapshot.names.get(&CollectionRef::namespaces()));
    names.is_some_and(|names| names.iter().any(|other| other == name))
}

pub(super) fn complete(site: &CompletionContext, needs: &mut ClusterNeeds) -> Vec<Completion> {
    let no_kind = Gvk::new("", "");
    let gvk = site.gvk().unwrap_or(&no_kind);
    let path = &site.probe.path;
    for reference in object_references::references(gvk, &site.object, site.kind.as_deref()) {
        let references::Reference { gvk, name, namespace, namespaced, part, .. } = reference;
        let namespace = namespaced.then(|| namespace.unwrap_or("default".into()));
        match part {
            _ if reference.path == *path => {
                return objects(site, CollectionRef { gvk, namespace }, needs);
            }
            Some((at, part)) if at == *path => {
                return parts(site, ObjectRef { gvk, namespace, name }, &part, needs);
            }
            _ => {}
        }
    }
    let names = volume_names(gvk, &site.object, path).into_iter();
    names.map(|(_, name)| site.value_item(CompletionKind::Name, name, "volume")).collect()
}

fn objects(
    site: &CompletionContext,
    collection: CollectionRef,
    needs: &mut ClusterNeeds,
) -> Vec<Completion> {
    let mut offer = Offer { site, items: Vec::new(), labels: FxHashSet::default() };
    for (object, name) in configured(site, &collection.gvk, collection.namespace.as_deref()) {
        offer.add(&Json::from(name), object.address().to_string());
    }
    if let Some(cluster) = site.cluster {
        let live = cluster.snapshot.names.get(&collection);
        needs.is_incomplete |= live.is_none();
        for name in live.iter().flat_map(|names| names.iter()) {
            offer.add(&Json::String(name.clone()), format!("live {}", collection.gvk.kind));
        }
        needs.wants.names.insert(collection);
    }
    offer.items
}

/// The keys of a Secret or ConfigMap, or the ports of a Service.
fn parts(
    site: &CompletionContext,
    target: ObjectRef,
    part: &ReferencedPart,
    needs: &mut ClusterNeeds,
) -> Vec<Completion> {
    let written = configured(site, &target.gvk, target.namespace.as_deref())
        .filter(|(_, name)| *name == target.name);
    let shown = written.filter(|(object, _)| !has_sensitive_keys(object));
    let mut bodies: Vec<_> = shown.map(|(object, _)| &object.prepared.object).collect();
    match site.cluster.map(|cluster| cluster.snapshot.objects.get(&target)) {
        Some(Some(Live::Present(live))) => bodies.push(&live.body),
        Some(None | Some(Live::Unobserved(Unobserved::Pending))) => needs.is_incomplete = true,
        _ => {}
    }
    let mut offer = Offer { site, items: Vec::new(), labels: FxHashSet::default() };
    for body in bodies {
        let members: Vec<Json> = match part {
            ReferencedPart::Key(_) => KEYED
                .iter()
                .filter_map(|name| body.get(name))
                .flat_map(Json::entries)
                .map(|(key, _)| Json::String(key.clone()))
                .collect(),
            ReferencedPart::Port(_) => {
                let field = if site.probe.path.0.last() == Some(&Step::Key("name".into())) {
                    "name"
                } else {
                    "port"
                };
                body.at_dotted("spec.ports")
                    .into_iter()
                    .flat_map(Json::items)
                    .filter_map(|port| port.get(field).cloned())
                    .collect()
            }
        };
        members
            .iter()
            .filter(|member| member.is_known())
            .for_each(|member| offer.add(member, target.to_string()));
    }
    needs.wants.objects.insert(target);
    offer.items
}

const KEYED: [&str; 3] = ["data", "binaryData", "stringData"];

fn has_sensitive_keys(object: &CheckedObject) -> bool {
    // A typed Secret's data is always marked, which says nothing of its keys.
    let written = if object.desired.family == Family::Typed {
        &object.instance().body
    } else {
        &object.desired.written
    };
    written.sensitive || KEYED.iter().filter_map(|name| written.get(name)).any(|map| map.sensitive)
}

/// An object whose namespace is unknown may be in the right one.
fn configured<'a>(
    site: &'a CompletionContext,
    gvk: &'a Gvk,
    namespace: Option<&'a str>,
) -> impl Iterator<Item = (&'a CheckedObject, &'a str)> {
    let (analysis, provider) = (site.view.analysis, &site.probe.desired.instance.provider);
    let is_own_unknown = site.object.at_dotted("metadata.namespace") == Some(&Json::Unknown);
    analysis.objects.iter().filter_map(move |object| {
        object.gvk().filter(|other| other.is(&gvk.group, &gvk.kind) && object.is_whole())?;
        let text = |dotted| object.prepared.object.at_dotted(dotted).and_then(Json::as_str);
        let is_there =
            is_own_unknown || text("metadata.namespace").zip(namespace).is_none_or(|(a, b)| a == b);
        let is_shown = !object.desired.is_sensitive(&FieldPath::from_dotted("metadata.name"));
        let is_offered = is_there
            && is_shown
            && analysis.input.may_share_cluster(provider, &object.instance().provider);
        Some((
            object.as_ref(),
            text("metadata.name").filter(|name| is_offered && !name.is_empty())?,
        ))
    })
}

struct Offer<'a> {
    site: &'a CompletionContext<'a>,
    items: Vec<Completion>,
    labels: FxHashSet<String>,
}

impl Offer<'_> {
    /// The first of a name counts.
    fn add(&mut self, value: &Json, detail: String) {
        let item = self.site.value_item(CompletionKind::Name, value, detail);
        if self.labels.insert(item.label.clone()) {
            self.items.push(item);
        }
    }
}
