//! Adds a field that is not written, with the parents that it lacks.

use kubetf_hcl::ast::{Block, Expr, ExprKind};
use kubetf_hcl::write::{self, Container};
use kubetf_hcl::{Span, Value};
use kubetf_kubernetes::{FieldPath, Json, Step};
use kubetf_provider::typed;

use super::{FieldWriter, Strategy, is_block_list, to_hcl};
use crate::fixes::arguments::add_to_block;
use crate::fixes::operation::value_at;
use crate::fixes::syntax::{self, Language};
use crate::fixes::yaml_editor::YamlEditor;

impl<'a> FieldWriter<'a, '_> {
    pub(super) fn add(&mut self, path: &FieldPath, new: &Json) -> Option<()> {
        let (parent, missing) = self.split_at_written(path);
        let container = self.value(&parent)?;
        if container.is_null() {
            return self.set(&parent, &nested(missing, new)?);
        }
        let (first, rest) = missing.split_first()?;
        let new = nested(rest, new)?;
        match first {
            Step::Index(_) => self.add_item(&parent, container, &new),
            Step::Key(key) if self.is_markup(container) => {
                YamlEditor::at(&mut self.draft, container.origin)?.add_member(container, key, &new)
            }
            Step::Key(key) if self.block(&parent).is_some() => self
                .block_members(&parent.key(key.clone()), &new)?
                .iter()
                .try_for_each(|it| self.add_code(&parent, it)),
            Step::Key(key) => {
                self.add_code(&parent, &format!("{} = {}", write::key(key), to_hcl(&new)?))
            }
        }
    }

    /// The longest part of `path` that is written, and the rest.
    pub(super) fn split_at_written<'p>(&self, path: &'p FieldPath) -> (FieldPath, &'p [Step]) {
        let written = (1..=path.0.len())
            .take_while(|length| value_at(self.tree, &path.0[..*length]).is_some())
            .count();
        (FieldPath(path.0[..written].to_vec()), &path.0[written..])
    }

    pub(super) fn is_markup(&self, container: &Value) -> bool {
        matches!(self.language(container.origin), Some(Language::Markup { .. }))
    }

    /// Adds an argument, a block or an object's item, given as HCL.
    pub(super) fn add_code(&mut self, parent: &FieldPath, member: &str) -> Option<()> {
        if let Some(block) = self.block(parent) {
            return add_to_block(&mut self.draft, block, member);
        }
        let origin = self.value(parent).filter(|value| value.as_object().is_some())?.origin;
        let at_key = self
            .entry(parent)
            .and_then(|entry| self.expression(entry.value_span))
            .or(self.element(parent));
        let at_origin = self
            .expression(origin)
            .and_then(open_object)
            .filter(|_| self.reach == Strategy::Origin);
        match at_origin.or(at_key.and_then(open_object)) {
            Some(object) => self.append(object.span, Container::Object, member),
            None => {
                let addition = if member.contains('\n') {
                    write::bracketed("{", [member.into()], "}")
                } else {
                    format!("{{ {member} }}")
                };
                self.draft.surround(at_key?.span, "merge(", &format!(", {addition})"))
            }
        }
    }

    fn add_item(&mut self, path: &FieldPath, list: &Value, new: &Json) -> Option<()> {
        if is_block_list(list) {
            let blocks = self.block_members(path, &Json::List([new.clone()].into()))?;
            let last = self.static_block(list.as_items()?.last()?)?;
            let (editor, range) = self.draft.hcl_editor_at(last.span)?;
            editor.insert_after(range, blocks.first()?);
            return Some(());
        } else if self.is_markup(list) {
            return YamlEditor::at(&mut self.draft, list.origin)?.add_item(list, new);
        }
        let is_tuple = |expression: &&Expr| matches!(expression.kind, ExprKind::Tuple(_));
        let at_key = self.entry(path).and_then(|entry| self.expression(entry.value_span));
        let at_origin = self.expression(list.origin).filter(|_| self.reach == Strategy::Origin);
        match at_origin.filter(is_tuple).or(at_key.filter(is_tuple)) {
            Some(tuple) => self.append(tuple.span, Container::Tuple, &to_hcl(new)?),
            None => self.draft.surround(at_key?.span, "concat(", &format!(", [{}])", to_hcl(new)?)),
        }
    }

    fn append(&mut self, container: Span, kind: Container, item: &str) -> Option<()> {
        self.draft
            .hcl_editor_at(container)
            .map(|(editor, range)| editor.append_item(range, kind, item))
    }

    /// The block whose body is at `path`.
    pub(super) fn block(&self, path: &FieldPath) -> Option<&'a Block> {
        let header = match path.parent() {
            None => self.object.header(),
            Some(parent) => {
                self.value(path).filter(|_| self.value(&parent).is_some_and(is_block_list))?.origin
            }
        };
        syntax::block(self.draft.sources(), header)
    }

    /// The argument, or the blocks, that put `value` at `path` in a block's body.
    fn block_members(&self, path: &FieldPath, value: &Json) -> Option<Vec<String>> {
        let names: Vec<&str> = path.0.iter().filter_map(Step::as_key).collect();
        let name = names.last()?;
        if !typed::is_block(&self.object.address().resource_type, &names) {
            return Some(vec![format!("{name} = {}", to_hcl(value)?)]);
        }
        let block = |body: &Json| {
            let members = body
                .entries()
                .iter()
                .map(|(key, member)| self.block_members(&path.key(key.clone()), member));
            let mut members = members.collect::<Option<Vec<_>>>()?.concat();
            members.sort_by_key(|member| (write::is_block(member), !member.starts_with("name =")));
            Some(write::bracketed(&format!("{name} {{"), members, "}"))
        };
        value.items().iter().map(block).collect()
    }
}

/// The object literal whose items win in `expression`.
fn open_object(expression: &Expr) -> Option<&Expr> {
    match &expression.kind {
        ExprKind::Object(_) => Some(expression),
        ExprKind::Call(call) if call.name.text == "merge" && !call.expands_last_argument => {
            open_object(call.arguments.last()?)
        }
        _ => None,
    }
}

/// `value` inside a map or a list for each step.
pub(super) fn nested(steps: &[Step], value: &Json) -> Option<Json> {
    steps.iter().try_rfold(value.clone(), |inner, step| match step {
        Step::Key(key) => Some(Json::Map([(key.clone(), inner)].into_iter().collect())),
        Step::Index(0) => Some(Json::List([inner].into())),
        Step::Index(_) => None,
    })
}
