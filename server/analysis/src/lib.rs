//! Findings, fixes and editor features, as pure functions of an evaluated root module and a cluster
//! snapshot.

mod analyser;
mod census;
mod checks;
mod clusters;
pub mod convert;
pub mod diff;
pub mod finding;
pub mod fixes;
#[cfg(any(test, feature = "fixture"))]
pub mod fixture;
pub mod input;
mod kinds;
mod object;
mod prefetch;
pub mod proposed_fix;
pub mod refactor;
mod refresh;
pub mod render;
mod report;
mod root;
mod secrets;
mod state_index;
#[cfg(test)]
mod tests;
mod topics;
pub mod unit;

pub use analyser::{Analyser, Analysis, RequestsByConnection};
pub use finding::{Code, Finding, Severity, Skip};
pub use input::{AnalysisInput, ClusterBinding, Connection};
pub use kubetf_provider::refresh::PlanAction;
pub use object::Object;
pub use proposed_fix::{Action, ProposedFix};
pub use state_index::StateMatch;
