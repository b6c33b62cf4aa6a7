//! Reads the Kubernetes objects in some YAML.

use std::path::Path;

use kubetf_conversion::to_json;
use kubetf_hcl::value::TextBuilder;
use kubetf_hcl::yaml::{self, Dialect};
use kubetf_hcl::{Sources, Span, Value};
use kubetf_kubernetes::{ApiResource, Catalog, Gvk, Json};

use super::normalize::normalize;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ConvertError {
    #[error("line {line}: {message}")]
    InvalidDocument { line: usize, message: String },
    #[error("there is no Kubernetes object in the YAML")]
    NoObjects,
}

pub(crate) struct Manifest {
    pub gvk: Gvk,
    /// The object after [`normalize`].
    pub object: Json,
    /// The object as it is written, which tells the order of its keys.
    pub written: Value,
}

pub(crate) fn parse_manifests(yaml: &str) -> Result<Vec<Manifest>, ConvertError> {
    let whole = Sources::default().add_text(Path::new(""), yaml.into());
    let mut text = TextBuilder::default();
    text.literal(yaml, whole);
    let documents = yaml::decode(&text.finish(whole), Dialect::Kubernetes)
        .map_err(|error| invalid_document(yaml, error.span, &error.message))?;

    let mut manifests = Vec::new();
    for written in documents.iter().flat_map(objects_in) {
        manifests.push(Manifest::of(yaml, written)?);
    }
    if manifests.is_empty() {
        return Err(ConvertError::NoObjects);
    }

    let crds = manifests.iter().filter(|manifest| manifest.is_crd());
    let custom: Vec<_> = crds.flat_map(|crd| ApiResource::from_crd(&crd.object)).collect();
    for manifest in &mut manifests {
        let resource = Catalog::builtin()
            .api_resource(&manifest.gvk)
            .or_else(|| custom.iter().find(|resource| resource.gvk == manifest.gvk).cloned());
        manifest.object = normalize(&manifest.object, &manifest.gvk, resource.as_deref());
    }
    Ok(manifests)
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

impl Manifest {
    fn of(yaml: &str, written: &Value) -> Result<Manifest, ConvertError> {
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
        Ok(Manifest { gvk, object, written: written.clone() })
    }

    /// The string at a dotted path, or an empty one.
    pub fn string_at(&self, path: &str) -> &str {
        string_at(&self.object, path)
    }

    pub fn is_crd(&self) -> bool {
        self.gvk.is("apiextensions.k8s.io", "CustomResourceDefinition")
    }

    pub fn is_namespace(&self) -> bool {
        self.gvk.is("", "Namespace")
    }
}

fn string_at<'a>(object: &'a Json, path: &str) -> &'a str {
    object.at_dotted(path).and_then(Json::as_str).unwrap_or_default()
}
