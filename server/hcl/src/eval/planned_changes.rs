//! Whether a data source depends on a resource that the next plan changes. Terraform then reads it
//! only during apply.
//!
//! Every answer is `None` where it cannot be told.

use std::sync::Arc;

use smol_str::SmolStr;

use super::frame::Frame;
use super::query::{Answer, Aspect, Input, QueryKind};
use crate::address::{InstanceKey, ModulePath, ResourceMode};
use crate::ast::{Block, Expr, ExprKind};
use crate::module::Symbol;

/// Which resources a query about pending changes covers.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum ChangeScope {
    /// The instances of a resource, or all that is in the instances of a module call.
    Itself,
    /// What `depends_on` names. For a data source, also the resources that it refers to.
    Dependencies,
    /// All that the block refers to, directly or not.
    Ancestors,
    /// The same for one argument of a module call.
    AncestorsOfArgument(SmolStr),
}

/// A name in an expression. After a module call, the output that is read.
struct Reference {
    symbol: Symbol,
    output: Option<SmolStr>,
}

impl Frame<'_, '_> {
    /// A `depends_on` on a module call counts for every data source in the module.
    pub fn is_deferred(&mut self, data_source: &Symbol) -> Option<bool> {
        let mut answers =
            vec![self.ask_pending(self.module.clone(), data_source, ChangeScope::Dependencies)];
        let steps = self.module.0.clone();
        for (depth, step) in steps.iter().enumerate() {
            let caller = Arc::new(ModulePath(steps[..depth].to_vec()));
            answers.push(self.ask_pending(
                caller,
                &Symbol::ModuleCall(step.name.clone()),
                ChangeScope::Dependencies,
            ));
        }
        any(answers)
    }

    pub fn pending(&mut self, symbol: &Symbol, among: &ChangeScope, block: &Block) -> Option<bool> {
        match (among, symbol) {
            (ChangeScope::Itself, Symbol::ModuleCall(name)) => self.pending_in_call(name),
            (ChangeScope::Itself, _) => self.pending_in_resource(symbol),
            (ChangeScope::Dependencies, _) => self.pending_in_dependencies(symbol, block),
            (ChangeScope::Ancestors, Symbol::Variable(name)) => {
                let Some((step, above)) = self.module.0.split_last() else { return Some(false) };
                let caller = Arc::new(ModulePath(above.to_vec()));
                self.ask_pending(
                    caller,
                    &Symbol::ModuleCall(step.name.clone()),
                    ChangeScope::AncestorsOfArgument(name.clone()),
                )
            }
            (ChangeScope::Ancestors, Symbol::Local(name))
            | (ChangeScope::AncestorsOfArgument(name), _) => {
                let argument = block.body.attribute(name).map(|argument| &argument.value);
                self.pending_in_ancestors(argument)
            }
            (ChangeScope::Ancestors, _) => self.pending_in_ancestors(block.body.values()),
        }
    }

    pub fn pending_in_module(&mut self) -> Option<bool> {
        // This notes the module's files as read, since an edit may add a resource.
        if self.interface().ok()?.has_syntax_errors {
            return None;
        }
        let module = self.run.module_instance(&self.module).ok()?.declarations.clone();
        let symbols = module.resources.iter().chain(&module.calls).flat_map(|batch| &batch.symbols);
        any(symbols
            .map(|symbol| self.ask_pending(self.module.clone(), symbol, ChangeScope::Itself)))
    }

    fn pending_in_call(&mut self, name: &SmolStr) -> Option<bool> {
        self.query_input(Input::ResourcesRevision);
        let callees = self.callees(name);
        let keys = self.instance_set(&Symbol::ModuleCall(name.clone())).keys.clone();
        let is_pending = any(callees
            .into_iter()
            .map(|callee| self.ask_flag(callee, QueryKind::PendingInModule)));
        // Apply deletes what is in them, unless a `moved` block gives them other keys.
        if is_pending == Some(false)
            && self.run.resources.has_other_modules(&self.module, name, &keys)
        {
            return None;
        }
        is_pending
    }

    fn pending_in_resource(&mut self, symbol: &Symbol) -> Option<bool> {
        let block = self.address(symbol, InstanceKey::None)?;
        if block.mode == ResourceMode::Data {
            return Some(false);
        }
        self.query_input(Input::ResourcesRevision);
        let expansion = self.instance_set(symbol);
        if expansion.unknown.is_some() {
            return None;
        }
        if self.run.resources.has_other_instances(&block, &expansion.keys) {
            // Apply deletes them, unless a `moved` block gives them other keys.
            return None;
        }
        any(expansion.keys.iter().map(|key| {
            let Answer::Instance(instance) =
                self.query_symbol(symbol.clone(), Aspect::Instance(key.clone()))?
            else {
                return None;
            };
            self.query_input(Input::InstanceRevision(instance.address.clone()));
            if instance.existence_known {
                self.run.resources.has_pending_change(&instance)
            } else {
                None
            }
        }))
    }

