//! Evaluates a Terragrunt unit to what Terraform would be given: a root module, more files, inputs
//! and flags.
//!
//! This crate runs nothing and does no I/O. It reads through the caller's [`Environment`], and what
//! only a program could tell is unknown. It knows no Kubernetes.

mod config;
mod cycles;
mod dependency;
mod environment;
mod extra_arguments;
mod functions;
mod generate;
mod loader;
mod merge;
mod scope;
mod selection;
mod source;
mod stack;
mod unit;

pub use self::cycles::report_dependency_errors;
pub use self::dependency::Dependency;
pub use self::environment::{Environment, ParseCache};
pub use self::extra_arguments::ExtraArguments;
pub use self::source::Source;
pub use self::stack::template_folders;
pub use self::unit::{Unit, evaluate};

/// The file that makes a folder a unit.
pub const UNIT_FILE: &str = "terragrunt.hcl";
/// The file that describes the units which `terragrunt stack generate` writes.
pub const STACK_FILE: &str = "terragrunt.stack.hcl";
/// The folder into which it writes them.
pub const STACK_FOLDER: &str = ".terragrunt-stack";
const VALUES_FILE: &str = "terragrunt.values.hcl";
const CACHE_FOLDER: &str = ".terragrunt-cache";
