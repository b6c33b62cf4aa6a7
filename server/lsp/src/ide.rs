//! Hover, hints, lenses and navigation. They read the analysis of the current text, and never wait
//! for a cluster.

use std::path::Path;

use kubetf_analysis::Analysis;
use kubetf_hcl::Address;
use kubetf_ide::{IdeContext, Lens, LensAction};
use kubetf_repository::{LiveUnit, UnitId, UnitSpec};
use serde_json::json;
use tower_lsp::lsp_types::{
    CodeLens, Command, GotoDefinitionResponse, Hover, HoverContents, InlayHint, InlayHintParams,
    Location, MarkupContent, MarkupKind, SymbolInformation, SymbolKind, TextDocumentPositionParams,
    Url,
};

use crate::chart_files;
use crate::command_names::{self as names, command};
use crate::session::Session;
use crate::text::Text;
use crate::uri::unit_uri;

/// A document as one unit sees it.
pub struct UnitDocument<'a> {
    pub unit: &'a LiveUnit,
    pub path: &'a Path,
    pub text: &'a Text,
    pub ide: IdeContext<'a>,
}

/// Asks each unit that reads the document, starting with the current one, until one answers.
pub fn first_answer<T>(
    session: &Session,
    uri: &Url,
    answer: impl Fn(&UnitDocument<'_>) -> Option<T>,
) -> Option<T> {
    let document = session.documents.get(uri)?;
    session.units_reading(document).into_iter().find_map(|(unit, path)| {
        let actions = session.jobs.planned_actions(unit);
        let planned_action = |address: &Address| actions.get(address).map(|action| action.verb());
        let ide = context(unit.analysis()?, unit.spec(), &planned_action);
        answer(&UnitDocument { unit, path, text: &document.text, ide })
    })
}

pub fn context<'a>(
    analysis: &'a Analysis,
    spec: &'a UnitSpec,
    planned_action: &'a dyn Fn(&Address) -> Option<&'static str>,
) -> IdeContext<'a> {
    IdeContext {
        analysis,
        builtin_description: kubetf_descriptions::describe,
        workspace: spec.inputs.workspace.as_deref(),
        planned_action,
    }
}

pub fn markdown(value: String) -> MarkupContent {
    MarkupContent { kind: MarkupKind::Markdown, value }
}

pub fn hover(session: &Session, params: &TextDocumentPositionParams) -> Option<Hover> {
    first_answer(session, &params.text_document.uri, |UnitDocument { path, text, ide, .. }| {
        let hover = kubetf_ide::hover(*ide, path, text.offset(params.position))?;
        Some(Hover {
            contents: HoverContents::Markup(markdown(hover.markdown)),
            range: Some(text.range(&hover.range)),
        })
    })
}

pub fn inlay_hints(session: &Session, params: &InlayHintParams) -> Option<Vec<InlayHint>> {
    first_answer(session, &params.text_document.uri, |UnitDocument { path, text, ide, .. }| {
        let range = text.offset(params.range.start)..text.offset(params.range.end);
        let hints = kubetf_ide::hints(*ide, path, range, session.client.supports.hint_refresh);
        let hints = hints.into_iter().map(|hint| InlayHint {
            position: text.position(hint.offset),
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

pub fn code_lenses(session: &Session, uri: &Url) -> Option<Vec<CodeLens>> {
    let (units, _) = session.unit_choices(Some(uri));
    first_answer(session, uri, |UnitDocument { unit, path, text, ide }| {
        let title = match units.len() {
            0 | 1 => unit.spec().title(),
            count => format!("{}, one of {count} units", unit.spec().title()),
        };
        let lenses = kubetf_ide::lenses(*ide, path, &title).into_iter().map(|lens| CodeLens {
            range: text.range(&lens.range),
            command: Some(lens_command(lens, unit.id(), uri)),
            data: None,
        });
        Some(lenses.collect())
    })
}

pub fn definitions(
    session: &Session,
    params: &TextDocumentPositionParams,
) -> Option<GotoDefinitionResponse> {
    let in_chart = first_answer(session, &params.text_document.uri, |document| {
        let UnitDocument { path, text, ide, .. } = document;
        let offset = text.offset(params.position);
        let definition = kubetf_ide::chart_definition(ide.analysis, path, offset)?;
        session.documents.location(&chart_files::locate(ide.analysis, &definition)?)
    });
    let named = locations(session, params, kubetf_ide::definitions);
    let all: Vec<_> = in_chart.into_iter().chain(named.into_iter().flatten()).collect();
    if all.is_empty() { None } else { Some(GotoDefinitionResponse::Array(all)) }
}

pub fn references(session: &Session, params: &TextDocumentPositionParams) -> Option<Vec<Location>> {
    locations(session, params, kubetf_ide::references)
}

/// Searches the loaded units. If no document is open, it loads the unit in the workspace folder.
pub fn workspace_symbols(session: &mut Session, query: &str) -> Option<Vec<SymbolInformation>> {
    if session.units.is_empty() {
        session.candidate_units(None).ok()?;
    }

    let mut symbols = Vec::new();
    for analysis in session.units.values().filter_map(LiveUnit::analysis) {
        for symbol in kubetf_ide::symbols(analysis, query) {
            let Some(location) = session.documents.location(&symbol.location) else { continue };
            #[expect(deprecated, reason = "a literal has to name the field `deprecated`")]
            symbols.push(SymbolInformation {
                name: symbol.name,
                kind: SymbolKind::OBJECT,
                tags: None,
                deprecated: None,
                location,
                container_name: Some(symbol.address),
            });
        }
    }
    Some(symbols)
}

fn lens_command(lens: Lens, unit: &UnitId, document: &Url) -> Command {
    let argument = match &lens.action {
        LensAction::SelectUnit => json!({ "uri": document }),
        LensAction::Plan(Some(target)) => {
            json!({ "uri": unit_uri(unit), "target": target.to_string() })
        }
        _ => json!({ "uri": unit_uri(unit) }),
    };
    let name = match lens.action {
        LensAction::SelectUnit => names::SELECT_UNIT,
        LensAction::ShowStatus => names::STATUS,
        LensAction::SelectContext => names::SELECT_CONTEXT,
        LensAction::Diff => names::DIFF,
        LensAction::Plan(_) => names::PLAN,
    };
    command(lens.title, name, argument)
}

fn locations(
    session: &Session,
    params: &TextDocumentPositionParams,
    find: fn(&Analysis, &Path, usize) -> Vec<kubetf_hcl::Location>,
) -> Option<Vec<Location>> {
    first_answer(session, &params.text_document.uri, |UnitDocument { path, text, ide, .. }| {
        let found = find(ide.analysis, path, text.offset(params.position));
        if found.is_empty() {
            return None;
        }
        Some(found.iter().filter_map(|location| session.documents.location(location)).collect())
    })
}
