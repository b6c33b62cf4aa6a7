//! Findings, fixes and editor features, as pure functions of an evaluated root module and a cluster snapshot.

pub mod finding;
pub mod remedy;
pub mod world;

pub use finding::{Code, Finding, Severity, Skip};
pub use remedy::{Action, Remedy};
pub use world::{Binding, World};
