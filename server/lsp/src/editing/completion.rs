//! `textDocument/completion`.

use kubetf_ide::{Completion, CompletionKind, Completions};
use tower_lsp::lsp_types::*;

use super::{Site, ask};
use crate::session::Session;
use crate::text::Text;

pub const TRIGGERS: [&str; 3] = ["\"", " ", "."];

pub fn completion(session: &mut Session, params: &CompletionParams) -> Option<CompletionResponse> {
    let TextDocumentPositionParams { text_document, position } = &params.text_document_position;
    let is_on_space = params
        .context
        .as_ref()
        .is_some_and(|context| context.trigger_character.as_deref() == Some(" "));
    let client =
        session.editor.capabilities.text_document.as_ref().and_then(|it| it.completion.as_ref());
    let takes_snippets =
        client.and_then(|it| it.completion_item.as_ref()?.snippet_support) == Some(true);
    let (root, wants, list) =
        ask(session, &text_document.uri, |Site { document, root, path, view }| {
            let offset = document.text.offset(*position);
            let before = view.analysis.input.evaluation.sources.source(path)?.text.get(..offset)?;
            // Any other space is layout, where a menu would take the next Enter.
            if is_on_space && !["= ", ": ", "- "].iter().any(|lead| before.ends_with(lead)) {
                return None;
            }
            let reevaluate =
                |path: &_, text: &str| root.evaluate_with(path, text, &session.workspace);
            let Completions { range, mut items, is_incomplete, requests: wants } =
                kubetf_ide::complete(*view, path, offset, &reevaluate)?;
            // Nor should a list of every kind come up by itself after `manifest = `.
            items.retain(|item| {
                item.kind != CompletionKind::Skeleton || takes_snippets && !is_on_space
            });
            let range = document.text.range(&range);
            let items = items
                .into_iter()
                .enumerate()
                .map(|(rank, item)| convert(item, rank, range, &document.text, takes_snippets));
            Some((
                root.path().to_owned(),
                wants,
                CompletionList { is_incomplete, items: items.collect() },
            ))
        })?;
    if let Some((root, (connection, wants))) = session.roots.get_mut(&root).zip(wants) {
        root.browse(connection, wants);
    }
    Some(CompletionResponse::List(list))
}

fn convert(
    item: Completion,
    rank: usize,
    range: Range,
    text: &Text,
    takes_snippets: bool,
) -> CompletionItem {
    let kind = match item.kind {
        CompletionKind::Key => CompletionItemKind::FIELD,
        CompletionKind::Value => CompletionItemKind::ENUM_MEMBER,
        CompletionKind::Kind => CompletionItemKind::CLASS,
        CompletionKind::Name => CompletionItemKind::REFERENCE,
        CompletionKind::Skeleton => CompletionItemKind::SNIPPET,
    };
    // Editors match what is typed against this, and in a string its quotes are escaped.
    let filter_text = item.label.contains('"').then(|| item.label.replace('"', "\\\""));
    let (format, new_text) = match item.snippet.filter(|_| takes_snippets) {
        Some(snippet) => (InsertTextFormat::SNIPPET, snippet),
        None => (InsertTextFormat::PLAIN_TEXT, item.insert_text),
    };
    let markdown =
        |value| Documentation::MarkupContent(MarkupContent { kind: MarkupKind::Markdown, value });
    CompletionItem {
        label: item.label,
        kind: Some(kind),
        detail: Some(item.detail).filter(|detail| !detail.is_empty()),
        documentation: item.documentation.map(markdown),
        sort_text: Some(format!("{rank:05}")),
        filter_text,
        insert_text_format: Some(format),
        insert_text_mode: Some(InsertTextMode::ADJUST_INDENTATION),
        text_edit: Some(TextEdit::new(range, new_text).into()),
        additional_text_edits: item
            .additional_insert
            .map(|(at, line)| vec![TextEdit::new(text.range(&(at..at)), line)]),
        ..CompletionItem::default()
    }
}
