//! What an editor shows and offers: completion, hover, hints, lenses and navigation.
//!
//! Each feature is a pure function of an analysis. Positions are byte offsets, and nothing here
//! knows LSP.

mod completion;
mod context;
mod cursor;
mod fields;
mod hints;
mod hover;
mod lenses;
mod links;
pub mod markdown;
mod navigation;
mod object_references;
mod probe;
mod redaction;
mod rename;
mod schema_docs;
mod status;
#[cfg(test)]
mod tests;

pub use completion::{Completion, CompletionKind, Completions, complete};
pub use context::IdeContext;
pub use hints::{Hint, hints};
pub use hover::{Hover, hover};
pub use lenses::{Lens, LensAction, lenses};
pub use navigation::{ChartDefinition, Symbol, chart_definition, definitions, references, symbols};
pub use probe::Reevaluate;
pub use rename::{RenameTarget, rename_target};
