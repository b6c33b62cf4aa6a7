//! What apply would do to each field that differs from the live object:
//! `immutable-field`, `ssa-conflict`, `drift`, `perpetual-diff`, `data-loss` and `pending-change`.

use kubetf_kubernetes::ownership::{self, Conflict, FieldManager};
use kubetf_kubernetes::snapshot::RequestVerb;
use kubetf_kubernetes::{ApiResource, FieldPath, Json, immutable};
use kubetf_provider::planned_change::{DiffCause, DiffEffect, FieldDiff, PlannedChange};
use kubetf_provider::{Family, manifest};

use super::replacement::{self, may_be_replaced};
use super::{edits, stored_data};
use crate::finding::{Code, Finding};
use crate::object::Object;
use crate::proposed_fix::{Action, ProposedFix};
use crate::state_index::StateMatch;

pub(super) fn check(object: &Object, edits: &[FieldDiff], findings: &mut Vec<Finding>) {
    let is_misspelt = findings.iter().any(|finding| finding.code == Code::UnknownField);
    let is_meant = |change: &&FieldDiff| is_meant(change, is_misspelt);
    if let (Some(forecast), Some(live), Some(kind)) =
        (&object.planned_change, object.live_object(), &object.api_resource)
    {
        let update = Update { object, kind, forecast, live: &live.body };
        if forecast.replaces() {
            let replacing =
                forecast.diffs.iter().filter(|difference| difference.effect == DiffEffect::Replace);
            add_new(findings, replacing.filter_map(|difference| update.replacement(difference)));
            return;
        }
        add_new(findings, update.forbidden());
        add_new(findings, update.conflicts());
        add_new(findings, update.scale_down());
        add_new(
            findings,
            forecast
                .diffs
                .iter()
                .filter(is_meant)
                .filter_map(|difference| update.change(difference)),
        );
    }
    edits::check(object, edits, is_misspelt, findings);
}

/// The field that a misspelt key was meant to be is not being removed on purpose.
pub(super) fn is_meant(change: &FieldDiff, is_misspelt: bool) -> bool {
    !(is_misspelt && change.desired.is_none() && change.cause == DiffCause::Edited)
}

pub(super) fn scaled_down(object: &Object, change: &FieldDiff) -> Finding {
    let message = format!(
        "apply would scale the StatefulSet down through `{}`, and its retention policy then deletes the claims of the \
         pods that go",
        change.path
    );
    object.finding_at(Code::DataLoss, &change.path, message)
}

/// One cause gives one finding, and the gravest comes first.
pub(super) fn add_new(findings: &mut Vec<Finding>, candidates: impl IntoIterator<Item = Finding>) {
    let earlier = findings.len();
    for candidate in candidates {
        let covers =
            |other: &Finding| other.severity >= candidate.severity && other.overlaps(&candidate);
        if !findings[..earlier].iter().any(covers) {
            findings.push(candidate);
        }
    }
}

/// Whether the managers of the live object suggest that the resource made it. A manager that loses
/// its last field leaves the list, so in a small object only those who edited it may remain.
pub(super) fn seems_applied(object: &Object, live: &Json) -> bool {
    const EDITS: [&str; 6] = ["annotate", "edit", "label", "patch", "rollout", "set"];
    let managers = ownership::managers(live, &FieldPath::default());
    let is_edit = |manager: &FieldManager| {
        manager.name.strip_prefix("kubectl-").is_some_and(|verb| EDITS.contains(&verb))
    };
    is_written_by_it(object, &managers)
        || managers.iter().any(is_edit)
            && managers.iter().all(|it| is_edit(it) || it.subresource.is_some())
}

/// Whether one of the managers is the resource itself.
fn is_written_by_it(object: &Object, managers: &[FieldManager]) -> bool {
    let name = kubetf_provider::field_manager(&object.desired);
    managers.iter().any(|manager| manager.name == name && manager.subresource.is_none())
}

struct Update<'a> {
    object: &'a Object,
    kind: &'a ApiResource,
    forecast: &'a PlannedChange,
    live: &'a Json,
}

