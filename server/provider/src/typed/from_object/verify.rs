//! Holds a body that was made from an object against the provider's rules and the live object.

use std::sync::Arc;

use kubetf_hcl::evaluation::TraversalStep;
use kubetf_hcl::{Address, Instance, InstanceKey, ModulePath, ProviderAddress, ResourceMode};
use kubetf_kubernetes::{FieldPath, Json, LiveObject, Step};

use super::TypedResource;
use crate::planned_change::{DiffEffect, PlanInput};
use crate::typed::schema::ResourceSchema;
use crate::typed::{self, update};

/// Finds a field that the provider would refuse, or that the first plan would change. To set a
/// field that the live object lacks to the provider's default changes nothing that matters, except
/// in a workload.
pub(super) fn first_bad_field(
    resource: &TypedResource,
    schema: &ResourceSchema,
    live: Option<&Json>,
    is_workload: bool,
) -> Option<FieldPath> {
    let desired = typed::desired_object(schema, &Arc::new(instance(resource)), None);
    let prepared = typed::prepare(&desired, None);
    if let Some(finding) = desired.findings.iter().chain(&prepared.findings).next() {
        return Some(finding.path.clone().unwrap_or_default());
    }

    let live = LiveObject { body: live?.clone() };
    if !desired.survives_import() {
        return Some(FieldPath::from_dotted("immutable"));
    }
    let input = PlanInput { kind: None, live: &live, state: None, adopts: true, provider: None };
    let mut diffs = update::plan(&desired, &prepared, &input).diffs.into_iter();
    let harmful =
        diffs.find(|diff| is_workload || diff.live.is_some() || diff.effect != DiffEffect::Update);
    harmful.map(|diff| diff.live_path)
}

fn instance(resource: &TypedResource) -> Instance {
    let address = Address {
        module: ModulePath::default(),
        mode: ResourceMode::Managed,
        resource_type: resource.resource_type.into(),
        name: "this".into(),
        key: InstanceKey::None,
    };
    let provider = ProviderAddress {
        module: ModulePath::default(),
        name: "kubernetes".into(),
        alias: None,
        source: "hashicorp/kubernetes".into(),
    };
    let mut instance = Instance::unwritten(address, provider);
    instance.body = resource.body.to_value();
    instance.lifecycle.ignore_changes = resource.ignore_changes.iter().map(traversal).collect();
    instance
}

fn traversal(path: &FieldPath) -> Vec<TraversalStep> {
    let steps = path.0.iter().map(|step| match step {
        Step::Key(name) => TraversalStep::Attribute(name.clone()),
        Step::Index(index) => TraversalStep::Index(*index),
    });
    steps.collect()
}
