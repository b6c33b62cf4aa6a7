//! The answers of the last evaluation and what each one read, so that a change leads straight to
//! those it may affect.

use std::hash::BuildHasher;
use std::sync::Arc;

use rpds::{HashTrieMapSync, RedBlackTreeSetSync};
use rustc_hash::{FxBuildHasher, FxHashSet};
use smol_str::SmolStr;

use super::query::{Answer, Query, QueryKind};
use crate::ast::Block;
use crate::evaluation::EvalError;
use crate::sharing::ByAddress;
use crate::symbol::Symbol;

/// Cheap to clone.
#[derive(Clone, Default)]
pub(super) struct MemoTable {
    by_query: HashTrieMapSync<Arc<Query>, Arc<Memo>, FxBuildHasher>,
    readers: RedBlackTreeSetSync<(Upstream, QueryId)>,
    /// What the walk itself asked. A record is kept while one of these leads to it.
    roots: Vec<ByAddress<Query>>,
    /// The records that [`Record::is_asked_every_time`].
    pub recurring: Vec<Arc<Memo>>,
    /// Of all records together.
    pub work: usize,
    /// How many called module instances the records have looked into.
    pub module_instances: usize,
    pub last_version: u64,
}

/// [`Same::id`] of a record's query, which lasts through all versions of the record.
pub(super) type QueryId = usize;

/// Something that is read.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Upstream {
    Answer(QueryId),
    /// A hash, since to mistake one for another costs only a second look.
    Block(u64),
}

pub(super) struct Memo {
    pub query: ByAddress<Query>,
    pub answer: Answer,
    /// Changes when the answer does.
    pub version: u64,
    pub definition: DefinitionKey,
    pub trace: QueryTrace,
}

/// Where the symbols of a query were looked up.
#[derive(Default, PartialEq)]
pub(super) struct DefinitionKey {
    pub folder_hash: u64,
    /// Of [`Subject::Declared`].
    pub block: Option<ByAddress<Block>>,
}

/// What working out an answer took.
#[derive(Default)]
pub(super) struct QueryTrace {
    /// In the order in which they were asked, since an earlier answer decides whether a later one
    /// is needed.
    pub dependencies: Vec<Dependency>,
    pub errors: Vec<EvalError>,
    pub work: usize,
    /// The deepest nesting below it, were none of its needs answered yet.
    pub height: usize,
    /// The answer depends on what else was under way.
    pub is_volatile: bool,
    /// Why the next plan may find another answer.
    pub assumption: Option<SmolStr>,
}

pub(super) struct Dependency {
    pub query: ByAddress<Query>,
    pub version: u64,
    /// How deep in the asker's expressions.
    pub nesting: usize,
}

impl MemoTable {
    pub fn get(&self, query: &Query) -> Option<&Arc<Memo>> {
        self.by_query.get(query)
    }

    /// The queries that read any of these, directly or not, and those that are among them.
    pub fn affected_by(&self, mut changed: Vec<Upstream>) -> FxHashSet<QueryId> {
        let mut affected = FxHashSet::default();
        while let Some(source) = changed.pop() {
            if !matches!(source, Upstream::Answer(id) if !affected.insert(id)) {
                changed.extend(self.readers_of(source).map(Upstream::Answer));
            }
        }
        affected
    }

    /// Takes in an evaluation's answers, and drops the records that nothing leads to any more.
    pub fn update(
        &mut self,
        answered: impl Iterator<Item = Arc<Memo>>,
        tops: FxHashSet<ByAddress<Query>>,
    ) {
        let mut unread = std::mem::replace(&mut self.roots, tops.iter().cloned().collect());
        self.recurring.clear();
        for record in answered {
            self.recurring.extend(record.is_recurring().then(|| record.clone()));
            if !self.get(&record.query).is_some_and(|known| Arc::ptr_eq(known, &record)) {
                self.replace(record, &mut unread);
            }
        }
        while let Some(query) = unread.pop() {
            let is_read = tops.contains(&query)
                || self.readers_of(Upstream::Answer(query.id())).next().is_some();
            if let Some(record) = self.get(&query).filter(|_| !is_read).cloned() {
                self.unlink(&record, &mut unread);
                self.by_query.remove_mut(&query.0);
                self.work -= record.trace.work;
                self.module_instances -= usize::from(query.kind == QueryKind::Interface);
            }
        }
        self.recurring.retain(|record| self.by_query.contains_key(&record.query.0));
    }

    fn replace(&mut self, record: Arc<Memo>, unread: &mut Vec<ByAddress<Query>>) {
        let before = self.get(&record.query).cloned();
        self.work =
            self.work + record.trace.work - before.as_ref().map_or(0, |before| before.trace.work);
        self.module_instances +=
            usize::from(before.is_none() && record.query.kind == QueryKind::Interface);
        if !before.as_ref().is_some_and(|before| before.reads_the_same_as(&record)) {
            before.inspect(|before| self.unlink(before, unread));
            record
                .upstreams()
                .for_each(|source| self.readers.insert_mut((source, record.query.id())));
        }
        self.by_query.insert_mut(record.query.0.clone(), record);
    }

    fn unlink(&mut self, record: &Memo, unread: &mut Vec<ByAddress<Query>>) {
        record
            .upstreams()
            .for_each(|source| _ = self.readers.remove_mut(&(source, record.query.id())));
        unread.extend(record.dependency_queries().cloned());
    }

    fn readers_of(&self, source: Upstream) -> impl Iterator<Item = QueryId> {
        self.readers
            .range((source, QueryId::MIN)..=(source, QueryId::MAX))
            .map(|(_, reader)| *reader)
    }
}

impl Upstream {
    pub fn block(folder_hash: u64, symbol: &Symbol) -> Upstream {
        Upstream::Block(FxBuildHasher.hash_one((folder_hash, symbol)))
    }
}

impl Memo {
    /// Its answer may change though nothing that it read has, or it has problems to report.
    fn is_recurring(&self) -> bool {
        matches!(self.query.kind, QueryKind::Input(_))
            || self.trace.is_volatile
            || !self.trace.errors.is_empty()
    }

    /// `other` answers the same query.
    fn reads_the_same_as(&self, other: &Memo) -> bool {
        self.definition.folder_hash == other.definition.folder_hash
            && self.dependency_queries().eq(other.dependency_queries())
    }

    fn dependency_queries(&self) -> impl Iterator<Item = &ByAddress<Query>> {
        self.trace.dependencies.iter().map(|need| &need.query)
    }

    fn upstreams(&self) -> impl Iterator<Item = Upstream> {
        let blocks = self
            .query
            .kind
            .symbols()
            .iter()
            .map(|symbol| Upstream::block(self.definition.folder_hash, symbol));
        blocks.chain(self.dependency_queries().map(|query| Upstream::Answer(query.id())))
    }
}
