//! The context in which one query is answered: the names in scope, what it has read and what has
//! failed.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use smol_str::SmolStr;

use super::memo::{Dependency, QueryTrace};
use super::query::{Answer, Aspect, Input, Query, QueryKind};
use super::run::Run;
use crate::address::{InstanceKey, ModulePath};
use crate::evaluation::{Assumption, EvalError, EvalErrorKind, Instance};
use crate::limits::{MAX_NESTING, MAX_ROOT_STEPS, MAX_STEPS, STEP};
use crate::span::Span;
use crate::symbol::Symbol;
use crate::value::{Value, ValueError};

pub(super) struct Frame<'r, 'a> {
    pub run: &'r mut Run<'a>,
    pub module: Arc<ModulePath>,
    /// `each`, `count` and the variables of loops, innermost last.
    pub bindings: Vec<(SmolStr, Value)>,
    /// Inside a template file, its variables. They hide all of the module.
    pub template_variables: Option<Value>,
    /// What fails is unknown, so that the rest can still be checked, and is noted here, so that
    /// `try` can tell.
    pub raised: Vec<RaisedError>,
    /// What the values that were read so far rest on.
    pub assumptions: Vec<Assumption>,
    /// The reference that is being resolved, if any.
    pub reference: Span,
    trace: QueryTrace,
    dependency_versions: FxHashSet<u64>,
    base_nesting: usize,
}

pub(super) enum RaisedError {
    /// Terraform would fail here, and says why itself.
    Silent,
    Reported(EvalError),
}

impl RaisedError {
    pub fn fails_in_terraform(&self) -> bool {
        !matches!(self, RaisedError::Reported(EvalError { kind: EvalErrorKind::Limit, .. }))
    }
}

impl<'r, 'a> Frame<'r, 'a> {
    pub fn new(run: &'r mut Run<'a>, module: Arc<ModulePath>) -> Frame<'r, 'a> {
        Frame {
            base_nesting: run.nesting,
            run,
            module,
            bindings: Vec::new(),
            template_variables: None,
            raised: Vec::new(),
            assumptions: Vec::new(),
            reference: Span::NOWHERE,
            trace: QueryTrace::default(),
            dependency_versions: FxHashSet::default(),
        }
    }

    pub fn finish(mut self) -> QueryTrace {
        let mut has_limit = false;
        for fault in self.raised {
            // Past a limit all that follows fails too.
            if let RaisedError::Reported(problem) = fault
                && !(problem.kind == EvalErrorKind::Limit
                    && std::mem::replace(&mut has_limit, true))
            {
                self.trace.errors.push(problem);
            }
        }
        self.trace.assumption =
            self.assumptions.into_iter().next().map(|assumption| assumption.reason);
        self.trace.dependencies.shrink_to_fit();
        self.trace
    }

    /// `None` if the query depends on itself.
    pub fn query_in(&mut self, module: Arc<ModulePath>, subject: QueryKind) -> Option<Answer> {
        let Some(record) = self.run.query(&Query { module, kind: subject }) else {
            self.trace.is_volatile = true;
            return None;
        };
        if self.dependency_versions.insert(record.version) {
            let nesting = self.run.nesting - self.base_nesting;
            let need = Dependency { query: record.query.clone(), version: record.version, nesting };
            self.trace.height = self.trace.height.max(need.height_with(&record));
            self.trace.dependencies.push(need);
        }
        if let (Some(reason), Answer::Value(_) | Answer::InstanceSet(_)) =
            (&record.trace.assumption, &record.answer)
        {
            self.assume(reason.clone());
        }
        Some(record.answer.clone())
    }

    /// Notes that what is being worked out rests on a value that the next plan may find to be
    /// different.
    pub fn assume(&mut self, reason: SmolStr) {
        if self.assumptions.iter().all(|assumption| assumption.span != self.reference) {
            self.assumptions.push(Assumption { span: self.reference, reason });
        }
    }

    pub fn query_symbol(&mut self, symbol: Symbol, part: Aspect) -> Option<Answer> {
        self.query_here(QueryKind::Declared(symbol, part))
    }

    pub fn query_instance(&mut self, symbol: &Symbol, key: InstanceKey) -> Option<Arc<Instance>> {
        match self.query_symbol(symbol.clone(), Aspect::Instance(key))? {
            Answer::Instance(instance) => Some(instance),
            _ => None,
        }
    }

    pub fn query_here(&mut self, subject: QueryKind) -> Option<Answer> {
        self.query_in(self.module.clone(), subject)
    }

    pub fn query_input(&mut self, input: Input) -> Option<Answer> {
        let root = if self.module.is_root() { self.module.clone() } else { Arc::default() };
        self.query_in(root, QueryKind::Input(input))
    }

