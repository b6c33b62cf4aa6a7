//! Recognises a module call that has been renamed or given other keys, by the objects that the
//! state has in it.

use std::sync::Arc;

use kubetf_hcl::{Address, Evaluation, ModulePath, Span};

use super::{OrphanReason, StateObject, module_orphan_reason};

/// A module instance whose call has another name, or gives it another key.
#[derive(Clone, Debug, PartialEq)]
pub struct ModuleMove {
    pub from: ModulePath,
    pub to: ModulePath,
    /// The edit was made here: in the call's header, or in its `count` or `for_each`.
    pub span: Span,
}

impl ModuleMove {
    /// The move that would take `old` to `new`, if the state has nothing in the new module
    /// instance.
    pub(crate) fn between(
        old: &Address,
        new: &Address,
        state: &[Arc<StateObject>],
        evaluation: &Evaluation,
    ) -> Option<ModuleMove> {
        if old.resource_type != new.resource_type || old.name != new.name || old.key != new.key {
            return None;
        }
        let mut from = old.module.clone();
        let mut to = new.module.clone();
        while from.0.last()? == to.0.last()? {
            from.0.pop();
            to.0.pop();
        }
        let reason = module_orphan_reason(evaluation, &from)?;
        if state.iter().any(|object| object.address.module.0.starts_with(&to.0)) {
            return None;
        }

        let (step, caller) = to.0.split_last()?;
        let mut calls = evaluation.calls.iter();
        let call = calls.find(|call| call.caller.0 == caller && call.name == step.name)?;
        let span = match reason {
            OrphanReason::Key(span) if call.block.span.contains(span) => span,
            _ => call.block.header,
        };
        Some(ModuleMove { from, to, span })
    }
}
