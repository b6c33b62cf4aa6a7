//! Computes the answer to each kind of query.

use std::sync::Arc;

use smol_str::SmolStr;

use super::frame::Frame;
use super::providers::{self, provider_of};
use super::query::{Answer, Aspect, GivenVariables, Input, QueryKind, ResourceContext};
use super::variables::type_sample;
use super::walk;
use crate::address::{InstanceKey, ResourceMode};
use crate::ast::Block;
use crate::evaluation::Instance;
use crate::limits::STEP;
use crate::module::literals::{bool_argument, lifecycle};
use crate::module::variable_files::VariableFiles;
use crate::span::Span;
use crate::symbol::Symbol;
use crate::value::Value;

/// The work that storing one answer counts as.
const MEMO_WORK: usize = 6 * STEP;
const RESOURCE_META_ARGUMENTS: &[&str] =
    &["count", "for_each", "provider", "depends_on", "lifecycle", "provisioner", "connection"];
const PROVIDER_META_ARGUMENTS: &[&str] = &["alias", "version", "for_each"];

impl Frame<'_, '_> {
    /// `block` declares the symbol of a [`QueryKind::Declared`].
    pub fn answer(&mut self, kind: &QueryKind, block: Option<&Arc<Block>>) -> Option<Answer> {
        Some(match kind {
            QueryKind::Declared(symbol, aspect) => self.declared(symbol, aspect, block?)?,
            QueryKind::Outputs(only) => Answer::Value(self.outputs(only.as_ref())),
            QueryKind::ResourceBatch(batch) => {
                Answer::ResourceBatch(Arc::new(self.resource_batch(batch)?))
            }
            QueryKind::ModuleTree(batch) => Answer::ModuleTree(Arc::new(walk::calls(self, batch)?)),
            QueryKind::Interface => Answer::Interface(self.interface().map(Arc::new)),
            QueryKind::ResourceContext(name) => {
                let module = self.run.module_instance(&self.module).ok()?;
                let (provider, is_provider_keyed) = providers::resolve(&module, name);
                Answer::ResourceContext(Arc::new(ResourceContext {
                    provider,
                    is_provider_keyed,
                    remote_call: self.remote_call(&module),
                }))
            }
            QueryKind::PendingInModule => Answer::Pending(self.pending_in_module()),
            QueryKind::Input(input) => self.input(input),
        })
    }

    fn input(&mut self, input: &Input) -> Answer {
        let run = &mut *self.run;
        let overlay = run.inputs.overlay.as_deref();
        match input {
            Input::Module(folder) => Answer::Module(run.load(folder)),
            Input::InstalledModules => Answer::InstalledModules(run.installed().clone()),
            Input::VariableFiles if run.inputs.scenario.is_some() => Answer::Absent,
            Input::VariableFiles => {
                let mut files =
                    VariableFiles::find(run.root, run.inputs, &mut run.files, run.sources);
                files.are_overridden_remotely =
                    run.load(run.root).is_ok_and(|root| root.runs_in_hcp_terraform());
                run.errors.extend(files.errors.iter().cloned());
                Answer::VariableFiles(Arc::new(files))
            }
            Input::GivenVariables => Answer::GivenVariables(Arc::new(GivenVariables {
                environment: run.inputs.environment.clone(),
                arguments: run.inputs.arguments.clone(),
                are_external: run.inputs.external_variables,
            })),
            Input::Workspace => Answer::Workspace(run.inputs.workspace.clone()),
            Input::File(path) => Answer::File(run.files.data(path)),
            Input::Folder(path) => Answer::Folder(run.files.list_data(path)),
            Input::Location(path) => Answer::Location(run.files.locate(path)),
            Input::WrapperInputs => {
                overlay.map_or(Answer::Absent, |overlay| Answer::Value(overlay.inputs.clone()))
            }
            Input::UnknownWrapperFlags => overlay
                .map_or(Answer::Absent, |overlay| Answer::Value(overlay.unknown_flags.clone())),
            Input::WrapperSource => overlay
                .and_then(|overlay| overlay.downloaded_at)
                .map_or(Answer::Absent, Answer::Header),
            Input::Scenario(question) => {
                Answer::Guess(run.inputs.scenario.as_ref().and_then(|own| own.answer(question)))
            }
            Input::EvaluatesEverything => {
                Answer::EvaluatesEverything(run.resources.evaluates_everything())
            }
            Input::ResourcesRevision => Answer::Revision(run.resources.revision()),
            Input::InstanceRevision(address) => {
                Answer::Revision(run.resources.revision_of(address))
            }
        }
    }

