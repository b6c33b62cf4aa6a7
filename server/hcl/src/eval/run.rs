//! The state of one evaluation: its inputs, its budget and the module instances that it has entered.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Past;
use super::memo::{Memo, QueryId, Record};
use super::query::{Query, Subject};
use crate::address::{InstanceKey, ModulePath};
use crate::ast::Block;
use crate::evaluation::{Evaluation, Problem, ProblemKind, Provider};
use crate::files::{Files, relative};
use crate::host::{Host, Inputs, Resources, Unreadable};
use crate::limits::{MAX_INSTANCES, MAX_MODULE_DEPTH, MAX_MODULE_INSTANCES, MAX_NESTING, MAX_ROOT_STEPS, STEP};
use crate::module::calls::{Installed, local_folder};
use crate::module::{Declarations, Symbol};
use crate::sharing::Same;
use crate::sources::Sources;
use crate::span::Span;

pub(super) struct Run<'a> {
    pub root: &'a Path,
    pub inputs: &'a Inputs,
    pub resources: &'a dyn Resources,
    pub files: Files<'a>,
    pub sources: &'a mut Sources,
    /// The last evaluation's, until this one is finished.
    pub memo: Memo,
    /// `None` for a query that is being answered.
    pub answered: FxHashMap<Arc<Query>, Option<Arc<Record>>>,
    /// Where this is known, the other answers of the memo stand as they are.
    pub affected: Option<FxHashSet<QueryId>>,
    /// What has been asked from outside any query.
    pub tops: FxHashSet<Same<Query>>,
    pub earlier_providers: &'a [Arc<Provider>],
    pub problems: Vec<Problem>,
    pub nesting: usize,
    pub work: usize,
    /// The greatest height of the `tops`.
    pub height: usize,
    /// How many more instances may be listed.
    pub room: usize,
    earlier_modules: &'a FxHashMap<PathBuf, Arc<Declarations>>,
    modules: FxHashMap<PathBuf, Arc<Declarations>>,
    scopes: FxHashMap<Arc<ModulePath>, Result<Arc<Scope>, String>>,
    installed: Option<Installed>,
}

/// One instance of a module.
pub(super) struct Scope {
    pub path: Arc<ModulePath>,
    pub module: Arc<Declarations>,
    /// The calling instance and its `module` block.
    pub caller: Option<(Arc<Scope>, Arc<Block>)>,
    pub remote_call: Option<Span>,
}

impl Scope {
    /// This instance, then its callers.
    fn ancestry(&self) -> impl Iterator<Item = &Scope> {
        std::iter::successors(Some(self), |scope| scope.caller.as_ref().map(|(caller, _)| &**caller))
    }
}

