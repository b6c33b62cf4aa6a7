//! What a plan would show for a typed resource whose object is live, and what an update would send.

use kubetf_conversion::to_json;
use kubetf_hcl::{Instance, Value};
use kubetf_kubernetes::snapshot::RequestVerb;
use kubetf_kubernetes::{FieldPath, Json};
use smol_str::SmolStr;

use super::compare::{Comparison, FieldPaths, FieldValues};
use super::schema::{BlockSchema, FieldFlag, FieldSchema, Role};
use super::{
    arguments, has_known_quirks, is_never_refreshed, last_applied, partial, resource_of, role, wire,
};
use crate::desired::{DesiredObject, PreparedObject};
use crate::planned_change::{
    DiffCause, DiffEffect, FieldDiff, PlanInput, PlannedChange, UpdateRequest, merge_patch,
};
use crate::state::InstanceState;

/// The API server takes this name from the provider's user agent. Mirrors `providerConfigure` in
/// the provider's `kubernetes/provider.go`.
const FIELD_MANAGER: &str = "HashiCorp";

pub(crate) fn field_manager(instance: &Instance) -> SmolStr {
    match role(&instance.address.resource_type) {
        Some(Role::Partial) => partial::field_manager(&instance.body),
        _ => SmolStr::new_static(FIELD_MANAGER),
    }
}

pub(crate) fn plan(
    desired: &DesiredObject,
    prepared: &PreparedObject,
    input: &PlanInput<'_>,
) -> PlannedChange {
    let instance = &desired.instance;
    if is_never_refreshed(&instance.address.resource_type) {
        return PlannedChange::default();
    }
    let Some(resource) = resource_of(instance) else { return PlannedChange::default() };
    let (body, _) = arguments::read(resource, instance, desired.provider_version);
    let state = input.state.map(|state| &state.attributes);
    let field_manager = field_manager(instance);
    let comparison = Comparison {
        provider: input.provider,
        has_state: state.is_some(),
        ..comparison(desired, prepared, &input.live.body, &field_manager)
    };
    if comparison.is_partial {
        return partial::plan(&comparison, resource, &body, state);
    }

    let has_unread_field = resource.block().fields.iter().any(is_compared_with_state);
    let applied =
        input.state.filter(|_| has_unread_field).and_then(|state| last_applied(instance, state));
    let diffs = field_diffs(&comparison, resource.block(), &body, state, applied.as_ref());
    let mut planned = PlannedChange { diffs, request: None };
    if planned.replaces() {
        // The new object is made from all of the configuration.
        for diff in &mut planned.diffs {
            if diff.effect == DiffEffect::NeverSent {
                diff.effect = DiffEffect::Update;
            }
        }
    } else if !planned.diffs.is_empty() {
        // In the request, an item that moves takes on the computed values of the one that was in
        // its place.
        let comparison = Comparison { pairs_by_index: true, ..comparison };
        let sent = field_diffs(&comparison, resource.block(), &body, state, applied.as_ref());
        planned.request = update_request(sent, comparison.live);
    }
    planned
}

/// Lists the live values that the configuration has dropped or emptied, and that no plan shows.
pub(crate) fn kept_values(
    desired: &DesiredObject,
    prepared: &PreparedObject,
    live: &Json,
    state: &InstanceState,
) -> Vec<FieldDiff> {
    let mut kept = Vec::new();
    if let Some(resource) = resource_of(&desired.instance)
        && resource.role == Role::Owns
        && has_known_quirks(desired.provider_version)
    {
        let (body, _) = arguments::read(resource, &desired.instance, desired.provider_version);
        let values = FieldValues {
            configured: Some(&body),
            state: Some(&state.attributes),
            live: Some(live),
        };
        let comparison = comparison(desired, prepared, live, FIELD_MANAGER);
        comparison.kept_in_block(resource.block(), &FieldPaths::default(), values, &mut kept);
    }
    kept
}

fn comparison<'a>(
    desired: &'a DesiredObject,
    prepared: &'a PreparedObject,
    live: &'a Json,
    field_manager: &'a str,
) -> Comparison<'a> {
    Comparison {
        lifecycle: &desired.instance.lifecycle,
        provider: None,
        desired: &prepared.object,
        live,
        field_manager,
        is_partial: role(&desired.instance.address.resource_type) == Some(Role::Partial),
        hides_in_templates: desired.provider_version.is_some_and(|version| version < (2, 25)),
        has_state: true,
        pairs_by_index: false,
    }
}

/// The provider never reads such a field, so a plan compares it with what was last applied.
fn is_compared_with_state(field: &FieldSchema) -> bool {
    field.has(FieldFlag::NeverRefreshed) && !field.has(FieldFlag::UpdateIgnored)
}

/// What the server does to such a field never shows in a plan.
pub(super) fn is_never_read(instance: &Instance, path: &FieldPath) -> bool {
    let Some(resource) = resource_of(instance) else { return false };
    let unread = resource.block().fields.iter().filter(|field| is_compared_with_state(field));
    unread.filter_map(|field| field.api).any(|api| path.starts_with(&FieldPath::from_dotted(api)))
}

/// `state` holds the attributes in the state, and `applied` is the same in the API's shape.
fn field_diffs(
    comparison: &Comparison<'_>,
    block: &BlockSchema,
    body: &Value,
    state: Option<&Json>,
    applied: Option<&Json>,
) -> Vec<FieldDiff> {
    let values = FieldValues { configured: Some(body), state, live: Some(comparison.live) };
    let mut diffs = comparison.diff_block(block, &FieldPaths::default(), values);
    for field in
        block.fields.iter().filter(|field| applied.is_some() && is_compared_with_state(field))
    {
        let values = FieldValues { live: applied, ..values }.field(field);
        diffs.extend(comparison.diff_field(
            field,
            &FieldPaths::default().field(field),
            values,
            &|_| true,
        ));
    }
    if let Some(state) = state
        && let Some(field) = block.fields.iter().find(|field| has_new_revision(field, body, state))
        && let Some(api) = field.api
    {
        let path = FieldPath::from_dotted(api);
        diffs.push(FieldDiff {
            desired: comparison.desired.at(&path).cloned(),
            live: comparison.live.at(&path).cloned(),
            live_path: path.clone(),
            path,
            cause: DiffCause::Edited,
            effect: DiffEffect::Update,
        });
    }
    diffs
}

/// Write-only data is never compared, and is sent when its revision changes. Mirrors
/// `resourceKubernetesSecretV1Update` in the provider's
/// `kubernetes/resource_kubernetes_secret_v1.go`.
fn has_new_revision(field: &FieldSchema, body: &Value, state: &Json) -> bool {
    let Some(revision) = field.sent_if else { return false };
    field.has(FieldFlag::Sensitive)
        && wire::is_sent(field, body) == Some(true)
        && body.get(revision).map(to_json).as_ref() != state.get(revision)
}

/// The provider sends a JSON patch or the whole object. A merge patch with the same outcome gets
/// the same answer from the server.
fn update_request(mut diffs: Vec<FieldDiff>, live: &Json) -> Option<UpdateRequest> {
    diffs.retain(|diff| diff.effect == DiffEffect::Update);
    if diffs.is_empty() {
        return None;
    }
    Some(UpdateRequest {
        verb: RequestVerb::MergePatch,
        field_manager: FIELD_MANAGER.into(),
        force: true,
        body: merge_patch(&diffs, live),
    })
}
