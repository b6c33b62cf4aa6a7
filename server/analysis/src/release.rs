//! What the checks and the report share about Helm releases.

mod cause;
mod fixes;
mod placement;

pub use self::cause::value_behind;
pub(crate) use self::cause::{changed_value_among, value_span};
pub(crate) use self::fixes::keep_deployed_value;
pub(crate) use self::placement::place;