impl Update<'_> {
    fn forbidden(&self) -> Vec<Finding> {
        if may_be_replaced(self.object) {
            return Vec::new();
        }
        let changes = self.forecast.diffs.iter().filter(|change| {
            change.cause != DiffCause::Normalized && change.effect != DiffEffect::NotRemovable
        });
        let mut changes = changes.peekable();
        let Some(after) = changes.peek().map(|_| self.forecast.applied_to(self.live)) else {
            return Vec::new();
        };
        let mut found: Vec<(FieldPath, Finding)> = Vec::new();
        for change in changes {
            let Some(forbidden) =
                immutable::check_update(self.live, &after, self.kind, &change.live_path)
            else {
                continue;
            };
            let outcome = match change.effect {
                DiffEffect::NeverSent => {
                    "apply reports success without sending it, and every plan shows it again"
                }
                _ => "plan shows an update, and apply fails",
            };
            let message = format!(
                "`{}` {}, and {}; {outcome}",
                change.live_path,
                self.state_of(change),
                forbidden.reason
            );

            let finding = self.object.finding_at(Code::ImmutableField, &change.path, message);
            let is_repeat = found
                .iter()
                .any(|(field, other)| *field == forbidden.field && other.span == finding.span);
            if !is_repeat {
                found.push((
                    forbidden.field,
                    finding
                        .with_fixes(self.take_live(change))
                        .with_fixes([ProposedFix::replace(self.object)]),
                ));
            }
        }
        found.into_iter().map(|(_, finding)| finding).collect()
    }

    fn scale_down(&self) -> Option<Finding> {
        let change = stored_data::scale_down(self.object, &self.forecast.diffs)?;
        let finding = scaled_down(self.object, change).with_fixes(self.take_live(change));
        Some(finding.with_fixes(self.ignore(&change.path)).with_fixes([ProposedFix::plan()]))
    }

    fn conflicts(&self) -> Vec<Finding> {
        let request = self
            .forecast
            .request
            .as_ref()
            .filter(|request| request.verb == RequestVerb::Apply && !request.force);
        let conflicts = request.map(|request| {
            ownership::conflicts(self.live, &request.body, &request.field_manager, self.kind)
        });
        conflicts.iter().flatten().map(|conflict| self.conflict(conflict)).collect()
    }

    fn conflict(&self, conflict: &Conflict) -> Finding {
        let (object, path, owner) = (self.object, &conflict.path, &conflict.manager);
        let value = conflict
            .live
            .as_ref()
            .map_or_else(|| "unset".to_owned(), |live| object.show(path, live));
        let message = format!(
            "`{path}` is {value} in the cluster, set by {owner}: apply would fail on a conflict"
        );
        let is_written = object.desired.locate(path).is_exact;
        let take = conflict.live.clone().filter(|live| is_written && !object.hides(path, live));
        let take = take.map(|live| ProposedFix::take_live(path.clone(), live));
        let remove = ProposedFix::new(
            format!("Drop `{path}`, leaving it to {}", owner.name),
            Action::RemoveField(path.clone()),
        );
        let force = ProposedFix::new(
            format!("Force conflicts, taking the field from {}", owner.name),
            Action::ForceConflicts,
        );
        let yielding = is_written.then(|| self.ignore(path).into_iter().chain([remove]));
        object
            .finding_at(Code::SsaConflict, path, message)
            .with_fixes(take)
            .with_fixes(yielding.into_iter().flatten())
            .with_fixes([force])
    }

    fn change(&self, change: &FieldDiff) -> Option<Finding> {
        let (object, path, field) = (self.object, &change.path, &change.live_path);
        let effect = if may_be_replaced(object) { DiffEffect::Update } else { change.effect };
        let (message, remedies) = match (effect, change.cause) {
            (_, DiffCause::Normalized) => {
                let stored = change
                    .live
                    .as_ref()
                    .map_or_else(|| "nothing".to_owned(), |live| object.show(path, live));
                let respell =
                    self.take_live(change).map(|remedy| ProposedFix { safe: true, ..remedy });
                (
                    format!(
                        "the server stores {stored} for `{field}`, so every plan shows an update"
                    ),
                    Vec::from_iter(respell),
                )
            }
            (DiffEffect::NeverSent, _) => (
                format!(
                    "`{field}` {}, and the provider never sends a change to it: every plan shows it again",
                    self.state_of(change)
                ),
                self.take_live(change).into_iter().collect(),
            ),
            (DiffEffect::PatchFails, _) => (
                format!(
                    "`{field}` is empty in the cluster, and the provider's patch needs a list to add to, so every apply fails: add one item with kubectl, or replace the object"
                ),
                vec![ProposedFix::replace(object)],
            ),
            (DiffEffect::PlanFails, _) => (
                format!(
                    "`{field}` {}{}, which gives a free-form value under `computed_fields` another shape: plan fails \
                     with \"Failed to update proposed state from prior state\"",
                    self.state_of(change),
                    self.credit(change)
                ),
                self.take_live(change).into_iter().collect(),
            ),
            (DiffEffect::MergeKeyCollision, _) => (
                format!(
                    "a client-side apply takes `{path}` for the live item that it resembles, and keeps only one of the two: set `server_side_apply = true`"
                ),
                vec![ProposedFix::new(
                    "Add `server_side_apply`",
                    Action::InsertAt(object.header(), "server_side_apply".into(), Json::Bool(true)),
                )],
            ),
            (DiffEffect::NotRemovable, _) => (
                format!(
                    "`{field}` is only in the cluster{}: apply cannot remove it, and fails with \"inconsistent result after apply\"",
                    self.credit(change)
                ),
                self.take_live(change).into_iter().chain(self.ignore(path)).collect(),
            ),
            _ if self.is_drift(change) => return Some(self.drift(change, "")),
            (_, DiffCause::Unknown) => return None,
            _ => return Some(pending(object, change)),
        };
        Some(object.finding_at(Code::PerpetualDiff, path, message).with_fixes(remedies))
    }

    fn replacement(&self, change: &FieldDiff) -> Option<Finding> {
        let cause =
            format!("`{}` {} and cannot change in place", change.live_path, self.state_of(change));
        if replacement::is_blocked_by_its_name(self.object) {
            let message = format!("{cause}; {}", replacement::NAME_IS_TAKEN);
            return Some(
                self.object
                    .finding_at(Code::ImmutableField, &change.path, message)
                    .with_fixes(self.take_live(change)),
            );
        }
        let finding = replacement::finding(self.object, Some(&change.path), &cause);
        match finding.code {
            Code::DataLoss => {
                Some(finding.with_fixes(self.take_live(change)).with_fixes([ProposedFix::plan()]))
            }
            _ if self.is_drift(change) => Some(self.drift(change, ", by replacing the object")),
            _ => (self.object.state_match != StateMatch::Unknown)
                .then(|| finding.with_fixes([ProposedFix::plan()])),
        }
    }

    fn is_drift(&self, change: &FieldDiff) -> bool {
        let is_new_here =
            !matches!(self.object.state_match, StateMatch::InState(_) | StateMatch::Unknown);
        match change.cause {
            _ if is_new_here => false,
            DiffCause::Drifted => true,
            DiffCause::Unknown => {
                change.live.is_some()
                    && self.other_manager(change).is_some()
                    && (self.object.state.is_some() || seems_applied(self.object, self.live))
            }
            DiffCause::Edited | DiffCause::Normalized => false,
        }
    }

    fn drift(&self, change: &FieldDiff, means: &str) -> Finding {
        let undoing = match &change.desired {
            Some(desired) if change.live.is_some() => {
                format!("change it back to {}", self.object.show(&change.path, desired))
            }
            Some(_) => "put it back".to_owned(),
            None => "remove it".to_owned(),
        };
        let (field, state, credit) =
            (&change.live_path, self.state_of(change), self.credit(change));
        let outcome = match manifest::ignores_its_object(&self.object.desired) {
            true => {
                "as `ignore_changes` covers `object`, plan fails with \"invalid plan\"".to_owned()
            }
            false => format!("apply would {undoing}{means}"),
        };
        let message = format!("`{field}` {state}{credit}; {outcome}");
        let finding = self.object.finding_at(Code::Drift, &change.path, message);
        finding
            .with_fixes(self.take_live(change))
            .with_fixes(self.ignore(&change.path))
            .with_fixes([ProposedFix::plan()])
    }

    fn state_of(&self, change: &FieldDiff) -> String {
        match &change.live {
            Some(live) => format!("is {} in the cluster", show_live(self.object, change, live)),
            None => "is not in the cluster".to_owned(),
        }
    }

    /// The manager that wrote the field last, unless that was the resource itself.
    fn other_manager(&self, change: &FieldDiff) -> Option<FieldManager> {
        let mut managers = ownership::managers(self.live, &change.live_path).into_iter();
        managers.find(|manager| !is_written_by_it(self.object, std::slice::from_ref(manager)))
    }

    fn credit(&self, change: &FieldDiff) -> String {
        let manager = change.live.as_ref().and_then(|_| self.other_manager(change));
        manager.map(|manager| format!(", set by {manager}")).unwrap_or_default()
    }

    fn take_live(&self, change: &FieldDiff) -> Option<ProposedFix> {
        let Some(live) = change.live.clone() else {
            return Some(ProposedFix::new(
                format!("Remove `{}`, as in the cluster", change.path),
                Action::RemoveField(change.path.clone()),
            ));
        };
        let is_extra_item = change.path.0.len() < change.live_path.0.len();
        let path = match is_extra_item {
            true => change.path.index(
                self.object.prepared.object.at(&change.path).map_or(0, |list| list.items().len()),
            ),
            false => change.path.clone(),
        };

        (!self.object.hides_live(change)).then(|| ProposedFix::take_live(path, live))
    }

    fn ignore(&self, path: &FieldPath) -> Option<ProposedFix> {
        if self.object.desired.family != Family::Manifest {
            return Some(ProposedFix::new(
                format!("Ignore changes to `{path}`"),
                Action::IgnoreChanges(path.clone()),
            ));
        }
        if manifest::cannot_be_computed(path, &self.object.prepared.object, self.live, self.kind) {
            return None;
        }
        Some(ProposedFix::compute(manifest::computed_fields_entry(path, Some(self.kind))))
    }
}

fn show_live(object: &Object, change: &FieldDiff, live: &Json) -> String {
    if object.hides_live(change) { "(sensitive)".to_owned() } else { live.to_short_string() }
}

pub(super) fn pending(object: &Object, change: &FieldDiff) -> Finding {
    let (path, field) = (&change.path, &change.live_path);
    let message = match (&change.desired, &change.live) {
        (Some(desired), Some(live)) => {
            format!(
                "apply would change `{path}` from {} to {}",
                show_live(object, change, live),
                object.show(path, desired)
            )
        }
        (Some(desired), None) => {
            format!("apply would set `{path}` to {}", object.show(path, desired))
        }
        (None, _) => format!("apply would remove `{field}`"),
    };
    object.finding_at(Code::PendingChange, path, message).with_fixes([ProposedFix::plan()])
}
