//! Works out the answer to each kind of query.

use std::sync::Arc;

use smol_str::SmolStr;

use super::collections::synthetic_object;
use super::frame::Frame;
use super::providers::{self, ResourceContext, provider_of};
use super::query::{Answer, Aspect, Input, QueryKind};
use super::walk;
use crate::address::{InstanceKey, ResourceMode};
use crate::ast::{Block, ExprKind};
use crate::evaluation::Instance;
use crate::limits::STEP;
use crate::module::statements::{bool_argument, lifecycle};
use crate::module::variable_files::VariableFiles;
use crate::span::Span;
use crate::symbol::Symbol;
use crate::value::Value;

/// What remembering an answer costs.
const MEMO_WORK: usize = 6 * STEP;
const RESOURCE_META_ARGUMENTS: &[&str] =
    &["count", "for_each", "provider", "depends_on", "lifecycle", "provisioner", "connection"];
const PROVIDER_META_ARGUMENTS: &[&str] = &["alias", "version", "for_each"];

impl Frame<'_, '_> {
    pub fn answer(&mut self, subject: &QueryKind, block: Option<&Arc<Block>>) -> Answer {
        match subject {
            QueryKind::Declared(symbol, part) => {
                block.and_then(|block| self.declared(symbol, part, block))
            }
            QueryKind::Outputs(only) => Some(Answer::Value(self.outputs(only.as_ref()))),
            QueryKind::ResourceBatch(batch) => {
                self.resource_batch(batch).map(|listing| Answer::ResourceBatch(Arc::new(listing)))
            }
            QueryKind::ModuleTree(batch) => {
                walk::calls(self, batch).map(|survey| Answer::ModuleTree(Arc::new(survey)))
            }
            QueryKind::Interface => Some(Answer::Interface(self.interface().map(Arc::new))),
            QueryKind::ResourceContext(name) => {
                self.run.module_instance(&self.module).ok().map(|scope| {
                    let (provider, remote_call) =
                        (providers::resolve(&scope, name), self.remote_call(&scope));
                    Answer::ResourceContext(Arc::new(ResourceContext { provider, remote_call }))
                })
            }
            QueryKind::PendingInModule => Some(Answer::Pending(self.pending_in_module())),
            QueryKind::Input(input) => Some(self.input(input)),
        }
        .unwrap_or(Answer::Absent)
    }

    fn input(&mut self, input: &Input) -> Answer {
        let run = &mut *self.run;
        match input {
            Input::Module(folder) => Answer::Module(run.load(folder)),
            Input::InstalledModules => Answer::InstalledModules(run.installed().clone()),
            Input::VariableFiles => {
                let files = VariableFiles::find(run.root, run.inputs, &mut run.files, run.sources);
                run.errors.extend(files.errors.iter().cloned());
                Answer::VariableFiles(Arc::new(files))
            }
            Input::File(path) => Answer::File(run.files.data(path)),
            Input::Folder(path) => Answer::Folder(run.files.list_data(path)),
            Input::ResourcesRevision => Answer::Revision(run.resources.revision()),
            Input::InstanceRevision(address) => {
                Answer::Revision(run.resources.revision_of(address))
            }
        }
    }

    pub fn resource_context(
        &mut self,
        resource_type: &str,
        resource: &Block,
    ) -> Option<Arc<ResourceContext>> {
        match self.query_here(QueryKind::ResourceContext(provider_of(resource_type, resource)))? {
            Answer::ResourceContext(placement) => Some(placement),
            _ => None,
        }
    }

    fn declared(&mut self, symbol: &Symbol, part: &Aspect, block: &Arc<Block>) -> Option<Answer> {
        // A spent budget shows at the first expression.
        _ = self.charge(MEMO_WORK + block.body.attributes.len() / 8);
        let value = match (symbol, part) {
            (_, Aspect::Header) => return Some(Answer::Header(block.header)),
            (_, Aspect::InstanceSet) => {
                return Some(Answer::InstanceSet(Arc::new(self.expand(block))));
            }
            (_, Aspect::Instance(key)) => {
                return Some(Answer::Instance(Arc::new(self.instance(symbol, key, block)?)));
            }
            (_, Aspect::Argument(key, name)) => self.call_argument(symbol, key, name, block)?,
            (_, Aspect::Pending(among)) => {
                return Some(Answer::Pending(self.pending(symbol, among, block)));
            }
            (_, Aspect::TypeSample) => self.type_sample(block)?,
            (Symbol::Local(name), _) => self.eval(&block.body.attribute(name)?.value),
            (Symbol::Variable(name), _) => self.variable(name, block),
            (Symbol::Output(_), _) => self.output(block),
            (Symbol::Provider(_), _) => self.body(block, PROVIDER_META_ARGUMENTS),
            (Symbol::Resource(..), _) => self.resource(symbol, block),
            (Symbol::ModuleCall(name), Aspect::Output(only)) => {
                self.module_call(name, Some(only), block)
            }
            (Symbol::ModuleCall(name), Aspect::Value) => self.module_call(name, None, block),
        };
        Some(Answer::Value(value))
    }

