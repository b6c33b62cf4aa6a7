//! Terraform's addresses of modules and resource instances.

use smol_str::SmolStr;

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Address {
    pub module: ModulePath,
    pub mode: ResourceMode,
    pub resource_type: SmolStr,
    pub name: SmolStr,
    pub key: InstanceKey,
}

/// Empty for the root module.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ModulePath(pub Vec<ModuleStep>);

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ModuleStep {
    pub name: SmolStr,
    pub key: InstanceKey,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum ResourceMode {
    Managed,
    Data,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum InstanceKey {
    None,
    Index(u64),
    Name(SmolStr),
    /// Stands for all instances of a block whose `count` or `for_each` is unknown. Prints as nothing.
    Unknown,
}
