//! Goes through the module instances of a root and gathers what an [`Evaluation`] holds.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashSet;
use smol_str::SmolStr;

use super::collections::{elements, has_known_elements};
use super::expansion::iterator;
use super::frame::{Frame, root_work_message, unknown_from};
use super::identical::identical_providers;
use super::memo::Trace;
use super::providers::configures;
use super::query::{Answer, Input, Part, Subject};
use super::run::Run;
use super::scopes::Scope;
use super::survey::{FEW, Survey};
use crate::address::{InstanceKey, ModulePath, ProviderAddress, provider_source};
use crate::ast::Block;
use crate::evaluation::{
    Backend, Endpoint, Evaluation, Import, Module, ModuleCall, Move, Problem, ProblemKind,
    Provider, Removal,
};
use crate::limits::{MAX_INSTANCES, MAX_MODULE_INSTANCES, STEP};
use crate::module::statements::{endpoint, flag, literal, literal_key};
use crate::module::{Batch, ProviderName, Symbol};
use crate::sources::Sources;
use crate::span::Span;
use crate::value::{Data, Value};

/// What listing one block of a module instance costs.
const BLOCK_WORK: usize = 2 * STEP;

pub(super) fn evaluate(run: &mut Run<'_>) -> (Evaluation, Trace) {
    let root = run.root.to_owned();
    let mut frame = Frame::new(run, Arc::default());
    frame.ask_input(Input::Module(root.clone()));
    let mut walk = Walk { frame: &mut frame, survey: Survey::default() };
    let result = match walk.frame.run.scope(&Arc::default()) {
        Ok(scope) => walk.root(&scope),
        Err(message) => {
            let (path, folder) = (ModulePath::default(), root.clone());
            walk.survey.modules.push(Module {
                path,
                folder,
                files: Vec::new(),
                is_remote: false,
                damaged: true,
            });
            walk.frame.run.problems.push(Problem {
                kind: ProblemKind::Unreadable,
                span: Span::NOWHERE,
                message,
            });
            walk.survey.into()
        }
    };
    let mut trace = frame.finish();
    run.problems.append(&mut trace.problems);
    (
        Evaluation {
            root,
            problems: distinct(std::mem::take(&mut run.problems), run.sources),
            ..result
        },
        trace,
    )
}

pub(super) fn calls(frame: &mut Frame<'_, '_>, batch: &Batch) -> Option<Survey> {
    let scope = frame.run.scope(&frame.module).ok()?;
    let mut walk = Walk { frame, survey: Survey::default() };
    for symbol in &batch.symbols {
        if let (Symbol::Call(name), Some(block)) =
            (symbol, scope.module.block_from(&batch.file, symbol))
        {
            walk.call(&scope, symbol, name, block);
        }
    }
    Some(walk.survey.closed())
}

struct Walk<'f, 'r, 'a> {
    frame: &'f mut Frame<'r, 'a>,
    survey: Survey,
}

