//! When apply deletes an object to create it again.

use kubetf_finding::{Action, Code, Command, Finding, ProposedFix};
use kubetf_kubernetes::{Catalog, FieldPath, Json, Live, ObjectRef};
use kubetf_provider::planned_change::{DiffEffect, FieldDiff, PlannedChange};
use kubetf_provider::{UNKNOWN_NAME, UncomparedField};

use super::Object;
use crate::state_index::StateMatch;

pub(crate) const NAME_IS_TAKEN: &str =
    "with `create_before_destroy`, apply fails to create the new object, whose name is taken";

impl Object {
    /// Whether apply replaces the object in the state, whatever its fields are in the cluster.
    pub(crate) fn is_replaced(&self) -> bool {
        let Some(in_state) = self.in_state() else { return false };
        in_state.state.tainted
            || self.instance().lifecycle.replace_trigger.is_some_and(|trigger| trigger.is_certain)
            || self.uncompared.iter().any(UncomparedField::surely_replaces)
            || self.changed_identity().is_some()
    }

    /// Whether a trigger may fire, or `force_new` is set and only the unknown state could tell an
    /// edit from drift.
    pub(crate) fn may_be_replaced(&self) -> bool {
        let has_trigger = self.instance().lifecycle.replace_trigger.is_some();
        match self.state_match {
            StateMatch::InState(_) => has_trigger,
            StateMatch::Unknown => has_trigger || self.desired.may_replace_on_any_edit(),
            _ => false,
        }
    }

    /// Whether the state has this very object, and only a changed field could still replace it.
    pub(super) fn keeps_its_identity(&self) -> bool {
        self.in_state().is_some() && !self.is_replaced() && self.live != Live::Absent
    }

    /// Whether apply updates the object in the state, or leaves it alone.
    pub(crate) fn stays_in_place(&self) -> bool {
        self.keeps_its_identity()
            && !self.planned_change.as_ref().is_some_and(PlannedChange::replaces)
            && self.replacing_edits().is_empty()
    }

    /// The edits that replace the object. They count only where the live object was not seen, since
    /// the comparison with that is more exact.
    pub(crate) fn replacing_edits(&self) -> Vec<&FieldDiff> {
        if self.live_object().is_some() || self.is_blocked_by_its_name() {
            return Vec::new();
        }
        self.edits.iter().filter(|edit| edit.effect == DiffEffect::Replace).collect()
    }

    /// Whether a replacement would be created under the same name while the object is still there.
    pub(crate) fn is_blocked_by_its_name(&self) -> bool {
        let lifecycle = &self.instance().lifecycle;
        lifecycle.create_before_destroy
            && !lifecycle.prevent_destroy
            && self.in_state().is_some()
            && !self.desired.adopts_existing_object()
            && self.prepared.object.at_dotted("metadata.name").and_then(Json::as_str).is_some()
    }

    /// The field that makes this another object than the one in the state, and its value there.
    pub(crate) fn changed_identity(&self) -> Option<(FieldPath, Json)> {
        let in_state = self.in_state()?;
        let before = in_state.object_ref.as_ref()?;
        let name = match &self.object_ref {
            Some(now) => now.name.as_str(),
            None => self.prepared.object.at_dotted("metadata.name")?.as_str()?,
        };
        let now = self.object_ref.as_ref();
        let (field, value) =
            if name != before.name && before.name != UNKNOWN_NAME && !name.is_empty() {
                ("metadata.name", before.name.clone())
            } else if now?.gvk.kind != before.gvk.kind {
                ("kind", before.gvk.kind.clone())
            } else if now?.gvk != before.gvk && self.desired.is_replaced_by_new_version() {
                ("apiVersion", before.gvk.api_version())
            } else if now?.gvk.group == before.gvk.group && in_state.is_in_another_namespace(now?) {
                ("metadata.namespace", before.namespace.clone().unwrap_or_else(|| "default".into()))
            } else {
                return None;
            };

        let path = FieldPath::from_dotted(field);
        if self.desired.ignores_changes(&path) {
            return None;
        }
        Some((path, Json::String(value)))
    }

    /// The object in the state, if apply deletes it to make way for one with another identity.
    pub(crate) fn deleted_former_ref(&self) -> Option<ObjectRef> {
        let in_state = self.in_state()?;
        let is_kept = in_state.is(self.object_ref.as_ref()?)
            || self.instance().lifecycle.forgets
            || !kubetf_provider::deletes(&self.address().resource_type, &in_state.state);
        if is_kept || *self.live_before_apply() == Live::Absent {
            return None;
        }
        match &self.former {
            Some(former) => Some(former.object_ref.clone()),
            None => in_state.in_cluster(Catalog::builtin()),
        }
    }

    /// Gives `data-loss` where the replaced object holds data, and else `pending-replace`.
    pub(crate) fn replacement_finding(&self, path: Option<&FieldPath>, cause: &str) -> Finding {
        let kind = self.replaced_gvk().map_or("object", |gvk| &gvk.kind);
        let kind = if self.is_release() { "release" } else { kind };
        let (code, mut message) = match self.lost_on_replacement() {
            Some(loss) if loss.is_certain => (
                Code::DataLoss,
                format!(
                    "{cause}, so apply would delete the live {kind}, and {}, to create a new one",
                    loss.what
                ),
            ),
            _ => (Code::PendingReplace, format!("{cause}, so apply would replace the {kind}")),
        };
        if self.instance().lifecycle.prevent_destroy {
            message += "; for now, `prevent_destroy` fails the plan";
        }
        match path {
            Some(path) => self.finding_at(code, path, message),
            None => self.finding(code, message),
        }
    }

    pub(crate) fn plan_replacement_fix(&self) -> ProposedFix {
        let mut title = format!("Plan a replacement, which deletes {}", self.label());
        if let Some(loss) = self.lost_on_replacement() {
            let doubt = if loss.is_certain { "" } else { "perhaps " };
            title += &format!(", and {doubt}{}", loss.what);
        }
        ProposedFix::new(title, Action::Run(Command::PlanReplacement))
    }
}
