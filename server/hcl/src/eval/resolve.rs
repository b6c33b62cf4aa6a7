//! Answers each query once an evaluation, and takes over the last evaluation's answer if all that
//! it read is unchanged.

use std::sync::Arc;

use super::frame::Frame;
use super::identical::identical;
use super::memo::{DefinitionKey, Dependency, Memo};
use super::query::{Answer, Query, QueryKind};
use super::run::Run;
use crate::limits::{MAX_ROOT_STEPS, STEP};
use crate::sharing::ByAddress;

/// The nesting that one reference counts for.
const QUERY_NESTING: usize = 2;

impl Run<'_> {
    /// `None` if the query depends on itself.
    pub fn query(&mut self, query: &Query) -> Option<Arc<Memo>> {
        if let Some(record) = self.answered.get(query) {
            return record.clone();
        }
        let before = self.memos.get(query).cloned();
        if let Some(record) = before.as_ref().filter(|record| self.is_unaffected(record)) {
            return Some(record.clone());
        }
        let query = before
            .as_ref()
            .map_or_else(|| ByAddress(Arc::new(query.clone())), |record| record.query.clone());
        self.answered.insert(query.0.clone(), None);
        let footing = self.definition_key(&query);
        self.nesting += QUERY_NESTING;
        let record = match before {
            Some(record) if self.is_still_valid(&record, &footing) => {
                self.work += record.trace.work;
                record
            }
            _ => self.execute(query.clone(), footing, before.as_deref()),
        };
        self.nesting -= QUERY_NESTING;
        self.errors.extend(record.trace.errors.iter().cloned());
        self.answered.insert(query.0, Some(record.clone()));
        Some(record)
    }

    fn definition_key(&mut self, query: &Query) -> DefinitionKey {
        if query.kind.symbols().is_empty() {
            return DefinitionKey::default();
        }
        let Ok(scope) = self.module_instance(&query.module) else {
            return DefinitionKey::default();
        };
        let block = if let QueryKind::Declared(symbol, _) = &query.kind {
            scope.declarations.block(symbol)
        } else {
            None
        };
        DefinitionKey {
            folder_hash: scope.declarations.folder_hash,
            block: block.cloned().map(ByAddress),
        }
    }

    fn is_unaffected(&self, record: &Memo) -> bool {
        self.affected.as_ref().is_some_and(|affected| !affected.contains(&record.query.id()))
            && match &record.answer {
                Answer::ResourceBatch(listing) => listing.instances.len() <= self.budget.instances,
                Answer::ModuleTree(survey) => self.budget.covers(survey),
                _ => true,
            }
    }

    /// Asks what a fresh evaluation would ask, in its order and at its depth, so that cycles and
    /// limits fall alike.
    fn is_still_valid(&mut self, record: &Memo, footing: &DefinitionKey) -> bool {
        // The others cost no more to answer than to confirm.
        matches!(record.query.kind, QueryKind::Declared(..))
            && !record.trace.is_volatile
            && record.definition == *footing
            && record
                .trace
                .dependencies
                .iter()
                .all(|need| self.is_unchanged(need, record.trace.height))
            && self.work + record.trace.work <= MAX_ROOT_STEPS * STEP
    }

    fn is_unchanged(&mut self, need: &Dependency, asker_height: usize) -> bool {
        self.nesting += need.nesting;
        let now = if self.is_too_deep() { None } else { self.query(&need.query) };
        self.nesting -= need.nesting;
        now.is_some_and(|now| now.version == need.version && need.height_with(&now) <= asker_height)
    }

    fn execute(
        &mut self,
        query: ByAddress<Query>,
        footing: DefinitionKey,
        before: Option<&Memo>,
    ) -> Arc<Memo> {
        let mut frame = Frame::new(self, query.module.clone());
        let answer = frame.answer(&query.kind, footing.block.as_ref().map(|block| &block.0));
        let trace = frame.finish();
        let (answer, version) = match before {
            Some(before)
                if before.trace.assumption == trace.assumption
                    && identical(&before.answer, &answer) =>
            {
                (before.answer.clone(), before.version)
            }
            _ => {
                self.memos.last_version += 1;
                (answer, self.memos.last_version)
            }
        };
        Arc::new(Memo { query, answer, version, definition: footing, trace })
    }
}

impl Dependency {
    /// The asker's height, as far as this answer makes it.
    pub fn height_with(&self, answer: &Memo) -> usize {
        self.nesting + QUERY_NESTING + answer.trace.height
    }
}
