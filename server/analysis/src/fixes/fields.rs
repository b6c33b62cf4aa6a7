//! Writes an operation on a field where that field is written: in HCL here, and in YAML or JSON
//! through `markup`.

mod add;
mod reshape;
mod variables;

use kubetf_hcl::ast::{Block, Expr, ExprKind};
use kubetf_hcl::value::ListKind;
use kubetf_hcl::{Data, Entry, Evaluation, Span, Value, write};
use kubetf_kubernetes::{FieldPath, Json, Step};
use kubetf_provider::Family;
use kubetf_provider::convert::{child, from_json, to_json};

use super::edit_builder::EditBuilder;
use super::operation::{Operation, Verb, tree, value_at};
use super::syntax::{self, Language};
use super::yaml_editor::YamlEditor;
use crate::object::Object;

/// How far from the field an edit is made.
#[derive(Clone, Copy, PartialEq)]
enum Strategy {
    /// At the literal that the value comes from, which may feed other fields too.
    Origin,
    /// At the expression of each key that differs.
    Keys,
    /// At the field's own key, whose whole expression is replaced.
    Whole,
}

/// The ways to write `operation`, the least intrusive first.
/// A value that `is_for_one_unit` goes to that unit's own variables before it goes to a default.
pub(super) fn drafts<'a>(
    evaluation: &'a Evaluation,
    object: &Object,
    operation: Operation,
    is_for_one_unit: bool,
) -> Vec<(EditBuilder<'a>, Operation)> {
    let tree = tree(object);
    let writer =
        |reach| FieldWriter { draft: EditBuilder::new(evaluation), object, tree: &tree, reach };
    let through_variables = variables::drafts(evaluation, object, &tree, &operation);
    let at_origin = writer(Strategy::Origin).write(&operation);
    let mut drafts = Vec::new();
    if is_for_one_unit {
        drafts.extend(
            through_variables.into_iter().chain(at_origin_of_a_part(writer, &tree, &operation)),
        );
        drafts.extend(at_origin);
    } else {
        drafts.extend(at_origin.into_iter().chain(through_variables));
    }
    if let Verb::Set(_) = operation.verb {
        drafts.extend(
            [Strategy::Keys, Strategy::Whole]
                .into_iter()
                .filter_map(|reach| writer(reach).write(&operation)),
        );
    }
    let mut drafts: Vec<_> = drafts.into_iter().map(|draft| (draft, operation.clone())).collect();

    // The server may not store the empty map or list that would be left.
    if operation.verb == Verb::Remove
        && let Some(parent) = operation.path.parent()
        && value_at(&tree, &parent.0).is_some_and(has_one_member)
    {
        let removal = Operation { path: parent, verb: Verb::Remove };
        drafts.extend(writer(Strategy::Origin).write(&removal).map(|draft| (draft, removal)));
    }
    drafts
}

/// Sets a template such as `"web:${local.tag}"` through the literal behind one of its
/// interpolations.
fn at_origin_of_a_part<'a, 'o>(
    writer: impl Fn(Strategy) -> FieldWriter<'a, 'o>,
    tree: &Value,
    operation: &Operation,
) -> Vec<EditBuilder<'a>> {
    let (Verb::Set(new), Some(old)) = (&operation.verb, value_at(tree, &operation.path.0)) else {
        return Vec::new();
    };
    let mut drafts = Vec::new();
    for (part, new_part) in variables::parts_to_change(old, new) {
        let mut writer = writer(Strategy::Origin);
        if writer.set_literal(part, &new_part).is_some() {
            drafts.push(writer.draft);
        }
    }
    drafts
}

struct FieldWriter<'a, 'o> {
    draft: EditBuilder<'a>,
    object: &'o Object,
    tree: &'o Value,
    reach: Strategy,
}

