//! Terraform's functions, on values that may be partly unknown. `try`, `can` and `convert` need
//! their arguments unevaluated, so they are in the evaluator.

mod arguments;
mod collections;
mod documents;
mod encodings;
mod files;
mod format;
mod manifests;
mod network;
mod numbers;
mod objects;
mod patterns;
mod strings;
mod table;
mod time;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use self::arguments::{EarlyReturn, Invocation};
use self::table::Sensitivity;
use crate::host::{FileError, FolderEntry};
use crate::span::Span;
pub use crate::value::ValueError;
use crate::value::{Object, Text, Value};

/// Calls a function. A result that kubetf cannot know, such as the time or that of another
/// provider's function, is an unknown value.
pub fn call(
    name: &str,
    args: Vec<Value>,
    at: Span,
    cx: &mut dyn FunctionContext,
) -> Result<Value, ValueError> {
    let plain_name = name.strip_prefix("core::").unwrap_or(name);
    let Some((arity, sensitivity, function)) = table::find(plain_name) else {
        return Ok(Value::unknown(format!("kubetf does not know the function `{name}`"), at));
    };
    if !arity.contains(&args.len()) {
        let message = format!("`{name}` does not take {} arguments", args.len());
        return Err(ValueError::Invalid(message));
    }

    let contains_sensitive = args.iter().any(Value::contains_sensitive);
    let is_sensitive = match sensitivity {
        Sensitivity::Whole => contains_sensitive,
        Sensitivity::Parts => args.iter().any(Value::is_wholly_sensitive),
        Sensitivity::Own => false,
    };

    cx.spend(args.iter().map(work_on_text).sum())?;
    let result = match function(&mut Invocation { name, args: &args, at, cx }) {
        Ok(result) => {
            result.sensitive_if(is_sensitive).of_unsure_kind(args.iter().any(Value::is_kind_unsure))
        }
        Err(EarlyReturn::Unknown(reason)) => {
            Value::unknown(reason, at).sensitive_if(contains_sensitive)
        }
        Err(EarlyReturn::Failed(ValueError::Invalid(reason))) => {
            return Err(ValueError::Invalid(format!("`{name}` fails: {reason}")));
        }
        Err(EarlyReturn::Failed(error)) => return Err(error),
    };

    result.check_limits()?;
    cx.spend(work_on_text(&result) + result.child_count().unwrap_or(0) / 4)?;
    Ok(result)
}

/// What functions need from the evaluator.
pub trait FunctionContext {
    /// Returns the root module's folder.
    fn root(&self) -> &Path;

    /// Returns the folder in which Terraform runs. Under a wrapper that is a copy of the root's.
    fn working_folder(&self) -> &Path;

    /// Returns the user's file that Terraform would find at a path.
    fn locate(&mut self, path: PathBuf) -> PathBuf;
    fn home(&self) -> Option<&Path>;
    fn read(&mut self, path: &Path) -> Result<Arc<[u8]>, FileError>;
    fn list(&mut self, folder: &Path) -> Result<Arc<[FolderEntry]>, FileError>;
    /// Registers a file that is not HCL, and returns the span of its whole text.
    fn add_text(&mut self, path: &Path, text: Arc<str>) -> Span;
    fn render_file(
        &mut self,
        path: &Path,
        text: Arc<str>,
        variables: &Object,
        at: Span,
    ) -> Result<Value, ValueError>;
    fn render_string(
        &mut self,
        text: &Text,
        variables: &Object,
        at: Span,
    ) -> Result<Value, ValueError>;
    /// Counts work in steps of about one expression each, and fails once the budget is exhausted.
    fn spend(&mut self, work: usize) -> Result<(), ValueError>;
}

fn work_on_text(value: &Value) -> usize {
    value.text_length() / BYTES_PER_STEP
}

/// A function handles about this many bytes in the time that one expression takes.
const BYTES_PER_STEP: usize = 256;
