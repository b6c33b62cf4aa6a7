//! The state that all queries of one evaluation share.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::cache::EvalCache;
use super::memo::{Memo, MemoTable, QueryId, QueryTrace};
use super::module_tree::Budget;
use super::query::{Input, Query, QueryKind};
use super::standalone::Scope;
use crate::address::ModulePath;
use crate::ast::Block;
use crate::evaluation::{EvalError, Provider};
use crate::files::FileReader;
use crate::host::{Host, Inputs};
use crate::limits::{MAX_MODULE_INSTANCES, MAX_NESTING, MAX_ROOT_STEPS, STEP};
use crate::module::Declarations;
use crate::module::calls::InstalledModules;
use crate::resolver::ResourceResolver;
use crate::sources::Sources;

pub(super) struct Run<'a> {
    pub root: &'a Path,
    pub inputs: &'a Inputs,
    pub resources: &'a dyn ResourceResolver,
    pub files: FileReader<'a>,
    pub sources: &'a mut Sources,
    /// This is set if the expressions belong to no module.
    pub scope: Option<&'a dyn Scope>,
    /// These are the last evaluation's memos until this one finishes.
    pub memos: MemoTable,
    /// The memo is `None` while its query is being answered, which is how a cycle shows.
    pub answered: FxHashMap<Arc<Query>, Option<Arc<Memo>>>,
    /// The queries that changes may affect. If this is set, all other memos are used unvalidated.
    pub affected: Option<FxHashSet<QueryId>>,
    pub previous_providers: &'a [Arc<Provider>],
    pub errors: Vec<EvalError>,
    pub nesting: usize,
    pub work: usize,
    pub budget: Budget,
    pub previous_modules: &'a FxHashMap<PathBuf, Arc<Declarations>>,
    pub modules: FxHashMap<PathBuf, Arc<Declarations>>,
    pub module_instances: FxHashMap<Arc<ModulePath>, Result<Arc<ModuleInstance>, String>>,
    pub installed: Option<Arc<InstalledModules>>,
}

impl<'a> Run<'a> {
    pub fn new(
        root: &'a Path,
        inputs: &'a Inputs,
        host: &'a dyn Host,
        resources: &'a dyn ResourceResolver,
        sources: &'a mut Sources,
        cache: &'a EvalCache,
    ) -> Run<'a> {
        let has_same_inputs = cache.root == root && inputs.keeps_memos_of(&cache.inputs);
        Run {
            root,
            inputs,
            resources,
            files: FileReader::new(host, root, inputs.overlay.as_deref()),
            scope: None,
            sources,
            memos: if has_same_inputs { cache.memos.clone() } else { MemoTable::default() },
            answered: FxHashMap::default(),
            affected: None,
            previous_providers: &cache.providers,
            errors: Vec::new(),
            nesting: 0,
            work: 0,
            budget: Budget::FULL,
            previous_modules: &cache.modules,
            modules: FxHashMap::default(),
            module_instances: FxHashMap::default(),
            installed: None,
        }
    }

    /// Builds the cache for the next evaluation. `walk` is the trace of what was read outside any
    /// query.
    pub fn finish(self, providers: &[Arc<Provider>], walk: QueryTrace) -> EvalCache {
        let Run { root, inputs, mut memos, answered, modules, files, .. } = self;
        memos.update(
            answered.into_values().flatten(),
            walk.dependencies.into_iter().map(|dependency| dependency.query).collect(),
        );
        EvalCache {
            is_far_from_limits: memos.work + self.work <= MAX_ROOT_STEPS * STEP
                && walk.height < MAX_NESTING
                && memos.module_instances < MAX_MODULE_INSTANCES,
            root: root.to_owned(),
            inputs: inputs.clone(),
            memos,
            modules,
            providers: providers.to_vec(),
            file_reads: files.reads,
        }
    }

    pub fn inputs_read(&self) -> Vec<Arc<Query>> {
        self.answered
            .keys()
            .filter(|query| matches!(query.kind, QueryKind::Input(_)))
            .cloned()
            .collect()
    }

    pub fn is_too_deep(&self) -> bool {
        self.nesting >= MAX_NESTING
    }
}

/// One instance of a module.
pub(super) struct ModuleInstance {
    pub path: Arc<ModulePath>,
    pub declarations: Arc<Declarations>,
    /// The calling instance and its `module` block.
    pub caller: Option<(Arc<ModuleInstance>, Arc<Block>)>,
    /// The `source` of the call, or of the wrapper's unit, is not a local path.
    pub is_downloaded: bool,
    /// The inputs that were read to find the module's folder.
    pub inputs_read: Vec<Input>,
}

impl ModuleInstance {
    /// Returns this instance, then its callers up to the root.
    pub fn ancestry(&self) -> impl Iterator<Item = &ModuleInstance> {
        std::iter::successors(Some(self), |instance| {
            instance.caller.as_ref().map(|(caller, _)| &**caller)
        })
    }

    pub fn is_remote(&self) -> bool {
        self.ancestry().any(|instance| instance.is_downloaded)
    }
}
