//! Goes through the module instances of a root and gathers what an [`Evaluation`] holds.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashSet;
use smol_str::SmolStr;

use super::collections::{elements, has_known_elements};
use super::expansion::iterator;
use super::frame::{Frame, root_work_message, unknown_from};
use super::identical::identical_providers;
use super::providers::configures;
use super::query::{Answer, Input, Part, Subject};
use super::run::{Run, Scope};
use crate::address::{InstanceKey, ModulePath, ProviderAddress, provider_source};
use crate::ast::Block;
use crate::evaluation::{
    Backend, Endpoint, Evaluation, Import, Module, ModuleCall, Move, Problem, ProblemKind, Provider, Removal,
};
use crate::limits::{MAX_INSTANCES, MAX_MODULE_INSTANCES, STEP};
use crate::module::statements::{endpoint, flag, literal, literal_key};
use crate::module::{Batch, ProviderName, Symbol};
use crate::sharing::Same;
use crate::sources::Sources;
use crate::span::Span;
use crate::value::{Data, Value};

/// What listing one block of a module instance costs.
const BLOCK_WORK: usize = 2 * STEP;

pub(super) fn evaluate(run: &mut Run<'_>) -> Evaluation {
    let mut walk = Walk { result: Evaluation { root: run.root.to_owned(), ..Evaluation::default() }, run };
    walk.enlist(Arc::default());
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
    Evaluation { problems: distinct(std::mem::take(&mut walk.run.problems), walk.run.sources), ..walk.result }
}

struct Walk<'r, 'a> {
    run: &'r mut Run<'a>,
    result: Evaluation,
}

impl<'a> Walk<'_, 'a> {
    fn settings(&mut self, root: &Scope) {
        self.result.unloaded_var_files =
            self.in_frame(root.path.clone(), |frame| frame.variable_files().unloaded.clone());
        self.result.provider_versions = self.locked_versions();
        self.result.backend = root.module.backend.as_ref().map(|block| Backend {
            kind: block.labels.first().unwrap_or(&block.kind).text.clone(),
            header: block.header,
            body: self.in_frame(root.path.clone(), |frame| frame.body(block, &[])),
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
        module.batches.iter().for_each(|batch| self.resources(scope, batch));
        for symbol in &module.symbols {
            if let Symbol::Provider(name) = symbol {
                self.provider(scope, symbol, name);
            }
        }
        module.statements.iter().for_each(|statement| self.statement(scope, statement));
        for symbol in &module.symbols {
            if let Symbol::Call(name) = symbol {
                self.call(scope, symbol, name);
            }
        }
    }

    fn resources(&mut self, scope: &Scope, batch: &Same<Batch>) {
        let Some(Answer::Listing(listing)) = self.ask(scope.path.clone(), Subject::Listing(batch.clone())) else {
            return;
        };
        self.run.room = self.run.room.saturating_sub(listing.instances.len());
        self.result.instances.push(&listing.instances);
        self.result.resources.push(&listing.resources);
        self.result.other_resources.push(&listing.other_resources);
        if !listing.used_providers.is_subset(&self.result.used_providers) {
            self.result.used_providers.extend(listing.used_providers.iter().cloned());
        }
    }

    fn call(&mut self, scope: &Scope, symbol: &Symbol, name: &SmolStr) {
        let Some(block) = scope.module.block(symbol) else { return };
        let room = MAX_MODULE_INSTANCES.saturating_sub(self.result.modules.len() - 1);
        let expansion = self.in_frame(scope.path.clone(), |frame| {
            frame.expansion_within(symbol, block, room, (MAX_MODULE_INSTANCES, "module"))
        });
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
        if self.run.room == 0 {
            return Err(self.run.refuse(call, format!("there are more than {MAX_INSTANCES} resource instances")));
        }
        let path = Arc::new(path);
        self.enlist(path.clone());
        let callee = self.run.scope(&path)?;
        let blocks = callee.module.symbol_count() + callee.module.statements.len();
        let is_affordable = self.in_frame(path, |frame| frame.afford(blocks * BLOCK_WORK, call.header).is_ok());
        if is_affordable { Ok(callee) } else { Err(root_work_message()) }
    }

    /// Has the next evaluation look for edits in this module instance.
    fn enlist(&mut self, module: Arc<ModulePath>) {
        self.ask(module, Subject::Input(Input::Exterior));
    }

    /// Even one that no resource uses: the state may still hold objects that it made.
    fn provider(&mut self, scope: &Scope, symbol: &Symbol, ProviderName { name, alias }: &ProviderName) {
        let Some(block) = scope.module.block(symbol).filter(|block| scope.path.is_root() || configures(block)) else {
            return;
        };
        let source = scope.module.source_of(name);
        let provider_type = source.rsplit('/').next().unwrap_or_default();
        if self.run.resources.is_wanted_provider(provider_type)
            && let Some(Answer::Value(body)) =
                self.ask(scope.path.clone(), Subject::Declared(symbol.clone(), Part::Value))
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
                let imports = self.in_frame(scope.path.clone(), |frame| frame.imports(block));
                self.result.imports.extend(imports);
            }
        }
    }

    fn ask(&mut self, module: Arc<ModulePath>, subject: Subject) -> Option<Answer> {
        self.in_frame(module.clone(), |frame| frame.ask_in(module, subject))
    }

    /// For the little that is not worth remembering.
    fn in_frame<T>(&mut self, module: Arc<ModulePath>, evaluate: impl FnOnce(&mut Frame<'_, 'a>) -> T) -> T {
        let mut frame = Frame::new(self.run, module);
        let result = evaluate(&mut frame);
        let trace = frame.finish();
        self.run.problems.extend(trace.problems);
        self.run.height = self.run.height.max(trace.height);
        self.run.tops.extend(trace.needs.into_iter().map(|need| need.query));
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
fn distinct(mut problems: Vec<Problem>, sources: &Sources) -> Vec<Problem> {
    let spent = root_work_message();
    let mut seen = FxHashSet::default();
    problems.retain(|problem| seen.insert((problem.message != spent).then_some((problem.span, problem.kind))));
    problems
        .sort_by_cached_key(|problem| sources.locate(problem.span).map(|at| (at.file.path.clone(), at.range.start)));
    problems
}
