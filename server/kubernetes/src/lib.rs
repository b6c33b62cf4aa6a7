//! Kubernetes objects, schemas, validation and field ownership. This crate knows nothing of HCL,
//! and does no I/O.
//!
//! Much of it predicts what an API server would do. A comment of the form "Mirrors NAME in PACKAGE"
//! names the Go code to compare with when a new release comes out. A package that starts with
//! `pkg/` or `plugin/` is in the kubernetes/kubernetes repository. Our version is often more
//! lenient than the original, since it must hold for every supported release.

pub mod additions;
mod api_resource;
pub mod api_status;
pub mod catalog;
pub mod defaults;
pub mod deprecation;
mod encoding;
mod error_list;
mod field;
mod field_error;
pub mod health;
pub mod identity;
pub mod immutable;
pub mod json;
mod message;
mod omitempty;
pub mod ownership;
pub mod path;
pub mod pod_security;
mod quantity;
pub mod references;
pub mod releases;
mod rules;
pub mod schema;
mod secret;
pub mod snapshot;
mod spelling;
pub mod stored_data;
pub mod stored_form;
mod validate;

pub use api_resource::{ApiResource, SchemaSource};
pub use catalog::{Catalog, KindLookup};
pub use encoding::{decode_base64, decode_base64_text};
pub use field::Field;
pub use field_error::{FieldEdit, FieldError, FieldErrorKind};
pub use identity::{Gvk, ObjectRef};
pub use json::{Json, JsonMap};
pub use path::{FieldPath, Step};
pub use quantity::Quantity;
pub use rules::syntax::is_dns_label;
pub use schema::{ListType, Schema, SchemaType};
pub use secret::is_secret;
pub use snapshot::{ClusterRequests, Live, LiveObject, Snapshot};
pub use spelling::{eq_ignoring_style, mistyped, nearest};
pub use validate::validate;
