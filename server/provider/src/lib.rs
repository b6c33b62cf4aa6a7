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
pub use family::{
    PlanInput, adopts, applied_configuration, applies_server_side, deletes, desire, edits,
    field_manager, forecast, handles, ignores_changes, import_id, imported, in_use,
    leaves_secret_data, may_have_made, may_replace_on_any_edit, named_by_import, pins_version,
    prepare, recorded_body, recorded_object, refuses_move, why_unread,
};
pub use kubectl::flat_path;
pub use resource_values::ResourceValues;
pub use sensitivity::may_give_unmarked_secrets;
pub use settings::{EditedSetting, edited_setting};
pub use state::{InstanceState, State};
pub use uncompared::{UncomparedField, uncompared};
