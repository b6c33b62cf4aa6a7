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
    /// A Terragrunt unit elsewhere takes this folder as its source.
    pub is_terragrunt_source: bool,
    /// The top folder of the repository. It bounds what the unit may read until it is trusted.
    pub repository_folder: PathBuf,
}
