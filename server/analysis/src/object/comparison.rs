//! An object's differences from the live one: who caused each, and the words and fixes that the
//! checks of those differences share.

use kubetf_finding::{Action, Code, Finding, ProposedFix};
use kubetf_kubernetes::ownership::{self, FieldManager};
use kubetf_kubernetes::{ApiResource, FieldPath, Json};
use kubetf_provider::planned_change::{DiffCause, DiffEffect, FieldDiff, PlannedChange};

use super::Object;
use crate::state_index::StateMatch;

/// These kubectl commands change an object, and never create one.
const KUBECTL_EDITS: [&str; 6] = ["annotate", "edit", "label", "patch", "rollout", "set"];

#[derive(Clone, Copy)]
pub(crate) struct Comparison<'a> {
    pub object: &'a Object,
    pub kind: &'a ApiResource,
    pub planned: &'a PlannedChange,
    pub live: &'a Json,
}

impl Object {
    /// Gives `None` unless apply would meet the live object.
    pub(crate) fn comparison(&self) -> Option<Comparison<'_>> {
        Some(Comparison {
            object: self,
            kind: self.api_resource.as_ref()?,
            planned: self.planned_change.as_ref()?,
            live: &self.live_object()?.body,
        })
    }

    /// The comparison, unless one of its differences replaces the object.
    pub(crate) fn update_in_place(&self) -> Option<Comparison<'_>> {
        self.comparison().filter(|comparison| !comparison.planned.replaces())
    }

    /// Whether someone has made this difference outside Terraform.
    pub fn is_drift(&self, diff: &FieldDiff) -> bool {
        self.comparison().is_some_and(|comparison| comparison.is_drift(diff))
    }

    /// Whether an update would undo someone's change at, around or inside this field.
    pub(crate) fn has_drift_at(&self, path: &FieldPath) -> bool {
        self.update_in_place()
            .is_some_and(|update| update.drifted().any(|diff| diff.path.overlaps(path)))
    }

    /// Whether the live object's field managers suggest that this resource made it.
    pub(super) fn seems_applied(&self, live: &Json) -> bool {
        let managers = ownership::managers(live, &FieldPath::default());
        if managers.iter().any(|manager| self.desired.is_own_manager(manager)) {
            return true;
        }
        // A manager that loses its last field leaves the list, so in a small object only those who
        // edited it may remain.
        managers.iter().any(is_kubectl_edit)
            && managers
                .iter()
                .all(|manager| is_kubectl_edit(manager) || manager.subresource.is_some())
    }
}

fn is_kubectl_edit(manager: &FieldManager) -> bool {
    manager.name.strip_prefix("kubectl-").is_some_and(|verb| KUBECTL_EDITS.contains(&verb))
}

impl Comparison<'_> {
    /// What apply does with the difference. A replacement gets round every limit of an update.
    pub fn effect_of(&self, diff: &FieldDiff) -> DiffEffect {
        if self.object.may_be_replaced() { DiffEffect::Update } else { diff.effect }
    }

    /// Whether one apply ends the difference.
    pub fn converges(&self, diff: &FieldDiff) -> bool {
        matches!(
            self.effect_of(diff),
            DiffEffect::Update | DiffEffect::Relinquished | DiffEffect::Replace
        )
    }

    /// The differences that someone else has made, and that apply would undo.
    pub fn drifted(&self) -> impl Iterator<Item = &FieldDiff> {
        self.planned.diffs.iter().filter(|diff| self.converges(diff) && self.is_drift(diff))
    }

    /// Whether someone has changed the field outside Terraform.
    pub fn is_drift(&self, diff: &FieldDiff) -> bool {
        let object = self.object;
        if !matches!(
            object.state_match,
            StateMatch::InState(_) | StateMatch::InRelease | StateMatch::Unknown
        ) {
            return false;
        }
        match diff.cause {
            DiffCause::Drifted => true,
            DiffCause::Unknown => {
                self.other_manager(diff).is_some()
                    && (object.state.is_some()
                        || object.state_match == StateMatch::InRelease
                        || object.seems_applied(self.live))
            }
            DiffCause::Edited => false,
        }
    }

    pub fn drift_finding(&self, diff: &FieldDiff) -> Finding {
        let object = self.object;
        let actor = match object.desired.rendered() {
            Some(_) => "plan does not show it, and the next upgrade",
            None => "apply",
        };
        let mut outcome = match &diff.desired {
            _ if diff.effect == DiffEffect::Kept => "no upgrade changes it back".to_owned(),
            Some(desired) if diff.live.is_some() => {
                format!("{actor} would change it back to {}", object.show(&diff.path, desired))
            }
            Some(_) => format!("{actor} would put it back"),
            None => format!("{actor} would remove it"),
        };
        if diff.effect == DiffEffect::Replace {
            outcome += ", by replacing the object";
        }
        if object.desired.fails_plan_on_drift() {
            outcome =
                "as `ignore_changes` covers `object`, plan fails with \"invalid plan\"".into();
        }

        let message = format!("{}{}; {outcome}", self.describe_live(diff), self.set_by(diff));
        object
            .finding_at(Code::Drift, &diff.path, message)
            .with_fixes(self.take_live_fix(diff))
            .with_fixes(self.ignore_fix(&diff.path))
            .with_fix(ProposedFix::plan())
    }

    /// Starts a message, as in "`spec.replicas` is 3 in the cluster".
    pub fn describe_live(&self, diff: &FieldDiff) -> String {
        let field = &diff.live_path;
        match self.object.show_live(diff) {
            Some(live) => format!("`{field}` is {live} in the cluster"),
            None => format!("`{field}` is not in the cluster"),
        }
    }

    /// Gives ", set by MANAGER", or nothing if no other manager is known.
    pub fn set_by(&self, diff: &FieldDiff) -> String {
        self.other_manager(diff).map(|manager| format!(", set by {manager}")).unwrap_or_default()
    }

    /// The manager that wrote the live value last, unless that was the resource itself.
    fn other_manager(&self, diff: &FieldDiff) -> Option<FieldManager> {
        diff.live.as_ref()?;
        self.other_manager_at(&diff.live_path)
    }

    /// A manager of this field of the live object, other than the resource itself.
    pub fn other_manager_at(&self, path: &FieldPath) -> Option<FieldManager> {
        let mut managers = ownership::managers(self.live, path).into_iter();
        managers.find(|manager| !self.object.desired.is_own_manager(manager))
    }

    /// Gives `None` where the live value must not be shown.
    pub fn take_live_fix(&self, diff: &FieldDiff) -> Option<ProposedFix> {
        let Some(live) = &diff.live else {
            let title = format!("Remove `{}`, as in the cluster", diff.path);
            return Some(ProposedFix::new(title, Action::remove_field(diff.path.clone())));
        };
        if self.object.hides_live(diff) {
            return None;
        }

        let mut path = diff.path.clone();
        let is_extra_item = path.0.len() < diff.live_path.0.len();
        if is_extra_item {
            let list = self.object.prepared.object.at(&path);
            path = path.index(list.map_or(0, |list| list.items().len()));
        }
        Some(ProposedFix::take_live_value(path, live.clone()))
    }

    pub fn ignore_fix(&self, path: &FieldPath) -> Option<ProposedFix> {
        self.object.desired.ignore_fix(path, &self.object.prepared, self.live, self.kind)
    }
}
