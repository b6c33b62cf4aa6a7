//! What each Terraform resource family makes of its configuration and state, and what it would send. No I/O.

pub mod convert;
pub mod desired;
pub mod forecast;
pub mod state;

pub use desired::{Desired, Family, Place};
pub use state::{Recorded, State};