impl Walk<'_, '_, '_> {
    fn root(mut self, root: &Scope) -> Evaluation {
        let unloaded_var_files = self.frame.variable_files().unloaded.clone();
        let provider_versions = locked_versions(self.frame.run);
        let backend = root.module.backend.as_ref().map(|block| Backend {
            kind: block.labels.first().unwrap_or(&block.kind).text.clone(),
            header: block.header,
            body: self.frame.within(root.path.clone(), |frame| frame.body(block, &[])),
        });
        self.module(root);
        Evaluation { unloaded_var_files, provider_versions, backend, ..self.survey.into() }
    }

    fn module(&mut self, scope: &Scope) {
        let module = &scope.module;
        self.survey.modules.push(Module {
            path: (*scope.path).clone(),
            folder: module.folder.clone(),
            files: module.files.clone(),
            is_remote: scope.is_remote(),
            damaged: module.is_damaged(),
        });
        let blocks = module.resources.iter().chain(&module.calls).map(|batch| batch.symbols.len());
        let may_merge = !scope.path.is_root() && blocks.sum::<usize>() <= FEW;
        for batch in &module.resources {
            if let Some(Answer::Listing(listing)) =
                self.frame.ask_in(scope.path.clone(), Subject::Listing(batch.clone()))
            {
                let room = &mut self.frame.run.room;
                room.instances = room.instances.saturating_sub(listing.instances.len());
                self.survey.add_listing(&listing, may_merge);
            }
        }
        for symbol in &module.symbols {
            if let Symbol::Provider(name) = symbol {
                self.provider(scope, symbol, name);
            }
        }
        module.statements.iter().for_each(|statement| self.statement(scope, statement));
        for batch in &module.calls {
            let room = self.frame.run.room;
            if let Some(Answer::Survey(below)) =
                self.frame.ask_in(scope.path.clone(), Subject::Survey(batch.clone()))
            {
                self.frame.run.room = room.less(&below);
                self.survey.add(&below, may_merge);
            }
        }
    }

    fn call(&mut self, scope: &Scope, symbol: &Symbol, name: &SmolStr, block: &Arc<Block>) {
        let room = self.frame.run.room.modules;
        let expansion = self.frame.within(scope.path.clone(), |frame| {
            frame.expansion_within(symbol, block, room, (MAX_MODULE_INSTANCES, "module"))
        });
        let earlier_calls = std::mem::take(&mut self.survey.calls);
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
        let inner_calls = std::mem::replace(&mut self.survey.calls, earlier_calls);
        self.survey.calls.push(ModuleCall {
            caller: (*scope.path).clone(),
            name: name.clone(),
            block: block.clone(),
            repetition: expansion.repetition(),
            folder,
            remote_call: self.frame.remote_call(scope),
        });
        self.survey.calls.add_all(&inner_calls, false);
    }

    fn enter(&mut self, path: ModulePath, call: &Block) -> Result<(), String> {
        if self.frame.run.room.instances == 0 {
            return Err(self
                .frame
                .run
                .refuse(call, format!("there are more than {MAX_INSTANCES} resource instances")));
        }
        let path = Arc::new(path);
        // So that the memo counts this instance.
        self.frame.ask_in(path.clone(), Subject::Exterior);
        let callee = self.frame.run.scope(&path)?;
        let work = (callee.module.symbol_count() + callee.module.statements.len()) * BLOCK_WORK;
        self.frame
            .within(path, |frame| frame.afford(work, call.header))
            .map_err(|_| root_work_message())?;
        self.frame.run.room.modules = self.frame.run.room.modules.saturating_sub(1);
        self.module(&callee);
        Ok(())
    }

    /// Even one that no resource uses: the state may still hold objects that it made.
    fn provider(
        &mut self,
        scope: &Scope,
        symbol: &Symbol,
        ProviderName { name, alias }: &ProviderName,
    ) {
        let Some(block) =
            scope.module.block(symbol).filter(|block| scope.path.is_root() || configures(block))
        else {
            return;
        };
        let source = scope.module.source_of(name);
        let provider_type = source.rsplit('/').next().unwrap_or_default();
        if (self.frame.run.resources.wants_all()
            || self.frame.run.resources.is_wanted_provider(provider_type))
            && let Some(Answer::Value(body)) = self
                .frame
                .ask_in(scope.path.clone(), Subject::Declared(symbol.clone(), Part::Value))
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
                .earlier_providers
                .iter()
                .find(|earlier| identical_providers(earlier, &provider));
            self.survey.providers.push(earlier.cloned().unwrap_or_else(|| Arc::new(provider)));
        }
    }

    fn statement(&mut self, scope: &Scope, block: &Block) {
        let address =
            |name| endpoint(&scope.path, &block.body.attribute(name)?.value, &mut literal_key);
        match block.kind.text.as_str() {
            "moved" => self.survey.moves.extend(
                address("from").zip(address("to")).map(|(from, to)| Move {
                    header: block.header,
                    from,
                    to,
                }),
            ),
            "removed" => {
                let destroy = block
                    .body
                    .blocks_of("lifecycle")
                    .all(|lifecycle| flag(&lifecycle.body, "destroy") != Some(false));
                self.survey.removals.extend(address("from").map(|from| Removal { from, destroy }));
            }
            _ => {
                let imports = self.frame.within(scope.path.clone(), |frame| frame.imports(block));
                self.survey.imports.extend(imports);
            }
        }
    }
}

fn locked_versions(run: &mut Run<'_>) -> BTreeMap<SmolStr, String> {
    let path = run.root.join(".terraform.lock.hcl");
    let Ok(text) = run.files.configuration(&path) else { return BTreeMap::new() };
    let version = |block: &Arc<Block>| {
        Some((
            provider_source(&block.labels.first()?.text),
            literal(&block.body.attribute("version")?.value)?.into(),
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
fn distinct(mut problems: Vec<Problem>, sources: &Sources) -> Vec<Problem> {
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
