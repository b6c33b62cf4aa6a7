//! Renames, moves and wraps a field, and keeps its expression as it is.

use kubetf_hcl::ast::ExprKind;
use kubetf_hcl::write;
use kubetf_kubernetes::{FieldPath, Step};

use super::FieldWriter;
use crate::fixes::syntax::{self, Language};
use crate::fixes::values::{has_one_member, split_at_written};

impl FieldWriter<'_, '_> {
    pub(super) fn rename(&mut self, from: &FieldPath, to: &FieldPath) -> Option<()> {
        let entry = self.entry(from)?;
        let name = to.0.last()?.as_key()?;
        // Only blocks can repeat, and so join others of the new name.
        if let Some(existing) = self.value(to)
            && !(existing.is_block_list() && entry.value.is_block_list())
        {
            return None;
        }

        if self.language(entry.key_span)? != Language::Hcl {
            return self.yaml_at(entry.key_span)?.rename(name);
        }
        if entry.value.is_block_list() {
            for item in entry.value.as_items()? {
                self.builder.replace(self.static_block(item)?.kind.span, name)?;
            }
            return Some(());
        }

        let sources = self.builder.sources();
        // A computed key has no member span, and cannot be renamed.
        syntax::member_span(sources, entry.key_span)?;
        let was_quoted = sources.locate(entry.key_span)?.text().starts_with('"');
        let key = if was_quoted { write::quote(name) } else { write::key(name) };
        self.builder.replace(entry.key_span, &key)
    }

    pub(super) fn relocate(&mut self, from: &FieldPath, to: &FieldPath) -> Option<()> {
        let entry = self.entry(from)?;
        let (written, missing) = split_at_written(self.tree, &to.0);
        let parent = FieldPath(written.to_vec());
        let container = self.value(&parent)?;
        let keys: Vec<&str> = missing.iter().map(Step::as_key).collect::<Option<_>>()?;
        let (own_key, outer_keys) = keys.split_last()?;
        // In another block or file, the names in the expression might mean something else.
        if container.origin.anchor != entry.key_span.anchor || self.is_typed() {
            return None;
        }

        if self.is_yaml(container) {
            let is_only = has_one_member(self.parent_value(from)?);
            let value = self.yaml_at(entry.key_span)?.cut(entry.value_span, is_only)?;
            return self.yaml_at(container.origin)?.paste(container, &keys, &value);
        }

        let (editor, range) = self.builder.hcl_editor_at(entry.value_span)?;
        let value = write::outdent(&editor.text()[range.clone()], editor.margin(range.start));
        let mut member = format!("{} = {value}", write::key(own_key));
        for key in outer_keys.iter().rev() {
            member = write::bracketed(&format!("{} = {{", write::key(key)), [member], "}");
        }
        self.remove(from)?;
        self.add_member(&parent, &member)
    }

    pub(super) fn wrap_in_list(&mut self, path: &FieldPath) -> Option<()> {
        let entry = self.entry(path)?;
        match self.language(entry.key_span)? {
            Language::Hcl => {
                self.builder.surround(self.expression(entry.value_span)?.span, "[", "]")
            }
            Language::Yaml { .. } => self.yaml_at(entry.key_span)?.wrap_in_list(entry.value_span),
        }
    }

    /// This only adds text around the values, so that no secret is part of the fix.
    pub(super) fn encode(&mut self, from: &FieldPath, to: &FieldPath) -> Option<()> {
        let plain = self.expression(self.entry(from)?.value_span)?;
        self.rename(from, to)?;

        let ExprKind::Object(items) = &plain.kind else {
            let after = " : key => base64encode(value) }";
            return self.builder.surround(plain.span, "{ for key, value in ", after);
        };
        for item in items.iter() {
            self.builder.surround(item.value.span, "base64encode(", ")")?;
        }
        Some(())
    }
}