    fn pending_in_dependencies(&mut self, symbol: &Symbol, block: &Block) -> Option<bool> {
        let here = self.module.clone();
        let mut answers = Vec::new();
        for reference in
            references(block.body.attribute("depends_on").map(|argument| &argument.value))
        {
            let named = &reference.symbol;
            match named {
                Symbol::Resource(..) => {
                    answers.push(self.ask_pending(here.clone(), named, ChangeScope::Itself))
                }
                Symbol::ModuleCall(_) if reference.output.is_none() => {
                    answers.push(self.ask_pending(here.clone(), named, ChangeScope::Itself));
                    answers.push(self.ask_pending(here.clone(), named, ChangeScope::Dependencies));
                    answers.push(distrust_yes(self.ask_pending(
                        here.clone(),
                        named,
                        ChangeScope::Ancestors,
                    )));
                }
                _ => answers.push(distrust_yes(self.pending_behind(&reference))),
            }
        }
        if let Symbol::Resource(..) = symbol {
            for reference in references(block.body.values()) {
                if let Symbol::Resource(..) = reference.symbol {
                    answers.push(self.ask_pending(
                        here.clone(),
                        &reference.symbol,
                        ChangeScope::Itself,
                    ));
                }
            }
            // With a precondition or a postcondition, indirect dependencies count too.
            if block.body.blocks_of("lifecycle").any(|lifecycle| !lifecycle.body.blocks.is_empty())
            {
                answers.push(distrust_yes(self.ask_pending(here, symbol, ChangeScope::Ancestors)));
            }
        }
        any(answers)
    }

    fn pending_in_ancestors<'e>(
        &mut self,
        expressions: impl IntoIterator<Item = &'e Expr>,
    ) -> Option<bool> {
        any(references(expressions).iter().map(|reference| self.pending_behind(reference)))
    }

    /// Among what the reference names, and the ancestors of that.
    fn pending_behind(&mut self, reference: &Reference) -> Option<bool> {
        let (here, symbol) = (self.module.clone(), &reference.symbol);
        match (symbol, &reference.output) {
            (Symbol::ModuleCall(name), Some(output)) => {
                let output = Symbol::Output(output.clone());
                let callees = self.callees(name);
                any(callees
                    .into_iter()
                    .map(|callee| self.ask_pending(callee, &output, ChangeScope::Ancestors)))
            }
            (Symbol::ModuleCall(_) | Symbol::Resource(..), _) => any([
                self.ask_pending(here.clone(), symbol, ChangeScope::Itself),
                self.ask_pending(here, symbol, ChangeScope::Ancestors),
            ]),
            _ => self.ask_pending(here, symbol, ChangeScope::Ancestors),
        }
    }

    fn callees(&mut self, call: &SmolStr) -> Vec<Arc<ModulePath>> {
        let expansion = self.instance_set(&Symbol::ModuleCall(call.clone()));
        expansion
            .keys_to_check()
            .map(|key| Arc::new(self.module.child(call.clone(), key)))
            .collect()
    }

    fn ask_pending(
        &mut self,
        module: Arc<ModulePath>,
        symbol: &Symbol,
        among: ChangeScope,
    ) -> Option<bool> {
        self.ask_flag(module, QueryKind::Declared(symbol.clone(), Aspect::Pending(among)))
    }

    fn ask_flag(&mut self, module: Arc<ModulePath>, subject: QueryKind) -> Option<bool> {
        if self.run.is_too_deep() {
            self.mark_volatile();
            return None;
        }
        match self.query_in(module, subject)? {
            Answer::Pending(answer) => answer,
            // Nothing has this name, so it was a loop's variable or a provider.
            _ => Some(false),
        }
    }
}

/// Whether any answer is yes. It asks no further after the first that is.
pub(super) fn any(answers: impl IntoIterator<Item = Option<bool>>) -> Option<bool> {
    let mut result = Some(false);
    for answer in answers {
        match answer {
            Some(true) => return Some(true),
            Some(false) => {}
            None => result = None,
        }
    }
    result
}

/// Indirect dependencies are read from the syntax, which may show more of them than Terraform's
/// graph has.
fn distrust_yes(answer: Option<bool>) -> Option<bool> {
    answer.filter(|is_pending| !is_pending)
}

fn references<'e>(expressions: impl IntoIterator<Item = &'e Expr>) -> Vec<Reference> {
    let mut found = Vec::new();
    let mut unvisited: Vec<_> = expressions.into_iter().collect();
    while let Some(expr) = unvisited.pop() {
        let Some(reference) = reference(expr) else {
            unvisited.extend(expr.children());
            continue;
        };
        found.push(reference);
        if let ExprKind::Attribute(base, _) = &expr.kind
            && let ExprKind::Index(_, key) = &base.kind
        {
            unvisited.push(key);
        }
    }
    found
}

fn reference(expr: &Expr) -> Option<Reference> {
    let ExprKind::Attribute(base, name) = &expr.kind else { return None };
    let name = name.text.clone();
    let base = match &base.kind {
        ExprKind::Index(indexed, _) => indexed,
        _ => base,
    };
    let symbol = match &base.kind {
        ExprKind::Variable(word) => match word.as_str() {
            "var" => Symbol::Variable(name),
            "local" => Symbol::Local(name),
            "module" => Symbol::ModuleCall(name),
            "data" | "each" | "count" | "self" | "path" | "terraform" => return None,
            _ => Symbol::Resource(ResourceMode::Managed, word.clone(), name),
        },
        ExprKind::Attribute(first, second) => match &first.kind {
            ExprKind::Variable(word) if word == "data" => {
                Symbol::Resource(ResourceMode::Data, second.text.clone(), name)
            }
            ExprKind::Variable(word) if word == "module" => {
                return Some(Reference {
                    symbol: Symbol::ModuleCall(second.text.clone()),
                    output: Some(name),
                });
            }
            _ => return None,
        },
        _ => return None,
    };
    Some(Reference { symbol, output: None })
}
