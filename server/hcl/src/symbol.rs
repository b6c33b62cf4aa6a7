//! The names that a module's blocks declare.

use std::fmt;

use smol_str::SmolStr;

use crate::address::ResourceMode;

/// Something that a module declares. It is unique within that module.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Symbol {
    Variable(SmolStr),
    Local(SmolStr),
    Output(SmolStr),
    ModuleCall(SmolStr),
    /// A resource or a data source, with its type and its name.
    Resource(ResourceMode, SmolStr, SmolStr),
    Provider(ProviderName),
}

/// A provider configuration as one module names it, such as `kubernetes.east`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ProviderName {
    pub name: SmolStr,
    pub alias: Option<SmolStr>,
}

/// Prints the symbol as an expression would refer to it.
impl fmt::Display for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Symbol::Variable(name) => write!(f, "var.{name}"),
            Symbol::Local(name) => write!(f, "local.{name}"),
            Symbol::Output(name) => write!(f, "output.{name}"),
            Symbol::ModuleCall(name) => write!(f, "module.{name}"),
            Symbol::Resource(ResourceMode::Managed, resource_type, name) => {
                write!(f, "{resource_type}.{name}")
            }
            Symbol::Resource(ResourceMode::Data, resource_type, name) => {
                write!(f, "data.{resource_type}.{name}")
            }
            Symbol::Provider(provider) => write!(f, "provider.{}", provider.name),
        }
    }
}
