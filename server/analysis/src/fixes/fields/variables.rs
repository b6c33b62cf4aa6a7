//! Finds the variables through which a field could get a new value.

use kubetf_conversion::{children, to_json};
use kubetf_hcl::ast::{Expr, ExprKind};
use kubetf_hcl::value::{PieceKind, TextSource};
use kubetf_hcl::{Address, Evaluation, InstanceKey, ModulePath, Span, Value};
use kubetf_kubernetes::{FieldPath, Json, Step};

use super::assignment::Assignment;
use crate::fixes::configuration::{self, instance_keys};
use crate::fixes::operation::{ArgumentEdit, Operation};
use crate::fixes::syntax;
use crate::fixes::values::{entry_at, in_type_of, split_at_written, value_at};

/// At most this many expressions are looked at on the way from a field to its variables, since
/// locals may refer to each other.
const MAX_VISITS: usize = 200;

/// The assignments that may each carry out `operation` on the argument tree of the instance at
/// `address`. The narrowest comes first.
pub(super) fn assignments(
    evaluation: &Evaluation,
    address: &Address,
    tree: &Value,
    operation: &Operation,
) -> Vec<Assignment> {
    let (written, missing) = split_at_written(tree, &operation.path.0);
    let Some(old) = value_at(tree, written) else { return Vec::new() };

    let mut search = VariableSearch {
        evaluation,
        address,
        interpolations: Vec::new(),
        visits: 0,
        found: Vec::new(),
    };
    match &operation.edit {
        ArgumentEdit::Set(new) if missing.is_empty() => {
            let new = in_type_of(old, new);
            for (old_part, new_part) in interpolation_changes(old, &new) {
                search.add_supplier(old_part.origin, &[], Some(new_part.clone()));
                search.interpolations.push((old_part, new_part));
            }
            search.add_supplier(old.origin, &[], Some(new.clone()));

            if let Some(entry) = entry_at(tree, written)
                && let Some(expression) = syntax::expression(&evaluation.sources, entry.value_span)
                && let Some(module) = search.module_around(entry.value_span)
            {
                search.visit(&module, expression, &[], &new);
            }
        }
        ArgumentEdit::Set(new) => search.add_supplier(old.origin, missing, Some(new.clone())),
        ArgumentEdit::Remove => search.add_supplier(old.origin, &[], None),
        ArgumentEdit::Move(_) | ArgumentEdit::WrapInList | ArgumentEdit::Encode(_) => {}
    }
    search.found
}

/// The interpolations of a template that can each make it `new`, with the value that does so.
pub(super) fn interpolation_changes<'v>(template: &'v Value, new: &Json) -> Vec<(&'v Value, Json)> {
    let (Some(text), Some(new)) = (template.as_text(), new.as_str()) else { return Vec::new() };
    let Some(TextSource::Pieces(pieces)) = text.source.as_deref() else { return Vec::new() };

    let mut changes = Vec::new();
    for piece in pieces {
        let PieceKind::Interpolated(old) = &piece.kind else { continue };
        let before = &text.text[..piece.range.start as usize];
        let after = &text.text[piece.range.end as usize..];
        if let Some(middle) = new.strip_prefix(before).and_then(|rest| rest.strip_suffix(after)) {
            changes.push((old, in_type_of(old, &middle.into())));
        }
    }
    changes
}

struct VariableSearch<'a> {
    evaluation: &'a Evaluation,
    /// The instance that the field belongs to.
    address: &'a Address,
    /// The field's [`interpolation_changes`].
    interpolations: Vec<(&'a Value, Json)>,
    visits: usize,
    found: Vec<Assignment>,
}

