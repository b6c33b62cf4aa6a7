//! Terraform's functions, on values that may be partly unknown. `try`, `can` and `convert` need
//! their arguments unevaluated, so they belong to the evaluator.

mod arguments;
mod collections;
mod documents;
mod encodings;
mod files;
mod format;

mod network;
mod numbers;
mod objects;
mod patterns;
mod strings;
mod table;
mod time;

use std::path::Path;
use std::sync::Arc;

use crate::host::{FileError, FolderEntry};
use crate::span::Span;
pub use crate::value::ValueError;
use crate::value::{Object, Text, Value};
use arguments::{EarlyReturn, Invocation};

use table::Sensitivity;

/// Calls a function. What kubetf cannot know, such as the time or another provider's function, is
/// an unknown value.
pub fn call(
    name: &str,
    args: Vec<Value>,
    at: Span,
    cx: &mut dyn FunctionContext,
) -> Result<Value, ValueError> {
    let Some((arity, secrecy, run)) = table::find(name.strip_prefix("core::").unwrap_or(name))
    else {
        return Ok(Value::unknown(format!("kubetf does not know the function `{name}`"), at));
    };
    if !arity.contains(&args.len()) {
        return Err(ValueError::Invalid(format!(
            "`{name}` does not take {} arguments",
            args.len()
        )));
    }
    let holds_sensitive = args.iter().any(Value::contains_sensitive);
    let sensitive = match secrecy {
        Sensitivity::Whole => holds_sensitive,
        Sensitivity::Parts => args.iter().any(Value::is_wholly_sensitive),
        Sensitivity::Own => false,
    };
    cx.spend(args.iter().map(work_on_text).sum())?;
    let result = match run(&mut Invocation { name, args: &args, at, cx }) {
        Ok(result) => {
            result.sensitive_if(sensitive).of_unsure_kind(args.iter().any(Value::is_kind_unsure))
        }
        Err(EarlyReturn::Unknown(reason)) => {
            Value::unknown(reason, at).sensitive_if(holds_sensitive)
        }
        Err(EarlyReturn::Failed(ValueError::Invalid(why))) => {
            return Err(ValueError::Invalid(format!("`{name}` fails: {why}")));
        }
        Err(EarlyReturn::Failed(failure)) => return Err(failure),
    };
    result.check_limits()?;
    cx.spend(work_on_text(&result) + member_count(&result) / 4)?;
    Ok(result)
}

/// What functions need from the evaluator.
pub trait FunctionContext {
    /// The root module's folder, where Terraform would run.
    fn root(&self) -> &Path;
    fn home(&self) -> Option<&Path>;
    fn read(&mut self, path: &Path) -> Result<Arc<[u8]>, FileError>;
    fn list(&mut self, folder: &Path) -> Result<Arc<[FolderEntry]>, FileError>;
    /// The span of a whole file that is not HCL.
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
    /// Counts work, in steps of about one expression each, and fails once there has been too much.
    fn spend(&mut self, work: usize) -> Result<(), ValueError>;
}

fn work_on_text(value: &Value) -> usize {
    value.as_text().map_or(0, |text| text.text.len() / 256)
}

fn member_count(value: &Value) -> usize {
    value
        .as_items()
        .map(<[_]>::len)
        .or(value.as_object().map(|object| object.entries().len()))
        .unwrap_or(0)
}
