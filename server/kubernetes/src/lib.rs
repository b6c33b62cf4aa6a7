//! Kubernetes objects, schemas, validation and field ownership. Knows no HCL, and does no I/O.

pub mod identity;
pub mod node;
pub mod path;
pub mod snapshot;

pub use identity::{Gvk, ObjectRef};
pub use node::{Map, Node};
pub use path::{FieldPath, Step};
pub use snapshot::{Live, LiveObject, Snapshot, Wants};
