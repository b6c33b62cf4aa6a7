//! What a plan learns when it refreshes the state, as far as kubetf can see the same.
//!
//! Evaluation reads no cluster. The analysis works this out for the instances that an evaluation
//! has asked about, and the root module is evaluated again if it is not what that evaluation was
//! given.

use std::collections::BTreeMap;
use std::sync::Arc;

use kubetf_hcl::Address;
use kubetf_kubernetes::Node;
use smol_str::SmolStr;

use crate::family;
use crate::state::Recorded;

/// An instance without an entry is as the state has it at its address. A Kubernetes resource then
/// does not change.
pub type Refresh = BTreeMap<Address, Refreshed>;

#[derive(Clone, Debug, PartialEq)]
pub enum Refreshed {
    /// What the plan does to a Kubernetes resource, or that it creates another.
    Change(Change),
    /// The same for a Kubernetes resource whose server-made values in the state no longer hold, or
    /// will not after apply. Every such resource has an entry, whether or not the evaluation asked
    /// about it.
    Outdated(Change),
    /// The state's entry that a `moved` block brings here, or what a data source would read now.
    Recorded(Arc<Recorded>),
    /// Why the state's values for a data source may be out of date.
    Stale(SmolStr),
}

/// What the next plan does to a resource instance.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    None,
    Create,
    Update,
    Replace,
    /// No change was found, but not everything could be compared.
    Unknown,
}

/// Whether a refresh would change one of the server-made values that other resources read.
pub fn is_behind(address: &Address, recorded: &Recorded, live: &Node) -> bool {
    let Some((object, uid)) = family::recorded_object(address, recorded) else { return false };
    let differs = |held: Option<&str>, field| {
        held.zip(text(live.dotted(field))).is_some_and(|(held, now)| held != now)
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
    addresses(balancer.get("ingress")) != addresses(live.dotted("status.loadBalancer.ingress"))
}

fn addresses(ingress: Option<&Node>) -> Vec<[Option<&str>; 2]> {
    let items = ingress.map_or(&[][..], Node::items);
    items.iter().map(|item| [text(item.get("ip")), text(item.get("hostname"))]).collect()
}

fn block<'a>(attributes: &'a Node, name: &str) -> Option<&'a Node> {
    attributes.get(name)?.items().first()
}

fn text(node: Option<&Node>) -> Option<&str> {
    node?.as_str().filter(|text| !text.is_empty())
}
