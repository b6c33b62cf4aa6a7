//! What Terraform and the providers mark as sensitive in each family.

use kubetf_hcl::Value;
use kubetf_kubernetes::Json;

use crate::desired::{DesiredObject, Family};
use crate::state::InstanceState;
use crate::{kubectl, secrets};

impl DesiredObject {
    /// Whether Terraform marks the whole object as sensitive, whatever it holds.
    pub fn is_marked_whole_in_state(&self) -> bool {
        match self.family {
            Family::Kubectl => true,
            Family::Manifest
            | Family::Typed
            | Family::Partial
            | Family::Release
            | Family::Rendered => false,
        }
    }

    /// Whether a plan may show the object, although Terraform marks all of it as sensitive. That is
    /// so where all of it is known, and none of it comes from a sensitive value.
    pub fn may_show_in_plan(&self) -> bool {
        let body = &self.instance.body;
        match self.family {
            Family::Kubectl => {
                let Some(text) = body.get("yaml_body") else { return false };
                !body.sensitive && text.is_wholly_known() && !text.contains_sensitive()
            }
            Family::Manifest
            | Family::Typed
            | Family::Partial
            | Family::Release
            | Family::Rendered => false,
        }
    }

    /// Whether the resource has a `sensitive_fields` argument.
    pub fn lists_sensitive_fields(&self) -> bool {
        self.instance.body.get("sensitive_fields").is_some()
    }

    /// Returns the parts of the state in which something was sensitive when it was applied.
    pub fn marked_parts(&self, state: &InstanceState) -> Vec<Json> {
        match self.family {
            Family::Kubectl => {
                if state.sensitive.is_empty() && secrets::sensitive_fields(state).is_empty() {
                    return Vec::new();
                }
                Vec::from_iter(kubectl::last_applied(state, None))
            }
            Family::Manifest | Family::Typed | Family::Partial => {
                let marked = state.sensitive.iter().filter_map(|name| state.attributes.get(name));
                marked.cloned().collect()
            }
            // A release works out its own secrets.
            Family::Release | Family::Rendered => Vec::new(),
        }
    }

    /// Returns the configuration with only the marks that the user's own values carry. In
    /// [`Self::written`], a typed Secret's `data` is always marked.
    pub fn with_user_marks(&self) -> &Value {
        match self.family {
            Family::Typed => &self.instance.body,
            Family::Manifest
            | Family::Kubectl
            | Family::Partial
            | Family::Release
            | Family::Rendered => &self.written,
        }
    }
}
