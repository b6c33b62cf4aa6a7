//! `replace_triggered_by`: whether a change to another resource has apply replace this one.

use super::dependencies::any;
use super::frame::Frame;
use super::query::{Answer, Input, Part};
use super::walk::instance_key;
use crate::address::{InstanceKey, ResourceMode};
use crate::ast::{Block, Expr, ExprKind};
use crate::evaluation::{Step, Trigger};
use crate::module::Symbol;

impl Frame<'_, '_> {
    /// `None` where none of the resource's triggers fires.
    pub fn trigger(&mut self, resource: &Block) -> Option<Trigger> {
        let argument =
            resource.body.blocks_of("lifecycle").next()?.body.attribute("replace_triggered_by")?;
        self.ask_input(Input::ResourcesRevision);
        let fires = match &argument.value.kind {
            ExprKind::Tuple(references) => {
                any(references.iter().map(|reference| self.fires(reference)))
            }
            _ => None,
        };
        (fires != Some(false))
            .then_some(Trigger { span: argument.name.span, is_sure: fires.is_some() })
    }

    fn fires(&mut self, reference: &Expr) -> Option<bool> {
        let steps = self.traversal(reference)?;
        let [Step::Attribute(resource_type), Step::Attribute(name), rest @ ..] = steps.as_slice()
        else {
            return None;
        };
        let symbol = Symbol::Resource(ResourceMode::Managed, resource_type.clone(), name.clone());
        let (key, attribute) = match rest {
            [Step::Key(key), attribute @ ..] => (Some(InstanceKey::Name(key.clone())), attribute),
            [Step::Index(index), attribute @ ..] => {
                (Some(InstanceKey::Index(*index as u64)), attribute)
            }
            attribute => (None, attribute),
        };
        let expansion = self.expansion(&symbol);
        let meant = expansion.keys_to_check().filter(|other| match &key {
            Some(key) => other == key || *other == InstanceKey::Unknown,
            None => true,
        });
        any(meant.map(|key| self.instance_fires(&symbol, key, attribute)))
    }

    /// `None` where a key is unknown, or the expression is no traversal.
    fn traversal(&mut self, expr: &Expr) -> Option<Vec<Step>> {
        let (base, step) = match &expr.kind {
            ExprKind::Variable(name) => return Some(vec![Step::Attribute(name.clone())]),
            ExprKind::Attribute(base, name) => (base, Step::Attribute(name.text.clone())),
            ExprKind::Index(base, key) => match instance_key(&self.eval(key)) {
                InstanceKey::Index(index) => (base, Step::Index(index.try_into().ok()?)),
                InstanceKey::Name(key) => (base, Step::Key(key)),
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
        attribute: &[Step],
    ) -> Option<bool> {
        let Answer::Instance(instance) = self.ask(symbol.clone(), Part::Instance(key))? else {
            return None;
        };
        if !instance.certain {
            return None;
        }
        self.ask_input(Input::Refreshed(instance.address.clone()));
        self.run.resources.fires(&instance, attribute)
    }
}
