//! What kubetf keeps of a Terraform state.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use kubetf_conversion::non_empty_str;
use kubetf_hcl::{Address, ResourceMode};
use kubetf_kubernetes::{FieldPath, Json};
use serde::Deserialize;
use smol_str::SmolStr;

#[derive(Debug, Default)]
pub struct State {
    pub serial: u64,
    /// This holds the resources and data sources of every provider, without deposed objects.
    pub instances: BTreeMap<Address, Arc<InstanceState>>,
    pub outputs: BTreeMap<SmolStr, Output>,
    sample: OnceLock<Vec<(Address, Arc<InstanceState>)>>,
}

/// An output of the root module.
#[derive(Debug, Deserialize)]
pub struct Output {
    #[serde(default)]
    pub value: Json,
    #[serde(default)]
    pub sensitive: bool,
}

impl State {
    /// Returns every data source, and one resource for each module call, type and provider alias.
    /// Choosing the cluster bindings needs no more, and is done again after every edit.
    pub fn sample(&self) -> &[(Address, Arc<InstanceState>)] {
        self.sample.get_or_init(|| {
            let mut seen = BTreeSet::new();
            let mut sample = Vec::new();
            for (address, state) in &self.instances {
                let calls: Vec<_> = address.module.0.iter().map(|step| &step.name).collect();
                let group = (calls, &address.resource_type, &state.provider_alias);
                if address.mode == ResourceMode::Data || seen.insert(group) {
                    sample.push((address.clone(), state.clone()));
                }
            }
            sample
        })
    }
}

impl FromIterator<(Address, Arc<InstanceState>)> for State {
    fn from_iter<I: IntoIterator<Item = (Address, Arc<InstanceState>)>>(instances: I) -> State {
        State { instances: instances.into_iter().collect(), ..State::default() }
    }
}

#[derive(Debug, Default, PartialEq)]
pub struct InstanceState {
    pub provider_alias: Option<SmolStr>,
    pub tainted: bool,
    /// Dynamic values are unwrapped from their `type`. A manifest's `object` has no null members.
    pub attributes: Json,
    /// These top-level attributes hold something sensitive.
    pub sensitive: Vec<SmolStr>,
    /// These are the sensitive parts of those attributes, as keys without list indexes. An
    /// attribute that has no path here is sensitive as a whole.
    pub sensitive_paths: Vec<FieldPath>,
    pub identity: Json,
}

impl InstanceState {
    /// Returns a string attribute, unless it is unset.
    pub(crate) fn string(&self, name: &str) -> Option<&str> {
        non_empty_str(self.attributes.get(name))
    }
}

/// Returns the first nested block of a type. The state holds the blocks of each type as a list.
pub(crate) fn first_block<'a>(attributes: &'a Json, name: &str) -> Option<&'a Json> {
    attributes.get(name)?.items().first()
}

/// Whether the state holds every configured value. Terraform converts values to types that kubetf
/// may not know, so a list may be in any order, and `1` matches `"1"`.
pub(crate) fn matches_state(configured: &Json, in_state: Option<&Json>) -> bool {
    match (configured, in_state) {
        (Json::Null, _) => true,
        (Json::Unknown, _) => false,
        (Json::Map(map), Some(Json::Map(state_map))) => {
            !map.open
                && map.entries().iter().all(|(key, value)| matches_state(value, state_map.get(key)))
        }
        (Json::List(items), Some(Json::List(state_items))) => {
            items.len() == state_items.len()
                && items.iter().all(|item| {
                    state_items.iter().any(|state_item| matches_state(item, Some(state_item)))
                })
        }
        (Json::String(text), Some(scalar @ (Json::Int(_) | Json::Bool(_))))
        | (scalar @ (Json::Int(_) | Json::Bool(_)), Some(Json::String(text))) => {
            *text == scalar.to_string()
        }
        _ => Some(configured) == in_state,
    }
}
