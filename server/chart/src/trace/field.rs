//! Finds the values behind one rendered field.

use std::collections::BTreeSet;

use kubetf_hcl::Span;
use kubetf_kubernetes::{FieldPath, Json, Step, decode_base64_text};

use super::{Trace, as_index, keys_of};
use crate::{Inputs, ValuePattern};

/// What the templates say of a field. It does not depend on the values, so it outlasts their edits.
#[derive(Debug, Default)]
pub struct FieldTrace {
    /// The line of the user's own template.
    pub line: Option<Span>,
    /// The field may be in a copy of these values, at this path below them.
    copies: Vec<(ValuePattern, FieldPath)>,
    /// The field's own lines read these values.
    own_inputs: BTreeSet<ValuePattern>,
    /// The field's value or its presence depends on these.
    pub inputs: Inputs,
    /// The position of the field in the innermost list around it.
    index: Option<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ValueSource {
    pub path: FieldPath,
    pub relation: Relation,
}

/// How a value shows in a field. The strongest relation comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Relation {
    /// The field is the value, or the value's text.
    Equal,
    /// The value's text is a part of the field's.
    Part,
    /// The field is in a copy of the value, but the value does not have it.
    Around,
    /// The field's line reads the value, which does not show in it.
    Read,
}

impl Trace<'_> {
    pub fn field(&self, path: &FieldPath) -> FieldTrace {
        let depth = keys_of(path).len();
        let mut trace = FieldTrace {
            line: self.line(path),
            inputs: self.inputs_at(path),
            index: path.0.iter().rev().find_map(as_index),
            ..FieldTrace::default()
        };
        for line in self.lines_towards(path) {
            if line.keys.len() <= depth {
                let rest = steps_after_keys(path, line.keys.len());
                trace.copies.extend(line.copies().iter().map(|at| (at.clone(), rest.clone())));
            }
            // An action that builds a whole map, as a helper for labels does, may hold the field.
            let may_build_field = line.keys.len() >= depth || line.copies().is_empty();
            if may_build_field && let Some(inputs) = line.inputs() {
                trace.own_inputs.extend(inputs.values.iter().cloned());
            }
        }
        trace
    }
}

impl FieldTrace {
    /// Lists the values that the field comes from, the likeliest first. `field` is its rendered
    /// value, if it has one.
    pub fn sources(&self, values: &Json, field: Option<&Json>) -> Vec<ValueSource> {
        let mut sources = Vec::new();
        for (pattern, rest) in &self.copies {
            for base in pattern.paths_in(values) {
                sources.extend(find_in_copy(values, base, &rest.0, field));
            }
        }
        for path in self.own_inputs.iter().flat_map(|pattern| pattern.paths_in(values)) {
            let relation = values.at(&path).and_then(|value| relation(value, field?));
            sources.push(ValueSource { path, relation: relation.unwrap_or(Relation::Read) });
        }

        // Of a list's items, the one in the field's own position is the likeliest.
        sources.sort_by_key(|source| {
            (source.relation, source.path.0.iter().rev().find_map(as_index) != self.index)
        });
        let mut seen = BTreeSet::new();
        sources.retain(|source| !source.path.0.is_empty() && seen.insert(source.path.clone()));
        sources
    }
}

/// Follows `rest` down from a value that is copied into the object.
fn find_in_copy(
    values: &Json,
    base: FieldPath,
    rest: &[Step],
    field: Option<&Json>,
) -> Vec<ValueSource> {
    let Some(value) = values.at(&base) else { return Vec::new() };
    let Some((step, rest)) = rest.split_first() else {
        let relation = field.and_then(|field| relation(value, field));
        return Vec::from_iter(relation.map(|relation| ValueSource { path: base, relation }));
    };
    match step {
        // The template may put items of its own before the copied ones.
        Step::Index(_) if matches!(value, Json::List(_)) => (0..value.items().len())
            .flat_map(|index| find_in_copy(values, base.index(index), rest, field))
            .collect(),
        // A loop copies each item by itself.
        Step::Index(_) => find_in_copy(values, base, rest, field),
        Step::Key(key) if value.get(key).is_some() => {
            find_in_copy(values, base.key(key.clone()), rest, field)
        }
        Step::Key(_) if field.is_none() && value.as_map().is_some() => {
            vec![ValueSource { path: base, relation: Relation::Around }]
        }
        Step::Key(_) => Vec::new(),
    }
}

fn relation(value: &Json, field: &Json) -> Option<Relation> {
    // The chart's defaults may add members to a map.
    if value.equals(field) || value.as_map().is_some() && is_subset(value, field) {
        return Some(Relation::Equal);
    }
    let (value, field) = (scalar_text(value)?, scalar_text(field)?);
    if value == field || decode_base64_text(&field).is_some_and(|decoded| decoded == value) {
        return Some(Relation::Equal);
    }
    (!value.is_empty() && field.contains(&value)).then_some(Relation::Part)
}

fn is_subset(value: &Json, field: &Json) -> bool {
    if value.as_map().is_none() {
        return value.equals(field);
    }
    let mut members = value.entries().iter();
    field.as_map().is_some()
        && members.all(|(key, member)| is_subset(member, field.get(key).unwrap_or(&Json::Null)))
}

fn scalar_text(value: &Json) -> Option<String> {
    match value {
        Json::String(text) => Some(text.to_string()),
        Json::Bool(_) | Json::Int(_) | Json::Float(_) => Some(value.to_string()),
        Json::Unknown | Json::Null | Json::List(_) | Json::Map(_) => None,
    }
}

/// Returns what is left of a path after this many of its keys.
fn steps_after_keys(path: &FieldPath, count: usize) -> FieldPath {
    let offsets = path.0.iter().enumerate().filter(|(_, step)| step.as_key().is_some());
    let start = offsets.take(count).last().map_or(0, |(offset, _)| offset + 1);
    FieldPath(path.0[start..].to_vec())
}
