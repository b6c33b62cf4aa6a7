//! What an editor should know of the clusters before it is asked, since no request waits for the network.

use std::collections::BTreeMap;

use kubetf_kubernetes::Wants;
use kubetf_kubernetes::snapshot::Collection;

use super::{Cluster, pointers};
use crate::Analysis;

/// Adds the namespaces, the events of live objects, and the names that could go where one is still empty.
pub fn wants(analysis: &Analysis, by_server: &mut BTreeMap<String, Wants>) {
    for object in &analysis.objects {
        let cluster = Cluster::of(analysis, &object.instance().provider);
        let Some(wants) = cluster.and_then(|cluster| by_server.get_mut(cluster.server)) else { continue };
        wants.events.extend(object.present().and(object.target.as_ref()).cloned());
        for blank in object.references.iter().filter(|reference| reference.name.is_empty()) {
            if blank.namespace.is_some() == blank.namespaced {
                wants.names.insert(Collection { gvk: blank.gvk.clone(), namespace: blank.namespace.clone() });
            }
        }
    }
    by_server.values_mut().for_each(|wants| _ = wants.names.insert(pointers::namespaces()));
}
