//! Decides whether a data source depends on a resource that the next plan changes, in which case
//! Terraform reads it only during apply.
//!
//! Every function here returns `None` where the answer cannot be known.

use std::sync::Arc;

use smol_str::SmolStr;

use super::frame::Frame;
use super::query::{Answer, Aspect, ChangeScope, Input, QueryKind};
use crate::address::{InstanceKey, ModulePath, ResourceMode};
use crate::ast::Block;
use crate::references::{self, Reference};
use crate::symbol::Symbol;

/// A symbol that a block refers to.
struct Referenced {
    symbol: Symbol,
    /// The output that is read, if the symbol is a module call.
    output: Option<SmolStr>,
}

impl Frame<'_, '_> {
    /// Whether the data source is read only during apply. A `depends_on` on a module call counts
    /// for every data source in the module.
    pub fn is_deferred(&mut self, data_source: &Symbol) -> Option<bool> {
        let mut answers = vec![self.is_pending(data_source, ChangeScope::Dependencies)];
        let module = self.module.clone();
        for (depth, step) in module.0.iter().enumerate() {
            let caller = Arc::new(ModulePath(module.0[..depth].to_vec()));
            let call = Symbol::ModuleCall(step.name.clone());
            answers.push(self.is_pending_in(caller, &call, ChangeScope::Dependencies));
        }
        any(answers)
    }

    /// Answers [`Aspect::Pending`].
    pub fn pending(&mut self, symbol: &Symbol, scope: &ChangeScope, block: &Block) -> Option<bool> {
        match (scope, symbol) {
            (ChangeScope::Itself, Symbol::ModuleCall(name)) => self.pending_in_call(name),
            (ChangeScope::Itself, _) => self.pending_in_resource(symbol),
            (ChangeScope::Dependencies, _) => self.pending_in_dependencies(symbol, block),
            (ChangeScope::Ancestors, Symbol::Variable(name)) => self.pending_in_argument(name),
            (ChangeScope::Ancestors, Symbol::Local(name))
            | (ChangeScope::AncestorsOfArgument(name), _) => {
                self.pending_in_ancestors(&referenced_by_argument(block, name))
            }
            (ChangeScope::Ancestors, _) => {
                self.pending_in_ancestors(&referenced(references::in_block(block)))
            }
        }
    }

    /// Answers [`QueryKind::PendingInModule`].
    pub fn pending_in_module(&mut self) -> Option<bool> {
        // This also records the module's files as read, since an edit may add a resource.
        if self.interface().ok()?.has_syntax_errors {
            return None;
        }
        let module = self.run.module_instance(&self.module).ok()?;
        let batches = module.declarations.resources.iter().chain(&module.declarations.calls);
        let symbols = batches.flat_map(|batch| &batch.symbols);
        any(symbols.map(|symbol| self.is_pending(symbol, ChangeScope::Itself)))
    }

    fn pending_in_call(&mut self, name: &SmolStr) -> Option<bool> {
        self.query_input(Input::ResourcesRevision);
        let callees = self.callees(name).into_iter();
        let keys = self.instance_set(&Symbol::ModuleCall(name.clone())).keys.clone();
        let is_pending =
            any(callees.map(|callee| self.query_pending(callee, QueryKind::PendingInModule)));

        // Apply deletes the other instances, unless a `moved` block gives them new keys.
        if is_pending == Some(false)
            && self.run.resources.has_other_modules(&self.module, name, &keys)
        {
            return None;
        }
        is_pending
    }

    fn pending_in_resource(&mut self, symbol: &Symbol) -> Option<bool> {
        let address = self.address(symbol, InstanceKey::None)?;
        if address.mode == ResourceMode::Data {
            return Some(false);
        }
        self.query_input(Input::ResourcesRevision);
        let instances = self.instance_set(symbol);
        if instances.unknown.is_some() {
            return None;
        }
        // Apply deletes the other instances, unless a `moved` block gives them new keys.
        if self.run.resources.has_other_instances(&address, &instances.keys) {
            return None;
        }
        any(instances.keys.iter().map(|key| self.pending_in_instance(symbol, key)))
    }

    fn pending_in_instance(&mut self, symbol: &Symbol, key: &InstanceKey) -> Option<bool> {
        let instance = self.query_instance(symbol, key.clone())?;
        self.query_input(Input::InstanceRevision(instance.address.clone()));
        if !instance.existence_known {
            return None;
        }
        self.run.resources.has_pending_change(&instance)
    }

