//! Writes an operation on a field in each place where it could go: at the field, at the literal
//! that its value comes from, or in a variable.

mod assignment;
mod variables;
mod writer;

use kubetf_hcl::{Evaluation, Value};

use super::edit_builder::EditBuilder;
use super::operation::{ArgumentEdit, Operation};
use super::values::{has_one_member, value_at};
use crate::object::Object;
use writer::{FieldWriter, Strategy};

/// Each assignment costs an analysis.
const MAX_ASSIGNMENTS: usize = 8;

/// The ways to write `operation`, the least intrusive first, each with the operation that it makes.
/// A value that `is_unit_specific` goes to that unit's own variables before it goes to a default.
pub(super) fn write<'a>(
    evaluation: &'a Evaluation,
    object: &Object,
    operation: Operation,
    is_unit_specific: bool,
) -> Vec<(EditBuilder<'a>, Operation)> {
    let tree = object.desired.argument_tree();
    let writer = FieldWriter::new(evaluation, object, &tree, Strategy::Origin);
    let at_origin = writer.write(&operation);
    let assignments = variables::assignments(evaluation, object.address(), &tree, &operation);
    let through_variables = assignments
        .iter()
        .take(MAX_ASSIGNMENTS)
        .flat_map(|assignment| assignment.write(evaluation));

    let mut builders = Vec::new();
    if is_unit_specific {
        builders.extend(through_variables);
        builders.extend(at_origins_of_interpolations(evaluation, object, &tree, &operation));
        builders.extend(at_origin);
    } else {
        builders.extend(at_origin);
        builders.extend(through_variables);
    }
    if let ArgumentEdit::Set(_) = operation.edit {
        for strategy in [Strategy::Keys, Strategy::Whole] {
            builders
                .extend(FieldWriter::new(evaluation, object, &tree, strategy).write(&operation));
        }
    }
    let mut ways: Vec<_> =
        builders.into_iter().map(|builder| (builder, operation.clone())).collect();

    // The server may not store the empty map or list that a removal would leave.
    if operation.edit == ArgumentEdit::Remove
        && let Some(parent) = operation.path.parent()
        && value_at(&tree, &parent.0).is_some_and(has_one_member)
    {
        let removal = Operation { path: parent, edit: ArgumentEdit::Remove };
        let writer = FieldWriter::new(evaluation, object, &tree, Strategy::Origin);
        if let Some(builder) = writer.write(&removal) {
            ways.push((builder, removal));
        }
    }
    ways
}

/// Sets a template such as `"web:${local.tag}"` through the literal behind one of its
/// interpolations.
fn at_origins_of_interpolations<'a>(
    evaluation: &'a Evaluation,
    object: &Object,
    tree: &Value,
    operation: &Operation,
) -> Vec<EditBuilder<'a>> {
    let ArgumentEdit::Set(new) = &operation.edit else { return Vec::new() };
    let Some(template) = value_at(tree, &operation.path.0) else { return Vec::new() };

    let mut builders = Vec::new();
    for (old, new) in variables::interpolation_changes(template, new) {
        let writer = FieldWriter::new(evaluation, object, tree, Strategy::Origin);
        builders.extend(writer.write_literal(old, &new));
    }
    builders
}
