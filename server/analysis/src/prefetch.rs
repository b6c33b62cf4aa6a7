//! What an editor should know of the clusters before it is asked, since no request waits for the
//! network.

use kubetf_kubernetes::ClusterRequests;
use kubetf_kubernetes::snapshot::CollectionRef;

use crate::object::Object;

/// Adds the namespaces, the events of a live object, and the names that could go where one is still
/// empty.
pub(crate) fn add_prefetch_requests(object: &Object, wants: &mut ClusterRequests) {
    wants.names.insert(CollectionRef::namespaces());
    wants.events.extend(object.live_object().and(object.object_ref.clone()));
    let blanks = object
        .references
        .iter()
        .filter(|it| it.name.is_empty() && it.namespace.is_some() == it.namespaced);
    wants.names.extend(
        blanks.map(|blank| CollectionRef {
            gvk: blank.gvk.clone(),
            namespace: blank.namespace.clone(),
        }),
    );
}
