//! What each Terraform resource family makes of its configuration and state, and what it would
//! send. No I/O.

mod arguments;
pub mod connection_config;
pub mod convert;
pub mod data_source;
pub mod desired;
mod diff;
mod family;
mod kubectl;
mod logical;
pub mod manifest;
pub mod planned_change;
pub mod redactor;
pub mod refresh;
mod resource_type;
mod resource_values;
pub mod secrets;
mod sensitivity;
mod settings;
pub mod show_json;
pub mod state;
mod triggers;
pub mod typed;
mod uncompared;
mod untyped;
mod waits;

pub use desired::{DesiredObject, Family, FieldLocation};
pub use family::{AcceptedDryRun, PlanInput, desired_objects};
pub use kubectl::flat_path;
pub use manifest::DEFAULT_COMPUTED_FIELDS;
pub use resource_type::{
    DEFAULT_FIELD_MANAGERS, adopts, applied_configuration, deletes, handles, import_id, in_use,
    is_kubernetes_provider, is_manifest_data_source, is_opaque_installer, may_have_made,
    needs_state_repair, object_attribute, recorded_body, recorded_object, recorded_objects,
    refuses_move, why_unread,
};
pub use resource_values::ResourceValues;
pub use sensitivity::may_give_unmarked_secrets;
pub use settings::{EditedSetting, edited_setting};
pub use state::{InstanceState, State};
pub use typed::{ProviderVersion, is_partial};
pub use uncompared::{UncomparedField, uncompared};
