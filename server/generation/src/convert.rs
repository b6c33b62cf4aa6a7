//! Writes the objects in some YAML as resources that create them.

use kubetf_kubernetes::defaults::without_defaults;
use kubetf_kubernetes::{ApiResource, Catalog};

use crate::exclusion::{Exclusion, exclusion_of};
use crate::names::TakenNames;
use crate::normalize::{is_from_cluster, normalize};
use crate::parse::{ConvertError, Document, parse};
use crate::resource::{self, Resource, Source};
use crate::write::{self, Strings};
use crate::{Generated, Style};

#[derive(Default)]
pub struct ConvertOptions {
    pub style: Style,
    pub taken: TakenNames,
    /// The blocks go into a file with CRLF line endings, where a heredoc would add to its string.
    pub avoids_heredocs: bool,
}

/// Writes one block for each object in `yaml`, which may be many documents, a `List`, JSON, or what
/// `kubectl get` prints. It leaves out what the cluster or a controller has generated.
pub fn convert(yaml: &str, options: ConvertOptions) -> Result<Generated, ConvertError> {
    let documents = parse(yaml)?;
    let crds = documents.iter().filter(|document| document.gvk.is(CRD.0, CRD.1));
    let custom: Vec<_> = crds.flat_map(|crd| ApiResource::from_crd(&crd.object)).collect();

    let mut generated = Generated::default();
    let mut sources = Vec::new();
    for document in documents {
        let schema = Catalog::builtin()
            .api_resource(&document.gvk)
            .or_else(|| custom.iter().find(|resource| resource.gvk == document.gvk).cloned());
        let owner = exclusion_of(&document.gvk, &document.object)
            .filter(|owner| is_from_cluster(&document.object) && owner.is_generated());
        let source = source_of(document, schema.as_deref());
        match owner {
            Some(owner) => generated.left_out.push((source.object_ref(), owner)),
            None => sources.push(source),
        }
    }

    let resources = resource::of_sources(sources, options.style, options.taken);
    let strings = if options.avoids_heredocs { Strings::Quoted } else { Strings::Heredocs };
    let prerequisites: Vec<_> =
        resources.iter().filter(|resource| is_prerequisite(resource)).collect();
    let blocks: Vec<_> =
        resources.iter().map(|resource| block(resource, &prerequisites, strings)).collect();
    generated.hcl = blocks.join("\n");
    generated.written = resources.iter().map(|resource| resource.source.object_ref()).collect();
    Ok(generated)
}

const CRD: (&str, &str) = ("apiextensions.k8s.io", "CustomResourceDefinition");

impl Exclusion {
    /// People convert what Helm or Argo CD has installed in order to move away from that tool.
    fn is_generated(&self) -> bool {
        matches!(self, Exclusion::Owned(_) | Exclusion::MadeByCluster)
    }
}

fn source_of(Document { gvk, object, written }: Document, schema: Option<&ApiResource>) -> Source {
    let full = normalize(&object, &gvk, schema);
    let chosen = match schema {
        Some(schema) if is_from_cluster(&object) => without_defaults(&full, schema),
        _ => full.clone(),
    };
    Source { gvk, full, chosen, written: Some(written), live: None }
}

fn is_prerequisite(resource: &Resource) -> bool {
    resource.source.gvk.is("", "Namespace") || resource.source.gvk.is(CRD.0, CRD.1)
}

fn block(resource: &Resource, prerequisites: &[&Resource], strings: Strings) -> String {
    let needed: Vec<_> =
        prerequisites.iter().filter(|other| needs(&resource.source, &other.source)).collect();
    let mut extras = Vec::new();
    if !needed.is_empty() {
        let addresses: Vec<_> = needed.iter().map(|other| other.address()).collect();
        extras.push(format!("depends_on = [{}]", addresses.join(", ")));
    }

    let mut text = String::new();
    if let Some(crd) = needed.iter().find(|other| other.source.gvk.is(CRD.0, CRD.1)) {
        let target = crd.address();
        text += &format!("# Plan needs this kind to exist: first apply with -target={target}\n");
    }
    text + &write::resource(resource, &Default::default(), strings, extras)
}

/// Whether `prerequisite` is the object's Namespace, or the CRD of its kind.
fn needs(object: &Source, prerequisite: &Source) -> bool {
    if prerequisite.gvk.is("", "Namespace") {
        return prerequisite.string_at("metadata.name") == object.string_at("metadata.namespace");
    }
    object.gvk.is(prerequisite.string_at("spec.group"), prerequisite.string_at("spec.names.kind"))
}
