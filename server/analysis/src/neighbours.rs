//! What the units that share a cluster know of each other.
//!
//! A check asks about another unit through its context, which records the [`Question`]. After an
//! analysis, a small [`UnitSummary`] holds those questions and what the unit does to its clusters.
//! [`link`] answers each unit's questions from the other summaries. The caller analyses a unit
//! again only if its [`Neighbours`] have changed, and need not keep any analysis meanwhile.

mod link;
mod sharing;
mod summary;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use kubetf_finding::{Finding, Severity};
use kubetf_hcl::{Address, ByAddress, Location, ProviderAddress};
use kubetf_kubernetes::references::Selector;
use kubetf_kubernetes::{ApiResource, Gvk, ObjectRef};
use rustc_hash::FxHashMap;

pub use self::link::link;
pub use self::sharing::{ClusterName, ClusterNaming, NamedCluster};
pub use self::summary::{UnitDescription, UnitSummary};
use crate::object_index::Identity;
use crate::targets::Target;

/// The answers to one unit's questions. A question that no other unit answers is left out.
#[derive(Debug, Default, PartialEq)]
pub struct Neighbours(FxHashMap<Question, Neighbour>);

/// Asks about the cluster of one of the unit's own provider configurations.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Question {
    pub provider: ProviderAddress,
    pub topic: Topic,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Topic {
    /// Which resource brings this object?
    Creator(Identity),
    /// Which resource creates this object too, and has the better right to it?
    Duplicate(Identity),
    /// Which resource has this object in its state, or takes it over?
    Manager(Identity),
    /// Which resource deletes this object in its next apply?
    Deleter(Identity),
    /// Which resource deletes this object, or changes what references can see of it?
    Change(Identity),
    /// Which resource has an object that this selector matches after apply, or else before?
    Selected(Box<Selector>),
    /// Which resource has the CRD of this kind?
    Definition(Gvk),
    /// Which Helm release may bring kinds that kubetf cannot see?
    Installer,
}

/// A resource of another unit.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Neighbour {
    /// The unit's name, as messages give it.
    pub unit: Arc<str>,
    pub resource: Arc<Resource>,
}

/// What a summary keeps of a resource for one object.
#[derive(Debug, PartialEq)]
pub(crate) struct Resource {
    pub address: Address,
    pub location: Option<Location>,
    pub ownership: Ownership,
    /// The release whose chart has the object.
    pub release: Option<Box<Identity>>,
    pub target: Option<Arc<Target>>,
    /// This is set for a CRD.
    pub api_resource: Option<ByAddress<ApiResource>>,
}

/// An earlier variant has the better right to an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Ownership {
    /// The state or the installed release has the object.
    Applied,
    /// The next apply imports or adopts the object.
    TakesOver,
    /// The next apply creates the object, or the state is unknown.
    Creates,
    /// The resource does not mind another creator, as with `create_namespace` or a chart's `crds/`.
    Shared,
}

impl Neighbours {
    /// A unit that is loaded afresh gives answers that equal none of its earlier ones. A caller
    /// whose files do not change compares with this.
    pub fn answers_the_same_questions(&self, other: &Neighbours) -> bool {
        self.0.len() == other.0.len() && self.0.keys().all(|key| other.0.contains_key(key))
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&Question, &Neighbour)> {
        self.0.iter()
    }
}

impl Topic {
    pub fn creator(object: &ObjectRef) -> Topic {
        Topic::Creator(Identity::of(object))
    }

    pub fn change(object: &ObjectRef) -> Topic {
        Topic::Change(Identity::of(object))
    }

    pub fn manager(object: &ObjectRef) -> Topic {
        Topic::Manager(Identity::of(object))
    }
}

impl Neighbour {
    /// Names the resource and its unit, as in "`kubernetes_namespace_v1.shop` in stacks/base".
    pub fn label(&self) -> String {
        format!("`{}` in {}", self.resource.address, self.unit)
    }

    pub fn target(&self) -> Option<&Target> {
        self.resource.target.as_deref()
    }

    /// Makes the finding point to the resource.
    pub fn relate(&self, mut finding: Finding) -> Finding {
        if let Some(location) = &self.resource.location {
            let note = format!("the resource in {}", self.unit);
            finding.related_elsewhere.push((location.clone(), note));
        }
        finding
    }

    /// Completes a finding about something that this resource has yet to create. It is only a note,
    /// since nothing fails if the units are applied in the right order.
    pub fn must_be_applied_first(&self, mut finding: Finding) -> Finding {
        finding.message += &format!(": {} creates it, so apply that first", self.label());
        finding.severity = Severity::Info;
        self.relate(finding)
    }

    /// Completes a finding about the deletion of an object that this resource manages. It is at
    /// least a warning, since the deletion undoes the other unit's apply.
    pub fn loses_its_object(&self, mut finding: Finding, object: &str) -> Finding {
        let predicate = match self.resource.ownership {
            Ownership::TakesOver => format!("takes {object} over"),
            _ => format!("also manages {object}"),
        };
        finding.message += &format!(", though {} {predicate}", self.label());
        finding.severity = finding.severity.max(Severity::Warning);
        self.relate(finding)
    }
}
