//! What an editor requests ahead of time, since completion and hover never wait for the network.

use kubetf_kubernetes::ClusterRequests;
use kubetf_kubernetes::snapshot::CollectionRef;

use crate::object::Object;

/// Requests the namespaces, the events of a live object, and the names that could fill a reference
/// which is still empty.
pub(crate) fn add_requests(object: &Object, requests: &mut ClusterRequests) {
    requests.names.insert(CollectionRef::namespaces());
    if object.live_object().is_some() {
        requests.events.extend(object.object_ref.clone());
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
