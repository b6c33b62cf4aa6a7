//! What a plan would show for a typed resource whose object is live, and what an update would send.

use kubetf_hcl::evaluation::Provider;
use kubetf_hcl::value::ListKind;
use kubetf_hcl::{Span, Value};
use kubetf_kubernetes::snapshot::Verb;
use kubetf_kubernetes::{FieldPath, LiveObject, Node};

use super::compare::blocks::items_of;
use super::compare::{Comparison, Sides, Trail};
use super::schema::{self, Block, Role, Trait};
use super::{arguments, expand, field_manager, is_unread, part, resource_of, wire};
use crate::convert::{from_node, to_node, unwritten};
use crate::desired::{Desired, Prepared};
use crate::forecast::{Cause, Difference, Effect, Forecast, Request};
use crate::state::Recorded;

/// The API server takes it from the provider's user agent.
pub(super) const MANAGER: &str = "HashiCorp";

pub fn forecast(
    desired: &Desired,
    prepared: &Prepared,
    recorded: Option<&Recorded>,
    live: &LiveObject,
    provider: Option<&Provider>,
) -> Forecast {
    let instance = &desired.instance;
    let Some(resource) =
        resource_of(instance).filter(|_| !is_unread(&instance.address.resource_type))
    else {
        return Forecast::default();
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
        return part::forecast(&comparison, resource, &body, recorded);
    }
    let sides = Sides { configured: Some(&body), recorded, live: Some(&live.body) };
    let differences = |comparison: &Comparison<'_>| {
        let mut differences = comparison.block(resource.block(), &Trail::default(), sides);
        differences.extend(new_revision(comparison, resource.block(), &body, recorded));
        differences
    };
    let mut forecast = Forecast { differences: differences(&comparison), request: None };
    if forecast.replaces() {
        // The new object is made from all of the configuration.
        let unsent = forecast
            .differences
            .iter_mut()
            .filter(|difference| difference.effect == Effect::NeverSent);
        unsent.for_each(|difference| difference.effect = Effect::Update);
    } else if !forecast.differences.is_empty() {
        // An item that moves takes on the computed values of the one that was in its place.
        forecast.request =
            request(differences(&Comparison { by_position: true, ..comparison }), &live.body);
    }
    forecast
}

/// The object as the state last saw it.
pub fn applied(desired: &Desired, recorded: &Recorded) -> Option<Node> {
    let resource = resource_of(&desired.instance).filter(|resource| resource.role != Role::Part)?;
    let body = as_body(resource.block(), &recorded.attributes);
    Some(to_node(&expand::expand(resource, &desired.instance, &body).0))
}

/// The same, roughly, for a resource that may have left the configuration.
pub fn recorded_body(resource_type: &str, recorded: &Recorded) -> Option<Node> {
    Some(in_api_form(schema::resource(resource_type)?.block(), &recorded.attributes))
}

fn in_api_form(block: &Block, recorded: &Node) -> Node {
    let mut members = Vec::new();
    for field in &block.fields {
        let (Some(api), Some(node)) = (field.api, recorded.get(field.name)) else { continue };
        if wire::is_zero(field, node) {
            continue;
        }
        let value = match (field.nested(), items_of(Some(node))) {
            (Some(block), [item]) if !field.is(Trait::ApiList) => in_api_form(block, item),
            (Some(block), items) => {
                Node::List(items.iter().map(|item| in_api_form(block, item)).collect())
            }
            (None, _) if node.as_map().is_some() => Node::Map(
                node.entries()
                    .iter()
                    .map(|(key, value)| (key.clone(), wire::sent(field, value)))
                    .collect(),
            ),
            (None, _) => wire::sent(field, node),
        };
        members.push((api.into(), value));
    }
    Node::Map(members.into_iter().collect())
}

fn as_body(block: &Block, recorded: &Node) -> Value {
    let entries = block.fields.iter().filter_map(|field| {
        let node = recorded.get(field.name).filter(|node| **node != Node::Null)?;
        let value = match (field.nested(), items_of(Some(node))) {
            (Some(_), []) => return None,
            (Some(block), items) => Value::list(
                ListKind::Blocks,
                items.iter().map(|item| as_body(block, item)),
                Span::NOWHERE,
            ),
            (None, _) => from_node(node),
        };
        Some(unwritten(field.name, value))
    });
    Value::object(entries.collect(), false, Span::NOWHERE)
}

/// Write-only data is sent when its revision changes, and is otherwise never compared.
fn new_revision(
    comparison: &Comparison<'_>,
    block: &Block,
    body: &Value,
    recorded: Option<&Node>,
) -> Option<Difference> {
    let recorded = recorded?;
    let mut write_only = block.fields.iter().filter(|field| field.is(Trait::Sensitive));
    let revised = write_only.find(|field| {
        let is_new =
            |revision: &str| body.get(revision).map(to_node).as_ref() != recorded.get(revision);
        wire::is_sent(field, body) == Some(true) && field.sent_if.is_some_and(is_new)
    })?;
    let path = FieldPath::dotted(revised.api?);
    let (desired, live) =
        (comparison.desired.at(&path).cloned(), comparison.live.at(&path).cloned());
    Some(Difference {
        live_path: path.clone(),
        path,
        desired,
        live,
        cause: Cause::Edited,
        effect: Effect::Update,
    })
}

/// The provider sends a JSON patch or the whole object. A merge patch to the same outcome gets the
/// same verdict.
fn request(mut sent: Vec<Difference>, live: &Node) -> Option<Request> {
    sent.retain(|difference| difference.effect == Effect::Update);
    if sent.is_empty() {
        return None;
    }
    Some(Request {
        verb: Verb::MergePatch,
        field_manager: MANAGER.into(),
        force: true,
        body: Forecast { differences: sent, request: None }.as_merge_patch(live),
    })
}
