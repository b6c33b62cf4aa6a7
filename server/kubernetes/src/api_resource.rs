//! A kind that can be created, with its schema.

use std::sync::Arc;

use smol_str::SmolStr;

use crate::identity::Gvk;
use crate::json::Json;
use crate::schema::{Document, Schema};

#[derive(Debug)]
pub struct ApiResource {
    pub gvk: Gvk,
    pub plural: SmolStr,
    pub namespaced: bool,
    /// Defined by a CRD: its schema is enforced to the letter, and values are stored as they are
    /// sent.
    pub is_custom: bool,
    /// `status` is a subresource, so a write to the object leaves it alone.
    pub has_status: bool,
    /// The minor release of the server that published it.
    pub server_minor_version: Option<u32>,
    pub schema: Schema,
}

impl ApiResource {
    /// The served versions of a CustomResourceDefinition. A schema that is partly unknown accepts
    /// everything.
    pub fn from_crd(crd: &Json) -> Vec<Arc<ApiResource>> {
        let versions = crd.at_dotted("spec.versions").map_or(&[][..], Json::items);
        let served =
            versions.iter().filter(|version| version.get("served") != Some(&Json::Bool(false)));
        served
            .filter_map(|version| ApiResource::from_crd_version(crd, version))
            .map(Arc::new)
            .collect()
    }

    fn from_crd_version(crd: &Json, version: &Json) -> Option<ApiResource> {
        let text = |path| crd.at_dotted(path).and_then(Json::as_str).map(SmolStr::from);
        let schema = version
            .at_dotted("schema.openAPIV3Schema")
            .filter(|schema| schema.is_known())
            .and_then(|schema| serde_json::to_string(&schema.without_nulls()).ok());
        let anything = r#"{"type":"object","x-kubernetes-preserve-unknown-fields":true}"#;
        Some(ApiResource {
            gvk: Gvk {
                group: text("spec.group")?,
                version: version.get("name")?.as_str()?.into(),
                kind: text("spec.names.kind")?,
            },
            plural: text("spec.names.plural")?,
            namespaced: text("spec.scope")? == "Namespaced",
            is_custom: true,
            server_minor_version: None,
            has_status: version
                .at_dotted("subresources.status")
                .is_some_and(|status| *status != Json::Null),
            schema: Document::parse_custom(schema.as_deref().unwrap_or(anything)),
        })
    }
}
