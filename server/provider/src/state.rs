//! What kubetf keeps of a Terraform state.

use std::collections::BTreeMap;
use std::sync::Arc;

use kubetf_hcl::Address;
use kubetf_kubernetes::Node;
use smol_str::SmolStr;

#[derive(Debug, Default)]
pub struct State {
    pub lineage: String,
    pub serial: u64,
    /// Resources and data sources of every provider. Deposed objects are left out.
    pub instances: BTreeMap<Address, Arc<Recorded>>,
}

#[derive(Debug, PartialEq)]
pub struct Recorded {
    /// The provider configuration's alias.
    pub provider_alias: Option<SmolStr>,
    pub tainted: bool,
    /// Dynamic values are bare, without their `type`. Of a manifest's `object` the null members are left out.
    pub attributes: Node,
    /// The top-level attributes that hold something sensitive.
    pub sensitive: Vec<SmolStr>,
    pub identity: Node,
}
