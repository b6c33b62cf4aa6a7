//! The parts of an [`Evaluation`](crate::Evaluation), as plain data.

use std::path::PathBuf;
use std::sync::Arc;

use smol_str::SmolStr;

use crate::address::{Address, InstanceKey, ModulePath, ProviderAddress};
use crate::ast::{Block, SyntaxError};
use crate::span::Span;
use crate::value::Value;

#[derive(Debug)]
pub struct Backend {
    /// The label of the `backend` block, or `cloud`.
    pub kind: SmolStr,
    pub header: Span,
    pub body: Value,
}

#[derive(Clone, Debug)]
pub struct Instance {
    pub address: Address,
    pub block: Arc<Block>,
    /// Arguments and nested blocks, with `dynamic` expanded and meta-arguments left out.
    pub body: Value,
    pub provider: ProviderAddress,
    pub lifecycle: Lifecycle,
    /// What the values in its body rest on.
    pub assumptions: Vec<Assumption>,
    /// False where its own or an enclosing module's `count` or `for_each` is unknown.
    pub existence_known: bool,
    /// Inside a downloaded module: the header of the user's own `module` block that leads to it.
    pub remote_call: Option<Span>,
}

/// A value that is taken from the state, though the next plan may find it to be different.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assumption {
    /// The reference that leads to it. [`Span::NOWHERE`] for one in `count` or `for_each`.
    pub span: Span,
    pub reason: SmolStr,
}

#[derive(Clone, Debug, Default)]
pub struct Lifecycle {
    /// An empty path stands for `all`.
    pub ignore_changes: Vec<Vec<TraversalStep>>,
    pub prevent_destroy: bool,
    pub create_before_destroy: bool,
    pub replace_trigger: Option<ReplaceTrigger>,
}

/// A `replace_triggered_by` that fires in the next plan, or may.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ReplaceTrigger {
    pub span: Span,
    pub is_certain: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TraversalStep {
    /// `.name`
    Attribute(SmolStr),
    /// `["key"]`
    Key(SmolStr),
    /// `[0]`
    Index(usize),
}

#[derive(Clone, Debug)]
pub struct ResourceBlock {
    /// With no instance key.
    pub address: Address,
    pub block: Arc<Block>,
    pub expansion: Expansion,
    pub remote_call: Option<Span>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OtherResource {
    pub address: Address,
    pub has_provisioner: bool,
    /// Only for a type that [`crate::Resources::is_counted`].
    pub expansion: Option<Expansion>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Expansion {
    Single,
    /// The name of `count` or `for_each`, and the keys that it gives if they are known.
    Repeated {
        span: Span,
        keys: Option<Arc<[InstanceKey]>>,
    },
}

#[derive(Clone, Debug)]
pub struct Module {
    pub path: ModulePath,
    pub folder: PathBuf,
    pub files: Vec<Arc<crate::ast::File>>,
    pub is_remote: bool,
    /// A syntax error or an unreadable file may hide blocks.
    pub has_syntax_errors: bool,
}

#[derive(Clone, Debug)]
pub struct ModuleCall {
    pub caller: ModulePath,
    pub name: SmolStr,
    pub block: Arc<Block>,
    pub expansion: Expansion,
    /// The called folder, or why it cannot be read.
    pub folder: Result<PathBuf, String>,
    pub remote_call: Option<Span>,
}

#[derive(Debug)]
pub struct Provider {
    pub address: ProviderAddress,
    pub header: Span,
    pub body: Value,
}

#[derive(Clone, Debug)]
pub struct Move {
    pub header: Span,
    pub from: MoveEndpoint,
    pub to: MoveEndpoint,
}

#[derive(Clone, Debug)]
pub struct Removal {
    /// With no instance keys.
    pub from: MoveEndpoint,
    pub destroy: bool,
}

/// An address in a `moved` or `removed` block, made absolute.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum MoveEndpoint {
    Module(ModulePath),
    Resource(Address),
}

#[derive(Clone, Debug)]
pub struct Import {
    /// A key that cannot be worked out is [`InstanceKey::Unknown`].
    pub to: Address,
    pub id: Value,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EvalError {
    pub kind: EvalErrorKind,
    pub span: Span,
    pub message: String,
}

impl From<&SyntaxError> for EvalError {
    fn from(error: &SyntaxError) -> EvalError {
        let kind = if error.exceeds_limit { EvalErrorKind::Limit } else { EvalErrorKind::Syntax };
        EvalError { kind, span: error.span, message: error.message.clone() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum EvalErrorKind {
    /// HCL, a template or YAML does not parse.
    Syntax,
    Limit,
    /// A file of the configuration cannot be read.
    Unreadable,
}
