//! Works out what a plan's refresh would show of the instances that the evaluation has asked about:
//! triggers, data sources and what those depend on. It also names the resources whose server-made
//! values are out of date.

use std::sync::Arc;

use kubetf_hcl::{Address, Batches, Instance, ResourceMode};
use kubetf_kubernetes::Live;
use kubetf_provider::refresh::{PlanAction, RefreshResult, RefreshResults};
use kubetf_provider::{InstanceState, data_source};
use rustc_hash::FxHashSet;
use smol_str::format_smolstr;

use crate::checks::{Share, Tally};
use crate::object::Object;
use crate::root::Root;
use crate::state_index::{StateIndex, may_match};

/// `tally` takes the objects that data sources read, so that the cluster is asked for them.
pub(crate) fn of(
    root: &Root<'_>,
    objects: &Batches<Arc<Object>>,
    shares: &[&Share],
    tally: &mut Tally,
) -> RefreshResults {
    let mut refresh = of_asked_instances(root, objects, tally);
    for (address, change) in shares.iter().flat_map(|share| &share.outdated) {
        refresh.insert(address.clone(), RefreshResult::Outdated(*change));
    }
    refresh
}

fn of_asked_instances(
    root: &Root<'_>,
    objects: &Batches<Arc<Object>>,
    tally: &mut Tally,
) -> RefreshResults {
    let mut refresh = RefreshResults::new();
    let Some(ledger) = &root.ledger else { return refresh };
    let mut kubernetes = FxHashSet::<&Address>::default();
    for instance in root.world.evaluation.instances_to_refresh() {
        let address = &instance.address;
        if address.mode == ResourceMode::Managed && kubetf_provider::handles(&address.resource_type)
        {
            kubernetes.insert(address);
        } else if let Some(entry) = other(root, ledger, instance, tally) {
            refresh.insert(address.clone(), entry);
        }
    }
    if kubernetes.is_empty() {
        return refresh;
    }
    for object in objects {
        if kubernetes.remove(object.address()) && object.change != PlanAction::NoOp {
            refresh.insert(object.address().clone(), RefreshResult::Planned(object.change));
        }
    }
    refresh.extend(
        kubernetes
            .into_iter()
            .map(|address| (address.clone(), RefreshResult::Planned(PlanAction::Unknown))),
    );
    refresh
}

/// For a data source, or another provider's resource.
fn other(
    root: &Root<'_>,
    ledger: &StateIndex,
    instance: &Instance,
    tally: &mut Tally,
) -> Option<RefreshResult> {
    let address = &instance.address;
    let Some((from, recorded)) = ledger.source_of(address) else {
        let is_imported =
            root.world.evaluation.imports.iter().any(|import| may_match(&import.to, address));
        let is_new =
            address.mode == ResourceMode::Managed && instance.existence_known && !is_imported;
        return (is_new && !root.outline.is_damaged)
            .then_some(RefreshResult::Planned(PlanAction::Create));
    };
    if address.mode == ResourceMode::Data
        && data_source::reads_an_object(&address.resource_type)
        && let Some(entry) = read_again(root, instance, recorded, tally)
    {
        return Some(entry);
    }
    // A move to another type converts the attributes, in a way that only the provider knows.
    (from != address && from.resource_type == address.resource_type)
        .then(|| RefreshResult::State(recorded.clone()))
}

/// `None` if the state is up to date.
fn read_again(
    root: &Root<'_>,
    instance: &Instance,
    recorded: &InstanceState,
    tally: &mut Tally,
) -> Option<RefreshResult> {
    let why = match observe(root, instance, tally) {
        Some(Live::Present(live)) if data_source::is_current(recorded, &live) => return None,
        Some(Live::Present(live)) => match data_source::read(instance, recorded, &live) {
            Some(read) => return Some(RefreshResult::State(Arc::new(read))),
            None => "its object has changed since",
        },
        Some(Live::Absent) => "its object is not in the cluster",
        Some(Live::Unobserved(_)) | None => "its object was not seen",
    };
    Some(RefreshResult::Stale(format_smolstr!(
        "`{}` is taken from the state, and {why}",
        instance.address.without_key()
    )))
}

fn observe(root: &Root<'_>, instance: &Instance, tally: &mut Tally) -> Option<Live> {
    let mut object = data_source::object_ref(instance)?;
    if !root.site(&instance.provider).catalog()?.discovered_resource(&object.gvk)?.namespaced {
        object.namespace = None;
    }
    Some(tally.observe(root, &instance.provider, &object))
}
