//! Goes through the module instances of a root and gathers what an [`Evaluation`] holds.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashSet;
use smol_str::SmolStr;

use super::collections::{elements, has_known_elements};
use super::expansion::{Expansion, iterator, repeater};
use super::frame::{Frame, root_work_message, unknown_from};
use super::identical::identical_providers;
use super::memo::{Answer, Part, Query, Subject};
use super::providers::configures;
use super::run::{Run, Scope};
use crate::address::{Address, InstanceKey, ModulePath, ProviderAddress, ResourceMode, provider_source};
use crate::ast::Block;
use crate::evaluation::{
    Backend, Endpoint, Evaluation, Import, Module, ModuleCall, Move, Problem, ProblemKind, Provider, Removal,
    ResourceBlock,
};
use crate::functions::Failure;
use crate::limits::{MAX_INSTANCES, MAX_MODULE_INSTANCES, STEP};
use crate::module::statements::{endpoint, flag, literal, literal_key};
use crate::module::{ProviderName, Symbol};
use crate::span::Span;
use crate::value::{Data, Value};

/// What listing one block of a module instance costs.
const BLOCK_WORK: usize = 2 * STEP;

pub(super) fn evaluate(run: &mut Run<'_>) -> Evaluation {
    let mut walk = Walk { result: Evaluation { root: run.root.to_owned(), ..Evaluation::default() }, run };
    match walk.run.scope(&Arc::default()) {
        Ok(root) => {
            walk.settings(&root);
            walk.module(&root);
        }
        Err(message) => {
            let folder = walk.run.root.to_owned();
            walk.result.modules.push(Module {
                path: ModulePath::default(),
                folder,
                files: Vec::new(),
                is_remote: false,
                damaged: true,
            });
            walk.run.problems.push(Problem { kind: ProblemKind::Unreadable, span: Span::NOWHERE, message });
        }
    }
    Evaluation { problems: distinct(std::mem::take(&mut walk.run.problems)), ..walk.result }
}

struct Walk<'r, 'a> {
    run: &'r mut Run<'a>,
    result: Evaluation,
}

