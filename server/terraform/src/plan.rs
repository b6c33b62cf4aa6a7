//! Turns a saved plan into what the user reads before applying it: a summary, warnings and a diff.

mod action;
mod diff;
mod document;
mod show_output;
mod summary;
mod warnings;

pub use self::action::ResourceAction;
pub(crate) use self::document::render;
pub(crate) use self::show_output::ShowOutput;
pub use self::summary::PlanSummary;
pub(crate) use self::summary::summarise;
pub use self::warnings::{PlanWarning, PlanWarningKind};
