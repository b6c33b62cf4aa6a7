//! Writes Kubernetes objects as Terraform resources that apply and converge. This crate does no I/O.
//!
//! [`convert`] starts from YAML, and [`import`] from live objects. Both choose a form for each object
//! in `resource`, and turn that into text in `write`.

mod convert;
mod exclusion;
mod import;
mod names;
mod normalize;
mod parse;
mod references;
mod resource;
mod secrets;
mod write;

#[cfg(test)]
mod tests;

use kubetf_kubernetes::ObjectRef;

pub use convert::{ConvertOptions, convert};
pub use exclusion::{Exclusion, exclusion_of};
pub use import::{Evidence, Import, KnownObject, LiveInput, import};
pub use names::{TakenNames, snake_case};
pub use normalize::{SERVER_METADATA, normalize};
pub use parse::ConvertError;
pub use secrets::SecretValue;

/// The kind of resource to write where there is a choice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Style {
    /// A typed resource such as `kubernetes_deployment_v1`, or else a manifest.
    Typed,
    #[default]
    Manifest,
}

#[derive(Debug, Default)]
pub struct Generated {
    pub hcl: String,
    /// The objects that `hcl` has a resource for.
    pub written: Vec<ObjectRef>,
    pub left_out: Vec<(ObjectRef, Exclusion)>,
    /// The values of the variables that `hcl` declares.
    pub secret_values: Vec<SecretValue>,
}
