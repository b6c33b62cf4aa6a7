//! How a unit is named, and where it was found.

use std::path::{Path, PathBuf};

/// Names a unit: one thing that gets a plan. Everything that is kept for a unit is keyed by this,
/// since several units may share one root module.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct UnitId {
    /// The folder that the user knows the unit by.
    pub folder: PathBuf,
    /// With `None`, the unit follows whichever environment the user selects for the folder.
    pub environment: Option<String>,
}

impl UnitId {
    /// Names the unit that follows the user's selection.
    pub fn selected(folder: &Path) -> UnitId {
        UnitId { folder: folder.into(), environment: None }
    }
}

/// What a search of the repository knows of a unit. Its spec is built from this.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct UnitLocation {
    pub id: UnitId,
    pub kind: UnitKind,
    /// The top folder of the repository. It bounds what the unit may read until it is trusted.
    pub repository_folder: PathBuf,
}

/// What makes a folder a unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum UnitKind {
    /// It holds a root module.
    Terraform,
    /// It holds a `terragrunt.hcl`.
    Terragrunt,
    /// It holds a `terragrunt.hcl` that a stack copies its units from.
    TerragruntTemplate,
    /// It holds a `terragrunt.stack.hcl` whose units have not been generated.
    TerragruntStack,
    /// It holds a module that may be the source of a Terragrunt unit, though kubetf cannot tell.
    TerragruntSource,
}
