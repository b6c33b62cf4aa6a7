//! Works out the fixes and refactorings of one unit, and judges them in all other units that read
//! the edited text.
//!
//! The other units are loaded only for this, and from files alone: no cluster is asked and no
//! program is run.

mod cache;
mod environments;
mod lazy_unit;
mod load;
mod mentions;
mod variable_files;

use std::cell::Cell;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use kubetf_analysis::fixes::rename::{self, Rename, Subject};
use kubetf_analysis::fixes::{self, Fix, TextEdit};
use kubetf_analysis::neighbours::UnitDescription;
use kubetf_analysis::refactor::{self, Bulk, Refactoring};
use kubetf_analysis::unit::{AnalysedUnit, Existence, UnitLookup};
use kubetf_analysis::{Action, Analysis, AnalysisInput, Command, Finding};

pub use self::cache::UnitCache;
pub use self::lazy_unit::LazyUnit;
use crate::binding::BindingRequest;
use crate::files::real_path;
use crate::repository::Repository;

pub struct Fixer<'a> {
    current: NamedUnit<'a>,
    units_judged: Cell<usize>,
}

impl<'a> Fixer<'a> {
    pub fn new(unit: Arc<LazyUnit>, repository: &'a Repository, cache: &'a UnitCache) -> Fixer<'a> {
        let current = NamedUnit { name: String::new(), unit, repository, cache };
        Fixer { current, units_judged: Cell::new(0) }
    }

    /// Whether two findings have the same fixes, as those in the instances of one block often do.
    /// Working a fix out costs an analysis, so this is worth asking first.
    pub fn have_same_fixes(a: &Finding, b: &Finding) -> bool {
        let is_about_a_field = a.path.is_some()
            && a.fixes.iter().all(|fix| fix.action != Action::Run(Command::PlanReplacement));
        is_about_a_field && a.span == b.span && a.related == b.related && a.fixes == b.fixes
    }

    /// Counts the times that a fix was judged in another unit. In a large repository, that is most
    /// of what fixes cost.
    pub fn units_judged(&self) -> usize {
        self.units_judged.get()
    }

    pub fn fixes(&self, finding: &Finding) -> Vec<Fix> {
        let start = Instant::now();
        let judged_before = self.units_judged();
        let fixes = fixes::resolve(self, finding);
        tracing::debug!(
            took = ?start.elapsed(),
            code = finding.code.name(),
            fixes = fixes.len(),
            other_units = self.units_judged() - judged_before,
            "worked out fixes"
        );
        fixes
    }

    pub fn refactorings(&self, path: &Path, selection: Range<usize>) -> Vec<Refactoring> {
        refactor::available_at(self, path, selection)
    }

    /// Works out a refactoring that was offered in a file without its edits.
    pub fn bulk_refactoring(&self, path: &Path, bulk: Bulk) -> Option<Fix> {
        refactor::work_out(self, path, bulk)
    }

    /// The error says why the rename is refused.
    pub fn rename(&self, subject: &Subject, new_name: &str) -> Result<Rename, String> {
        rename::rename(self, subject, new_name)
    }

    /// Returns the edits of each finding's best safe fix, if all of its files may be written. These
    /// fixes can be made together.
    pub fn safe_fixes(&self, findings: &[&Finding]) -> Vec<Option<Vec<TextEdit>>> {
        let groups: Vec<_> = findings.chunk_by(|a, b| Fixer::have_same_fixes(a, b)).collect();
        let distinct: Vec<_> = groups.iter().map(|group| group[0]).collect();

        let mut all = Vec::new();
        for (group, edits) in groups.iter().zip(fixes::safe_fixes(self, &distinct)) {
            let edits = edits.filter(|edits| edits.iter().all(|edit| self.may_write(&edit.path)));
            all.extend(std::iter::repeat_n(edits, group.len()));
        }
        all
    }

    fn may_write(&self, path: &Path) -> bool {
        let spec = self.current.unit.spec();
        spec.access.allows(&real_path(path)) && !spec.excludes(path)
    }

    fn named(&self, units: Vec<Arc<LazyUnit>>) -> Vec<Box<dyn AnalysedUnit + '_>> {
        let NamedUnit { repository, cache, .. } = self.current;
        self.units_judged.set(self.units_judged.get() + units.len());
        let named = units.into_iter().map(|unit| NamedUnit {
            name: self.name_of(&unit),
            unit,
            repository,
            cache,
        });
        named.map(|unit| Box::new(unit) as Box<dyn AnalysedUnit>).collect()
    }

    /// Names another root module by its folder, and another environment by its own name.
    fn name_of(&self, other: &LazyUnit) -> String {
        let current = self.current.unit.spec();
        let other = other.spec();
        let folder = other.folder_title(current.repository_folder());
        match &other.environment {
            Some(name) if other.folder() == current.folder() => name.clone(),
            Some(name) => format!("{name} in {folder}"),
            None => folder,
        }
    }
}

impl UnitLookup for Fixer<'_> {
    fn current(&self) -> &dyn AnalysedUnit {
        &self.current
    }

    fn others_reading(&self, files: &[&Path]) -> Option<Vec<Box<dyn AnalysedUnit + '_>>> {
        let NamedUnit { unit, repository, cache, .. } = &self.current;
        Some(self.named(cache.others_reading(files, unit, repository)?))
    }

    fn all_others(&self) -> Option<Vec<Box<dyn AnalysedUnit + '_>>> {
        let NamedUnit { unit, repository, cache, .. } = &self.current;
        Some(self.named(cache.all_others(unit, repository)?))
    }

    fn real_path(&self, file: &Path) -> PathBuf {
        real_path(file)
    }
}

/// A unit as the analysis's fixes see it.
struct NamedUnit<'a> {
    name: String,
    unit: Arc<LazyUnit>,
    repository: &'a Repository,
    cache: &'a UnitCache,
}

impl AnalysedUnit for NamedUnit<'_> {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn existence(&self) -> Existence {
        self.unit.existence
    }

    fn description(&self) -> UnitDescription {
        let LazyUnit { unit, state, .. } = &*self.unit;
        let request = BindingRequest::new(
            &unit.spec,
            unit.evaluation(),
            state.as_deref().ok(),
            &self.repository.settings,
        );
        UnitDescription {
            name: self.name(),
            folder: real_path(unit.spec.folder()),
            state_name: unit.spec.environment.clone(),
            is_example: unit.spec.is_example(),
            namings: self.repository.connections.namings(&request),
        }
    }

    fn analysis(&self) -> &Analysis {
        self.unit.analysis(&self.repository.files)
    }

    fn analyse_with(&self, edits: &[TextEdit]) -> Option<Analysis> {
        self.unit.analyse_with(edits, &self.repository.files)
    }

    fn without_inputs(&self) -> AnalysisInput {
        self.cache.without_inputs(&self.unit, &self.repository.files).offline_input()
    }

    fn path_of(&self, file: &Path) -> Option<PathBuf> {
        self.unit.path_of(file)
    }
}
