//! Changes a name where it is written, in HCL, YAML, JSON or a template, and collects those changes
//! over all units.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kubetf_conversion::descendant;
use kubetf_hcl::references::{self, Accessor};
use kubetf_hcl::value::{PieceKind, TextSource};
use kubetf_hcl::write::{self, SourceEditor};
use kubetf_hcl::{Address, Evaluation, SourceFile, Span, Value, yaml};
use kubetf_kubernetes::FieldPath;

use crate::fixes::edit_builder::EditBuilder;
use crate::fixes::syntax::{self, Language};
use crate::fixes::values::entry_at;
use crate::fixes::{TextEdit, configuration};
use crate::object::Object;
use crate::unit::UnitLookup;

/// A name is followed through this many templates at most.
const MAX_DEPTH: usize = 8;

/// Where to change a name that comes from a local.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    /// In the local, which may give other fields their values too.
    Origin,
    /// At the field, which then no longer reads the local.
    Field,
}

/// A method that returns an `Option` gives `None` if the name is not written anywhere that can be
/// edited.
pub(super) struct Splices<'a> {
    units: &'a dyn UnitLookup,
    place: Place,
    /// The key is the real path, since units may reach one file by several.
    files: BTreeMap<PathBuf, FileSplices>,
}

struct FileSplices {
    source: Arc<SourceFile>,
    is_hcl: bool,
    texts: BTreeMap<(usize, usize), String>,
}

/// The instance through which a text is reached.
#[derive(Clone, Copy)]
struct Scope<'a> {
    evaluation: &'a Evaluation,
    address: &'a Address,
}

impl<'a> Splices<'a> {
    pub fn new(units: &'a dyn UnitLookup, place: Place) -> Splices<'a> {
        Splices { units, place, files: BTreeMap::new() }
    }

    /// Gives a field of the object a new value.
    pub fn set(
        &mut self,
        evaluation: &Evaluation,
        object: &Object,
        path: &FieldPath,
        new: &str,
    ) -> Option<()> {
        let value = descendant(&object.desired.written, path)?;
        let block = syntax::top_level_block(&evaluation.sources, value.origin);
        let expression = object.desired.locate(path).expression;
        if self.place == Place::Field
            && block.is_some_and(|block| block.kind.text == "locals")
            && let Some(code) = syntax::expression(&evaluation.sources, expression)
            && references::Reference::of(code).is_some()
        {
            return self.add(evaluation, expression, write::quote(new));
        }
        self.rewrite(Scope { evaluation, address: object.address() }, value, new, 0)
    }

    /// Gives a key of the object a new name, also in the expressions that read that key.
    pub fn rename_key(
        &mut self,
        evaluation: &Evaluation,
        object: &Object,
        path: &FieldPath,
        new: &str,
    ) -> Option<()> {
        let entry = entry_at(&object.desired.written, &path.0)?;
        let scope = Scope { evaluation, address: object.address() };
        if self.literal(evaluation, entry.key_span, &entry.key, new).is_none() {
            let key =
                scope.evaluate(entry.key_span).filter(|key| key.as_str() == Some(&entry.key))?;
            return self.rewrite(scope, &key, new, 0);
        }

        for module in evaluation.modules.iter() {
            for reference in configuration::blocks(module).flat_map(references::in_block) {
                for pair in
                    reference.steps.windows(2).filter(|pair| pair[1].name() == Some(&entry.key))
                {
                    let map = syntax::expression(&evaluation.sources, pair[0].span)?;
                    let map = configuration::value_of(evaluation, &module.path, map);
                    if map.entry(&entry.key).is_some_and(|read| read.key_span == entry.key_span) {
                        let (span, text) = accessor(pair[1].accessor, new);
                        self.add(evaluation, span, text)?;
                    }
                }
            }
        }
        Some(())
    }

    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.files.values().map(|file| file.source.path.as_path())
    }

    pub fn ranges(&self) -> impl Iterator<Item = (&Path, Range<usize>)> {
        self.files.values().flat_map(|file| {
            file.texts.keys().map(|(start, end)| (file.source.path.as_path(), *start..*end))
        })
    }

