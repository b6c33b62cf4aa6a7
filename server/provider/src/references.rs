//! What a reference to a resource gives: its configured values, and its state while the
//! configuration is unchanged.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use kubetf_hcl::evaluation::Step;
use kubetf_hcl::functions::{Context, Failure};
use kubetf_hcl::{
    Address, Entry, Instance, InstanceKey, ModulePath, Reason, ResourceMode, Resources, Span, Value,
};
use kubetf_kubernetes::{FieldPath, Node};
use smol_str::{SmolStr, format_smolstr};

use crate::convert::{from_node, to_node, unwritten};
use crate::logical::{self, Applied};
use crate::refresh::{Change, Refresh, Refreshed};
use crate::state::{Recorded, State};
use crate::{data_source, family, kubectl, manifest, sensitivity, triggers, typed, uncompared};

/// Keep one for as long as the state is the same: a new one makes the evaluator resolve every
/// reference again.
#[derive(Clone, Debug)]
pub struct References {
    state: Option<Arc<State>>,
    revision: u64,
    /// Each with a revision of its own.
    refreshed: BTreeMap<Address, (Refreshed, u64)>,
    wants_all: bool,
}

impl References {
    pub fn new(state: Option<Arc<State>>) -> References {
        let revision = if state.is_some() { next_revision() } else { 0 };
        References { state, revision, refreshed: BTreeMap::new(), wants_all: false }
    }

    /// Has the resources of every provider evaluated, to show all that an edit changes.
    pub fn wanting_all(self) -> References {
        References { wants_all: true, ..self }
    }

    /// Gives whether that changes anything, so that the root module must be evaluated again.
    pub fn refresh(&mut self, refresh: &Refresh) -> bool {
        if self.refreshed.iter().map(|(address, (entry, _))| (address, entry)).eq(refresh) {
            return false;
        }
        let mut before = std::mem::take(&mut self.refreshed);
        // A reference to a Kubernetes resource does not ask for its own revision, since nearly
        // every block has one.
        let is_outdated =
            |(_, entry): &(&Address, &Refreshed)| matches!(entry, Refreshed::Outdated(_));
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

    fn refreshed(&self, instance: &Instance) -> Option<&Refreshed> {
        self.refreshed.get(&instance.address).map(|(entry, _)| entry)
    }

    fn recorded(&self, instance: &Instance) -> Option<&Recorded> {
        match self.refreshed(instance) {
            Some(Refreshed::Recorded(recorded)) => Some(recorded),
            _ => self.state.as_ref()?.instances.get(&instance.address).map(Arc::as_ref),
        }
    }

    /// `None` unless it is a logical resource that the state holds.
    fn as_logical<T>(&self, instance: &Instance, ask: impl FnOnce(&Applied<'_>) -> T) -> Option<T> {
        let of = logical::find(&instance.address.resource_type)?;
        let recorded = self.recorded(instance)?;
        let planned = as_planned(instance, recorded);
        Some(ask(&Applied { of, instance: planned.as_ref().unwrap_or(instance), recorded }))
    }

    /// Of a managed resource. Another provider's is taken not to have drifted.
    fn change(&self, instance: &Instance) -> Change {
        if let Some(Refreshed::Change(change) | Refreshed::Outdated(change)) =
            self.refreshed(instance)
        {
            return *change;
        }
        if self.state.is_some() && family::handles(&instance.address.resource_type) {
            return Change::None;
        }
        if let Some(change) = self.as_logical(instance, |applied| applied.change()) {
            return change;
        }
        let Some(recorded) = self.recorded(instance) else { return Change::Unknown };
        let planned = as_planned(instance, recorded);
        let body = to_node(&planned.as_ref().unwrap_or(instance).body);
        match instance.lifecycle.trigger {
            _ if recorded.tainted => Change::Replace,
            Some(trigger) if trigger.is_sure => Change::Replace,
            None if agrees(&body, Some(&recorded.attributes)) => Change::None,
            _ => Change::Unknown,
        }
    }

    /// Of another provider's managed resource, as `ignore_changes` leaves it.
    fn resource_value(&self, instance: &Instance, recorded: Option<&Recorded>) -> Value {
        let logical = logical::find(&instance.address.resource_type);
        let results = logical.as_ref().map_or(&["id"][..], |of| of.results);
        let (verb, results) = match self.change(instance) {
            Change::None | Change::Unknown => return foreign(instance, recorded),
            Change::Create => ("created", results),
            Change::Replace => ("replaced", results),
            Change::Update => ("updated", &["output"][..]),
        };
        let reason = Reason::after_apply(format_smolstr!("`{}` will be {verb}", instance.address));
        // The output of a `terraform_data` is null for as long as its input is.
        let has_input = instance.body.get("input").is_some_and(|input| !input.is_null());
        let results = results.iter().filter(|name| **name != "output" || has_input);
        let mut entries: Vec<_> = results.map(|name| unknown_entry(name, &reason)).collect();
        if self.as_logical(instance, |applied| applied.changes(&FieldPath::dotted("id")))
            == Some(Some(false))
        {
            entries.extend(
                recorded
                    .and_then(|it| it.attributes.get("id"))
                    .map(|id| unwritten("id", from_node(id))),
            );
        }
        with_entries(&foreign(instance, None), entries)
    }

    /// Of a Kubernetes resource: why the values that the server gave its object no longer hold.
    fn why_outdated(&self, instance: &Instance) -> Option<Reason> {
        let Some(Refreshed::Outdated(change)) = self.refreshed(instance) else { return None };
        let address = &instance.address;
        Some(match change {
            Change::Create => {
                Reason::after_apply(format_smolstr!("`{address}` will be created again"))
            }
            Change::Replace => Reason::after_apply(format_smolstr!("`{address}` will be replaced")),
            _ => format_smolstr!(
                "`{address}` is taken from the state, and its object has changed since"
            )
            .into(),
        })
    }

    fn data_assumption(&self, instance: &Instance) -> Option<SmolStr> {
        let name = instance.address.resource_type.as_str();
        if let Some(Refreshed::Stale(reason)) = self.refreshed(instance) {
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
            instance.address.block()
        ))
    }
}

fn next_revision() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

impl Resources for References {
    fn is_wanted(&self, resource_type: &str) -> bool {
        family::handles(resource_type)
    }

