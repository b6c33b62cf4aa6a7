//! Evaluates Terraform text to values that remember their origin.
//!
//! [`syntax`] parses text to the [`ast`]. The [`Evaluator`] turns a root module into an
//! [`Evaluation`], whose [`Value`]s may be partly unknown. [`references`] finds where names are
//! used, and [`write`](mod@write) turns values back into text.
//!
//! Of Kubernetes, this crate knows only its dialect of YAML and the provider's functions. The
//! caller's [`ResourceResolver`] decides about resources.
//! It does no I/O either, and reads files through the caller's [`Host`].

pub mod address;
pub mod ast;
pub mod cancellation;
mod eval;
pub mod evaluation;
pub mod files;
pub mod functions;
pub mod host;
mod limits;
mod module;
pub mod number;
pub mod overlay;
pub mod parallel;
pub mod references;
mod resolver;
mod sharing;
mod sources;
pub mod span;
mod symbol;
pub mod syntax;
pub mod types;
pub mod value;
pub mod write;
pub mod yaml;

pub use address::{Address, InstanceKey, ModulePath, ModuleStep, ProviderAddress, ResourceMode};
pub use eval::{Evaluation, Evaluator, ExpressionEvaluator, Scenario, Scope, declared_backend};
pub use evaluation::Instance;
pub use host::{Host, Inputs, MemoryHost};
pub use limits::STACK_SIZE;
pub use module::calls::called_folders;
pub use module::is_configuration_file;
pub use overlay::Overlay;
pub use resolver::ResourceResolver;
pub use sharing::{Batches, ByAddress, PersistentMap, same_arcs};
pub use sources::{OtherFiles, Sources};
pub use span::{Anchor, Location, SourceFile, Span};
pub use symbol::{ProviderName, Symbol};
pub use value::{Data, Entry, Object, Text, UnknownReason, Value};
