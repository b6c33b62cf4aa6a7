//! The only code that runs `terraform` or `tofu`, or reads their state. Everything here blocks.

mod program;
pub mod state;
mod working_dir;

pub use program::Terraform;
pub use working_dir::{Backend, StateLocation, WorkingDir};
