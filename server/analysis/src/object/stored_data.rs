//! What is lost when apply deletes an object, or scales it down.

use std::ops::Range;

use kubetf_kubernetes::ownership::{self, FieldManager};
use kubetf_kubernetes::stored_data::{deletes_claims, lost_with_object};
use kubetf_kubernetes::{FieldPath, Gvk, Json, Live, stored_form};
use kubetf_provider::helm;
use kubetf_provider::planned_change::{DiffEffect, FieldDiff, PlannedChange};
use kubetf_provider::{DEFAULT_FIELD_MANAGERS, InstanceState};
use smol_str::SmolStr;

use super::Object;
use crate::state_index::StateObject;

const RELEASE_DATA: &str = "whatever data its objects hold";
const SECRET_DATA: &str = "the data in it that the configuration does not have";

pub(crate) struct Loss {
    /// The words for a message, such as "everything in it".
    pub what: String,
    pub is_certain: bool,
}

/// What is lost when an object in the state leaves the configuration.
pub(crate) fn lost_on_deletion(object: &StateObject, live: &Live) -> Option<Loss> {
    let gvk = &object.object_ref.as_ref()?.gvk;
    if helm::is_release(gvk) {
        return lost_on_uninstall(live);
    }
    Some(Loss::certain(lost_with_state_object(object, gvk, live)?))
}

/// Only the installed release says which objects it has.
pub(crate) fn lost_on_uninstall(live: &Live) -> Option<Loss> {
    match live {
        Live::Present(live) => helm::lost_on_uninstall(&live.body).map(Loss::certain),
        Live::Absent => None,
        Live::Unobserved(_) => Some(Loss { what: RELEASE_DATA.into(), is_certain: false }),
    }
}

impl Loss {
    fn certain(what: &str) -> Loss {
        Loss { what: what.to_owned(), is_certain: true }
    }
}

fn lost_with_state_object(object: &StateObject, gvk: &Gvk, live: &Live) -> Option<&'static str> {
    let resource_type = &object.address.resource_type;
    let body = current_body(live, resource_type, Some(&object.state))?;
    if !gvk.is("", "Secret") {
        return lost_with_object(gvk, &body);
    }

    let mut keys = secret_data(&body).iter().map(|(key, _)| key);
    let is_lost = match kubetf_provider::applied_configuration(resource_type, &object.state) {
        Some(applied) => keys.any(|key| !has_key(&applied, key)),
        // An imported Secret has only other managers, which says nothing about where its data is
        // kept.
        None if !is_written_by(&body, &DEFAULT_FIELD_MANAGERS) => false,
        None => keys.any(|key| is_set_by_others(&body, key, &DEFAULT_FIELD_MANAGERS)),
    };
    is_lost.then_some(SECRET_DATA)
}

impl Object {
    /// What is lost when the resource's current object gives way to a new one.
    pub(crate) fn lost_on_replacement(&self) -> Option<Loss> {
        if self.instance().lifecycle.forgets {
            return None;
        }
        let resource_type = &self.address().resource_type;
        let state = self.state.as_deref();
        let is_kept = state.is_some_and(|state| !kubetf_provider::deletes(resource_type, state));
        if !self.is_whole() || is_kept {
            return None;
        }
        if self.is_release() {
            return lost_on_uninstall(self.live_before_apply());
        }
        let gvk = self.replaced_gvk()?;
        let body = current_body(self.live_before_apply(), resource_type, state)?;
        if gvk.is("", "Secret") {
            return self.lost_from_secret(&body);
        }
        lost_with_object(gvk, &body).map(Loss::certain)
    }

    /// The kind in the state comes first, since the kind may be what has changed.
    pub(super) fn replaced_gvk(&self) -> Option<&Gvk> {
        let applied = self.in_state().and_then(|in_state| in_state.object_ref.as_ref());
        applied.map(|applied| &applied.gvk).or(self.gvk())
    }

