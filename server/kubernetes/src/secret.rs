//! Which fields hold secrets, whether or not Terraform marks them.

use crate::identity::Gvk;
use crate::path::{FieldPath, Step};

/// Whether the value at `path` is a secret or contains one.
pub fn is_secret(gvk: &Gvk, path: &FieldPath) -> bool {
    // kubectl's annotation repeats the whole object, data included.
    const PLACES: [&[&str]; 3] = [
        &["data"],
        &["stringData"],
        &["metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration"],
    ];
    let overlaps = |place: &&[&str]| {
        path.0.iter().zip(*place).all(|(step, key)| matches!(step, Step::Key(name) if name == key))
    };
    gvk.is("", "Secret") && PLACES.iter().any(overlaps)
}
