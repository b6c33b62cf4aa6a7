//! What a plan does to one resource instance.

use serde::{Deserialize, Serialize};

/// The variants are ordered by severity, with the most severe first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PlanAction {
    Destroy,
    Replace,
    Update,
    Create,
    Import,
    Move,
    Forget,
    Read,
}

impl PlanAction {
    /// The word that Terraform's own summary uses.
    pub fn verb(self) -> &'static str {
        match self {
            PlanAction::Destroy => "destroy",
            PlanAction::Replace => "replace",
            PlanAction::Update => "change",
            PlanAction::Create => "add",
            PlanAction::Import => "import",
            PlanAction::Move => "move",
            PlanAction::Forget => "forget",
            PlanAction::Read => "read",
        }
    }

    /// Whether the existing object is destroyed.
    pub(crate) fn destroys(self) -> bool {
        matches!(self, PlanAction::Destroy | PlanAction::Replace)
    }
}
