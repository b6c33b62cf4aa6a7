//! Kubernetes YAML to `kubernetes_manifest` blocks that apply and converge.

mod normalize;

#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use kubetf_hcl::value::TextBuilder;
use kubetf_hcl::yaml::{self, Dialect};
use kubetf_hcl::{Sources, Span, Value, write};
use kubetf_kubernetes::{ApiResource, Catalog, Gvk, Json};
use kubetf_provider::convert::to_json;

pub use normalize::SERVER_METADATA;
pub(crate) use normalize::{in_written_order, normalize};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ConvertError {
    #[error("line {line}: {message}")]
    InvalidDocument { line: usize, message: String },
    #[error("there is no Kubernetes object in the YAML")]
    NoObjects,
}

/// One block for each object in `yaml`, which may be many documents, a `List`, JSON, or what
/// `kubectl get` prints.
pub fn yaml_to_hcl(yaml: &str) -> Result<String, ConvertError> {
    Ok(blocks(&parse_manifests(yaml)?, BTreeSet::new(), write::value_with_heredocs))
}

pub(crate) struct Manifest {
    pub gvk: Gvk,
    pub object: Json,
    written: Value,
}

pub(crate) fn parse_manifests(yaml: &str) -> Result<Vec<Manifest>, ConvertError> {
    let whole = Sources::default().add_text(Path::new(""), yaml.into());
    let fault = |span: Span, message: &str| ConvertError::InvalidDocument {
        line: yaml.bytes().take(span.start as usize).filter(|byte| *byte == b'\n').count() + 1,
        message: message.into(),
    };
    let mut text = TextBuilder::default();
    text.literal(yaml, whole);
    let documents = yaml::decode(&text.finish(whole), Dialect::Kubernetes)
        .map_err(|it| fault(it.span, &it.message))?;
    let mut manifests = Vec::new();
    for written in documents.iter().flat_map(objects_in) {
        let object = to_json(written);
        let field = |path: &str| {
            let missing = || {
                fault(written.origin, &format!("this is no Kubernetes object: it has no `{path}`"))
            };
            object.at_dotted(path).and_then(Json::as_str).ok_or_else(missing)
        };
        if let Some(reason) = written.unknown_reason() {
            return Err(fault(written.origin, &reason));
        }
        let gvk = Gvk::new(field("apiVersion")?, field("kind")?);
        field("metadata.name")?;
        manifests.push(Manifest { gvk, object, written: written.clone() });
    }
    let custom: Vec<_> = manifests
        .iter()
        .filter(|it| it.is_crd())
        .flat_map(|it| ApiResource::from_crd(&it.object))
        .collect();
    for manifest in &mut manifests {
        let defined = || custom.iter().find(|kind| kind.gvk == manifest.gvk).cloned();
        let kind: Option<Arc<ApiResource>> =
            Catalog::builtin().api_resource(&manifest.gvk).or_else(defined);
        manifest.object = normalize(&manifest.object, &manifest.gvk, kind.as_deref());
    }
    if manifests.is_empty() { Err(ConvertError::NoObjects) } else { Ok(manifests) }
}

fn objects_in(document: &Value) -> Vec<&Value> {
    let is_list =
        document.get("kind").and_then(Value::as_str).is_some_and(|kind| kind.ends_with("List"));
    match document.get("items").filter(|_| is_list).unwrap_or(document).as_items() {
        Some(items) => items.iter().flat_map(objects_in).collect(),
        None => vec![document],
    }
}

/// `taken` holds the names that other `kubernetes_manifest` blocks have.
pub(crate) fn blocks(
    manifests: &[Manifest],
    mut taken: BTreeSet<String>,
    spell: fn(&Value) -> Option<String>,
) -> String {
    let names: Vec<String> =
        manifests.iter().map(|manifest| manifest.claim_resource_name(&mut taken)).collect();
    let prerequisites: Vec<_> =
        manifests.iter().zip(&names).filter(|(it, _)| it.is_crd() || it.is_namespace()).collect();
    let block = |(manifest, name): (&Manifest, &String)| {
        let value =
            spell(&in_written_order(&manifest.object, Some(&manifest.written))).unwrap_or_default();
        let mut items = vec![format!("manifest = {value}")];
        items.extend(
            normalize::computed_fields(&manifest.object, &manifest.gvk)
                .map(|list| format!("\ncomputed_fields = {list}")),
        );
        let needed: Vec<_> =
            prerequisites.iter().filter(|(other, _)| manifest.depends_on(other)).collect();
        if !needed.is_empty() {
            let addresses: Vec<_> =
                needed.iter().map(|(_, name)| format!("kubernetes_manifest.{name}")).collect();
            items.push(format!("\ndepends_on = [{}]", addresses.join(", ")));
        }
        let note = needed.iter().find(|(other, _)| other.is_crd()).map(|(_, crd)| {
            format!("# Plan needs this kind to exist: first apply with -target=kubernetes_manifest.{crd}\n")
        });
        let header = format!("resource \"kubernetes_manifest\" \"{name}\" {{");
        format!("{}{}\n", note.unwrap_or_default(), write::bracketed(&header, items, "}"))
    };
    manifests.iter().zip(&names).map(block).collect::<Vec<_>>().join("\n")
}

impl Manifest {
    fn string_at(&self, path: &str) -> &str {
        self.object.at_dotted(path).and_then(Json::as_str).unwrap_or_default()
    }

    fn is_crd(&self) -> bool {
        self.gvk.is("apiextensions.k8s.io", "CustomResourceDefinition")
    }

    fn is_namespace(&self) -> bool {
        self.gvk.is("", "Namespace")
    }

    fn depends_on(&self, other: &Manifest) -> bool {
        if other.is_namespace() {
            other.string_at("metadata.name") == self.string_at("metadata.namespace")
        } else {
            self.gvk.is(other.string_at("spec.group"), other.string_at("spec.names.kind"))
        }
    }

    /// The kind and the name; where that is taken, with the namespace, and then with a number.
    fn claim_resource_name(&self, taken: &mut BTreeSet<String>) -> String {
        let (kind, name) = (&self.gvk.kind, self.string_at("metadata.name"));
        let plain = [
            format!("{kind}_{name}"),
            format!("{kind}_{}_{name}", self.string_at("metadata.namespace")),
        ];
        let numbered = (2..).map(|number| format!("{kind}_{name}_{number}"));
        let mut names = plain.into_iter().chain(numbered).map(|name| snake_case(&name));
        names.find(|name| taken.insert(name.clone())).unwrap_or_default()
    }
}

pub(crate) fn snake_case(text: &str) -> String {
    let mut name = String::new();
    let mut previous = ' ';
    for character in text.chars() {
        let starts_word = !previous.is_ascii_alphanumeric()
            || (previous.is_lowercase() && character.is_uppercase());
        if character.is_ascii_alphanumeric() {
            if starts_word && (!name.is_empty() || character.is_ascii_digit()) {
                name.push('_');
            }
            name.push(character.to_ascii_lowercase());
        }
        previous = character;
    }
    name
}
