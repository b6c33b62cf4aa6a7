//! Works out what a plan's refresh would show of the instances that the evaluation has asked about:
//! triggers, data sources and whatever those depend on.

use std::sync::Arc;

use kubetf_hcl::{Batches, Instance, ResourceMode};
use kubetf_kubernetes::Live;
use kubetf_provider::refresh::{PlanAction, RefreshResult, RefreshResults};
use kubetf_provider::{InstanceState, data_source};
use rustc_hash::FxHashMap;
use smol_str::format_smolstr;

use crate::checked_object::CheckedObject;
use crate::context::RootContext;
use crate::state_index::StateIndex;

pub(crate) fn predict(
    cx: &RootContext<'_>,
    objects: &Batches<Arc<CheckedObject>>,
) -> RefreshResults {
    let mut results = RefreshResults::new();
    let Ok(state) = cx.state() else { return results };

    let mut actions = FxHashMap::default();
    for instance in cx.evaluation().instances_to_refresh() {
        let address = &instance.address;
        if address.mode == ResourceMode::Managed && kubetf_provider::handles(&address.resource_type)
        {
            actions.insert(address, None);
        } else if let Some(result) = refresh_other(cx, state, instance) {
            results.insert(address.clone(), result);
        }
    }
    if actions.is_empty() {
        return results;
    }

    // An instance is in sync only if all of its objects are.
    // A plan never looks at the objects of a chart.
    for object in objects.iter().filter(|object| object.desired.rendered().is_none()) {
        if let Some(action @ (None | Some(PlanAction::NoOp))) = actions.get_mut(object.address()) {
            *action = Some(object.change);
        }
    }
    for (address, action) in actions {
        let action = action.unwrap_or(PlanAction::Unknown);
        if action != PlanAction::NoOp {
            results.insert(address.clone(), RefreshResult::Planned(action));
        }
    }
    results
}

/// Refreshes a data source, or a resource of another provider.
fn refresh_other(
    cx: &RootContext<'_>,
    state: &StateIndex,
    instance: &Instance,
) -> Option<RefreshResult> {
    let address = &instance.address;
    let Some((old_address, recorded)) = state.instance(address) else {
        let is_new = address.mode == ResourceMode::Managed
            && instance.existence_known
            && !cx.has_syntax_errors()
            && !cx.may_be_imported(address);
        return is_new.then_some(RefreshResult::Planned(PlanAction::Create));
    };
    if address.mode == ResourceMode::Data
        && data_source::reads_an_object(&address.resource_type)
        && let Some(result) = read_again(cx, instance, recorded)
    {
        return Some(result);
    }
    // A move to another type converts the attributes, in a way that only the provider knows.
    if old_address == address || old_address.resource_type != address.resource_type {
        return None;
    }
    Some(RefreshResult::State(recorded.clone()))
}

/// Gives `None` if the state is up to date.
fn read_again(
    cx: &RootContext<'_>,
    data_source: &Instance,
    recorded: &InstanceState,
) -> Option<RefreshResult> {
    let why = match object_read_by(cx, data_source) {
        Some(Live::Present(live)) if data_source::is_current(recorded, &live) => return None,
        Some(Live::Present(live)) => match data_source::read(data_source, recorded, &live) {
            Some(read) => return Some(RefreshResult::State(Arc::new(read))),
            None => "its object has changed since",
        },
        Some(Live::Absent) => "its object is not in the cluster",
        Some(Live::Unobserved(_)) | None => "its object was not seen",
    };
    let block = data_source.address.without_key();
    Some(RefreshResult::Stale(format_smolstr!("`{block}` is taken from the state, and {why}")))
}

fn object_read_by(cx: &RootContext<'_>, data_source: &Instance) -> Option<Live> {
    let mut object = data_source::object_ref(data_source)?;
    if !cx.catalog(&data_source.provider)?.discovered_resource(&object.gvk)?.namespaced {
        object.namespace = None;
    }
    Some(cx.live(&data_source.provider, &object))
}
