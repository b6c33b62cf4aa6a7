//! Evaluates expressions that belong to no module, such as those of a wrapper's configuration. The
//! caller gives their variables, and any functions besides Terraform's.

use std::path::Path;
use std::sync::Arc;

use super::cache::EvalCache;
use super::frame::Frame;
use super::run::Run;
use crate::ast::Expr;
use crate::evaluation::{EvalError, Instance};
use crate::functions::FunctionContext;
use crate::host::{Host, Inputs};
use crate::resolver::ResourceResolver;
use crate::sources::Sources;
use crate::span::Span;
use crate::value::{Value, ValueError};

/// All expressions that one evaluator is given share the limits of one root module.
pub struct ExpressionEvaluator<'a> {
    pub sources: &'a mut Sources,
    /// The errors that no `try` has caught. They include only those that kubetf reports.
    pub errors: Vec<EvalError>,
    host: &'a dyn Host,
    home: Option<&'a Path>,
    nesting: usize,
    work: usize,
}

/// What the names in an expression mean.
pub trait Scope {
    /// Returns the folder at which the relative paths of Terraform's functions start.
    fn folder(&self) -> &Path;

    /// Calls a function of the caller's own. Returns `None` if it has none of this name.
    fn call(
        &self,
        name: &str,
        arguments: &[Value],
        at: Span,
        evaluator: &mut ExpressionEvaluator<'_>,
    ) -> Option<Result<Value, ValueError>>;
}

impl<'a> ExpressionEvaluator<'a> {
    pub fn new(
        host: &'a dyn Host,
        sources: &'a mut Sources,
        home: Option<&'a Path>,
    ) -> ExpressionEvaluator<'a> {
        ExpressionEvaluator { sources, errors: Vec::new(), host, home, nesting: 0, work: 0 }
    }

    /// `variables` is an object, whose keys are the names that the expression may start with.
    pub fn evaluate(&mut self, expr: &Expr, variables: Value, scope: &dyn Scope) -> Value {
        self.in_frame(scope, |frame| {
            frame.template_variables = Some(variables);
            frame.eval(expr)
        })
    }

    /// Calls one of Terraform's functions, or of the scope's. A failure gives an unknown.
    pub fn call(
        &mut self,
        name: &str,
        arguments: Vec<Value>,
        at: Span,
        scope: &dyn Scope,
    ) -> Value {
        self.in_frame(scope, |frame| frame.call_function(name, arguments, at))
    }

    fn in_frame(
        &mut self,
        scope: &dyn Scope,
        evaluate: impl FnOnce(&mut Frame<'_, '_>) -> Value,
    ) -> Value {
        let inputs = Inputs { home: self.home.map(Path::to_owned), ..Inputs::default() };
        let cache = EvalCache::default();
        let mut run =
            Run::new(scope.folder(), &inputs, self.host, &NoResources, self.sources, &cache);
        run.scope = Some(scope);
        run.nesting = self.nesting;
        run.work = self.work;

        let mut frame = Frame::new(&mut run, Arc::default());
        let value = evaluate(&mut frame);
        self.errors.extend(frame.finish().errors);
        self.errors.append(&mut run.errors);
        self.work = run.work;
        value
    }
}

impl Frame<'_, '_> {
    /// Calls a function of the run's scope, which may evaluate further expressions.
    pub fn call_in_scope(
        &mut self,
        name: &str,
        arguments: &[Value],
        at: Span,
    ) -> Option<Result<Value, ValueError>> {
        let run = &mut *self.run;
        let scope = run.scope?;
        let mut nested = ExpressionEvaluator {
            nesting: run.nesting,
            work: run.work,
            ..ExpressionEvaluator::new(run.files.host, run.sources, run.inputs.home.as_deref())
        };
        let result = scope.call(name, arguments, at, &mut nested);
        run.work = nested.work;
        run.errors.append(&mut nested.errors);
        result
    }
}

/// Selects no resource and no provider.
pub(super) struct NoResources;

impl ResourceResolver for NoResources {
    fn should_evaluate(&self, _resource_type: &str) -> bool {
        false
    }

    fn should_evaluate_provider(&self, _provider_type: &str) -> bool {
        false
    }

    fn value(&self, instance: &Instance, _: &mut dyn FunctionContext) -> Result<Value, ValueError> {
        Ok(Value::unknown("resources are not evaluated here", instance.block.header))
    }

    fn revision(&self) -> u64 {
        0
    }
}
