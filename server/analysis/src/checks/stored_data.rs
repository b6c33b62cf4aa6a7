//! What is lost when apply deletes an object, or scales it down.

use kubetf_kubernetes::ownership::{self, FieldManager};
use kubetf_kubernetes::stored_data::{deletes_claims, lost_with_object};
use kubetf_kubernetes::{FieldPath, Gvk, Json, Live, stored_form};
use kubetf_provider::InstanceState;
use kubetf_provider::planned_change::{DiffEffect, FieldDiff, PlannedChange};

use crate::object::Object;
use crate::state_index::StateMatch;

const SECRET_DATA: &str = "the data in it that the configuration does not have";
/// The names that the providers write under by default.
const OWN_MANAGERS: [&str; 2] = ["HashiCorp", "Terraform"];

#[derive(Clone, Copy)]
pub(crate) struct Loss {
    /// As in "everything in it".
    pub what: &'static str,
    pub is_sure: bool,
}

/// When the object leaves the configuration. `live` is as far as it was seen.
pub(super) fn on_removal(
    gvk: &Gvk,
    live: &Live,
    resource_type: &str,
    recorded: &InstanceState,
) -> Option<&'static str> {
    let body = body_of(live, resource_type, Some(recorded))?;
    if !gvk.is("", "Secret") {
        return lost_with_object(gvk, &body);
    }
    let is_own = |manager: &FieldManager| OWN_MANAGERS.contains(&manager.name.as_str());
    let mut keys = secret_data(&body).iter().map(|(key, _)| key);
    let is_lost = match kubetf_provider::applied_configuration(resource_type, recorded) {
        Some(applied) => keys.any(|key| !has_key(&applied, key)),
        // An imported Secret has only other managers, which says nothing about where its data is
        // kept.
        None if !ownership::managers(&body, &FieldPath::default()).iter().any(is_own) => false,
        None => keys.any(|key| is_set_by_others(&body, key, is_own)),
    };
    is_lost.then_some(SECRET_DATA)
}

/// When the object that the resource has now gives way to one that is made from its configuration.
pub(crate) fn on_replacement(object: &Object) -> Option<Loss> {
    let resource_type = &object.address().resource_type;
    if !object.is_whole()
        || object.state.as_ref().is_some_and(|it| !kubetf_provider::deletes(resource_type, it))
    {
        return None;
    }
    let gvk = replaced_kind(object)?;
    let body = body_of(
        object.former.as_ref().unwrap_or(&object.live),
        resource_type,
        object.state.as_deref(),
    )?;
    if gvk.is("", "Secret") {
        return in_secret(object, &body).map(|is_sure| Loss { what: SECRET_DATA, is_sure });
    }
    lost_with_object(gvk, &body).map(|what| Loss { what, is_sure: true })
}

/// That of the object in the state, since the kind may be what has changed.
pub(super) fn replaced_kind(object: &Object) -> Option<&Gvk> {
    match &object.state_match {
        StateMatch::InState(held) => {
            held.0.object_ref.as_ref().map(|held| &held.gvk).or(object.gvk())
        }
        _ => object.gvk(),
    }
}

/// The difference that takes pods from a StatefulSet whose retention policy then deletes their
/// claims.
pub(super) fn scale_down<'a>(
    object: &Object,
    differences: &'a [FieldDiff],
) -> Option<&'a FieldDiff> {
    let before = stateful_set(object)?;
    let sent = differences.iter().filter(|difference| difference.effect == DiffEffect::Update);
    let after =
        PlannedChange { diffs: sent.clone().cloned().collect(), request: None }.applied_to(&before);
    if !scales_claims_away(&before, &after) {
        return None;
    }
    let mut causes = sent;
    causes.find(|difference| is_scale(&difference.path))
}

