//! What each Terraform resource family makes of its configuration and state, and what it would
//! send. This crate does no I/O. Start at `family.rs`.
//!
//! # Upstream sources
//!
//! A comment that says "Mirrors" names the Go code that a quirk comes from, so that a new release
//! can be compared with it. "The provider" is the one that the module is about. The names are those
//! of these releases:
//!
//! | In comments | Repository | Release |
//! |---|---|---|
//! | the Kubernetes provider | hashicorp/terraform-provider-kubernetes | 3.2.1 |
//! | the kubectl provider | alekc/terraform-provider-kubectl | 2.4.1 |
//! | the Helm provider | hashicorp/terraform-provider-helm | 3.1.2, and 2.17.0 for version 2 |
//! | the null provider | hashicorp/terraform-provider-null | 3.3.1 |
//! | the random provider | hashicorp/terraform-provider-random | 3.9.0 |
//! | the time provider | hashicorp/terraform-provider-time | 0.14.0 |
//! | the plugin SDK | hashicorp/terraform-plugin-sdk | 2.40.1 |
//! | Terraform | hashicorp/terraform | 1.15.9 |
//! | kubectl | kubernetes/kubectl | 0.34.3 |
//!
//! gavinbunney/terraform-provider-kubectl 1.19.0 has the same names, but lacks `waitForConditions`.

mod arguments;
mod as_applied;
mod co_ownership;
pub mod connection_config;
pub mod data_source;
pub mod desired;
mod diff;
mod family;
mod flat_path;
pub mod helm;
mod ignore_changes;
mod kubectl;
mod manifest;
pub mod planned_change;
mod providers;
pub mod redactor;
pub mod refresh;
mod resource_type;
mod resource_values;
pub mod secrets;
mod sensitivity;
mod settings;
pub mod show_json;
pub mod state;
pub mod typed;
mod uncompared;
mod untyped;
pub mod version;
mod waits;

pub use as_applied::UNKNOWN_NAME;
pub use desired::{DesiredObject, FieldLocation};
pub use family::{AcceptedDryRun, desired_objects, uncompared_fields};
pub use manifest::{DEFAULT_COMPUTED_FIELDS, is_schemaless};
pub use planned_change::PlanInput;
pub use providers::{
    is_helm_provider, is_kubernetes_provider, may_be_provider_of, providers_in_use,
};
pub use resource_type::{
    DEFAULT_FIELD_MANAGERS, adopts, applied_configuration, body_in_state, deletes, handles,
    import_id, is_manifest_data_source, is_opaque_installer, lacks_type, nearest_type,
    needs_state_repair, object_attribute, object_in_state, objects_in_state, refuses_move,
    why_unread, yields_many_objects,
};
pub use resource_values::ResourceValues;
pub use sensitivity::may_give_unmarked_secrets;
pub use settings::{EditedSetting, edited_setting};
pub use state::{InstanceState, State};
pub use typed::{ProviderVersion, is_partial, successor_type};
pub use uncompared::UncomparedField;
