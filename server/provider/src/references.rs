//! What a reference to a resource gives: its configured values, and its state while the configuration is unchanged.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use kubetf_hcl::functions::{Context, Failure};
use kubetf_hcl::{Instance, ResourceMode, Resources, Value};
use kubetf_kubernetes::Node;

use crate::convert::{from_node, to_node, unwritten};
use crate::state::{Recorded, State};
use crate::{family, kubectl, manifest, typed};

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
        Ok(match (instance.address.mode, instance.address.resource_type.as_str()) {
            (ResourceMode::Data, name) if kubectl::DATA_SOURCES.contains(&name) => kubectl::documents(instance, cx)?,
            (ResourceMode::Managed, "kubernetes_manifest") => manifest::reference(instance, recorded),
            (ResourceMode::Managed, "kubectl_manifest") => kubectl::reference(instance),
            (ResourceMode::Managed, name) if typed::handles(name) => typed::reference(instance, recorded),
            _ => foreign(instance, recorded),
        })
    }

    /// Only of the resources that exist to be triggers: any other may also change through drift.
    fn changes(&self, instance: &Instance, attribute: Option<&str>) -> Option<bool> {
        let (arguments, can_be_sure): (&[&str], _) = match (instance.address.resource_type.as_str(), attribute) {
            ("null_resource", None | Some("id" | "triggers")) => (&["triggers"], true),
            ("terraform_data", None) => (&["input", "triggers_replace"], true),
            ("terraform_data", Some("id" | "triggers_replace")) => (&["triggers_replace"], true),
            ("terraform_data", Some("input")) => (&["input"], true),
            ("terraform_data", Some("output")) => (&["input", "triggers_replace"], false),
            _ => return None,
        };
        // It may have been moved here.
        let recorded = self.state.as_ref()?.instances.get(&instance.address)?;
        let (lifecycle, body) = (&instance.lifecycle, to_node(&instance.body));
        if recorded.tainted || lifecycle.trigger.is_some() || !lifecycle.ignore_changes.is_empty() || !body.is_known() {
            return None;
        }
        let differs = |name: &&str| as_text(body.get(name)) != as_text(recorded.attributes.get(name));
        if arguments.iter().any(differs) { can_be_sure.then_some(true) } else { Some(false) }
    }

    fn revision(&self) -> u64 {
        self.revision
    }
}

/// Without what Terraform's conversions may change: `1` is `"1"`, and an empty map is none.
fn as_text(node: Option<&Node>) -> Node {
    match node {
        Some(Node::Map(map)) if !map.entries().is_empty() => {
            Node::Map(map.entries().iter().map(|(key, member)| (key.clone(), as_text(Some(member)))).collect())
        }
        Some(Node::List(items)) => Node::List(items.iter().map(|item| as_text(Some(item))).collect()),
        Some(text @ Node::String(_)) => text.clone(),
        None | Some(Node::Null | Node::Map(_)) => Node::Null,
        Some(scalar) => scalar.to_string().as_str().into(),
    }
}

/// A resource whose schema kubetf does not have, so that it cannot tell which attributes are secret.
fn foreign(instance: &Instance, recorded: Option<&Recorded>) -> Value {
    let configured = instance.body.as_object().map(|body| body.entries()).unwrap_or_default();
    let unchanged = recorded.filter(|recorded| agrees(&to_node(&instance.body), Some(&recorded.attributes)));
    let held = unchanged.into_iter().flat_map(|recorded| {
        recorded.attributes.entries().iter().map(|(name, node)| {
            unwritten(name, from_node(node).marked(recorded.sensitive.contains(name) || looks_secret(name)))
        })
    });
    let set = configured.iter().filter(|entry| !entry.value.is_null());
    let set = set
        .filter(|entry| unchanged.is_none() || entry.value.as_items().is_none() && entry.value.as_object().is_none());
    let set = set.map(|entry| entry.with_value(manifest::opened(&entry.value).marked(looks_secret(&entry.key))));
    Value::object(held.chain(set).collect(), true, instance.block.header)
}

fn looks_secret(attribute: &str) -> bool {
    let words =
        ["password", "secret_string", "secret_data", "token", "private_key", "client_key", "kube_config", "kubeconfig"];
    words.iter().any(|word| attribute.contains(word))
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
