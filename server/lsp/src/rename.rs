//! `textDocument/prepareRename` and `textDocument/rename`.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use kubetf_analysis::fixes::rename::{Rename, Subject};
use kubetf_ide::RenameTarget;
use kubetf_jobs::Confirmation;
use kubetf_kubernetes::ObjectRef;
use kubetf_repository::{LazyUnit, UnitId};
use tower_lsp::lsp_types::{
    MessageType, PrepareRenameResponse, RenameParams, TextDocumentPositionParams, WorkspaceEdit,
};

use crate::confirm::confirm;
use crate::handle::ServerHandle;
use crate::ide::{UnitDocument, first_answer};
use crate::session::Session;
use crate::snapshot::Snapshot;
use crate::workspace_edit;

/// A rename waits this long to hear whether the cluster has an object with the new name.
const CLUSTER_TIMEOUT: Duration = Duration::from_secs(3);

/// A question lists this many consequences, and counts the rest.
const MAX_CONSEQUENCES: usize = 10;

const NOTHING_TO_RENAME: &str =
    "kubetf renames a resource, a module call, an object, or a key, port or volume of an object";

pub fn prepare(
    session: &Session,
    at: &TextDocumentPositionParams,
) -> Option<PrepareRenameResponse> {
    first_answer(session, &at.text_document.uri, |UnitDocument { path, text, ide, .. }| {
        let target = kubetf_ide::rename_target(ide.analysis, path, text.offset(at.position))?;
        Some(PrepareRenameResponse::RangeWithPlaceholder {
            range: text.range(&target.range),
            placeholder: target.name,
        })
    })
}

/// The edit is empty if the user declines it.
pub async fn rename(handle: &ServerHandle, params: RenameParams) -> Result<WorkspaceEdit> {
    let RenameParams { text_document_position: at, new_name, .. } = params;
    let name = new_name.clone();
    let (unit, target) = handle
        .in_session(move |session| {
            // A closed file has no version by which the client could refuse an outdated edit.
            session.read_disk_now();
            let (unit, target) = find_target(session, &at).context(NOTHING_TO_RENAME)?;
            look_for_namesakes(session, &unit, &target.subject, &name);
            Ok((unit, target))
        })
        .await?;
    if matches!(target.subject, Subject::Names(_)) {
        _ = tokio::time::timeout(CLUSTER_TIMEOUT, handle.settle(&unit)).await;
    }

    let question = format!("Rename `{}` to `{new_name}`?", target.name);
    let worked_out = handle.on_snapshot(
        move |session| LazyUnit::of(session.units.get(&unit)?),
        move |snapshot, unit| work_out(snapshot, &unit, &target, &new_name),
    );
    let (rename, edit) = worked_out.await?;
    if !is_accepted(handle, question, rename.consequences).await {
        return Ok(WorkspaceEdit::default());
    }
    if let Some(step) = rename.next_step {
        handle.client.show_info(&format!("after saving, {step}"));
    }
    Ok(edit)
}

fn find_target(
    session: &Session,
    at: &TextDocumentPositionParams,
) -> Option<(UnitId, RenameTarget)> {
    first_answer(session, &at.text_document.uri, |UnitDocument { unit, path, text, ide }| {
        Some((
            unit.id().clone(),
            kubetf_ide::rename_target(ide.analysis, path, text.offset(at.position))?,
        ))
    })
}

fn look_for_namesakes(session: &mut Session, unit: &UnitId, subject: &Subject, new_name: &str) {
    let (Subject::Names(names), Some(unit)) = (subject, session.units.get_mut(unit)) else {
        return;
    };
    for (id, declaration) in names.iter().filter(|(_, declaration)| declaration.part.is_none()) {
        unit.request_beside(id, ObjectRef { name: new_name.into(), ..declaration.owner.clone() });
    }
}

fn work_out(
    snapshot: &Snapshot,
    unit: &Arc<LazyUnit>,
    target: &RenameTarget,
    new_name: &str,
) -> Result<(Rename, WorkspaceEdit)> {
    let rename = snapshot
        .fixer(unit)
        .rename(&target.subject, new_name)
        .map_err(|why| anyhow!("cannot rename `{}`: {why}", target.name))?;
    let edit = workspace_edit::from_edits(&rename.edits, &unit.evaluation().sources, snapshot);
    Ok((rename, edit.context("a file that it must edit cannot be read")?))
}

/// A client that cannot ask gets the edit, and a warning with which the user can still undo it.
async fn is_accepted(handle: &ServerHandle, question: String, mut details: Vec<String>) -> bool {
    if details.is_empty() {
        return true;
    }
    if details.len() > MAX_CONSEQUENCES {
        let more = details.split_off(MAX_CONSEQUENCES).len();
        details.push(format!("And {more} more."));
    }
    let client = &handle.client;
    if client.supports.can_confirm() {
        return confirm(client, Confirmation { question, details, document: None }, "Rename").await;
    }
    client.show_message(MessageType::WARNING, &format!("renamed. {}", details.join(" ")));
    true
}
