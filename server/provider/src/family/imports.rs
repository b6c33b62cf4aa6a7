//! How each family imports an object.

use kubetf_hcl::Value;
use kubetf_kubernetes::ObjectRef;

use crate::desired::{DesiredObject, Family};
use crate::resource_type::import_id;
use crate::{arguments, helm, kubectl, manifest, typed};

impl DesiredObject {
    /// Whether apply replaces an imported object that has another name than the configured one.
    pub fn may_replace_after_import(&self) -> bool {
        match self.family {
            Family::Manifest | Family::Rendered => false,
            Family::Kubectl | Family::Typed | Family::Partial | Family::Release => true,
        }
    }

    /// Returns the object that an import's ID names. For a `kubernetes_manifest` that is `None`,
    /// unless it is the `configured` object.
    pub fn imported_object(&self, id: &Value, configured: &ObjectRef) -> Option<ObjectRef> {
        match self.family {
            Family::Manifest => manifest::imported_object(id, configured),
            Family::Kubectl => kubectl::imported_object(id, configured),
            Family::Typed => typed::imported_object(id, configured),
            Family::Release => helm::imported_object(id),
            Family::Partial | Family::Rendered => None,
        }
    }

    /// Returns `None` if the object cannot be imported.
    pub fn import_id(&self, object: &ObjectRef) -> Option<String> {
        import_id(self.resource_type(), object).filter(|_| self.family != Family::Rendered)
    }

    /// Whether the object can be imported with no harm.
    ///
    /// An import reads all of a typed Secret into `data`. If the Secret is immutable, `binary_data`
    /// then forces a replacement. Write-only data would stay in the state from then on and be
    /// written anew, which rotates a generated password.
    pub fn survives_import(&self) -> bool {
        if !self.gvk.as_ref().is_ok_and(|gvk| gvk.is("", "Secret")) {
            return true;
        }
        let body = &self.instance.body;
        let is_write_only =
            is_set(body, "data_wo_revision") || is_set(body, "binary_data_wo_revision");
        let is_replaced = is_set(body, "immutable") && is_set(body, "binary_data");
        !is_write_only && !is_replaced
    }
}

/// Whether the argument is there, and is neither null nor false.
fn is_set(body: &Value, name: &str) -> bool {
    arguments::non_null(body, name).is_some_and(|value| value.as_bool() != Some(false))
}
