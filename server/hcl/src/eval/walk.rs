//! Goes through the module instances of a root and gathers what an [`Evaluation`] holds.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashSet;
use smol_str::SmolStr;

use super::collections::{elements, has_known_elements};
use super::expansion::iterator;
use super::frame::{Frame, root_work_message, unknown_from};
use super::identical::identical_providers;
use super::memo::QueryTrace;
use super::module_instances::ModuleInstance;
use super::module_tree::{MAX_MERGEABLE_BATCH, ModuleTree};
use super::providers::has_settings;
use super::query::{Answer, Aspect, Input, QueryKind};
use super::result::Evaluation;
use super::run::Run;
use crate::address::{
    InstanceKey, ModulePath, ProviderAddress, normalize_provider_source, provider_type,
};
use crate::ast::Block;
use crate::evaluation::{
    Backend, EvalError, EvalErrorKind, Import, Module, ModuleCall, Move, MoveEndpoint, Provider,
    Removal,
};
use crate::limits::{MAX_INSTANCES, MAX_MODULE_INSTANCES, STEP};
use crate::module::BlockBatch;
use crate::module::statements::{bool_argument, literal_key, move_endpoint, string_literal};
use crate::sources::Sources;
use crate::span::Span;
use crate::symbol::{ProviderName, Symbol};
use crate::value::{Data, Value};

/// What listing one block of a module instance costs.
const BLOCK_WORK: usize = 2 * STEP;

pub(super) fn evaluate(run: &mut Run<'_>) -> (Evaluation, QueryTrace) {
    let root = run.root.to_owned();
    let mut frame = Frame::new(run, Arc::default());
    frame.query_input(Input::Module(root.clone()));
    let mut walk = Walk { frame: &mut frame, tree: ModuleTree::default() };
    let result = match walk.frame.run.module_instance(&Arc::default()) {
        Ok(scope) => walk.root(&scope),
        Err(message) => {
            let (path, folder) = (ModulePath::default(), root.clone());
            walk.tree.modules.push(Module {
                path,
                folder,
                files: Vec::new(),
                is_remote: false,
                has_syntax_errors: true,
            });
            walk.frame.run.errors.push(EvalError {
                kind: EvalErrorKind::Unreadable,
                span: Span::NOWHERE,
                message,
            });
            walk.tree.into()
        }
    };
    let mut trace = frame.finish();
    run.errors.append(&mut trace.errors);
    (
        Evaluation {
            root,
            errors: deduplicate(std::mem::take(&mut run.errors), run.sources),
            ..result
        },
        trace,
    )
}

pub(super) fn calls(frame: &mut Frame<'_, '_>, batch: &BlockBatch) -> Option<ModuleTree> {
    let scope = frame.run.module_instance(&frame.module).ok()?;
    let mut walk = Walk { frame, tree: ModuleTree::default() };
    for symbol in &batch.symbols {
        if let (Symbol::ModuleCall(name), Some(block)) =
            (symbol, scope.declarations.block_from(&batch.file, symbol))
        {
            walk.call(&scope, symbol, name, block);
        }
    }
    Some(walk.tree.finish())
}

struct Walk<'f, 'r, 'a> {
    frame: &'f mut Frame<'r, 'a>,
    tree: ModuleTree,
}