impl VariableSearch<'_> {
    /// Adds the variable whose default, variable file or input holds the value at `origin`. The new value
    /// goes at the path `below` that one.
    fn add_supplier(&mut self, origin: Span, below: &[Step], value: Option<Json>) {
        let Some((module, name)) = self.variable_written_at(origin) else { return };
        let variable =
            configuration::value_of_code(self.evaluation, &module, &format!("var.{name}"));
        if let Some(mut path) = variable.and_then(|variable| path_to_origin(&variable, origin)) {
            path.0.extend_from_slice(below);
            self.add(Assignment { module, name, path, value });
        }
    }

    fn variable_written_at(&self, span: Span) -> Option<(ModulePath, String)> {
        let sources = &self.evaluation.sources;
        if let Some(overlay) = self.evaluation.overlay()
            && overlay.sources.locate(span).is_some()
        {
            let name = path_to_origin(&overlay.inputs, span)?.0.first()?.as_key()?.to_string();
            return Some((ModulePath::default(), name));
        }
        match syntax::top_level_block(sources, span) {
            Some(block) if block.kind.text == "variable" => {
                Some((self.module_around(span)?, block.labels.first()?.text.to_string()))
            }
            Some(_) => None,
            // An attribute outside any block is in a variable file.
            None => {
                let attribute = syntax::attribute_around(sources, span)?;
                Some((ModulePath::default(), attribute.name.text.to_string()))
            }
        }
    }

    /// Adds the variables that may make `expression` have `value` at `path`. An expression may
    /// prefer a variable to the value that it has today, as `coalesce(var.replicas, 2)` and
    /// `merge(local.defaults, var.settings)` do.
    fn visit(&mut self, module: &ModulePath, expression: &Expr, path: &[Step], value: &Json) {
        self.visits += 1;
        if self.visits > MAX_VISITS {
            return;
        }
        match &expression.kind {
            ExprKind::Variable(root) => self.visit_reference(module, root, path, value),
            ExprKind::Attribute(base, name) => {
                self.visit(module, base, &prepend(Step::Key(name.text.clone()), path), value);
            }
            ExprKind::Index(base, key) => self.visit_element(module, base, key, path, value),
            ExprKind::Object(items) => {
                let Some((first, rest)) = path.split_first() else { return };
                let item =
                    items.iter().rfind(|item| self.step(module, &item.key).as_ref() == Some(first));
                if let Some(item) = item {
                    self.visit(module, &item.value, rest, value);
                }
            }
            ExprKind::Conditional(_, if_true, if_false) => {
                self.visit(module, if_true, path, value);
                self.visit(module, if_false, path, value);
            }
            ExprKind::Call(call) if call.name.text == "lookup" => {
                let [map, key, defaults @ ..] = &call.arguments[..] else { return };
                self.visit_element(module, map, key, path, value);
                for default in defaults {
                    self.visit(module, default, path, value);
                }
            }
            _ => {
                for child in expression.children() {
                    let as_interpolation =
                        if path.is_empty() { self.new_interpolation(module, child) } else { None };
                    self.visit(module, child, path, as_interpolation.as_ref().unwrap_or(value));
                }
            }
        }
    }

    fn visit_element(
        &mut self,
        module: &ModulePath,
        collection: &Expr,
        key: &Expr,
        path: &[Step],
        value: &Json,
    ) {
        if let Some(step) = self.step(module, key) {
            self.visit(module, collection, &prepend(step, path), value);
        }
    }

    /// Follows a reference that starts with the name `root` and goes on with `path`.
    fn visit_reference(&mut self, module: &ModulePath, root: &str, path: &[Step], value: &Json) {
        let [Step::Key(name), path @ ..] = path else { return };
        let evaluation = self.evaluation;
        match root {
            "var" => {
                // A variable of the caller that feeds this one is narrower, so it comes first.
                if let Some(call) = configuration::call_of(evaluation, module)
                    && let Some(argument) = call.block.body.attribute(name)
                {
                    self.visit(&call.caller, &argument.value, path, value);
                }
                self.add(Assignment {
                    module: module.clone(),
                    name: name.to_string(),
                    path: FieldPath(path.to_vec()),
                    value: Some(value.clone()),
                });
            }
            "local" => {
                if let Some(declaring) = configuration::module_at(evaluation, module)
                    && let Some(local) = configuration::local_values(declaring, name).next()
                {
                    self.visit(module, local, path, value);
                }
            }
            "each" if name == "value" => {
                let depth = module.0.len();
                if let Some(InstanceKey::Name(key)) = instance_keys(self.address).nth(depth)
                    && let Some(block) =
                        configuration::block_at_depth(evaluation, self.address, depth)
                    && let Some(for_each) = block.body.attribute("for_each")
                {
                    let path = prepend(Step::Key(key.clone()), path);
                    self.visit(module, &for_each.value, &path, value);
                }
            }
            _ => {}
        }
    }

    /// If the expression has the value of one of the field's interpolations, this gives the value
    /// that it needs instead.
    fn new_interpolation(&self, module: &ModulePath, expression: &Expr) -> Option<Json> {
        let value = configuration::value_of(self.evaluation, module, expression);
        let (_, new) =
            self.interpolations.iter().find(|(old, _)| old.equals(&value) == Some(true))?;
        Some(new.clone())
    }

    fn step(&self, module: &ModulePath, key: &Expr) -> Option<Step> {
        match to_json(&configuration::value_of(self.evaluation, module, key)) {
            Json::String(key) => Some(Step::Key(key)),
            Json::Int(index) => usize::try_from(index).ok().map(Step::Index),
            _ => None,
        }
    }

    fn add(&mut self, assignment: Assignment) {
        if !self.found.contains(&assignment) {
            self.found.push(assignment);
        }
    }

    /// The module instance on the way to the field's instance whose files hold the span.
    fn module_around(&self, span: Span) -> Option<ModulePath> {
        let file = self.evaluation.sources.locate(span)?.file;
        let module =
            configuration::enclosing_module_of_file(self.evaluation, self.address, &file.path)?;
        Some(module.path.clone())
    }
}

fn prepend(first: Step, rest: &[Step]) -> Vec<Step> {
    [&[first], rest].concat()
}

/// The path to the part of a value that was written at `origin`.
fn path_to_origin(value: &Value, origin: Span) -> Option<FieldPath> {
    if value.origin == origin {
        return Some(FieldPath::default());
    }
    children(value).find_map(|(step, child)| {
        let rest = path_to_origin(child, origin)?;
        Some(FieldPath(prepend(step, &rest.0)))
    })
}
