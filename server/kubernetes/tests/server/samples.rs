//! Valid objects of many kinds, and ways to change them.

use std::sync::{Arc, LazyLock};

use kubetf_kubernetes::api_status::resolve_field_path;
use kubetf_kubernetes::{ApiResource, Catalog, FieldPath, Gvk, Json};

static SAMPLES: LazyLock<Json> = LazyLock::new(|| json(include_str!("samples.json")));

#[track_caller]
pub fn json(text: &str) -> Json {
    serde_json::from_str(text).unwrap_or_else(|error| panic!("{error} in {text}"))
}

#[track_caller]
pub fn sample(name: &str) -> Json {
    SAMPLES.get(name).unwrap_or_else(|| panic!("no sample {name}")).clone()
}

/// Returns every sample with its name. The word `shared` in a sample is replaced with `test_name`,
/// so that no two tests use the same cluster-scoped object.
pub fn samples(test_name: &str) -> Vec<(&'static str, Json)> {
    let mut samples = Vec::new();
    for (name, object) in SAMPLES.entries() {
        samples.push((name.as_str(), json(&object.to_string().replace("shared", test_name))));
    }
    samples
}

#[track_caller]
pub fn string_at<'a>(object: &'a Json, keys: &str) -> &'a str {
    object.at_dotted(keys).unwrap().as_str().unwrap()
}

pub fn gvk_of(object: &Json) -> Gvk {
    Gvk::new(string_at(object, "apiVersion"), string_at(object, "kind"))
}

pub fn builtin_resource(object: &Json) -> Arc<ApiResource> {
    Catalog::builtin().api_resource(&gvk_of(object)).unwrap()
}

/// Sets the field to a JSON value. The value `?` makes it unknown, and `-` removes it.
#[track_caller]
pub fn edit(object: &Json, field: &str, value: &str) -> Json {
    let value = match value {
        "-" => None,
        "?" => Some(Json::Unknown),
        _ => Some(json(value)),
    };
    object.with_field(&resolve_field_path(field, object).unwrap().0, value)
}

/// Applies `field = value; field = value`. Returns the result and the path of the first field.
#[track_caller]
pub fn edit_all(object: &Json, edits: &str) -> (Json, FieldPath) {
    let mut edited = object.clone();
    for assignment in edits.split("; ") {
        let (field, value) = assignment.split_once(" = ").unwrap();
        edited = edit(&edited, field, value);
    }
    let (first_field, _) = edits.split_once(" = ").unwrap();
    (edited, resolve_field_path(first_field, object).unwrap())
}

/// Splits each row of a table at ` | `, skipping blank lines and comments.
pub fn rows<const COLUMNS: usize>(table: &str) -> impl Iterator<Item = [&str; COLUMNS]> {
    table.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).map(|line| {
        let cells: Vec<_> = line.split(" | ").map(str::trim).collect();
        cells.try_into().unwrap_or_else(|_| panic!("expected {COLUMNS} columns in {line}"))
    })
}

/// Returns every field at any depth, except those that identify the object.
pub fn fields(object: &Json) -> Vec<(FieldPath, Json)> {
    const IDENTITY: [&str; 5] = ["", "apiVersion", "kind", "metadata", "metadata.name"];

    let mut fields = vec![(FieldPath::default(), object.clone())];
    let mut next = 0;
    while let Some((path, value)) = fields.get(next).cloned() {
        for (key, member) in value.entries() {
            fields.push((path.key(key.clone()), member.clone()));
        }
        for (index, item) in value.items().iter().enumerate() {
            fields.push((path.index(index), item.clone()));
        }
        next += 1;
    }
    fields.retain(|(path, _)| !IDENTITY.contains(&path.to_string().as_str()));
    fields
}

pub fn zero_of(value: &Json) -> Json {
    match value {
        Json::Bool(_) => Json::Bool(false),
        Json::Int(_) => Json::Int(0),
        Json::List(_) => json("[]"),
        Json::Map(_) => json("{}"),
        _ => "".into(),
    }
}

/// Returns another value for a scalar, which is likely to be valid too.
pub fn similar_value(value: &Json) -> Option<Json> {
    Some(match value {
        Json::Bool(value) => Json::Bool(!value),
        Json::Int(number) => Json::Int(number + 1),
        Json::String(text) if text.starts_with(char::is_numeric) => {
            format!("1{text}").as_str().into()
        }
        Json::String(text) => format!("{text}x").as_str().into(),
        _ => return None,
    })
}

#[track_caller]
pub fn assert_no_disagreements(disagreements: &[String]) {
    assert!(
        disagreements.is_empty(),
        "{} disagreements:\n{}",
        disagreements.len(),
        disagreements.join("\n")
    );
}
