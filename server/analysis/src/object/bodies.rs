//! The object as a whole, before and after apply.

use kubetf_kubernetes::immutable::{self, ForbiddenUpdate};
use kubetf_kubernetes::{FieldPath, Json, Live, LiveObject, stored_form};
use kubetf_provider::PlanInput;
use kubetf_provider::helm::Applied;
use kubetf_provider::planned_change::{FieldDiff, apply_diffs};

use super::Object;

impl Object {
    /// What the resource manages today: the live object, or else what was last applied. That may be
    /// an object of another name.
    pub(crate) fn body_before_apply(&self) -> Option<Json> {
        let is_managed = self.in_state().is_some() || self.planned_change.is_some();
        match self.live_before_apply() {
            Live::Absent => return None,
            Live::Present(live) if is_managed || self.was_applied() => {
                // With no catalog, the former object was not looked up.
                if self.former.is_some() || self.changed_identity().is_none() {
                    return Some(live.body.clone());
                }
            }
            Live::Present(_) | Live::Unobserved(_) => {}
        }

        let applied = match self.desired.rendered().map(|rendered| &rendered.applied) {
            Some(Applied::Yes(applied)) => applied.body.clone(),
            Some(Applied::No | Applied::Unknown) => return None,
            None => {
                let (resource_type, state) = (&self.address().resource_type, self.state.as_ref()?);
                kubetf_provider::applied_configuration(resource_type, state)
                    .or_else(|| kubetf_provider::body_in_state(resource_type, state))?
            }
        };
        // The paths of the edits lead into the stored form, which only a Secret has other keys in.
        Some(match &self.api_resource {
            Some(kind) if applied.get("stringData").is_some() => {
                stored_form::normalize(&applied, kind)
            }
            _ => applied,
        })
    }

    /// What an update in place makes of [`Self::body_before_apply`]. Gives `None` where apply makes
    /// the object from its configuration alone.
    pub(crate) fn body_after_update(&self, before: &Json) -> Option<Json> {
        if let Some(rendered) = self.desired.rendered()
            && !rendered.is_sent
        {
            return Some(before.clone());
        }
        let diffs = match &self.planned_change {
            Some(planned) if !planned.replaces() => &planned.diffs,
            None if self.stays_in_place() && self.live_object().is_none() => &self.edits,
            _ => return None,
        };
        Some(apply_diffs(diffs, before))
    }

    /// Lists the edited fields that the API server does not let change, judged without the live
    /// object. A field that was unset may have had the new value by default, so it does not count.
    pub(crate) fn forbidden_changes(&self) -> Vec<(FieldPath, ForbiddenUpdate)> {
        let is_upgraded =
            self.desired.rendered().is_some_and(|it| it.is_sent && !it.is_reinstalled);
        let is_edited = self.stays_in_place() && !self.may_be_replaced() && !self.edits.is_empty();
        let (Some(kind), true) = (self.api_resource.as_deref(), is_upgraded || is_edited) else {
            return Vec::new();
        };
        let Some(mut before) = self.body_before_apply() else { return Vec::new() };

        let mut diffs = self.edits.clone();
        if is_upgraded {
            let live = LiveObject { body: stored_form::normalize(&before, kind) };
            let input = PlanInput {
                kind: Some(kind),
                live: &live,
                state: None,
                adopts: false,
                provider: None,
            };
            diffs = self.desired.plan(&self.prepared, &input).diffs;
            before = live.body;
        }
        // A claim that is in use is bound, and can then grow.
        let phase = FieldPath::from_dotted("status.phase");
        let before = before.with_field(&phase.0, Some("Bound".into()));
        let after = apply_diffs(&diffs, &before);

        let selector = FieldPath::from_dotted("spec.selector");
        diffs.retain(|diff| {
            diff.live.is_some() && diff.desired.is_some() || diff.path.starts_with(&selector)
        });
        let check = |diff: FieldDiff| {
            Some((diff.path, immutable::check_update(&before, &after, kind, &diff.live_path)?))
        };
        diffs.into_iter().filter_map(check).collect()
    }
}
