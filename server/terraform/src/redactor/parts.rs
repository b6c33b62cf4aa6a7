//! Takes sensitive values apart, down to the scalars of the YAML and JSON documents that their
//! strings hold.

use kubetf_hcl::yaml::{self, Dialect};
use kubetf_hcl::{Span, Value};
use kubetf_kubernetes::Json;
use kubetf_provider::convert::to_json;

/// A longer value is unlikely to occur elsewhere by chance.
const MIN_SECRET_LENGTH: usize = 13;
/// The same for a value that mixes letters and digits.
const MIN_ALPHANUMERIC_SECRET_LENGTH: usize = 6;
/// Helm values often hold a configuration file, which may hold one more.
const MAX_EMBEDDING_DEPTH: usize = 3;

pub(crate) struct Scalar {
    /// The nearest key above it.
    pub key: String,
    pub text: String,
    /// It lies in a document that a string holds.
    pub is_embedded: bool,
}

impl Scalar {
    /// Whether it can be hidden everywhere without hiding words such as `default` or `TCP`.
    pub fn may_be_secret(&self) -> bool {
        let Scalar { key, text, .. } = self;
        if matches!(key.as_str(), "apiVersion" | "kind") {
            return false;
        }
        let is_mixed =
            text.contains(|it: char| it.is_ascii_digit()) && text.contains(char::is_alphabetic);
        is_named_secret(key, text)
            || text.len() >= MIN_SECRET_LENGTH
            || (is_mixed && text.len() >= MIN_ALPHANUMERIC_SECRET_LENGTH)
    }
}

/// Whether a key such as `adminPassword` says that its value is a secret.
/// Charts also end keys so for a switch, as in `automountServiceAccountToken`, or for the name of
/// an existing Secret.
pub(super) fn is_named_secret(key: &str, value: &str) -> bool {
    if matches!(value, "true" | "false" | "null") {
        return false;
    }
    let key = key.to_lowercase().replace(['_', '-'], "");
    let endings = [
        "password",
        "passwd",
        "passphrase",
        "token",
        "apikey",
        "accesskey",
        "secretkey",
        "privatekey",
        "licensekey",
        "clientsecret",
    ];
    !key.contains("existing") && endings.iter().any(|ending| key.ends_with(ending))
}

/// Marks in the shape that `show -json` gives them: `true` at what is sensitive.
pub(super) fn marks_of(value: &Value) -> Json {
    if value.sensitive {
        return Json::Bool(true);
    }
    if let Some(object) = value.as_object() {
        return Json::Map(
            object
                .entries()
                .iter()
                .map(|entry| (entry.key.clone(), marks_of(&entry.value)))
                .collect(),
        );
    }
    Json::List(value.as_items().unwrap_or_default().iter().map(marks_of).collect())
}

/// The parts of `value` at which `marks` has `true`.
pub(crate) fn marked<'a>(value: &'a Json, marks: &Json) -> Vec<&'a Json> {
    if *marks == Json::Bool(true) {
        return vec![value];
    }
    let mut found = Vec::new();
    for (key, marks) in marks.entries() {
        if let Some(member) = value.get(key) {
            found.extend(marked(member, marks));
        }
    }
    for (item, marks) in value.items().iter().zip(marks.items()) {
        found.extend(marked(item, marks));
    }
    found
}

/// The strings and numbers in a value.
pub(crate) fn scalars(value: &Json) -> Vec<Scalar> {
    let mut found = Vec::new();
    add_scalars(&mut found, "", value, 0);
    found
}

/// The maps and lists that a text spells in YAML or JSON.
pub(super) fn documents(text: &str) -> Vec<Json> {
    if !text.contains([':', '[']) {
        return Vec::new();
    }
    let decoded =
        yaml::decode(&Value::string(text, Span::NOWHERE), Dialect::Kubernetes).unwrap_or_default();
    decoded
        .iter()
        .map(to_json)
        .filter(|document| matches!(document, Json::Map(_) | Json::List(_)))
        .collect()
}

fn add_scalars(found: &mut Vec<Scalar>, key: &str, value: &Json, embedding: usize) {
    let is_embedded = embedding > 0;
    match value {
        Json::String(text) => {
            found.push(Scalar { key: key.into(), text: text.to_string(), is_embedded });
            if embedding < MAX_EMBEDDING_DEPTH {
                for document in documents(text) {
                    add_scalars(found, key, &document, embedding + 1);
                }
            }
        }
        Json::Int(_) | Json::Float(_) => {
            found.push(Scalar { key: key.into(), text: value.to_string(), is_embedded })
        }
        Json::List(items) => {
            for item in items.iter() {
                add_scalars(found, key, item, embedding);
            }
        }
        Json::Map(map) => {
            for (key, member) in map.entries() {
                add_scalars(found, key, member, embedding);
            }
        }
        Json::Unknown | Json::Null | Json::Bool(_) => {}
    }
}
