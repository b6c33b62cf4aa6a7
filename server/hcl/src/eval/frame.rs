//! The context in which one query is answered: the names in scope, the dependencies read so far,
//! the errors raised and the work done.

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
    /// The values of `each`, `count` and the variables of loops, the innermost last.
    pub bindings: Vec<(SmolStr, Value)>,
    /// The variables of the template file that is being rendered. They hide the whole module.
    pub template_variables: Option<Value>,
    /// A failed expression evaluates to unknown, so that the rest can still be checked. Its error
    /// is recorded here, where `try` can catch it.
    pub raised: Vec<RaisedError>,
    /// The assumptions behind the values that have been read so far.
    pub assumptions: Vec<Assumption>,
    /// The reference that is being resolved, or [`Span::NOWHERE`].
    pub reference: Span,
    trace: QueryTrace,
    dependency_versions: FxHashSet<u64>,
    /// The run's nesting when this frame was created.
    base_nesting: usize,
}

pub(super) enum RaisedError {
    /// Terraform fails here too and explains why, so kubetf reports nothing.
    Silent,
    Reported(EvalError),
}

impl RaisedError {
    /// A limit is kubetf's own, so it is the only error that Terraform would not raise.
    fn is_limit(&self) -> bool {
        matches!(self, RaisedError::Reported(EvalError { kind: EvalErrorKind::Limit, .. }))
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
        // After a limit is exceeded everything else fails too, so only the first such error counts.
        let mut has_limit_error = false;
        for raised in self.raised {
            let RaisedError::Reported(error) = raised else { continue };
            if error.kind == EvalErrorKind::Limit {
                if has_limit_error {
                    continue;
                }
                has_limit_error = true;
            }
            self.trace.errors.push(error);
        }

        self.trace.assumption = self.assumptions.into_iter().next().map(|first| first.reason);
        self.trace.dependencies.shrink_to_fit();
        self.trace
    }

    /// Asks a query and records it as a dependency. Returns `None` if the query depends on itself.
    pub fn query_in(&mut self, module: Arc<ModulePath>, kind: QueryKind) -> Option<Answer> {
        let Some(memo) = self.run.query(&Query { module, kind }) else {
            self.trace.is_volatile = true;
            return None;
        };
        if self.dependency_versions.insert(memo.version) {
            let nesting = self.run.nesting - self.base_nesting;
            let dependency =
                Dependency { query: memo.query.clone(), version: memo.version, nesting };
            self.trace.height = self.trace.height.max(dependency.height_with(&memo));
            self.trace.dependencies.push(dependency);
        }
        if let (Some(reason), Answer::Value(_) | Answer::InstanceSet(_)) =
            (&memo.trace.assumption, &memo.answer)
        {
            self.assume(reason.clone());
        }
        Some(memo.answer.clone())
    }

    /// Records that the answer depends on a value that the next plan may find to be different.
    pub fn assume(&mut self, reason: SmolStr) {
        if self.assumptions.iter().all(|assumption| assumption.span != self.reference) {
            self.assumptions.push(Assumption { span: self.reference, reason });
        }
    }

    pub fn query_symbol(&mut self, symbol: Symbol, aspect: Aspect) -> Option<Answer> {
        self.query_here(QueryKind::Declared(symbol, aspect))
    }

    pub fn query_instance(&mut self, symbol: &Symbol, key: InstanceKey) -> Option<Arc<Instance>> {
        match self.query_symbol(symbol.clone(), Aspect::Instance(key))? {
            Answer::Instance(instance) => Some(instance),
            _ => None,
        }
    }

    pub fn query_here(&mut self, kind: QueryKind) -> Option<Answer> {
        self.query_in(self.module.clone(), kind)
    }

    pub fn query_input(&mut self, input: Input) -> Option<Answer> {
        let root = if self.module.is_root() { self.module.clone() } else { Arc::default() };
        self.query_in(root, QueryKind::Input(input))
    }

