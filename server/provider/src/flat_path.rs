//! Paths as `kubectl_manifest` spells them in `ignore_fields` and `sensitive_fields`: steps are
//! joined by dots, and nothing is quoted.

use kubetf_kubernetes::{FieldPath, Step};

/// Mirrors `Flatten` in the kubectl provider's `flatten/flatten.go`.
pub(crate) fn flat_path(path: &FieldPath) -> String {
    let steps = path.0.iter().map(|step| match step {
        Step::Key(key) => key.to_string(),
        Step::Index(index) => index.to_string(),
    });
    steps.collect::<Vec<_>>().join(".")
}

pub(crate) fn is_at_or_below(path: &str, prefix: &str) -> bool {
    path.strip_prefix(prefix).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}