    /// Works with a budget and faults of its own, and counts what that reads as read here.
    pub fn in_subframe<T>(
        &mut self,
        module: Arc<ModulePath>,
        evaluate: impl FnOnce(&mut Frame<'_, 'a>) -> T,
    ) -> T {
        let mut inner = Frame::new(self.run, module);
        let result = evaluate(&mut inner);
        let QueryTrace {
            dependencies: needs,
            errors: problems,
            work,
            height,
            is_volatile: volatile,
            ..
        } = inner.finish();
        self.trace
            .dependencies
            .extend(needs.into_iter().filter(|need| self.dependency_versions.insert(need.version)));
        // At once too, since only the first place to find the root's budget spent is reported.
        self.run.errors.extend(problems.iter().cloned());
        self.trace.errors.extend(problems);
        self.trace.work += work;
        self.trace.height = self.trace.height.max(height);
        self.trace.is_volatile |= volatile;
        result
    }

    pub fn mark_volatile(&mut self) {
        self.trace.is_volatile = true;
    }

    pub fn error(&mut self, reason: impl Into<SmolStr>, at: Span) -> Value {
        self.raised.push(RaisedError::Silent);
        Value::unknown(reason.into(), at)
    }

    pub fn fail(&mut self, failure: ValueError, at: Span) -> Value {
        let problem = match failure {
            ValueError::Invalid(reason) => return self.error(reason, at),
            ValueError::Syntax { span, message } => {
                EvalError { kind: EvalErrorKind::Syntax, span: span.or(at), message }
            }
            ValueError::Limit(message) => {
                EvalError { kind: EvalErrorKind::Limit, span: at, message }
            }
        };
        let value = Value::unknown(problem.message.as_str(), at);
        let repeats_limit =
            |last: &RaisedError| problem.kind == EvalErrorKind::Limit && !last.fails_in_terraform();
        if !self.raised.last().is_some_and(repeats_limit) {
            self.raised.push(RaisedError::Reported(problem));
        }
        value
    }

    /// For a limit that depends on how much came before.
    pub fn exceed_root_limit(&mut self, message: String, at: Span) -> Value {
        let value = Value::unknown(message.as_str(), at);
        self.trace.is_volatile = true;
        self.trace.errors.push(EvalError { kind: EvalErrorKind::Limit, span: at, message });
        value
    }

    /// Runs `evaluate` one level deeper, if the limits allow.
    pub fn nested(&mut self, at: Span, evaluate: impl FnOnce(&mut Self) -> Value) -> Value {
        if let Err(failure) = self.descend() {
            return self.fail(failure, at);
        }
        self.run.nesting += 1;
        let value = evaluate(self);
        self.run.nesting -= 1;
        value
    }

    fn descend(&mut self) -> Result<(), ValueError> {
        self.trace.height = self.trace.height.max(self.run.nesting - self.base_nesting);
        if self.run.is_too_deep() {
            self.trace.is_volatile = true;
            return Err(ValueError::Limit(format!(
                "expressions and references are nested more than {MAX_NESTING} deep"
            )));
        }
        self.charge(STEP)
    }

    pub fn charge(&mut self, work: usize) -> Result<(), ValueError> {
        if self.trace.work <= MAX_STEPS * STEP {
            let work = work.min(MAX_STEPS * STEP + 1);
            self.trace.work += work;
            self.run.work += work;
        }
        if self.run.work > MAX_ROOT_STEPS * STEP {
            self.trace.is_volatile = true;
            Err(ValueError::Limit(root_work_message()))
        } else if self.trace.work > MAX_STEPS * STEP {
            Err(ValueError::Limit(format!("evaluating this takes more than {MAX_STEPS} steps")))
        } else {
            Ok(())
        }
    }

    /// Counts a pass over all of a value, which is quicker than evaluating as much.
    pub fn charge_for_reading(&mut self, value: &Value) -> Result<(), ValueError> {
        self.charge(value.weight() / 4)
    }

    /// Counts work, and past a limit gives the unknown that stands for its result.
    pub fn charge_or_unknown(&mut self, work: usize, at: Span) -> Result<(), Value> {
        self.charge(work).map_err(|failure| self.fail(failure, at))
    }

    /// The value, unless it is too large or too deep.
    pub fn bounded(&mut self, value: Value) -> Value {
        match value.check_limits() {
            Ok(()) => value,
            Err(failure) => self.fail(failure, value.origin),
        }
    }
}

pub(super) fn root_work_message() -> String {
    format!("evaluating this root module takes more than {MAX_ROOT_STEPS} steps")
}

/// An unknown that has the reason of `cause`, and none of its text.
pub(super) fn unknown_from(cause: &Value, at: Span) -> Value {
    let reason = cause
        .unknown_reason()
        .unwrap_or_else(|| "it depends on something that is not known".into());
    Value::unknown(reason, at).sensitive_if(cause.sensitive)
}
