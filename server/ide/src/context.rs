//! The input that the editor features share.

use kubetf_analysis::{Analysis, ClusterBinding, Connection};
use kubetf_hcl::{Address, ProviderAddress, Sources};
use kubetf_kubernetes::{ApiResource, Schema, Snapshot};

/// An analysis, with what only the program around it knows.
#[derive(Clone, Copy)]
pub struct IdeContext<'a> {
    pub analysis: &'a Analysis,
    /// Describes a built-in definition or one of its fields. The embedded schemas have no
    /// descriptions.
    pub builtin_description: fn(&str, Option<&str>) -> Option<String>,
    pub workspace: Option<&'a str>,
    /// Tells what the saved plan does to an instance, as in "replace". It returns `None` while
    /// there is no plan.
    pub planned_action: &'a dyn Fn(&Address) -> Option<&'static str>,
}

/// A cluster that a provider configuration is bound to.
#[derive(Clone, Copy)]
pub(crate) struct BoundCluster<'a> {
    pub name: &'a str,
    pub connection: &'a Connection,
    pub snapshot: &'a Snapshot,
}

impl<'a> IdeContext<'a> {
    pub(crate) fn sources(&self) -> &'a Sources {
        &self.analysis.input.evaluation.sources
    }

    pub(crate) fn cluster(&self, provider: &ProviderAddress) -> Option<BoundCluster<'a>> {
        match self.analysis.input.bindings.get(provider)? {
            ClusterBinding::Bound { name, connection, snapshot, .. } => {
                Some(BoundCluster { name, connection, snapshot })
            }
            _ => None,
        }
    }

    pub(crate) fn kind_description(&self, resource: &ApiResource) -> Option<String> {
        match resource.schema.description.as_deref() {
            Some(description) => Some(description.to_owned()),
            None => (self.builtin_description)(&resource.schema.name, None),
        }
    }

    pub(crate) fn field_description(&self, parent: &Schema, key: &str) -> Option<String> {
        match parent.property(key)?.description.as_deref() {
            Some(description) => Some(description.to_owned()),
            None => (self.builtin_description)(&parent.name, Some(key)),
        }
    }
}
