//! What apply waits for in each family.

use kubetf_hcl::Span;
use kubetf_kubernetes::{ApiResource, FieldPath, Json};

use crate::desired::{DesiredObject, Family};
use crate::manifest;

impl DesiredObject {
    /// Returns the first part of the resource's wait that the live object does not meet.
    pub fn unmet_wait(&self, live: &Json) -> Option<(Span, String)> {
        match self.family {
            Family::Manifest => manifest::unmet_wait(&self.instance, live),
            Family::Kubectl
            | Family::Typed
            | Family::Partial
            | Family::Release
            | Family::Rendered => None,
        }
    }

    /// Whether the configuration asks apply to wait for a rollout.
    pub fn awaits_rollout(&self) -> bool {
        match self.family {
            Family::Manifest => manifest::awaits_rollout(&self.instance),
            Family::Kubectl
            | Family::Typed
            | Family::Partial
            | Family::Release
            | Family::Rendered => false,
        }
    }

    /// Returns the entry that `wait.fields` lacks for this field. Returns `None` if apply may
    /// already wait for the field, or if the family has no such wait.
    pub fn missing_wait_field(&self, path: &FieldPath, kind: &ApiResource) -> Option<String> {
        match self.family {
            Family::Manifest => {
                if manifest::awaited_fields(&self.instance)?.contains(path) {
                    return None;
                }
                Some(manifest::format_path(path, Some(kind)))
            }
            Family::Kubectl
            | Family::Typed
            | Family::Partial
            | Family::Release
            | Family::Rendered => None,
        }
    }
}
