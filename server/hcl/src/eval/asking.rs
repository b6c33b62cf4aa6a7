//! Answers each query once an evaluation, and takes over the last evaluation's answer if all that it read is unchanged.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::frame::Frame;
use super::identical::identical;
use super::memo::{Need, QueryId, Record, Source};
use super::query::{Answer, Query, Subject};
use super::run::Run;
use crate::ast::Block;
use crate::limits::{MAX_ROOT_STEPS, STEP};
use crate::sharing::Same;

/// The nesting that one reference counts for.
const QUERY_NESTING: usize = 2;

impl Run<'_> {
    /// `None` if the query depends on itself.
    pub fn ask(&mut self, query: &Query) -> Option<Arc<Record>> {
        if let Some(record) = self.answered.get(query) {
            return record.clone();
        }
        let before = self.memo.get(query).cloned();
        if let Some(record) = before.as_ref().filter(|record| self.is_unaffected(record)) {
            return Some(record.clone());
        }
        let query = before.as_ref().map_or_else(|| Same(Arc::new(query.clone())), |record| record.query.clone());
        self.answered.insert(query.0.clone(), None);
        let block = match &query.subject {
            Subject::Declared(symbol, _) => self.block(&query.module, symbol),
            _ => None,
        };
        self.nesting += QUERY_NESTING;
        let record = match before {
            Some(record) if self.still_holds(&record, block.as_ref()) => {
                self.work += record.trace.work;
                record
            }
            _ => self.work_out(query.clone(), block, before.as_deref()),
        };
        self.nesting -= QUERY_NESTING;
        self.problems.extend(record.trace.problems.iter().cloned());
        self.answered.insert(query.0, Some(record.clone()));
        Some(record)
    }

    /// Reads the last evaluation's inputs again, and gives the queries that what has changed may affect.
    /// `None` where that cannot be told, since a module instance has another folder.
    pub fn find_affected(&mut self) -> Option<FxHashSet<QueryId>> {
        let mut changed = Vec::new();
        for before in self.memo.recurring.clone() {
            let Query { module, subject } = &*before.query;
            let now = if matches!(subject, Subject::Input(_)) { self.ask(&before.query) } else { None };
            if now.is_none_or(|now| now.version != before.version) {
                changed.push(Source::Answer(before.query.id()));
            }
            if let Answer::Exterior(exterior) = &before.answer {
                let scope = self.scope(module).ok();
                if scope.as_ref().map(|scope| &scope.module.folder) != exterior.as_ref().ok().map(|it| &it.folder) {
                    return None;
                }
                let edited = scope.iter().flat_map(|scope| self.edited_symbols(&scope.module));
                changed.extend(edited.map(|symbol| Source::block(module, symbol)));
            }
        }
        Some(self.memo.affected_by(changed))
    }

    fn is_unaffected(&self, record: &Record) -> bool {
        self.affected.as_ref().is_some_and(|affected| !affected.contains(&record.query.id()))
            && !matches!(&record.answer, Answer::Listing(listing) if listing.instances.len() > self.room)
    }

    /// Asks what a fresh evaluation would ask, in its order and at its depth, so that cycles and limits fall alike.
    fn still_holds(&mut self, record: &Record, block: Option<&Arc<Block>>) -> bool {
        // The others cost no more to answer than to confirm.
        matches!(record.query.subject, Subject::Declared(..))
            && !record.trace.volatile
            && record.block.as_ref().map(Arc::as_ptr) == block.map(Arc::as_ptr)
            && record.trace.needs.iter().all(|need| self.is_unchanged(need, record.trace.height))
            && self.work + record.trace.work <= MAX_ROOT_STEPS * STEP
    }

    fn is_unchanged(&mut self, need: &Need, asker_height: usize) -> bool {
        self.nesting += need.nesting;
        let now = if self.is_too_deep() { None } else { self.ask(&need.query) };
        self.nesting -= need.nesting;
        now.is_some_and(|now| now.version == need.version && need.height_with(&now) <= asker_height)
    }

    fn work_out(&mut self, query: Same<Query>, block: Option<Arc<Block>>, before: Option<&Record>) -> Arc<Record> {
        let mut frame = Frame::new(self, query.module.clone());
        let answer = frame.answer(&query.subject, block.as_ref());
        let trace = frame.finish();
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

impl Need {
    /// The asker's height, as far as this answer makes it.
    pub fn height_with(&self, answer: &Record) -> usize {
        self.nesting + QUERY_NESTING + answer.trace.height
    }
}
