//! Answers each query once an evaluation, and takes over the last evaluation's answer if all that
//! it read is unchanged.

use std::sync::Arc;

use super::frame::Frame;
use super::identical::identical;
use super::memo::{Footing, Need, Record};
use super::query::{Answer, Query, Subject};
use super::run::Run;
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
        let query = before
            .as_ref()
            .map_or_else(|| Same(Arc::new(query.clone())), |record| record.query.clone());
        self.answered.insert(query.0.clone(), None);
        let footing = self.footing(&query);
        self.nesting += QUERY_NESTING;
        let record = match before {
            Some(record) if self.still_holds(&record, &footing) => {
                self.work += record.trace.work;
                record
            }
            _ => self.work_out(query.clone(), footing, before.as_deref()),
        };
        self.nesting -= QUERY_NESTING;
        self.problems.extend(record.trace.problems.iter().cloned());
        self.answered.insert(query.0, Some(record.clone()));
        Some(record)
    }

    fn footing(&mut self, query: &Query) -> Footing {
        if query.subject.symbols().is_empty() {
            return Footing::default();
        }
        let Ok(scope) = self.scope(&query.module) else { return Footing::default() };
        let block = if let Subject::Declared(symbol, _) = &query.subject {
            scope.module.block(symbol)
        } else {
            None
        };
        Footing { folder_hash: scope.module.folder_hash, block: block.cloned().map(Same) }
    }

    fn is_unaffected(&self, record: &Record) -> bool {
        self.affected.as_ref().is_some_and(|affected| !affected.contains(&record.query.id()))
            && match &record.answer {
                Answer::Listing(listing) => listing.instances.len() <= self.room.instances,
                Answer::Survey(survey) => self.room.holds(survey),
                _ => true,
            }
    }

    /// Asks what a fresh evaluation would ask, in its order and at its depth, so that cycles and
    /// limits fall alike.
    fn still_holds(&mut self, record: &Record, footing: &Footing) -> bool {
        // The others cost no more to answer than to confirm.
        matches!(record.query.subject, Subject::Declared(..))
            && !record.trace.volatile
            && record.footing == *footing
            && record.trace.needs.iter().all(|need| self.is_unchanged(need, record.trace.height))
            && self.work + record.trace.work <= MAX_ROOT_STEPS * STEP
    }

    fn is_unchanged(&mut self, need: &Need, asker_height: usize) -> bool {
        self.nesting += need.nesting;
        let now = if self.is_too_deep() { None } else { self.ask(&need.query) };
        self.nesting -= need.nesting;
        now.is_some_and(|now| now.version == need.version && need.height_with(&now) <= asker_height)
    }

    fn work_out(
        &mut self,
        query: Same<Query>,
        footing: Footing,
        before: Option<&Record>,
    ) -> Arc<Record> {
        let mut frame = Frame::new(self, query.module.clone());
        let answer = frame.answer(&query.subject, footing.block.as_ref().map(|block| &block.0));
        let trace = frame.finish();
        let (answer, version) = match before {
            Some(before)
                if before.trace.assumption == trace.assumption
                    && identical(&before.answer, &answer) =>
            {
                (before.answer.clone(), before.version)
            }
            _ => {
                self.memo.last_version += 1;
                (answer, self.memo.last_version)
            }
        };
        Arc::new(Record { query, answer, version, footing, trace })
    }
}

impl Need {
    /// The asker's height, as far as this answer makes it.
    pub fn height_with(&self, answer: &Record) -> usize {
        self.nesting + QUERY_NESTING + answer.trace.height
    }
}
