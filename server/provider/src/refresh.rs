//! What a plan learns when it refreshes the state, as far as kubetf can see the same.
//!
//! Evaluation reads no cluster. The analysis works this out for the instances that an evaluation
//! has asked about, and the root module is evaluated again if it is not what that evaluation was
//! given.

use std::collections::BTreeMap;
use std::sync::Arc;

use kubetf_hcl::Address;
use kubetf_kubernetes::Json;
use smol_str::SmolStr;

use crate::resource_type;
use crate::state::InstanceState;

/// An instance without an entry is as the state has it at its address. A Kubernetes resource then
/// does not change.
pub type RefreshResults = BTreeMap<Address, RefreshResult>;

#[derive(Clone, Debug, PartialEq)]
pub enum RefreshResult {
    /// What the plan does to a Kubernetes resource, or that it creates another.
    Planned(PlanAction),
    /// The same for a Kubernetes resource whose server-made values in the state no longer hold, or
    /// will not after apply. Every such resource has an entry, whether or not the evaluation asked
    /// about it.
    Outdated(PlanAction),
    /// The state's entry that a `moved` block brings here, or what a data source would read now.
    State(Arc<InstanceState>),
    /// Why the state's values for a data source may be out of date.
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
pub fn is_state_outdated(address: &Address, recorded: &InstanceState, live: &Json) -> bool {
    let Some((object, uid)) = resource_type::recorded_object(address, recorded) else {
        return false;
    };
    let differs = |held: Option<&str>, field| {
        held.zip(text(live.at_dotted(field))).is_some_and(|(held, now)| held != now)
    };
    if differs(uid.as_deref(), "metadata.uid") {
        return true;
    }
    // A pod template often holds this version. That of most other kinds changes with every update
    // of their status.
    if object.gvk.is("", "ConfigMap") || object.gvk.is("", "Secret") {
        let version = block(&recorded.attributes, "metadata")
            .and_then(|metadata| metadata.get("resource_version"));
        return differs(text(version), "metadata.resourceVersion");
    }
    let Some(balancer) =
        block(&recorded.attributes, "status").and_then(|it| block(it, "load_balancer"))
    else {
        return false;
    };
    addresses(balancer.get("ingress")) != addresses(live.at_dotted("status.loadBalancer.ingress"))
}

fn addresses(ingress: Option<&Json>) -> Vec<[Option<&str>; 2]> {
    let items = ingress.map_or(&[][..], Json::items);
    items.iter().map(|item| [text(item.get("ip")), text(item.get("hostname"))]).collect()
}

fn block<'a>(attributes: &'a Json, name: &str) -> Option<&'a Json> {
    attributes.get(name)?.items().first()
}

fn text(node: Option<&Json>) -> Option<&str> {
    node?.as_str().filter(|text| !text.is_empty())
}