impl Walk<'_, '_, '_> {
    fn root(mut self, root: &ModuleInstance) -> Evaluation {
        let unloaded_var_files = self.frame.variable_files().unloaded.clone();
        let provider_versions = locked_versions(self.frame.run);
        let backend = root.declarations.backend.as_ref().map(|block| Backend {
            kind: block.labels.first().unwrap_or(&block.kind).text.clone(),
            header: block.header,
            body: self.frame.in_subframe(root.path.clone(), |frame| frame.body(block, &[])),
        });
        self.module(root);
        Evaluation { unloaded_var_files, provider_versions, backend, ..self.tree.into() }
    }

    fn module(&mut self, scope: &ModuleInstance) {
        let module = &scope.declarations;
        self.tree.modules.push(Module {
            path: (*scope.path).clone(),
            folder: module.folder.clone(),
            files: module.files.clone(),
            is_remote: scope.is_remote(),
            has_syntax_errors: module.has_syntax_errors(),
        });
        let blocks = module.resources.iter().chain(&module.calls).map(|batch| batch.symbols.len());
        let may_merge = !scope.path.is_root() && blocks.sum::<usize>() <= MAX_MERGEABLE_BATCH;
        for batch in &module.resources {
            if let Some(Answer::ResourceBatch(listing)) =
                self.frame.query_in(scope.path.clone(), QueryKind::ResourceBatch(batch.clone()))
            {
                let room = &mut self.frame.run.budget;
                room.instances = room.instances.saturating_sub(listing.instances.len());
                self.tree.add_resources(&listing, may_merge);
            }
        }
        for symbol in &module.providers_and_outputs {
            if let Symbol::Provider(name) = symbol {
                self.provider(scope, symbol, name);
            }
        }
        module.statements.iter().for_each(|statement| self.statement(scope, statement));
        for batch in &module.calls {
            let room = self.frame.run.budget;
            if let Some(Answer::ModuleTree(below)) =
                self.frame.query_in(scope.path.clone(), QueryKind::ModuleTree(batch.clone()))
            {
                self.frame.run.budget = room.minus(&below);
                self.tree.add(&below, may_merge);
            }
        }
    }

    fn call(
        &mut self,
        scope: &ModuleInstance,
        symbol: &Symbol,
        name: &SmolStr,
        block: &Arc<Block>,
    ) {
        let room = self.frame.run.budget.modules;
        let expansion = self.frame.in_subframe(scope.path.clone(), |frame| {
            frame.instance_set_within(symbol, block, room, (MAX_MODULE_INSTANCES, "module"))
        });
        let earlier_calls = std::mem::take(&mut self.tree.calls);
        let folder =
            self.frame.called_module(scope, name, block).map(|module| module.folder.clone());
        let folder = folder.and_then(|folder| {
            expansion
                .keys_to_check()
                .try_for_each(|key| self.enter(scope.path.child(name.clone(), key), block))?;
            Ok(folder)
        });
        if folder.is_err() {
            self.frame.mark_volatile();
        }
        let inner_calls = std::mem::replace(&mut self.tree.calls, earlier_calls);
        self.tree.calls.push(ModuleCall {
            caller: (*scope.path).clone(),
            name: name.clone(),
            block: block.clone(),
            expansion: expansion.to_expansion(),
            folder,
            remote_call: self.frame.remote_call(scope),
        });
        self.tree.calls.add_all(&inner_calls, false);
    }

    fn enter(&mut self, path: ModulePath, call: &Block) -> Result<(), String> {
        if self.frame.run.budget.instances == 0 {
            return Err(self.frame.run.skip_module(
                call,
                format!("there are more than {MAX_INSTANCES} resource instances"),
            ));
        }
        let path = Arc::new(path);
        // So that the memo counts this instance.
        self.frame.query_in(path.clone(), QueryKind::Interface);
        let callee = self.frame.run.module_instance(&path)?;
        let work = (callee.declarations.symbol_count() + callee.declarations.statements.len())
            * BLOCK_WORK;
        self.frame
            .in_subframe(path, |frame| frame.charge_or_unknown(work, call.header))
            .map_err(|_| root_work_message())?;
        self.frame.run.budget.modules = self.frame.run.budget.modules.saturating_sub(1);
        self.module(&callee);
        Ok(())
    }

    /// Even one that no resource uses: the state may still hold objects that it made.
    fn provider(
        &mut self,
        scope: &ModuleInstance,
        symbol: &Symbol,
        ProviderName { name, alias }: &ProviderName,
    ) {
        let Some(block) = scope
            .declarations
            .block(symbol)
            .filter(|block| scope.path.is_root() || has_settings(block))
        else {
            return;
        };
        let source = scope.declarations.source_of(name);
        let provider_type = provider_type(&source);
        if (self.frame.run.resources.evaluates_everything()
            || self.frame.run.resources.should_evaluate_provider(provider_type))
            && let Some(Answer::Value(body)) = self
                .frame
                .query_in(scope.path.clone(), QueryKind::Declared(symbol.clone(), Aspect::Value))
        {
            let address = ProviderAddress {
                module: (*scope.path).clone(),
                name: name.clone(),
                alias: alias.clone(),
                source,
            };
            let provider = Provider { address, header: block.header, body };
            let earlier = self
                .frame
                .run
                .previous_providers
                .iter()
                .find(|earlier| identical_providers(earlier, &provider));
            self.tree.providers.push(earlier.cloned().unwrap_or_else(|| Arc::new(provider)));
        }
    }

    fn statement(&mut self, scope: &ModuleInstance, block: &Block) {
        let address =
            |name| move_endpoint(&scope.path, &block.body.attribute(name)?.value, &mut literal_key);
        match block.kind.text.as_str() {
            "moved" => {
                self.tree.moves.extend(address("from").zip(address("to")).map(|(from, to)| Move {
                    header: block.header,
                    from,
                    to,
                }))
            }
            "removed" => {
                let destroy = block
                    .body
                    .blocks_of("lifecycle")
                    .all(|lifecycle| bool_argument(&lifecycle.body, "destroy") != Some(false));
                self.tree.removals.extend(address("from").map(|from| Removal { from, destroy }));
            }
            _ => {
                let imports =
                    self.frame.in_subframe(scope.path.clone(), |frame| frame.imports(block));
                self.tree.imports.extend(imports);
            }
        }
    }
}

