//! Finds the units that read a file, and keeps them until one of their files changes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use kubetf_hcl::host::VariableArgument;

use super::lazy_unit::LazyUnit;
use super::load;
use crate::discovery::{RootDiscovery, RootModule, ScanScope};
use crate::files::{
    FileCache, PathSet, is_module_file, is_terragrunt_file, is_variable_file, real_path,
};
use crate::folders;
use crate::repository::Repository;
use crate::spec::UnitSpec;
use crate::threads::{self, lock};
use crate::unit_id::{UnitId, UnitLocation};

/// A fix to text that more units read is not offered, since each unit costs an analysis.
const MAX_UNITS: usize = 256;

/// A rename looks at every unit, and is refused in a repository that has more.
const MAX_UNITS_FOR_A_RENAME: usize = 2_000;

#[derive(Default)]
pub struct UnitCache(Mutex<Entries>);

#[derive(Clone, Default)]
struct Entries {
    /// This counts the times that files or settings have changed.
    version: u64,
    /// The key is the folder that was scanned, and the depth of the scan.
    scans: BTreeMap<(PathBuf, usize), Cached<RootDiscovery>>,
    /// The key is the unit that follows the user's selection among these environments.
    environments: BTreeMap<UnitId, Cached<Environments>>,
    /// These units have no inputs, so all environments of a folder share one.
    without_inputs: BTreeMap<UnitId, Cached<Arc<LazyUnit>>>,
}

#[derive(Clone, Default)]
struct Cached<T> {
    value: T,
    is_current: bool,
}

/// The units that one root module has.
#[derive(Clone)]
struct Environments {
    /// The real paths that the units depend on.
    dependencies: Arc<PathSet>,
    /// To save memory, the units are dropped while no edit concerns them.
    units: Option<Vec<Arc<LazyUnit>>>,
}

impl UnitCache {
    /// Makes a copy for another thread. Its first search looks for new folders and module calls,
    /// which are not watched.
    pub fn fork(&self) -> UnitCache {
        let mut entries = lock(&self.0).clone();
        for cached in entries.scans.values_mut() {
            cached.is_current = false;
        }
        UnitCache(Mutex::new(entries))
    }

    /// Takes over what a fork has loaded, unless something has changed since it was made.
    pub fn join(&mut self, fork: UnitCache) {
        if lock(&fork.0).version == lock(&self.0).version {
            *self = fork;
        }
    }

    pub fn on_files_changed(&self, changed: &PathSet) {
        let mut entries = lock(&self.0);
        entries.version += 1;
        // A unit that is loaded again would take over the charts of the outdated one.
        let has_current_charts =
            |lazy: &Arc<LazyUnit>| !changed.iter().any(|path| lazy.unit.charts.depends_on(path));
        entries.without_inputs.retain(|_, cached| has_current_charts(&cached.value));
        entries
            .environments
            .retain(|_, cached| cached.value.units.iter().flatten().all(has_current_charts));

        for cached in entries.environments.values_mut() {
            cached.is_current &= cached.value.dependencies.is_disjoint(changed);
        }
        for cached in entries.without_inputs.values_mut() {
            cached.is_current &= cached.value.unit.dependencies().is_disjoint(changed);
        }
    }

    pub fn clear(&self) {
        let mut entries = lock(&self.0);
        *entries = Entries { version: entries.version + 1, ..Entries::default() };
    }

    /// Finds the units that read any of the files, apart from `current`. Returns `None` if there
    /// are too many, or if one cannot be loaded.
    pub(super) fn others_reading(
        &self,
        files: &[&Path],
        current: &LazyUnit,
        repository: &Repository,
    ) -> Option<Vec<Arc<LazyUnit>>> {
        let files: Vec<_> = files.iter().map(|file| real_path(file)).collect();
        let mut entries = lock(&self.0);

        let mut found = Vec::new();
        for location in entries.candidates(Some(&files), current.spec(), repository) {
            for unit in entries.units_at(&location, Some(&files), current, repository)? {
                let reads_a_file = files.iter().any(|file| unit.path_of(file).is_some());
                if reads_a_file && !unit.is_same_as(current) {
                    found.push(unit);
                }
            }
            if found.len() > MAX_UNITS {
                return None;
            }
        }
        Some(found)
    }

    /// Finds every unit of the repository but `current`. Returns `None` if there are too many, or if
    /// one cannot be loaded.
    pub(super) fn all_others(
        &self,
        current: &LazyUnit,
        repository: &Repository,
    ) -> Option<Vec<Arc<LazyUnit>>> {
        let mut entries = lock(&self.0);
        let locations = entries.candidates(None, current.spec(), repository);
        if locations.len() > MAX_UNITS_FOR_A_RENAME {
            return None;
        }
        let mut found = Vec::new();
        for location in locations {
            found.extend(entries.units_at(&location, None, current, repository)?);
        }
        found.retain(|unit| !unit.is_same_as(current));
        Some(found)
    }

    pub(super) fn without_inputs(&self, unit: &LazyUnit, files: &FileCache) -> Arc<LazyUnit> {
        let mut entries = lock(&self.0);
        let id = UnitId::selected(unit.spec().folder());
        let general = match entries.without_inputs.remove(&id) {
            Some(cached) if cached.is_current => cached.value,
            Some(outdated) => Arc::new(unit.without_inputs(Some(&outdated.value), files)),
            None => Arc::new(unit.without_inputs(None, files)),
        };
        entries.without_inputs.insert(id, Cached { value: general.clone(), is_current: true });
        general
    }
}

