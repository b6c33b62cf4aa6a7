//! The language server.
//!
//! `transport` reads messages, and `server` hands each to the `worker` thread. There a `Session`
//! holds the documents and the units. Slow requests go on with a `snapshot`, on threads of their own.
//! `client` is the way back to the editor.

mod chart_files;
mod client;
mod code_actions;
mod command_names;
mod commands;
mod completion;
mod confirm;
mod diagnostics;
mod documents;
mod handle;
mod ide;
mod jobs;
mod next_step;
mod rename;
mod server;
mod session;
mod settings;
mod snapshot;
mod text;
mod transport;
mod uri;
mod views;
mod worker;
mod workspace_edit;

use std::sync::Arc;

use anyhow::{Context, Result};
use kubetf_jobs::Jobs;
use kubetf_repository::{Settings, threads};
use tower_lsp::LspService;

use self::server::Server;

/// Serves until the client leaves. Returns whether it asked for a shutdown first.
pub fn serve(flags: Settings) -> Result<bool> {
    let (input, output) =
        kubetf_platform::take_stdio().context("cannot use standard input and output")?;
    let jobs = Arc::new(Jobs::default());
    let (service, socket) = LspService::build(|client| Server::new(client, flags, jobs.clone()))
        .custom_method("window/workDoneProgress/cancel", Server::cancel_progress)
        .custom_method("kubetf/didFocus", Server::did_focus)
        .custom_method("kubetf/status", Server::status)
        .custom_method("kubetf/objects", Server::objects)
        .custom_method("kubetf/objectYaml", Server::object_yaml)
        .finish();

    let was_shut_down =
        threads::runtime()?.block_on(transport::serve(input, output, service, socket));
    jobs.abandon_plans();
    Ok(was_shut_down)
}
