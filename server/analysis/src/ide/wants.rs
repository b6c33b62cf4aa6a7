//! What an editor should know of the clusters before it is asked, since no request waits for the network.

use std::collections::BTreeMap;

use kubetf_kubernetes::Wants;
use kubetf_kubernetes::snapshot::Collection;

use super::{Cluster, pointers};
use crate::Analysis;

/// Adds the namespaces, the events of live objects, and the names that could go where one is still empty.
pub fn wants(analysis: &Analysis, by_server: &mut BTreeMap<String, Wants>) {
    for objects in analysis.objects.chunk_by(|a, b| a.instance().provider == b.instance().provider) {
        let cluster = Cluster::of(analysis, &objects[0].instance().provider);
        let Some(wants) = cluster.and_then(|cluster| by_server.get_mut(cluster.server)) else { continue };
        let live = objects.iter().filter_map(|object| object.present().and(object.target.clone()));
        // The first run is most often the only one, and a set is built quicker than it is filled.
        if wants.events.is_empty() {
            wants.events = live.collect()
        } else {
            wants.events.extend(live)
        }
        let references = objects.iter().flat_map(|object| &object.references);
        for blank in references.filter(|reference| reference.name.is_empty()) {
            if blank.namespace.is_some() == blank.namespaced {
                wants.names.insert(Collection { gvk: blank.gvk.clone(), namespace: blank.namespace.clone() });
            }
        }
    }
    by_server.values_mut().for_each(|wants| _ = wants.names.insert(pointers::namespaces()));
}
