//! Which fields hold secrets, whether or not Terraform marks them as sensitive.

use crate::identity::Gvk;
use crate::path::FieldPath;

const SECRET_FIELDS: [&[&str]; 3] = [
    &["data"],
    &["stringData"],
    // This annotation repeats the whole object, including its data.
    &["metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration"],
];

/// Whether the value at `path` is a secret or contains one.
pub fn is_secret(gvk: &Gvk, path: &FieldPath) -> bool {
    gvk.is("", "Secret") && SECRET_FIELDS.iter().any(|keys| overlaps(path, keys))
}

/// Whether one of the two paths starts with the other.
fn overlaps(path: &FieldPath, keys: &[&str]) -> bool {
    path.0.iter().zip(keys).all(|(step, key)| step.as_key() == Some(key))
}
