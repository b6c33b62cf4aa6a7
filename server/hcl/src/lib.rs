//! Terraform text to values that remember their origin. Knows Terraform, not Kubernetes, and does no I/O.

pub mod address;
pub mod ast;
pub mod evaluation;
pub mod functions;
pub mod host;
pub mod number;
mod sources;
pub mod span;
pub mod syntax;
pub mod types;
pub mod value;
pub mod write;
pub mod yaml;

pub use address::{Address, InstanceKey, ModulePath, ModuleStep, ResourceMode};
pub use evaluation::{Evaluation, Instance, ProviderAddress};
pub use host::{Host, Inputs, Resources};
pub use sources::Sources;
pub use span::{Anchor, Location, SourceFile, Span};
pub use value::{Data, Entry, Object, Text, Value};
