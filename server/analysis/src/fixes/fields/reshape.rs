//! Renames, moves and wraps what is written, keeping its expression as it is.

use kubetf_hcl::ast::ExprKind;
use kubetf_hcl::write;
use kubetf_kubernetes::{FieldPath, Step};

use super::{FieldWriter, has_one_member, is_block_list};
use crate::fixes::syntax::{self, Language};
use crate::fixes::yaml_editor::YamlEditor;

impl FieldWriter<'_, '_> {
    pub(super) fn rename(&mut self, from: &FieldPath, to: &FieldPath) -> Option<()> {
        let (entry, name) = (self.entry(from)?, to.0.last()?.as_key()?);
        // Blocks repeat, so they may join others of the new name.
        if self.value(to).is_some_and(|taken| !is_block_list(taken) || !is_block_list(&entry.value))
        {
            return None;
        } else if self.language(entry.key_span)? != Language::Hcl {
            return YamlEditor::at(&mut self.draft, entry.key_span)?.rename(name);
        } else if is_block_list(&entry.value) {
            let mut items = entry.value.as_items()?.iter();
            return items
                .try_for_each(|item| self.draft.replace(self.static_block(item)?.kind.span, name));
        }
        syntax::member(self.draft.sources(), entry.key_span)?;
        let was_quoted = self.draft.sources().locate(entry.key_span)?.text().starts_with('"');
        self.draft.replace(
            entry.key_span,
            &if was_quoted { write::quote(name) } else { write::key(name) },
        )
    }

    pub(super) fn relocate(&mut self, from: &FieldPath, to: &FieldPath) -> Option<()> {
        let (entry, (parent, missing)) = (self.entry(from)?, self.split_at_written(to));
        let keys: Vec<&str> = missing.iter().map(Step::as_key).collect::<Option<_>>()?;
        let (container, (own, outer)) = (self.value(&parent)?, keys.split_last()?);
        // Names in the expression might mean something else, or nothing, in another block or file.
        if container.origin.anchor != entry.key_span.anchor || self.is_typed() {
            return None;
        }
        if self.is_markup(container) {
            let is_only = has_one_member(self.value(&from.parent()?)?);
            let member =
                YamlEditor::at(&mut self.draft, entry.key_span)?.cut(entry.value_span, is_only)?;
            return YamlEditor::at(&mut self.draft, container.origin)?
                .paste(container, &keys, &member);
        }
        let (editor, range) = self.draft.hcl_editor_at(entry.value_span)?;
        let value = write::outdent(&editor.text()[range.clone()], editor.margin(range.start));
        let member = outer.iter().rfold(format!("{} = {value}", write::key(own)), |inner, key| {
            write::bracketed(&format!("{} = {{", write::key(key)), [inner], "}")
        });
        self.remove(from)?;
        self.add_code(&parent, &member)
    }

    pub(super) fn wrap(&mut self, path: &FieldPath) -> Option<()> {
        let entry = self.entry(path)?;
        match self.language(entry.key_span)? {
            Language::Hcl => self.draft.surround(self.expression(entry.value_span)?.span, "[", "]"),
            Language::Markup { .. } => {
                YamlEditor::at(&mut self.draft, entry.key_span)?.wrap(entry.value_span)
            }
        }
    }

    /// Only adds text around the values, which therefore are not part of the fix.
    pub(super) fn encode(&mut self, from: &FieldPath, to: &FieldPath) -> Option<()> {
        let plain = self.expression(self.entry(from)?.value_span)?;
        self.rename(from, to)?;
        match &plain.kind {
            ExprKind::Object(items) => items
                .iter()
                .try_for_each(|item| self.draft.surround(item.value.span, "base64encode(", ")")),
            _ => self.draft.surround(
                plain.span,
                "{ for key, value in ",
                " : key => base64encode(value) }",
            ),
        }
    }
}
