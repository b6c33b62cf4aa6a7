//! What a fix needs to know about units.
//!
//! A unit is one thing that gets a plan: a root module with one set of variables and one state.
//! Units share modules and files, so an edit that is made for one of them can reach the others.

use std::path::{Path, PathBuf};

use crate::neighbours::UnitDescription;
use crate::text_edit::TextEdit;
use crate::{Analysis, AnalysisInput};

/// Gives the unit that a fix is for, and finds the others that the fix reaches.
pub trait UnitLookup {
    fn current(&self) -> &dyn AnalysedUnit;

    /// The other units that read any of these files, or `None` if kubetf cannot look at them all.
    fn others_reading(&self, files: &[&Path]) -> Option<Vec<Box<dyn AnalysedUnit + '_>>>;

    /// Every other unit of the repository, or `None` if kubetf cannot look at them all.
    fn all_others(&self) -> Option<Vec<Box<dyn AnalysedUnit + '_>>>;

    /// Resolves the symbolic links in a path.
    fn real_path(&self, file: &Path) -> PathBuf;
}

/// A unit that can be analysed again with edits. In every unit but the current one, the instances
/// of other providers' resources are evaluated too.
pub trait AnalysedUnit {
    /// The name that the title of a fix uses for the unit.
    fn name(&self) -> String;

    fn existence(&self) -> Existence;

    fn description(&self) -> UnitDescription;

    fn analysis(&self) -> &Analysis;

    /// The analysis as it would be after these edits.
    fn analyse_with(&self, edits: &[TextEdit]) -> Option<Analysis>;

    /// The unit's root module with no state, and with the workspace and every variable unknown.
    /// What is known there is the same in every environment.
    fn without_inputs(&self) -> AnalysisInput;

    /// The path under which the unit has read a file. With a symbolic link, that can be another
    /// path than the current unit's.
    fn path_of(&self, file: &Path) -> Option<PathBuf>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Existence {
    /// The repository shows that the unit exists.
    Known,
    /// The unit represents any number of units that kubetf cannot list, such as the workspaces of a
    /// remote backend.
    Unlisted,
    /// The unit represents a workspace that is created later.
    Future,
}
