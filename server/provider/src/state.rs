//! What kubetf keeps of a Terraform state.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use kubetf_hcl::{Address, ResourceMode};
use kubetf_kubernetes::{FieldPath, Json};
use smol_str::SmolStr;

use crate::secrets::Secrets;
use crate::sensitivity;

#[derive(Debug, Default)]
pub struct State {
    pub serial: u64,
    /// Resources and data sources of every provider. Deposed objects are left out.
    pub instances: BTreeMap<Address, Arc<InstanceState>>,
    sample: OnceLock<Vec<(Address, Arc<InstanceState>)>>,
}

impl State {
    /// Every data source, and one resource for each module call, type and provider alias.
    /// That is all that choosing the clusters needs, which is done again after every edit.
    pub fn sample(&self) -> &[(Address, Arc<InstanceState>)] {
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

    /// Marks the attributes of these instances that hold a secret which Terraform passed on without
    /// a mark, such as a sensitive output of another state.
    pub fn mark_copies_of_secrets(&mut self, addresses: &[Address]) {
        if addresses.is_empty() {
            return;
        }
        let secrets = sensitivity::unmarked_secrets(self);
        for address in addresses {
            let Some(recorded) = self.instances.get_mut(address).and_then(Arc::get_mut) else {
                continue;
            };
            for (name, value) in recorded.attributes.entries() {
                if !holds_any(value, &secrets) {
                    continue;
                }
                recorded.sensitive_paths.push(FieldPath::default().key(name.clone()));
                if !recorded.sensitive.contains(name) {
                    recorded.sensitive.push(name.clone());
                }
            }
        }
    }
}

fn holds_any(value: &Json, secrets: &Secrets) -> bool {
    match value {
        Json::String(text) => secrets.occur_in(text),
        Json::List(items) => items.iter().any(|item| holds_any(item, secrets)),
        Json::Map(map) => map.entries().iter().any(|(_, member)| holds_any(member, secrets)),
        _ => false,
    }
}

impl FromIterator<(Address, Arc<InstanceState>)> for State {
    fn from_iter<I: IntoIterator<Item = (Address, Arc<InstanceState>)>>(instances: I) -> State {
        State { instances: instances.into_iter().collect(), ..State::default() }
    }
}

#[derive(Debug, Default, PartialEq)]
pub struct InstanceState {
    /// The provider configuration's alias.
    pub provider_alias: Option<SmolStr>,
    pub tainted: bool,
    /// Dynamic values are bare, without their `type`. Of a manifest's `object` the null members are
    /// left out.
    pub attributes: Json,
    /// The top-level attributes that hold something sensitive.
    pub sensitive: Vec<SmolStr>,
    /// Where in those attributes, as keys without list positions. One that has no path here is
    /// sensitive as a whole.
    pub sensitive_paths: Vec<FieldPath>,
    pub identity: Json,
}
