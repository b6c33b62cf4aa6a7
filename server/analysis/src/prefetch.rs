//! What an editor requests ahead of time, since completion and hover never wait for the network.

use kubetf_kubernetes::references::pod_spec_path;
use kubetf_kubernetes::snapshot::CollectionRef;
use kubetf_kubernetes::{ClusterRequests, ObjectRef};

use crate::object::Object;

/// Requests the namespaces' names, the events of a live object, the namespace of a workload, and the
/// names that could fill a reference which is still empty.
pub(crate) fn add_requests(object: &Object, requests: &mut ClusterRequests) {
    requests.names.insert(CollectionRef::namespaces());
    if object.live_object().is_some() {
        requests.events.extend(object.object_ref.clone());
    }
    // Only an edited workload is checked against its namespace's Pod Security level. Without this,
    // each edit would start a watch, and each undo would end it.
    if let Some(ObjectRef { gvk, namespace: Some(namespace), .. }) = &object.object_ref
        && pod_spec_path(gvk).is_some()
    {
        requests.objects.insert(ObjectRef::namespace(namespace.clone()));
    }
    for reference in &object.references {
        if reference.name.is_empty() && reference.namespace.is_some() == reference.namespaced {
            requests.names.insert(CollectionRef {
                gvk: reference.gvk.clone(),
                namespace: reference.namespace.clone(),
            });
        }
    }
}
