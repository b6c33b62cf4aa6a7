//! What a plan would show for a typed resource whose object is live, and what an update would send.

use kubetf_hcl::evaluation::Provider;
use kubetf_hcl::value::ListKind;
use kubetf_hcl::{Span, Value};
use kubetf_kubernetes::snapshot::RequestVerb;
use kubetf_kubernetes::{FieldPath, Json, LiveObject};

use super::compare::blocks::items_of;
use super::compare::{Comparison, FieldPaths, FieldValues};
use super::schema::{self, BlockSchema, FieldFlag, Role};
use super::{arguments, expand, field_manager, is_never_refreshed, partial, resource_of, wire};
use crate::convert::{from_json, synthetic_entry, to_json};
use crate::desired::{DesiredObject, PreparedObject};
use crate::planned_change::{DiffCause, DiffEffect, FieldDiff, PlannedChange, UpdateRequest};
use crate::state::InstanceState;

/// The API server takes it from the provider's user agent.
pub(super) const MANAGER: &str = "HashiCorp";

pub fn forecast(
    desired: &DesiredObject,
    prepared: &PreparedObject,
    recorded: Option<&InstanceState>,
    live: &LiveObject,
    provider: Option<&Provider>,
) -> PlannedChange {
    let instance = &desired.instance;
    let Some(resource) =
        resource_of(instance).filter(|_| !is_never_refreshed(&instance.address.resource_type))
    else {
        return PlannedChange::default();
    };
    let (body, _) = arguments::read(resource, instance, desired.provider_version);
    let recorded = recorded.map(|recorded| &recorded.attributes);
    let comparison = Comparison {
        lifecycle: &instance.lifecycle,
        provider,
        desired: &prepared.object,
        live: &live.body,
        manager: &field_manager(desired),
        is_part: resource.role == Role::Part,
        hides_in_templates: desired.provider_version.is_some_and(|version| version < (2, 25)),
        has_state: recorded.is_some(),
        by_position: false,
    };
    if comparison.is_part {
        return partial::forecast(&comparison, resource, &body, recorded);
    }
    let sides = FieldValues { configured: Some(&body), state: recorded, live: Some(&live.body) };
    let differences = |comparison: &Comparison<'_>| {
        let mut differences = comparison.block(resource.block(), &FieldPaths::default(), sides);
        differences.extend(new_revision(comparison, resource.block(), &body, recorded));
        differences
    };
    let mut forecast = PlannedChange { diffs: differences(&comparison), request: None };
    if forecast.replaces() {
        // The new object is made from all of the configuration.
        let unsent = forecast
            .diffs
            .iter_mut()
            .filter(|difference| difference.effect == DiffEffect::NeverSent);
        unsent.for_each(|difference| difference.effect = DiffEffect::Update);
    } else if !forecast.diffs.is_empty() {
        // An item that moves takes on the computed values of the one that was in its place.
        forecast.request =
            request(differences(&Comparison { by_position: true, ..comparison }), &live.body);
    }
    forecast
}

/// The object as the state last saw it.
pub fn applied(desired: &DesiredObject, recorded: &InstanceState) -> Option<Json> {
    let resource = resource_of(&desired.instance).filter(|resource| resource.role != Role::Part)?;
    let body = as_body(resource.block(), &recorded.attributes);
    Some(to_json(&expand::expand(resource, &desired.instance, &body).0))
}

/// The same, roughly, for a resource that may have left the configuration.
pub fn recorded_body(resource_type: &str, recorded: &InstanceState) -> Option<Json> {
    Some(in_api_form(schema::resource(resource_type)?.block(), &recorded.attributes))
}

fn in_api_form(block: &BlockSchema, recorded: &Json) -> Json {
    let mut members = Vec::new();
    for field in &block.fields {
        let (Some(api), Some(node)) = (field.api, recorded.get(field.name)) else { continue };
        if wire::is_zero(field, node) {
            continue;
        }
        let value = match (field.nested(), items_of(Some(node))) {
            (Some(block), [item]) if !field.is(FieldFlag::ApiList) => in_api_form(block, item),
            (Some(block), items) => {
                Json::List(items.iter().map(|item| in_api_form(block, item)).collect())
            }
            (None, _) if node.as_map().is_some() => Json::Map(
                node.entries()
                    .iter()
                    .map(|(key, value)| (key.clone(), wire::to_api(field, value)))
                    .collect(),
            ),
            (None, _) => wire::to_api(field, node),
        };
        members.push((api.into(), value));
    }
    Json::Map(members.into_iter().collect())
}

fn as_body(block: &BlockSchema, recorded: &Json) -> Value {
    let entries = block.fields.iter().filter_map(|field| {
        let node = recorded.get(field.name).filter(|node| **node != Json::Null)?;
        let value = match (field.nested(), items_of(Some(node))) {
            (Some(_), []) => return None,
            (Some(block), items) => Value::list(
                ListKind::Blocks,
                items.iter().map(|item| as_body(block, item)),
                Span::NOWHERE,
            ),
            (None, _) => from_json(node),
        };
        Some(synthetic_entry(field.name, value))
    });
    Value::object(entries.collect(), false, Span::NOWHERE)
}

/// Write-only data is sent when its revision changes, and is otherwise never compared.
fn new_revision(
    comparison: &Comparison<'_>,
    block: &BlockSchema,
    body: &Value,
    recorded: Option<&Json>,
) -> Option<FieldDiff> {
    let recorded = recorded?;
    let mut write_only = block.fields.iter().filter(|field| field.is(FieldFlag::Sensitive));
    let revised = write_only.find(|field| {
        let is_new =
            |revision: &str| body.get(revision).map(to_json).as_ref() != recorded.get(revision);
        wire::is_sent(field, body) == Some(true) && field.sent_if.is_some_and(is_new)
    })?;
    let path = FieldPath::from_dotted(revised.api?);
    let (desired, live) =
        (comparison.desired.at(&path).cloned(), comparison.live.at(&path).cloned());
    Some(FieldDiff {
        live_path: path.clone(),
        path,
        desired,
        live,
        cause: DiffCause::Edited,
        effect: DiffEffect::Update,
    })
}

/// The provider sends a JSON patch or the whole object. A merge patch to the same outcome gets the
/// same verdict.
fn request(mut sent: Vec<FieldDiff>, live: &Json) -> Option<UpdateRequest> {
    sent.retain(|difference| difference.effect == DiffEffect::Update);
    if sent.is_empty() {
        return None;
    }
    Some(UpdateRequest {
        verb: RequestVerb::MergePatch,
        field_manager: MANAGER.into(),
        force: true,
        body: PlannedChange { diffs: sent, request: None }.to_merge_patch(live),
    })
}
