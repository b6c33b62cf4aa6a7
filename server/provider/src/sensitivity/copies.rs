//! Marks the copies in a state of secrets that Terraform itself does not know of, such as a
//! sensitive output of another state.

use std::sync::Arc;

use kubetf_conversion::from_json;
use kubetf_hcl::Address;
use kubetf_kubernetes::{FieldPath, Json};

use super::{KeyKind, OBJECT_ATTRIBUTES, mark_by_name};
use crate::secrets::Secrets;
use crate::state::State;

/// Whether an entry of a state instance's `dependencies` may have given it such a secret.
pub fn may_give_unmarked_secrets(dependency: &str) -> bool {
    dependency
        .split('.')
        .any(|step| OBJECT_ATTRIBUTES.iter().any(|(resource_type, _)| step == *resource_type))
}

impl State {
    /// Marks the attributes of these instances that hold a secret which Terraform passed on without
    /// a mark.
    pub fn mark_copies_of_secrets(&mut self, addresses: &[Address]) {
        if addresses.is_empty() {
            return;
        }
        let secrets = unmarked_secrets(self);
        for address in addresses {
            let Some(instance) = self.instances.get_mut(address).and_then(Arc::get_mut) else {
                continue;
            };
            for (name, value) in instance.attributes.entries() {
                if !contains_secret(value, &secrets) {
                    continue;
                }
                instance.sensitive_paths.push(FieldPath::default().key(name.clone()));
                if !instance.sensitive.contains(name) {
                    instance.sensitive.push(name.clone());
                }
            }
        }
    }
}

fn unmarked_secrets(state: &State) -> Secrets {
    let mut secrets = Secrets::default();
    for (address, instance) in &state.instances {
        for (resource_type, attribute) in OBJECT_ATTRIBUTES {
            if address.resource_type == resource_type
                && let Some(members) = instance.attributes.get(attribute)
            {
                secrets.add_configured(&mark_by_name("", &from_json(members), KeyKind::Names));
            }
        }
    }
    secrets
}

fn contains_secret(value: &Json, secrets: &Secrets) -> bool {
    match value {
        Json::String(text) => secrets.occur_in(text),
        Json::List(items) => items.iter().any(|item| contains_secret(item, secrets)),
        Json::Map(map) => map.entries().iter().any(|(_, member)| contains_secret(member, secrets)),
        _ => false,
    }
}
