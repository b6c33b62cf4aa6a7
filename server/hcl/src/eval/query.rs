//! What can be asked of an evaluation, and what comes back.

use std::path::PathBuf;
use std::sync::Arc;

use smol_str::SmolStr;

use super::expansion::InstanceSet;
use super::module_instances::ModuleInterface;
use super::module_tree::ModuleTree;
use super::providers::ResourceContext;
use super::resource_batch::ResourceBatch;
use crate::address::{Address, InstanceKey, ModulePath};
use crate::evaluation::Instance;
use crate::host::{FileError, FolderEntry};
use crate::module::calls::InstalledModules;
use crate::module::variable_files::VariableFiles;
use crate::module::{BlockBatch, Declarations};
use crate::sharing::ByAddress;
use crate::span::Span;
use crate::symbol::{ProviderName, Symbol};
use crate::value::Value;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Query {
    pub module: Arc<ModulePath>,
    pub kind: QueryKind,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum QueryKind {
    Declared(Symbol, Aspect),
    /// Of a batch of resources.
    ResourceBatch(ByAddress<BlockBatch>),
    /// Of all that a batch of module calls leads to.
    ModuleTree(ByAddress<BlockBatch>),
    Interface,
    ResourceContext(ProviderName),
    /// All of the module's outputs, or one, as an object.
    Outputs(Option<SmolStr>),
    /// Whether the next plan changes any resource in the module instance, or below it.
    PendingInModule,
    Input(Input),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Aspect {
    /// What a reference gives. Of a provider, its body.
    Value,
    /// What a reference to a module call gives, with all outputs but one left out.
    Output(SmolStr),
    /// Of a variable: a value in the shape of its type, with a string wherever the type has one.
    TypeSample,
    Header,
    InstanceSet,
    Instance(InstanceKey),
    /// What an instance of a module call passes for a variable.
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

/// These look outside the memo and ask nothing. They are cheap, and are answered anew in every
/// evaluation.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Input {
    Module(PathBuf),
    InstalledModules,
    VariableFiles,
    File(PathBuf),
    Folder(PathBuf),
    ResourcesRevision,
    /// What is known of one instance besides its configuration and the state at its address.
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
    /// Or why the module cannot be read.
    Interface(Result<Arc<ModuleInterface>, String>),
    ResourceContext(Arc<ResourceContext>),
    Module(Result<Arc<Declarations>, FileError>),
    InstalledModules(Arc<InstalledModules>),
    VariableFiles(Arc<VariableFiles>),
    File(Result<Arc<[u8]>, FileError>),
    Folder(Result<Arc<[FolderEntry]>, FileError>),
    Revision(u64),
    /// `None` where it cannot be told.
    Pending(Option<bool>),
}

impl QueryKind {
    /// Those whose blocks the answer depends on.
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
