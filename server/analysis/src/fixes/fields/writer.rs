//! Writes an operation where the field is written. HCL is edited here, and YAML or JSON through
//! [`YamlEditor`].

mod add;
mod reshape;

use kubetf_conversion::to_json;
use kubetf_hcl::ast::{Block, Expr, ExprKind};
use kubetf_hcl::{Data, Entry, Evaluation, Span, Value, write};
use kubetf_kubernetes::{FieldPath, Json, Step};

use crate::fixes::edit_builder::EditBuilder;
use crate::fixes::operation::{ArgumentEdit, Operation};
use crate::fixes::syntax::{self, Language};
use crate::fixes::values::{
    entry_at, has_one_member, in_type_of, is_loosely_equal, to_hcl, value_at,
};
use crate::fixes::yaml_editor::YamlEditor;
use crate::object::Object;

/// Where a new value is written.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Strategy {
    /// At the literal that the old value comes from, which may feed other fields too.
    Origin,
    /// At the expression of each key that differs.
    Keys,
    /// At the field's own key, whose whole expression is replaced.
    Whole,
}

/// A method that returns an `Option` gives `None` if the edit cannot be written in this way.
pub(super) struct FieldWriter<'a, 'o> {
    builder: EditBuilder<'a>,
    object: &'o Object,
    /// The object's argument tree, which all paths here refer to.
    tree: &'o Value,
    strategy: Strategy,
}

impl<'a, 'o> FieldWriter<'a, 'o> {
    pub fn new(
        evaluation: &'a Evaluation,
        object: &'o Object,
        tree: &'o Value,
        strategy: Strategy,
    ) -> FieldWriter<'a, 'o> {
        FieldWriter { builder: EditBuilder::new(evaluation), object, tree, strategy }
    }

