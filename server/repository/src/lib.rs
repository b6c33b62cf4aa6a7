//! The repository that kubetf was given: its files, its units, and their states and clusters.
//!
//! This crate does the reading and waiting that the analysis leaves to its caller. Both front ends
//! are built on it, so they agree. It knows nothing of LSP or of the command line.
//!
//! [`discovery`] finds the root modules, and [`UnitSpec`] says what one unit is made of. A
//! [`LiveUnit`] keeps its findings current, and a [`Fixer`] works out their fixes.

pub mod binding;
mod charts;
pub mod config;
pub mod discovery;
pub mod edits;
mod environments;
pub mod files;
mod fixer;
pub mod folders;
pub mod lines;
mod live_unit;
mod repository;
pub mod saved;
pub mod schemas;
mod settings;
mod spec;
pub mod state;
pub mod status;
pub mod store;
mod switched_off;
mod terragrunt;
pub mod threads;
mod unit;
mod unit_id;
pub mod wording;

pub use self::charts::{Fetched, PendingFetch};
pub use self::environments::{AllEnvironments, MAX_ENVIRONMENTS};
pub use self::fixer::{Fixer, LazyUnit, UnitCache};
pub use self::live_unit::{
    CheckedBlock, LiveUnit, MAX_LINK_ROUNDS, MAX_SETTLE_ROUNDS, OpenFiles, update_neighbours,
};
pub use self::repository::Repository;
pub use self::settings::Settings;
pub use self::spec::{CliArgs, UnitSpec};
pub use self::switched_off::{SWITCHED_OFF_SUFFIX, ScenarioCache};
pub use self::unit::Unit;
pub use self::unit_id::{UnitId, UnitKind, UnitLocation};
