//! `kubetf.refactor`, which works out and applies a refactoring that is too large to come with its
//! code action.

use anyhow::{Context, Result, ensure};
use kubetf_analysis::refactor::Bulk;
use serde_json::Value;
use tower_lsp::lsp_types::request::ApplyWorkspaceEdit;
use tower_lsp::lsp_types::{ApplyWorkspaceEditParams, Url};

use crate::handle::ServerHandle;
use crate::snapshot::{Snapshot, UnitSnapshot};
use crate::workspace_edit;

pub(super) async fn run(
    server: ServerHandle,
    uri: Option<Url>,
    bulk: Option<Bulk>,
) -> Result<Value> {
    let (uri, bulk) = uri.zip(bulk).context("take a refactoring from the code actions")?;
    let params = server.on_snapshot(
        move |session| UnitSnapshot::all(session, &uri)?.into_iter().next(),
        move |snapshot, reader| work_out(snapshot, &reader, bulk),
    );
    let params = params.await?;

    // Only now does the title tell how many blocks change, and which other units.
    let title = params.label.clone().unwrap_or_default();
    let reply = server.client.request::<ApplyWorkspaceEdit>(params).await;
    ensure!(reply.is_some_and(|reply| reply.applied), "the editor did not make the edit");
    server.client.show_info(&format!("edited the files: {title}"));
    Ok(Value::Null)
}

fn work_out(
    snapshot: &Snapshot,
    reader: &UnitSnapshot,
    bulk: Bulk,
) -> Result<ApplyWorkspaceEditParams> {
    let fix = snapshot
        .fixer(&reader.unit)
        .bulk_refactoring(&reader.path, bulk)
        .context("nothing was edited, since kubetf is not sure that every object would be kept")?;
    let edit = workspace_edit::from_edits(&fix.edits, &reader.unit.evaluation().sources, snapshot)
        .context("a file that it must edit cannot be read")?;
    Ok(ApplyWorkspaceEditParams { label: Some(fix.title), edit })
}
