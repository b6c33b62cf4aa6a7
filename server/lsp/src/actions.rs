//! Code actions: the fixes of findings, refactorings, and commands for editors that have no other
//! way to run one. Each carries its edit or command: Helix never runs a command that
//! `codeAction/resolve` adds.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use kubetf_analysis::fixes::{Fix, TextEdit};
use kubetf_analysis::{Action, Code, Finding, ProposedFix};
use kubetf_hcl::{Address, Host, SourceFile};
use serde_json::json;
use tower_lsp::lsp_types::{
    CodeAction, CodeActionKind, CodeActionOrCommand, CodeActionParams, Command,
    DocumentChangeOperation, DocumentChanges, OneOf, OptionalVersionedTextDocumentIdentifier,
    Position, TextDocumentEdit, WorkspaceEdit,
};

use super::diagnostics::{diagnostic, folder_uri};
use super::documents::Document;
use super::jobs;
use super::session::Session;
use kubetf_repository::edits;
use kubetf_repository::files::{Access, FileView};
use kubetf_repository::root::LiveUnit;
use kubetf_repository::units::{Fixer, root_name};

const FIX_ALL: CodeActionKind = CodeActionKind::new("source.fixAll.kubetf");
pub const KINDS: [CodeActionKind; 3] =
    [CodeActionKind::QUICKFIX, CodeActionKind::REFACTOR_REWRITE, FIX_ALL];

/// Each fix is tried out by analysing its result, and a line in a `for_each` may hold a thousand
/// findings.
const FINDINGS_AT_ONCE: usize = 12;

/// The document as one root sees it.
struct Site<'a> {
    session: &'a Session,
    root: &'a LiveUnit,
    path: &'a Path,
    selection: Range<usize>,
    /// The whole lines of the selection.
    lines: Range<usize>,
    /// Other roots read the document too.
    is_shared: bool,
}

pub fn at(session: &Session, params: &CodeActionParams) -> Vec<CodeActionOrCommand> {
    let Some(document) = session.documents.get(&params.text_document.uri) else {
        return Vec::new();
    };
    let covers = |asked: &CodeActionKind, kind: &CodeActionKind| {
        asked.as_str().is_empty()
            || format!("{}.", kind.as_str()).starts_with(&format!("{}.", asked.as_str()))
    };
    let is_wanted = |kind| match &params.context.only {
        Some(only) => only.iter().any(|asked| covers(asked, &kind)),
        None => kind != FIX_ALL,
    };
    session.workspace.units.rescan();
    let roots = session.roots_of(document);
    let is_shared = roots.len() > 1;
    let sites: Vec<_> = roots
        .into_iter()
        .map(|(root, path)| Site { is_shared, ..Site::new(session, root, path, document, params) })
        .collect();
    let mut actions = Vec::new();
    if is_wanted(CodeActionKind::QUICKFIX) {
        let mut mended = Vec::new();
        for site in &sites {
            actions.extend(site.fixes(&mut mended));
        }
        actions.extend(sites.iter().take(1).flat_map(Site::commands));
    }
    if is_wanted(CodeActionKind::REFACTOR_REWRITE) {
        actions.extend(sites.iter().take(1).flat_map(Site::refactorings));
    }
    if is_wanted(FIX_ALL) {
        actions.extend(sites.first().and_then(Site::fix_all));
    }
    let mut distinct = Vec::<CodeAction>::new();
    for action in actions {
        let effect = |it: &CodeAction| {
            it.command.as_ref().map(|it| (it.command.clone(), it.arguments.clone()))
        };
        if !distinct
            .iter()
            .any(|earlier| earlier.edit == action.edit && effect(earlier) == effect(&action))
        {
            distinct.push(action);
        }
    }
    distinct.into_iter().map(CodeActionOrCommand::CodeAction).collect()
}

impl<'a> Site<'a> {
    fn new(
        session: &'a Session,
        root: &'a LiveUnit,
        path: &'a Path,
        document: &Document,
        params: &CodeActionParams,
    ) -> Self {
        let (start, end, text) = (params.range.start, params.range.end, &document.text);
        // Helix's cursor at the end of a line is a selection that ends at the start of the next.
        let last_line =
            if end.character == 0 && end.line > start.line { end.line - 1 } else { end.line };
        let lines = text.offset(Position::new(start.line, 0))
            ..text.offset(Position::new(last_line, u32::MAX));
        Site {
            session,
            root,
            path,
            selection: text.offset(start)..text.offset(end),
            lines,
            is_shared: false,
        }
    }