impl<'a, 'o> FieldWriter<'a, 'o> {
    fn write(mut self, operation: &Operation) -> Option<EditBuilder<'a>> {
        let path = &operation.path;
        match &operation.verb {
            Verb::Set(value) => self.set(path, value),
            Verb::Remove => self.remove(path),
            Verb::Move(to) if to.parent() == path.parent() => self.rename(path, to),
            Verb::Move(to) => self.relocate(path, to),
            Verb::Wrap => self.wrap(path),
            Verb::Encode(to) => self.encode(path, to),
        }?;
        Some(self.draft)
    }

    fn set(&mut self, path: &FieldPath, new: &Json) -> Option<()> {
        let Some(old) = self.value(path) else { return self.add(path, new) };
        let is_block = is_block_list(old)
            || path.parent().and_then(|parent| self.value(&parent)).is_some_and(is_block_list);
        match (&old.data, new) {
            _ if self.is_same(old, new) => Some(()),
            _ if self.reach == Strategy::Whole && !is_block => self.set_expression(path, old, new),
            (Data::Object(object), Json::Map(map)) => {
                let is_gone =
                    |entry: &&Entry| map.get(&entry.key).is_none() && !entry.value.is_null();
                for entry in object.entries().iter().filter(is_gone) {
                    self.remove(&path.key(entry.key.clone()))?;
                }
                map.entries()
                    .iter()
                    .try_for_each(|(key, member)| self.set(&path.key(key.clone()), member))
            }
            (Data::List(list), Json::List(items)) => {
                (items.len()..list.items.len())
                    .try_for_each(|index| self.remove(&path.index(index)))?;
                items
                    .iter()
                    .enumerate()
                    .try_for_each(|(index, item)| self.set(&path.index(index), item))
            }
            _ if is_block => None,
            _ if self.reach == Strategy::Origin && self.set_origin(path, old, new).is_some() => {
                Some(())
            }
            _ => self.set_expression(path, old, new),
        }
    }

    fn set_origin(&mut self, path: &FieldPath, old: &Value, new: &Json) -> Option<()> {
        let is_at_its_key = self.entry(path).is_some_and(|entry| entry.value_span == old.origin);
        if is_at_its_key && self.language(old.origin)? != Language::Hcl {
            return None;
        }
        self.set_literal(old, new)
    }

    fn set_literal(&mut self, old: &Value, new: &Json) -> Option<()> {
        if self.language(old.origin)? != Language::Hcl {
            return YamlEditor::at(&mut self.draft, old.origin)?.set_scalar(new);
        }
        self.expression(old.origin).filter(|origin| syntax::is_literal(origin))?;
        self.overwrite(old.origin, old, new)
    }

    fn set_expression(&mut self, path: &FieldPath, old: &Value, new: &Json) -> Option<()> {
        let Some(entry) = self.entry(path) else {
            return match self.element(path) {
                Some(element) => self.overwrite(element.span, old, new),
                None => self.set_origin(path, old, new),
            };
        };
        match self.language(entry.key_span)? {
            Language::Hcl => self.overwrite(entry.value_span, old, new),
            Language::Markup { .. } => {
                YamlEditor::at(&mut self.draft, entry.key_span)?.set_member(entry.value_span, new)
            }
        }
    }

    /// Refuses to write over a comment. A heredoc stays one if it can.
    fn overwrite(&mut self, span: Span, old: &Value, new: &Json) -> Option<()> {
        let location = self.draft.sources().locate(span)?;
        let text = location.text();
        if syntax::holds_comment(self.draft.sources(), span)? {
            return None;
        }
        let heredoc = new
            .as_str()
            .filter(|_| text.starts_with("<<") && !text.contains('\r'))
            .and_then(write::heredoc);
        self.draft.replace(span, &heredoc.or_else(|| self.code_in_place_of(old, new))?)
    }

    /// A typed resource takes many numbers as strings: one that was written bare stays so.
    fn code_in_place_of(&self, old: &Value, new: &Json) -> Option<String> {
        let digits = new
            .as_str()
            .filter(|text| text.parse::<i64>().is_ok_and(|number| number.to_string() == *text));
        match digits {
            Some(digits) if self.is_typed() && old.as_number().is_some() => Some(digits.into()),
            _ => to_hcl(new),
        }
    }

    fn remove(&mut self, path: &FieldPath) -> Option<()> {
        let (value, parent) = (self.value(path)?, self.value(&path.parent()?)?);
        if is_block_list(value) {
            return (0..value.as_items()?.len())
                .try_for_each(|index| self.remove(&path.index(index)));
        } else if is_block_list(parent) {
            return self.draft.remove(self.static_block(value)?.span);
        }
        let entry = self.entry(path);
        let start = entry.map_or(value.origin, |entry| entry.key_span);
        match (entry, self.element(path)) {
            (_, Some(element)) => self.draft.remove(element.span),
            (Some(_), _) if self.language(start)? == Language::Hcl => {
                self.draft.remove(syntax::member(self.draft.sources(), start)?.0)
            }
            _ => {
                let end = entry.map_or(value.origin, |entry| entry.value_span);
                YamlEditor::at(&mut self.draft, start)?.remove(
                    end,
                    entry.is_some(),
                    has_one_member(parent),
                )
            }
        }
    }

    fn is_same(&self, old: &Value, new: &Json) -> bool {
        old.is_wholly_known()
            && if self.is_typed() { is_alike(old, new) } else { to_json(old).equals(new) }
    }

    fn is_typed(&self) -> bool {
        matches!(self.object.desired.family, Family::Typed | Family::Partial)
    }

    fn value(&self, path: &FieldPath) -> Option<&'o Value> {
        value_at(self.tree, &path.0)
    }

    fn entry(&self, path: &FieldPath) -> Option<&'o Entry> {
        let (Step::Key(key), parent) = path.0.split_last()? else { return None };
        value_at(self.tree, parent)?.entry(key)
    }

    /// The expression of a list's item, where the list is a tuple written out in HCL.
    fn element(&self, path: &FieldPath) -> Option<&'a Expr> {
        let (Step::Index(index), parent) = path.0.split_last()? else { return None };
        let list = value_at(self.tree, parent)?;
        let ExprKind::Tuple(elements) = &self.expression(list.origin)?.kind else { return None };
        elements
            .get(*index)
            .filter(|_| list.as_items().is_some_and(|items| items.len() == elements.len()))
    }

    /// The block that gave this item, unless `dynamic` did.
    fn static_block(&self, item: &Value) -> Option<&'a Block> {
        syntax::block(self.draft.sources(), item.origin)
            .filter(|block| block.kind.text != "content")
    }

    fn expression(&self, span: Span) -> Option<&'a Expr> {
        syntax::expression(self.draft.sources(), span)
            .filter(|_| self.language(span) == Some(Language::Hcl))
    }

    fn language(&self, span: Span) -> Option<Language> {
        syntax::language(self.draft.sources(), span)
    }
}

