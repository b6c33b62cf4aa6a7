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
mod pointers;
mod probe;
mod progress;
#[cfg(test)]
mod tests;
mod wants;

use kubetf_hcl::{Address, ProviderAddress, Sources};
use kubetf_kubernetes::{Kind, Schema, Snapshot};

pub use completion::{Completions, Item, ItemKind, complete};
pub use hints::{Hint, hints};
pub use hover::{Hover, hover};
pub use lenses::{Lens, LensAction, lenses};
pub use navigation::{Symbol, definitions, references, symbols};
pub use probe::Reevaluate;
pub(crate) use wants::add_wants;

use crate::{Analysis, Binding, Connection};

/// An analysis, with what only the program around it knows.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub analysis: &'a Analysis,
    /// The description of a built-in definition or of one of its fields, for a schema that has
    /// none.
    pub describe: fn(&str, Option<&str>) -> Option<String>,
    pub workspace: Option<&'a str>,
    /// What the saved plan does to an instance, as in "replace". Always `None` while there is no
    /// plan.
    pub planned: &'a dyn Fn(&Address) -> Option<&'static str>,
}

/// A cluster that a provider configuration is bound to.
#[derive(Clone, Copy)]
struct Cluster<'a> {
    name: &'a str,
    connection: &'a Connection,
    snapshot: &'a Snapshot,
}

impl<'a> Cluster<'a> {
    fn of(analysis: &'a Analysis, provider: &ProviderAddress) -> Option<Cluster<'a>> {
        match analysis.world.bindings.get(provider)? {
            Binding::Bound { name, connection, snapshot, .. } => {
                Some(Cluster { name, connection, snapshot })
            }
            _ => None,
        }
    }
}

impl<'a> View<'a> {
    fn sources(&self) -> &'a Sources {
        &self.analysis.world.evaluation.sources
    }

    fn kind_description(&self, kind: &Kind) -> Option<String> {
        kind.schema
            .description
            .as_deref()
            .map(String::from)
            .or_else(|| (self.describe)(&kind.schema.name, None))
    }

    fn field_description(&self, parent: &Schema, key: &str) -> Option<String> {
        let own = parent.property(key)?.description.as_deref().map(String::from);
        own.or_else(|| (self.describe)(&parent.name, Some(key)))
    }
}