    fn pending_in_dependencies(&mut self, symbol: &Symbol, block: &Block) -> Option<bool> {
        let mut answers = Vec::new();
        for dependency in referenced_by_argument(block, "depends_on") {
            let named = &dependency.symbol;
            match named {
                Symbol::Resource(..) => answers.push(self.is_pending(named, ChangeScope::Itself)),
                Symbol::ModuleCall(_) if dependency.output.is_none() => {
                    answers.push(self.is_pending(named, ChangeScope::Itself));
                    answers.push(self.is_pending(named, ChangeScope::Dependencies));
                    answers.push(distrust_yes(self.is_pending(named, ChangeScope::Ancestors)));
                }
                _ => answers.push(distrust_yes(self.pending_in_or_before(&dependency))),
            }
        }

        if let Symbol::Resource(..) = symbol {
            for dependency in referenced(references::in_block(block)) {
                if let Symbol::Resource(..) = dependency.symbol {
                    answers.push(self.is_pending(&dependency.symbol, ChangeScope::Itself));
                }
            }
            // With a precondition or a postcondition, indirect dependencies count too.
            let mut lifecycles = block.body.blocks_of("lifecycle");
            if lifecycles.any(|lifecycle| !lifecycle.body.blocks.is_empty()) {
                answers.push(distrust_yes(self.is_pending(symbol, ChangeScope::Ancestors)));
            }
        }
        any(answers)
    }

    /// Follows a variable to the argument that the calling module passes for it.
    fn pending_in_argument(&mut self, variable: &SmolStr) -> Option<bool> {
        let Some((caller, step)) = self.module.split_last() else { return Some(false) };
        let call = Symbol::ModuleCall(step.name.clone());
        let scope = ChangeScope::AncestorsOfArgument(variable.clone());
        self.is_pending_in(Arc::new(caller), &call, scope)
    }

    fn pending_in_ancestors(&mut self, dependencies: &[Referenced]) -> Option<bool> {
        any(dependencies.iter().map(|dependency| self.pending_in_or_before(dependency)))
    }

    /// Looks at the symbol itself, and at everything that it depends on.
    fn pending_in_or_before(&mut self, dependency: &Referenced) -> Option<bool> {
        let symbol = &dependency.symbol;
        match (symbol, &dependency.output) {
            (Symbol::ModuleCall(name), Some(output)) => {
                let output = Symbol::Output(output.clone());
                let callees = self.callees(name).into_iter();
                any(callees
                    .map(|callee| self.is_pending_in(callee, &output, ChangeScope::Ancestors)))
            }
            (Symbol::ModuleCall(_) | Symbol::Resource(..), _) => any([
                self.is_pending(symbol, ChangeScope::Itself),
                self.is_pending(symbol, ChangeScope::Ancestors),
            ]),
            _ => self.is_pending(symbol, ChangeScope::Ancestors),
        }
    }

    fn callees(&mut self, call: &SmolStr) -> Vec<Arc<ModulePath>> {
        let instances = self.instance_set(&Symbol::ModuleCall(call.clone()));
        let keys = instances.keys_to_check();
        keys.map(|key| Arc::new(self.module.child(call.clone(), key))).collect()
    }

    fn is_pending(&mut self, symbol: &Symbol, scope: ChangeScope) -> Option<bool> {
        self.is_pending_in(self.module.clone(), symbol, scope)
    }

    fn is_pending_in(
        &mut self,
        module: Arc<ModulePath>,
        symbol: &Symbol,
        scope: ChangeScope,
    ) -> Option<bool> {
        self.query_pending(module, QueryKind::Declared(symbol.clone(), Aspect::Pending(scope)))
    }

    fn query_pending(&mut self, module: Arc<ModulePath>, kind: QueryKind) -> Option<bool> {
        if self.run.is_too_deep() {
            self.mark_volatile();
            return None;
        }
        match self.query_in(module, kind)? {
            Answer::Pending(answer) => answer,
            // Nothing is declared under this name. It may be a provider, as in `kubernetes.east`.
            _ => Some(false),
        }
    }
}

/// Whether any answer is yes. It stops at the first that is.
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

/// Turns a yes into "not known". Indirect dependencies are read from the syntax, which may show
/// more of them than Terraform's graph has.
fn distrust_yes(answer: Option<bool>) -> Option<bool> {
    answer.filter(|is_pending| !is_pending)
}

fn referenced_by_argument(block: &Block, name: &str) -> Vec<Referenced> {
    match block.body.attribute(name) {
        Some(argument) => referenced(references::in_expr(&argument.value)),
        None => Vec::new(),
    }
}

/// Returns the symbols that the references name, the last first.
fn referenced(references: Vec<Reference<'_>>) -> Vec<Referenced> {
    let mut found = Vec::new();
    for reference in references.iter().rev() {
        let Some(symbol) = reference.symbol() else { continue };
        let output = match symbol {
            Symbol::ModuleCall(_) => reference.attribute_of_target().map(|name| name.text.clone()),
            _ => None,
        };
        found.push(Referenced { symbol, output });
    }
    found
}
