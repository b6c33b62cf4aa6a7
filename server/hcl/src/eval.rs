//! Evaluates a root module on demand, and again after an edit at the cost of what the edit touches.
//!
//! Each local, variable, output, instance and batch of blocks is a [`query::Query`]. It is answered
//! in a [`frame::Frame`], which records what it reads. [`walk`] asks for the instances that the
//! caller selects, and everything else is evaluated only if they need it. After an edit, the
//! [`memo::MemoTable`] leads from what has changed to the answers that read it.

mod answers;
mod body;
mod cache;
mod calls;
mod changes;
mod collections;
mod dependencies;
mod expansion;
mod expression;
mod frame;
mod identical;
mod instance_set;
mod literal;
mod memo;
mod module_instances;
mod module_sources;
mod module_tree;
mod operators;
mod pending_changes;
mod providers;
mod query;
mod references;
mod resource_batch;
mod result;
mod run;
mod scenario;
mod standalone;
mod statements;
mod template;
mod triggers;
mod validation;
mod variables;
mod walk;
mod wrapper_inputs;

use std::path::Path;
use std::sync::Arc;

use self::cache::EvalCache;
use self::frame::Frame;
pub(crate) use self::module_sources::computed_folders;
pub use self::result::Evaluation;
use self::run::Run;
pub use self::scenario::Scenario;
use self::standalone::NoResources;
pub use self::standalone::{ExpressionEvaluator, Scope};
use crate::evaluation::Backend;
use crate::host::{Host, Inputs};
use crate::resolver::ResourceResolver;
use crate::sources::Sources;

/// Evaluates one root module again and again. A clone is cheap, and shares all earlier results.
#[derive(Clone, Default)]
pub struct Evaluator {
    sources: Sources,
    cache: Arc<EvalCache>,
}

impl Evaluator {
    /// Makes an evaluator that does not parse again what `sources` has parsed.
    pub fn reusing(sources: &Sources) -> Evaluator {
        Evaluator { sources: Sources::reusing(sources), ..Evaluator::default() }
    }

    /// `root` must be absolute, and the calling thread needs a stack of [`crate::STACK_SIZE`].
    pub fn evaluate(
        &mut self,
        root: &Path,
        inputs: &Inputs,
        host: &dyn Host,
        resources: &dyn ResourceResolver,
    ) -> Evaluation {
        self.sources.set_overlay(inputs.overlay.clone());

        // No memo records what a computed source depends on.
        if self.cache.modules.values().any(|module| module.has_computed_source()) {
            self.cache = Arc::default();
        }

        // The first pass trusts the memos that no edit affects. If that may have given another
        // result than a fresh evaluation would, a second pass validates them all.
        let mut trusts_memos = self.cache.is_far_from_limits;
        loop {
            let mut run = Run::new(root, inputs, host, resources, &mut self.sources, &self.cache);
            if trusts_memos {
                run.affected = run.find_affected();
            }
            let (evaluation, trace) = walk::evaluate(&mut run);
            let inputs_read = run.inputs_read();
            let cache = run.finish(&evaluation.providers, trace);

            // An input that is no longer used must not count among the files read.
            let is_exact = cache.is_far_from_limits
                && inputs_read.iter().all(|input| cache.memos.get(input).is_some());
            self.sources.retain(|path| cache.file_reads.has_read(path));
            self.cache = Arc::new(cache);

            if is_exact || !trusts_memos {
                self.sources.stop_reusing();
                return Evaluation {
                    sources: self.sources.clone(),
                    cache: self.cache.clone(),
                    ..evaluation
                };
            }
            trusts_memos = false;
        }
    }
}

/// Finds a root module's backend, and evaluates nothing else.
pub fn declared_backend(root: &Path, inputs: &Inputs, host: &dyn Host) -> Option<Backend> {
    let mut sources = Sources::default();
    let cache = EvalCache::default();
    let mut run = Run::new(root, inputs, host, &NoResources, &mut sources, &cache);
    let module = run.load(root).ok()?;
    walk::backend(&mut Frame::new(&mut run, Arc::default()), &module)
}
