//! Drives each real editor against a real control plane: a typo, drift, the fix for the conflict, a
//! plan and an apply. A second story has two roots on two control planes, and a Terragrunt unit.

mod fixture;
mod helix;
mod neovim;
mod queries;
mod rename;
mod terminal;
mod tour;
mod units;
mod vscode;

use std::path::PathBuf;
use std::sync::OnceLock;

use kubetf_testkit::tools;

/// The folder whose `bin` holds nvim, hx and tmux.
fn terminal_editors() -> Option<PathBuf> {
    static FOLDER: OnceLock<Option<PathBuf>> = OnceLock::new();
    FOLDER
        .get_or_init(|| {
            tools::install("terminal-editors", &["nvim=0.12.2", "helix=25.07.1", "tmux"])
        })
        .clone()
}