    fn instance(
        &mut self,
        symbol: &Symbol,
        key: &InstanceKey,
        block: &Arc<Block>,
    ) -> Option<Instance> {
        let address = self.address(symbol, key.clone())?;
        let placement = self.resource_context(&address.resource_type, block)?;
        self.enter_instance(symbol, key);
        // OpenTofu can pick one of several provider instances by a key, and each may be another
        // cluster.
        let picks_provider = block
            .body
            .attribute("provider")
            .is_some_and(|provider| matches!(provider.value.kind, ExprKind::Index(..)));
        let is_expanded = address
            .module
            .0
            .iter()
            .map(|step| &step.key)
            .chain([key])
            .all(|key| *key != InstanceKey::Unknown);
        let body = self.body(block, RESOURCE_META_ARGUMENTS);
        // Shared parts cost nothing here, but each instance's object spells them out.
        let is_whole =
            !body.is_unknown() && self.charge_or_unknown(body.weight(), block.header).is_ok();
        let assumptions = std::mem::take(&mut self.assumptions);
        Some(Instance {
            address,
            block: block.clone(),
            body: if is_whole { body } else { Value::object(Vec::new(), true, block.header) },
            provider: placement.provider.clone(),
            lifecycle: lifecycle(block, self.trigger(block)),
            assumptions,
            existence_known: is_expanded && !picks_provider,
            remote_call: placement.remote_call,
        })
    }

    fn resource(&mut self, symbol: &Symbol, block: &Block) -> Value {
        self.query_input(Input::ResourcesRevision);
        self.instance_set(symbol).reference_value(block.header, |key| {
            if let Err(unknown) = self.charge_or_unknown(STEP, block.header) {
                return unknown;
            }
            let Some(Answer::Instance(instance)) =
                self.query_symbol(symbol.clone(), Aspect::Instance(key.clone()))
            else {
                return Value::unknown(format!("`{symbol}` depends on itself"), block.header);
            };
            self.instance_value(symbol, &instance)
        })
    }

    fn instance_value(&mut self, symbol: &Symbol, instance: &Instance) -> Value {
        let (resources, address) = (self.run.resources, &instance.address);
        if address.mode == ResourceMode::Data || !resources.should_evaluate(&address.resource_type)
        {
            self.query_input(Input::InstanceRevision(address.clone()));
        }
        if let Some(reason) = resources.assumption(instance) {
            self.assume(reason);
        }
        if let Some(deferred) = resources.deferred_value(instance) {
            match self.is_deferred(symbol) {
                Some(true) => return deferred,
                Some(false) => {}
                None => self.assume(
                    format!("`{}` may be read only during apply", address.without_key()).into(),
                ),
            }
        }
        resources
            .value(instance, self)
            .unwrap_or_else(|failure| self.fail(failure, instance.block.header))
    }

    fn call_argument(
        &mut self,
        symbol: &Symbol,
        key: &InstanceKey,
        name: &str,
        call: &Block,
    ) -> Option<Value> {
        let Some(argument) = call.body.attribute(name) else {
            return call
                .body
                .has_syntax_errors
                .then(|| Value::unknown(format!("`{symbol}` has a syntax error"), call.header));
        };
        self.enter_instance(symbol, key);
        Some(self.eval(&argument.value))
    }

    fn module_call(&mut self, name: &SmolStr, only: Option<&SmolStr>, call: &Block) -> Value {
        let value = self.instance_set(&Symbol::ModuleCall(name.clone())).reference_value(
            call.header,
            |key| {
                if let Err(unknown) = self.charge_or_unknown(STEP, call.header) {
                    return unknown;
                }
                let callee = Arc::new(self.module.child(name.clone(), key.clone()));
                match self.query_in(callee, QueryKind::Outputs(only.cloned())) {
                    Some(Answer::Value(outputs)) => Value { origin: call.header, ..outputs },
                    _ => Value::unknown(format!("`module.{name}` depends on itself"), call.header),
                }
            },
        );
        self.bounded(value)
    }

    fn outputs(&mut self, only: Option<&SmolStr>) -> Value {
        let module = match self.query_here(QueryKind::Interface) {
            Some(Answer::Interface(Ok(module))) => module,
            Some(Answer::Interface(Err(why))) => {
                return Value::unknown(
                    format!("`{}` is not read: {why}", self.module),
                    Span::NOWHERE,
                );
            }
            _ => return Value::unknown(format!("`{}` is not read", self.module), Span::NOWHERE),
        };
        let names = module.outputs.iter().filter(|name| only.is_none_or(|only| only == *name));
        let field = |name: &SmolStr| {
            let symbol = Symbol::Output(name.clone());
            let header = self.run.block(&self.module, &symbol)?.header;
            Some((name.clone(), self.value_of(symbol, Aspect::Value, header)))
        };
        synthetic_object(names.filter_map(field), module.has_syntax_errors, Span::NOWHERE)
    }

    fn output(&mut self, block: &Block) -> Value {
        let Some(value) = block.body.attribute("value") else {
            return Value::unknown("the output has no value", block.header);
        };
        let value = self
            .eval(&value.value)
            .sensitive_if(bool_argument(&block.body, "sensitive") == Some(true));
        match block.body.attribute("type") {
            Some(constraint) => self.convert_to_type(value, &constraint.value, block.header),
            None => value,
        }
    }
}
