//! The state of one evaluation: its inputs, its budget and the module instances that it has
//! entered.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Past;
use super::memo::{Memo, QueryId, Record, Trace};
use super::query::{Query, Subject};
use super::scopes::Scope;
use super::survey::Room;
use crate::address::ModulePath;
use crate::evaluation::{Evaluation, Problem, Provider};
use crate::files::Files;
use crate::host::{Host, Inputs, Resources};
use crate::limits::{MAX_MODULE_INSTANCES, MAX_NESTING, MAX_ROOT_STEPS, STEP};
use crate::module::Declarations;
use crate::module::calls::Installed;
use crate::sources::Sources;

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
    pub earlier_providers: &'a [Arc<Provider>],
    pub problems: Vec<Problem>,
    pub nesting: usize,
    pub work: usize,
    pub room: Room,
    pub earlier_modules: &'a FxHashMap<PathBuf, Arc<Declarations>>,
    pub modules: FxHashMap<PathBuf, Arc<Declarations>>,
    pub scopes: FxHashMap<Arc<ModulePath>, Result<Arc<Scope>, String>>,
    pub installed: Option<Arc<Installed>>,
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
            memo: if past.root == root && past.inputs == *inputs {
                past.memo.clone()
            } else {
                Memo::default()
            },
            answered: FxHashMap::default(),
            affected: None,
            earlier_providers: &past.providers,
            problems: Vec::new(),
            nesting: 0,
            work: 0,
            room: Room::WHOLE,
            earlier_modules: &past.modules,
            modules: FxHashMap::default(),
            scopes: FxHashMap::default(),
            installed: None,
        }
    }

    /// `walk` is what was read from outside any query.
    pub fn finish(self, evaluation: &Evaluation, walk: Trace) -> Past {
        let Run { root, inputs, mut memo, answered, modules, files, .. } = self;
        memo.update(
            answered.into_values().flatten(),
            walk.needs.into_iter().map(|need| need.query).collect(),
        );
        Past {
            is_far_from_limits: memo.work + self.work <= MAX_ROOT_STEPS * STEP
                && walk.height < MAX_NESTING
                && memo.module_instances < MAX_MODULE_INSTANCES,
            root: root.to_owned(),
            inputs: inputs.clone(),
            memo,
            modules,
            providers: evaluation.providers.clone(),
            seen: files.seen,
        }
    }

    pub fn inputs_read(&self) -> Vec<Arc<Query>> {
        self.answered
            .keys()
            .filter(|query| matches!(query.subject, Subject::Input(_)))
            .cloned()
            .collect()
    }

    pub fn is_too_deep(&self) -> bool {
        self.nesting >= MAX_NESTING
    }
}