impl<'a> Walk<'_, 'a> {
    fn settings(&mut self, root: &Scope) {
        self.result.unloaded_var_files = self.in_frame(root, |frame| frame.variable_files().unloaded.clone());
        self.result.provider_versions = self.locked_versions();
        self.result.backend = root.module.backend.as_ref().map(|block| Backend {
            kind: block.labels.first().unwrap_or(&block.kind).text.clone(),
            header: block.header,
            body: self.in_frame(root, |frame| frame.body(block, &[])),
        });
    }

    fn locked_versions(&mut self) -> BTreeMap<SmolStr, String> {
        let path = self.run.root.join(".terraform.lock.hcl");
        let Ok(text) = self.run.files.configuration(&path) else { return BTreeMap::new() };
        let version = |block: &Arc<Block>| {
            Some((
                provider_source(&block.labels.first()?.text),
                literal(&block.body.attribute("version")?.value)?.into(),
            ))
        };
        self.run.sources.parse(&path, text).body.blocks_of("provider").filter_map(version).collect()
    }

    fn module(&mut self, scope: &Scope) {
        let module = &scope.module;
        self.result.modules.push(Module {
            path: (*scope.path).clone(),
            folder: module.folder.clone(),
            files: module.files.clone(),
            is_remote: scope.remote_call.is_some(),
            damaged: module.is_damaged(),
        });
        for symbol in &module.symbols {
            match symbol {
                Symbol::Resource(..) => self.resource(scope, symbol),
                Symbol::Provider(name) => self.provider(scope, symbol, name),
                _ => {}
            }
        }
        module.statements.iter().for_each(|statement| self.statement(scope, statement));
        for symbol in &module.symbols {
            if let Symbol::Call(name) = symbol {
                self.call(scope, symbol, name);
            }
        }
    }

    fn resource(&mut self, scope: &Scope, symbol: &Symbol) {
        let (Symbol::Resource(mode, resource_type, name), Some(block)) = (symbol, scope.module.block(symbol)) else {
            return;
        };
        let module = (*scope.path).clone();
        let address = Address {
            module,
            mode: *mode,
            resource_type: resource_type.clone(),
            name: name.clone(),
            key: InstanceKey::None,
        };
        if !self.run.resources.is_wanted(resource_type) {
            return self.result.other_resources.extend((*mode == ResourceMode::Managed).then_some(address));
        }
        let room = MAX_INSTANCES.saturating_sub(self.result.instances.len());
        let expansion = self.expansion(scope, symbol, block, room, || format!("{MAX_INSTANCES} resource instances"));
        for key in expansion.keys_to_check() {
            if let Some(Answer::Instance(instance)) = self.ask(scope, symbol, Part::Instance(key)) {
                self.result.instances.push(instance);
            }
        }
        let (block, repetition) = (block.clone(), expansion.repetition());
        self.result.resources.push(ResourceBlock { address, block, repetition, remote_call: scope.remote_call });
    }

    fn call(&mut self, scope: &Scope, symbol: &Symbol, name: &SmolStr) {
        let Some(block) = scope.module.block(symbol) else { return };
        let room = MAX_MODULE_INSTANCES.saturating_sub(self.result.modules.len() - 1);
        let expansion =
            self.expansion(scope, symbol, block, room, || format!("{MAX_MODULE_INSTANCES} module instances"));
        let index = self.result.calls.len();
        self.result.calls.push(ModuleCall {
            caller: (*scope.path).clone(),
            name: name.clone(),
            block: block.clone(),
            repetition: expansion.repetition(),
            folder: self.run.called_module(scope, name, block).map(|module| module.folder.clone()),
            remote_call: scope.remote_call,
        });
        for key in expansion.keys_to_check() {
            if self.result.calls[index].folder.is_err() {
                break;
            }
            match self.enter(scope.path.child(name.clone(), key), block) {
                Ok(callee) => self.module(&callee),
                Err(why) => self.result.calls[index].folder = Err(why),
            }
        }
    }

    fn enter(&mut self, path: ModulePath, call: &Block) -> Result<Arc<Scope>, String> {
        if self.result.instances.len() >= MAX_INSTANCES {
            return Err(self.run.refuse(call, format!("there are more than {MAX_INSTANCES} resource instances")));
        }
        let callee = self.run.scope(&Arc::new(path))?;
        let blocks = callee.module.symbols.len() + callee.module.statements.len();
        let is_affordable = self.in_frame(&callee, |frame| frame.afford(blocks * BLOCK_WORK, call.header).is_ok());
        if is_affordable { Ok(callee) } else { Err(root_work_message()) }
    }

    /// Counts as unknown if it has more instances than there is room for.
    fn expansion(
        &mut self,
        scope: &Scope,
        symbol: &Symbol,
        block: &Block,
        room: usize,
        limit: impl Fn() -> String,
    ) -> Arc<Expansion> {
        let Some((_, argument)) = repeater(block) else { return Arc::new(Expansion::single()) };
        self.in_frame(scope, |frame| match frame.expansion(symbol) {
            expansion if expansion.keys.len() <= room => expansion,
            expansion => {
                let message = format!("the root module has more than {}, so this body is checked only once", limit());
                Arc::new(Expansion::unknown(
                    expansion.repeater,
                    frame.fail(Failure::Limit(message), argument.value.span),
                ))
            }
        })
    }

    /// Even one that no resource uses: the state may still hold objects that it made.
    fn provider(&mut self, scope: &Scope, symbol: &Symbol, ProviderName { name, alias }: &ProviderName) {
        let Some(block) = scope.module.block(symbol).filter(|block| scope.path.is_root() || configures(block)) else {
            return;
        };
        let source = scope.module.source_of(name);
        let provider_type = source.rsplit('/').next().unwrap_or_default();
        if self.run.resources.is_wanted_provider(provider_type)
            && let Some(Answer::Value(body)) = self.ask(scope, symbol, Part::Value)
        {
            let address =
                ProviderAddress { module: (*scope.path).clone(), name: name.clone(), alias: alias.clone(), source };
            let provider = Provider { address, header: block.header, body };
            let earlier = self.run.earlier_providers.iter().find(|earlier| identical_providers(earlier, &provider));
            self.result.providers.push(earlier.cloned().unwrap_or_else(|| Arc::new(provider)));
        }
    }

    fn statement(&mut self, scope: &Scope, block: &Block) {
        let address = |name| endpoint(&scope.path, &block.body.attribute(name)?.value, &mut literal_key);
        match block.kind.text.as_str() {
            "moved" => self.result.moves.extend(address("from").zip(address("to")).map(|(from, to)| Move { from, to })),
            "removed" => {
                let destroy =
                    block.body.blocks_of("lifecycle").all(|lifecycle| flag(&lifecycle.body, "destroy") != Some(false));
                self.result.removals.extend(address("from").map(|from| Removal { from, destroy }));
            }
            _ => {
                let imports = self.in_frame(scope, |frame| frame.imports(block));
                self.result.imports.extend(imports);
            }
        }
    }

    fn ask(&mut self, scope: &Scope, symbol: &Symbol, part: Part) -> Option<Answer> {
        let query = Query { module: scope.path.clone(), subject: Subject::Declared(symbol.clone(), part) };
        self.run.ask(&query).map(|record| record.answer.clone())
    }

    /// For the little that is not worth remembering.
    fn in_frame<T>(&mut self, scope: &Scope, evaluate: impl FnOnce(&mut Frame<'_, 'a>) -> T) -> T {
        let mut frame = Frame::new(self.run, scope.path.clone());
        let result = evaluate(&mut frame);
        let problems = frame.finish().problems;
        self.run.problems.extend(problems);
        result
    }
}

