//! What kubetf keeps of a Terraform state.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use kubetf_hcl::{Address, ResourceMode};
use kubetf_kubernetes::Node;
use smol_str::SmolStr;

#[derive(Debug, Default)]
pub struct State {
    pub serial: u64,
    /// Resources and data sources of every provider. Deposed objects are left out.
    pub instances: BTreeMap<Address, Arc<Recorded>>,
    sample: OnceLock<Vec<(Address, Arc<Recorded>)>>,
}

impl State {
    /// Every data source, and one resource for each module call, type and provider alias.
    /// That is all that choosing the clusters needs, which is done again after every edit.
    pub fn sample(&self) -> &[(Address, Arc<Recorded>)] {
        self.sample.get_or_init(|| {
            let mut seen = BTreeSet::new();
            let firsts = self.instances.iter().filter(|&(address, recorded)| {
                let calls: Vec<_> = address.module.0.iter().map(|step| &step.name).collect();
                address.mode == ResourceMode::Data
                    || seen.insert((calls, &address.resource_type, &recorded.provider_alias))
            });
            firsts.map(|(address, recorded)| (address.clone(), recorded.clone())).collect()
        })
    }
}

impl FromIterator<(Address, Arc<Recorded>)> for State {
    fn from_iter<I: IntoIterator<Item = (Address, Arc<Recorded>)>>(instances: I) -> State {
        State { instances: instances.into_iter().collect(), ..State::default() }
    }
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
