//! The names that identify a kind and an object.

use std::fmt;

use smol_str::{SmolStr, format_smolstr};

use crate::json::Json;

/// A group, version and kind.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Gvk {
    /// This is empty for the core group.
    pub group: SmolStr,
    pub version: SmolStr,
    pub kind: SmolStr,
}

impl Gvk {
    /// The server names a CRD's schema after its reversed group, as in `com.example.v1.Shelf`.
    pub fn custom_schema_name(&self) -> String {
        let parts = self.group.rsplit('.').chain([self.version.as_str(), &self.kind]);
        parts.collect::<Vec<_>>().join(".")
    }

    pub fn new(api_version: &str, kind: &str) -> Gvk {
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        Gvk { group: group.into(), version: version.into(), kind: kind.into() }
    }

    pub fn api_version(&self) -> SmolStr {
        if self.group.is_empty() {
            self.version.clone()
        } else {
            format_smolstr!("{}/{}", self.group, self.version)
        }
    }

    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.group == group && self.kind == kind
    }
}

/// Names one object, and the version of the API in which to read it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ObjectRef {
    pub gvk: Gvk,
    /// This is `None` for a cluster-scoped kind.
    pub namespace: Option<SmolStr>,
    pub name: SmolStr,
}

impl ObjectRef {
    /// Refers to the Namespace with this name.
    pub fn namespace(name: impl Into<SmolStr>) -> ObjectRef {
        ObjectRef { gvk: Gvk::new("v1", "Namespace"), namespace: None, name: name.into() }
    }

    /// Refers to the object that has this body.
    pub fn of_body(gvk: &Gvk, body: &Json) -> ObjectRef {
        let name = body.string_at("metadata.name").unwrap_or_default();
        ObjectRef { gvk: gvk.clone(), namespace: body.string_at("metadata.namespace"), name }
    }

    /// Returns a reference that is equal for all versions of the object's API.
    pub fn in_any_version(&self) -> ObjectRef {
        ObjectRef { gvk: Gvk { version: SmolStr::default(), ..self.gvk.clone() }, ..self.clone() }
    }
}

/// A reference prints as `Deployment shop/web`.
impl fmt::Display for ObjectRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.namespace {
            Some(namespace) => write!(f, "{} {namespace}/{}", self.gvk.kind, self.name),
            None => write!(f, "{} {}", self.gvk.kind, self.name),
        }
    }
}
