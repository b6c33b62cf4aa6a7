//! What each Terraform resource family makes of its configuration and state, and what it would
//! send. No I/O.

mod arguments;
mod compare;
pub mod convert;
pub mod data_source;
pub mod desired;
mod family;
pub mod forecast;
mod kubectl;
mod logical;
pub mod manifest;
mod references;
pub mod refresh;
pub mod secrets;
mod sensitivity;
mod settings;
pub mod state;
pub mod target;
mod triggers;
pub mod typed;
mod uncompared;
mod untyped;
mod waits;

pub use desired::{Desired, Family, Place};
pub use family::{
    Update, adopts, applied_configuration, applies_server_side, deletes, desire, edits,
    field_manager, forecast, handles, ignores_changes, import_id, imported, in_use,
    leaves_secret_data, may_have_made, may_replace_on_any_edit, named_by_import, pins_version,
    prepare, recorded_body, recorded_object, refuses_move, why_unread,
};
pub use kubectl::flat_path;
pub use references::References;
pub use sensitivity::may_give_unmarked_secrets;
pub use settings::{EditedSetting, edited_setting};
pub use state::{Recorded, State};
pub use uncompared::{Uncompared, uncompared};
