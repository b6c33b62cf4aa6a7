//! The only code that runs `terraform` or `tofu`, or reads their state. Everything here blocks.

mod diagnostic;
pub mod job;
mod plan;
mod program;
mod redactor;
pub mod state;
mod working_dir;

pub use diagnostic::{Diagnostic, Position};
pub use plan::{PlanAction, PlanSummary, PlanWarning, PlanWarningKind};
pub use program::Terraform;
pub use redactor::Redactor;
pub use working_dir::{Backend, DEFAULT_WORKSPACE, StateLocation, WorkingDir};
