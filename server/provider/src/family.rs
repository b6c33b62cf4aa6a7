//! The behaviour of each resource family, as methods of [`DesiredObject`]. No other crate knows
//! which family an object has, so a new family is complete once every `match` here and in the
//! submodules compiles. This file has what the provider sends.

mod editing;
mod findings;
mod imports;
mod planning;
mod sensitivity;
mod waits;

use std::sync::Arc;

use kubetf_hcl::{Instance, ResourceMode, Span, Value};
use kubetf_kubernetes::ownership::FieldManager;
use kubetf_kubernetes::snapshot::RequestVerb;
use kubetf_kubernetes::{ApiResource, FieldPath, Step};
use smol_str::SmolStr;

pub use findings::AcceptedDryRun;
pub use planning::uncompared_fields;

use crate::desired::{DesiredObject, Family, PreparedObject};
use crate::helm::{self, HelmOptions, RELEASE};
use crate::resource_type::{KUBECTL, MANIFEST};
use crate::typed::ProviderVersion;
use crate::{kubectl, manifest, typed};

/// These arguments hold a partial resource's fields.
const PARTIAL_CONTENTS: [&str; 6] =
    ["labels", "annotations", "template_annotations", "env", "data", "taint"];

/// Returns the objects that a resource instance asks for, in the order of their indexes. Those
/// of a release's chart come from [`helm::Release`].
pub fn desired_objects(
    instance: &Arc<Instance>,
    provider_version: ProviderVersion,
    helm_options: &HelmOptions,
) -> Vec<DesiredObject> {
    if instance.address.mode == ResourceMode::Data {
        return Vec::new();
    }
    match instance.address.resource_type.as_str() {
        MANIFEST => vec![manifest::desired_object(instance)],
        RELEASE => vec![helm::desired_object(instance, helm_options)],
        KUBECTL => vec![kubectl::desired_object(instance)],
        other => match typed::schema::resource(other) {
            Some(resource) => vec![typed::desired_object(resource, instance, provider_version)],
            None => Vec::new(),
        },
    }
}

impl DesiredObject {
    /// Whether the resource creates a whole object, and does not just manage some fields of one.
    pub fn is_whole(&self) -> bool {
        match self.family {
            Family::Manifest
            | Family::Kubectl
            | Family::Typed
            | Family::Release
            | Family::Rendered => true,
            Family::Partial => false,
        }
    }

    pub fn prepare(&self, kind: Option<&ApiResource>) -> PreparedObject {
        match self.family {
            Family::Manifest => manifest::prepare(self, kind),
            Family::Kubectl => kubectl::prepare(self, kind),
            Family::Typed | Family::Partial => typed::prepare(self, kind),
            Family::Release => helm::prepare(self),
            Family::Rendered => helm::prepare_rendered(self, kind),
        }
    }

    /// Returns the name under which the resource's writes appear in `managedFields`.
    pub fn field_manager(&self) -> SmolStr {
        match self.family {
            Family::Manifest => manifest::field_manager(&self.instance).0,
            Family::Kubectl => kubectl::field_manager(&self.instance).0,
            Family::Typed | Family::Partial => typed::field_manager(&self.instance),
            Family::Release | Family::Rendered => helm::FIELD_MANAGER.into(),
        }
    }

    /// Whether a manager in `managedFields` is the resource itself.
    pub fn is_own_manager(&self, manager: &FieldManager) -> bool {
        let has_own_name = match self.family {
            Family::Release | Family::Rendered => helm::is_helm_manager(&manager.name),
            Family::Manifest | Family::Kubectl | Family::Typed | Family::Partial => {
                manager.name == self.field_manager()
            }
        };
        has_own_name && manager.subresource.is_none()
    }

    pub fn applies_server_side(&self) -> bool {
        match self.family {
            Family::Manifest | Family::Partial => true,
            Family::Kubectl => kubectl::is_server_side(&self.instance),
            Family::Typed | Family::Release | Family::Rendered => false,
        }
    }

    /// Returns the request that a dry run makes for an object that does not exist yet.
    pub fn create_verb(&self) -> RequestVerb {
        match self.family {
            Family::Manifest => RequestVerb::Apply,
            Family::Kubectl
            | Family::Typed
            | Family::Partial
            | Family::Release
            | Family::Rendered => RequestVerb::Create,
        }
    }

    /// Whether the provider's own schema decides the names and types of the arguments. The provider
    /// then builds the API's types itself.
    pub fn has_provider_schema(&self) -> bool {
        match self.family {
            Family::Typed | Family::Partial => true,
            Family::Manifest | Family::Kubectl | Family::Release | Family::Rendered => false,
        }
    }

    /// Whether the resource's type decides its `apiVersion`.
    pub fn has_fixed_api_version(&self) -> bool {
        match self.family {
            Family::Typed => true,
            Family::Manifest
            | Family::Kubectl
            | Family::Partial
            | Family::Release
            | Family::Rendered => false,
        }
    }

    /// Whether plan reads the kind's schema from the cluster. The other families meet the CRD that
    /// the same apply brings.
    pub fn plans_with_live_schema(&self) -> bool {
        match self.family {
            Family::Manifest => true,
            Family::Kubectl
            | Family::Typed
            | Family::Partial
            | Family::Release
            | Family::Rendered => false,
        }
    }

    /// Whether an update also sends the live values of the fields that are left unset.
    pub fn sends_live_values(&self) -> bool {
        match self.family {
            Family::Manifest => true,
            Family::Kubectl
            | Family::Typed
            | Family::Partial
            | Family::Release
            | Family::Rendered => false,
        }
    }

    /// Whether apply leaves out a field that the kind's schema does not declare, and succeeds.
    pub fn drops_unknown_field(&self, path: &FieldPath) -> bool {
        match self.family {
            Family::Manifest => path.0.iter().any(|step| matches!(step, Step::Index(_))),
            Family::Kubectl
            | Family::Typed
            | Family::Partial
            | Family::Release
            | Family::Rendered => !self.applies_server_side(),
        }
    }

    /// Whether apply removes the keys that others add to a map such as `metadata.labels`.
    pub fn removes_foreign_keys(&self) -> bool {
        match self.family {
            Family::Typed => true,
            Family::Manifest
            | Family::Kubectl
            | Family::Partial
            | Family::Release
            | Family::Rendered => false,
        }
    }

    fn resource_type(&self) -> &str {
        &self.instance.address.resource_type
    }
}

// These methods are about partial resources.
impl DesiredObject {
    /// Returns the argument that holds a partial resource's fields.
    pub fn contents_argument(&self) -> Option<Span> {
        let entry = PARTIAL_CONTENTS.iter().find_map(|name| self.instance.body.entry(name))?;
        Some(entry.key_span)
    }

    pub fn has_unknown_field_manager(&self) -> bool {
        self.instance.body.get("field_manager").is_some_and(Value::is_unknown)
    }

    /// Returns the field that names the container whose variables a `kubernetes_env` sets.
    pub fn container_name_path(&self) -> Option<FieldPath> {
        typed::container_name_path(&self.instance)
    }
}