impl<'a> Run<'a> {
    pub fn new(
        root: &'a Path,
        inputs: &'a Inputs,
        host: &'a dyn Host,
        resources: &'a dyn Resources,
        sources: &'a mut Sources,
        past: &'a Past,
    ) -> Run<'a> {
        Run {
            root,
            inputs,
            resources,
            files: Files::new(host),
            sources,
            memo: if past.root == root && past.inputs == *inputs { past.memo.clone() } else { Memo::default() },
            answered: FxHashMap::default(),
            affected: None,
            tops: FxHashSet::default(),
            earlier_providers: &past.providers,
            problems: Vec::new(),
            nesting: 0,
            work: 0,
            height: 0,
            room: MAX_INSTANCES,
            earlier_modules: &past.modules,
            modules: FxHashMap::default(),
            scopes: FxHashMap::default(),
            installed: None,
        }
    }

    pub fn finish(self, evaluation: &Evaluation) -> Past {
        let Run { root, inputs, mut memo, answered, tops, modules, files, .. } = self;
        memo.update(answered.into_values().flatten(), tops);
        Past {
            is_far_from_limits: memo.work + self.work <= MAX_ROOT_STEPS * STEP
                && self.height < MAX_NESTING
                && self.scopes.len() <= MAX_MODULE_INSTANCES,
            root: root.to_owned(),
            inputs: inputs.clone(),
            memo,
            modules,
            providers: evaluation.providers.clone(),
            seen: files.seen,
        }
    }

    pub fn inputs_read(&self) -> Vec<Arc<Query>> {
        self.answered.keys().filter(|query| matches!(query.subject, Subject::Input(_))).cloned().collect()
    }

    /// Since the last evaluation.
    pub fn edited_symbols<'m>(&self, module: &'m Arc<Declarations>) -> &'m [Symbol] {
        let is_same = self.earlier_modules.get(&module.folder).is_some_and(|earlier| Arc::ptr_eq(earlier, module));
        if is_same { &[] } else { &module.edited }
    }

    pub fn is_too_deep(&self) -> bool {
        self.nesting >= MAX_NESTING
    }

    pub fn block(&mut self, module: &Arc<ModulePath>, symbol: &Symbol) -> Option<Arc<Block>> {
        self.scope(module).ok()?.module.block(symbol).cloned()
    }

    /// The module instance at `path`, or why it cannot be read.
    pub fn scope(&mut self, path: &Arc<ModulePath>) -> Result<Arc<Scope>, String> {
        if let Some(scope) = self.scopes.get(path) {
            return scope.clone();
        }
        let scope = self.enter(path).map(Arc::new);
        self.scopes.insert(path.clone(), scope.clone());
        scope
    }

    fn enter(&mut self, path: &Arc<ModulePath>) -> Result<Scope, String> {
        let Some((last, above)) = path.0.split_last() else {
            let module = self.load(self.root).map_err(|why| format!("the folder cannot be read: {why}"))?;
            return Ok(Scope { path: path.clone(), module, caller: None, remote_call: None });
        };
        let caller = self.scope(&Arc::new(ModulePath(above.to_vec())))?;
        let call = caller.module.block(&Symbol::Call(last.name.clone())).ok_or("it is not declared")?.clone();
        if self.scopes.len() > MAX_MODULE_INSTANCES {
            return Err(self.refuse(&call, format!("there are more than {MAX_MODULE_INSTANCES} module instances")));
        }
        let module = self.called_module(&caller, &last.name, &call)?;
        let is_local = local_folder(&caller.module.folder, &call).is_some();
        let remote_call = caller.remote_call.or((!is_local).then_some(call.header));
        Ok(Scope { path: path.clone(), module, caller: Some((caller, call)), remote_call })
    }

    pub fn called_module(&mut self, caller: &Scope, name: &str, call: &Block) -> Result<Arc<Declarations>, String> {
        if caller.path.0.len() >= MAX_MODULE_DEPTH {
            return Err(self.refuse(call, format!("modules are nested more than {MAX_MODULE_DEPTH} deep")));
        }
        let local = local_folder(&caller.module.folder, call);
        if caller.ancestry().any(|scope| Some(&scope.module.folder) == local.as_ref()) {
            return Err(self.refuse(call, "the module calls itself".into()));
        }
        let why = match local.map(|folder| (self.load(&folder), folder)) {
            Some((Ok(module), _)) => return Ok(module),
            Some((Err(why), folder)) => format!("`{}` cannot be read: {why}", relative(self.root, &folder)),
            None => "it is not downloaded; run `terraform init`".into(),
        };
        // `init` follows symlinks, so it may also know a local folder that the path alone does not lead to.
        let (root, data_dir) = (self.root, self.inputs.data_dir.as_deref());
        let installed = self.installed.get_or_insert_with(|| Installed::read(root, data_dir, &mut self.files));
        let folder = installed.folder(&caller.path.child(name.into(), InstanceKey::None));
        folder.and_then(|folder| self.load(&folder).ok()).ok_or(why)
    }

    pub fn refuse(&mut self, call: &Block, why: String) -> String {
        let message = format!("this module is not checked: {why}");
        self.problems.push(Problem { kind: ProblemKind::Limit, span: call.header, message });
        why
    }

    fn load(&mut self, folder: &Path) -> Result<Arc<Declarations>, Unreadable> {
        if let Some(module) = self.modules.get(folder) {
            return Ok(module.clone());
        }
        let is_block = |resource_type: &str, path: &[&str]| self.resources.is_block(resource_type, path);
        let module =
            Declarations::load(folder, &mut self.files, self.sources, &is_block, self.earlier_modules.get(folder))?;
        self.problems.extend(module.problems.iter().cloned());
        self.modules.insert(folder.to_owned(), module.clone());
        Ok(module)
    }
}
