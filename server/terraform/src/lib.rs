//! The only code that runs `terraform` or `tofu`, or reads their state. Everything here blocks.

mod diagnostic;
pub mod job;
mod plan;
mod program;
pub mod state;
mod working_dir;

pub use diagnostic::{Diagnostic, Position};
pub use plan::{Action, Summary};
pub use program::Terraform;
pub use working_dir::{Backend, StateLocation, WorkingDir};
