//! What a plan learns when it refreshes the state, as far as kubetf can see the same.
//!
//! Evaluation reads no cluster. The analysis works this out for the instances that an evaluation has asked about,
//! and the root module is evaluated again if it is not what that evaluation was given.

use std::collections::BTreeMap;
use std::sync::Arc;

use kubetf_hcl::Address;
use smol_str::SmolStr;

use crate::state::Recorded;

/// An instance without an entry is as the state has it at its address. A Kubernetes resource then does not change.
pub type Refresh = BTreeMap<Address, Refreshed>;

#[derive(Clone, Debug, PartialEq)]
pub enum Refreshed {
    /// What the plan does to a Kubernetes resource, or that it creates another.
    Change(Change),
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
