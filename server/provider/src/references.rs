//! What a reference to a resource gives: its configured values, and its state while the configuration is unchanged.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use kubetf_hcl::evaluation::Step;
use kubetf_hcl::functions::{Context, Failure};
use kubetf_hcl::{Entry, Instance, ResourceMode, Resources, Value};
use kubetf_kubernetes::{FieldPath, Node};

use crate::convert::{from_node, to_node, unwritten};
use crate::state::{Recorded, State};
use crate::{family, kubectl, manifest, sensitivity, triggers, typed};

/// Keep one for as long as the state is the same: a new one makes the evaluator resolve every reference again.
#[derive(Clone, Debug)]
pub struct References {
    state: Option<Arc<State>>,
    revision: u64,
}

impl References {
    pub fn new(state: Option<Arc<State>>) -> References {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        let revision = if state.is_some() { NEXT.fetch_add(1, Ordering::Relaxed) } else { 0 };
        References { state, revision }
    }
}

impl Resources for References {
    fn is_wanted(&self, resource_type: &str) -> bool {
        family::handles(resource_type)
    }

    fn is_block(&self, resource_type: &str, path: &[&str]) -> bool {
        typed::is_block(resource_type, path)
    }

    fn value(&self, instance: &Instance, cx: &mut dyn Context) -> Result<Value, Failure> {
        let recorded = self.state.as_ref().and_then(|state| state.instances.get(&instance.address));
        let recorded = recorded.map(Arc::as_ref).filter(|recorded| !recorded.tainted);
        let is_typed = typed::handles(&instance.address.resource_type);
        let planned = recorded.filter(|_| !is_typed).and_then(|recorded| as_planned(instance, recorded));
        let instance = planned.as_ref().unwrap_or(instance);
        let value = match (instance.address.mode, instance.address.resource_type.as_str()) {
            (ResourceMode::Data, name) if kubectl::DATA_SOURCES.contains(&name) => kubectl::documents(instance, cx)?,
            (ResourceMode::Managed, "kubernetes_manifest") => manifest::reference(instance, recorded),
            (ResourceMode::Managed, "kubectl_manifest") => kubectl::reference(instance),
            (ResourceMode::Managed, _) if is_typed => typed::reference(instance, recorded),
            _ => foreign(instance, recorded),
        };
        Ok(sensitivity::mark(instance, value))
    }

    fn changes(&self, instance: &Instance, attribute: Option<&str>) -> Option<bool> {
        // One that the state lacks may have been moved here.
        let recorded = self.state.as_ref()?.instances.get(&instance.address)?;
        triggers::changes(as_planned(instance, recorded).as_ref().unwrap_or(instance), recorded, attribute)
    }

    fn revision(&self) -> u64 {
        self.revision
    }
}

/// With the state's values where `ignore_changes` keeps the configured ones out. `None` where that changes nothing.
fn as_planned(instance: &Instance, recorded: &Recorded) -> Option<Instance> {
    let body = instance.body.as_object().filter(|_| !instance.lifecycle.ignore_changes.is_empty())?;
    let planned = |entry: &Entry| {
        let (name, held) = (&entry.key, recorded.attributes.get(&entry.key));
        let paths = instance.lifecycle.ignore_changes.iter().filter_map(|steps| {
            // A last `["key"]` may stand for all of its parent.
            let path = manifest::field_path(if let [above @ .., Step::Key(_)] = &steps[..] { above } else { steps });
            let is_here = path.0.first().is_none_or(|first| first.as_key() == Some(name));
            is_here.then(|| (steps.len() <= 1, FieldPath(path.0.into_iter().skip(1).collect())))
        });
        let configured = to_node(&entry.value);
        let mut differing = paths.filter(|(_, path)| configured.at(path) != held.and_then(|held| held.at(path)));
        let value = match (differing.next(), held) {
            (None, _) => return entry.clone(),
            (Some((true, _)), Some(held)) => from_node(held),
            _ => Value::unknown("`ignore_changes` keeps a part of it as it was applied", entry.value_span),
        };
        entry.with_value(value.marked(entry.value.holds_sensitive() || recorded.sensitive.contains(name)))
    };
    let body = Value::object(body.entries().iter().map(planned).collect(), body.open, instance.body.origin);
    Some(Instance { body, ..instance.clone() })
}

/// A resource whose schema kubetf does not have.
fn foreign(instance: &Instance, recorded: Option<&Recorded>) -> Value {
    let configured = instance.body.as_object().map(|body| body.entries()).unwrap_or_default();
    let unchanged = recorded.filter(|recorded| agrees(&to_node(&instance.body), Some(&recorded.attributes)));
    let held = unchanged.into_iter().flat_map(|recorded| {
        recorded
            .attributes
            .entries()
            .iter()
            .map(|(name, node)| unwritten(name, from_node(node).marked(recorded.sensitive.contains(name))))
    });
    let set = configured.iter().filter(|entry| !entry.value.is_null());
    let set = set
        .filter(|entry| unchanged.is_none() || entry.value.as_items().is_none() && entry.value.as_object().is_none());
    let set = set.map(|entry| entry.with_value(manifest::opened(&entry.value)));
    Value::object(held.chain(set).collect(), true, instance.block.header)
}

/// Whether the state holds every configured value, as far as Terraform's conversions let that be seen.
fn agrees(configured: &Node, recorded: Option<&Node>) -> bool {
    match (configured, recorded) {
        (Node::Null, _) => true,
        (Node::Unknown, _) => false,
        (Node::Map(map), Some(held @ Node::Map(_))) => {
            !map.open && map.entries().iter().all(|(key, value)| agrees(value, held.get(key)))
        }
        (Node::List(items), Some(Node::List(held))) => {
            items.len() == held.len() && items.iter().all(|item| held.iter().any(|held| agrees(item, Some(held))))
        }
        (Node::String(text), Some(held @ (Node::Int(_) | Node::Bool(_))))
        | (held @ (Node::Int(_) | Node::Bool(_)), Some(Node::String(text))) => *text == held.to_string(),
        (scalar, held) => Some(scalar) == held,
    }
}
