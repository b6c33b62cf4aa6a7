//! What a reference to a resource gives: its configured values, and its state while the
//! configuration is unchanged.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use kubetf_hcl::evaluation::TraversalStep;
use kubetf_hcl::functions::{FunctionContext, ValueError};
use kubetf_hcl::{
    Address, Entry, Instance, InstanceKey, ModulePath, ResourceMode, ResourceResolver, Span,
    UnknownReason, Value,
};
use kubetf_kubernetes::{FieldPath, Json};
use smol_str::{SmolStr, format_smolstr};

use crate::convert::{from_json, synthetic_entry, to_json};
use crate::logical::{self, LogicalInstance};
use crate::refresh::{PlanAction, RefreshResult, RefreshResults};
use crate::state::{InstanceState, State};
use crate::{
    data_source, family, kubectl, manifest, resource_type, sensitivity, triggers, typed, uncompared,
};

/// Keep one for as long as the state is the same: a new one makes the evaluator resolve every
/// reference again.
#[derive(Clone, Debug)]
pub struct ResourceValues {
    state: Option<Arc<State>>,
    revision: u64,
    /// Each with a revision of its own.
    refreshed: BTreeMap<Address, (RefreshResult, u64)>,
    evaluates_everything: bool,
}

impl ResourceValues {
    pub fn new(state: Option<Arc<State>>) -> ResourceValues {
        let revision = if state.is_some() { next_revision() } else { 0 };
        ResourceValues { state, revision, refreshed: BTreeMap::new(), evaluates_everything: false }
    }

    /// Has the resources of every provider evaluated, to show all that an edit changes.
    pub fn with_all_providers(self) -> ResourceValues {
        ResourceValues { evaluates_everything: true, ..self }
    }

    /// Gives whether that changes anything, so that the root module must be evaluated again.
    pub fn refresh(&mut self, refresh: &RefreshResults) -> bool {
        if self.refreshed.iter().map(|(address, (entry, _))| (address, entry)).eq(refresh) {
            return false;
        }
        let mut before = std::mem::take(&mut self.refreshed);
        // A reference to a Kubernetes resource does not ask for its own revision, since nearly
        // every block has one.
        let is_outdated =
            |(_, entry): &(&Address, &RefreshResult)| matches!(entry, RefreshResult::Outdated(_));
        let earlier = before.iter().map(|(address, (entry, _))| (address, entry));
        if !earlier.filter(is_outdated).eq(refresh.iter().filter(is_outdated)) {
            self.revision = next_revision();
        }
        for (address, entry) in refresh {
            let same = before.remove(address).filter(|(old, _)| old == entry);
            self.refreshed
                .insert(address.clone(), same.unwrap_or_else(|| (entry.clone(), next_revision())));
        }
        true
    }

    fn refreshed(&self, instance: &Instance) -> Option<&RefreshResult> {
        self.refreshed.get(&instance.address).map(|(entry, _)| entry)
    }

    fn recorded(&self, instance: &Instance) -> Option<&InstanceState> {
        match self.refreshed(instance) {
            Some(RefreshResult::State(recorded)) => Some(recorded),
            _ => self.state.as_ref()?.instances.get(&instance.address).map(Arc::as_ref),
        }
    }

