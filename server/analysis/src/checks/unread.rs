//! The skips for resources that put objects into a cluster and that kubetf does not read, such as
//! Helm releases.

use std::collections::BTreeSet;

use kubetf_hcl::evaluation::Expansion;
use kubetf_hcl::{Address, InstanceKey};

use super::Tally;
use crate::finding::Skip;
use crate::root::Root;

pub(super) fn check(root: &Root<'_>, tally: &mut Tally) {
    let mut addresses = BTreeSet::<Address>::new();
    let mut unexpanded = BTreeSet::new();
    for resource in &root.world.evaluation.other_resources {
        let block = &resource.address;
        match &resource.expansion {
            None => {}
            Some(Expansion::Single) => _ = addresses.insert(block.clone()),
            Some(Expansion::Repeated { keys: Some(keys), .. }) => {
                addresses.extend(keys.iter().map(|key| block.with_key(key.clone())));
            }
            Some(Expansion::Repeated { keys: None, .. }) => _ = unexpanded.insert(block.clone()),
        }
    }
    // One that has left the configuration is uninstalled, with whatever it holds.
    let held = root.ledger.iter().flat_map(|ledger| &ledger.unread);
    addresses.extend(
        held.filter(|address| !unexpanded.contains(&address.with_key(InstanceKey::None))).cloned(),
    );
    for address in addresses.into_iter().chain(unexpanded) {
        let Some(reason) = kubetf_provider::why_unread(&address.resource_type) else { continue };
        tally.skipped.push(Skip { risks_data: true, ..Skip::of_object(address, reason) });
    }
}
