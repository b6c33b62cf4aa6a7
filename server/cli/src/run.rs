//! One run of a command over the units on its command line.

mod base;
mod linked;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use kubetf_hcl::files::relative;
use kubetf_hcl::host::VariableArgument;
use kubetf_hcl::parallel;
use kubetf_repository::files::{FileCache, real_path};
use kubetf_repository::schemas::CrdCatalog;
use kubetf_repository::wording::unknown_name;
use kubetf_repository::{
    LiveUnit, MAX_ENVIRONMENTS, Repository, Settings, UnitCache, UnitId, UnitLocation, binding,
    threads,
};

use self::base::BaseUnits;
pub use self::base::{BaseUnit, Occurrence};
use crate::invocation::current_dir;
use crate::output::{self, ExitStatus, Progress};
use crate::paths::{self, FoundUnits};

/// A unit with a cluster spends most of its time waiting, so more are under way than there are
/// cores.
const MAX_CONCURRENT_LIVE_UNITS: usize = 8;

pub struct Run {
    pub repository: Repository,
    /// The units that were loaded only to judge fixes.
    pub unit_cache: UnitCache,
    current_dir: PathBuf,
    found: FoundUnits,
    takes_all_environments: bool,
    base: Option<BaseUnits>,
}

/// What a command made of each unit.
pub struct RunResults<T> {
    pub results: Vec<T>,
    /// Each of these makes the run incomplete, and stops no other unit.
    pub failures: BTreeSet<String>,
    notes: Vec<String>,
}

struct UnitResult<T> {
    result: Option<T>,
    failures: Vec<String>,
    /// A variable file that was asked for, and that the unit lacks.
    missing_variable_file: Option<PathBuf>,
    /// The variables that the unit declares, if that is known and `--var` may name some.
    declared_variables: Option<Vec<String>>,
}

impl Run {
    pub fn new(paths: &[PathBuf], settings: Settings) -> Result<Run> {
        Run::with_files(paths, settings, FileCache::default())
    }

    fn with_files(paths: &[PathBuf], settings: Settings, files: FileCache) -> Result<Run> {
        if settings.uses_clusters() {
            binding::check_settings(settings.context.as_deref(), settings.kubeconfig.as_deref())?;
        }
        CrdCatalog::chosen()?;
        let repository =
            Repository::for_command(settings, files, threads::runtime()?.handle().clone());
        let current_dir = current_dir()?;
        let found = paths::find_units(paths, &current_dir, &repository)?;
        Ok(Run {
            repository,
            unit_cache: UnitCache::default(),
            current_dir,
            found,
            takes_all_environments: false,
            base: None,
        })
    }

    /// Starts a command that only shows things. It sends no dry run, and fails if it finds no unit.
    pub fn for_inspection(path: &Path, settings: Settings) -> Result<Run> {
        let run = Run::new(&[path.into()], Settings { dry_run: false, ..settings })?;
        run.ensure_units(path)?;
        Ok(run)
    }

    pub fn ensure_units(&self, path: &Path) -> Result<()> {
        let path = path.display();
        ensure!(self.unit_count() > 0, "there is no Terraform root module at or under {path}");
        Ok(())
    }

    /// Replaces each root module by its environments.
    pub fn take_all_environments(&mut self) {
        self.takes_all_environments = true;
        let all = self.repository.list_environments(&self.found.locations);
        self.found.locations = all.locations;
        for root in &all.truncated {
            self.found.errors.push(format!(
                "{}: only the first {MAX_ENVIRONMENTS} of its environments were checked",
                self.unit_title(&root.id)
            ));
        }
    }

    /// Loads the unit in exactly this folder, if there is one.
    pub fn unit_in(&self, folder: &Path) -> Result<Option<LiveUnit>> {
        let location = self.found.locations.iter().find(|location| location.id.folder == folder);
        let unit = location.map(|location| LiveUnit::new(location, &self.repository));
        if let Some(error) = unit.as_ref().and_then(|unit| unit.spec().errors.first()) {
            bail!(error.describe(&self.current_dir));
        }
        Ok(unit)
    }

    pub fn unit_count(&self) -> usize {
        self.found.locations.len()
    }

    /// Names a path as reports do: relative to the current directory.
    pub fn name(&self, path: &Path) -> String {
        relative(&self.current_dir, path)
    }

    /// Names a unit as in `stacks/shop (prod)`.
    pub fn unit_name(&self, id: &UnitId) -> String {
        let environment = id.environment.as_ref().map(|name| format!(" ({name})"));
        self.name(&id.folder) + &environment.unwrap_or_default()
    }

    /// Like [`Self::name`], with the symlinks resolved.
    pub fn real_name(&self, path: &Path) -> String {
        relative(&real_path(&self.current_dir), &real_path(path))
    }

    /// Says that something kept the command from doing all that was asked for a unit.
    pub fn failure(&self, unit: &LiveUnit, why: &str) -> String {
        format!("{}: {why}", self.unit_title(unit.id()))
    }

    /// Names a unit as the subject of a sentence, as in `root module shop in prod`.
    pub fn unit_title(&self, id: &UnitId) -> String {
        let root = unit_title(&self.name(&id.folder));
        match &id.environment {
            Some(name) => format!("{root} in {name}"),
            None => root,
        }
    }