    /// The data of the old Secret that the new one lacks, and that was not dropped on purpose.
    fn lost_from_secret(&self, old: &Json) -> Option<Loss> {
        let new = stored_form::normalize(&self.prepared.object, self.api_resource.as_ref()?);
        let new_data = new.get("data").unwrap_or(&Json::Null);
        let leaves_data = self.desired.leaves_secret_data();
        let own_manager = self.desired.field_manager();
        let own_managers = [own_manager.as_str()];
        let is_imported = !is_written_by(old, &own_managers);
        let applied = self.state.as_ref().and_then(|state| {
            kubetf_provider::applied_configuration(&self.address().resource_type, state)
        });

        // The state may not show the data that the resource leaves alone.
        let mut is_in_doubt = leaves_data && !matches!(self.live_before_apply(), Live::Present(_));
        for (key, value) in secret_data(old) {
            let is_foreign = is_set_by_others(old, key, &own_managers)
                || applied.as_ref().is_some_and(|applied| !has_key(applied, key));
            if !is_foreign && !leaves_data {
                continue;
            }
            match new_data.get(key) {
                Some(kept) if kept == value => {}
                Some(Json::Unknown) => is_in_doubt = true,
                None if !new.is_known() => is_in_doubt = true,
                // Every key of an imported Secret has another manager, even one that is edited on
                // purpose.
                Some(_) if is_imported && !leaves_data => {}
                _ => return Some(Loss::certain(SECRET_DATA)),
            }
        }
        is_in_doubt.then(|| Loss { what: SECRET_DATA.into(), is_certain: false })
    }

    /// The diff that takes pods from a StatefulSet whose retention policy then deletes their
    /// claims.
    pub(crate) fn scale_down_among<'a>(&self, diffs: &'a [FieldDiff]) -> Option<&'a FieldDiff> {
        let before = self.current_stateful_set()?;
        let mut sent = diffs.iter().filter(|diff| diff.effect == DiffEffect::Update);
        let change = PlannedChange { diffs: sent.clone().cloned().collect(), request: None };
        if !scales_claims_away(&before, &change.applied_to(&before)) {
            return None;
        }
        sent.find(|diff| is_scale(&diff.path))
    }

    /// Whether another value for this field could scale the object down and delete claims.
    pub(crate) fn may_scale_down_through(&self, path: &FieldPath) -> bool {
        is_scale(path)
            && self.current_stateful_set().is_some_and(|before| {
                deletes_claims(&before, "whenScaled")
                    || deletes_claims(&self.prepared.object, "whenScaled")
            })
    }

    fn current_stateful_set(&self) -> Option<Json> {
        if !self.is_whole() || !self.gvk()?.is("apps", "StatefulSet") {
            return None;
        }
        current_body(&self.live, &self.address().resource_type, self.state.as_deref())
    }
}

/// Whether a StatefulSet loses pods, and its retention policy then deletes their claims.
pub(crate) fn scales_claims_away(before: &Json, after: &Json) -> bool {
    let (Some(old), Some(new)) = (ordinals(before), ordinals(after)) else { return false };
    !old.is_empty()
        && (new.start > old.start || new.end < old.end)
        && deletes_claims(after, "whenScaled")
}

fn is_scale(path: &FieldPath) -> bool {
    ["spec.replicas", "spec.ordinals"]
        .into_iter()
        .any(|field| path.overlaps(&FieldPath::from_dotted(field)))
}

fn ordinals(stateful_set: &Json) -> Option<Range<i64>> {
    let start = stateful_set.at_dotted("spec.ordinals.start").map_or(Some(0), Json::as_int)?;
    let replicas = stateful_set.at_dotted("spec.replicas").map_or(Some(1), Json::as_int)?;
    Some(start..start.saturating_add(replicas))
}

/// The live object, or the one in the state where the live one was not seen.
fn current_body(live: &Live, resource_type: &str, state: Option<&InstanceState>) -> Option<Json> {
    match live {
        Live::Present(live) => Some(live.body.clone()),
        Live::Absent => None,
        Live::Unobserved(_) => {
            Some(kubetf_provider::body_in_state(resource_type, state?).unwrap_or_default())
        }
    }
}

/// A service account's token does not count, since the cluster fills it in again.
fn secret_data(secret: &Json) -> &[(SmolStr, Json)] {
    let is_token =
        secret.get("type").and_then(Json::as_str) == Some("kubernetes.io/service-account-token");
    match secret.get("data") {
        Some(data) if !is_token => data.entries(),
        _ => &[],
    }
}

fn has_key(secret: &Json, key: &str) -> bool {
    ["data", "stringData"]
        .into_iter()
        .any(|field| secret.get(field).is_some_and(|data| data.get(key).is_some()))
}

fn is_written_by(object: &Json, names: &[&str]) -> bool {
    includes_any(&ownership::managers(object, &FieldPath::default()), names)
}

fn is_set_by_others(secret: &Json, key: &str, own_managers: &[&str]) -> bool {
    let managers = ownership::managers(secret, &FieldPath::from_dotted("data").key(key));
    !managers.is_empty() && !includes_any(&managers, own_managers)
}

fn includes_any(managers: &[FieldManager], names: &[&str]) -> bool {
    managers.iter().any(|manager| names.contains(&manager.name.as_str()))
}