    pub fn edits(&self) -> Option<Vec<TextEdit>> {
        let mut edits = Vec::new();
        for FileSplices { source, is_hcl, texts } in self.files.values() {
            let mut editor = SourceEditor::new(source.text.clone());
            for ((start, end), text) in texts {
                editor.splice(*start..*end, text);
            }
            let replacements = if *is_hcl { editor.finish()? } else { editor.finish_verbatim()? };
            edits.extend(replacements.into_iter().map(|it| TextEdit {
                path: source.path.clone(),
                range: it.range,
                text: it.text,
            }));
        }
        Some(edits)
    }

    /// Changes the literal that a string comes from, or else one piece of its template.
    fn rewrite(&mut self, scope: Scope<'_>, value: &Value, new: &str, depth: usize) -> Option<()> {
        let old = value.as_str().filter(|_| depth < MAX_DEPTH)?;
        if self.literal(scope.evaluation, value.origin, old, new).is_some() {
            return Some(());
        }
        // A string that is interpolated has lost its own pieces.
        let again;
        let mut source = value.as_text()?.source.as_deref();
        if source.is_none() {
            again = scope.evaluate(value.origin).filter(|again| again.as_str() == Some(old))?;
            source = again.as_text()?.source.as_deref();
        }
        let TextSource::Pieces(pieces) = source? else { return None };

        // A literal piece is this name's own, whereas a variable is likely to serve others too.
        let mut pieces: Vec<_> = pieces.iter().collect();
        pieces.sort_by_key(|piece| !matches!(piece.kind, PieceKind::Literal));
        pieces.into_iter().find_map(|piece| {
            let range = piece.range.start as usize..piece.range.end as usize;
            let middle = new.strip_prefix(&old[..range.start])?.strip_suffix(&old[range.end..])?;
            match &piece.kind {
                PieceKind::Interpolated(inner) if !middle.is_empty() => {
                    self.rewrite(scope, inner, middle, depth + 1)
                }
                PieceKind::Literal
                    if scope.evaluation.sources.locate(piece.span)?.text() == &old[range] =>
                {
                    self.add(scope.evaluation, piece.span, middle.into())
                }
                _ => None,
            }
        })
    }

    /// Replaces `old` where the text at `span` is just that, in quotes or bare.
    fn literal(&mut self, evaluation: &Evaluation, span: Span, old: &str, new: &str) -> Option<()> {
        let location = evaluation.sources.locate(span)?;
        let text = match location.text() {
            bare if bare == old => match syntax::language(&evaluation.sources, span) {
                // In HCL, only the key of an object can be bare.
                Some(Language::Hcl) => {
                    syntax::member_span(&evaluation.sources, span).map(|_| write::key(new))?
                }
                _ if yaml::is_plain(new) => new.into(),
                _ => format!("'{new}'"),
            },
            quoted => {
                let quote = ['"', '\'']
                    .into_iter()
                    .find(|quote| quoted == format!("{quote}{old}{quote}"))?;
                format!("{quote}{new}{quote}")
            }
        };
        self.add(evaluation, span, text)
    }

    /// Fails if another unit has asked for a different text there.
    fn add(&mut self, evaluation: &Evaluation, span: Span, text: String) -> Option<()> {
        let mut builder = EditBuilder::new(evaluation);
        let (_, range) = builder.editor_at(span)?;
        let source = evaluation.sources.locate(span)?.file;
        let file = self.files.entry(self.units.real_path(&source.path)).or_insert_with(|| {
            FileSplices { is_hcl: builder.is_hcl(&source.path), source, texts: BTreeMap::new() }
        });
        (*file.texts.entry((range.start, range.end)).or_insert_with(|| text.clone()) == text)
            .then_some(())
    }
}

impl Scope<'_> {
    fn evaluate(&self, span: Span) -> Option<Value> {
        let file = self.evaluation.sources.locate(span)?.file;
        let module =
            configuration::enclosing_module_of_file(self.evaluation, self.address, &file.path)?;
        let expression = syntax::expression(&self.evaluation.sources, span)?;
        Some(configuration::value_of(self.evaluation, &module.path, expression))
    }
}

/// Gives the text that reads the key `new` in place of `.old` or `["old"]`, and where it goes.
fn accessor(old: Accessor<'_>, new: &str) -> (Span, String) {
    match old {
        Accessor::Index(key) => (key.span, write::quote(new)),
        Accessor::Attribute(name) if write::key(new) == new => (name.span, new.into()),
        Accessor::Attribute(name) => {
            let with_dot = Span { start: name.span.start - 1, ..name.span };
            (with_dot, format!("[{}]", write::quote(new)))
        }
    }
}
