//! The request that apply would send for an object, to be tried as a dry run.

use std::hash::{DefaultHasher, Hash, Hasher};

use kubetf_kubernetes::snapshot::DryRunRequest;
use kubetf_kubernetes::{Json, Live};

use super::Object;

impl Object {
    /// Gives `None` where apply sends nothing, may replace the object, or needs an unknown value.
    pub(crate) fn dry_run_request(&self) -> Option<DryRunRequest> {
        let is_unsent = self.desired.rendered().is_some_and(|rendered| !rendered.is_sent);
        if !self.schema.is_served || self.is_release() || is_unsent {
            return None;
        }
        let (verb, field_manager, body) = if self.live == Live::Absent && self.is_whole() {
            let body = self.prepared.object.without_nulls();
            (self.desired.create_verb(), self.desired.field_manager(), body)
        } else {
            let update = self.update_in_place()?.planned.request.clone()?;
            if self.may_be_replaced() {
                return None;
            }
            (update.verb, update.field_manager, update.body)
        };
        if !self.prepared.object.is_known() || !body.is_known() {
            return None;
        }

        let target = self.object_ref.clone()?;
        let mut hasher = DefaultHasher::new();
        (&target, verb, &field_manager, &body).hash(&mut hasher);
        if let Some(live) = self.live_object() {
            hash_without_status(&live.body, &mut hasher);
        }
        Some(DryRunRequest { id: hasher.finish(), target, verb, field_manager, body })
    }
}

/// A controller's update of the status must not cause another dry run.
fn hash_without_status(live: &Json, hasher: &mut DefaultHasher) {
    for (key, value) in live.entries() {
        match key.as_str() {
            "status" => {}
            "metadata" => {
                for (name, member) in value.entries() {
                    if name != "resourceVersion" && name != "managedFields" {
                        member.hash(hasher);
                    }
                }
            }
            _ => value.hash(hasher),
        }
    }
}
