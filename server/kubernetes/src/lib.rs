//! Kubernetes objects, schemas, validation and field ownership. Knows no HCL, and does no I/O.

pub mod additions;
mod api_resource;
pub mod api_status;
pub mod catalog;
pub mod deprecation;
mod field;
pub mod health;
pub mod identity;
pub mod immutable;
pub mod json;
pub mod ownership;
pub mod path;
mod quantity;
pub mod references;
mod rules;
pub mod schema;
mod secret;
pub mod snapshot;
mod spelling;
pub mod stored_data;
pub mod stored_form;
mod validate;

pub use api_resource::ApiResource;
pub use catalog::{Catalog, KindLookup};
pub use identity::{Gvk, ObjectRef};
pub use json::{Json, JsonMap};
pub use path::{FieldPath, Step};
pub use quantity::Quantity;
pub use rules::syntax::is_dns_label;
pub use schema::{ListType, Schema, SchemaType};
pub use secret::is_secret;
pub use snapshot::{ClusterRequests, Live, LiveObject, Snapshot};
pub use spelling::{eq_ignoring_style, nearest};
pub use validate::formats::decode_base64;
pub use validate::{FieldEdit, FieldError, FieldErrorKind, validate};
