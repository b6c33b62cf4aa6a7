//! Merges findings that have the same place and code, and says in the message what was merged.

use kubetf_finding::{Code, Finding};
use kubetf_hcl::{Address, ByAddress, InstanceKey};
use rustc_hash::FxHashMap;

const MAX_RELATED: usize = 20;
const MAX_KEY_LENGTH: usize = 60;

struct Merged<'a> {
    first: &'a Finding,
    /// The other findings of the same object at this place.
    more_here: Vec<&'a Finding>,
    /// The other objects that have the same message at this place.
    more_objects: usize,
}

/// Leaves one finding for each object at a place, and one for all objects that share a message. All
/// the objects of a release count as one.
pub(super) fn merge<'a>(findings: impl Iterator<Item = &'a Finding>) -> ByAddress<[Finding]> {
    let mut merged: Vec<Merged<'a>> = Vec::new();
    let mut by_object = FxHashMap::<_, usize>::default();
    let mut by_message = FxHashMap::<_, usize>::default();
    for finding in findings {
        let index = if is_of_release(finding) { 0 } else { finding.object_index };
        let object = (finding.span, finding.code, &finding.address, index);
        let message = (finding.span, finding.code, &finding.message);
        let position = match (by_object.get(&object), by_message.get(&message)) {
            (Some(_), Some(_)) => continue,
            (Some(&position), None) => {
                merged[position].more_here.push(finding);
                position
            }
            (None, Some(&position)) => {
                merged[position].more_objects += 1;
                position
            }
            (None, None) => {
                merged.push(Merged { first: finding, more_here: Vec::new(), more_objects: 0 });
                merged.len() - 1
            }
        };
        by_object.insert(object, position);
        by_message.insert(message, position);
    }
    merged.iter().map(Merged::to_finding).collect()
}

impl Merged<'_> {
    fn to_finding(&self) -> Finding {
        let mut finding = self.first.clone();
        if let Some(address) = &finding.address
            && self.needs_address(address)
        {
            let address = shortened(address);
            finding.message += &match self.more_objects {
                0 => format!(" (for {address})"),
                more => format!(" (for {address} and {more} more)"),
            };
        }
        if !self.more_here.is_empty() {
            finding.message += &format!(" (and {} more here)", self.more_here.len());
        }
        // Mending one object of a release does not bring the others' findings to light.
        if is_of_release(&finding) {
            let others = self.more_here.iter().take(MAX_RELATED);
            finding.related.extend(
                others.map(|other| (other.span, other.message.replace(char::is_control, " "))),
            );
        }
        // A key or a server's answer may hold a line break, or an escape sequence for a terminal.
        if finding.message.contains(char::is_control) {
            finding.message = finding.message.replace(char::is_control, " ");
        }
        finding
    }

    /// The place alone does not say which of several instances is meant.
    fn needs_address(&self, address: &Address) -> bool {
        let is_one_of_several =
            address.key != InstanceKey::None || !address.module.is_root() || self.more_objects > 0;
        is_one_of_several
            && self.first.code != Code::Deprecated
            && !self.first.message.starts_with(&format!("`{address}`"))
    }
}

/// A key can be a whole YAML document.
fn shortened(address: &Address) -> Address {
    let mut address = address.clone();
    let keys = address.module.0.iter_mut().map(|step| &mut step.key);
    for key in keys.chain([&mut address.key]) {
        if let InstanceKey::Name(name) = key
            && name.len() > MAX_KEY_LENGTH
        {
            *name = format!("{}...", &name[..name.floor_char_boundary(MAX_KEY_LENGTH)]).into();
        }
    }
    address
}

fn is_of_release(finding: &Finding) -> bool {
    finding.address.as_ref().is_some_and(kubetf_provider::yields_many_objects)
}