    pub fn write(mut self, operation: &Operation) -> Option<EditBuilder<'a>> {
        let path = &operation.path;
        match &operation.edit {
            ArgumentEdit::Set(value) => self.set(path, value)?,
            ArgumentEdit::Remove => self.remove(path)?,
            ArgumentEdit::Move(to) if to.parent() == path.parent() => self.rename(path, to)?,
            ArgumentEdit::Move(to) => self.relocate(path, to)?,
            ArgumentEdit::WrapInList => self.wrap_in_list(path)?,
            ArgumentEdit::Encode(to) => self.encode(path, to)?,
        }
        Some(self.builder)
    }

    /// Replaces the literal that `old` comes from.
    pub fn write_literal(mut self, old: &Value, new: &Json) -> Option<EditBuilder<'a>> {
        self.set_literal(old, new)?;
        Some(self.builder)
    }

    fn set(&mut self, path: &FieldPath, new: &Json) -> Option<()> {
        let Some(old) = self.value(path) else { return self.add(path, new) };
        if self.is_same(old, new) {
            return Some(());
        }
        // Blocks have no expression to replace.
        let is_block =
            old.is_block_list() || self.parent_value(path).is_some_and(Value::is_block_list);
        if self.strategy == Strategy::Whole && !is_block {
            return self.set_expression(path, old, new);
        }

        match (&old.data, new) {
            (Data::Object(object), Json::Map(map)) => {
                for entry in object.entries() {
                    if map.get(&entry.key).is_none() && !entry.value.is_null() {
                        self.remove(&path.key(entry.key.clone()))?;
                    }
                }
                for (key, value) in map.entries() {
                    self.set(&path.key(key.clone()), value)?;
                }
                Some(())
            }
            (Data::List(list), Json::List(items)) => {
                for index in items.len()..list.items.len() {
                    self.remove(&path.index(index))?;
                }
                for (index, item) in items.iter().enumerate() {
                    self.set(&path.index(index), item)?;
                }
                Some(())
            }
            _ if is_block => None,
            _ if self.strategy == Strategy::Origin => {
                self.set_origin(path, old, new).or_else(|| self.set_expression(path, old, new))
            }
            _ => self.set_expression(path, old, new),
        }
    }

    fn set_origin(&mut self, path: &FieldPath, old: &Value, new: &Json) -> Option<()> {
        // In YAML, a value that stands at its own key is better replaced from the key.
        let is_at_its_key = self.entry(path).is_some_and(|entry| entry.value_span == old.origin);
        if is_at_its_key && self.language(old.origin)? != Language::Hcl {
            return None;
        }
        self.set_literal(old, new)
    }

    fn set_literal(&mut self, old: &Value, new: &Json) -> Option<()> {
        if self.language(old.origin)? != Language::Hcl {
            return self.yaml_at(old.origin)?.set_scalar(new);
        }
        if !syntax::is_literal(self.expression(old.origin)?) {
            return None;
        }
        self.overwrite(old.origin, old, new)
    }

    fn set_expression(&mut self, path: &FieldPath, old: &Value, new: &Json) -> Option<()> {
        if let Some(entry) = self.entry(path) {
            return match self.language(entry.key_span)? {
                Language::Hcl => self.overwrite(entry.value_span, old, new),
                Language::Yaml { .. } => {
                    self.yaml_at(entry.key_span)?.set_member(entry.value_span, new)
                }
            };
        }
        match self.tuple_element(path) {
            Some(element) => self.overwrite(element.span, old, new),
            None => self.set_origin(path, old, new),
        }
    }

    /// Replaces an HCL expression, unless that would lose a comment. A heredoc stays one if it can.
    fn overwrite(&mut self, span: Span, old: &Value, new: &Json) -> Option<()> {
        let location = self.builder.sources().locate(span)?;
        let old_code = location.text();
        if syntax::contains_comment(old_code) {
            return None;
        }

        if old_code.starts_with("<<")
            && !old_code.contains('\r')
            && let Some(heredoc) = new.as_str().and_then(write::heredoc)
        {
            return self.builder.replace(span, &heredoc);
        }
        // A typed resource takes many numbers as strings. One that was written bare stays so.
        let code = if self.is_typed() { to_hcl(&in_type_of(old, new))? } else { to_hcl(new)? };
        self.builder.replace(span, &code)
    }

    fn remove(&mut self, path: &FieldPath) -> Option<()> {
        let value = self.value(path)?;
        let parent = self.parent_value(path)?;
        if value.is_block_list() {
            for index in 0..value.as_items()?.len() {
                self.remove(&path.index(index))?;
            }
            return Some(());
        }
        if parent.is_block_list() {
            return self.builder.remove(self.static_block(value)?.span);
        }
        if let Some(element) = self.tuple_element(path) {
            return self.builder.remove(element.span);
        }

        let is_only = has_one_member(parent);
        let Some(entry) = self.entry(path) else {
            return self.yaml_at(value.origin)?.remove_item(is_only);
        };
        match self.language(entry.key_span)? {
            Language::Hcl => {
                self.builder.remove(syntax::member_span(self.builder.sources(), entry.key_span)?)
            }
            Language::Yaml { .. } => {
                self.yaml_at(entry.key_span)?.remove_member(entry.value_span, is_only)
            }
        }
    }

    fn is_same(&self, old: &Value, new: &Json) -> bool {
        if !old.is_wholly_known() {
            return false;
        }
        if self.is_typed() { is_loosely_equal(old, new) } else { to_json(old).equals(new) }
    }

    fn is_typed(&self) -> bool {
        self.object.desired.has_provider_schema()
    }

    fn value(&self, path: &FieldPath) -> Option<&'o Value> {
        value_at(self.tree, &path.0)
    }

    fn parent_value(&self, path: &FieldPath) -> Option<&'o Value> {
        let (_, parent) = path.0.split_last()?;
        value_at(self.tree, parent)
    }

    fn entry(&self, path: &FieldPath) -> Option<&'o Entry> {
        entry_at(self.tree, &path.0)
    }

    /// The expression of a list's item, if the list is a tuple that is written out in HCL.
    fn tuple_element(&self, path: &FieldPath) -> Option<&'a Expr> {
        let Step::Index(index) = path.0.last()? else { return None };
        let list = self.parent_value(path)?;
        let ExprKind::Tuple(elements) = &self.expression(list.origin)?.kind else { return None };
        if list.as_items()?.len() != elements.len() {
            return None;
        }
        elements.get(*index)
    }

    /// The block that gave this item of a block list, unless `dynamic` did.
    fn static_block(&self, item: &Value) -> Option<&'a Block> {
        let block = syntax::block_with_header(self.builder.sources(), item.origin)?;
        if block.kind.text == "content" { None } else { Some(block) }
    }

    /// The HCL expression with this span. An interpolation inside YAML does not count.
    fn expression(&self, span: Span) -> Option<&'a Expr> {
        if self.language(span)? != Language::Hcl {
            return None;
        }
        syntax::expression(self.builder.sources(), span)
    }

    fn language(&self, span: Span) -> Option<Language> {
        syntax::language(self.builder.sources(), span)
    }

    fn is_yaml(&self, value: &Value) -> bool {
        matches!(self.language(value.origin), Some(Language::Yaml { .. }))
    }

    fn yaml_at(&mut self, span: Span) -> Option<YamlEditor<'_>> {
        YamlEditor::at(&mut self.builder, span)
    }
}
