//! Completes the names of other objects and of their parts, from the configuration and from the
//! cluster.

use kubetf_analysis::CheckedObject;
use kubetf_kubernetes::references::{Outline, Part, Reference, local_references, pod_spec_path};
use kubetf_kubernetes::snapshot::{CollectionRef, Unobserved};
use kubetf_kubernetes::{ClusterRequests, Gvk, Json, Live, ObjectRef, Step};
use rustc_hash::FxHashSet;

use super::{ClusterNeeds, Completion, CompletionContext, CompletionKind};
use crate::object_references::{self, Named, named_by};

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

    let mut items = Vec::new();
    let own = local_references(gvk, &cx.object);
    for reference in own.iter().filter(|reference| reference.path == *typed_path) {
        let detail = if matches!(reference.part, Part::Volume(_)) { "volume" } else { "port" };
        let declared = reference.candidates.iter().map(|(_, part)| part.to_json());
        items.extend(declared.map(|name| cx.value_item(CompletionKind::Name, &name, detail)));
    }
    items
}

fn object_names(
    cx: &CompletionContext,
    collection: CollectionRef,
    needs: &mut ClusterNeeds,
) -> Vec<Completion> {
    let mut items = Vec::new();
    for (object, named) in configured_objects(cx, &collection.gvk, collection.namespace.as_deref())
    {
        let address = object.address().to_string();
        items.push(cx.value_item(CompletionKind::Name, &Json::String(named.name), address));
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

/// The keys of a Secret or a ConfigMap, the ports of a Service, or the listeners of a Gateway.
fn part_names(
    cx: &CompletionContext,
    target: ObjectRef,
    typed: &Part,
    needs: &mut ClusterNeeds,
) -> Vec<Completion> {
    let mut parts = Vec::new();
    for (object, named) in configured_objects(cx, &target.gvk, target.namespace.as_deref()) {
        if named.name == target.name && !object.has_sensitive_keys() {
            parts.extend(named.parts.into_iter().map(|(_, part)| part));
        }
    }
    if let Some(cluster) = cx.cluster {
        match cluster.snapshot.objects.get(&target) {
            Some(Live::Present(live)) => parts.extend(Outline::of(&target.gvk, &live.body).parts),
            None | Some(Live::Unobserved(Unobserved::Pending)) => needs.is_incomplete = true,
            Some(Live::Absent | Live::Unobserved(_)) => {}
        }
    }

    // What is being typed reads as a port's name, but only a field called `name` takes one.
    let is_name = cx.probe.path.0.last().and_then(Step::as_key) == Some("name");
    let is_number = matches!(typed, Part::PortName(_)) && !is_name;
    parts.retain(|part| part.is_like(if is_number { &Part::PortNumber(0) } else { typed }));
    let item =
        |part: &Part| cx.value_item(CompletionKind::Name, &part.to_json(), target.to_string());
    let items = parts.iter().map(item).collect();
    needs.requests.objects.insert(target);
    first_of_each_label(items)
}

/// What the configuration has of this kind that may be in the namespace, each with its resource.
fn configured_objects<'a>(
    cx: &'a CompletionContext,
    gvk: &Gvk,
    namespace: Option<&str>,
) -> Vec<(&'a CheckedObject, Named)> {
    let analysis = cx.ide.analysis;
    let own = &cx.probe.desired.instance;
    let is_namespace_unknown = cx.object.at_dotted("metadata.namespace") == Some(&Json::Unknown);
    let namespace = namespace.filter(|_| !is_namespace_unknown);

    let mut found = Vec::new();
    for object in analysis.objects.iter() {
        for named in named_by(object, gvk, namespace) {
            if !named.name.is_empty()
                && object.address() != &own.address
                && !object.desired.is_sensitive(&named.path)
                && analysis.input.may_share_cluster(&own.provider, &object.instance().provider)
            {
                found.push((object.as_ref(), named));
            }
        }
    }
    found
}

pub(super) fn first_of_each_label(mut items: Vec<Completion>) -> Vec<Completion> {
    let mut labels = FxHashSet::default();
    items.retain(|item| labels.insert(item.label.clone()));
    items
}
