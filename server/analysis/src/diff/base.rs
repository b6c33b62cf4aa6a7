//! Compares the desired objects with those of the base, and says what apply would do about each
//! difference if the base were applied.

use std::collections::BTreeMap;

use kubetf_hcl::Address;
use kubetf_kubernetes::{FieldPath, Json, ObjectRef};
use kubetf_provider::helm::Release;
use kubetf_provider::planned_change::DiffEffect;
use kubetf_provider::refresh::PlanAction;
use rustc_hash::FxHashMap;

use super::fields::{self, FieldChange};
use super::{Diff, Outcome, yaml_lines};
use crate::analyser::Analysis;
use crate::base::{Base, ComparedObject, ComparedRelease, foreign_calls};
use crate::checked_object::CheckedObject;
use crate::context::RootContext;
use crate::object::scales_claims_away;
use crate::state_index::{StateMatch, StateObject, is_forgotten, orphan_reason};

/// Gives an empty diff for an analysis that has no base.
pub fn against_base(analysis: &Analysis) -> Diff {
    let Some(base) = analysis.input.base.as_deref() else { return Diff::default() };
    let mut comparison = BaseDiffBuilder {
        analysis,
        base,
        unpaired: BTreeMap::from_iter(base.objects.iter().enumerate()),
        by_key: base.objects.iter().enumerate().map(|(at, old)| (Key::of(old), at)).collect(),
        diff: Diff::default(),
    };
    let unrendered = comparison.set_aside_unrendered();
    for object in &analysis.objects {
        if object.desired.rendered().is_none() || !unrendered.contains(&object.address()) {
            comparison.compare(object);
        }
    }
    comparison.add_removals();
    comparison.add_gaps();
    comparison.diff
}

/// Terraform never sees a unit that has left the repository, so its objects go only if someone
/// destroys it.
pub fn of_removed_unit(base: &Base) -> Diff {
    let mut diff = Diff::default();
    for old in base.objects.iter().filter(|old| !old.is_kept) {
        let mut summary = format!("{} is deleted if its removed unit is destroyed", old.label);
        summary.extend(old.data.map(|data| format!(", and {data}")));
        let outcome = if old.data.is_some() { Outcome::MayLoseData } else { Outcome::Deleted };
        diff.add(outcome, &old.address, &summary, String::new());
    }
    diff
}

/// Tells an object from the others of its revision.
#[derive(PartialEq, Eq, Hash)]
struct Key {
    address: Address,
    /// The kind, the namespace and the name of a rendered object.
    identity: Option<[String; 3]>,
}

impl Key {
    fn of(object: &ComparedObject) -> Key {
        let text = |path| object.body.at_dotted(path).map(Json::to_string).unwrap_or_default();
        let identity = ["kind", "metadata.namespace", "metadata.name"].map(text);
        Key { address: object.address.clone(), identity: object.is_rendered.then_some(identity) }
    }
}

struct BaseDiffBuilder<'a> {
    analysis: &'a Analysis,
    base: &'a Base,
    /// The objects of the base that have no counterpart yet, by their positions.
    unpaired: BTreeMap<usize, &'a ComparedObject>,
    by_key: FxHashMap<Key, usize>,
    diff: Diff,
}

