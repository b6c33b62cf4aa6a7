//! Converts Kubernetes YAML to `kubernetes_manifest` blocks that apply and converge.

mod blocks;
mod normalize;
mod parse;

#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use kubetf_hcl::write;

pub(crate) use blocks::{
    RESOURCE_TYPE, in_written_order, resource_blocks, snake_case, value_writer_for,
};
pub use normalize::SERVER_METADATA;
pub(crate) use normalize::normalize;
pub use parse::ConvertError;
pub(crate) use parse::parse_manifests;

/// Writes one block for each object in `yaml`, which may be many documents, a `List`, JSON, or what
/// `kubectl get` prints.
pub fn yaml_to_hcl(yaml: &str) -> Result<String, ConvertError> {
    Ok(resource_blocks(&parse_manifests(yaml)?, BTreeSet::new(), write::value_with_heredocs))
}
