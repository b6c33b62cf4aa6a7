//! Stores the answers of the last evaluation and what each one read, so that a change leads
//! straight to the answers that it may affect.

use std::hash::BuildHasher;
use std::sync::Arc;

use imbl::OrdSet;
use rustc_hash::{FxBuildHasher, FxHashSet};
use smol_str::SmolStr;

use super::query::{Answer, Query, QueryKind};
use crate::ast::Block;
use crate::evaluation::EvalError;
use crate::sharing::{ByAddress, PersistentMap};
use crate::symbol::Symbol;

/// All memos of one root module. A clone is cheap.
#[derive(Clone, Default)]
pub(super) struct MemoTable {
    by_query: PersistentMap<Arc<Query>, Arc<Memo>>,
    /// Pairs of something that was read and a query that read it.
    readers: OrdSet<(Upstream, QueryId)>,
    /// The queries that the walk itself asked. A memo is kept while one of them leads to it.
    roots: Vec<ByAddress<Query>>,
    /// The memos that every evaluation must look at again. See [`Memo::is_recurring`].
    pub recurring: Vec<Arc<Memo>>,
    /// The sum of the work of all memos.
    pub work: usize,
    /// The number of called module instances that have a memo.
    pub module_instances: usize,
    pub last_version: u64,
}

/// The [`ByAddress::id`] of a memo's query. It stays the same when the memo is replaced.
pub(super) type QueryId = usize;

/// Something that a query reads.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Upstream {
    Answer(QueryId),
    /// The hash of a folder and a symbol. A collision only costs a needless validation.
    Block(u64),
}

/// The stored answer to one query.
pub(super) struct Memo {
    pub query: ByAddress<Query>,
    pub answer: Answer,
    /// The version changes whenever the answer does, and is unique among all memos.
    pub version: u64,
    pub definition: DefinitionKey,
    pub trace: QueryTrace,
}

/// Identifies the definitions that a query was answered from.
#[derive(Default, PartialEq)]
pub(super) struct DefinitionKey {
    pub folder_hash: u64,
    /// The block of a [`QueryKind::Declared`].
    pub block: Option<ByAddress<Block>>,
}

/// What a query read and did while it was answered.
#[derive(Default)]
pub(super) struct QueryTrace {
    /// They are kept in the order of asking, since one answer decides whether the next is needed.
    pub dependencies: Vec<Dependency>,
    pub errors: Vec<EvalError>,
    pub work: usize,
    /// The deepest nesting that the query would reach if none of its dependencies had a memo.
    pub height: usize,
    /// The answer depends on a cycle or a limit, and so on which other queries were under way.
    pub is_volatile: bool,
    /// Why the next plan may find another answer.
    pub assumption: Option<SmolStr>,
}

pub(super) struct Dependency {
    pub query: ByAddress<Query>,
    pub version: u64,
    /// How deep in the dependent query's expressions it was asked.
    pub nesting: usize,
}

impl MemoTable {
    pub fn get(&self, query: &Query) -> Option<&Arc<Memo>> {
        self.by_query.get(query)
    }

    /// Returns the queries among `changed`, and those that read any of it, directly or not.
    pub fn affected_by(&self, mut changed: Vec<Upstream>) -> FxHashSet<QueryId> {
        let mut affected = FxHashSet::default();
        while let Some(upstream) = changed.pop() {
            let is_new = match upstream {
                Upstream::Answer(id) => affected.insert(id),
                Upstream::Block(_) => true,
            };
            if is_new {
                changed.extend(self.readers_of(upstream).map(Upstream::Answer));
            }
        }
        affected
    }

    /// Stores an evaluation's answers, and drops the memos that `roots` no longer lead to.
    pub fn update(
        &mut self,
        answered: impl Iterator<Item = Arc<Memo>>,
        roots: FxHashSet<ByAddress<Query>>,
    ) {
        let mut maybe_unused = std::mem::replace(&mut self.roots, roots.iter().cloned().collect());
        self.recurring.clear();
        for memo in answered {
            if memo.is_recurring() {
                self.recurring.push(memo.clone());
            }
            self.insert(&memo, &mut maybe_unused);
        }

        while let Some(query) = maybe_unused.pop() {
            let is_used = roots.contains(&query)
                || self.readers_of(Upstream::Answer(query.id())).next().is_some();
            if !is_used {
                self.remove(&query, &mut maybe_unused);
            }
        }
        self.recurring.retain(|memo| self.by_query.contains_key(&memo.query.0));
    }

    fn insert(&mut self, memo: &Arc<Memo>, maybe_unused: &mut Vec<ByAddress<Query>>) {
        self.work += memo.trace.work;
        match self.by_query.insert(memo.query.0.clone(), memo.clone()) {
            Some(old) => {
                self.work -= old.trace.work;
                if !old.has_same_upstreams(memo) {
                    self.unlink(&old, maybe_unused);
                    self.link(memo);
                }
            }
            None => {
                if memo.query.kind == QueryKind::Interface {
                    self.module_instances += 1;
                }
                self.link(memo);
            }
        }
    }

    fn remove(&mut self, query: &Query, maybe_unused: &mut Vec<ByAddress<Query>>) {
        let Some(memo) = self.by_query.remove(query) else { return };
        self.unlink(&memo, maybe_unused);
        self.work -= memo.trace.work;
        if query.kind == QueryKind::Interface {
            self.module_instances -= 1;
        }
    }

    fn link(&mut self, memo: &Memo) {
        for upstream in memo.upstreams() {
            self.readers.insert((upstream, memo.query.id()));
        }
    }

    /// Removes the memo from the readers. Its dependencies may then have no reader left.
    fn unlink(&mut self, memo: &Memo, maybe_unused: &mut Vec<ByAddress<Query>>) {
        for upstream in memo.upstreams() {
            self.readers.remove(&(upstream, memo.query.id()));
        }
        maybe_unused.extend(memo.dependency_queries().cloned());
    }

    fn readers_of(&self, upstream: Upstream) -> impl Iterator<Item = QueryId> {
        self.readers
            .range((upstream, QueryId::MIN)..=(upstream, QueryId::MAX))
            .map(|(_, reader)| *reader)
    }
}

impl Upstream {
    pub fn block(folder_hash: u64, symbol: &Symbol) -> Upstream {
        Upstream::Block(FxBuildHasher.hash_one((folder_hash, symbol)))
    }
}

impl Memo {
    /// Whether the answer may change although no dependency has, or has errors to report again.
    fn is_recurring(&self) -> bool {
        matches!(self.query.kind, QueryKind::Input(_))
            || self.trace.is_volatile
            || !self.trace.errors.is_empty()
    }

    /// `other` must answer the same query.
    fn has_same_upstreams(&self, other: &Memo) -> bool {
        self.definition.folder_hash == other.definition.folder_hash
            && self.dependency_queries().eq(other.dependency_queries())
    }

    fn dependency_queries(&self) -> impl Iterator<Item = &ByAddress<Query>> {
        self.trace.dependencies.iter().map(|dependency| &dependency.query)
    }

    fn upstreams(&self) -> impl Iterator<Item = Upstream> {
        let symbols = self.query.kind.symbols().iter();
        let blocks = symbols.map(|symbol| Upstream::block(self.definition.folder_hash, symbol));
        blocks.chain(self.dependency_queries().map(|query| Upstream::Answer(query.id())))
    }
}
