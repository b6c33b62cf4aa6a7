//! The way from one desired object to its results. Each step is kept for as long as nothing that it
//! has read changes.

use std::sync::Arc;

use kubetf_conversion::to_json;
use kubetf_hcl::ByAddress;
use kubetf_kubernetes::snapshot::Unobserved;
use kubetf_kubernetes::{ApiResource, Live};
use kubetf_provider::DesiredObject;

use super::output::OutputBuilder;
use super::results::Results;
use crate::check::{Check, CheckInputs};
use crate::checked_object::CheckedObject;
use crate::context::{Reads, RootContext};
use crate::dependency::Dependencies;
use crate::object::Object;
use crate::object_inputs::ObjectInputs;
use crate::root_facts::{Definition, RootFacts};
use crate::schema_lookup;

#[derive(Clone, Debug)]
pub(super) struct Entry {
    pub desired: Arc<DesiredObject>,
    is_only_object: bool,
    /// The kinds that the object defines, if it is a CRD.
    pub definitions: Vec<Definition>,
    /// The object is of unknown kind, or is a CRD that cannot be read.
    pub is_unreadable: bool,
    built: Option<Arc<BuiltObject>>,
    results: Option<Results>,
}

/// The object, with the inputs that it was made from and what was read to find those.
#[derive(Debug)]
struct BuiltObject {
    object: Arc<Object>,
    inputs: ObjectInputs,
    reads: Reads,
}

impl Entry {
    pub fn for_instance(objects: Vec<DesiredObject>) -> Vec<Entry> {
        let is_only_object = objects.len() == 1;
        objects.into_iter().map(|desired| Entry::new(desired, is_only_object)).collect()
    }

    fn new(desired: DesiredObject, is_only_object: bool) -> Entry {
        let mut definitions = Vec::new();
        let is_unreadable = match &desired.gvk {
            Ok(gvk) if gvk.is("apiextensions.k8s.io", "CustomResourceDefinition") => {
                // A chart's CRD is large, and is parsed once for all the releases that use it.
                let api_resources = match desired.rendered() {
                    Some(rendered) => rendered.object.definitions().to_vec(),
                    None => ApiResource::from_crd(&to_json(&desired.written)),
                };
                definitions.extend(api_resources.into_iter().map(|api_resource| Definition {
                    api_resource: ByAddress(api_resource),
                    address: desired.instance.address.clone(),
                    role: desired.rendered().map(|rendered| rendered.object.role),
                }));
                definitions.is_empty()
            }
            Ok(_) => false,
            Err(_) => desired
                .unparsable_yaml()
                .is_none_or(|text| text.contains("CustomResourceDefinition")),
        };
        Entry {
            desired: Arc::new(desired),
            is_only_object,
            definitions,
            is_unreadable,
            built: None,
            results: None,
        }
    }

    pub fn object(&self) -> Option<&Arc<Object>> {
        Some(&self.built.as_ref()?.object)
    }

    pub fn checked_object(&self) -> Option<&Arc<CheckedObject>> {
        Some(&self.results.as_ref()?.checked)
    }

    pub fn forget_results(&mut self) {
        self.built = None;
        self.results = None;
    }

    pub fn update_object(&mut self, facts: &RootFacts, changed: &Dependencies) {
        let previous = self.built.as_deref();
        if previous.is_some_and(|built| !built.reads.dependencies.intersects(changed)) {
            return;
        }

        let cx = RootContext::new(facts);
        let schema = schema_lookup::look_up(&cx, &self.desired);
        let prepared = match previous {
            Some(built) if built.inputs.schema.api_resource == schema.api_resource => {
                built.object.prepared.clone()
            }
            _ => Arc::new(self.desired.prepare(schema.api_resource.as_deref())),
        };
        let inputs =
            ObjectInputs::gather(&cx, &self.desired, &prepared.object, schema, self.is_only_object);

        let object = match previous {
            Some(built) if built.inputs == inputs => built.object.clone(),
            _ => {
                self.results = None;
                Arc::new(Object::new(self.desired.clone(), prepared, inputs.clone()))
            }
        };
        self.built = Some(Arc::new(BuiltObject { object, inputs, reads: cx.finish() }));
    }

    pub fn update_checks(
        &mut self,
        inputs: &CheckInputs<'_>,
        checks: &[Check],
        changed: &Dependencies,
    ) {
        let Some(built) = &self.built else { return };
        // The command line reports only the last analysis. Checking a release's many objects before
        // they are read would only hold up the requests for them.
        let is_too_early = !inputs.facts().options.is_editor
            && self.desired.rendered().is_some()
            && built.object.api_resource.is_some()
            && built.object.live == Live::Unobserved(Unobserved::Pending);
        let checks = if is_too_early { &[] } else { checks };
        let previous = self.results.take();
        self.results = Some(Results::update(previous, &built.object, inputs, checks, changed));
    }

    pub fn add_to(&self, output: &mut OutputBuilder<'_>, checks: &[Check]) {
        if let (Some(built), Some(results)) = (&self.built, &self.results) {
            output.add_reads(&built.reads);
            results.add_to(output, checks);
        }
    }
}