    fn is_on_lines(&self, at: &kubetf_hcl::Location) -> bool {
        at.file.path == self.path
            && at.range.start <= self.lines.end
            && self.lines.start <= at.range.end
    }

    fn fixer(&self) -> Option<Fixer<'a>> {
        Some(Fixer::new(self.root.unit()?, &self.session.workspace))
    }

    /// `mended` are the faults in the text for which an earlier root has given fixes. Those were
    /// judged in every root, and to work them out again for each would cost the square of their
    /// number.
    fn fixes(&self, mended: &mut Vec<(Range<usize>, Code, &'a [ProposedFix])>) -> Vec<CodeAction> {
        let mut here: Vec<_> = self
            .root
            .findings()
            .filter(|(it, at)| !it.fixes.is_empty() && self.is_on_lines(at))
            .collect();
        here.retain(|(it, at)| !mended.contains(&(at.range.clone(), it.code, &it.fixes[..])));
        here.dedup_by(|a, b| edits::are_fixed_alike(a.0, b.0));
        here.sort_by_key(|(finding, _)| std::cmp::Reverse(finding.severity));
        let Some(fixer) = self.fixer() else { return Vec::new() };
        let mut actions = Vec::new();
        for (finding, at) in here.into_iter().take(FINDINGS_AT_ONCE) {
            let diagnostics =
                Some(vec![diagnostic(&self.session.documents, self.root, finding, &at)]);
            let fixes = fixer.fixes(finding);
            if is_about_the_text(finding) && fixes.len() == finding.fixes.len() {
                mended.push((at.range.clone(), finding.code, &finding.fixes));
            }
            for (rank, fix) in fixes.into_iter().enumerate() {
                let is_preferred = (rank == 0 && fix.safe && fix.command.is_none()).then_some(true);
                let action = self.action(fix, CodeActionKind::QUICKFIX, Some(finding));
                actions.extend(action.map(|it| CodeAction {
                    diagnostics: diagnostics.clone(),
                    is_preferred,
                    ..it
                }));
            }
        }
        actions
    }

    fn refactorings(&self) -> Vec<CodeAction> {
        let found = self.fixer().map(|fixer| fixer.refactorings(self.path, self.selection.clone()));
        found
            .into_iter()
            .flatten()
            .filter_map(|fix| self.action(fix, CodeActionKind::REFACTOR_REWRITE, None))
            .collect()
    }

    fn fix_all(&self) -> Option<CodeAction> {
        let here = self.root.findings().filter(|(_, at)| at.file.path == self.path);
        let mut safe_fix = self.root.safe_fixer(&self.session.workspace);
        let fixes: Vec<_> = here.filter_map(|(finding, _)| safe_fix(finding)).collect();
        let (edits, count) = edits::combine(fixes.iter().map(Vec::as_slice));
        let fix =
            Fix { title: "Apply kubetf's safe fixes".into(), safe: true, edits, command: None };
        self.action(fix, FIX_ALL, None).filter(|_| count > 0)
    }

    /// What can be done for the root as a whole, offered on the first line of each Kubernetes
    /// resource.
    fn commands(&self) -> Vec<CodeAction> {
        let is_on_header =
            self.root.analysis().map(|analysis| &analysis.input.evaluation).is_some_and(
                |evaluation| {
                    let mut headers = evaluation
                        .resources
                        .iter()
                        .filter_map(|it| evaluation.sources.locate(it.block.header));
                    headers.any(|header| self.is_on_lines(&header))
                },
            );
        let mut commands = if is_on_header { self.root_commands() } else { Vec::new() };
        commands.extend(jobs::commands(&self.session.jobs, self.root.path(), is_on_header));
        let action = |command: Command| CodeAction {
            title: command.title.clone(),
            kind: Some(CodeActionKind::QUICKFIX),
            command: Some(command),
            ..CodeAction::default()
        };
        commands.into_iter().map(action).collect()
    }

    fn root_commands(&self) -> Vec<Command> {
        let (setup, root) = (&self.root.setup, folder_uri(self.root.path()));
        let title = "Compare with the cluster";
        let mut commands = vec![Command::new(
            title.into(),
            "kubetf.diff".into(),
            Some(vec![json!({ "uri": root })]),
        )];
        for name in self
            .root
            .environments()
            .into_iter()
            .filter(|name| setup.environment.as_ref() != Some(name))
        {
            commands.extend(command(
                &format!("Use the environment {name}"),
                &Action::SelectEnvironment(name),
                &root,
                None,
            ));
        }
        if !setup.is_trusted() {
            commands.extend(command(
                "Trust this folder, so that kubetf may run its code",
                &Action::Trust,
                &root,
                None,
            ));
        }
        commands
    }

    fn action(
        &self,
        fix: Fix,
        kind: CodeActionKind,
        finding: Option<&Finding>,
    ) -> Option<CodeAction> {
        let (root, address) =
            (folder_uri(self.root.path()), finding.and_then(|finding| finding.address.as_ref()));
        let command =
            fix.command.as_ref().and_then(|action| command(&fix.title, action, &root, address));
        let edit = if fix.edits.is_empty() { None } else { Some(self.workspace_edit(&fix.edits)?) };
        let mut title = fix.title;
        if self.is_shared && edit.is_some() && kind != FIX_ALL {
            title += &format!(" (for {})", root_name(self.root.top(), self.root.path()));
        }
        Some(CodeAction { title, kind: Some(kind), edit, command, ..CodeAction::default() })
    }

    fn workspace_edit(&self, edits: &[TextEdit]) -> Option<WorkspaceEdit> {
        let (documents, sources) =
            (&self.session.documents, &self.root.analysis()?.input.evaluation.sources);
        let client = self
            .session
            .editor
            .capabilities
            .workspace
            .as_ref()
            .and_then(|it| it.workspace_edit.as_ref());
        let mut by_file = BTreeMap::<&PathBuf, Vec<&TextEdit>>::new();
        edits.iter().for_each(|edit| by_file.entry(&edit.path).or_default().push(edit));
        let (view, mut changed) =
            (FileView::new(&self.session.workspace.files, &Access::Anywhere), Vec::new());
        for (path, edits) in by_file {
            let uri = documents.uri(path)?;
            let text = match sources.source(path) {
                Some(source) => documents.text_of(source),
                // An import may go into another root module.
                None => documents.text_of(&SourceFile {
                    path: path.clone(),
                    text: view.read_configuration(path).ok()?,
                }),
            };
            let edits: Vec<_> = edits
                .iter()
                .map(|edit| {
                    tower_lsp::lsp_types::TextEdit::new(text.range(&edit.range), edit.text.clone())
                })
                .collect();
            let version = documents.of_path(path).map(|document| document.version);
            changed.push((OptionalVersionedTextDocumentIdentifier { uri, version }, edits));
        }
        if client.is_none_or(|client| client.document_changes != Some(true)) {
            return Some(WorkspaceEdit::new(
                changed.into_iter().map(|(document, edits)| (document.uri, edits)).collect(),
            ));
        }
        // Versions keep the client from applying a fix to text that has changed since.
        let changed = changed.into_iter().map(|(text_document, edits)| {
            DocumentChangeOperation::Edit(TextDocumentEdit {
                text_document,
                edits: edits.into_iter().map(OneOf::Left).collect(),
            })
        });
        let operations = changed.collect();
        Some(WorkspaceEdit {
            document_changes: Some(DocumentChanges::Operations(operations)),
            ..Default::default()
        })
    }
}

