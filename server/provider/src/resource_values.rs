//! Answers the evaluator's questions about resources: the value of a reference to one, and what the
//! next plan does to it. A reference gives the configured values, and also the state's while the
//! configuration is unchanged.

mod foreign;
mod logical;
mod triggers;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use kubetf_conversion::{from_json, synthetic_entry, to_field_path, to_json, unknown_entry};
use kubetf_hcl::evaluation::TraversalStep;
use kubetf_hcl::functions::{FunctionContext, ValueError};
use kubetf_hcl::{
    Address, Instance, InstanceKey, ModulePath, ResourceMode, ResourceResolver, UnknownReason,
    Value,
};
use kubetf_kubernetes::FieldPath;
use smol_str::{SmolStr, format_smolstr};

use self::logical::{LogicalInstance, LogicalType};
use crate::helm::{HelmOptions, RELEASE};
use crate::refresh::{PlanAction, RefreshResult, RefreshResults};
use crate::resource_type::{self, KUBECTL, MANIFEST};
use crate::state::{InstanceState, State, matches_state};
use crate::uncompared::assumed_identity;
use crate::{
    arguments, data_source, family, ignore_changes, kubectl, manifest, sensitivity, typed,
};

/// Keep one of these for as long as the state is the same. A new one makes the evaluator resolve
/// every reference again.
#[derive(Clone, Debug)]
pub struct ResourceValues {
    state: Option<Arc<State>>,
    revision: u64,
    /// Each result has a revision of its own.
    refreshed: BTreeMap<Address, (RefreshResult, u64)>,
    evaluates_everything: bool,
}

impl ResourceValues {
    pub fn new(state: Option<Arc<State>>) -> ResourceValues {
        let revision = if state.is_some() { next_revision() } else { 0 };
        ResourceValues { state, revision, refreshed: BTreeMap::new(), evaluates_everything: false }
    }

    /// Asks for the resources of every provider to be evaluated, to show all that an edit changes.
    pub fn with_all_providers(self) -> ResourceValues {
        ResourceValues { evaluates_everything: true, ..self }
    }

    /// Takes new results. Returns whether they differ, so that the root module must be evaluated
    /// again.
    pub fn refresh(&mut self, results: &RefreshResults) -> bool {
        if self.refresh_results().eq(results) {
            return false;
        }
        // A reference to a Kubernetes resource does not ask for that resource's own revision,
        // because nearly every block has such a reference. It relies on the shared one.
        if !outdated(self.refresh_results()).eq(outdated(results.iter())) {
            self.revision = next_revision();
        }

        let mut previous = std::mem::take(&mut self.refreshed);
        for (address, result) in results {
            let entry = match previous.remove(address) {
                Some((old, revision)) if old == *result => (old, revision),
                _ => (result.clone(), next_revision()),
            };
            self.refreshed.insert(address.clone(), entry);
        }
        true
    }

    fn refresh_results(&self) -> impl Iterator<Item = (&Address, &RefreshResult)> {
        self.refreshed.iter().map(|(address, (result, _))| (address, result))
    }

    fn refresh_result(&self, instance: &Instance) -> Option<&RefreshResult> {
        self.refreshed.get(&instance.address).map(|(result, _)| result)
    }

    fn state_of(&self, instance: &Instance) -> Option<&InstanceState> {
        match self.refresh_result(instance) {
            Some(RefreshResult::State(state)) => Some(state),
            _ => self.state.as_ref()?.instances.get(&instance.address).map(Arc::as_ref),
        }
    }

    /// Returns `None` unless the instance is a logical resource that the state holds.
    fn as_logical<'a>(&'a self, instance: &'a Instance) -> Option<LogicalInstance<'a>> {
        let logical_type = LogicalType::find(&instance.address.resource_type)?;
        Some(LogicalInstance::new(logical_type, instance, self.state_of(instance)?))
    }

