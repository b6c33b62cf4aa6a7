//! A kind that a cluster serves, together with its schema.

use std::sync::Arc;

use smol_str::SmolStr;

use crate::identity::Gvk;
use crate::json::Json;
use crate::schema::{Document, Schema};

const FREE_FORM_SCHEMA: &str = r#"{"type":"object","x-kubernetes-preserve-unknown-fields":true}"#;

#[derive(Debug)]
pub struct ApiResource {
    pub gvk: Gvk,
    pub plural: SmolStr,
    pub namespaced: bool,
    /// Whether a CRD defines it. The server then enforces the schema exactly, and stores values as
    /// they are sent.
    pub is_custom: bool,
    /// Whether `status` is a subresource, which a write to the object leaves alone.
    pub has_status: bool,
    /// This is 34 if a Kubernetes 1.34 server published the schema.
    pub server_minor_version: Option<u32>,
    pub schema: Schema,
}

impl ApiResource {
    /// Makes a namespaced kind that accepts everything.
    pub fn free_form(gvk: Gvk) -> ApiResource {
        ApiResource {
            gvk,
            plural: SmolStr::default(),
            namespaced: true,
            is_custom: true,
            has_status: true,
            server_minor_version: None,
            schema: Document::parse_custom(FREE_FORM_SCHEMA),
        }
    }

    /// Returns each served version of a CustomResourceDefinition. If a version's schema is partly
    /// unknown, it accepts everything.
    pub fn from_crd(crd: &Json) -> Vec<Arc<ApiResource>> {
        let versions = crd.at_dotted("spec.versions").unwrap_or(&Json::Null).items();
        versions
            .iter()
            .filter(|version| version.get("served") != Some(&Json::Bool(false)))
            .filter_map(|version| ApiResource::from_crd_version(crd, version))
            .map(Arc::new)
            .collect()
    }

    fn from_crd_version(crd: &Json, version: &Json) -> Option<ApiResource> {
        let schema_text = version
            .at_dotted("schema.openAPIV3Schema")
            .filter(|schema| schema.is_known())
            .and_then(|schema| serde_json::to_string(&schema.without_nulls()).ok());
        Some(ApiResource {
            gvk: Gvk {
                group: crd.string_at("spec.group")?,
                version: version.string_at("name")?,
                kind: crd.string_at("spec.names.kind")?,
            },
            plural: crd.string_at("spec.names.plural")?,
            namespaced: crd.string_at("spec.scope")? == "Namespaced",
            is_custom: true,
            has_status: !matches!(
                version.at_dotted("subresources.status"),
                None | Some(Json::Null)
            ),
            server_minor_version: None,
            schema: Document::parse_custom(schema_text.as_deref().unwrap_or(FREE_FORM_SCHEMA)),
        })
    }
}
