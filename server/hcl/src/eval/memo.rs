//! The answers of the last evaluation and what each one read, so that a change leads straight to
//! those it may affect.

use std::hash::BuildHasher;
use std::sync::Arc;

use rpds::{HashTrieMapSync, RedBlackTreeSetSync};
use rustc_hash::{FxBuildHasher, FxHashSet};
use smol_str::SmolStr;

use super::query::{Answer, Query, Subject};
use crate::ast::Block;
use crate::evaluation::Problem;
use crate::module::Symbol;
use crate::sharing::Same;

/// Cheap to clone.
#[derive(Clone, Default)]
pub(super) struct Memo {
    records: HashTrieMapSync<Arc<Query>, Arc<Record>, FxBuildHasher>,
    readers: RedBlackTreeSetSync<(Source, QueryId)>,
    /// What the walk itself asked. A record is kept while one of these leads to it.
    tops: Vec<Same<Query>>,
    /// The records that [`Record::is_asked_every_time`].
    pub recurring: Vec<Arc<Record>>,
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
pub(super) enum Source {
    Answer(QueryId),
    /// A hash, since to mistake one for another costs only a second look.
    Block(u64),
}

pub(super) struct Record {
    pub query: Same<Query>,
    pub answer: Answer,
    /// Changes when the answer does.
    pub version: u64,
    pub footing: Footing,
    pub trace: Trace,
}

/// Where the symbols of a query were looked up.
#[derive(Default, PartialEq)]
pub(super) struct Footing {
    pub folder_hash: u64,
    /// Of [`Subject::Declared`].
    pub block: Option<Same<Block>>,
}

/// What working out an answer took.
#[derive(Default)]
pub(super) struct Trace {
    /// In the order in which they were asked, since an earlier answer decides whether a later one
    /// is needed.
    pub needs: Vec<Need>,
    pub problems: Vec<Problem>,
    pub work: usize,
    /// The deepest nesting below it, were none of its needs answered yet.
    pub height: usize,
    /// The answer depends on what else was under way.
    pub volatile: bool,
    /// Why the next plan may find another answer.
    pub assumption: Option<SmolStr>,
}

pub(super) struct Need {
    pub query: Same<Query>,
    pub version: u64,
    /// How deep in the asker's expressions.
    pub nesting: usize,
}

impl Memo {
    pub fn get(&self, query: &Query) -> Option<&Arc<Record>> {
        self.records.get(query)
    }

    /// The queries that read any of these, directly or not, and those that are among them.
    pub fn affected_by(&self, mut changed: Vec<Source>) -> FxHashSet<QueryId> {
        let mut affected = FxHashSet::default();
        while let Some(source) = changed.pop() {
            if !matches!(source, Source::Answer(id) if !affected.insert(id)) {
                changed.extend(self.readers_of(source).map(Source::Answer));
            }
        }
        affected
    }

    /// Takes in an evaluation's answers, and drops the records that nothing leads to any more.
    pub fn update(
        &mut self,
        answered: impl Iterator<Item = Arc<Record>>,
        tops: FxHashSet<Same<Query>>,
    ) {
        let mut unread = std::mem::replace(&mut self.tops, tops.iter().cloned().collect());
        self.recurring.clear();
        for record in answered {
            self.recurring.extend(record.is_asked_every_time().then(|| record.clone()));
            if !self.get(&record.query).is_some_and(|known| Arc::ptr_eq(known, &record)) {
                self.replace(record, &mut unread);
            }
        }
        while let Some(query) = unread.pop() {
            let is_read = tops.contains(&query)
                || self.readers_of(Source::Answer(query.id())).next().is_some();
            if let Some(record) = self.get(&query).filter(|_| !is_read).cloned() {
                self.unlink(&record, &mut unread);
                self.records.remove_mut(&query.0);
                self.work -= record.trace.work;
                self.module_instances -= usize::from(query.subject == Subject::Exterior);
            }
        }
        self.recurring.retain(|record| self.records.contains_key(&record.query.0));
    }

    fn replace(&mut self, record: Arc<Record>, unread: &mut Vec<Same<Query>>) {
        let before = self.get(&record.query).cloned();
        self.work =
            self.work + record.trace.work - before.as_ref().map_or(0, |before| before.trace.work);
        self.module_instances +=
            usize::from(before.is_none() && record.query.subject == Subject::Exterior);
        if !before.as_ref().is_some_and(|before| before.reads_the_same_as(&record)) {
            before.inspect(|before| self.unlink(before, unread));
            record
                .sources()
                .for_each(|source| self.readers.insert_mut((source, record.query.id())));
        }
        self.records.insert_mut(record.query.0.clone(), record);
    }

    fn unlink(&mut self, record: &Record, unread: &mut Vec<Same<Query>>) {
        record
            .sources()
            .for_each(|source| _ = self.readers.remove_mut(&(source, record.query.id())));
        unread.extend(record.needed().cloned());
    }

    fn readers_of(&self, source: Source) -> impl Iterator<Item = QueryId> {
        self.readers
            .range((source, QueryId::MIN)..=(source, QueryId::MAX))
            .map(|(_, reader)| *reader)
    }
}

impl Source {
    pub fn block(folder_hash: u64, symbol: &Symbol) -> Source {
        Source::Block(FxBuildHasher.hash_one((folder_hash, symbol)))
    }
}

impl Record {
    /// Its answer may change though nothing that it read has, or it has problems to report.
    fn is_asked_every_time(&self) -> bool {
        matches!(self.query.subject, Subject::Input(_))
            || self.trace.volatile
            || !self.trace.problems.is_empty()
    }

    /// `other` answers the same query.
    fn reads_the_same_as(&self, other: &Record) -> bool {
        self.footing.folder_hash == other.footing.folder_hash && self.needed().eq(other.needed())
    }

    fn needed(&self) -> impl Iterator<Item = &Same<Query>> {
        self.trace.needs.iter().map(|need| &need.query)
    }

    fn sources(&self) -> impl Iterator<Item = Source> {
        let blocks = self
            .query
            .subject
            .symbols()
            .iter()
            .map(|symbol| Source::block(self.footing.folder_hash, symbol));
        blocks.chain(self.needed().map(|query| Source::Answer(query.id())))
    }
}
