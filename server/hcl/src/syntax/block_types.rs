//! The types of Terraform's top-level blocks.

/// Returns how many labels a top-level block of this type has, or `None` for any other word.
pub(super) fn label_count(block_type: &str) -> Option<usize> {
    match block_type {
        "action" | "data" | "ephemeral" | "resource" => Some(2),
        "check" | "module" | "output" | "provider" | "variable" => Some(1),
        "import" | "locals" | "moved" | "removed" | "terraform" => Some(0),
        _ => None,
    }
}