impl<'a> BaseDiffBuilder<'a> {
    /// Lists the releases whose objects cannot or need not be compared, and takes those of the base
    /// out of the comparison.
    fn set_aside_unrendered(&mut self) -> Vec<&'a Address> {
        let mut addresses = Vec::new();
        for release in &self.analysis.releases {
            let former = self.former_address(
                &release.instance().address,
                release_object(self.analysis, release),
            );
            let (old, new) = (self.base.releases.get(former), ComparedRelease::of(release));
            let why =
                new.why_not_rendered.as_ref().or(old.and_then(|old| old.why_not_rendered.as_ref()));
            if why.is_none() && release.next.objects().is_some() {
                continue;
            }

            addresses.push(&release.instance().address);
            let count_before = self.unpaired.len();
            self.unpaired.retain(|_, old| !old.is_rendered || old.address != *former);
            let digest = |side: &ComparedRelease| side.chart.as_ref().map(|chart| *chart.digest());
            let is_changed = old.is_none_or(|old| digest(old) != digest(&new))
                || self.has_new_arguments(release, former);
            match why {
                Some(why) if is_changed => {
                    let summary = format!("the objects of its chart are not compared: {why}");
                    self.diff.add(
                        Outcome::NotCompared,
                        &release.instance().address,
                        &summary,
                        String::new(),
                    );
                }
                _ => self.diff.same += count_before - self.unpaired.len(),
            }
        }
        addresses
    }

    fn has_new_arguments(&self, release: &Release, former: &Address) -> bool {
        let old = self.by_key.get(&Key { address: former.clone(), identity: None });
        old.zip(release_object(self.analysis, release)).is_none_or(|(old, new)| {
            new.edited_setting.is_some()
                || !self.base.objects[*old]
                    .body
                    .equals(&ComparedObject::of(self.analysis, new).body)
        })
    }

    /// `owner` is the resource's own object, which for a chart's objects is the release.
    fn former_address(
        &self,
        address: &'a Address,
        owner: Option<&'a CheckedObject>,
    ) -> &'a Address {
        let address = owner.and_then(|owner| owner.renamed_from()).unwrap_or(address);
        self.analysis.former_address(address)
    }

    fn take_counterpart(
        &mut self,
        object: &'a CheckedObject,
        new: &ComparedObject,
    ) -> Option<&'a ComparedObject> {
        let owner = match object.desired.rendered() {
            Some(_) => release_object(self.analysis, self.analysis.release_of(object)?),
            None => Some(object),
        };
        let address = self.former_address(object.address(), owner).clone();
        let position = self.by_key.get(&Key { address, ..Key::of(new) }).copied().or_else(|| {
            let name =
                new.object_ref.as_ref().filter(|_| object.state_match == StateMatch::Imported)?;
            let mut unpaired = self.unpaired.iter();
            let same = unpaired
                .find(|(_, old)| old.object_ref.as_ref().is_some_and(|old| is_same(old, name)));
            same.map(|(position, _)| *position)
        });
        self.unpaired.remove(&position?)
    }

    fn compare(&mut self, object: &'a CheckedObject) {
        let new = ComparedObject::of(self.analysis, object);
        self.diff.partly_known += usize::from(!new.unknown.is_empty());
        let Some(old) = self.take_counterpart(object, &new) else {
            let verb =
                if object.state_match == StateMatch::Imported { "imported" } else { "added" };
            let tense = if new.exists_for_certain { "is" } else { "may be" };
            let summary = format!("{} {tense} {verb}", new.label);
            return self.diff.add(
                Outcome::Added,
                &new.address,
                &summary,
                yaml_lines('+', &new.shown),
            );
        };

        let mut changes = fields::changes(&old.body, &new.body);
        if let Some(rendered) = object.desired.rendered() {
            // Two renders have other random values.
            changes.retain(|change| !rendered.trace(change.path()).inputs.random);
        }
        let Some((outcome, summary)) = self.outcome(object, old, &new, !changes.is_empty()) else {
            self.diff.same += 1;
            return;
        };
        let lines = changes
            .iter()
            .map(|change| change.lines(old, &new, object, note(object, old, &new, change)));
        self.diff.add(outcome, &new.address, &format!("{} {summary}", old.label), lines.collect());
    }

    /// Gives `None` if the change does nothing to the object.
    fn outcome(
        &self,
        object: &CheckedObject,
        old: &ComparedObject,
        new: &ComparedObject,
        has_changes: bool,
    ) -> Option<(Outcome, String)> {
        let is_reinstalled = object.desired.rendered().is_some_and(|own| own.is_reinstalled)
            || old.is_rendered && old.address != *self.analysis.former_address(&new.address);
        let is_triggered =
            object.instance().lifecycle.replace_trigger.is_some_and(|it| it.is_certain);
        let how = if object.renamed_from().is_some() {
            format!("is replaced, as no `moved` block takes it from `{}`", old.address)
        } else if is_reinstalled && !old.is_kept {
            "is replaced with its release".to_owned()
        } else if object.change == PlanAction::Replace
            && (has_changes || is_triggered || object.edited_setting.is_some())
        {
            "is replaced".to_owned()
        } else {
            return update(object, old, new, has_changes);
        };

        let lost = match object.lost_on_replacement() {
            Some(loss) => Some((loss.what, loss.is_certain)),
            None if object.in_state().is_none() => old.data.map(|data| (data.to_owned(), true)),
            None => None,
        };
        Some(match lost {
            Some((data, true)) => (Outcome::LosesData, format!("{how}, and loses {data}")),
            Some((data, false)) => (Outcome::MayLoseData, format!("{how}, and may lose {data}")),
            None => (Outcome::Replaced, how),
        })
    }

    fn add_removals(&mut self) {
        let cx = RootContext::new(&self.analysis.facts);
        let evaluation = cx.evaluation();
        let in_state: FxHashMap<&Address, &StateObject> = match cx.state() {
            Ok(state) if !self.unpaired.is_empty() => {
                let objects = state.objects.iter().map(AsRef::as_ref);
                objects.map(|it| (self.analysis.former_address(&it.address), it)).collect()
            }
            _ => FxHashMap::default(),
        };

        for old in std::mem::take(&mut self.unpaired).into_values() {
            let in_state = in_state.get(&old.address);
            let address = in_state.map_or(&old.address, |in_state| &in_state.address);
            let has_release = old.is_rendered && cx.release(address).is_some();
            let is_forgotten = in_state.is_some_and(|it| is_forgotten(evaluation, it));
            let is_certain = (has_release || orphan_reason(evaluation, address).is_some())
                && old.exists_for_certain
                && !cx.has_syntax_errors();

            let (outcome, summary) = match (is_certain, old.data) {
                _ if old.is_kept || is_forgotten && !has_release => {
                    (Outcome::Abandoned, "is no longer managed, and stays in the cluster".into())
                }
                (true, Some(data)) => (Outcome::LosesData, format!("is deleted, and {data}")),
                (false, Some(data)) => {
                    (Outcome::MayLoseData, format!("may be deleted, and {data}"))
                }
                (true, None) => (Outcome::Deleted, "is deleted".into()),
                (false, None) => (Outcome::Deleted, "may be deleted".into()),
            };
            self.diff.add(
                outcome,
                &old.address,
                &format!("{} {summary}", old.label),
                String::new(),
            );
        }
    }

    fn add_gaps(&mut self) {
        if self.base.has_syntax_errors {
            let why = "the base has a syntax error, so its objects may be shown as added";
            self.diff.add_gap(1, why.to_owned());
        }
        let now = foreign_calls(&self.analysis.input.evaluation);
        for (address, old) in &self.base.foreign_calls {
            let why = match now.get(address) {
                Some(new) if new == old => continue,
                Some(_) if old.is_read => {
                    "it has another source or version, and only one is downloaded"
                }
                Some(_) => "its call has changed, and it is not downloaded",
                None if old.is_read => continue,
                None => "it is removed, and it is not downloaded",
            };
            self.diff.add_gap(1, format!("{address}: is not compared: {why}"));
        }
        for (address, new) in &now {
            if !new.is_read && !self.base.foreign_calls.contains_key(address) {
                let why = "it is added, and it is not downloaded";
                self.diff.add_gap(1, format!("{address}: is not compared: {why}"));
            }
        }
    }
}

