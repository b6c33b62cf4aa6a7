//! `textDocument/completion`.

use std::path::Path;

use kubetf_analysis::Connection;
use kubetf_ide::{Completion, CompletionKind, Completions};
use kubetf_kubernetes::ClusterRequests;
use kubetf_repository::UnitId;
use tower_lsp::jsonrpc::Result;
use tower_lsp::lsp_types::{
    CompletionItem, CompletionItemKind, CompletionList, CompletionParams, CompletionResponse,
    Documentation, InsertTextFormat, InsertTextMode, Range, TextEdit,
};

use crate::ide::{self, markdown};
use crate::snapshot::{Snapshot, UnitSnapshot};
use crate::text::Text;
use crate::worker::Worker;

pub const TRIGGER_CHARACTERS: [&str; 3] = ["\"", " ", "."];

/// A space opens the menu only after these. Any other space is layout, where a menu would take the
/// next Enter.
const VALUE_LEAD_INS: [&str; 3] = ["= ", ": ", "- "];

/// Completing evaluates the text with a placeholder at the cursor, which costs as much as an edit.
pub async fn complete(
    worker: &Worker,
    params: CompletionParams,
) -> Result<Option<CompletionResponse>> {
    let uri = params.text_document_position.text_document.uri.clone();
    let answer = worker.on_snapshot(
        move |session| UnitSnapshot::all(session, &uri),
        move |snapshot, readers| {
            readers.iter().find_map(|reader| answer(snapshot, reader, &params))
        },
    );
    let Some(Answer { unit, list, requests }) = answer.await?.flatten() else { return Ok(None) };

    if let Some((connection, requests)) = requests {
        worker.send(move |session| {
            if let Some(unit) = session.units.get_mut(&unit) {
                unit.request_for_completion(connection, requests);
            }
        });
    }
    Ok(Some(CompletionResponse::List(list)))
}

struct Answer {
    unit: UnitId,
    list: CompletionList,
    /// What the cluster must be asked for a better list.
    requests: Option<(Connection, ClusterRequests)>,
}

fn answer(snapshot: &Snapshot, reader: &UnitSnapshot, params: &CompletionParams) -> Option<Answer> {
    let text = &snapshot.documents.get(&params.text_document_position.text_document.uri)?.text;
    let Completions { range, items, is_incomplete, requests } =
        completions(snapshot, reader, text, params)?;
    let range = text.range(&range);
    let items = items
        .into_iter()
        .enumerate()
        .map(|(rank, item)| completion_item(item, rank, range, text, snapshot.supports.snippets))
        .collect();
    let unit = reader.unit.spec().id().clone();
    Some(Answer { unit, list: CompletionList { is_incomplete, items }, requests })
}

fn completions(
    snapshot: &Snapshot,
    UnitSnapshot { unit, path }: &UnitSnapshot,
    text: &Text,
    params: &CompletionParams,
) -> Option<Completions> {
    let files = &snapshot.repository.files;
    let ide = ide::context(unit.analysis(files), unit.spec(), &|_| None);
    let offset = text.offset(params.text_document_position.position);
    let before = ide.analysis.input.evaluation.sources.source(path)?.text.get(..offset)?;

    let trigger = params.context.as_ref().and_then(|context| context.trigger_character.as_deref());
    let is_on_space = trigger == Some(" ");
    if is_on_space && !VALUE_LEAD_INS.iter().any(|lead_in| before.ends_with(lead_in)) {
        return None;
    }

    let mut completions = kubetf_ide::complete(ide, path, offset, &|path: &Path, text: &str| {
        unit.evaluate_with(path, text, files)
    })?;
    // A list of every kind should not come up by itself after `manifest = `.
    if is_on_space || !snapshot.supports.snippets {
        completions.items.retain(|item| item.kind != CompletionKind::Skeleton);
    }
    Some(completions)
}

fn completion_item(
    item: Completion,
    rank: usize,
    range: Range,
    text: &Text,
    supports_snippets: bool,
) -> CompletionItem {
    let kind = match item.kind {
        CompletionKind::Key => CompletionItemKind::FIELD,
        CompletionKind::Value => CompletionItemKind::ENUM_MEMBER,
        CompletionKind::Kind => CompletionItemKind::CLASS,
        CompletionKind::Name => CompletionItemKind::REFERENCE,
        CompletionKind::Skeleton => CompletionItemKind::SNIPPET,
    };
    // Editors match what is typed against this, and in a string its quotes are escaped.
    let filter_text =
        if item.label.contains('"') { Some(item.label.replace('"', "\\\"")) } else { None };
    let (format, new_text) = match item.snippet {
        Some(snippet) if supports_snippets => (InsertTextFormat::SNIPPET, snippet),
        _ => (InsertTextFormat::PLAIN_TEXT, item.insert_text),
    };
    let additional_text_edits = item
        .additional_insert
        .map(|(offset, line)| vec![TextEdit::new(text.range(&(offset..offset)), line)]);

    CompletionItem {
        label: item.label,
        kind: Some(kind),
        detail: if item.detail.is_empty() { None } else { Some(item.detail) },
        documentation: item.documentation.map(markdown).map(Documentation::MarkupContent),
        sort_text: Some(format!("{rank:05}")),
        filter_text,
        insert_text_format: Some(format),
        insert_text_mode: Some(InsertTextMode::ADJUST_INDENTATION),
        text_edit: Some(TextEdit::new(range, new_text).into()),
        additional_text_edits,
        ..CompletionItem::default()
    }
}