    /// Returns what the plan does to a managed resource. One of another provider is taken not to
    /// have drifted.
    fn plan_action(&self, instance: &Instance) -> PlanAction {
        if let Some(RefreshResult::Planned(action) | RefreshResult::Outdated(action)) =
            self.refresh_result(instance)
        {
            return *action;
        }
        if self.state.is_some() && resource_type::handles(&instance.address.resource_type) {
            return PlanAction::NoOp;
        }
        if let Some(logical) = self.as_logical(instance) {
            return logical.plan_action();
        }

        let Some(state) = self.state_of(instance) else { return PlanAction::Unknown };
        if state.tainted || is_surely_triggered(instance) {
            return PlanAction::Replace;
        }
        let body = to_json(&ignore_changes::apply(instance, state).body);
        let may_be_triggered = instance.lifecycle.replace_trigger.is_some();
        if !may_be_triggered && matches_state(&body, Some(&state.attributes)) {
            PlanAction::NoOp
        } else {
            PlanAction::Unknown
        }
    }

    /// Returns why the values that the server gave a Kubernetes resource's object no longer hold.
    fn why_outdated(&self, instance: &Instance) -> Option<UnknownReason> {
        let Some(RefreshResult::Outdated(action)) = self.refresh_result(instance) else {
            return None;
        };
        let address = &instance.address;
        Some(match action {
            PlanAction::Create => {
                UnknownReason::after_apply(format_smolstr!("`{address}` will be created again"))
            }
            PlanAction::Replace => {
                UnknownReason::after_apply(format_smolstr!("`{address}` will be replaced"))
            }
            _ => UnknownReason::from(format_smolstr!(
                "`{address}` is taken from the state, and its object has changed since"
            )),
        })
    }

    /// `state` is `None` if the plan makes the resource anew.
    fn managed_value(
        &self,
        instance: &Instance,
        state: Option<&InstanceState>,
        outdated: Option<&UnknownReason>,
    ) -> Value {
        match (instance.address.resource_type.as_str(), outdated) {
            (MANIFEST, None) => manifest::reference(instance, state),
            (MANIFEST, Some(_)) => manifest::reference(instance, None),
            (KUBECTL, None) => kubectl::reference(instance, state),
            (KUBECTL, Some(reason)) => {
                let identifiers = kubectl::IDENTIFIERS.map(|name| unknown_entry(name, reason));
                foreign::with_fallbacks(&kubectl::reference(instance, None), identifiers.into())
            }
            (RELEASE, None) => foreign::value(instance, state),
            (RELEASE, Some(reason)) => foreign::with_fallbacks(
                &foreign::value(instance, None),
                vec![unknown_entry("id", reason)],
            ),
            (other, _) if typed::handles(other) => match (outdated, self.state_of(instance)) {
                (Some(reason), Some(old)) => typed::reference_to_outdated(instance, old, reason),
                _ => typed::reference(instance, state),
            },
            _ => self.foreign_resource_value(instance, state),
        }
    }

    /// Returns the value of another provider's managed resource. If the plan changes the resource,
    /// its results are known only after apply.
    fn foreign_resource_value(&self, instance: &Instance, state: Option<&InstanceState>) -> Value {
        let logical_type = LogicalType::find(&instance.address.resource_type);
        let all_results = logical_type.map_or(&["id"][..], |logical_type| logical_type.results);
        let (verb, results) = match self.plan_action(instance) {
            PlanAction::NoOp | PlanAction::Unknown => return foreign::value(instance, state),
            PlanAction::Create => ("created", all_results),
            PlanAction::Replace => ("replaced", all_results),
            PlanAction::Update => ("updated", &["output"][..]),
        };
        let reason =
            UnknownReason::after_apply(format_smolstr!("`{}` will be {verb}", instance.address));

        // The output of a `terraform_data` is null for as long as its input is.
        let has_input = arguments::non_null(&instance.body, "input").is_some();
        let results = results.iter().filter(|name| has_input || **name != "output");
        let mut attributes: Vec<_> = results.map(|name| unknown_entry(name, &reason)).collect();
        if let Some(id) = state.and_then(|state| state.attributes.get("id"))
            && let Some(logical) = self.as_logical(instance)
            && logical.changes(&FieldPath::from_dotted("id")) == Some(false)
        {
            attributes.push(synthetic_entry("id", from_json(id)));
        }
        foreign::with_fallbacks(&foreign::value(instance, None), attributes)
    }