/// Whether a StatefulSet loses pods, and its retention policy then deletes their claims.
pub(crate) fn scales_claims_away(before: &Json, after: &Json) -> bool {
    let (Some(old), Some(new)) = (ordinals(before), ordinals(after)) else { return false };
    !old.is_empty()
        && (new.start > old.start || new.end < old.end)
        && deletes_claims(after, "whenScaled")
}

/// Whether another value for this field could have the same effect.
pub(super) fn may_scale_down(object: &Object, path: &FieldPath) -> bool {
    is_scale(path)
        && stateful_set(object).is_some_and(|before| {
            deletes_claims(&before, "whenScaled")
                || deletes_claims(&object.prepared.object, "whenScaled")
        })
}

fn stateful_set(object: &Object) -> Option<Json> {
    if !object.is_whole() || !object.gvk()?.is("apps", "StatefulSet") {
        return None;
    }
    body_of(&object.live, &object.address().resource_type, object.state.as_deref())
}

fn is_scale(path: &FieldPath) -> bool {
    ["spec.replicas", "spec.ordinals"]
        .into_iter()
        .any(|field| path.overlaps(&FieldPath::from_dotted(field)))
}

fn ordinals(stateful_set: &Json) -> Option<std::ops::Range<i64>> {
    let start = stateful_set.at_dotted("spec.ordinals.start").map_or(Some(0), Json::as_int)?;
    let replicas = stateful_set.at_dotted("spec.replicas").map_or(Some(1), Json::as_int)?;
    Some(start..start.saturating_add(replicas))
}

/// The live object, or where that was not seen, the one in the state.
fn body_of(live: &Live, resource_type: &str, recorded: Option<&InstanceState>) -> Option<Json> {
    match live {
        Live::Present(live) => Some(live.body.clone()),
        Live::Absent => None,
        Live::Unobserved(_) => {
            Some(kubetf_provider::recorded_body(resource_type, recorded?).unwrap_or_default())
        }
    }
}

/// Whether a new Secret surely lacks some of the old one's data. `None` if it has all that was not
/// dropped on purpose.
fn in_secret(object: &Object, old: &Json) -> Option<bool> {
    let is_unmanaged = kubetf_provider::leaves_secret_data(&object.desired);
    let new = object
        .api_resource
        .as_ref()
        .map(|kind| stored_form::normalize(&object.prepared.object, kind))?;
    let new_data = new.get("data").unwrap_or(&Json::Null);
    let own_name = kubetf_provider::field_manager(&object.desired);
    let is_own = |manager: &FieldManager| manager.name == own_name;
    let is_written = ownership::managers(old, &FieldPath::default()).iter().any(is_own);
    let resource_type = &object.address().resource_type;
    let applied = object
        .state
        .as_ref()
        .and_then(|it| kubetf_provider::applied_configuration(resource_type, it));

    // The state may not show the data that the resource leaves alone.
    let is_seen = matches!(object.former.as_ref().unwrap_or(&object.live), Live::Present(_));
    let mut is_in_doubt = !is_seen && is_unmanaged;
    for (key, value) in secret_data(old) {
        let is_foreign = is_set_by_others(old, key, is_own)
            || applied.as_ref().is_some_and(|it| !has_key(it, key));
        if !is_foreign && !is_unmanaged {
            continue;
        }
        match new_data.get(key) {
            Some(kept) if kept == value => {}
            Some(Json::Unknown) => is_in_doubt = true,
            None if !new.is_known() => is_in_doubt = true,
            // All of an imported Secret has another manager, also what is being edited on purpose.
            Some(_) if !is_unmanaged && !is_written => {}
            _ => return Some(true),
        }
    }
    is_in_doubt.then_some(false)
}

/// The cluster fills a service account's token in again.
fn secret_data(secret: &Json) -> &[(smol_str::SmolStr, Json)] {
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

fn is_set_by_others(secret: &Json, key: &str, is_own: impl Fn(&FieldManager) -> bool) -> bool {
    let managers = ownership::managers(secret, &FieldPath::from_dotted("data").key(key));
    !managers.is_empty() && !managers.iter().any(is_own)
}
