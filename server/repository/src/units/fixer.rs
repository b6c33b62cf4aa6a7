//! Works out the fixes and refactorings of one unit, with the others at hand.

use std::cell::Cell;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kubetf_analysis::fixes::{self, Fix, TextEdit};
use kubetf_analysis::unit::{self, Existence, UnitLookup};
use kubetf_analysis::{Analysis, Finding, refactor};
use kubetf_hcl::files::relative;

use super::LazyUnit;
use crate::repository::Repository;

pub struct Fixer<'a> {
    current: NamedUnit<'a>,
    units_judged: Cell<usize>,
}

impl<'a> Fixer<'a> {
    pub fn new(unit: Arc<LazyUnit>, workspace: &'a Repository) -> Fixer<'a> {
        Fixer {
            current: NamedUnit { name: String::new(), unit, workspace },
            units_judged: Cell::new(0),
        }
    }

    /// How many times another unit has been looked at, which is most of what fixes cost in a large
    /// repository.
    pub fn units_judged(&self) -> usize {
        self.units_judged.get()
    }

    pub fn fixes(&self, finding: &Finding) -> Vec<Fix> {
        fixes::resolve(self, finding)
    }

    /// The edits of the finding's best safe fix.
    pub fn safe_fix(&self, finding: &Finding) -> Option<Vec<TextEdit>> {
        let remedies = vec![finding.fixes.iter().find(|remedy| remedy.safe)?.clone()];
        let fixes = self.fixes(&Finding { fixes: remedies, ..finding.clone() });
        Some(fixes.into_iter().find(|fix| fix.safe && !fix.edits.is_empty())?.edits)
    }

    pub fn refactorings(&self, path: &Path, selection: Range<usize>) -> Vec<Fix> {
        refactor::available_at(self, path, selection)
    }

    /// Another root module is named by its folder, and an environment by its own name.
    fn name_of(&self, other: &LazyUnit) -> String {
        let current = &self.current.unit;
        let folder = root_name(&current.top, &other.root);
        match &other.name {
            Some(name) if other.root == current.root => name.clone(),
            Some(name) => format!("{name} in {folder}"),
            None => folder,
        }
    }
}

/// As the title of a fix names a root module.
pub fn root_name(top: &Path, root: &Path) -> String {
    if root == top { "the top folder".into() } else { relative(top, root) }
}

impl UnitLookup for Fixer<'_> {
    fn current(&self) -> &dyn unit::AnalysedUnit {
        &self.current
    }

    fn others_reading(&self, files: &[&Path]) -> Option<Vec<Box<dyn unit::AnalysedUnit + '_>>> {
        let workspace = self.current.workspace;
        let mut others: Vec<Box<dyn unit::AnalysedUnit>> = Vec::new();
        for unit in workspace.units.reading(files, &self.current.unit, workspace)? {
            others.push(Box::new(NamedUnit { name: self.name_of(&unit), unit, workspace }));
        }
        self.units_judged.set(self.units_judged.get() + others.len());
        Some(others)
    }
}

struct NamedUnit<'a> {
    name: String,
    unit: Arc<LazyUnit>,
    workspace: &'a Repository,
}

impl unit::AnalysedUnit for NamedUnit<'_> {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn existence(&self) -> Existence {
        self.unit.existence
    }

    fn analysis(&self) -> &Analysis {
        self.unit.analysis(&self.workspace.files)
    }

    fn analyse_with(&self, edits: &[TextEdit]) -> Option<Analysis> {
        self.unit.analyse_with(edits, &self.workspace.files)
    }

    fn analysis_without_inputs(&self) -> Arc<Analysis> {
        self.workspace
            .units
            .without_inputs(&self.unit, self.workspace)
            .analysis(&self.workspace.files)
            .clone()
    }

    fn path_of(&self, file: &Path) -> Option<PathBuf> {
        self.unit.path_of(file)
    }
}
