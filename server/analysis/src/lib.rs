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
#[cfg(test)]
mod fixture;
pub mod ide;
mod kinds;
mod ledger;
mod object;
pub mod refactor;
mod refresh;
pub mod remedy;
pub mod render;
mod report;
mod root;
mod secrets;
#[cfg(test)]
mod tests;
mod topics;
pub mod unit;
pub mod world;

pub use analyser::{Analyser, Analysis, WantsByConnection};
pub use finding::{Code, Finding, Severity, Skip};
pub use kubetf_provider::refresh::Change;
pub use object::Object;
pub use remedy::{Action, Remedy};
pub use world::{Binding, Connection, World};
