//! `replace_triggered_by`: whether a change to another resource has apply replace this one.

use smol_str::SmolStr;

use super::frame::Frame;
use super::query::{Answer, Input, Part};
use super::walk::instance_key;
use crate::address::{InstanceKey, ResourceMode};
use crate::ast::{Block, Expr, ExprKind};
use crate::evaluation::Trigger;
use crate::module::Symbol;

impl Frame<'_, '_> {
    /// `None` where none of the resource's triggers fires.
    pub fn trigger(&mut self, resource: &Block) -> Option<Trigger> {
        let argument = resource.body.blocks_of("lifecycle").next()?.body.attribute("replace_triggered_by")?;
        self.ask_input(Input::ResourcesRevision);
        let fires = match &argument.value.kind {
            ExprKind::Tuple(references) => any(references.iter().map(|reference| self.fires(reference))),
            _ => None,
        };
        (fires != Some(false)).then_some(Trigger { span: argument.name.span, is_sure: fires.is_some() })
    }

    fn fires(&mut self, reference: &Expr) -> Option<bool> {
        let (resource, attribute) = match &reference.kind {
            ExprKind::Attribute(base, name) if !matches!(base.kind, ExprKind::Variable(_)) => {
                (&**base, Some(&name.text))
            }
            _ => (reference, None),
        };
        let (block, key) = match &resource.kind {
            ExprKind::Index(block, key) => (&**block, Some(instance_key(&self.eval(key)))),
            _ => (resource, None),
        };
        let ExprKind::Attribute(base, name) = &block.kind else { return None };
        let symbol = Symbol::Resource(ResourceMode::Managed, self.free_name(base)?.into(), name.text.clone());
        let expansion = self.expansion(&symbol);
        let meant = match &key {
            Some(key) => expansion.keys.binary_search(key).map_or(&[][..], |at| &expansion.keys[at..=at]),
            None => &expansion.keys,
        };
        let unknown = expansion.unknown.as_ref().map(|_| InstanceKey::Unknown);
        let changes = any(meant.iter().chain(&unknown).map(|key| self.changes(&symbol, key, attribute)));
        changes.filter(|_| key != Some(InstanceKey::Unknown))
    }

    fn changes(&mut self, symbol: &Symbol, key: &InstanceKey, attribute: Option<&SmolStr>) -> Option<bool> {
        let Answer::Instance(instance) = self.ask(symbol.clone(), Part::Instance(key.clone()))? else { return None };
        self.run.resources.changes(&instance, attribute.map(SmolStr::as_str)).filter(|_| instance.certain)
    }
}

/// `None` where it depends on one that is unknown.
fn any(answers: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    let answers: Vec<_> = answers.collect();
    if answers.contains(&Some(true)) { Some(true) } else { (!answers.contains(&None)).then_some(false) }
}
