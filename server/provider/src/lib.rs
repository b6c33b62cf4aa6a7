//! What each Terraform resource family makes of its configuration and state, and what it would send. No I/O.

mod arguments;
mod compare;
pub mod convert;
pub mod desired;
mod family;
pub mod forecast;
mod kubectl;
pub mod manifest;
mod references;
pub mod secrets;
mod sensitivity;
pub mod state;
pub mod target;
mod triggers;
pub mod typed;
mod untyped;
mod waits;

pub use desired::{Desired, Family, Place};
pub use family::{
    Update, adopts, applies_server_side, deletes, desire, edits, field_manager, forecast, handles, ignores_changes,
    import_id, in_use, may_have_made, may_replace_on_any_edit, pins_version, prepare, recorded_object,
};
pub use kubectl::flat_path;
pub use references::References;
pub use sensitivity::may_give_unmarked_secrets;
pub use state::{Recorded, State};
