//! The object as a whole, before and after apply.

use kubetf_kubernetes::{Json, Live, stored_form};
use kubetf_provider::helm::Applied;
use kubetf_provider::planned_change::apply_diffs;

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
}
