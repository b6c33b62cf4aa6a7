//! Valid objects of many kinds, and ways to change them.

use std::sync::LazyLock;

use kubetf_kubernetes::api_status::resolve_field_path;
use kubetf_kubernetes::{FieldPath, Gvk, Json};

static SAMPLES: LazyLock<Json> = LazyLock::new(|| json(include_str!("samples.json")));

#[track_caller]
pub fn json(text: &str) -> Json {
    serde_json::from_str(text).unwrap_or_else(|error| panic!("{error} in {text}"))
}

#[track_caller]
pub fn sample(name: &str) -> Json {
    SAMPLES.get(name).unwrap_or_else(|| panic!("no sample {name}")).clone()
}

/// Those that are cluster-scoped get a name that no other test uses.
pub fn samples(owner: &str) -> Vec<(&'static str, Json)> {
    let own = |object: &Json| json(&object.to_string().replace("shared", owner));
    SAMPLES.entries().iter().map(|(name, object)| (name.as_str(), own(object))).collect()
}

pub fn gvk_of(object: &Json) -> Gvk {
    let [api_version, kind] =
        ["apiVersion", "kind"].map(|key| object.get(key).unwrap().as_str().unwrap());
    Gvk::new(api_version, kind)
}

/// Sets the field to a JSON value, to the unknown value for `?`, or to nothing for `-`.
#[track_caller]
pub fn edit(object: &Json, field: &str, value: &str) -> Json {
    let value = match value {
        "-" => None,
        "?" => Some(Json::Unknown),
        _ => Some(json(value)),
    };
    object.with_field(&resolve_field_path(field, object).unwrap().0, value)
}

/// Applies `field = value; field = value`, and gives the first field too.
#[track_caller]
pub fn edit_all(object: &Json, edits: &str) -> (Json, FieldPath) {
    let edits: Vec<_> = edits.split("; ").map(|edit| edit.split_once(" = ").unwrap()).collect();
    let edited =
        edits.iter().fold(object.clone(), |object, (field, value)| edit(&object, field, value));
    (edited, resolve_field_path(edits[0].0, object).unwrap())
}

/// The rows of a table, split at ` | `.
pub fn rows(table: &str) -> impl Iterator<Item = (&str, Vec<&str>)> {
    let lines =
        table.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines.map(|line| (line, line.split(" | ").map(str::trim).collect()))
}

/// Every field but those that say which object it is.
pub fn fields(object: &Json) -> Vec<(FieldPath, Json)> {
    let mut found = vec![(FieldPath::default(), object.clone())];
    let mut next = 0;
    while let Some((path, node)) = found.get(next).cloned() {
        found.extend(
            node.entries().iter().map(|(key, member)| (path.key(key.clone()), member.clone())),
        );
        found.extend(
            node.items().iter().enumerate().map(|(index, item)| (path.index(index), item.clone())),
        );
        next += 1;
    }
    found.retain(|(path, _)| {
        !["", "apiVersion", "kind", "metadata", "metadata.name"]
            .contains(&path.to_string().as_str())
    });
    found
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

/// Another value for a scalar, which is likely to be valid too.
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
