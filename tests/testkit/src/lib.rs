//! What the end-to-end tests share: real programs, a throwaway control plane, an isolated project
//! and an LSP client.
//!
//! Everything here panics on failure, with what it saw.

mod audit;
mod control_plane;
mod fixtures;
mod lsp;
mod process;
mod project;
mod stand_in;
pub mod tools;

pub use audit::AuditEvent;
pub use control_plane::ControlPlane;
pub use fixtures::config_map;
pub use lsp::{Editor, LspClient};
pub use process::{PATIENCE, Ran, eventually, run, run_with_input, setting};
pub use project::{Project, files_under};
pub use stand_in::{Answer, Request, StandIn};
