//! Walks through the module instances of a root module, and collects an [`Evaluation`].

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use rustc_hash::FxHashSet;
use smol_str::SmolStr;

use super::frame::{Frame, root_work_message};
use super::identical::identical_providers;
use super::instance_set::InstanceSet;
use super::memo::QueryTrace;
use super::module_tree::{MAX_MERGEABLE_BATCH, ModuleTree};
use super::providers::has_settings;
use super::query::{Answer, Aspect, Input, QueryKind};
use super::result::Evaluation;
use super::run::{ModuleInstance, Run};
use super::statements;
use crate::address::{ModulePath, ProviderAddress, normalize_provider_source, provider_type};
use crate::ast::Block;
use crate::evaluation::{Backend, EvalError, EvalErrorKind, Module, ModuleCall, Provider};
use crate::limits::{MAX_INSTANCES, STEP};
use crate::module::literals::string_literal;
use crate::module::{BlockBatch, Declarations};
use crate::overlay::LOCK_FILE;
use crate::sources::Sources;
use crate::span::Span;
use crate::symbol::{ProviderName, Symbol};

/// The work that listing one block of a module instance counts as.
const BLOCK_WORK: usize = 2 * STEP;

/// Evaluates the root module. The trace holds the queries that the walk itself asked.
pub(super) fn evaluate(run: &mut Run<'_>) -> (Evaluation, QueryTrace) {
    let root = run.root.to_owned();
    let mut frame = Frame::new(run, Arc::default());
    frame.query_input(Input::Module(root.clone()));
    let root_module = frame.run.module_instance(&Arc::default());

    let walk = Walk { frame: &mut frame, tree: ModuleTree::default() };
    let evaluation = match root_module {
        Ok(module) => walk.root(&module),
        Err(message) => walk.unreadable_root(message),
    };

    let mut trace = frame.finish();
    run.errors.append(&mut trace.errors);
    if let Some(overlay) = &run.inputs.overlay {
        let sources = &*run.sources;
        run.errors
            .retain(|error| !sources.generated(error.span).is_some_and(|file| file.has_holes));
        run.errors.extend(overlay.errors.iter().cloned());
    }
    let errors = deduplicate(std::mem::take(&mut run.errors), run.sources);
    (Evaluation { root, errors, ..evaluation }, trace)
}

/// Answers [`QueryKind::ModuleTree`].
pub(super) fn calls(frame: &mut Frame<'_, '_>, batch: &BlockBatch) -> Option<ModuleTree> {
    let caller = frame.run.module_instance(&frame.module).ok()?;
    let mut walk = Walk { frame, tree: ModuleTree::default() };
    for symbol in &batch.symbols {
        if let Symbol::ModuleCall(name) = symbol
            && let Some(block) = caller.declarations.block_from(&batch.file, symbol)
        {
            walk.call(&caller, name, block);
        }
    }
    Some(walk.tree.finish())
}

pub(super) fn backend(frame: &mut Frame<'_, '_>, root: &Declarations) -> Option<Backend> {
    let block = root.backend.as_ref()?;
    Some(Backend {
        kind: block.labels.first().unwrap_or(&block.kind).text.clone(),
        header: block.header,
        body: frame.in_subframe(Arc::default(), |frame| frame.body(block, &[])),
    })
}

struct Walk<'f, 'r, 'a> {
    frame: &'f mut Frame<'r, 'a>,
    tree: ModuleTree,
}

