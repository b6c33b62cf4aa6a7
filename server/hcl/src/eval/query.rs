//! The queries that the evaluator can answer, and their answers.

use std::path::PathBuf;
use std::sync::Arc;

use smol_str::SmolStr;

use super::instance_set::InstanceSet;
use super::module_tree::{ModuleTree, ResourceBatch};
use super::scenario::Question;
use crate::address::{Address, InstanceKey, ModulePath, ProviderAddress};
use crate::evaluation::Instance;
use crate::host::{FileError, FolderEntry, VariableArgument};
use crate::module::calls::InstalledModules;
use crate::module::variable_files::VariableFiles;
use crate::module::{BlockBatch, Declarations};
use crate::sharing::ByAddress;
use crate::span::Span;
use crate::symbol::{ProviderName, Symbol};
use crate::value::Value;

/// A question about one module instance.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Query {
    pub module: Arc<ModulePath>,
    pub kind: QueryKind,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum QueryKind {
    Declared(Symbol, Aspect),
    /// The blocks and instances of a batch of resources.
    ResourceBatch(ByAddress<BlockBatch>),
    /// Everything that a batch of module calls leads to.
    ModuleTree(ByAddress<BlockBatch>),
    /// The module as its caller sees it.
    Interface,
    /// What the resources that use this provider inherit.
    ResourceContext(ProviderName),
    /// All of the module's outputs, or one, as an object.
    Outputs(Option<SmolStr>),
    /// Whether the next plan changes any resource in the module instance, or below it.
    PendingInModule,
    Input(Input),
}

/// What is asked about a declared symbol.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Aspect {
    /// The value of a reference to the symbol. For a provider, this is its body.
    Value,
    /// The value of a reference to a module call, with only this one output.
    Output(SmolStr),
    /// A value in the shape of a variable's type, with a string wherever the type has one.
    TypeSample,
    Header,
    InstanceSet,
    Instance(InstanceKey),
    /// The value that an instance of a module call passes for a variable.
    Argument(InstanceKey, SmolStr),
    /// Whether the next plan changes any of these resources.
    Pending(ChangeScope),
}

/// Which resources a query about pending changes covers.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum ChangeScope {
    /// The instances of a resource, or everything inside the instances of a module call.
    Itself,
    /// Whatever `depends_on` names, and for a data source also the resources that it refers to.
    Dependencies,
    /// Everything that the block refers to, directly or not.
    Ancestors,
    /// Everything that one argument of a module call refers to, directly or not.
    AncestorsOfArgument(SmolStr),
}

/// A query that reads from outside the evaluator and has no dependencies. Inputs are cheap, and are
/// answered again in every evaluation.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Input {
    Module(PathBuf),
    InstalledModules,
    VariableFiles,
    GivenVariables,
    Workspace,
    File(PathBuf),
    Folder(PathBuf),
    /// The file that a path stands for under an overlay.
    Location(PathBuf),
    WrapperInputs,
    UnknownWrapperFlags,
    /// The wrapper's `source` argument that downloads the root module.
    WrapperSource,
    Scenario(Question),
    EvaluatesEverything,
    ResourcesRevision,
    /// The revision of what is known about an instance besides its configuration and its state.
    InstanceRevision(Address),
}

#[derive(Clone)]
pub(super) enum Answer {
    Absent,
    Value(Value),
    Header(Span),
    InstanceSet(Arc<InstanceSet>),
    Instance(Arc<Instance>),
    ResourceBatch(Arc<ResourceBatch>),
    ModuleTree(Arc<ModuleTree>),
    /// The error says why the module cannot be read.
    Interface(Result<Arc<ModuleInterface>, String>),
    ResourceContext(Arc<ResourceContext>),
    Module(Result<Arc<Declarations>, FileError>),
    InstalledModules(Arc<InstalledModules>),
    VariableFiles(Arc<VariableFiles>),
    GivenVariables(Arc<GivenVariables>),
    Workspace(Option<String>),
    EvaluatesEverything(bool),
    File(Result<Arc<[u8]>, FileError>),
    Folder(Result<Arc<[FolderEntry]>, FileError>),
    Location(PathBuf),
    Revision(u64),
    Guess(Option<bool>),
    /// `None` means that it cannot be known.
    Pending(Option<bool>),
}

impl QueryKind {
    /// Returns the symbols whose blocks the answer depends on.
    pub fn symbols(&self) -> &[Symbol] {
        match self {
            QueryKind::Declared(symbol, _) => std::slice::from_ref(symbol),
            QueryKind::ResourceBatch(batch) | QueryKind::ModuleTree(batch) => &batch.symbols,
            QueryKind::Interface
            | QueryKind::ResourceContext(_)
            | QueryKind::Outputs(_)
            | QueryKind::PendingInModule
            | QueryKind::Input(_) => &[],
        }
    }
}

/// The parts of [`crate::Inputs`] that give the root module's variables their values.
#[derive(Default, PartialEq, Eq)]
pub(super) struct GivenVariables {
    pub environment: Vec<(String, String)>,
    pub arguments: Vec<VariableArgument>,
    pub are_external: bool,
}

/// A module instance as its caller sees it.
#[derive(PartialEq, Eq)]
pub(super) struct ModuleInterface {
    pub outputs: Vec<SmolStr>,
    pub has_syntax_errors: bool,
}

/// What a resource instance inherits from the modules around it.
#[derive(PartialEq, Eq)]
pub(super) struct ResourceContext {
    /// A module call picks one of the provider's instances.
    pub is_provider_keyed: bool,
    pub provider: ProviderAddress,
    pub remote_call: Option<Span>,
}
