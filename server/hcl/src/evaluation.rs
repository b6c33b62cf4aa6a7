//! The parts of an [`Evaluation`](crate::Evaluation), as plain data.

use std::path::PathBuf;
use std::sync::Arc;

use smol_str::SmolStr;

use crate::address::{Address, InstanceKey, ModulePath, ProviderAddress};
use crate::ast::{Block, Body, File, Name, SyntaxError};
use crate::span::Span;
use crate::value::Value;

#[derive(Clone, Debug)]
pub struct Backend {
    /// The label of the `backend` block, or `cloud`.
    pub kind: SmolStr,
    pub header: Span,
    pub body: Value,
}

/// One instance of a resource or a data source.
#[derive(Clone, Debug)]
pub struct Instance {
    pub address: Address,
    pub block: Arc<Block>,
    /// The arguments and nested blocks, with `dynamic` expanded and meta-arguments left out.
    pub body: Value,
    pub provider: ProviderAddress,
    pub lifecycle: Lifecycle,
    /// The assumptions behind the values in the body.
    pub assumptions: Vec<Assumption>,
    /// This is false if the `count` or `for_each` of the block, or of a module around it, is
    /// unknown.
    pub existence_known: bool,
    /// In a downloaded module, this is the header of the user's own `module` block that leads to
    /// it.
    pub remote_call: Option<Span>,
}

impl Instance {
    /// Returns the header of the block or, in a downloaded module, that of the user's own call.
    pub fn editable_header(&self) -> Span {
        self.remote_call.unwrap_or(self.block.header)
    }

    /// Makes an empty instance that is written nowhere, and so stays valid whatever is edited.
    pub fn unwritten(address: Address, provider: ProviderAddress) -> Instance {
        let nowhere = Span::NOWHERE;
        let block = Block {
            kind: Name { text: "resource".into(), span: nowhere },
            labels: Vec::new(),
            body: Body::default(),
            header: nowhere,
            span: nowhere,
        };
        Instance {
            address,
            block: Arc::new(block),
            body: Value::object(Vec::new(), false, nowhere),
            provider,
            lifecycle: Lifecycle::default(),
            assumptions: Vec::new(),
            existence_known: true,
            remote_call: None,
        }
    }

    /// Returns an unwritten instance with this one's address and provider.
    pub fn without_source(&self, existence_known: bool) -> Instance {
        Instance {
            existence_known,
            ..Instance::unwritten(self.address.clone(), self.provider.clone())
        }
    }
}

/// A value that is taken from the state, though the next plan may find it to be different.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assumption {
    /// The reference that leads to the value. It is [`Span::NOWHERE`] in `count` or `for_each`.
    pub span: Span,
    pub reason: SmolStr,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Lifecycle {
    /// An empty path stands for `all`.
    pub ignore_changes: Vec<Vec<TraversalStep>>,
    pub prevent_destroy: bool,
    pub create_before_destroy: bool,
    /// With `destroy = false`, Terraform drops an instance from the state and leaves its object.
    pub forgets: bool,
    pub replace_trigger: Option<ReplaceTrigger>,
}

/// A `replace_triggered_by` that fires in the next plan, or that may fire.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ReplaceTrigger {
    pub span: Span,
    pub is_certain: bool,
}

/// One step of a path whose keys are all known, as in `ignore_changes`.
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
    /// The address has no instance key.
    pub address: Address,
    pub block: Arc<Block>,
    pub expansion: Expansion,
    pub remote_call: Option<Span>,
}

/// A managed resource block that the resolver did not select for evaluation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OtherResource {
    pub address: Address,
    pub has_provisioner: bool,
    /// This is set only if [`crate::ResourceResolver::should_expand`] asks for it.
    pub details: Option<OtherResourceDetails>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OtherResourceDetails {
    pub header: Span,
    pub provider: ProviderAddress,
    pub expansion: Expansion,
}

/// Whether a block has `count` or `for_each`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Expansion {
    Single,
    /// `span` is the argument's name, and `keys` are the instance keys if they are all known.
    Repeated {
        span: Span,
        keys: Option<Arc<[InstanceKey]>>,
    },
}

/// One instance of a module.
#[derive(Clone, Debug)]
pub struct Module {
    pub path: ModulePath,
    pub folder: PathBuf,
    pub files: Vec<Arc<File>>,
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

impl ModuleCall {
    /// Like [`Instance::editable_header`].
    pub fn editable_header(&self) -> Span {
        self.remote_call.unwrap_or(self.block.header)
    }
}

#[derive(Debug)]
pub struct Provider {
    pub address: ProviderAddress,
    pub header: Span,
    pub body: Value,
}

/// A `moved` block.
#[derive(Clone, Debug)]
pub struct Move {
    pub header: Span,
    pub from: MoveEndpoint,
    pub to: MoveEndpoint,
}

/// A `removed` block.
#[derive(Clone, Debug)]
pub struct Removal {
    /// The address has no instance keys.
    pub from: MoveEndpoint,
    pub destroy: bool,
}

/// An address in a `moved` or `removed` block, made absolute.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum MoveEndpoint {
    Module(ModulePath),
    Resource(Address),
}

/// One instance of an `import` block.
#[derive(Clone, Debug)]
pub struct Import {
    /// A key that cannot be evaluated is [`InstanceKey::Unknown`].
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
    /// The configuration exceeds one of kubetf's limits, so a part of it is not checked.
    Limit,
    /// A file of the configuration cannot be read.
    Unreadable,
}

impl ResourceBlock {
    /// Whether Terraform leaves the object of an instance that the block no longer has.
    pub fn forgets(&self) -> bool {
        crate::module::literals::forgets(&self.block) == Some(true)
    }
}
