//! What can be asked of an evaluation, and what comes back.

use std::path::PathBuf;
use std::sync::Arc;

use smol_str::SmolStr;

use super::dependencies::Among;
use super::expansion::Expansion;
use super::listing::Listing;
use super::providers::Placement;
use super::scopes::Exterior;
use super::survey::Survey;
use crate::address::{Address, InstanceKey, ModulePath};
use crate::evaluation::Instance;
use crate::host::{FolderEntry, Unreadable};
use crate::module::calls::Installed;
use crate::module::variable_files::VariableFiles;
use crate::module::{Batch, Declarations, ProviderName, Symbol};
use crate::sharing::Same;
use crate::span::Span;
use crate::value::Value;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Query {
    pub module: Arc<ModulePath>,
    pub subject: Subject,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Subject {
    Declared(Symbol, Part),
    /// Of a batch of resources.
    Listing(Same<Batch>),
    /// Of all that a batch of module calls leads to.
    Survey(Same<Batch>),
    Exterior,
    Placement(ProviderName),
    /// All of the module's outputs, or one, as an object.
    Outputs(Option<SmolStr>),
    /// Whether the next plan changes any resource in the module instance, or below it.
    PendingInModule,
    Input(Input),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Part {
    /// What a reference gives. Of a provider, its body.
    Value,
    /// What a reference to a module call gives, with all outputs but one left out.
    Output(SmolStr),
    /// Of a variable: a value in the shape of its type, with a string wherever the type has one.
    Strings,
    Header,
    Expansion,
    Instance(InstanceKey),
    /// What an instance of a module call passes for a variable.
    Argument(InstanceKey, SmolStr),
    /// Whether the next plan changes any of these resources.
    Pending(Among),
}

/// These look outside the memo and ask nothing. They are cheap, and are answered anew in every
/// evaluation.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Input {
    Module(PathBuf),
    Installed,
    VariableFiles,
    File(PathBuf),
    Folder(PathBuf),
    ResourcesRevision,
    /// What is known of one instance besides its configuration and the state at its address.
    Refreshed(Address),
}

#[derive(Clone)]
pub(super) enum Answer {
    Absent,
    Value(Value),
    Header(Span),
    Expansion(Arc<Expansion>),
    Instance(Arc<Instance>),
    Listing(Arc<Listing>),
    Survey(Arc<Survey>),
    /// Or why the module cannot be read.
    Exterior(Result<Arc<Exterior>, String>),
    Placement(Arc<Placement>),
    Module(Result<Arc<Declarations>, Unreadable>),
    Installed(Arc<Installed>),
    VariableFiles(Arc<VariableFiles>),
    File(Result<Arc<[u8]>, Unreadable>),
    Folder(Result<Arc<[FolderEntry]>, Unreadable>),
    Revision(u64),
    /// `None` where it cannot be told.
    Pending(Option<bool>),
}

impl Subject {
    /// Those whose blocks the answer depends on.
    pub fn symbols(&self) -> &[Symbol] {
        match self {
            Subject::Declared(symbol, _) => std::slice::from_ref(symbol),
            Subject::Listing(batch) | Subject::Survey(batch) => &batch.symbols,
            Subject::Exterior
            | Subject::Placement(_)
            | Subject::Outputs(_)
            | Subject::PendingInModule
            | Subject::Input(_) => &[],
        }
    }
}
