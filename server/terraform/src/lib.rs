//! The only code that runs `terraform`, `tofu` or `terragrunt`, or reads a state. Everything here
//! blocks.
//!
//! What the attributes of a resource type mean, and which of them are secret, is left to
//! `kubetf_provider`.

mod diagnostic;
pub mod job;
mod plan;
mod program;
pub mod state;
mod terragrunt;
mod working_dir;

pub use diagnostic::{Diagnostic, Position};
pub use plan::{PlanSummary, PlanWarning, PlanWarningKind, ResourceAction};
pub use program::{CommandError, ProgramNotFound, Terraform, uses_opentofu};
pub use terragrunt::Terragrunt;
pub use working_dir::{Backend, DEFAULT_WORKSPACE, StateLocation, WorkingDir};