impl Walk<'_, '_, '_> {
    fn root(mut self, root: &ModuleInstance) -> Evaluation {
        let variable_files = self.frame.variable_files();
        let provider_versions = locked_versions(self.frame.run);
        let backend = backend(self.frame, &root.declarations);
        self.module(root);
        Evaluation {
            unloaded_var_files: variable_files.unloaded.clone(),
            encrypted_var_files: variable_files.encrypted.clone(),
            provider_versions,
            backend,
            ..self.tree.into()
        }
    }

    fn unreadable_root(mut self, message: String) -> Evaluation {
        self.tree.modules.push(Module {
            path: ModulePath::default(),
            folder: self.frame.run.root.to_owned(),
            files: Vec::new(),
            is_remote: false,
            has_syntax_errors: true,
        });
        let error = EvalError { kind: EvalErrorKind::Unreadable, span: Span::NOWHERE, message };
        self.frame.run.errors.push(error);
        self.tree.into()
    }

    fn module(&mut self, module: &ModuleInstance) {
        let declarations = &module.declarations;
        self.tree.modules.push(Module {
            path: (*module.path).clone(),
            folder: declarations.folder.clone(),
            files: declarations.files.clone(),
            is_remote: module.is_remote(),
            has_syntax_errors: declarations.has_syntax_errors(),
        });
        let batches = declarations.resources.iter().chain(&declarations.calls);
        let block_count: usize = batches.map(|batch| batch.symbols.len()).sum();
        let may_merge = !module.path.is_root() && block_count <= MAX_MERGEABLE_BATCH;

        for batch in &declarations.resources {
            let answer =
                self.frame.query_in(module.path.clone(), QueryKind::ResourceBatch(batch.clone()));
            if let Some(Answer::ResourceBatch(resources)) = answer {
                let budget = &mut self.frame.run.budget;
                budget.instances = budget.instances.saturating_sub(resources.instances.len());
                self.tree.add_resources(&resources, may_merge);
            }
        }

        // Even a provider that no resource uses counts: the state may still hold its objects.
        for symbol in &declarations.providers_and_outputs {
            if let Symbol::Provider(name) = symbol
                && let Some(provider) = self.provider(module, name)
            {
                self.tree.providers.push(provider);
            }
        }
        for statement in &declarations.statements {
            self.statement(&module.path, statement);
        }

        for batch in &declarations.calls {
            // The query takes from the budget only if it is executed, and not if its memo is used.
            let budget = self.frame.run.budget;
            let answer =
                self.frame.query_in(module.path.clone(), QueryKind::ModuleTree(batch.clone()));
            if let Some(Answer::ModuleTree(called)) = answer {
                self.frame.run.budget = budget.minus(&called);
                self.tree.add(&called, may_merge);
            }
        }
    }

    fn call(&mut self, caller: &ModuleInstance, name: &SmolStr, block: &Arc<Block>) {
        let remaining = self.frame.run.budget.modules;
        let instances = self.frame.in_subframe(caller.path.clone(), |frame| {
            frame.instance_set_within(&Symbol::ModuleCall(name.clone()), block, remaining)
        });

        // A call is listed before the calls inside it, but is complete only after they are walked.
        let earlier_calls = std::mem::take(&mut self.tree.calls);
        let folder = self.enter_all(caller, name, block, &instances);
        if folder.is_err() {
            self.frame.mark_volatile();
        }
        let inner_calls = std::mem::replace(&mut self.tree.calls, earlier_calls);

        self.tree.calls.push(ModuleCall {
            caller: (*caller.path).clone(),
            name: name.clone(),
            block: block.clone(),
            expansion: instances.to_expansion(),
            folder,
            remote_call: self.frame.remote_call(caller),
        });
        self.tree.calls.add_all(&inner_calls, false);
    }

    /// Walks every instance of a call. Returns the called folder, or why it cannot be walked.
    fn enter_all(
        &mut self,
        caller: &ModuleInstance,
        name: &SmolStr,
        call: &Block,
        instances: &InstanceSet,
    ) -> Result<PathBuf, String> {
        let folder = self.frame.called_module(caller, name, call)?.folder.clone();
        // A scenario enters only those of the root's calls that may be switched off. Every other
        // module gets scenarios of its own.
        if self.frame.in_scenario() && (instances.mode.is_none() || !caller.path.is_root()) {
            return Ok(folder);
        }
        for key in instances.keys_to_check() {
            self.enter(Arc::new(caller.path.child(name.clone(), key)), call)?;
        }
        Ok(folder)
    }

    fn enter(&mut self, path: Arc<ModulePath>, call: &Block) -> Result<(), String> {
        if self.frame.run.budget.instances == 0 {
            let reason = format!("there are more than {MAX_INSTANCES} resource instances");
            return Err(self.frame.run.skip_module(call, reason));
        }
        // The memo table counts module instances by this query.
        self.frame.query_in(path.clone(), QueryKind::Interface);
        let callee = self.frame.run.module_instance(&path)?;

        let blocks = callee.declarations.symbol_count() + callee.declarations.statements.len();
        self.frame
            .in_subframe(path, |frame| frame.charge_or_unknown(blocks * BLOCK_WORK, call.header))
            .map_err(|_| root_work_message())?;
        self.frame.run.budget.modules = self.frame.run.budget.modules.saturating_sub(1);

        self.module(&callee);
        Ok(())
    }

    fn provider(&mut self, module: &ModuleInstance, name: &ProviderName) -> Option<Arc<Provider>> {
        let symbol = Symbol::Provider(name.clone());
        let block = module.declarations.block(&symbol)?;
        if !module.path.is_root() && !has_settings(block) {
            return None;
        }
        let source = module.declarations.source_of(&name.name);
        let resolver = self.frame.run.resources;
        if !resolver.should_evaluate_provider(provider_type(&source))
            && !self.frame.evaluates_everything()
        {
            return None;
        }

        let query = QueryKind::Declared(symbol, Aspect::Value);
        let Answer::Value(body) = self.frame.query_in(module.path.clone(), query)? else {
            return None;
        };
        let ProviderName { name, alias } = name.clone();
        let address = ProviderAddress { module: (*module.path).clone(), name, alias, source };
        let provider = Provider { address, header: block.header, body };

        let mut previous = self.frame.run.previous_providers.iter();
        let unchanged = previous.find(|previous| identical_providers(previous, &provider));
        Some(unchanged.cloned().unwrap_or_else(|| Arc::new(provider)))
    }

    fn statement(&mut self, module: &Arc<ModulePath>, block: &Block) {
        match block.kind.text.as_str() {
            "moved" => self.tree.moves.extend(statements::moved(module, block)),
            "removed" => {
                let is_opentofu = self.frame.run.inputs.is_opentofu;
                self.tree.removals.extend(statements::removed(module, block, is_opentofu));
            }
            _ => {
                let imports = self.frame.in_subframe(module.clone(), |frame| frame.imports(block));
                self.tree.imports.extend(imports);
            }
        }
    }
}

fn locked_versions(run: &mut Run<'_>) -> BTreeMap<SmolStr, String> {
    let mut versions = BTreeMap::new();
    let path = run.files.locate(&run.root.join(LOCK_FILE));
    let Ok(text) = run.files.configuration(&path) else { return versions };
    for block in run.sources.parse(&path, text).body.blocks_of("provider") {
        if let Some(source) = block.labels.first()
            && let Some(argument) = block.body.attribute("version")
            && let Some(version) = string_literal(&argument.value)
        {
            versions.insert(normalize_provider_source(&source.text), version.into());
        }
    }
    versions
}

/// Keeps one error of each kind for each place, and sorts them. Once the root module's budget is
/// exhausted everything fails, so only the first of those errors is kept.
fn deduplicate(mut errors: Vec<EvalError>, sources: &Sources) -> Vec<EvalError> {
    let budget_message = root_work_message();
    let mut seen = FxHashSet::default();
    errors.retain(|error| {
        let is_over_budget = error.message == budget_message;
        seen.insert(if is_over_budget { None } else { Some((error.span, error.kind)) })
    });
    errors.sort_by_cached_key(|error| {
        let location = sources.locate(error.span)?;
        Some((location.file.path.clone(), location.range.start))
    });
    errors
}
