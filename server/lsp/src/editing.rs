//! Hover, hints, lenses and navigation. They read the analysis of the current text, and never wait
//! for a cluster.

mod completion;

use std::path::Path;

use kubetf_analysis::Analysis;
use kubetf_hcl::Address;
use kubetf_ide::{IdeContext, LensAction};
use serde_json::json;
use tower_lsp::lsp_types::*;

pub use self::completion::completion;
use super::diagnostics::folder_uri;
use super::documents::Document;
use super::session::Session;
use kubetf_repository::root::LiveUnit;

pub fn capabilities() -> ServerCapabilities {
    let triggers = completion::TRIGGERS.map(String::from).into();
    ServerCapabilities {
        completion_provider: Some(CompletionOptions {
            trigger_characters: Some(triggers),
            ..Default::default()
        }),
        hover_provider: Some(true.into()),
        inlay_hint_provider: Some(OneOf::Left(true)),
        code_lens_provider: Some(CodeLensOptions { resolve_provider: None }),
        definition_provider: Some(OneOf::Left(true)),
        references_provider: Some(OneOf::Left(true)),
        workspace_symbol_provider: Some(OneOf::Left(true)),
        ..Default::default()
    }
}

/// A document as one root sees it.
struct Site<'a> {
    document: &'a Document,
    root: &'a LiveUnit,
    path: &'a Path,
    view: IdeContext<'a>,
}

/// The first answer among the roots that read the document, the one last worked in first.
fn ask<T>(session: &Session, uri: &Url, question: impl Fn(&Site) -> Option<T>) -> Option<T> {
    let document = session.documents.get(uri)?;
    session.roots_of(document).into_iter().find_map(|(root, path)| {
        let analysis = root.analysis()?;
        let workspace = root.setup.inputs.workspace.as_deref();
        let actions = session.jobs.planned(root.path());
        let planned = |address: &Address| actions.get(address).map(|action| action.verb());
        let view = IdeContext {
            analysis,
            builtin_description: kubetf_cluster::describe,
            workspace,
            planned_action: &planned,
        };
        question(&Site { document, root, path, view })
    })
}

pub fn hover(session: &Session, at: &TextDocumentPositionParams) -> Option<Hover> {
    ask(session, &at.text_document.uri, |Site { document, path, view, .. }| {
        let found = kubetf_ide::hover(*view, path, document.text.offset(at.position))?;
        let contents = HoverContents::Markup(MarkupContent {
            kind: MarkupKind::Markdown,
            value: found.markdown,
        });
        Some(Hover { contents, range: Some(document.text.range(&found.range)) })
    })
}

pub fn hints(session: &Session, params: &InlayHintParams) -> Option<Vec<InlayHint>> {
    ask(session, &params.text_document.uri, |Site { document, path, view, .. }| {
        let range =
            document.text.offset(params.range.start)..document.text.offset(params.range.end);
        let hints = kubetf_ide::hints(*view, path, range, session.editor.can_refresh_hints())
            .into_iter()
            .map(|hint| InlayHint {
                position: document.text.position(hint.offset),
                label: hint.label.into(),
                padding_left: Some(true),
                padding_right: None,
                kind: None,
                text_edits: None,
                tooltip: None,
                data: None,
            });
        Some(hints.collect())
    })
}

pub fn lenses(session: &Session, uri: &Url) -> Option<Vec<CodeLens>> {
    ask(session, uri, |Site { document, root, path, view }| {
        let lenses = kubetf_ide::lenses(*view, path).into_iter().map(|lens| {
            let mut argument = json!({ "uri": folder_uri(root.path()) });
            if let LensAction::Plan(Some(target)) = &lens.action {
                argument["target"] = json!(target.to_string());
            }
            let name = match lens.action {
                LensAction::ShowStatus => "kubetf.status",
                LensAction::SelectContext => "kubetf.selectContext",
                LensAction::Diff => "kubetf.diff",
                LensAction::Plan(_) => "kubetf.plan",
            };
            let command = Some(Command::new(lens.title, name.into(), Some(vec![argument])));
            CodeLens { range: document.text.range(&lens.range), command, data: None }
        });
        Some(lenses.collect())
    })
}

pub fn definitions(
    session: &Session,
    at: &TextDocumentPositionParams,
) -> Option<GotoDefinitionResponse> {
    locations(session, at, kubetf_ide::definitions).map(GotoDefinitionResponse::Array)
}

pub fn references(session: &Session, at: &TextDocumentPositionParams) -> Option<Vec<Location>> {
    locations(session, at, kubetf_ide::references)
}

fn locations(
    session: &Session,
    at: &TextDocumentPositionParams,
    find: fn(&Analysis, &Path, usize) -> Vec<kubetf_hcl::Location>,
) -> Option<Vec<Location>> {
    ask(session, &at.text_document.uri, |Site { document, path, view, .. }| {
        let found = find(view.analysis, path, document.text.offset(at.position));
        (!found.is_empty())
            .then(|| found.iter().filter_map(|at| session.documents.location(at)).collect())
    })
}

/// Of the roots that are loaded, or with no document open, of those in the workspace folder.
pub fn symbols(session: &mut Session, query: &str) -> Option<Vec<SymbolInformation>> {
    if session.roots.is_empty() {
        session.roots_for(None).ok()?;
    }
    let found = session
        .roots
        .values()
        .filter_map(LiveUnit::analysis)
        .flat_map(|analysis| kubetf_ide::symbols(analysis, query));
    let symbols = found.filter_map(|symbol| {
        let (location, container) = (session.documents.location(&symbol.location)?, symbol.address);
        // The struct has a deprecated field, which a literal would have to name.
        let fields = json!({ "name": symbol.name, "kind": SymbolKind::OBJECT, "location": location, "containerName": container });
        serde_json::from_value(fields).ok()
    });
    Some(symbols.collect())
}
