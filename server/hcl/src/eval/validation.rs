//! Answers each query once in an evaluation, and reuses the last evaluation's answer if everything
//! that it read is unchanged.

use std::sync::Arc;

use super::frame::Frame;
use super::identical::identical;
use super::memo::{DefinitionKey, Dependency, Memo};
use super::query::{Answer, Query, QueryKind};
use super::run::Run;
use crate::limits::{MAX_ROOT_STEPS, STEP};
use crate::sharing::ByAddress;

/// How many levels of nesting one query counts as.
const QUERY_NESTING: usize = 2;

impl Run<'_> {
    /// Returns the answer to a query, or `None` if the query depends on itself.
    pub fn query(&mut self, query: &Query) -> Option<Arc<Memo>> {
        if let Some(answered) = self.answered.get(query) {
            return answered.clone();
        }
        let old = self.memos.get(query).cloned();
        let query = match &old {
            Some(old) if self.is_unaffected(old) => return Some(old.clone()),
            Some(old) => old.query.clone(),
            None => ByAddress(Arc::new(query.clone())),
        };

        crate::cancellation::check();
        self.answered.insert(query.0.clone(), None);
        let definition = self.definition_key(&query);
        self.nesting += QUERY_NESTING;
        let memo = match old {
            Some(old) if self.is_still_valid(&old, &definition) => {
                self.work += old.trace.work;
                old
            }
            _ => self.execute(query.clone(), definition, old.as_deref()),
        };
        self.nesting -= QUERY_NESTING;

        self.errors.extend(memo.trace.errors.iter().cloned());
        self.answered.insert(query.0, Some(memo.clone()));
        Some(memo)
    }

    fn definition_key(&mut self, query: &Query) -> DefinitionKey {
        if query.kind.symbols().is_empty() {
            return DefinitionKey::default();
        }
        let Ok(module) = self.module_instance(&query.module) else {
            return DefinitionKey::default();
        };
        let block = match &query.kind {
            QueryKind::Declared(symbol, _) => module.declarations.block(symbol).cloned(),
            _ => None,
        };
        DefinitionKey { folder_hash: module.declarations.folder_hash, block: block.map(ByAddress) }
    }

    /// Whether no change leads to the memo, and its instances still fit the root module's limits.
    fn is_unaffected(&self, memo: &Memo) -> bool {
        let Some(affected) = &self.affected else { return false };
        if affected.contains(&memo.query.id()) {
            return false;
        }
        match &memo.answer {
            Answer::ResourceBatch(batch) => batch.instances.len() <= self.budget.instances,
            Answer::ModuleTree(tree) => self.budget.covers(tree),
            _ => true,
        }
    }

    /// Validates a memo. It asks what a fresh evaluation would ask, in the same order and at the
    /// same depth, so that it meets cycles and limits in the same places.
    fn is_still_valid(&mut self, memo: &Memo, definition: &DefinitionKey) -> bool {
        // Other kinds of query cost no more to answer than to validate.
        let is_worth_validating = matches!(memo.query.kind, QueryKind::Declared(..));
        let trace = &memo.trace;
        if !is_worth_validating || trace.is_volatile || memo.definition != *definition {
            return false;
        }
        trace.dependencies.iter().all(|dependency| self.is_unchanged(dependency, trace.height))
            && self.work + trace.work <= MAX_ROOT_STEPS * STEP
    }

    fn is_unchanged(&mut self, dependency: &Dependency, max_height: usize) -> bool {
        self.nesting += dependency.nesting;
        let current = if self.is_too_deep() { None } else { self.query(&dependency.query) };
        self.nesting -= dependency.nesting;

        let Some(current) = current else { return false };
        current.version == dependency.version && dependency.height_with(&current) <= max_height
    }

    /// Computes an answer. If it equals the old one it keeps that version, so its readers stay
    /// valid.
    fn execute(
        &mut self,
        query: ByAddress<Query>,
        definition: DefinitionKey,
        old: Option<&Memo>,
    ) -> Arc<Memo> {
        let mut frame = Frame::new(self, query.module.clone());
        let block = definition.block.as_ref().map(|block| &block.0);
        let answer = frame.answer(&query.kind, block).unwrap_or(Answer::Absent);
        let trace = frame.finish();

        if let Some(old) = old
            && old.trace.assumption == trace.assumption
            && identical(&old.answer, &answer)
        {
            let answer = old.answer.clone();
            return Arc::new(Memo { query, answer, version: old.version, definition, trace });
        }
        self.memos.last_version += 1;
        Arc::new(Memo { query, answer, version: self.memos.last_version, definition, trace })
    }
}

impl Dependency {
    /// Returns the height that the dependent query reaches through this dependency.
    pub fn height_with(&self, memo: &Memo) -> usize {
        self.nesting + QUERY_NESTING + memo.trace.height
    }
}
