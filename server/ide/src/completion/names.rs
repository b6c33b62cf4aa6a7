//! Completes the names of other objects and of their parts, from the configuration and from the
//! cluster.

use kubetf_analysis::CheckedObject;
use kubetf_kubernetes::references::{Reference, ReferencedPart, pod_spec_path};
use kubetf_kubernetes::snapshot::{CollectionRef, Unobserved};
use kubetf_kubernetes::{ClusterRequests, FieldPath, Gvk, Json, Live, ObjectRef, Step};
use rustc_hash::FxHashSet;

use super::{ClusterNeeds, Completion, CompletionContext, CompletionKind};
use crate::object_references::{self, may_be_in_namespace, string_at, volume_names};

/// The maps of a ConfigMap or a Secret whose keys another object can name.
const DATA_FIELDS: [&str; 3] = ["data", "binaryData", "stringData"];

/// Asks for the names that a workload is likely to need next, so that they have arrived by then.
/// Secrets are listed only when a field takes one.
pub(super) fn prefetch_requests(cx: &CompletionContext) -> ClusterRequests {
    let mut requests = ClusterRequests::default();
    if let Some(namespace) = cx.string_at("metadata.namespace")
        && namespace_exists(cx, namespace)
        && cx.gvk().and_then(pod_spec_path).is_some()
    {
        for kind in ["ConfigMap", "ServiceAccount"] {
            let gvk = Gvk::new("v1", kind);
            requests.names.insert(CollectionRef { gvk, namespace: Some(namespace.into()) });
        }
    }
    requests
}

fn namespace_exists(cx: &CompletionContext, name: &str) -> bool {
    let Some(cluster) = cx.cluster else { return false };
    let namespaces = cluster.snapshot.names.get(&CollectionRef::namespaces());
    namespaces.is_some_and(|names| names.iter().any(|other| other == name))
}

pub(super) fn complete(cx: &CompletionContext, needs: &mut ClusterNeeds) -> Vec<Completion> {
    let no_kind = Gvk::new("", "");
    let gvk = cx.gvk().unwrap_or(&no_kind);
    let typed_path = &cx.probe.path;

    for reference in object_references::find(gvk, &cx.object, cx.api_resource.as_deref()) {
        let Reference { path, gvk, name, namespace, namespaced, part, .. } = reference;
        let namespace = if namespaced { namespace.or(Some("default".into())) } else { None };
        if path == *typed_path {
            return object_names(cx, CollectionRef { gvk, namespace }, needs);
        }
        if let Some((part_path, part)) = part
            && part_path == *typed_path
        {
            return part_names(cx, ObjectRef { gvk, namespace, name }, &part, needs);
        }
    }

    let volumes = volume_names(gvk, &cx.object, typed_path);
    volumes.iter().map(|(_, name)| cx.value_item(CompletionKind::Name, name, "volume")).collect()
}

fn object_names(
    cx: &CompletionContext,
    collection: CollectionRef,
    needs: &mut ClusterNeeds,
) -> Vec<Completion> {
    let mut items = Vec::new();
    for (object, name) in configured_objects(cx, &collection.gvk, collection.namespace.as_deref()) {
        let address = object.address().to_string();
        items.push(cx.value_item(CompletionKind::Name, &Json::from(name), address));
    }

    if let Some(cluster) = cx.cluster {
        match cluster.snapshot.names.get(&collection) {
            Some(names) => {
                let detail = format!("live {}", collection.gvk.kind);
                for name in names.iter() {
                    let name = Json::String(name.clone());
                    items.push(cx.value_item(CompletionKind::Name, &name, &detail));
                }
            }
            None => needs.is_incomplete = true,
        }
        needs.requests.names.insert(collection);
    }
    first_of_each_label(items)
}

/// The keys of a Secret or a ConfigMap, or the ports of a Service.
fn part_names(
    cx: &CompletionContext,
    target: ObjectRef,
    part: &ReferencedPart,
    needs: &mut ClusterNeeds,
) -> Vec<Completion> {
    let mut bodies = Vec::new();
    for (object, name) in configured_objects(cx, &target.gvk, target.namespace.as_deref()) {
        if name == target.name && !has_sensitive_keys(object) {
            bodies.push(&object.prepared.object);
        }
    }
    if let Some(cluster) = cx.cluster {
        match cluster.snapshot.objects.get(&target) {
            Some(Live::Present(live)) => bodies.push(&live.body),
            None | Some(Live::Unobserved(Unobserved::Pending)) => needs.is_incomplete = true,
            Some(Live::Absent | Live::Unobserved(_)) => {}
        }
    }

    let mut items = Vec::new();
    for body in bodies {
        let names = match part {
            ReferencedPart::Key(_) => data_keys(body),
            ReferencedPart::Port(_) => ports(cx, body),
        };
        for name in names.iter().filter(|name| name.is_known()) {
            items.push(cx.value_item(CompletionKind::Name, name, target.to_string()));
        }
    }
    needs.requests.objects.insert(target);
    first_of_each_label(items)
}

fn data_keys(object: &Json) -> Vec<Json> {
    let maps = DATA_FIELDS.iter().filter_map(|field| object.get(field));
    maps.flat_map(Json::entries).map(|(key, _)| Json::String(key.clone())).collect()
}

/// The names or the numbers of a Service's ports, whichever is being typed.
fn ports(cx: &CompletionContext, service: &Json) -> Vec<Json> {
    let Some(ports) = service.at_dotted("spec.ports") else { return Vec::new() };
    let is_name = cx.probe.path.0.last().and_then(Step::as_key) == Some("name");
    let field = if is_name { "name" } else { "port" };
    ports.items().iter().filter_map(|port| port.get(field).cloned()).collect()
}

fn has_sensitive_keys(object: &CheckedObject) -> bool {
    let written = object.desired.with_user_marks();
    written.sensitive
        || DATA_FIELDS.iter().filter_map(|field| written.get(field)).any(|map| map.sensitive)
}

/// The configured objects of this kind that may be in the namespace, each with its name.
fn configured_objects<'a>(
    cx: &'a CompletionContext,
    gvk: &Gvk,
    namespace: Option<&str>,
) -> Vec<(&'a CheckedObject, &'a str)> {
    let analysis = cx.ide.analysis;
    let provider = &cx.probe.desired.instance.provider;
    let is_namespace_unknown = cx.object.at_dotted("metadata.namespace") == Some(&Json::Unknown);
    let name_path = FieldPath::from_dotted("metadata.name");

    let mut found = Vec::new();
    for object in analysis.objects.iter() {
        if object.gvk().is_some_and(|other| other.is(&gvk.group, &gvk.kind))
            && object.is_whole()
            && let Some(name) = string_at(object, "metadata.name")
            && !name.is_empty()
            && (is_namespace_unknown || may_be_in_namespace(object, namespace))
            && !object.desired.is_sensitive(&name_path)
            && analysis.input.may_share_cluster(provider, &object.instance().provider)
        {
            found.push((object.as_ref(), name));
        }
    }
    found
}

fn first_of_each_label(mut items: Vec<Completion>) -> Vec<Completion> {
    let mut labels = FxHashSet::default();
    items.retain(|item| labels.insert(item.label.clone()));
    items
}