    fn data_source_assumption(&self, instance: &Instance) -> Option<SmolStr> {
        if let Some(RefreshResult::Stale(reason)) = self.refresh_result(instance) {
            return Some(reason.clone());
        }
        // These are up to date, unless their own arguments rest on an assumption.
        let resource_type = instance.address.resource_type.as_str();
        if kubectl::DATA_SOURCES.contains(&resource_type)
            || data_source::is_constant(resource_type)
            || data_source::reads_an_object(resource_type)
        {
            return instance.assumptions.first().map(|assumption| assumption.reason.clone());
        }

        self.state_of(instance)?;
        let block = instance.address.without_key();
        Some(format_smolstr!("`{block}` is taken from the state, and each plan reads it again"))
    }
}

impl ResourceResolver for ResourceValues {
    fn should_evaluate(&self, resource_type: &str) -> bool {
        resource_type::handles(resource_type)
    }

    fn should_evaluate_provider(&self, provider_type: &str) -> bool {
        matches!(provider_type, "kubernetes" | "kubectl" | "helm")
    }

    fn evaluates_everything(&self) -> bool {
        self.evaluates_everything
    }

    fn should_expand(&self, resource_type: &str) -> bool {
        resource_type::why_unread(resource_type).is_some()
    }

    fn is_block(&self, resource_type: &str, path: &[&str]) -> bool {
        typed::is_block(resource_type, path)
    }

    /// Mirrors `evaluationStateData.GetResource` in Terraform's `internal/terraform/evaluate.go`.
    fn value(
        &self,
        instance: &Instance,
        cx: &mut dyn FunctionContext,
    ) -> Result<Value, ValueError> {
        let outdated = self.why_outdated(instance);
        let is_made_anew = is_surely_triggered(instance)
            || outdated.as_ref().is_some_and(|reason| reason.is_after_apply);
        let state = self.state_of(instance).filter(|state| !state.tainted && !is_made_anew);

        // A typed resource applies `ignore_changes` itself, with the provider's schema.
        let planned = match state {
            Some(state) if !typed::handles(&instance.address.resource_type) => {
                ignore_changes::apply(instance, state)
            }
            _ => Cow::Borrowed(instance),
        };
        let value = match planned.address.mode {
            ResourceMode::Managed => self.managed_value(&planned, state, outdated.as_ref()),
            ResourceMode::Data => data_source_value(&planned, state, cx)?,
        };
        Ok(sensitivity::mark(&planned, value))
    }

    fn deferred_value(&self, instance: &Instance) -> Option<Value> {
        let resource_type = instance.address.resource_type.as_str();
        let keeps_its_values = instance.address.mode == ResourceMode::Managed
            || kubectl::DATA_SOURCES.contains(&resource_type)
            || data_source::may_name_a_cluster(resource_type);
        if keeps_its_values {
            return None;
        }
        let state = self.state_of(instance)?;
        Some(sensitivity::mark(instance, foreign::deferred_value(instance, Some(state))))
    }