    pub fn evaluates_everything(&mut self) -> bool {
        let answer = self.query_input(Input::EvaluatesEverything);
        matches!(answer, Some(Answer::EvaluatesEverything(true)))
    }

    pub fn resource_context(
        &mut self,
        resource_type: &str,
        resource: &Block,
    ) -> Option<Arc<ResourceContext>> {
        match self.query_here(QueryKind::ResourceContext(provider_of(resource_type, resource)))? {
            Answer::ResourceContext(context) => Some(context),
            _ => None,
        }
    }

    fn declared(&mut self, symbol: &Symbol, aspect: &Aspect, block: &Arc<Block>) -> Option<Answer> {
        // If this exhausts the budget, the first expression will report it.
        _ = self.charge(MEMO_WORK + block.body.attributes.len() / 8);

        Some(match aspect {
            Aspect::Value => Answer::Value(self.symbol_value(symbol, None, block)?),
            Aspect::Output(only) => Answer::Value(self.symbol_value(symbol, Some(only), block)?),
            Aspect::TypeSample => Answer::Value(type_sample(block)?),
            Aspect::Header => Answer::Header(block.header),
            Aspect::InstanceSet => Answer::InstanceSet(Arc::new(self.expand(block))),
            Aspect::Instance(key) => Answer::Instance(Arc::new(self.instance(symbol, key, block)?)),
            Aspect::Argument(key, name) => {
                Answer::Value(self.call_argument(symbol, key, name, block)?)
            }
            Aspect::Pending(scope) => Answer::Pending(self.pending(symbol, scope, block)),
        })
    }

    fn symbol_value(
        &mut self,
        symbol: &Symbol,
        only_output: Option<&SmolStr>,
        block: &Block,
    ) -> Option<Value> {
        Some(match symbol {
            Symbol::Local(name) => self.local(name, &block.body.attribute(name)?.value),
            Symbol::Variable(name) => self.variable(name, block),
            Symbol::Output(_) => self.output(block),
            Symbol::Provider(_) => self.body(block, PROVIDER_META_ARGUMENTS),
            Symbol::Resource(..) => self.resource(symbol, block),
            Symbol::ModuleCall(name) => self.module_call(name, only_output, block),
        })
    }

    fn instance(
        &mut self,
        symbol: &Symbol,
        key: &InstanceKey,
        block: &Arc<Block>,
    ) -> Option<Instance> {
        let address = self.address(symbol, key.clone())?;
        let context = self.resource_context(&address.resource_type, block)?;
        self.enter_instance(symbol, key);

        // OpenTofu can pick a provider instance by a key, and each may lead to another cluster.
        let provider = block.body.attribute("provider");
        let picks_provider =
            context.is_provider_keyed || provider.is_some_and(|own| providers::has_key(&own.value));
        let has_unknown_key = *key == InstanceKey::Unknown
            || address.module.0.iter().any(|step| step.key == InstanceKey::Unknown);

        // Shared parts cost nothing here, but the caller makes a full copy for each instance.
        let mut body = self.body(block, RESOURCE_META_ARGUMENTS);
        if body.is_unknown() || self.charge_or_unknown(body.weight(), block.header).is_err() {
            body = Value::object(Vec::new(), true, block.header);
        }
        let assumptions = std::mem::take(&mut self.assumptions);

        Some(Instance {
            address,
            block: block.clone(),
            body,
            provider: context.provider.clone(),
            lifecycle: lifecycle(block, self.replace_trigger(block)),
            assumptions,
            existence_known: !has_unknown_key && !picks_provider,
            remote_call: context.remote_call,
        })
    }