    /// `None` unless it is a logical resource that the state holds.
    fn as_logical<T>(
        &self,
        instance: &Instance,
        ask: impl FnOnce(&LogicalInstance<'_>) -> T,
    ) -> Option<T> {
        let of = logical::find(&instance.address.resource_type)?;
        let recorded = self.recorded(instance)?;
        let planned = with_ignored_changes(instance, recorded);
        Some(ask(&LogicalInstance {
            logical_type: of,
            instance: planned.as_ref().unwrap_or(instance),
            recorded,
        }))
    }

    /// Of a managed resource. Another provider's is taken not to have drifted.
    fn change(&self, instance: &Instance) -> PlanAction {
        if let Some(RefreshResult::Planned(change) | RefreshResult::Outdated(change)) =
            self.refreshed(instance)
        {
            return *change;
        }
        if self.state.is_some() && resource_type::handles(&instance.address.resource_type) {
            return PlanAction::NoOp;
        }
        if let Some(change) = self.as_logical(instance, |applied| applied.change()) {
            return change;
        }
        let Some(recorded) = self.recorded(instance) else { return PlanAction::Unknown };
        let planned = with_ignored_changes(instance, recorded);
        let body = to_json(&planned.as_ref().unwrap_or(instance).body);
        match instance.lifecycle.replace_trigger {
            _ if recorded.tainted => PlanAction::Replace,
            Some(trigger) if trigger.is_certain => PlanAction::Replace,
            None if state_matches(&body, Some(&recorded.attributes)) => PlanAction::NoOp,
            _ => PlanAction::Unknown,
        }
    }

    /// Of another provider's managed resource, as `ignore_changes` leaves it.
    fn resource_value(&self, instance: &Instance, recorded: Option<&InstanceState>) -> Value {
        let logical = logical::find(&instance.address.resource_type);
        let results = logical.as_ref().map_or(&["id"][..], |of| of.results);
        let (verb, results) = match self.change(instance) {
            PlanAction::NoOp | PlanAction::Unknown => return foreign_value(instance, recorded),
            PlanAction::Create => ("created", results),
            PlanAction::Replace => ("replaced", results),
            PlanAction::Update => ("updated", &["output"][..]),
        };
        let reason =
            UnknownReason::after_apply(format_smolstr!("`{}` will be {verb}", instance.address));
        // The output of a `terraform_data` is null for as long as its input is.
        let has_input = instance.body.get("input").is_some_and(|input| !input.is_null());
        let results = results.iter().filter(|name| **name != "output" || has_input);
        let mut entries: Vec<_> = results.map(|name| unknown_entry(name, &reason)).collect();
        if self.as_logical(instance, |applied| applied.changes(&FieldPath::from_dotted("id")))
            == Some(Some(false))
        {
            entries.extend(
                recorded
                    .and_then(|it| it.attributes.get("id"))
                    .map(|id| synthetic_entry("id", from_json(id))),
            );
        }
        with_entries(&foreign_value(instance, None), entries)
    }

    /// Of a Kubernetes resource: why the values that the server gave its object no longer hold.
    fn why_outdated(&self, instance: &Instance) -> Option<UnknownReason> {
        let Some(RefreshResult::Outdated(change)) = self.refreshed(instance) else { return None };
        let address = &instance.address;
        Some(match change {
            PlanAction::Create => {
                UnknownReason::after_apply(format_smolstr!("`{address}` will be created again"))
            }
            PlanAction::Replace => {
                UnknownReason::after_apply(format_smolstr!("`{address}` will be replaced"))
            }
            _ => format_smolstr!(
                "`{address}` is taken from the state, and its object has changed since"
            )
            .into(),
        })
    }

    fn data_assumption(&self, instance: &Instance) -> Option<SmolStr> {
        let name = instance.address.resource_type.as_str();
        if let Some(RefreshResult::Stale(reason)) = self.refreshed(instance) {
            return Some(reason.clone());
        }
        if kubectl::DATA_SOURCES.contains(&name)
            || data_source::is_constant(name)
            || data_source::reads_an_object(name)
        {
            return instance.assumptions.first().map(|assumption| assumption.reason.clone());
        }
        self.recorded(instance)?;
        Some(format_smolstr!(
            "`{}` is taken from the state, and each plan reads it again",
            instance.address.without_key()
        ))
    }
}

fn next_revision() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

impl ResourceResolver for ResourceValues {
    fn should_evaluate(&self, resource_type: &str) -> bool {
        resource_type::handles(resource_type)
    }

