//! Converts kubetf's text edits to a `WorkspaceEdit`.

use std::collections::BTreeMap;
use std::path::Path;

use kubetf_analysis::fixes::TextEdit;
use kubetf_hcl::{Host, SourceFile, Sources};
use kubetf_repository::files::FileView;
use tower_lsp::lsp_types::{
    self as lsp, DocumentChangeOperation, DocumentChanges, OneOf,
    OptionalVersionedTextDocumentIdentifier, TextDocumentEdit, WorkspaceEdit,
};

use crate::snapshot::Snapshot;
use crate::text::Text;

/// `sources` has the texts that the edits were worked out from. Returns `None` if a file cannot be
/// read.
pub fn from_edits(
    edits: &[TextEdit],
    sources: &Sources,
    snapshot: &Snapshot,
) -> Option<WorkspaceEdit> {
    let mut by_file = BTreeMap::<&Path, Vec<&TextEdit>>::new();
    for edit in edits {
        by_file.entry(&edit.path).or_default().push(edit);
    }

    let mut changes = Vec::new();
    for (path, edits) in by_file {
        let document = OptionalVersionedTextDocumentIdentifier {
            uri: snapshot.documents.uri(path)?,
            version: snapshot.documents.of_path(path).map(|document| document.version),
        };
        let text = text_of(path, sources, snapshot)?;
        let edits = lsp_edits(&edits, &text);
        changes.push((document, edits));
    }

    if !snapshot.supports.versioned_edits {
        let by_uri = changes.into_iter().map(|(document, edits)| (document.uri, edits));
        return Some(WorkspaceEdit::new(by_uri.collect()));
    }

    // Versions keep the client from applying a fix to text that has changed since.
    let operations = changes.into_iter().map(|(text_document, edits)| {
        let edits = edits.into_iter().map(OneOf::Left).collect();
        DocumentChangeOperation::Edit(TextDocumentEdit { text_document, edits })
    });
    Some(WorkspaceEdit {
        document_changes: Some(DocumentChanges::Operations(operations.collect())),
        ..WorkspaceEdit::default()
    })
}

fn lsp_edits(edits: &[&TextEdit], text: &Text) -> Vec<lsp::TextEdit> {
    let mut edits: Vec<_> =
        edits.iter().map(|edit| (edit.range.clone(), edit.text.clone())).collect();
    // Neovim adds a blank line after text that is inserted past the last line break. It does not
    // when the edit replaces that line break too.
    if let Some((start, line_break)) = text.final_line_break() {
        let mut at_end: Vec<_> = edits.iter_mut().filter(|(range, _)| range.end > start).collect();
        if let [(range, new_text)] = at_end.as_mut_slice()
            && range.start == start + line_break.len()
        {
            range.start = start;
            new_text.insert_str(0, line_break);
        }
    }
    edits
        .into_iter()
        .map(|(range, new_text)| lsp::TextEdit::new(text.range(&range), new_text))
        .collect()
}

fn text_of(path: &Path, sources: &Sources, snapshot: &Snapshot) -> Option<Text> {
    if let Some(source) = sources.source(path) {
        return Some(snapshot.documents.text_of(source));
    }
    // An import may go into another root module, which these sources do not cover.
    let text = FileView::unrestricted(&snapshot.repository.files).read_configuration(path).ok()?;
    Some(snapshot.documents.text_of(&SourceFile { path: path.into(), text }))
}
