//! The names of the commands that the server executes.

use serde_json::Value;
use tower_lsp::lsp_types::Command;

pub const PLAN: &str = "kubetf.plan";
pub const APPLY: &str = "kubetf.apply";
pub const CANCEL: &str = "kubetf.cancel";
pub const INIT: &str = "kubetf.init";
pub const REPAIR_STATE: &str = "kubetf.repairState";
pub const DIFF: &str = "kubetf.diff";
pub const SELECT_CONTEXT: &str = "kubetf.selectContext";
pub const SELECT_ENVIRONMENT: &str = "kubetf.selectEnvironment";
pub const SELECT_UNIT: &str = "kubetf.selectUnit";
pub const TRUST: &str = "kubetf.trust";
pub const FETCH: &str = "kubetf.fetch";
pub const REFACTOR: &str = "kubetf.refactor";
pub const REFRESH: &str = "kubetf.refresh";
pub const STATUS: &str = "kubetf.status";

pub const ALL: [&str; 14] = [
    PLAN,
    APPLY,
    CANCEL,
    INIT,
    REPAIR_STATE,
    DIFF,
    SELECT_CONTEXT,
    SELECT_ENVIRONMENT,
    SELECT_UNIT,
    TRUST,
    FETCH,
    REFACTOR,
    REFRESH,
    STATUS,
];

/// Makes a command for a code action or a lens. Every command takes one argument.
pub fn command(title: impl Into<String>, name: &str, argument: Value) -> Command {
    Command::new(title.into(), name.into(), Some(vec![argument]))
}
