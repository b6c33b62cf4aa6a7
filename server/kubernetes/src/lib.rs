//! Kubernetes objects, schemas, validation and field ownership. Knows no HCL, and does no I/O.

pub mod additions;
pub mod catalog;
mod field;
pub mod health;
pub mod identity;
pub mod immutable;
mod kind;
pub mod lifecycle;
mod nearest;
pub mod node;
pub mod ownership;
pub mod path;
mod quantity;
pub mod references;
mod rules;
pub mod schema;
mod secret;
pub mod snapshot;
pub mod stored_data;
pub mod stored_form;
mod validate;
pub mod verdict;

pub use catalog::{Catalog, Lookup};
pub use identity::{Gvk, ObjectRef};
pub use kind::Kind;
pub use nearest::{nearest, same_but_for_style};
pub use node::{Map, Node};
pub use path::{FieldPath, Step};
pub use quantity::Quantity;
pub use rules::syntax::is_dns_label;
pub use schema::{ListType, Schema, Type};
pub use secret::is_secret;
pub use snapshot::{Live, LiveObject, Snapshot, Wants};
pub use validate::formats::decode_base64;
pub use validate::{Hint, Violation, ViolationKind, validate};
