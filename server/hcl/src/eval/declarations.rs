//! Works out the answer to each kind of query.

use std::sync::Arc;

use smol_str::SmolStr;

use super::collections::record;
use super::frame::Frame;
use super::providers::{self, Placement, provider_of};
use super::query::{Answer, Input, Part, Subject};
use super::walk;
use crate::address::{InstanceKey, ResourceMode};
use crate::ast::{Block, ExprKind};
use crate::evaluation::Instance;
use crate::limits::STEP;
use crate::module::Symbol;
use crate::module::statements::{flag, lifecycle};
use crate::module::variable_files::VariableFiles;
use crate::span::Span;
use crate::value::Value;

/// What remembering an answer costs.
const RECORD_WORK: usize = 6 * STEP;
const RESOURCE_META: &[&str] =
    &["count", "for_each", "provider", "depends_on", "lifecycle", "provisioner", "connection"];
const PROVIDER_META: &[&str] = &["alias", "version", "for_each"];

impl Frame<'_, '_> {
    pub fn answer(&mut self, subject: &Subject, block: Option<&Arc<Block>>) -> Answer {
        match subject {
            Subject::Declared(symbol, part) => {
                block.and_then(|block| self.declared(symbol, part, block))
            }
            Subject::Outputs(only) => Some(Answer::Value(self.outputs(only.as_ref()))),
            Subject::Listing(batch) => {
                self.listing(batch).map(|listing| Answer::Listing(Arc::new(listing)))
            }
            Subject::Survey(batch) => {
                walk::calls(self, batch).map(|survey| Answer::Survey(Arc::new(survey)))
            }
            Subject::Exterior => Some(Answer::Exterior(self.exterior().map(Arc::new))),
            Subject::Placement(name) => self.run.scope(&self.module).ok().map(|scope| {
                let (provider, remote_call) =
                    (providers::resolve(&scope, name), self.remote_call(&scope));
                Answer::Placement(Arc::new(Placement { provider, remote_call }))
            }),
            Subject::PendingInModule => Some(Answer::Pending(self.pending_in_module())),
            Subject::Input(input) => Some(self.input(input)),
        }
        .unwrap_or(Answer::Absent)
    }

    fn input(&mut self, input: &Input) -> Answer {
        let run = &mut *self.run;
        match input {
            Input::Module(folder) => Answer::Module(run.load(folder)),
            Input::Installed => Answer::Installed(run.installed().clone()),
            Input::VariableFiles => {
                let files = VariableFiles::find(run.root, run.inputs, &mut run.files, run.sources);
                run.problems.extend(files.problems.iter().cloned());
                Answer::VariableFiles(Arc::new(files))
            }
            Input::File(path) => Answer::File(run.files.data(path)),
            Input::Folder(path) => Answer::Folder(run.files.list_data(path)),
            Input::ResourcesRevision => Answer::Revision(run.resources.revision()),
            Input::Refreshed(address) => Answer::Revision(run.resources.revision_of(address)),
        }
    }

    pub fn placement(&mut self, resource_type: &str, resource: &Block) -> Option<Arc<Placement>> {
        match self.ask_here(Subject::Placement(provider_of(resource_type, resource)))? {
            Answer::Placement(placement) => Some(placement),
            _ => None,
        }
    }