    /// Runs `evaluate` in a frame with its own budget and errors. What it reads counts as read
    /// here.
    pub fn in_subframe<T>(
        &mut self,
        module: Arc<ModulePath>,
        evaluate: impl FnOnce(&mut Frame<'_, 'a>) -> T,
    ) -> T {
        let mut inner = Frame::new(self.run, module);
        let result = evaluate(&mut inner);
        let QueryTrace { dependencies, errors, work, height, is_volatile, assumption: _ } =
            inner.finish();

        for dependency in dependencies {
            if self.dependency_versions.insert(dependency.version) {
                self.trace.dependencies.push(dependency);
            }
        }
        // The run gets the errors now as well, to keep their order: only the first place that finds
        // the root module's budget exhausted is reported.
        self.run.errors.extend(errors.iter().cloned());
        self.trace.errors.extend(errors);
        self.trace.work += work;
        self.trace.height = self.trace.height.max(height);
        self.trace.is_volatile |= is_volatile;
        result
    }

    pub fn mark_volatile(&mut self) {
        self.trace.is_volatile = true;
    }

    /// Raises an error that Terraform reports itself, and returns the unknown that replaces the
    /// result.
    pub fn error(&mut self, reason: impl Into<SmolStr>, at: Span) -> Value {
        self.raised.push(RaisedError::Silent);
        Value::unknown(reason.into(), at)
    }

    /// Raises an error of any kind, and returns the unknown that replaces the result.
    pub fn fail(&mut self, error: ValueError, at: Span) -> Value {
        let error = match error {
            ValueError::Invalid(reason) => return self.error(reason, at),
            ValueError::Syntax { span, message } => {
                EvalError { kind: EvalErrorKind::Syntax, span: span.or(at), message }
            }
            ValueError::Limit(message) => {
                EvalError { kind: EvalErrorKind::Limit, span: at, message }
            }
        };
        let unknown = Value::unknown(error.message.as_str(), at);

        let is_repeated_limit = error.kind == EvalErrorKind::Limit
            && self.raised.last().is_some_and(RaisedError::is_limit);
        if !is_repeated_limit {
            self.raised.push(RaisedError::Reported(error));
        }
        unknown
    }

    /// Whether Terraform would fail on any error after the first `raised_before`.
    pub fn has_failed_since(&self, raised_before: usize) -> bool {
        self.raised[raised_before..].iter().any(|raised| !raised.is_limit())
    }

    /// Reports a limit of the whole root module. The answer then depends on the work before it.
    pub fn exceed_root_limit(&mut self, message: String, at: Span) -> Value {
        let value = Value::unknown(message.as_str(), at);
        self.trace.is_volatile = true;
        self.trace.errors.push(EvalError { kind: EvalErrorKind::Limit, span: at, message });
        value
    }

    /// Runs `evaluate` one level deeper, if the limits allow.
    pub fn nested(&mut self, at: Span, evaluate: impl FnOnce(&mut Self) -> Value) -> Value {
        if let Err(error) = self.descend() {
            return self.fail(error, at);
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

    /// Counts work against the budgets of this query and of the root module.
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

    /// Counts a pass over a whole value, which is cheaper than evaluating as much.
    pub fn charge_for_reading(&mut self, value: &Value, at: Span) -> Result<(), Value> {
        self.charge_or_unknown(value.weight() / 4, at)
    }

    /// Counts work. Past a limit it raises the error, and fails with the unknown that replaces the
    /// result.
    pub fn charge_or_unknown(&mut self, work: usize, at: Span) -> Result<(), Value> {
        self.charge(work).map_err(|error| self.fail(error, at))
    }

    /// Returns the value, or an unknown if it is too large or too deep.
    pub fn bounded(&mut self, value: Value) -> Value {
        match value.check_limits() {
            Ok(()) => value,
            Err(error) => self.fail(error, value.origin),
        }
    }
}

pub(super) fn root_work_message() -> String {
    format!("evaluating this root module takes more than {MAX_ROOT_STEPS} steps")
}

/// Returns an unknown with the reason and sensitivity of `cause`, but none of its known text.
pub(super) fn unknown_from(cause: &Value, at: Span) -> Value {
    let reason = cause
        .unknown_reason()
        .unwrap_or_else(|| "it depends on something that is not known".into());
    Value::unknown(reason, at).sensitive_if(cause.sensitive)
}
