//! `replace_triggered_by`: whether a change to another resource has apply replace this one.

use super::frame::Frame;
use super::planned_changes::any;
use super::query::{Answer, Aspect, Input};
use super::walk::instance_key;
use crate::address::{InstanceKey, ResourceMode};
use crate::ast::{Block, Expr, ExprKind};
use crate::evaluation::{ReplaceTrigger, TraversalStep};
use crate::symbol::Symbol;

impl Frame<'_, '_> {
    /// `None` where none of the resource's triggers fires.
    pub fn trigger(&mut self, resource: &Block) -> Option<ReplaceTrigger> {
        let argument =
            resource.body.blocks_of("lifecycle").next()?.body.attribute("replace_triggered_by")?;
        self.query_input(Input::ResourcesRevision);
        let fires = match &argument.value.kind {
            ExprKind::Tuple(references) => {
                any(references.iter().map(|reference| self.fires(reference)))
            }
            _ => None,
        };
        (fires != Some(false))
            .then_some(ReplaceTrigger { span: argument.name.span, is_certain: fires.is_some() })
    }

    fn fires(&mut self, reference: &Expr) -> Option<bool> {
        let steps = self.traversal(reference)?;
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
        let expansion = self.instance_set(&symbol);
        let meant = expansion.keys_to_check().filter(|other| match &key {
            Some(key) => other == key || *other == InstanceKey::Unknown,
            None => true,
        });
        any(meant.map(|key| self.instance_fires(&symbol, key, attribute)))
    }

    /// `None` where a key is unknown, or the expression is no traversal.
    fn traversal(&mut self, expr: &Expr) -> Option<Vec<TraversalStep>> {
        let (base, step) = match &expr.kind {
            ExprKind::Variable(name) => return Some(vec![TraversalStep::Attribute(name.clone())]),
            ExprKind::Attribute(base, name) => (base, TraversalStep::Attribute(name.text.clone())),
            ExprKind::Index(base, key) => match instance_key(&self.eval(key)) {
                InstanceKey::Index(index) => (base, TraversalStep::Index(index.try_into().ok()?)),
                InstanceKey::Name(key) => (base, TraversalStep::Key(key)),
                InstanceKey::None | InstanceKey::Unknown => return None,
            },
            _ => return None,
        };
        let mut steps = self.traversal(base)?;
        steps.push(step);
        Some(steps)
    }

    fn instance_fires(
        &mut self,
        symbol: &Symbol,
        key: InstanceKey,
        attribute: &[TraversalStep],
    ) -> Option<bool> {
        let Answer::Instance(instance) =
            self.query_symbol(symbol.clone(), Aspect::Instance(key))?
        else {
            return None;
        };
        if !instance.existence_known {
            return None;
        }
        self.query_input(Input::InstanceRevision(instance.address.clone()));
        self.run.resources.triggers_replacement(&instance, attribute)
    }
}