/// Whether its fixes owe nothing to one root's cluster or state.
fn is_about_the_text(finding: &Finding) -> bool {
    let is_mistake = matches!(
        finding.code,
        Code::Deprecated
            | Code::UnknownField
            | Code::MissingField
            | Code::WrongType
            | Code::InvalidValue
    );
    finding.fixes.iter().all(|remedy| (is_mistake || remedy.safe) && !remedy.action.is_command())
}

/// `None` for an action that edits.
fn command(title: &str, action: &Action, root: &str, address: Option<&Address>) -> Option<Command> {
    let (name, argument) = match action {
        Action::Plan => ("kubetf.plan", json!({ "uri": root })),
        Action::PlanReplacement => {
            ("kubetf.plan", json!({ "uri": root, "replace": address?.to_string() }))
        }
        Action::RepairState => {
            ("kubetf.repairState", json!({ "uri": root, "address": address?.to_string() }))
        }
        Action::SelectContext(name) => {
            ("kubetf.selectContext", json!({ "uri": root, "context": name }))
        }
        Action::SelectEnvironment(name) => {
            ("kubetf.selectEnvironment", json!({ "uri": root, "environment": name }))
        }
        Action::Trust => ("kubetf.trust", json!({ "uri": root })),
        _ => return None,
    };
    Some(Command::new(title.into(), name.into(), Some(vec![argument])))
}
