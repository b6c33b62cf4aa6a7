//! Takes sensitive values apart, down to the scalars of the YAML and JSON documents that their
//! strings hold.

use kubetf_conversion::to_json;
use kubetf_hcl::yaml::{self, Dialect};
use kubetf_hcl::{Span, Value};
use kubetf_kubernetes::Json;

/// A value of this length is unlikely to occur elsewhere by chance.
const MIN_SECRET_LENGTH: usize = 13;
/// A value that mixes letters and digits is as unlikely at this length.
const MIN_ALPHANUMERIC_SECRET_LENGTH: usize = 6;
/// Helm values often hold a configuration file, which may hold one more.
const MAX_EMBEDDING_DEPTH: usize = 3;
/// How the key of a secret ends, in lower case and without `_` or `-`.
const SECRET_KEY_SUFFIXES: [&str; 10] = [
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

/// A string or a number.
pub(crate) struct Scalar {
    /// The nearest key above it.
    pub key: String,
    pub text: String,
    /// Whether it lies in a document that a string holds.
    pub is_embedded: bool,
}

impl Scalar {
    /// Whether it can be hidden everywhere without hiding words such as `default` or `TCP`.
    pub fn may_be_secret(&self) -> bool {
        let Scalar { key, text, .. } = self;
        if matches!(key.as_str(), "apiVersion" | "kind") {
            return false;
        }
        let has_digit = text.bytes().any(|byte| byte.is_ascii_digit());
        let is_mixed = has_digit && text.contains(char::is_alphabetic);
        is_named_secret(key, text)
            || text.len() >= MIN_SECRET_LENGTH
            || (is_mixed && text.len() >= MIN_ALPHANUMERIC_SECRET_LENGTH)
    }
}

/// Whether a key such as `adminPassword` says that its value is a secret. Charts also use such keys
/// for a switch, as in `automountServiceAccountToken`, and for the name of an existing Secret.
pub(crate) fn is_named_secret(key: &str, value: &str) -> bool {
    if matches!(value, "true" | "false" | "null") {
        return false;
    }
    let key = key.to_lowercase().replace(['_', '-'], "");
    !key.contains("existing") && SECRET_KEY_SUFFIXES.iter().any(|suffix| key.ends_with(suffix))
}

/// Gives an evaluated value the marks that `show -json` would print for it.
pub(super) fn marks_of(value: &Value) -> Json {
    if value.sensitive {
        return Json::Bool(true);
    }
    if let Some(object) = value.as_object() {
        let marks =
            object.entries().iter().map(|entry| (entry.key.clone(), marks_of(&entry.value)));
        return Json::Map(marks.collect());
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

/// All the scalars in a value, with those of the documents that its strings hold.
pub(crate) fn scalars(value: &Json) -> Vec<Scalar> {
    let mut found = Vec::new();
    collect_scalars(&mut found, "", value, 0);
    found
}

/// The maps and lists that a text spells in YAML or JSON.
pub(super) fn documents(text: &str) -> Vec<Json> {
    if !text.contains([':', '[']) {
        return Vec::new();
    }
    let text = Value::string(text, Span::NOWHERE);
    let decoded = yaml::decode(&text, Dialect::Kubernetes).unwrap_or_default();
    let documents = decoded.iter().map(to_json);
    documents.filter(|document| matches!(document, Json::Map(_) | Json::List(_))).collect()
}

fn collect_scalars(found: &mut Vec<Scalar>, key: &str, value: &Json, embedding_depth: usize) {
    let is_embedded = embedding_depth > 0;
    match value {
        Json::String(text) => {
            found.push(Scalar { key: key.into(), text: text.to_string(), is_embedded });
            if embedding_depth < MAX_EMBEDDING_DEPTH {
                for document in documents(text) {
                    collect_scalars(found, key, &document, embedding_depth + 1);
                }
            }
        }
        Json::Int(_) | Json::Float(_) => {
            found.push(Scalar { key: key.into(), text: value.to_string(), is_embedded });
        }
        Json::List(items) => {
            for item in items.iter() {
                collect_scalars(found, key, item, embedding_depth);
            }
        }
        Json::Map(map) => {
            for (key, member) in map.entries() {
                collect_scalars(found, key, member, embedding_depth);
            }
        }
        Json::Unknown | Json::Null | Json::Bool(_) => {}
    }
}
