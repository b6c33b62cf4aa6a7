//! The walk that finds references, and tracks the names that loops bind on the way.

use smol_str::SmolStr;

use super::{Accessor, Reference};
use crate::ast::{Attribute, Block, Body, Expr, ExprKind, For, Name, TemplatePart};

pub(super) struct Visitor<'a, F> {
    on_reference: F,
    /// The variables of the enclosing loops.
    bound: Vec<&'a SmolStr>,
    argument: Option<&'a Name>,
}

impl<'a, F: FnMut(Reference<'a>)> Visitor<'a, F> {
    pub fn new(on_reference: F) -> Visitor<'a, F> {
        Visitor { on_reference, bound: Vec::new(), argument: None }
    }

    pub fn top_level_block(&mut self, block: &'a Block) {
        match block.kind.text.as_str() {
            "moved" | "removed" => {}
            "import" => self.body(&block.body, &["to"]),
            _ => self.body(&block.body, &[]),
        }
    }

    fn body(&mut self, body: &'a Body, skipped_arguments: &[&str]) {
        for attribute in &body.attributes {
            if !skipped_arguments.contains(&attribute.name.text.as_str()) {
                self.attribute(attribute);
            }
        }
        for block in &body.blocks {
            match block.dynamic_label() {
                Some(label) => self.dynamic(label, &block.body),
                None => self.body(&block.body, &[]),
            }
        }
    }

    /// The iterator of a `dynamic` block is bound everywhere in it except in `for_each`.
    fn dynamic(&mut self, label: &'a Name, body: &'a Body) {
        if let Some(for_each) = body.attribute("for_each") {
            self.attribute(for_each);
        }
        let iterator = match body.attribute("iterator").map(|argument| &argument.value.kind) {
            Some(ExprKind::Variable(name)) => name,
            _ => &label.text,
        };
        self.bound.push(iterator);
        self.body(body, &["for_each", "iterator"]);
        self.bound.pop();
    }

    fn attribute(&mut self, attribute: &'a Attribute) {
        self.argument = Some(&attribute.name);
        self.expr(&attribute.value, false);
    }

    pub fn expr(&mut self, expr: &'a Expr, is_guarded: bool) {
        match &expr.kind {
            ExprKind::Invalid
            | ExprKind::Null
            | ExprKind::Bool(_)
            | ExprKind::Number(_)
            | ExprKind::String(_)
            | ExprKind::SplatItem => {}
            ExprKind::Variable(_) | ExprKind::Attribute(..) | ExprKind::Index(..) => {
                self.traversal(expr, is_guarded);
            }
            ExprKind::Template(parts) => self.template(parts, is_guarded),
            ExprKind::Tuple(items) => {
                for item in items {
                    self.expr(item, is_guarded);
                }
            }
            ExprKind::Object(items) => {
                for item in items {
                    self.expr(&item.key, true);
                    self.expr(&item.value, is_guarded);
                }
            }
            ExprKind::Splat(source, each) => {
                self.expr(source, true);
                self.expr(each, true);
            }
            ExprKind::Call(call) => {
                let catches_errors = matches!(call.plain_name(), "try" | "can");
                for argument in &call.arguments {
                    self.expr(argument, is_guarded || catches_errors);
                }
            }
            ExprKind::Unary(_, inner) | ExprKind::Parens(inner) => self.expr(inner, is_guarded),
            ExprKind::Binary(_, left, right) => {
                self.expr(left, is_guarded);
                self.expr(right, is_guarded);
            }
            ExprKind::Conditional(condition, then, otherwise) => {
                self.expr(condition, is_guarded);
                self.expr(then, true);
                self.expr(otherwise, true);
            }
            ExprKind::For(for_expr) => self.for_expr(for_expr, is_guarded),
        }
    }

    fn traversal(&mut self, expr: &'a Expr, is_guarded: bool) {
        let Some(mut reference) = Reference::of(expr) else {
            // The steps start from something other than a name, as in `f(x).a`.
            for child in expr.children() {
                self.expr(child, is_guarded);
            }
            return;
        };
        reference.is_bound = self.bound.contains(&reference.root);
        reference.may_be_guarded = is_guarded;
        reference.argument = self.argument;

        let mut keys = Vec::new();
        for step in &reference.steps {
            if let Accessor::Index(key) = step.accessor {
                keys.push(key);
            }
        }
        (self.on_reference)(reference);
        for key in keys {
            self.expr(key, is_guarded);
        }
    }

    fn for_expr(&mut self, for_expr: &'a For, is_guarded: bool) {
        self.expr(&for_expr.collection, is_guarded);

        let outer = self.bind(for_expr.key_name.as_ref(), &for_expr.value_name);
        if let Some(key) = &for_expr.key {
            self.expr(key, true);
        }
        self.expr(&for_expr.value, is_guarded);
        if let Some(condition) = &for_expr.condition {
            self.expr(condition, true);
        }
        self.bound.truncate(outer);
    }

    fn template(&mut self, parts: &'a [TemplatePart], is_guarded: bool) {
        for part in parts {
            match part {
                TemplatePart::Literal(..) => {}
                TemplatePart::Interpolation(expr) => self.expr(expr, is_guarded),
                TemplatePart::If { condition, then, otherwise } => {
                    self.expr(condition, true);
                    self.template(then, true);
                    self.template(otherwise, true);
                }
                TemplatePart::For { key_name, value_name, collection, body } => {
                    self.expr(collection, true);
                    let outer = self.bind(key_name.as_ref(), value_name);
                    self.template(body, true);
                    self.bound.truncate(outer);
                }
            }
        }
    }

    /// Binds a loop's variables, and returns how many names were bound before.
    fn bind(&mut self, key_name: Option<&'a Name>, value_name: &'a Name) -> usize {
        let outer = self.bound.len();
        if let Some(key_name) = key_name {
            self.bound.push(&key_name.text);
        }
        self.bound.push(&value_name.text);
        outer
    }
}