/// In these methods, `real_files` is `None` where every unit is wanted, whatever it reads.
impl Entries {
    /// Returns the units of one root module, or none if it depends on none of the files. Returns
    /// `None` if loading them panics.
    fn units_at(
        &mut self,
        location: &UnitLocation,
        real_files: Option<&[PathBuf]>,
        current: &LazyUnit,
        repository: &Repository,
    ) -> Option<Vec<Arc<LazyUnit>>> {
        let mut environments = match self.environments.remove(&location.id) {
            Some(Cached { value, is_current: true })
                if value.units.is_some() || !value.depend_on_any(real_files) =>
            {
                value
            }
            outdated => {
                let earlier = outdated.and_then(|cached| cached.value.units).unwrap_or_default();
                let load = || load::all_units(location, &earlier, current, repository);
                let (units, dependencies) = threads::catch_panic(load).ok()?;
                Environments { dependencies: Arc::new(dependencies), units: Some(units) }
            }
        };

        if !environments.depend_on_any(real_files) {
            environments.units = None;
        }
        let units = environments.units.clone().unwrap_or_default();
        let cached = Cached { value: environments, is_current: true };
        self.environments.insert(location.id.clone(), cached);
        Some(units)
    }

    /// Locates the root modules that may read any of the files.
    fn candidates(
        &mut self,
        real_files: Option<&[PathBuf]>,
        current: &UnitSpec,
        repository: &Repository,
    ) -> Vec<UnitLocation> {
        let top = folder_to_search(current.repository_folder(), real_files.unwrap_or_default());
        let (discovery, mut roots) =
            self.applied_roots(&top, folders::search_depth(&top), repository);
        roots.retain(|root| {
            real_files.is_none_or(|files| {
                files.iter().any(|file| may_read(root, file, discovery, repository))
            })
        });

        // With no repository around a root module, the folders next to it may still link to its
        // files or call it.
        if top == current.folder()
            && !top.join(".git").exists()
            && let Some(parent) = top.parent().filter(|parent| !folders::holds_home(parent))
        {
            let (discovery, mut neighbours) = self.applied_roots(parent, 2, repository);
            neighbours.retain(|root| {
                real_files.is_none_or(|files| {
                    files.iter().any(|file| discovery.is_used_by(file, &root.path))
                })
            });
            roots.extend(neighbours);
        }

        let mut locations: Vec<_> = roots
            .iter()
            .filter(|root| root.path != current.folder())
            .map(|root| root.selected_unit(current.repository_folder()))
            .collect();
        let id = UnitId::selected(current.folder());
        locations.push(UnitLocation { id, ..current.location.clone() });
        locations.sort();
        locations
    }

    fn applied_roots(
        &mut self,
        top: &Path,
        max_depth: usize,
        repository: &Repository,
    ) -> (&RootDiscovery, Vec<RootModule>) {
        let scratch = repository.files.scratch();
        let Cached { value: discovery, is_current } =
            self.scans.entry((top.to_owned(), max_depth)).or_default();
        if !*is_current {
            for folder in repository.files.unsaved().filter_map(Path::parent) {
                discovery.invalidate(folder);
            }
            // An edit can also harm a root module that is excluded from the checks.
            let scope = ScanScope {
                folders: &[top.to_owned()],
                max_depth,
                unsaved_files: &[],
                is_excluded: &|_| false,
                access: &|folder| repository.access(folder, top),
            };
            discovery.scan(&scope, &scratch);
            *is_current = true;
        }
        let roots = discovery.applied_roots(|folder| repository.excludes_folder(folder, &scratch));
        (discovery, roots)
    }
}

impl Environments {
    fn depend_on_any(&self, real_files: Option<&[PathBuf]>) -> bool {
        real_files
            .is_none_or(|files| files.iter().any(|file| self.dependencies.contains(file.as_path())))
    }
}

fn may_read(
    root: &RootModule,
    real_file: &Path,
    discovery: &RootDiscovery,
    repository: &Repository,
) -> bool {
    // Only an evaluation tells which YAML files and templates a root module reads.
    if !is_module_file(real_file) && !is_variable_file(real_file) && !is_terragrunt_file(real_file)
    {
        return true;
    }
    if discovery.is_used_by(real_file, &root.path) {
        return true;
    }
    is_variable_file(real_file)
        && named_variable_files(root, repository)
            .iter()
            .any(|name| real_path(&root.path.join(name)) == real_file)
}

/// Lists the variable files that `kubetf.toml` and the settings name.
fn named_variable_files(root: &RootModule, repository: &Repository) -> Vec<PathBuf> {
    let mut names = Vec::new();
    if let Some(config) = repository.valid_config(&root.path, &repository.files) {
        for environment in config.environments.values() {
            names.extend_from_slice(&environment.var_files);
        }
    }
    for argument in &repository.settings.variables {
        if let VariableArgument::File(name) = argument {
            names.push(name.clone());
        }
    }
    names
}

/// Widens the repository's folder until it holds the edited files. A module that lies outside it
/// has its other callers outside too.
fn folder_to_search(repository_folder: &Path, real_files: &[PathBuf]) -> PathBuf {
    let real = real_path(repository_folder);
    let widened = real
        .ancestors()
        .take_while(|folder| !folders::holds_home(folder))
        .find(|folder| real_files.iter().all(|file| file.starts_with(folder)));
    match widened {
        Some(folder) if folder != real => folder.to_owned(),
        _ => repository_folder.to_owned(),
    }
}