    fn should_evaluate_provider(&self, provider_type: &str) -> bool {
        matches!(provider_type, "kubernetes" | "kubectl")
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

    fn value(
        &self,
        instance: &Instance,
        cx: &mut dyn FunctionContext,
    ) -> Result<Value, ValueError> {
        let is_triggered =
            instance.lifecycle.replace_trigger.is_some_and(|trigger| trigger.is_certain);
        let outdated = self.why_outdated(instance);
        let is_new = is_triggered || outdated.as_ref().is_some_and(|reason| reason.is_after_apply);
        let recorded = self.recorded(instance).filter(|recorded| !recorded.tainted && !is_new);
        let is_typed = typed::handles(&instance.address.resource_type);
        let planned = recorded
            .filter(|_| !is_typed)
            .and_then(|recorded| with_ignored_changes(instance, recorded));
        let instance = planned.as_ref().unwrap_or(instance);
        let waits_for_arguments =
            instance.body.unknown_reason().is_some_and(|reason| reason.is_after_apply);
        let value = match (instance.address.mode, instance.address.resource_type.as_str()) {
            (ResourceMode::Data, name) if kubectl::DATA_SOURCES.contains(&name) => {
                kubectl::documents(instance, cx)?
            }
            (ResourceMode::Data, _) if waits_for_arguments => deferred(instance, recorded),
            (ResourceMode::Data, _) => foreign_value(instance, recorded),
            (ResourceMode::Managed, "kubernetes_manifest") => {
                manifest::reference(instance, recorded.filter(|_| outdated.is_none()))
            }
            (ResourceMode::Managed, "kubectl_manifest") => match &outdated {
                Some(reason) => {
                    let identifiers = kubectl::IDENTIFIERS.map(|name| unknown_entry(name, reason));
                    with_entries(&kubectl::reference(instance, None), identifiers.into())
                }
                None => kubectl::reference(instance, recorded),
            },
            (ResourceMode::Managed, _) if is_typed => {
                match outdated.as_ref().zip(self.recorded(instance)) {
                    Some((reason, recorded)) => {
                        typed::reference_to_outdated(instance, recorded, reason)
                    }
                    None => typed::reference(instance, recorded),
                }
            }
            (ResourceMode::Managed, _) => self.resource_value(instance, recorded),
        };
        Ok(sensitivity::mark(instance, value))
    }

    fn deferred_value(&self, instance: &Instance) -> Option<Value> {
        let name = instance.address.resource_type.as_str();
        let is_kept =
            kubectl::DATA_SOURCES.contains(&name) || data_source::may_name_a_cluster(name);
        if instance.address.mode == ResourceMode::Managed || is_kept {
            return None;
        }
        Some(sensitivity::mark(instance, deferred(instance, Some(self.recorded(instance)?))))
    }

    fn assumption(&self, instance: &Instance) -> Option<SmolStr> {
        if instance.address.mode == ResourceMode::Data {
            return self.data_assumption(instance);
        }
        if resource_type::handles(&instance.address.resource_type) {
            // Others mostly read its name. To pass on every assumption would put all of a namespace
            // in doubt.
            instance.assumptions.first()?;
            let desired = family::desired_objects(&Arc::new(instance.clone()), None).pop()?;
            return uncompared::assumed_identity(&desired).map(|reason| reason.text);
        }
        let is_logical =
            self.as_logical(instance, |applied| applied.change() == PlanAction::Unknown);
        let is_in_doubt = is_logical.unwrap_or(
            instance.lifecycle.replace_trigger.is_some_and(|trigger| !trigger.is_certain),
        );
        is_in_doubt.then(|| {
            format_smolstr!("`{}` may change in the next plan", instance.address.without_key())
        })
    }

    fn has_pending_change(&self, instance: &Instance) -> Option<bool> {
        match self.change(instance) {
            PlanAction::NoOp => Some(false),
            PlanAction::Unknown => None,
            PlanAction::Create | PlanAction::Update | PlanAction::Replace => Some(true),
        }
    }

    fn has_other_instances(&self, block: &Address, keys: &[InstanceKey]) -> bool {
        let from_block = self.state.iter().flat_map(|state| state.instances.range(block..));
        let mut held = from_block
            .map(|(address, _)| address)
            .take_while(|address| address.without_key() == *block);
        held.any(|address| keys.binary_search(&address.key).is_err())
    }

    fn has_other_modules(&self, caller: &ModulePath, call: &str, keys: &[InstanceKey]) -> bool {
        let held = self.state.iter().flat_map(|state| state.instances.keys());
        let mut steps =
            held.filter_map(|address| address.module.0.strip_prefix(caller.0.as_slice())?.first());
        steps.any(|step| step.name == call && keys.binary_search(&step.key).is_err())
    }

    fn triggers_replacement(
        &self,
        instance: &Instance,
        attribute: &[TraversalStep],
    ) -> Option<bool> {
        let attribute = manifest::field_path(attribute);
        let is_ours = resource_type::handles(&instance.address.resource_type);
        let is_logical = logical::find(&instance.address.resource_type).is_some();
        match self.change(instance) {
            // A resource that is only being created replaces nothing.
            PlanAction::Create => Some(false),
            // Another provider's resource may have drifted.
            PlanAction::NoOp => (is_ours || is_logical).then_some(false),
            PlanAction::Update | PlanAction::Replace if attribute.0.is_empty() => Some(true),
            _ if is_logical => self.as_logical(instance, |applied| applied.changes(&attribute))?,
            PlanAction::Unknown => None,
            change if is_ours => {
                triggers::changes(instance, self.recorded(instance)?, change, &attribute)
            }
            _ => (attribute == FieldPath::from_dotted("id")).then_some(true),
        }
    }

    fn revision(&self) -> u64 {
        self.revision
    }

    fn revision_of(&self, address: &Address) -> u64 {
        self.refreshed.get(address).map_or(0, |(_, revision)| *revision)
    }
}

/// A data source that is read only during apply. The state tells which attributes it has.
fn deferred(instance: &Instance, recorded: Option<&InstanceState>) -> Value {
    let reason = UnknownReason::after_apply(format_smolstr!(
        "`{}` is read only during apply, since it depends on a pending change",
        instance.address.without_key()
    ));
    let attributes = recorded.map_or(&[][..], |recorded| recorded.attributes.entries());
    let read = attributes.iter().filter(|(_, value)| *value != Json::Null);
    with_entries(
        &foreign_value(instance, None),
        read.map(|(name, _)| unknown_entry(name, &reason)).collect(),
    )
}

fn unknown_entry(name: &str, reason: &UnknownReason) -> Entry {
    synthetic_entry(name, Value::unknown(reason.clone(), Span::NOWHERE))
}

/// The object's own entries win.
fn with_entries(object: &Value, mut entries: Vec<Entry>) -> Value {
    entries
        .extend_from_slice(object.as_object().map(|object| object.entries()).unwrap_or_default());
    Value::object(entries, true, object.origin)
}

/// With the state's values where `ignore_changes` keeps the configured ones out. `None` where that
/// changes nothing.
fn with_ignored_changes(instance: &Instance, recorded: &InstanceState) -> Option<Instance> {
    let body =
        instance.body.as_object().filter(|_| !instance.lifecycle.ignore_changes.is_empty())?;
    let planned =
        |entry: &Entry| {
            let (name, held) = (&entry.key, recorded.attributes.get(&entry.key));
            let paths = instance.lifecycle.ignore_changes.iter().filter_map(|steps| {
                // A last `["key"]` may stand for all of its parent.
                let path =
                    manifest::field_path(if let [above @ .., TraversalStep::Key(_)] = &steps[..] {
                        above
                    } else {
                        steps
                    });
                let is_here = path.0.first().is_none_or(|first| first.as_key() == Some(name));
                is_here.then(|| (steps.len() <= 1, FieldPath(path.0.into_iter().skip(1).collect())))
            });
            let configured = to_json(&entry.value);
            let mut differing = paths
                .filter(|(_, path)| configured.at(path) != held.and_then(|held| held.at(path)));
            let value = match (differing.next(), held) {
                (None, _) => return entry.clone(),
                (Some((true, _)), Some(held)) => from_json(held),
                _ => Value::unknown(
                    "`ignore_changes` keeps a part of it as it was applied",
                    entry.value_span,
                ),
            };
            entry.with_value(value.sensitive_if(
                entry.value.contains_sensitive() || recorded.sensitive.contains(name),
            ))
        };
    let body = Value::object(
        body.entries().iter().map(planned).collect(),
        body.is_open,
        instance.body.origin,
    );
    Some(Instance { body, ..instance.clone() })
}

/// A resource whose schema kubetf does not have.
fn foreign_value(instance: &Instance, recorded: Option<&InstanceState>) -> Value {
    let configured = instance.body.as_object().map(|body| body.entries()).unwrap_or_default();
    let unchanged = recorded
        .filter(|recorded| state_matches(&to_json(&instance.body), Some(&recorded.attributes)));
    let held = unchanged.into_iter().flat_map(|recorded| {
        recorded.attributes.entries().iter().map(|(name, node)| {
            synthetic_entry(name, from_json(node).sensitive_if(recorded.sensitive.contains(name)))
        })
    });
    let set = configured.iter().filter(|entry| !entry.value.is_null());
    let set = set.filter(|entry| {
        unchanged.is_none() || entry.value.as_items().is_none() && entry.value.as_object().is_none()
    });
    let set = set.map(|entry| entry.with_value(manifest::opened(&entry.value)));
    Value::object(held.chain(set).collect(), true, instance.block.header)
}

/// Whether the state holds every configured value, as far as Terraform's conversions let that be
/// seen.
pub(crate) fn state_matches(configured: &Json, recorded: Option<&Json>) -> bool {
    match (configured, recorded) {
        (Json::Null, _) => true,
        (Json::Unknown, _) => false,
        (Json::Map(map), Some(held @ Json::Map(_))) => {
            !map.open
                && map.entries().iter().all(|(key, value)| state_matches(value, held.get(key)))
        }
        (Json::List(items), Some(Json::List(held))) => {
            items.len() == held.len()
                && items.iter().all(|item| held.iter().any(|held| state_matches(item, Some(held))))
        }
        (Json::String(text), Some(held @ (Json::Int(_) | Json::Bool(_))))
        | (held @ (Json::Int(_) | Json::Bool(_)), Some(Json::String(text))) => {
            *text == held.to_string()
        }
        (scalar, held) => Some(scalar) == held,
    }
}