    fn wants_all(&self) -> bool {
        self.wants_all
    }

    fn is_counted(&self, resource_type: &str) -> bool {
        family::why_unread(resource_type).is_some()
    }

    fn is_block(&self, resource_type: &str, path: &[&str]) -> bool {
        typed::is_block(resource_type, path)
    }

    fn value(&self, instance: &Instance, cx: &mut dyn Context) -> Result<Value, Failure> {
        let is_triggered = instance.lifecycle.trigger.is_some_and(|trigger| trigger.is_sure);
        let outdated = self.why_outdated(instance);
        let is_new = is_triggered || outdated.as_ref().is_some_and(|reason| reason.is_after_apply);
        let recorded = self.recorded(instance).filter(|recorded| !recorded.tainted && !is_new);
        let is_typed = typed::handles(&instance.address.resource_type);
        let planned =
            recorded.filter(|_| !is_typed).and_then(|recorded| as_planned(instance, recorded));
        let instance = planned.as_ref().unwrap_or(instance);
        let waits_for_arguments =
            instance.body.unknown_reason().is_some_and(|reason| reason.is_after_apply);
        let value = match (instance.address.mode, instance.address.resource_type.as_str()) {
            (ResourceMode::Data, name) if kubectl::DATA_SOURCES.contains(&name) => {
                kubectl::documents(instance, cx)?
            }
            (ResourceMode::Data, _) if waits_for_arguments => deferred(instance, recorded),
            (ResourceMode::Data, _) => foreign(instance, recorded),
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
        if family::handles(&instance.address.resource_type) {
            // Others mostly read its name. To pass on every assumption would put all of a namespace
            // in doubt.
            instance.assumptions.first()?;
            let desired = family::desire(&Arc::new(instance.clone()), None)?;
            return uncompared::assumed_identity(&desired).map(|reason| reason.text);
        }
        let is_logical = self.as_logical(instance, |applied| applied.change() == Change::Unknown);
        let is_in_doubt = is_logical
            .unwrap_or(instance.lifecycle.trigger.is_some_and(|trigger| !trigger.is_sure));
        is_in_doubt
            .then(|| format_smolstr!("`{}` may change in the next plan", instance.address.block()))
    }

    fn is_pending(&self, instance: &Instance) -> Option<bool> {
        match self.change(instance) {
            Change::None => Some(false),
            Change::Unknown => None,
            Change::Create | Change::Update | Change::Replace => Some(true),
        }
    }

    fn has_other_instances(&self, block: &Address, keys: &[InstanceKey]) -> bool {
        let from_block = self.state.iter().flat_map(|state| state.instances.range(block..));
        let mut held =
            from_block.map(|(address, _)| address).take_while(|address| address.block() == *block);
        held.any(|address| keys.binary_search(&address.key).is_err())
    }

    fn has_other_modules(&self, caller: &ModulePath, call: &str, keys: &[InstanceKey]) -> bool {
        let held = self.state.iter().flat_map(|state| state.instances.keys());
        let mut steps =
            held.filter_map(|address| address.module.0.strip_prefix(caller.0.as_slice())?.first());
        steps.any(|step| step.name == call && keys.binary_search(&step.key).is_err())
    }

    fn fires(&self, instance: &Instance, attribute: &[Step]) -> Option<bool> {
        let attribute = manifest::field_path(attribute);
        let is_ours = family::handles(&instance.address.resource_type);
        let is_logical = logical::find(&instance.address.resource_type).is_some();
        match self.change(instance) {
            // A resource that is only being created replaces nothing.
            Change::Create => Some(false),
            // Another provider's resource may have drifted.
            Change::None => (is_ours || is_logical).then_some(false),
            Change::Update | Change::Replace if attribute.0.is_empty() => Some(true),
            _ if is_logical => self.as_logical(instance, |applied| applied.changes(&attribute))?,
            Change::Unknown => None,
            change if is_ours => {
                triggers::changes(instance, self.recorded(instance)?, change, &attribute)
            }
            _ => (attribute == FieldPath::dotted("id")).then_some(true),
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
fn deferred(instance: &Instance, recorded: Option<&Recorded>) -> Value {
    let reason = Reason::after_apply(format_smolstr!(
        "`{}` is read only during apply, since it depends on a pending change",
        instance.address.block()
    ));
    let attributes = recorded.map_or(&[][..], |recorded| recorded.attributes.entries());
    let read = attributes.iter().filter(|(_, value)| *value != Node::Null);
    with_entries(
        &foreign(instance, None),
        read.map(|(name, _)| unknown_entry(name, &reason)).collect(),
    )
}

fn unknown_entry(name: &str, reason: &Reason) -> Entry {
    unwritten(name, Value::unknown(reason.clone(), Span::NOWHERE))
}

/// The object's own entries win.
fn with_entries(object: &Value, mut entries: Vec<Entry>) -> Value {
    entries
        .extend_from_slice(object.as_object().map(|object| object.entries()).unwrap_or_default());
    Value::object(entries, true, object.origin)
}

/// With the state's values where `ignore_changes` keeps the configured ones out. `None` where that
/// changes nothing.
fn as_planned(instance: &Instance, recorded: &Recorded) -> Option<Instance> {
    let body =
        instance.body.as_object().filter(|_| !instance.lifecycle.ignore_changes.is_empty())?;
    let planned = |entry: &Entry| {
        let (name, held) = (&entry.key, recorded.attributes.get(&entry.key));
        let paths = instance.lifecycle.ignore_changes.iter().filter_map(|steps| {
            // A last `["key"]` may stand for all of its parent.
            let path = manifest::field_path(if let [above @ .., Step::Key(_)] = &steps[..] {
                above
            } else {
                steps
            });
            let is_here = path.0.first().is_none_or(|first| first.as_key() == Some(name));
            is_here.then(|| (steps.len() <= 1, FieldPath(path.0.into_iter().skip(1).collect())))
        });
        let configured = to_node(&entry.value);
        let mut differing =
            paths.filter(|(_, path)| configured.at(path) != held.and_then(|held| held.at(path)));
        let value = match (differing.next(), held) {
            (None, _) => return entry.clone(),
            (Some((true, _)), Some(held)) => from_node(held),
            _ => Value::unknown(
                "`ignore_changes` keeps a part of it as it was applied",
                entry.value_span,
            ),
        };
        entry.with_value(
            value.marked(entry.value.holds_sensitive() || recorded.sensitive.contains(name)),
        )
    };
    let body = Value::object(
        body.entries().iter().map(planned).collect(),
        body.open,
        instance.body.origin,
    );
    Some(Instance { body, ..instance.clone() })
}

/// A resource whose schema kubetf does not have.
fn foreign(instance: &Instance, recorded: Option<&Recorded>) -> Value {
    let configured = instance.body.as_object().map(|body| body.entries()).unwrap_or_default();
    let unchanged =
        recorded.filter(|recorded| agrees(&to_node(&instance.body), Some(&recorded.attributes)));
    let held = unchanged.into_iter().flat_map(|recorded| {
        recorded.attributes.entries().iter().map(|(name, node)| {
            unwritten(name, from_node(node).marked(recorded.sensitive.contains(name)))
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
pub(crate) fn agrees(configured: &Node, recorded: Option<&Node>) -> bool {
    match (configured, recorded) {
        (Node::Null, _) => true,
        (Node::Unknown, _) => false,
        (Node::Map(map), Some(held @ Node::Map(_))) => {
            !map.open && map.entries().iter().all(|(key, value)| agrees(value, held.get(key)))
        }
        (Node::List(items), Some(Node::List(held))) => {
            items.len() == held.len()
                && items.iter().all(|item| held.iter().any(|held| agrees(item, Some(held))))
        }
        (Node::String(text), Some(held @ (Node::Int(_) | Node::Bool(_))))
        | (held @ (Node::Int(_) | Node::Bool(_)), Some(Node::String(text))) => {
            *text == held.to_string()
        }
        (scalar, held) => Some(scalar) == held,
    }
}
