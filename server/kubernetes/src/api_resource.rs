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
    pub source: SchemaSource,
    pub schema: Schema,
}

/// Where a schema comes from, which decides how far it can be trusted.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum SchemaSource {
    /// A cluster, a CRD in the configuration, or a file that the user has named.
    #[default]
    Exact,
    /// The schema is embedded. It is adapted to this release, or else to any that is known.
    Builtin { release: Option<u32> },
    /// A CRD at this path of the repository, which may not be the one that is installed.
    Repository(SmolStr),
    /// The public CRD catalogue. It may have another version of the CRD, and gives no scope.
    CrdCatalog,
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
            source: SchemaSource::Exact,
            schema: Document::parse_custom(FREE_FORM_SCHEMA),
        }
    }

    /// Reads a file of the CRD catalogue, which holds a CRD's `openAPIV3Schema`.
    pub fn from_crd_catalog(gvk: Gvk, text: &str) -> ApiResource {
        ApiResource {
            source: SchemaSource::CrdCatalog,
            schema: Document::parse_custom(text),
            ..ApiResource::free_form(gvk)
        }
    }

    /// Whether `namespaced` is known. If it is not, it is true.
    pub fn has_known_scope(&self) -> bool {
        self.source != SchemaSource::CrdCatalog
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
            source: SchemaSource::Exact,
            schema: Document::parse_custom(schema_text.as_deref().unwrap_or(FREE_FORM_SCHEMA)),
        })
    }
}
