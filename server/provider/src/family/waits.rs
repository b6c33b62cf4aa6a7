//! What apply waits for in each family.

use kubetf_hcl::Span;
use kubetf_kubernetes::{ApiResource, FieldPath, Json};

use crate::desired::{DesiredObject, Family};
use crate::{arguments, manifest};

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

    /// Returns the argument of a typed resource's wait, if that wait is on. It is on by default.
    pub fn wait_switch(&self) -> Option<&'static str> {
        let name = match self.gvk.as_ref().ok()?.kind.as_str() {
            _ if self.family != Family::Typed => return None,
            "Deployment" | "StatefulSet" => "wait_for_rollout",
            "PersistentVolumeClaim" => "wait_until_bound",
            _ => return None,
        };
        let body = &self.instance.body;
        let is_on =
            arguments::non_null(body, name).is_none() || arguments::flag(body, name) == Some(true);
        is_on.then_some(name)
    }

    /// Whether apply waits as `kubectl rollout status` does, by default or because it is asked to.
    pub fn follows_rollout(&self) -> bool {
        self.awaits_rollout() || self.wait_switch() == Some("wait_for_rollout")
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
