//! Markdown for hovers and completions. What a cluster, a CRD or a user wrote stays text in it.

use kubetf_kubernetes::{ApiResource, Json, ListType, Schema, SchemaType};

/// Shows exactly as it is written, with its paragraphs and line breaks.
pub(super) fn text(source: &str) -> String {
    let lines: Vec<_> =
        source.trim().split(['\n', '\r']).map(|line| escaped(line.trim())).collect();
    lines.join("\n")
}

/// Like [`text`], on one line.
pub(super) fn line(source: &str) -> String {
    escaped(&source.split_whitespace().collect::<Vec<_>>().join(" "))
}

/// Escapes no more than it must, since some editors show the backslashes.
fn escaped(line: &str) -> String {
    let is_rule = line.chars().all(|c| "-= ".contains(c));
    let mut out = String::with_capacity(line.len());
    for (at, character) in line.char_indices() {
        let (before, after) =
            (line[..at].chars().next_back(), line[at + character.len_utf8()..].chars().next());
        let needs_escape = match character {
            '\\' | '`' | '*' | '[' | '<' | '~' | '|' => true,
            '_' => {
                !(before.is_some_and(char::is_alphanumeric)
                    && after.is_some_and(char::is_alphanumeric))
            }
            '&' => after.is_some_and(|c| c.is_ascii_alphabetic() || c == '#'),
            '#' | '>' => !line[..at].contains(char::is_alphabetic),
            '-' | '=' => is_rule && at == 0,
            _ => false,
        };
        out.extend(
            needs_escape.then_some('\\').into_iter().chain([character]).filter(|c| !c.is_control()),
        );
    }
    out
}

pub(super) fn code(source: &str) -> String {
    let source = source.replace(char::is_control, " ");
    let longest_run = source.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let (fence, padding) =
        ("`".repeat(longest_run + 1), if longest_run > 0 || source.is_empty() { " " } else { "" });
    format!("{fence}{padding}{source}{padding}{fence}")
}

/// As in `list of Container`.
pub(super) fn type_name(schema: &Schema) -> String {
    match (schema.ty, schema.items(), schema.additional()) {
        (SchemaType::Array, Some(item), _) => format!("list of {}", type_name(item)),
        (SchemaType::Object, _, Some(member)) if !schema.has_properties() => {
            format!("map of {}", type_name(member))
        }
        (SchemaType::Object, ..) if !schema.name.is_empty() => schema.short_name().into(),
        (SchemaType::Object, ..) => "object".into(),
        (SchemaType::Array, ..) => "list".into(),
        (SchemaType::String, ..) => "string".into(),
        (SchemaType::Integer, ..) => "integer".into(),
        (SchemaType::Number, ..) => "number".into(),
        (SchemaType::Boolean, ..) => "boolean".into(),
        (SchemaType::IntOrString, ..) => "integer or string".into(),
        (SchemaType::Quantity, ..) => "quantity".into(),
        (SchemaType::Any, ..) => "any value".into(),
    }
}

/// An empty default on a built-in kind only says that the field is no pointer.
pub(super) fn default_of<'a>(schema: &'a Schema, kind: Option<&ApiResource>) -> Option<&'a Json> {
    let is_empty = |node: &Json| {
        matches!(node, Json::Int(0) | Json::Bool(false) | Json::Map(_)) || node.as_str() == Some("")
    };
    schema
        .default
        .as_ref()
        .filter(|node| kind.is_some_and(|kind| kind.is_custom) || !is_empty(node))
}

/// One line each.
pub(super) fn constraints(schema: &Schema, kind: &ApiResource) -> Vec<String> {
    let list =
        |items: Vec<String>| items.iter().map(|item| code(item)).collect::<Vec<_>>().join(", ");
    let allowed = &schema.items().unwrap_or(schema).enum_values;
    let (least, greatest) = schema.range();
    let facts = [
        default_of(schema, Some(kind))
            .map(|default| format!("Default: {}", code(&default.to_short_string()))),
        (!allowed.is_empty()).then(|| {
            format!("One of {}", list(allowed.iter().map(Json::to_short_string).collect()))
        }),
        least.map(|least| format!("Minimum: {least}")),
        greatest.map(|greatest| format!("Maximum: {greatest}")),
        schema.pattern().map(|pattern| format!("Pattern: {}", code(pattern))),
        (schema.ty == SchemaType::String && !schema.format.is_empty())
            .then(|| format!("Format: {}", code(&schema.format))),
        (schema.list_type == ListType::Map).then(|| {
            format!(
                "Keyed by {}",
                list(schema.list_map_keys.iter().map(ToString::to_string).collect())
            )
        }),
        (schema.list_type == ListType::Set).then(|| "No item may repeat".to_owned()),
    ];
    facts
        .into_iter()
        .flatten()
        .chain(schema.cel_rule_texts().map(|rule| format!("Rule: {}", code(rule))))
        .collect()
}
