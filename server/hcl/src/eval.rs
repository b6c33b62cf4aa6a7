//! Evaluates a root module on demand, and again after an edit at the cost of what the edit touches.
//!
//! Each local, variable, output, instance and batch of blocks is a [`query::Query`], answered in a
//! [`frame::Frame`] that notes what it reads. [`walk`] asks for the wanted instances; all else is
//! evaluated only if they need it. After an edit the [`memo::Memo`] leads from what has changed to
//! the answers that read it, and to no others.

mod body;
mod calls;
mod changes;
mod collections;
mod declarations;
mod expansion;
mod expression;
mod frame;
mod identical;
mod memo;
mod module_instances;
mod module_tree;
mod operators;
mod planned_changes;
mod providers;
mod query;
mod references;
mod resolve;
mod resource_batch;
mod run;
mod template;
mod triggers;
mod variables;
mod walk;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use self::frame::Frame;
use self::memo::MemoTable;
use self::query::{Answer, Aspect, Input, Query, QueryKind};
use self::run::Run;
use crate::address::{Address, ModulePath};
use crate::ast::Expr;
use crate::evaluation::{Evaluation, Instance, Provider};
use crate::files::FileReads;
use crate::host::{Host, Inputs, ResourceResolver};
use crate::module::{Declarations, Symbol};
use crate::sources::Sources;
use crate::value::Value;

/// Keep one for each root module. A clone is cheap, and shares what has been worked out so far.
#[derive(Clone, Default)]
pub struct Evaluator {
    sources: Sources,
    cache: EvalCache,
}

/// What an evaluation read and worked out.
#[derive(Clone, Default)]
pub struct EvalCache(Arc<CacheContents>);

#[derive(Default)]
struct CacheContents {
    root: PathBuf,
    inputs: Inputs,
    memos: MemoTable,
    modules: FxHashMap<PathBuf, Arc<Declarations>>,
    providers: Vec<Arc<Provider>>,
    file_reads: FileReads,
    /// Where a limit falls depends on the order of all the work, so near one every answer must be
    /// confirmed.
    is_far_from_limits: bool,
}

impl Evaluator {
    /// `root` is absolute. The calling thread needs a stack of [`crate::STACK_SIZE`].
    pub fn evaluate(
        &mut self,
        root: &Path,
        inputs: &Inputs,
        host: &dyn Host,
        resources: &dyn ResourceResolver,
    ) -> Evaluation {
        let mut may_skip = self.cache.0.is_far_from_limits;
        loop {
            let mut run = Run::new(root, inputs, host, resources, &mut self.sources, &self.cache.0);
            run.affected = may_skip.then(|| run.find_affected()).flatten();
            let (evaluation, trace) = walk::evaluate(&mut run);
            let inputs_read = run.inputs_read();
            let past = run.finish(&evaluation, trace);
            // An input that has fallen out of use must not count among the files read.
            let is_exact = past.is_far_from_limits
                && inputs_read.iter().all(|input| past.memos.get(input).is_some());
            self.sources.retain(|path| past.file_reads.has_read(path));
            self.cache = EvalCache(Arc::new(past));
            if is_exact || !std::mem::take(&mut may_skip) {
                return Evaluation {
                    sources: self.sources.clone(),
                    cache: self.cache.clone(),
                    ..evaluation
                };
            }
        }
    }
}

impl Evaluation {
    /// The value of `expr` in a module instance. `instance` gives `count` and `each` their values.
    /// Does no I/O.
    pub fn value_of(
        &self,
        module: &ModulePath,
        instance: Option<&Address>,
        expr: &Expr,
        resources: &dyn ResourceResolver,
    ) -> Value {
        let past = &self.cache.0;
        let mut sources = self.sources.clone();
        let mut run =
            Run::new(&past.root, &past.inputs, &past.file_reads, resources, &mut sources, past);
        let mut frame = Frame::new(&mut run, Arc::new(module.clone()));
        if let Some(Address { mode, resource_type, name, key, .. }) = instance {
            frame
                .enter_instance(&Symbol::Resource(*mode, resource_type.clone(), name.clone()), key);
        }
        frame.eval(expr)
    }

    pub fn inputs(&self) -> &Inputs {
        &self.cache.0.inputs
    }

    /// Those of the root module, in no particular order. `None` if a syntax error may hide some.
    pub fn variable_names(&self) -> Option<impl Iterator<Item = &str>> {
        let root =
            self.cache.0.modules.get(&self.root).filter(|module| !module.has_syntax_errors())?;
        Some(root.variable_names())
    }

    /// The instances for which the result depends on [`Resources::revision_of`], in no particular
    /// order.
    pub fn instances_to_refresh(&self) -> impl Iterator<Item = &Instance> {
        let memo = &self.cache.0.memos;
        memo.recurring.iter().filter_map(|record| {
            let QueryKind::Input(Input::InstanceRevision(address)) = &record.query.kind else {
                return None;
            };
            let Address { module, mode, resource_type, name, key } = address.clone();
            let subject = QueryKind::Declared(
                Symbol::Resource(mode, resource_type, name),
                Aspect::Instance(key),
            );
            match &memo.get(&Query { module: Arc::new(module), kind: subject })?.answer {
                Answer::Instance(instance) => Some(instance.as_ref()),
                _ => None,
            }
        })
    }

    /// The files that the result depends on, missing ones included.
    pub fn paths_read(&self) -> impl Iterator<Item = &Path> {
        self.cache.0.file_reads.paths()
    }
}

impl fmt::Debug for EvalCache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recollection").finish_non_exhaustive()
    }
}
