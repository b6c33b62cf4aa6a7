//! `textDocument/completion`.

use std::path::Path;

use kubetf_ide::{Completion, CompletionKind, Completions};
use tower_lsp::lsp_types::{
    CompletionItem, CompletionItemKind, CompletionList, CompletionParams, CompletionResponse,
    Documentation, InsertTextFormat, InsertTextMode, Range, TextEdit,
};

use crate::ide::{UnitDocument, first_answer, markdown};
use crate::session::Session;
use crate::text::Text;

pub const TRIGGER_CHARACTERS: [&str; 3] = ["\"", " ", "."];

/// A space opens the menu only after these. Any other space is layout, where a menu would take the
/// next Enter.
const VALUE_LEAD_INS: [&str; 3] = ["= ", ": ", "- "];

pub fn complete(session: &mut Session, params: &CompletionParams) -> Option<CompletionResponse> {
    let uri = &params.text_document_position.text_document.uri;
    let (unit, list, requests) = first_answer(session, uri, |document| {
        let Completions { range, items, is_incomplete, requests } =
            completions(session, document, params)?;
        let range = document.text.range(&range);
        let snippets = session.client.supports.snippets;
        let items = items
            .into_iter()
            .enumerate()
            .map(|(rank, item)| completion_item(item, rank, range, document.text, snippets))
            .collect();
        Some((document.unit.id().clone(), CompletionList { is_incomplete, items }, requests))
    })?;

    if let Some((connection, requests)) = requests
        && let Some(unit) = session.units.get_mut(&unit)
    {
        unit.request_for_completion(connection, requests);
    }
    Some(CompletionResponse::List(list))
}

fn completions(
    session: &Session,
    document: &UnitDocument<'_>,
    params: &CompletionParams,
) -> Option<Completions> {
    let UnitDocument { unit, path, text, ide } = *document;
    let offset = text.offset(params.text_document_position.position);
    let before = ide.analysis.input.evaluation.sources.source(path)?.text.get(..offset)?;

    let trigger = params.context.as_ref().and_then(|context| context.trigger_character.as_deref());
    let is_on_space = trigger == Some(" ");
    if is_on_space && !VALUE_LEAD_INS.iter().any(|lead_in| before.ends_with(lead_in)) {
        return None;
    }

    let mut completions = kubetf_ide::complete(ide, path, offset, &|path: &Path, text: &str| {
        unit.evaluate_with(path, text, &session.repository)
    })?;
    // A list of every kind should not come up by itself after `manifest = `.
    if is_on_space || !session.client.supports.snippets {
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
