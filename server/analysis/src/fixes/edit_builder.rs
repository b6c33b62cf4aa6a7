//! The edits of one fix while it is being written, over any number of files.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use kubetf_hcl::files::is_json;
use kubetf_hcl::write::SourceEditor;
use kubetf_hcl::{Evaluation, Sources, Span};

use super::TextEdit;

pub(crate) struct EditBuilder<'a> {
    pub evaluation: &'a Evaluation,
    editors: BTreeMap<PathBuf, SourceEditor>,
    touched: Vec<Span>,
}

impl<'a> EditBuilder<'a> {
    pub fn new(evaluation: &'a Evaluation) -> EditBuilder<'a> {
        EditBuilder { evaluation, editors: BTreeMap::new(), touched: Vec::new() }
    }

    pub fn sources(&self) -> &'a Sources {
        &self.evaluation.sources
    }

    /// The editor of the span's file, and the span's bytes there. `None` in a file that is not the
    /// user's own.
    pub fn editor_at(&mut self, span: Span) -> Option<(&mut SourceEditor, Range<usize>)> {
        let location = self.sources().locate(span).filter(|at| self.may_edit(&at.file.path))?;
        self.touched.push(span);
        let editor = self.editors.entry(location.file.path.clone());
        Some((
            editor.or_insert_with(|| SourceEditor::new(location.file.text.clone())),
            location.range,
        ))
    }

    /// Like [`Draft::at`], for edits in HCL's native syntax.
    pub fn hcl_editor_at(&mut self, span: Span) -> Option<(&mut SourceEditor, Range<usize>)> {
        self.sources().locate(span).filter(|at| self.is_hcl(&at.file.path))?;
        self.editor_at(span)
    }

    pub fn replace(&mut self, span: Span, code: &str) -> Option<()> {
        self.hcl_editor_at(span).map(|(editor, range)| editor.replace(range, code))
    }

    pub fn surround(&mut self, span: Span, before: &str, after: &str) -> Option<()> {
        self.hcl_editor_at(span).map(|(editor, range)| editor.surround(range, before, after))
    }

    pub fn remove(&mut self, item: Span) -> Option<()> {
        self.hcl_editor_at(item).map(|(editor, range)| editor.remove_item(range))
    }

    fn may_edit(&self, path: &Path) -> bool {
        let mut downloaded = self.evaluation.modules.iter().filter(|module| module.is_remote);
        path.iter().all(|part| part != ".terraform")
            && !downloaded.any(|module| path.starts_with(&module.folder))
    }

    pub fn is_hcl(&self, path: &Path) -> bool {
        self.sources().file(path).is_some() && !is_json(path)
    }

    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.editors.keys().map(PathBuf::as_path)
    }

    /// Records that the edits so far change nothing but the value of what is written at `span`.
    pub fn mark_as_changing_only(&mut self, span: Span) {
        self.touched = vec![span];
    }

    pub fn touched(&self) -> &[Span] {
        &self.touched
    }

    /// `None` if two edits overlap.
    pub fn edits(&self) -> Option<Vec<TextEdit>> {
        let mut edits = Vec::new();
        for (path, editor) in &self.editors {
            let changes =
                if self.is_hcl(path) { editor.finish() } else { editor.finish_verbatim() }?;
            edits.extend(changes.into_iter().map(|it| TextEdit {
                path: path.clone(),
                range: it.range,
                text: it.text,
            }));
        }
        Some(edits)
    }
}