    fn assumption(&self, instance: &Instance) -> Option<SmolStr> {
        if instance.address.mode == ResourceMode::Data {
            return self.data_source_assumption(instance);
        }
        if resource_type::handles(&instance.address.resource_type) {
            // Other resources mostly read an object's name. Passing on every assumption would put
            // everything in a namespace in doubt.
            if instance.assumptions.is_empty() {
                return None;
            }
            let objects =
                family::desired_objects(&Arc::new(instance.clone()), None, &HelmOptions::default());
            return objects.iter().find_map(assumed_identity).map(|reason| reason.text);
        }

        let may_change = match self.as_logical(instance) {
            Some(logical) => logical.plan_action() == PlanAction::Unknown,
            None => instance.lifecycle.replace_trigger.is_some_and(|trigger| !trigger.is_certain),
        };
        if !may_change {
            return None;
        }
        Some(format_smolstr!("`{}` may change in the next plan", instance.address.without_key()))
    }

    fn has_pending_change(&self, instance: &Instance) -> Option<bool> {
        match self.plan_action(instance) {
            PlanAction::NoOp => Some(false),
            PlanAction::Unknown => None,
            PlanAction::Create | PlanAction::Update | PlanAction::Replace => Some(true),
        }
    }

    fn has_other_instances(&self, block: &Address, keys: &[InstanceKey]) -> bool {
        let Some(state) = &self.state else { return false };
        state
            .instances
            .range(block..)
            .map(|(address, _)| address)
            .take_while(|address| address.without_key() == *block)
            .any(|address| keys.binary_search(&address.key).is_err())
    }

    fn has_other_modules(&self, caller: &ModulePath, call: &str, keys: &[InstanceKey]) -> bool {
        let Some(state) = &self.state else { return false };
        state
            .instances
            .keys()
            .filter_map(|address| address.module.0.strip_prefix(caller.0.as_slice())?.first())
            .any(|step| step.name == call && keys.binary_search(&step.key).is_err())
    }

    /// Mirrors `EvaluateReplaceTriggeredBy` in Terraform's
    /// `internal/terraform/eval_context_builtin.go`.
    fn triggers_replacement(
        &self,
        instance: &Instance,
        attribute: &[TraversalStep],
    ) -> Option<bool> {
        let attribute = to_field_path(attribute);
        let is_kubernetes = resource_type::handles(&instance.address.resource_type);
        let is_logical = LogicalType::find(&instance.address.resource_type).is_some();
        match self.plan_action(instance) {
            // A resource that is only being created replaces nothing.
            PlanAction::Create => Some(false),
            PlanAction::NoOp if is_kubernetes || is_logical => Some(false),
            // Another provider's resource may have drifted.
            PlanAction::NoOp => None,
            PlanAction::Update | PlanAction::Replace if attribute.0.is_empty() => Some(true),
            _ if is_logical => self.as_logical(instance)?.changes(&attribute),
            PlanAction::Unknown => None,
            action if is_kubernetes => {
                triggers::changes(instance, self.state_of(instance)?, action, &attribute)
            }
            _ if attribute == FieldPath::from_dotted("id") => Some(true),
            _ => None,
        }
    }

    fn revision(&self) -> u64 {
        self.revision
    }

    fn revision_of(&self, address: &Address) -> u64 {
        self.refreshed.get(address).map_or(0, |(_, revision)| *revision)
    }
}

fn data_source_value(
    instance: &Instance,
    state: Option<&InstanceState>,
    cx: &mut dyn FunctionContext,
) -> Result<Value, ValueError> {
    if kubectl::DATA_SOURCES.contains(&instance.address.resource_type.as_str()) {
        kubectl::read_data_source(instance, cx)
    } else if instance.body.unknown_reason().is_some_and(|reason| reason.is_after_apply) {
        Ok(foreign::deferred_value(instance, state))
    } else {
        Ok(foreign::value(instance, state))
    }
}

fn is_surely_triggered(instance: &Instance) -> bool {
    instance.lifecycle.replace_trigger.is_some_and(|trigger| trigger.is_certain)
}

fn outdated<'a>(
    results: impl Iterator<Item = (&'a Address, &'a RefreshResult)>,
) -> impl Iterator<Item = (&'a Address, &'a RefreshResult)> {
    results.filter(|(_, result)| matches!(result, RefreshResult::Outdated(_)))
}

fn next_revision() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}
