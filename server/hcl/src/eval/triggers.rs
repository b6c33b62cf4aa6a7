//! Evaluates `replace_triggered_by`: whether a change to another resource makes apply replace this
//! one.

use super::expansion::instance_key;
use super::frame::Frame;
use super::pending_changes::any;
use super::query::Input;
use crate::address::{InstanceKey, ResourceMode};
use crate::ast::{Block, Expr, ExprKind};
use crate::evaluation::{ReplaceTrigger, TraversalStep};
use crate::module::literals::traversal;
use crate::symbol::Symbol;

impl Frame<'_, '_> {
    /// Returns `None` if it is certain that none of the resource's triggers fires.
    pub fn replace_trigger(&mut self, resource: &Block) -> Option<ReplaceTrigger> {
        let argument = resource.body.block("lifecycle")?.body.attribute("replace_triggered_by")?;
        self.query_input(Input::ResourcesRevision);
        let fires = match &argument.value.kind {
            ExprKind::Tuple(triggers) => any(triggers.iter().map(|trigger| self.fires(trigger))),
            _ => None,
        };
        if fires == Some(false) {
            return None;
        }
        Some(ReplaceTrigger { span: argument.name.span, is_certain: fires.is_some() })
    }

    /// Whether one trigger fires, or `None` if that is not known.
    fn fires(&mut self, reference: &Expr) -> Option<bool> {
        let steps = traversal(reference, &mut |key| instance_key(&self.eval(key)))?;
        let [TraversalStep::Attribute(resource_type), TraversalStep::Attribute(name), rest @ ..] =
            steps.as_slice()
        else {
            return None;
        };
        let symbol = Symbol::Resource(ResourceMode::Managed, resource_type.clone(), name.clone());
        let (key, attribute) = match rest {
            [TraversalStep::Key(key), attribute @ ..] => {
                (Some(InstanceKey::Name(key.clone())), attribute)
            }
            [TraversalStep::Index(index), attribute @ ..] => {
                (Some(InstanceKey::Index(*index as u64)), attribute)
            }
            attribute => (None, attribute),
        };

        let instances = self.instance_set(&symbol);
        let named = instances.keys_to_check().filter(|other| match &key {
            Some(key) => other == key || *other == InstanceKey::Unknown,
            None => true,
        });
        any(named.map(|key| self.instance_fires(&symbol, key, attribute)))
    }

    fn instance_fires(
        &mut self,
        symbol: &Symbol,
        key: InstanceKey,
        attribute: &[TraversalStep],
    ) -> Option<bool> {
        let instance = self.query_instance(symbol, key)?;
        if !instance.existence_known {
            return None;
        }
        self.query_input(Input::InstanceRevision(instance.address.clone()));
        self.run.resources.triggers_replacement(&instance, attribute)
    }
}
