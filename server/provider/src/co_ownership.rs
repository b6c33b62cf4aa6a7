//! Server-side apply removes a value that the resource stops sending only if no other manager has
//! set it too.
//!
//! Mirrors `Updater.prune` in `sigs.k8s.io/structured-merge-diff/merge`.

use kubetf_kubernetes::ownership::{self, FieldManager, ManagerOperation};
use kubetf_kubernetes::{FieldPath, Json, Schema, Step};

use crate::desired::{DesiredObject, Family};
use crate::planned_change::{DiffCause, DiffEffect, FieldDiff, PlanInput};
use crate::secrets::LAST_APPLIED;

/// Tells which values of a live object stay when one resource drops them.
pub(crate) struct CoOwnership<'a> {
    desired: &'a DesiredObject,
    live: &'a Json,
    schema: Option<&'a Schema>,
}

impl<'a> CoOwnership<'a> {
    pub fn new(desired: &'a DesiredObject, input: &PlanInput<'a>) -> CoOwnership<'a> {
        CoOwnership { desired, live: &input.live.body, schema: input.kind.map(|kind| &kind.schema) }
    }

    /// Whether the diff drops a value of which another manager keeps all or a part.
    pub fn keeps_any_of(&self, diff: &FieldDiff) -> bool {
        diff.desired.is_none()
            && diff.cause == DiffCause::Edited
            && diff.effect == DiffEffect::Update
            && !ownership::is_in_atomic_value(self.live, &diff.live_path)
            && self.is_kept(&diff.live_path)
    }

    /// Marks the removals that do not happen because another manager keeps the value.
    pub fn mark_relinquished(&self, diffs: Vec<FieldDiff>) -> Vec<FieldDiff> {
        let mut marked = Vec::with_capacity(diffs.len());
        for diff in diffs {
            if self.keeps_any_of(&diff) {
                marked.extend(self.split(diff));
            } else {
                marked.push(diff);
            }
        }
        marked
    }

    /// Gives a diff for each part of the value, or a single one if all parts stay.
    fn split(&self, removal: FieldDiff) -> Vec<FieldDiff> {
        let mut parts = Vec::new();
        for (step, value) in removal.live.iter().flat_map(Json::children) {
            if self.is_item_key(&removal.live_path, &step) {
                continue;
            }
            let live_path = removal.live_path.child(step);
            let managers = ownership::managers(self.live, &live_path);
            if !managers.iter().any(|manager| self.is_own(manager)) {
                continue;
            }
            let part = FieldDiff { live_path, live: Some(value.clone()), ..removal.clone() };
            if self.is_kept(&part.live_path) {
                parts.extend(self.split(part));
            } else {
                parts.push(part);
            }
        }

        if parts.iter().all(|part| part.effect == DiffEffect::Relinquished) {
            return vec![FieldDiff { effect: DiffEffect::Relinquished, ..removal }];
        }
        parts
    }

    /// A declared property stays if another manager has set anything in it. A list's item or a
    /// map's entry stays only if another manager has set that very item or entry.
    fn is_kept(&self, path: &FieldPath) -> bool {
        let key = path.0.last().and_then(Step::as_key);
        let property = key.and_then(|key| self.parent_schema(path)?.property(key));
        let managers = match property {
            Some(_) => ownership::managers(self.live, path),
            None => ownership::direct_managers(self.live, path),
        };
        managers.iter().any(|manager| !self.is_own(manager))
    }

    /// The server tells a manager's updates from its applies, even if they have one name.
    fn is_own(&self, manager: &FieldManager) -> bool {
        match manager.operation {
            ManagerOperation::Apply => self.desired.is_own_manager(manager),
            ManagerOperation::Update => self.takes_over(manager),
        }
    }

    /// `kubectl_manifest` takes over all fields of a manager that has applied on the client side.
    ///
    /// Mirrors `migrateToSSAIfNecessary` in kubectl's `pkg/cmd/apply/apply.go`.
    fn takes_over(&self, manager: &FieldManager) -> bool {
        if self.desired.family != Family::Kubectl || manager.subresource.is_some() {
            return false;
        }
        let annotation = FieldPath::from_dotted("metadata.annotations").key(LAST_APPLIED);
        ownership::managers(self.live, &annotation)
            .iter()
            .any(|owner| owner.operation == ManagerOperation::Update && owner.name == manager.name)
    }

    /// A list item that stays keeps the keys that identify it, whoever has set them.
    fn is_item_key(&self, item: &FieldPath, step: &Step) -> bool {
        let list = self.parent_schema(item);
        matches!((list, step), (Some(list), Step::Key(key)) if list.list_map_keys.contains(key))
    }

    fn parent_schema(&self, path: &FieldPath) -> Option<&Schema> {
        self.schema?.at(&path.parent()?)
    }
}
