//! What an editor should know of the clusters before it is asked, since no request waits for the
//! network.

use kubetf_kubernetes::Wants;
use kubetf_kubernetes::snapshot::Collection;

use super::pointers;
use crate::object::Object;

/// Adds the namespaces, the events of a live object, and the names that could go where one is still
/// empty.
pub(crate) fn add_wants(object: &Object, wants: &mut Wants) {
    wants.names.insert(pointers::namespaces());
    wants.events.extend(object.present().and(object.target.clone()));
    let blanks = object
        .references
        .iter()
        .filter(|it| it.name.is_empty() && it.namespace.is_some() == it.namespaced);
    wants.names.extend(
        blanks
            .map(|blank| Collection { gvk: blank.gvk.clone(), namespace: blank.namespace.clone() }),
    );
}