    /// Analyses each unit with all that its clusters and state can tell, and keeps only what
    /// `visit` makes of it. `visit` adds its failures to its second argument.
    pub fn visit_units<T: Send>(
        &self,
        visit: impl Fn(&LiveUnit, &mut Vec<String>) -> T + Sync,
    ) -> RunResults<T> {
        self.visit_unsettled_units(|unit, failures| {
            unit.settle(&self.repository);
            visit(unit, failures)
        })
    }

    /// Like [`Self::visit_units`], but it leaves all evaluating and analysing to `visit`.
    pub fn visit_unsettled_units<T: Send>(
        &self,
        visit: impl Fn(&mut LiveUnit, &mut Vec<String>) -> T + Sync,
    ) -> RunResults<T> {
        let everyone: Vec<_> = (0..self.unit_count()).collect();
        self.collect(self.visit_some(&everyone, |_, unit, failures| visit(unit, failures)))
    }

    /// Visits the units at these positions. `visit` is given each position too.
    fn visit_some<T: Send>(
        &self,
        positions: &[usize],
        visit: impl Fn(usize, &mut LiveUnit, &mut Vec<String>) -> T + Sync,
    ) -> Vec<UnitResult<T>> {
        let progress = Progress::new(positions.len());
        let thread_count = if self.repository.settings.uses_clusters() {
            MAX_CONCURRENT_LIVE_UNITS
        } else {
            parallel::cores()
        };
        parallel::map(thread_count, positions, |&position| {
            let location = &self.found.locations[position];
            let name = self.name(&location.id.folder);
            progress.start(&name);
            threads::catch_panic(|| {
                self.visit_unit(location, |unit, failures| visit(position, unit, failures))
            })
            .unwrap_or_else(|panicked| UnitResult::failed(vec![format!("{name}: {panicked}")]))
        })
    }

    fn collect<T>(&self, units: Vec<UnitResult<T>>) -> RunResults<T> {
        let mut failures = BTreeSet::from_iter(self.found.errors.iter().cloned());
        failures.extend(units.iter().flat_map(|unit| &unit.failures).cloned());
        failures.extend(self.variable_file_failure(&units));
        let notes = self.undeclared_variable_notes(&units);
        let results = units.into_iter().filter_map(|unit| unit.result).collect();
        RunResults { results, failures, notes }
    }

    fn visit_unit<T>(
        &self,
        location: &UnitLocation,
        visit: impl Fn(&mut LiveUnit, &mut Vec<String>) -> T,
    ) -> UnitResult<T> {
        let mut unit = LiveUnit::new(location, &self.repository);
        unit.base = self.base_of(&location.id).map(|unit| unit.base.clone());
        let errors = &unit.spec().errors;
        if !errors.is_empty() {
            let failures = errors.iter().map(|error| error.describe(&self.current_dir));
            return UnitResult::failed(failures.collect());
        }

        let mut failures = Vec::new();
        let result = Some(visit(&mut unit, &mut failures));
        UnitResult {
            result,
            failures,
            missing_variable_file: unit.spec().missing_variable_files.first().cloned(),
            declared_variables: self.declared_variables(&unit),
        }
    }

    fn declared_variables(&self, unit: &LiveUnit) -> Option<Vec<String>> {
        if self.repository.settings.variables.is_empty() {
            return None;
        }
        Some(unit.evaluation()?.variable_names()?.map(String::from).collect())
    }

    /// An environment of the whole repository may leave some units without a variable file. If it
    /// leaves all of them without one, its name is wrong.
    fn variable_file_failure<T>(&self, units: &[UnitResult<T>]) -> Option<String> {
        if units.iter().any(|unit| unit.missing_variable_file.is_none()) {
            return None;
        }
        let file = units.last()?.missing_variable_file.as_ref()?;
        Some(format!("the variable file {} does not exist", self.name(file)))
    }

    /// Terraform rejects a `-var` that nothing declares. Here that is no failure, since one command
    /// line may serve any choice of units.
    fn undeclared_variable_notes<T>(&self, units: &[UnitResult<T>]) -> Vec<String> {
        let mut declared = BTreeSet::new();
        for unit in units {
            let Some(names) = &unit.declared_variables else { return Vec::new() };
            declared.extend(names.iter().map(String::as_str));
        }

        let mut notes = Vec::new();
        for argument in &self.repository.settings.variables {
            if let VariableArgument::Value { name, .. } = argument
                && !declared.contains(name.as_str())
            {
                let why = unknown_name("variable", name, declared.iter().copied());
                notes.push(format!("--var was ignored: {why}"));
            }
        }
        notes
    }
}

impl<T> UnitResult<T> {
    fn failed(failures: Vec<String>) -> UnitResult<T> {
        UnitResult { result: None, failures, missing_variable_file: None, declared_variables: None }
    }
}

impl<T> RunResults<T> {
    /// Prints the notes and the failures. Returns `status`, unless there was a failure.
    pub fn finish(&self, status: ExitStatus) -> ExitStatus {
        for note in &self.notes {
            output::note(note);
        }
        for failure in &self.failures {
            output::error(failure);
        }
        if self.failures.is_empty() { status } else { ExitStatus::Failed }
    }
}

/// Turns the name of a unit's folder into the subject of a sentence.
pub fn unit_title(name: &str) -> String {
    if name == "." { "the root module".into() } else { format!("root module {name}") }
}

pub fn check_environment_flags(all_envs: bool, settings: &Settings) -> Result<()> {
    anyhow::ensure!(
        !all_envs || settings.environment.is_none(),
        "--all-envs cannot be used with --env, which chooses one environment"
    );
    Ok(())
}
