//! Findings and fixes, as pure functions of an evaluated root module, a state and snapshots of
//! clusters. This crate does no I/O, and knows neither LSP nor the editor features.
//!
//! Start at [`Analyser::analyse`] for the engine, and at `checks.rs` for the checks.

mod analyser;
mod base;
mod check;
mod checked_object;
mod checks;
mod cluster_id;
mod clusters;
mod context;
pub mod coverage;
mod dependency;
pub mod diff;
pub mod fixes;
#[cfg(any(test, feature = "fixture"))]
pub mod fixture;
pub mod input;
mod installed;
pub mod neighbours;
mod object;
mod object_index;
mod object_inputs;
mod object_reads;
mod precedence;
mod prefetch;
mod readers;
pub mod refactor;
mod refresh;
mod release;
pub mod render;
mod report;
mod root_facts;
mod schema_lookup;
mod state_index;
mod state_match;
pub mod switched_off;
mod targets;
#[cfg(test)]
mod tests;
mod text_edit;
pub mod unit;

pub use analyser::{Analyser, Analysis, DeletedObject, RequestsByConnection};
pub use base::Base;
pub use checked_object::CheckedObject;
pub use cluster_id::kube_system;
pub use context::KnownResource;
pub use fixes::configuration::taken_names;
pub use input::{AnalysisInput, Charts, ClusterBinding, Connection, SchemaLibrary};
pub use kubetf_finding::{
    Action, Code, Command, Finding, ObjectId, ProposedFix, Severity, Skip, SkipCause,
};
pub use kubetf_provider::refresh::PlanAction;
pub use object::Object;
pub use release::value_behind;
pub use state_index::StateMatch;