/// Equal but for nulls, and for the conversions between scalars that Terraform makes.
pub(super) fn is_alike(value: &Value, node: &Json) -> bool {
    let text = |node: &Json| node.as_str().map_or_else(|| node.to_string(), str::to_owned);
    let member = |step: Step, node| child(value, &step).is_some_and(|value| is_alike(value, node));
    match (&value.data, node) {
        (Data::Object(object), Json::Map(map)) => {
            object
                .entries()
                .iter()
                .all(|entry| entry.value.is_null() || map.get(&entry.key).is_some())
                && map.entries().iter().all(|(key, node)| member(Step::Key(key.clone()), node))
        }
        (Data::List(list), Json::List(items)) => {
            list.items.len() == items.len()
                && items.iter().enumerate().all(|(at, node)| member(Step::Index(at), node))
        }
        (Data::Unknown(_), _) => false,
        _ => text(&to_json(value)) == text(node),
    }
}

fn to_hcl(value: &Json) -> Option<String> {
    write::value(&from_json(value))
}

fn is_block_list(value: &Value) -> bool {
    matches!(&value.data, Data::List(list) if matches!(list.kind, ListKind::Blocks | ListKind::OpenBlocks))
}

fn has_one_member(value: &Value) -> bool {
    value.as_object().map(|object| object.entries().len()).or(value.as_items().map(<[_]>::len))
        == Some(1)
}
