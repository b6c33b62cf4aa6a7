//! Adds a field that is not written, with the parents that it lacks.

use kubetf_hcl::Value;
use kubetf_hcl::ast::{Block, Expr, ExprKind};
use kubetf_hcl::write::{self, Container};
use kubetf_kubernetes::{FieldPath, Json, Step};

use super::{FieldWriter, Strategy};
use crate::fixes::syntax;
use crate::fixes::values::{nested, split_at_written, to_hcl};

impl<'a> FieldWriter<'a, '_> {
    pub(super) fn add(&mut self, path: &FieldPath, new: &Json) -> Option<()> {
        let (written, missing) = split_at_written(self.tree, &path.0);
        let parent = FieldPath(written.to_vec());
        let container = self.value(&parent)?;
        if container.is_null() {
            return self.set(&parent, &nested(missing, new)?);
        }

        let (first, rest) = missing.split_first()?;
        let new = nested(rest, new)?;
        let Step::Key(key) = first else { return self.add_item(&parent, container, &new) };
        if self.is_yaml(container) {
            return self.yaml_at(container.origin)?.add_member(container, key, &new);
        }
        if let Some(block) = self.block(&parent) {
            for member in self.block_members(&parent.key(key.clone()), &new)? {
                self.builder.add_to_block(block, &member)?;
            }
            return Some(());
        }
        self.add_member(&parent, &format!("{} = {}", write::key(key), to_hcl(&new)?))
    }

    /// Adds an argument, a block or an object's item, which is given as HCL.
    pub(super) fn add_member(&mut self, parent: &FieldPath, member: &str) -> Option<()> {
        if let Some(block) = self.block(parent) {
            return self.builder.add_to_block(block, member);
        }
        let object = self.value(parent).filter(|value| value.as_object().is_some())?;
        let at_key = self.expression_at_key(parent).or(self.tuple_element(parent));

        let mut places = self.origin_if_allowed(object).into_iter().chain(at_key);
        if let Some(literal) = places.find_map(syntax::winning_object_literal) {
            return self.builder.append_item(literal.span, Container::Object, member);
        }
        let addition = if member.contains('\n') {
            write::bracketed("{", [member.into()], "}")
        } else {
            format!("{{ {member} }}")
        };
        self.builder.surround(at_key?.span, "merge(", &format!(", {addition})"))
    }

    fn add_item(&mut self, path: &FieldPath, list: &Value, new: &Json) -> Option<()> {
        if list.is_block_list() {
            let blocks = self.block_members(path, &Json::List([new.clone()].into()))?;
            let last = self.static_block(list.as_items()?.last()?)?;
            return self.builder.insert_after(last.span, blocks.first()?);
        }
        if self.is_yaml(list) {
            return self.yaml_at(list.origin)?.add_item(list, new);
        }

        let item = to_hcl(new)?;
        let at_key = self.expression_at_key(path);
        let mut places = self.origin_if_allowed(list).into_iter().chain(at_key);
        match places.find(|expression| matches!(expression.kind, ExprKind::Tuple(_))) {
            Some(tuple) => self.builder.append_item(tuple.span, Container::Tuple, &item),
            None => self.builder.surround(at_key?.span, "concat(", &format!(", [{item}])")),
        }
    }

    fn expression_at_key(&self, path: &FieldPath) -> Option<&'a Expr> {
        self.expression(self.entry(path)?.value_span)
    }

    /// The expression that a value comes from, if the strategy lets it be edited.
    fn origin_if_allowed(&self, value: &Value) -> Option<&'a Expr> {
        if self.strategy == Strategy::Origin { self.expression(value.origin) } else { None }
    }

    /// The block whose body is at `path`.
    fn block(&self, path: &FieldPath) -> Option<&'a Block> {
        let header = if path.0.is_empty() {
            self.object.header()
        } else if self.parent_value(path)?.is_block_list() {
            self.value(path)?.origin
        } else {
            return None;
        };
        syntax::block_with_header(self.builder.sources(), header)
    }

    /// The argument, or the blocks, that put `value` at `path` in a block's body.
    fn block_members(&self, path: &FieldPath, value: &Json) -> Option<Vec<String>> {
        let names: Vec<&str> = path.0.iter().filter_map(Step::as_key).collect();
        let name = names.last()?;
        if !self.object.desired.is_nested_block(&names) {
            return Some(vec![format!("{name} = {}", to_hcl(value)?)]);
        }

        let mut blocks = Vec::new();
        for body in value.items() {
            let mut members = Vec::new();
            for (key, member) in body.entries() {
                members.extend(self.block_members(&path.key(key.clone()), member)?);
            }
            // `name` comes first, then the other arguments, then the blocks.
            members.sort_by_key(|member| (write::is_block(member), !member.starts_with("name =")));
            blocks.push(write::bracketed(&format!("{name} {{"), members, "}"));
        }
        Some(blocks)
    }
}
