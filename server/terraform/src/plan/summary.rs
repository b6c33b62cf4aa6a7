//! What a plan does, with no values in it.

use std::collections::BTreeMap;
use std::fmt;

use kubetf_provider::redactor::Redactor;
use serde::{Deserialize, Serialize};

use super::action::ResourceAction;
use super::show_output::ShowOutput;
use super::warnings::{self, PlanWarning};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct PlanSummary {
    /// The address and the action of each instance that the plan does not leave alone.
    pub actions: Vec<(String, ResourceAction)>,
    /// The number of outputs that change.
    pub outputs: usize,
    /// A line for each instance that is destroyed or replaced.
    pub deletions: Vec<String>,
    /// A line for each invocation of an `action` block.
    pub invocations: Vec<String>,
    pub warnings: Vec<PlanWarning>,
}

/// `expected` are the warnings that were known before Terraform ran.
pub(crate) fn summarise(
    plan: &ShowOutput,
    expected: &[PlanWarning],
    redactor: &Redactor,
) -> PlanSummary {
    let mut summary = PlanSummary {
        outputs: plan.changed_outputs().count(),
        warnings: warnings::collect(plan, expected, redactor),
        ..PlanSummary::default()
    };
    for (action, resource) in plan.changes_by_severity() {
        summary.actions.push((redactor.redact_address(&resource.address), action));
        if action.destroys() {
            let verb = action.verb().to_uppercase();
            summary.deletions.push(format!("{verb}S {}", resource.title(redactor)));
        }
    }
    for invocation in &plan.action_invocations {
        summary.invocations.push(format!("INVOKES {}", invocation.title()));
    }
    summary
}

impl PlanSummary {
    pub fn is_empty(&self) -> bool {
        self.actions.is_empty() && self.invocations.is_empty() && self.outputs == 0
    }

    pub fn count(&self, action: ResourceAction) -> usize {
        self.actions.iter().filter(|(_, planned)| *planned == action).count()
    }

    /// The numbers to add, to change and to destroy. As Terraform counts them, a replacement adds
    /// one and destroys one.
    pub fn totals(&self) -> [usize; 3] {
        let replaced = self.count(ResourceAction::Replace);
        [
            self.count(ResourceAction::Create) + replaced,
            self.count(ResourceAction::Update),
            self.count(ResourceAction::Destroy) + replaced,
        ]
    }

    pub fn destroys_anything(&self) -> bool {
        self.actions.iter().any(|(_, action)| action.destroys())
    }
}

/// Gives a text such as `1 to destroy, 2 to add`, with the most severe action first.
impl fmt::Display for PlanSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut counts = BTreeMap::<ResourceAction, usize>::new();
        for (_, action) in &self.actions {
            *counts.entry(*action).or_default() += 1;
        }
        let mut parts: Vec<_> =
            counts.iter().map(|(action, count)| format!("{count} to {}", action.verb())).collect();
        match self.invocations.len() {
            0 => {}
            1 => parts.push("1 action to invoke".into()),
            count => parts.push(format!("{count} actions to invoke")),
        }

        if !parts.is_empty() {
            f.write_str(&parts.join(", "))
        } else if self.outputs > 0 {
            f.write_str("only outputs change")
        } else {
            f.write_str("no changes")
        }
    }
}
