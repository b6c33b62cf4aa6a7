//! The hover on a field: what its schema says, and its configured and live values.

use kubetf_analysis::CheckedObject;
use kubetf_conversion::{child, to_json};
use kubetf_hcl::files::relative;
use kubetf_hcl::{Span, Value};
use kubetf_kubernetes::ownership::{self, FieldManager};
use kubetf_kubernetes::{FieldPath, Json, ListType, Schema, Step};
use kubetf_provider::secrets::MASK;

use crate::context::IdeContext;
use crate::fields::Field;
use crate::markdown::{self, code};
use crate::redaction::hides_live_value;
use crate::schema_docs;

/// One paragraph each for the field's name and type, its description and its constraints.
pub(super) fn documentation(ide: IdeContext, Field { object, path, .. }: &Field) -> Vec<String> {
    let mut title =
        if is_path_sensitive(object, path) { code(MASK) } else { code(&path.to_string()) };
    let Some(resource) = &object.api_resource else { return vec![title] };
    let Some(schema) = resource.schema.at(path) else { return vec![title] };
    title += &format!(": {}", markdown::line(&schema_docs::type_name(schema)));

    let property = nearest_property(&resource.schema, path);
    if let Some(Property { parent, key, depth }) = property
        && depth + 1 == path.0.len()
        && parent.is_required(key)
    {
        title += ", required";
    }

    let description = if *path == FieldPath::from_dotted("kind") {
        ide.kind_description(resource)
    } else {
        property.and_then(|property| ide.field_description(property.parent, property.key))
    };
    vec![
        title,
        markdown::text(&description.unwrap_or_default()),
        markdown::bullets(&schema_docs::constraints(schema, resource)),
    ]
}

/// A key of a path that the schema declares.
#[derive(Clone, Copy)]
struct Property<'a> {
    parent: &'a Schema,
    key: &'a str,
    /// The key's position in the path.
    depth: usize,
}

/// The last declared key of the path. An item of a list or a map is described by the field that
/// holds it.
fn nearest_property<'a>(root: &'a Schema, path: &'a FieldPath) -> Option<Property<'a>> {
    for (depth, step) in path.0.iter().enumerate().rev() {
        if let Some(key) = step.as_key()
            && let Some(parent) = root.at(&path.prefix(depth))
            && parent.property(key).is_some()
        {
            return Some(Property { parent, key, depth });
        }
    }
    None
}

/// The keys of a sensitive map are sensitive too, unless the schema declares them.
pub(super) fn is_path_sensitive(object: &CheckedObject, path: &FieldPath) -> bool {
    let mut parents = values_along(object, path).take(path.0.len()).enumerate();
    parents.any(|(depth, parent)| parent.sensitive && !is_declared_step(object, path, depth))
}

fn is_declared_step(object: &CheckedObject, path: &FieldPath, depth: usize) -> bool {
    let Some(resource) = &object.api_resource else { return false };
    let Some(parent) = resource.schema.at(&path.prefix(depth)) else { return false };
    parent.additional().is_none() && parent.child(&path.0[depth]).is_some()
}

/// The written values from the whole object down to the field.
fn values_along<'a>(
    object: &'a CheckedObject,
    path: &'a FieldPath,
) -> impl Iterator<Item = &'a Value> {
    let mut steps = path.0.iter();
    std::iter::successors(Some(&object.desired.written), move |value| child(value, steps.next()?))
}

/// A list of the field's configured value, its live value and its field managers.
pub(super) fn values(ide: IdeContext, field: &Field, show_address: bool) -> String {
    let mut lines = Vec::from_iter(configured_value(ide, field));
    match &field.object.release {
        Some(release) => lines.extend(super::value::deployed(release, field)),
        None => lines.extend(live_value_and_managers(field)),
    }

    let list = markdown::bullets(&lines);
    if show_address && !lines.is_empty() {
        format!("{}\n{list}", code(&field.object.address().to_string()))
    } else {
        list
    }
}

fn configured_value(ide: IdeContext, Field { object, path, .. }: &Field) -> Option<String> {
    let value = values_along(object, path).nth(path.0.len())?;
    if value.is_unknown()
        && let Some(reason) = value.unknown_reason()
    {
        return Some(format!("Value: unknown ({})", markdown::line(&reason.replace('`', ""))));
    }

    let location = object.desired.locate(path);
    let is_written_here = location.expression.contains(location.origin);
    let source = if is_written_here {
        None
    } else {
        file_and_line(ide, location.origin, location.expression)
    };
    let is_collection = value.as_object().is_some() || value.as_items().is_some();
    if is_collection && source.is_none() {
        return None;
    }

    let mut line = format!("Value: {}", code(&object.show(path, &to_json(value))));
    if let Some(source) = source {
        line += &format!(", from {}", code(&source));
    }
    Some(line)
}

/// The path is relative to the unit's folder. A bare name would be read as that of a file next to
/// `reader`, so from another folder the unit's own name comes first.
fn file_and_line(ide: IdeContext, span: Span, reader: Span) -> Option<String> {
    let location = ide.sources().locate(span)?;
    let folder = ide.analysis.input.evaluation.unit_folder();
    let is_read_there = ide.sources().locate(reader)?.file.path.parent() == Some(folder);
    let base = match folder.parent() {
        Some(above) if !is_read_there && location.file.path.parent() == Some(folder) => above,
        _ => folder,
    };
    let file = relative(base, &location.file.path);
    let line = location.file.text[..location.range.start].matches('\n').count() + 1;
    Some(format!("{file}:{line}"))
}

fn live_value_and_managers(Field { object, path, .. }: &Field) -> Vec<String> {
    let Some(live) = object.live_object() else { return Vec::new() };
    let Some((live_path, value)) = find_live_field(object, &live.body, path) else {
        if object.desired.is_sensitive(path) {
            return Vec::new();
        }
        return vec!["Live: not set".into()];
    };

    let mut lines = Vec::new();
    if !matches!(value, Json::Map(_) | Json::List(_)) {
        let is_hidden = hides_live_value(object, path, value);
        let shown = if is_hidden { MASK.into() } else { value.to_short_string() };
        lines.push(format!("Live: {}", code(&shown)));
    }
    lines.extend(ownership::managers(&live.body, &live_path).iter().map(manager_line));
    lines
}

fn manager_line(manager: &FieldManager) -> String {
    let mut line = format!("Set by {}", code(&manager.name));
    if let Some(subresource) = &manager.subresource {
        line += &format!(" through {}", code(subresource));
    }
    if let Some(time) = &manager.time {
        line += &format!(", at {}", markdown::line(time));
    }
    line
}

/// The path and the value of the same field in the live object, whose keyed lists may be in another
/// order.
fn find_live_field<'a>(
    object: &CheckedObject,
    mut live: &'a Json,
    path: &FieldPath,
) -> Option<(FieldPath, &'a Json)> {
    let mut configured = Some(&object.prepared.object);
    let mut schema = object.api_resource.as_ref().map(|resource| &resource.schema);
    let mut live_path = FieldPath::default();
    for step in &path.0 {
        configured = configured.and_then(|parent| parent.child(step));
        let live_step = match schema {
            Some(list) if list.list_type == ListType::Map => {
                let wanted = configured?;
                Step::Index(live.items().iter().position(|item| list.is_same_item(wanted, item))?)
            }
            _ => step.clone(),
        };
        live = live.child(&live_step)?;
        schema = schema.and_then(|parent| parent.child(&live_step));
        live_path.0.push(live_step);
    }
    Some((live_path, live))
}
