//! The names that start a top-level item, by which a reader finds its way after an error.

/// Returns how many labels a top-level block of this type has, or `None` for any other word.
pub(super) fn label_count(block_type: &str) -> Option<usize> {
    match block_type {
        "action" | "data" | "ephemeral" | "resource" => Some(2),
        "check" | "module" | "output" | "provider" | "variable" => Some(1),
        "import" | "locals" | "moved" | "removed" | "terraform" => Some(0),
        _ => None,
    }
}

/// Whether this is a top-level block or attribute of Terragrunt's that Terraform does not have.
pub(super) fn is_terragrunt_item(name: &str) -> bool {
    matches!(
        name,
        "dependencies"
            | "dependency"
            | "feature"
            | "generate"
            | "include"
            | "inputs"
            | "remote_state"
    )
}
