//! The language server.
//!
//! [`transport`] reads messages, [`server`] hands each to the [`worker`] thread, and there a
//! [`session::Session`] holds the documents and roots. [`editor`] is the way back to the client.

mod actions;
mod commands;
mod diagnostics;
mod documents;
mod editing;
mod editor;
mod jobs;
mod objects;
mod server;
mod session;
mod settings;
mod text;
mod transport;
mod worker;

use std::sync::Arc;

use anyhow::{Context, Result};
use tower_lsp::LspService;

use self::server::Server;
use kubetf_jobs::Jobs;
use kubetf_repository::repository;
use kubetf_repository::settings::Settings;

/// Serves until the client leaves. Gives whether it asked for a shutdown first.
pub fn serve(flags: Settings) -> Result<bool> {
    let (input, output) =
        kubetf_platform::take_stdio().context("cannot use standard input and output")?;
    let jobs = Arc::new(Jobs::default());
    let (service, socket) = LspService::build(|client| Server::new(client, flags, jobs.clone()))
        .custom_method("window/workDoneProgress/cancel", Server::cancel_progress)
        .custom_method("kubetf/status", Server::status)
        .custom_method("kubetf/objects", Server::objects)
        .custom_method("kubetf/objectYaml", Server::object_yaml)
        .finish();
    let was_shut_down =
        repository::runtime()?.block_on(transport::serve(input, output, service, socket));
    jobs.abandon();
    Ok(was_shut_down)
}
