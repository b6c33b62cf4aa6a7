//! Puts a schema's type, default and constraints into words.

use kubetf_kubernetes::{ApiResource, Json, ListType, Schema, SchemaType};

use crate::markdown::code;

/// The type in plain text, as in `list of Container`.
pub(crate) fn type_name(schema: &Schema) -> String {
    match schema.ty {
        SchemaType::Array => match schema.items() {
            Some(item) => format!("list of {}", type_name(item)),
            None => "list".into(),
        },
        SchemaType::Object => match schema.additional() {
            Some(value) if !schema.has_properties() => format!("map of {}", type_name(value)),
            _ if schema.name.is_empty() => "object".into(),
            _ => schema.short_name().into(),
        },
        SchemaType::String => "string".into(),
        SchemaType::Integer => "integer".into(),
        SchemaType::Number => "number".into(),
        SchemaType::Boolean => "boolean".into(),
        SchemaType::IntOrString => "integer or string".into(),
        SchemaType::Quantity => "quantity".into(),
        SchemaType::Any => "any value".into(),
    }
}

/// The default that is worth showing. An empty default on a built-in kind only says that the Go
/// field is not a pointer.
pub(crate) fn default_value<'a>(
    schema: &'a Schema,
    resource: Option<&ApiResource>,
) -> Option<&'a Json> {
    let default = schema.default.as_ref()?;
    let is_empty = matches!(default, Json::Int(0) | Json::Bool(false) | Json::Map(_))
        || default.as_str() == Some("");
    let is_custom = resource.is_some_and(|resource| resource.is_custom);
    if is_empty && !is_custom { None } else { Some(default) }
}

/// One line of Markdown for each constraint.
pub(crate) fn constraints(schema: &Schema, resource: &ApiResource) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(default) = default_value(schema, Some(resource)) {
        lines.push(format!("Default: {}", code(&default.to_short_string())));
    }
    let allowed = &schema.items().unwrap_or(schema).enum_values;
    if !allowed.is_empty() {
        let values: Vec<_> = allowed.iter().map(|value| code(&value.to_short_string())).collect();
        lines.push(format!("One of {}", values.join(", ")));
    }

    let (minimum, maximum) = schema.range();
    if let Some(minimum) = minimum {
        lines.push(format!("Minimum: {minimum}"));
    }
    if let Some(maximum) = maximum {
        lines.push(format!("Maximum: {maximum}"));
    }
    if let Some(pattern) = schema.pattern() {
        lines.push(format!("Pattern: {}", code(pattern)));
    }
    if schema.ty == SchemaType::String && !schema.format.is_empty() {
        lines.push(format!("Format: {}", code(&schema.format)));
    }

    if schema.list_type == ListType::Map {
        let keys: Vec<_> = schema.list_map_keys.iter().map(|key| code(key)).collect();
        lines.push(format!("Keyed by {}", keys.join(", ")));
    } else if schema.list_type == ListType::Set {
        lines.push("No item may repeat".to_owned());
    }
    lines.extend(schema.cel_rule_texts().map(|rule| format!("Rule: {}", code(rule))));
    lines
}
