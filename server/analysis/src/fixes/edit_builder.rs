//! Collects the edits of one fix, over any number of files.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kubetf_hcl::ast::Block;
use kubetf_hcl::files::is_json;
use kubetf_hcl::write::{self, Container, SourceEditor};
use kubetf_hcl::{Evaluation, Sources, Span};

use super::syntax;
use crate::text_edit::TextEdit;

/// Tools write these folders, and would undo an edit in them.
const GENERATED_FOLDERS: [&str; 3] = [".terraform", ".terragrunt-cache", ".terragrunt-stack"];

/// A method that returns an `Option` gives `None` if the edit cannot be made there.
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

    /// The editor of the span's file, and the span's bytes there. Only the user's own files can be
    /// edited.
    pub fn editor_at(&mut self, span: Span) -> Option<(&mut SourceEditor, Range<usize>)> {
        let location = self.sources().locate(span)?;
        if self.is_downloaded(&location.file.path) || self.sources().generated(span).is_some() {
            return None;
        }
        self.touched.push(span);
        let entry = self.editors.entry(location.file.path.clone());
        let editor = entry.or_insert_with(|| SourceEditor::new(location.file.text.clone()));
        Some((editor, location.range))
    }

    /// Like [`EditBuilder::editor_at`], but only in a file with HCL's native syntax.
    pub fn hcl_editor_at(&mut self, span: Span) -> Option<(&mut SourceEditor, Range<usize>)> {
        if !self.is_hcl(&self.sources().locate(span)?.file.path) {
            return None;
        }
        self.editor_at(span)
    }

    pub fn replace(&mut self, span: Span, code: &str) -> Option<()> {
        let (editor, range) = self.hcl_editor_at(span)?;
        editor.replace(range, code);
        Some(())
    }

    pub fn surround(&mut self, span: Span, before: &str, after: &str) -> Option<()> {
        let (editor, range) = self.hcl_editor_at(span)?;
        editor.surround(range, before, after);
        Some(())
    }

    pub fn remove(&mut self, item: Span) -> Option<()> {
        let (editor, range) = self.hcl_editor_at(item)?;
        editor.remove_item(range);
        Some(())
    }

    pub fn insert_after(&mut self, neighbour: Span, item: &str) -> Option<()> {
        let (editor, range) = self.hcl_editor_at(neighbour)?;
        editor.insert_after(range, item);
        Some(())
    }

    pub fn append_item(&mut self, container: Span, kind: Container, item: &str) -> Option<()> {
        let (editor, range) = self.hcl_editor_at(container)?;
        editor.append_item(range, kind, item);
        Some(())
    }

    /// Adds an argument after the block's leading arguments, or a nested block at its end.
    pub fn add_to_block(&mut self, block: &Block, member: &str) -> Option<()> {
        let body = &block.body;
        if !write::is_block(member)
            && let Some(first_block) = body.blocks.first()
            && let Some(last_argument) =
                body.attributes.iter().rfind(|argument| argument.name.span < first_block.span)
        {
            return self.insert_after(syntax::attribute_span(last_argument), member);
        }
        self.append_item(block.span, Container::Block, member)
    }

    pub fn is_hcl(&self, path: &Path) -> bool {
        self.sources().file(path).is_some() && !is_json(path)
    }

    fn is_downloaded(&self, path: &Path) -> bool {
        let mut modules = self.evaluation.modules.iter();
        path.iter().any(|component| GENERATED_FOLDERS.iter().any(|name| component == *name))
            || modules.any(|module| module.is_remote && path.starts_with(&module.folder))
    }

    pub fn edited_files(&self) -> impl Iterator<Item = &Path> {
        self.editors.keys().map(PathBuf::as_path)
    }

    /// Records that the edits so far change nothing but the value of what is written at `span`.
    pub fn mark_as_changing_only(&mut self, span: Span) {
        self.touched = vec![span];
    }

    /// The expressions and blocks whose values the edits may change.
    pub fn touched(&self) -> &[Span] {
        &self.touched
    }

    /// Returns `None` if two edits overlap.
    pub fn edits(&self) -> Option<Vec<TextEdit>> {
        let mut edits = Vec::new();
        for (path, editor) in &self.editors {
            let replacements = if self.is_hcl(path) {
                editor.finish_within(self.blocks_around(path, editor.edited_range())?)?
            } else {
                editor.finish_verbatim()?
            };
            for replacement in replacements {
                let path = path.clone();
                edits.push(TextEdit { path, range: replacement.range, text: replacement.text });
            }
        }
        Some(edits)
    }

    /// Widens a range to whole top-level blocks. Aligning all of a large file for each of its fixes
    /// would take quadratic time.
    fn blocks_around(&self, path: &Path, edited: Range<usize>) -> Option<Range<usize>> {
        let file = self.sources().file(path)?;
        let text = &file.source.text;
        let range_of = |block: &Block| self.sources().locate(block.span).map(|at| at.range);
        // Lines are never aligned across the start of a block that has several.
        let boundary = |block: &Arc<Block>| {
            let range = range_of(block)?;
            let starts_line = text[..range.start].ends_with('\n');
            (starts_line && text[range.clone()].contains('\n')).then_some(range.start)
        };

        let blocks = &file.body.blocks;
        let count_up_to =
            |at| blocks.partition_point(|block| range_of(block).is_some_and(|it| it.start <= at));
        let start = blocks[..count_up_to(edited.start)].iter().rev().find_map(boundary);
        let end = blocks[count_up_to(edited.end)..].iter().find_map(boundary);
        Some(start.unwrap_or(0)..end.unwrap_or(text.len()))
    }
}
