//! What an editor shows and offers: completion, hover, hints, lenses and navigation. Places are
//! byte offsets.

mod completion;
mod cursor;
mod fields;
mod hints;
mod hover;
mod lenses;
mod markdown;
mod navigation;
mod object_references;
mod probe;
mod status;
#[cfg(test)]
mod tests;

use kubetf_hcl::{Address, ProviderAddress, Sources};
use kubetf_kubernetes::{ApiResource, Schema, Snapshot};

pub use completion::{Completion, CompletionKind, Completions, complete};
pub use hints::{Hint, hints};
pub use hover::{Hover, hover};
pub use lenses::{Lens, LensAction, lenses};
pub use navigation::{Symbol, definitions, references, symbols};
pub use probe::Reevaluate;

use kubetf_analysis::{Analysis, ClusterBinding, Connection};

/// An analysis, with what only the program around it knows.
#[derive(Clone, Copy)]
pub struct IdeContext<'a> {
    pub analysis: &'a Analysis,
    /// The description of a built-in definition or of one of its fields, for a schema that has
    /// none.
    pub builtin_description: fn(&str, Option<&str>) -> Option<String>,
    pub workspace: Option<&'a str>,
    /// What the saved plan does to an instance, as in "replace". Always `None` while there is no
    /// plan.
    pub planned_action: &'a dyn Fn(&Address) -> Option<&'static str>,
}

/// A cluster that a provider configuration is bound to.
#[derive(Clone, Copy)]
struct BoundCluster<'a> {
    name: &'a str,
    connection: &'a Connection,
    snapshot: &'a Snapshot,
}

impl<'a> BoundCluster<'a> {
    fn of(analysis: &'a Analysis, provider: &ProviderAddress) -> Option<BoundCluster<'a>> {
        match analysis.input.bindings.get(provider)? {
            ClusterBinding::Bound { name, connection, snapshot, .. } => {
                Some(BoundCluster { name, connection, snapshot })
            }
            _ => None,
        }
    }
}

impl<'a> IdeContext<'a> {
    fn sources(&self) -> &'a Sources {
        &self.analysis.input.evaluation.sources
    }

    fn kind_description(&self, kind: &ApiResource) -> Option<String> {
        kind.schema
            .description
            .as_deref()
            .map(String::from)
            .or_else(|| (self.builtin_description)(&kind.schema.name, None))
    }

    fn field_description(&self, parent: &Schema, key: &str) -> Option<String> {
        let own = parent.property(key)?.description.as_deref().map(String::from);
        own.or_else(|| (self.builtin_description)(&parent.name, Some(key)))
    }
}
