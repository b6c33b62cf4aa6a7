//! What one evaluation hands on to the next.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::memo::MemoTable;
use crate::evaluation::Provider;
use crate::files::FileReads;
use crate::host::Inputs;
use crate::module::Declarations;

/// Everything that an evaluation read and computed. It is opaque outside the evaluator.
#[derive(Default)]
pub struct EvalCache {
    pub(super) root: PathBuf,
    pub(super) inputs: Inputs,
    pub(super) memos: MemoTable,
    pub(super) modules: FxHashMap<PathBuf, Arc<Declarations>>,
    pub(super) providers: Vec<Arc<Provider>>,
    pub(super) file_reads: FileReads,
    /// Which query runs into a limit depends on the order of all the work. So near a limit, the
    /// next evaluation must validate every memo, and not only those that an edit affects.
    pub(super) is_far_from_limits: bool,
}

impl fmt::Debug for EvalCache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EvalCache").finish_non_exhaustive()
    }
}
