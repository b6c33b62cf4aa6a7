//! The context in which one query is answered: the names in scope, what it has read and what has
//! failed.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use smol_str::SmolStr;

use super::memo::{Need, Trace};
use super::query::{Answer, Input, Part, Query, Subject};
use super::run::Run;
use crate::address::ModulePath;
use crate::evaluation::{Assumption, Problem, ProblemKind};
use crate::functions::Failure;
use crate::limits::{MAX_NESTING, MAX_ROOT_STEPS, MAX_STEPS, STEP};
use crate::module::Symbol;
use crate::span::Span;
use crate::value::Value;

pub(super) struct Frame<'r, 'a> {
    pub run: &'r mut Run<'a>,
    pub module: Arc<ModulePath>,
    /// `each`, `count` and the variables of loops, innermost last.
    pub names: Vec<(SmolStr, Value)>,
    /// Inside a template file, its variables. They hide all of the module.
    pub template_variables: Option<Value>,
    /// What fails is unknown, so that the rest can still be checked, and is noted here, so that
    /// `try` can tell.
    pub faults: Vec<Fault>,
    /// What the values that were read so far rest on.
    pub assumptions: Vec<Assumption>,
    /// The reference that is being resolved, if any.
    pub reference: Span,
    trace: Trace,
    needed: FxHashSet<u64>,
    base_nesting: usize,
}

pub(super) enum Fault {
    /// Terraform would fail here, and says why itself.
    Error,
    Problem(Problem),
}

impl Fault {
    pub fn fails_in_terraform(&self) -> bool {
        !matches!(self, Fault::Problem(Problem { kind: ProblemKind::Limit, .. }))
    }
}

impl<'r, 'a> Frame<'r, 'a> {
    pub fn new(run: &'r mut Run<'a>, module: Arc<ModulePath>) -> Frame<'r, 'a> {
        Frame {
            base_nesting: run.nesting,
            run,
            module,
            names: Vec::new(),
            template_variables: None,
            faults: Vec::new(),
            assumptions: Vec::new(),
            reference: Span::NOWHERE,
            trace: Trace::default(),
            needed: FxHashSet::default(),
        }
    }

    pub fn finish(mut self) -> Trace {
        let mut has_limit = false;
        for fault in self.faults {
            // Past a limit all that follows fails too.
            if let Fault::Problem(problem) = fault
                && !(problem.kind == ProblemKind::Limit && std::mem::replace(&mut has_limit, true))
            {
                self.trace.problems.push(problem);
            }
        }
        self.trace.assumption =
            self.assumptions.into_iter().next().map(|assumption| assumption.reason);
        self.trace.needs.shrink_to_fit();
        self.trace
    }

    /// `None` if the query depends on itself.
    pub fn ask_in(&mut self, module: Arc<ModulePath>, subject: Subject) -> Option<Answer> {
        let Some(record) = self.run.ask(&Query { module, subject }) else {
            self.trace.volatile = true;
            return None;
        };
        if self.needed.insert(record.version) {
            let nesting = self.run.nesting - self.base_nesting;
            let need = Need { query: record.query.clone(), version: record.version, nesting };
            self.trace.height = self.trace.height.max(need.height_with(&record));
            self.trace.needs.push(need);
        }
        if let (Some(reason), Answer::Value(_) | Answer::Expansion(_)) =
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

    pub fn ask(&mut self, symbol: Symbol, part: Part) -> Option<Answer> {
        self.ask_here(Subject::Declared(symbol, part))
    }

    pub fn ask_here(&mut self, subject: Subject) -> Option<Answer> {
        self.ask_in(self.module.clone(), subject)
    }

    pub fn ask_input(&mut self, input: Input) -> Option<Answer> {
        let root = if self.module.is_root() { self.module.clone() } else { Arc::default() };
        self.ask_in(root, Subject::Input(input))
    }

    /// Works with a budget and faults of its own, and counts what that reads as read here.
    pub fn within<T>(
        &mut self,
        module: Arc<ModulePath>,
        evaluate: impl FnOnce(&mut Frame<'_, 'a>) -> T,
    ) -> T {
        let mut inner = Frame::new(self.run, module);
        let result = evaluate(&mut inner);
        let Trace { needs, problems, work, height, volatile, .. } = inner.finish();
        self.trace.needs.extend(needs.into_iter().filter(|need| self.needed.insert(need.version)));
        // At once too, since only the first place to find the root's budget spent is reported.
        self.run.problems.extend(problems.iter().cloned());
        self.trace.problems.extend(problems);
        self.trace.work += work;
        self.trace.height = self.trace.height.max(height);
        self.trace.volatile |= volatile;
        result
    }

    pub fn mark_volatile(&mut self) {
        self.trace.volatile = true;
    }

    pub fn error(&mut self, reason: impl Into<SmolStr>, at: Span) -> Value {
        self.faults.push(Fault::Error);
        Value::unknown(reason.into(), at)
    }

    pub fn fail(&mut self, failure: Failure, at: Span) -> Value {
        let problem = match failure {
            Failure::Error(reason) => return self.error(reason, at),
            Failure::Syntax { span, message } => {
                Problem { kind: ProblemKind::Syntax, span: span.or(at), message }
            }
            Failure::Limit(message) => Problem { kind: ProblemKind::Limit, span: at, message },
        };
        let value = Value::unknown(problem.message.as_str(), at);
        let repeats_limit =
            |last: &Fault| problem.kind == ProblemKind::Limit && !last.fails_in_terraform();
        if !self.faults.last().is_some_and(repeats_limit) {
            self.faults.push(Fault::Problem(problem));
        }
        value
    }

    /// For a limit that depends on how much came before.
    pub fn run_out_of_room(&mut self, message: String, at: Span) -> Value {
        let value = Value::unknown(message.as_str(), at);
        self.trace.volatile = true;
        self.trace.problems.push(Problem { kind: ProblemKind::Limit, span: at, message });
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

    fn descend(&mut self) -> Result<(), Failure> {
        self.trace.height = self.trace.height.max(self.run.nesting - self.base_nesting);
        if self.run.is_too_deep() {
            self.trace.volatile = true;
            return Err(Failure::Limit(format!(
                "expressions and references are nested more than {MAX_NESTING} deep"
            )));
        }
        self.charge(STEP)
    }

    pub fn charge(&mut self, work: usize) -> Result<(), Failure> {
        if self.trace.work <= MAX_STEPS * STEP {
            let work = work.min(MAX_STEPS * STEP + 1);
            self.trace.work += work;
            self.run.work += work;
        }
        if self.run.work > MAX_ROOT_STEPS * STEP {
            self.trace.volatile = true;
            Err(Failure::Limit(root_work_message()))
        } else if self.trace.work > MAX_STEPS * STEP {
            Err(Failure::Limit(format!("evaluating this takes more than {MAX_STEPS} steps")))
        } else {
            Ok(())
        }
    }

    /// Counts a pass over all of a value, which is quicker than evaluating as much.
    pub fn charge_for_reading(&mut self, value: &Value) -> Result<(), Failure> {
        self.charge(value.weight() / 4)
    }

    /// Counts work, and past a limit gives the unknown that stands for its result.
    pub fn afford(&mut self, work: usize, at: Span) -> Result<(), Value> {
        self.charge(work).map_err(|failure| self.fail(failure, at))
    }

    /// The value, unless it is too large or too deep.
    pub fn bounded(&mut self, value: Value) -> Value {
        match value.within_limits() {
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
    Value::unknown(reason, at).marked(cause.sensitive)
}
