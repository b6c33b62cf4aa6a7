//! Answers each query once an evaluation, and takes over the last evaluation's answer if all that it read is unchanged.

use std::path::PathBuf;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::expansion::Expansion;
use super::frame::Frame;
use super::identical::identical;
use super::providers::Placement;
use super::run::Run;
use crate::address::{InstanceKey, ModulePath};
use crate::ast::Block;
use crate::evaluation::{Instance, Problem};
use crate::host::{FolderEntry, Unreadable};
use crate::limits::{MAX_ROOT_STEPS, STEP};
use crate::module::variable_files::VariableFiles;
use crate::module::{ProviderName, Symbol};
use crate::value::Value;

#[derive(Default)]
pub(super) struct Memo {
    /// `None` while the query is being answered.
    records: FxHashMap<Arc<Query>, Option<Arc<Record>>>,
    last_version: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Query {
    pub module: Arc<ModulePath>,
    pub subject: Subject,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Subject {
    /// Depends on the block that declares the symbol, and on the queries that it asks.
    Declared(Symbol, Part),
    // The rest look outside the memo. They are cheap, and are answered anew in every evaluation.
    /// All of the module's outputs, or one, as an object.
    Outputs(Option<SmolStr>),
    Placement(ProviderName),
    VariableFiles,
    File(PathBuf),
    Folder(PathBuf),
    ResourcesRevision,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Part {
    /// What a reference gives. Of a provider, its body.
    Value,
    /// What a reference to a module call gives, with all outputs but one left out.
    Output(SmolStr),
    /// Of a variable: a value in the shape of its type, with a string wherever the type has one.
    Strings,
    Expansion,
    Instance(InstanceKey),
    /// What an instance of a module call passes for a variable.
    Argument(InstanceKey, SmolStr),
}

#[derive(Clone)]
pub(super) enum Answer {
    Absent,
    Value(Value),
    Expansion(Arc<Expansion>),
    Instance(Arc<Instance>),
    Placement(Arc<Placement>),
    VariableFiles(Arc<VariableFiles>),
    File(Result<Arc<[u8]>, Unreadable>),
    Folder(Result<Arc<[FolderEntry]>, Unreadable>),
    Revision(u64),
}

pub(super) struct Record {
    pub query: Arc<Query>,
    pub answer: Answer,
    /// Changes when the answer does.
    pub version: u64,
    block: Option<Arc<Block>>,
    trace: Trace,
}

/// What working out an answer took.
#[derive(Default)]
pub(super) struct Trace {
    /// In the order in which they were asked, since an earlier answer decides whether a later one is needed.
    pub needs: Vec<Need>,
    pub problems: Vec<Problem>,
    pub work: usize,
    /// The answer depends on more than its needs: on the host, or on what else was under way.
    pub volatile: bool,
}

pub(super) struct Need {
    pub query: Arc<Query>,
    pub version: u64,
    /// How deep in the asker's expressions.
    pub nesting: usize,
}

/// The nesting that one reference counts for.
const QUERY_NESTING: usize = 2;

impl Memo {
    /// An empty memo whose versions differ from all of this one's.
    pub fn successor(&self) -> Memo {
        let records = FxHashMap::with_capacity_and_hasher(self.records.len(), Default::default());
        Memo { records, last_version: self.last_version }
    }
}

impl Run<'_> {
    /// `None` if the query depends on itself.
    pub fn ask(&mut self, query: &Query) -> Option<Arc<Record>> {
        if let Some(record) = self.memo.records.get(query) {
            return record.clone();
        }
        let before = self.earlier_memo.and_then(|memo| memo.records.get(query)?.as_ref());
        let query = before.map_or_else(|| Arc::new(query.clone()), |record| record.query.clone());
        self.memo.records.insert(query.clone(), None);
        let block = match &query.subject {
            Subject::Declared(symbol, _) => self.block(&query.module, symbol),
            _ => None,
        };
        self.nesting += QUERY_NESTING;
        let record = match before {
            Some(record) if self.still_holds(record, block.as_ref()) => {
                self.work += record.trace.work;
                record.clone()
            }
            _ => self.work_out(query.clone(), block, before.map(Arc::as_ref)),
        };
        self.nesting -= QUERY_NESTING;
        self.problems.extend(record.trace.problems.iter().cloned());
        self.memo.records.insert(query, Some(record.clone()));
        Some(record)
    }

    /// Asks what a fresh evaluation would ask, in its order and at its depth, so that cycles and limits fall alike.
    fn still_holds(&mut self, record: &Record, block: Option<&Arc<Block>>) -> bool {
        !record.trace.volatile
            && record.block.as_ref().map(Arc::as_ptr) == block.map(Arc::as_ptr)
            && record.trace.needs.iter().all(|need| self.is_unchanged(need))
            && self.work + record.trace.work <= MAX_ROOT_STEPS * STEP
    }

    fn is_unchanged(&mut self, need: &Need) -> bool {
        self.nesting += need.nesting;
        let now = if self.is_too_deep() { None } else { self.ask(&need.query) };
        self.nesting -= need.nesting;
        now.is_some_and(|record| record.version == need.version)
    }

    fn work_out(&mut self, query: Arc<Query>, block: Option<Arc<Block>>, before: Option<&Record>) -> Arc<Record> {
        let mut frame = Frame::new(self, query.module.clone());
        let answer = frame.answer(&query.subject, block.as_ref());
        let mut trace = frame.finish();
        trace.volatile |= !matches!(query.subject, Subject::Declared(..));
        let (answer, version) = match before {
            Some(before) if identical(&before.answer, &answer) => (before.answer.clone(), before.version),
            _ => {
                self.memo.last_version += 1;
                (answer, self.memo.last_version)
            }
        };
        Arc::new(Record { query, answer, version, block, trace })
    }
}