    fn resource(&mut self, symbol: &Symbol, block: &Block) -> Value {
        self.query_input(Input::ResourcesRevision);
        self.instance_set(symbol).reference_value(block.header, |key| {
            if let Err(unknown) = self.charge_or_unknown(STEP, block.header) {
                return unknown;
            }
            let Some(instance) = self.query_instance(symbol, key.clone()) else {
                return Value::unknown(format!("`{symbol}` depends on itself"), block.header);
            };
            self.instance_value(symbol, &instance)
        })
    }

    fn instance_value(&mut self, symbol: &Symbol, instance: &Instance) -> Value {
        let resources = self.run.resources;
        let address = &instance.address;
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
                None => {
                    let block = address.without_key();
                    self.assume(format!("`{block}` may be read only during apply").into());
                }
            }
        }
        let value = resources.value(instance, self);
        value.unwrap_or_else(|error| self.fail(error, instance.block.header))
    }

    fn call_argument(
        &mut self,
        symbol: &Symbol,
        key: &InstanceKey,
        name: &str,
        call: &Block,
    ) -> Option<Value> {
        let Some(argument) = call.body.attribute(name) else {
            if call.body.has_syntax_errors {
                return Some(Value::unknown(format!("`{symbol}` has a syntax error"), call.header));
            }
            return None;
        };
        self.enter_instance(symbol, key);
        Some(self.eval(&argument.value))
    }

    fn module_call(&mut self, name: &SmolStr, only: Option<&SmolStr>, call: &Block) -> Value {
        let instances = self.instance_set(&Symbol::ModuleCall(name.clone()));
        let value = instances.reference_value(call.header, |key| {
            if let Err(unknown) = self.charge_or_unknown(STEP, call.header) {
                return unknown;
            }
            let callee = Arc::new(self.module.child(name.clone(), key.clone()));
            match self.query_in(callee, QueryKind::Outputs(only.cloned())) {
                Some(Answer::Value(outputs)) => Value { origin: call.header, ..outputs },
                _ => Value::unknown(format!("`module.{name}` depends on itself"), call.header),
            }
        });
        self.bounded(value)
    }

    fn outputs(&mut self, only: Option<&SmolStr>) -> Value {
        let interface = match self.query_here(QueryKind::Interface) {
            Some(Answer::Interface(Ok(interface))) => interface,
            Some(Answer::Interface(Err(reason))) => {
                let reason = format!("`{}` is not read: {reason}", self.module);
                return Value::unknown(reason, Span::NOWHERE);
            }
            _ => return Value::unknown(format!("`{}` is not read", self.module), Span::NOWHERE),
        };

        let mut fields = Vec::new();
        for name in &interface.outputs {
            if only.is_some_and(|only| only != name) {
                continue;
            }
            let symbol = Symbol::Output(name.clone());
            if let Some(block) = self.run.block(&self.module, &symbol) {
                fields.push((name.clone(), self.value_of(symbol, Aspect::Value, block.header)));
            }
        }
        Value::synthetic_object(fields, interface.has_syntax_errors, Span::NOWHERE)
    }

    fn output(&mut self, block: &Block) -> Value {
        let Some(argument) = block.body.attribute("value") else {
            return Value::unknown("the output has no value", block.header);
        };
        let is_sensitive = bool_argument(&block.body, "sensitive") == Some(true);
        let value = self.eval(&argument.value).sensitive_if(is_sensitive);
        self.convert_to_declared_type(value, block)
    }

    /// Applies the `type` of a variable or an output, if its block has one.
    pub fn convert_to_declared_type(&mut self, value: Value, block: &Block) -> Value {
        match block.body.attribute("type") {
            Some(constraint) => self.convert_to_type(value, &constraint.value, block.header),
            None => value,
        }
    }
}