impl Frame<'_, '_> {
    fn imports(&mut self, block: &Block) -> Vec<Import> {
        let Some(for_each) = block.body.attribute("for_each") else { return self.import(block).into_iter().collect() };
        let collection = self.collection(&for_each.value);
        let unknown = (!has_known_elements(&collection)).then(|| unknown_from(&collection, for_each.value.span));
        let iterators = elements(&collection).map(|element| iterator(element, for_each.name.span)).chain(unknown);
        let import = |each| {
            self.names = vec![("each".into(), each)];
            self.import(block)
        };
        iterators.filter_map(import).collect()
    }

    fn import(&mut self, block: &Block) -> Option<Import> {
        let to = endpoint(&self.module.clone(), &block.body.attribute("to")?.value, &mut |key| {
            instance_key(&self.eval(key))
        })?;
        let Endpoint::Resource(to) = to else { return None };
        let id = match block.body.attribute("id").or_else(|| block.body.attribute("identity")) {
            Some(id) => self.eval(&id.value),
            None => Value::unknown("the `import` block has no `id`", block.header),
        };
        Some(Import { to, id })
    }
}

fn instance_key(key: &Value) -> InstanceKey {
    match &key.data {
        _ if key.sensitive => None,
        Data::String(text) => Some(InstanceKey::Name(text.text.clone())),
        Data::Number(number) => bigdecimal::ToPrimitive::to_u64(&**number).map(InstanceKey::Index),
        _ => None,
    }
    .unwrap_or(InstanceKey::Unknown)
}

/// One problem for each place, and only the first of those that the root's spent budget causes.
fn distinct(mut problems: Vec<Problem>) -> Vec<Problem> {
    let spent = root_work_message();
    let mut seen = FxHashSet::default();
    problems.retain(|problem| seen.insert((problem.message != spent).then_some((problem.span, problem.kind))));
    problems
}
