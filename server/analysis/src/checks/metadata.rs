//! Checks the `metadata` of an object that has no schema. It is the same in every kind.

use kubetf_kubernetes::{ApiResource, FieldPath, SchemaSource, validate};

use super::schema;
use crate::check::CheckContext;
use crate::object::Object;

/// Nearly every CRD has a schema, and the provider then turns a number in `labels` into a string.
const ONLY_METADATA: &str = r#"{"type": "object", "properties": {"metadata": {"type": "object"}}}"#;

pub(super) fn check(cx: &CheckContext<'_>, object: &Object) {
    let Some(gvk) = object.gvk() else { return };
    // A `List` is no object, and has a finding of its own.
    if object.api_resource.is_some() || !object.is_whole() || gvk.kind == "List" {
        return;
    }

    // Kinds that are written in Go may allow more names than a CRD does.
    let is_custom = gvk.group.contains('.')
        && ![".k8s.io", ".openshift.io"].iter().any(|domain| gvk.group.ends_with(domain));
    let kind = ApiResource {
        is_custom,
        source: SchemaSource::Exact,
        ..ApiResource::from_crd_catalog(gvk.clone(), ONLY_METADATA)
    };
    let prepared = object.desired.prepare(Some(&kind));
    let metadata = FieldPath::from_dotted("metadata");
    for error in validate(&prepared.object, &kind, None) {
        if error.path.starts_with(&metadata) && schema::fails_apply(object, None, &error) {
            cx.report(schema::finding(object, &kind, error));
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::fixture::check;

    #[test]
    fn a_kind_with_no_schema_has_its_metadata_checked() {
        check(
            r#"
resource "kubernetes_manifest" "a" {
  manifest = {
    apiVersion = "example.com/v1"
    kind       = "Shelf"
    metadata = {
      name   = "Top_Shelf" # expect: invalid-value
      lables = {} # expect: unknown-field
    }
    spec = { anything = 1 }
  }
}
resource "kubernetes_manifest" "b" {
  manifest = {
    apiVersion = "user.openshift.io/v1"
    kind       = "Group"
    metadata   = { name = "Shop Admins", labels = { tier = 1 } }
  }
}"#,
        );
    }
}
