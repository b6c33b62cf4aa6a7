//! What a plan learns when it refreshes the state, as far as kubetf can see the same.
//!
//! Evaluation reads no cluster. The analysis works out these results for the instances that an
//! evaluation has asked about. If they are not the ones that the evaluation was given, the root
//! module is evaluated again.

use std::collections::BTreeMap;
use std::sync::Arc;

use kubetf_conversion::non_empty_str;
use kubetf_hcl::Address;
use kubetf_kubernetes::Json;
use smol_str::SmolStr;

use crate::resource_type;
use crate::state::{InstanceState, first_block};

/// An instance without an entry is as the state has it at its address. If it is a Kubernetes
/// resource, the plan does not change it.
pub type RefreshResults = BTreeMap<Address, RefreshResult>;

#[derive(Clone, Debug, PartialEq)]
pub enum RefreshResult {
    /// The plan does this to a Kubernetes resource, or creates a resource of another provider.
    Planned(PlanAction),
    /// The plan does this to a Kubernetes resource whose server-made values in the state no longer
    /// hold, or will not after apply. Every such resource has an entry, whether or not the
    /// evaluation asked about it.
    Outdated(PlanAction),
    /// A `moved` block brings this state instance here, or a data source would read it now.
    State(Arc<InstanceState>),
    /// The state's values for a data source may be out of date, for this reason.
    Stale(SmolStr),
}

/// What the next plan does to a resource instance.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PlanAction {
    NoOp,
    Create,
    Update,
    Replace,
    /// No change was found, but not everything could be compared.
    Unknown,
}

/// Whether a refresh would change one of the server-made values that other resources read.
pub fn is_state_outdated(address: &Address, state: &InstanceState, live: &Json) -> bool {
    let Some((object, uid)) = resource_type::object_in_state(address, state) else { return false };
    if differs(uid.as_deref(), live.at_dotted("metadata.uid")) {
        return true;
    }

    // A pod template often holds the resource version of these two. That of most other kinds
    // changes with every update of their status.
    if object.gvk.is("", "ConfigMap") || object.gvk.is("", "Secret") {
        let metadata = first_block(&state.attributes, "metadata");
        let version = non_empty_str(metadata.and_then(|metadata| metadata.get("resource_version")));
        return differs(version, live.at_dotted("metadata.resourceVersion"));
    }

    let status = first_block(&state.attributes, "status");
    let Some(balancer) = status.and_then(|status| first_block(status, "load_balancer")) else {
        return false;
    };
    ingress_addresses(balancer.get("ingress"))
        != ingress_addresses(live.at_dotted("status.loadBalancer.ingress"))
}

/// A value that either side lacks does not count as different.
fn differs(in_state: Option<&str>, live: Option<&Json>) -> bool {
    match (in_state, non_empty_str(live)) {
        (Some(in_state), Some(live)) => in_state != live,
        _ => false,
    }
}

fn ingress_addresses(ingress: Option<&Json>) -> Vec<[Option<&str>; 2]> {
    let items = ingress.map_or(&[][..], Json::items).iter();
    items.map(|item| [non_empty_str(item.get("ip")), non_empty_str(item.get("hostname"))]).collect()
}
