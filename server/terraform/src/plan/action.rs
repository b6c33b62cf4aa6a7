//! What a plan does to one resource instance.

use serde::{Deserialize, Serialize};

/// The variants are ordered by severity, with the most severe first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ResourceAction {
    Destroy,
    Replace,
    Update,
    Create,
    Import,
    Move,
    Forget,
    Read,
}

impl ResourceAction {
    /// The word that Terraform's own summary uses.
    pub fn verb(self) -> &'static str {
        match self {
            ResourceAction::Destroy => "destroy",
            ResourceAction::Replace => "replace",
            ResourceAction::Update => "change",
            ResourceAction::Create => "add",
            ResourceAction::Import => "import",
            ResourceAction::Move => "move",
            ResourceAction::Forget => "forget",
            ResourceAction::Read => "read",
        }
    }

    /// Whether the existing object is destroyed.
    pub(crate) fn destroys(self) -> bool {
        matches!(self, ResourceAction::Destroy | ResourceAction::Replace)
    }
}
