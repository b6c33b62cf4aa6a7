//! Reads the Kubernetes objects in some YAML.

use std::path::Path;

use kubetf_conversion::to_json;
use kubetf_hcl::value::TextBuilder;
use kubetf_hcl::yaml::{self, Dialect};
use kubetf_hcl::{Sources, Span, Value};
use kubetf_kubernetes::{Gvk, Json};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ConvertError {
    #[error("line {line}: {message}")]
    InvalidDocument { line: usize, message: String },
    #[error("there is no Kubernetes object in the YAML")]
    NoObjects,
}

pub(crate) struct Document {
    pub gvk: Gvk,
    pub object: Json,
    /// The object as it is written, which tells the order of its keys.
    pub written: Value,
}

pub(crate) fn parse(yaml: &str) -> Result<Vec<Document>, ConvertError> {
    let whole = Sources::default().add_text(Path::new(""), yaml.into());
    let mut text = TextBuilder::default();
    text.literal(yaml, whole);
    let documents = yaml::decode(&text.finish(whole), Dialect::Kubernetes)
        .map_err(|error| invalid_document(yaml, error.span, &error.message))?;

    let objects = documents.iter().flat_map(objects_in);
    let found: Vec<_> =
        objects.map(|written| Document::of(yaml, written)).collect::<Result<_, _>>()?;
    if found.is_empty() { Err(ConvertError::NoObjects) } else { Ok(found) }
}

/// A document is one object, or an array or a `List` of them.
fn objects_in(document: &Value) -> Vec<&Value> {
    let kind = document.get("kind").and_then(Value::as_str);
    let list = match document.get("items") {
        Some(items) if kind.is_some_and(|kind| kind.ends_with("List")) => items,
        _ => document,
    };
    match list.as_items() {
        Some(items) => items.iter().flat_map(objects_in).collect(),
        None => vec![document],
    }
}

fn invalid_document(yaml: &str, span: Span, message: &str) -> ConvertError {
    let line_breaks = yaml.bytes().take(span.start as usize).filter(|byte| *byte == b'\n').count();
    ConvertError::InvalidDocument { line: line_breaks + 1, message: message.into() }
}

impl Document {
    fn of(yaml: &str, written: &Value) -> Result<Document, ConvertError> {
        if let Some(reason) = written.unknown_reason() {
            return Err(invalid_document(yaml, written.origin, &reason));
        }
        let object = to_json(written);
        for path in ["apiVersion", "kind", "metadata.name"] {
            if object.at_dotted(path).and_then(Json::as_str).is_none() {
                let message = format!("this is no Kubernetes object: it has no `{path}`");
                return Err(invalid_document(yaml, written.origin, &message));
            }
        }

        let gvk = Gvk::new(string_at(&object, "apiVersion"), string_at(&object, "kind"));
        Ok(Document { gvk, object, written: written.clone() })
    }
}

fn string_at<'a>(object: &'a Json, path: &str) -> &'a str {
    object.at_dotted(path).and_then(Json::as_str).unwrap_or_default()
}