fn locked_versions(run: &mut Run<'_>) -> BTreeMap<SmolStr, String> {
    let path = run.root.join(".terraform.lock.hcl");
    let Ok(text) = run.files.configuration(&path) else { return BTreeMap::new() };
    let version = |block: &Arc<Block>| {
        Some((
            normalize_provider_source(&block.labels.first()?.text),
            string_literal(&block.body.attribute("version")?.value)?.into(),
        ))
    };
    run.sources.parse(&path, text).body.blocks_of("provider").filter_map(version).collect()
}

impl Frame<'_, '_> {
    fn imports(&mut self, block: &Block) -> Vec<Import> {
        let Some(for_each) = block.body.attribute("for_each") else {
            return self.import(block).into_iter().collect();
        };
        let collection = self.collection(&for_each.value);
        let unknown = (!has_known_elements(&collection))
            .then(|| unknown_from(&collection, for_each.value.span));
        let iterators = elements(&collection)
            .map(|element| iterator(element, for_each.name.span))
            .chain(unknown);
        let import = |each| {
            self.bindings = vec![("each".into(), each)];
            self.import(block)
        };
        iterators.filter_map(import).collect()
    }

    fn import(&mut self, block: &Block) -> Option<Import> {
        let to =
            move_endpoint(&self.module.clone(), &block.body.attribute("to")?.value, &mut |key| {
                instance_key(&self.eval(key))
            })?;
        let MoveEndpoint::Resource(to) = to else { return None };
        let id = match block.body.attribute("id").or_else(|| block.body.attribute("identity")) {
            Some(id) => self.eval(&id.value),
            None => Value::unknown("the `import` block has no `id`", block.header),
        };
        Some(Import { to, id })
    }
}

pub(super) fn instance_key(key: &Value) -> InstanceKey {
    match &key.data {
        _ if key.sensitive => None,
        Data::String(text) => Some(InstanceKey::Name(text.text.clone())),
        Data::Number(number) => bigdecimal::ToPrimitive::to_u64(&**number).map(InstanceKey::Index),
        _ => None,
    }
    .unwrap_or(InstanceKey::Unknown)
}

/// One problem for each place, and only the first of those that the root's spent budget causes.
fn deduplicate(mut problems: Vec<EvalError>, sources: &Sources) -> Vec<EvalError> {
    let spent = root_work_message();
    let mut seen = FxHashSet::default();
    problems.retain(|problem| {
        seen.insert((problem.message != spent).then_some((problem.span, problem.kind)))
    });
    problems.sort_by_cached_key(|problem| {
        sources.locate(problem.span).map(|at| (at.file.path.clone(), at.range.start))
    });
    problems
}