    fn declared(&mut self, symbol: &Symbol, part: &Part, block: &Arc<Block>) -> Option<Answer> {
        // A spent budget shows at the first expression.
        _ = self.charge(RECORD_WORK + block.body.attributes.len() / 8);
        let value = match (symbol, part) {
            (_, Part::Header) => return Some(Answer::Header(block.header)),
            (_, Part::Expansion) => return Some(Answer::Expansion(Arc::new(self.expand(block)))),
            (_, Part::Instance(key)) => {
                return Some(Answer::Instance(Arc::new(self.instance(symbol, key, block)?)));
            }
            (_, Part::Argument(key, name)) => self.call_argument(symbol, key, name, block)?,
            (_, Part::Pending(among)) => {
                return Some(Answer::Pending(self.pending(symbol, among, block)));
            }
            (_, Part::Strings) => self.strings_in_type(block)?,
            (Symbol::Local(name), _) => self.eval(&block.body.attribute(name)?.value),
            (Symbol::Variable(name), _) => self.variable(name, block),
            (Symbol::Output(_), _) => self.output(block),
            (Symbol::Provider(_), _) => self.body(block, PROVIDER_META),
            (Symbol::Resource(..), _) => self.resource(symbol, block),
            (Symbol::Call(name), Part::Output(only)) => self.module_call(name, Some(only), block),
            (Symbol::Call(name), Part::Value) => self.module_call(name, None, block),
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
        let placement = self.placement(&address.resource_type, block)?;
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
        let body = self.body(block, RESOURCE_META);
        // Shared parts cost nothing here, but each instance's object spells them out.
        let is_whole = !body.is_unknown() && self.afford(body.weight(), block.header).is_ok();
        let assumptions = std::mem::take(&mut self.assumptions);
        Some(Instance {
            address,
            block: block.clone(),
            body: if is_whole { body } else { Value::object(Vec::new(), true, block.header) },
            provider: placement.provider.clone(),
            lifecycle: lifecycle(block, self.trigger(block)),
            assumptions,
            certain: is_expanded && !picks_provider,
            remote_call: placement.remote_call,
        })
    }

    fn resource(&mut self, symbol: &Symbol, block: &Block) -> Value {
        self.ask_input(Input::ResourcesRevision);
        self.expansion(symbol).gather(block.header, |key| {
            if let Err(unknown) = self.afford(STEP, block.header) {
                return unknown;
            }
            let Some(Answer::Instance(instance)) =
                self.ask(symbol.clone(), Part::Instance(key.clone()))
            else {
                return Value::unknown(format!("`{symbol}` depends on itself"), block.header);
            };
            self.instance_value(symbol, &instance)
        })
    }

    fn instance_value(&mut self, symbol: &Symbol, instance: &Instance) -> Value {
        let (resources, address) = (self.run.resources, &instance.address);
        if address.mode == ResourceMode::Data || !resources.is_wanted(&address.resource_type) {
            self.ask_input(Input::Refreshed(address.clone()));
        }
        if let Some(reason) = resources.assumption(instance) {
            self.assume(reason);
        }
        if let Some(deferred) = resources.deferred_value(instance) {
            match self.is_deferred(symbol) {
                Some(true) => return deferred,
                Some(false) => {}
                None => self
                    .assume(format!("`{}` may be read only during apply", address.block()).into()),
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
                .damaged
                .then(|| Value::unknown(format!("`{symbol}` has a syntax error"), call.header));
        };
        self.enter_instance(symbol, key);
        Some(self.eval(&argument.value))
    }

    fn module_call(&mut self, name: &SmolStr, only: Option<&SmolStr>, call: &Block) -> Value {
        let value = self.expansion(&Symbol::Call(name.clone())).gather(call.header, |key| {
            if let Err(unknown) = self.afford(STEP, call.header) {
                return unknown;
            }
            let callee = Arc::new(self.module.child(name.clone(), key.clone()));
            match self.ask_in(callee, Subject::Outputs(only.cloned())) {
                Some(Answer::Value(outputs)) => Value { origin: call.header, ..outputs },
                _ => Value::unknown(format!("`module.{name}` depends on itself"), call.header),
            }
        });
        self.bounded(value)
    }

    fn outputs(&mut self, only: Option<&SmolStr>) -> Value {
        let module = match self.ask_here(Subject::Exterior) {
            Some(Answer::Exterior(Ok(module))) => module,
            Some(Answer::Exterior(Err(why))) => {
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
            Some((name.clone(), self.value_of(symbol, Part::Value, header)))
        };
        record(names.filter_map(field), module.is_damaged, Span::NOWHERE)
    }

    fn output(&mut self, block: &Block) -> Value {
        let Some(value) = block.body.attribute("value") else {
            return Value::unknown("the output has no value", block.header);
        };
        let value = self.eval(&value.value).marked(flag(&block.body, "sensitive") == Some(true));
        match block.body.attribute("type") {
            Some(constraint) => self.constrain(value, &constraint.value, block.header),
            None => value,
        }
    }
}
