//! What the end-to-end tests share: real programs, a throwaway control plane, an isolated project
//! and an LSP client.
//!
//! Every helper panics on failure, with a message that shows what it saw.

mod audit;
mod control_plane;
mod fixtures;
mod lsp;
mod mock_server;
mod process;
mod project;
pub mod tools;

pub use audit::AuditEvent;
pub use control_plane::ControlPlane;
pub use fixtures::{SHELF_SCHEMA, config_map, crd_catalog, shelf, shelf_crd, waiting_service};
pub use lsp::{Editor, LspClient};
pub use mock_server::{MockServer, Request, Response};
pub use process::{
    CommandOutput, WAIT_TIMEOUT, env_number, eventually, run, run_with_input, wait_until,
};
pub use project::{Project, files_under};
