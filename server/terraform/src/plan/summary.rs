//! What a plan does, with no values in it.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::PlanWarning;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct PlanSummary {
    /// By address. An instance that is left alone is not here.
    pub actions: Vec<(String, PlanAction)>,
    pub outputs: usize,
    /// A line for each instance that is destroyed or replaced.
    pub deletions: Vec<String>,
    /// A line for each invocation of an `action` block.
    pub invocations: Vec<String>,
    pub warnings: Vec<PlanWarning>,
}

/// The gravest first.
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
}

impl PlanSummary {
    pub fn is_empty(&self) -> bool {
        self.actions.is_empty() && self.invocations.is_empty() && self.outputs == 0
    }

    pub fn count(&self, action: PlanAction) -> usize {
        self.actions.iter().filter(|(_, planned)| *planned == action).count()
    }

    /// To add, to change and to destroy, as Terraform counts them: a replacement adds one and
    /// destroys one.
    pub fn totals(&self) -> [usize; 3] {
        let replaced = self.count(PlanAction::Replace);
        [
            self.count(PlanAction::Create) + replaced,
            self.count(PlanAction::Update),
            self.count(PlanAction::Destroy) + replaced,
        ]
    }

    pub fn destroys_anything(&self) -> bool {
        self.actions.iter().any(|(_, action)| *action <= PlanAction::Replace)
    }
}

/// Such as `1 to destroy, 2 to add`, the gravest first.
impl fmt::Display for PlanSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut counts = BTreeMap::<PlanAction, usize>::new();
        self.actions.iter().for_each(|(_, action)| *counts.entry(*action).or_default() += 1);
        let mut parts: Vec<_> =
            counts.iter().map(|(action, count)| format!("{count} to {}", action.verb())).collect();
        match self.invocations.len() {
            0 => {}
            1 => parts.push("1 action to invoke".into()),
            count => parts.push(format!("{count} actions to invoke")),
        }
        match (parts.is_empty(), self.outputs) {
            (true, 0) => f.write_str("no changes"),
            (true, _) => f.write_str("only outputs change"),
            (false, _) => f.write_str(&parts.join(", ")),
        }
    }
}