fn update(
    object: &CheckedObject,
    old: &ComparedObject,
    new: &ComparedObject,
    has_changes: bool,
) -> Option<(Outcome, String)> {
    let is_stateful_set = object.gvk().is_some_and(|gvk| gvk.is("apps", "StatefulSet"));
    if is_stateful_set && object.is_whole() && scales_claims_away(&old.body, &new.body) {
        return Some((
            Outcome::LosesData,
            "is scaled down, and loses the claims of its pods".into(),
        ));
    }
    if has_changes && !object.forbidden_changes().is_empty() {
        return Some((Outcome::Fails, "is changed, and apply fails".into()));
    }
    let summary = match object.edited_setting {
        _ if has_changes => "is changed".to_owned(),
        // Another chart may give the same values.
        Some(setting) if object.is_release() && ["chart", "repository"].contains(&setting.name) => {
            format!("has another `{}`", setting.name)
        }
        _ if old.exists_for_certain != new.exists_for_certain => {
            "has another `count` or `for_each`, which is unknown on one side".to_owned()
        }
        _ => return None,
    };
    Some((Outcome::Changed, summary))
}

/// What follows the path of a changed field.
fn note(
    object: &CheckedObject,
    old: &ComparedObject,
    new: &ComparedObject,
    change: &FieldChange,
) -> &'static str {
    let path = change.path();
    let overlaps = |other: &FieldPath| other.overlaps(path);
    let mut edits = object.edits.iter().filter(|edit| overlaps(&edit.path));
    if edits.clone().any(|edit| edit.effect == DiffEffect::Replace)
        || object.changed_identity().is_some_and(|(identity, _)| overlaps(&identity))
    {
        "; replaces the object"
    } else if object.forbidden_changes().iter().any(|(changed, _)| overlaps(changed)) {
        "; cannot change in place"
    } else if old.unknown.contains(path) && new.unknown.contains(path) {
        "; its expression has changed"
    } else if edits.next().is_none()
        && !object.instance().lifecycle.ignore_changes.is_empty()
        && object.desired.leaves_to_cluster(path)
        && object.stays_in_place()
    {
        "; `ignore_changes` keeps it out of the plan"
    } else {
        ""
    }
}

fn release_object<'a>(analysis: &'a Analysis, release: &Release) -> Option<&'a CheckedObject> {
    let mut objects = analysis.objects.iter().map(AsRef::as_ref);
    objects.find(|object| object.is_release() && *object.address() == release.instance().address)
}

fn is_same(a: &ObjectRef, b: &ObjectRef) -> bool {
    a.gvk.is(&b.gvk.group, &b.gvk.kind) && (&a.namespace, &a.name) == (&b.namespace, &b.name)
}
