//! Units, as a fix needs to see them.
//!
//! A unit is one thing that gets a plan: a root module with one set of variables and one state.
//! Units share modules and files, so an edit that is made for one of them can reach the others.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::Analysis;
use crate::fixes::TextEdit;

/// The unit that a fix is for, and the way to all the others.
pub trait UnitLookup {
    fn current(&self) -> &dyn AnalysedUnit;

    /// The other units that read any of these files. `None` if kubetf cannot look at them all.
    fn others_reading(&self, files: &[&Path]) -> Option<Vec<Box<dyn AnalysedUnit + '_>>>;
}

/// In every unit but the current one, the instances of other providers' resources are evaluated
/// too.
pub trait AnalysedUnit {
    /// As the title of a fix names it.
    fn name(&self) -> String;

    fn existence(&self) -> Existence;

    fn analysis(&self) -> &Analysis;

    /// The analysis as it would be after these edits.
    fn analyse_with(&self, edits: &[TextEdit]) -> Option<Analysis>;

    /// The analysis of its root module with no state, and with the workspace and every variable
    /// unknown. What is known there is the same in every environment.
    fn analysis_without_inputs(&self) -> Arc<Analysis>;

    /// The path under which it has read a file. A symbolic link can make that another one.
    fn path_of(&self, file: &Path) -> Option<PathBuf>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Existence {
    /// The repository shows it.
    Known,
    /// It stands for any number of units that kubetf cannot list, such as the workspaces of a
    /// remote backend.
    Unlisted,
    /// It stands for a workspace that is created later.
    Future,
}
