//! The units of a repository, for judging a fix in all that read the edited text.
//!
//! A unit is one thing that gets a plan: a root module with one set of variables and one state.
//! Units are loaded only when a fix is worked out, from files alone: no cluster is asked and no
//! program is run.

mod discovery;
mod fixer;
mod mentions;
mod unit;
mod variable_files;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use kubetf_hcl::host::VariableArgument;

pub use self::fixer::{Fixer, root_name};
pub use self::unit::{Analysed, LazyUnit};
use crate::discovery::{RootDiscovery, RootModule, is_module_file, is_variable_file};
use crate::files::{Access, FileView, PathSet, real_path};
use crate::repository::Repository;
use crate::{folders, threads};

/// A fix to text that more units read is not offered, since each costs an analysis.
const MAX_UNITS: usize = 256;

/// What has been loaded so far.
#[derive(Default)]
pub struct UnitCache(Mutex<Cache>);

#[derive(Default)]
struct Cache {
    /// By the folder that each was scanned from and the depth, with whether it is current.
    layouts: BTreeMap<(PathBuf, usize), (RootDiscovery, bool)>,
    roots: BTreeMap<PathBuf, LoadedRoot>,
    /// Each root module with no inputs.
    general: BTreeMap<PathBuf, (Arc<LazyUnit>, bool)>,
}

struct LoadedRoot {
    /// The real paths that its units depend on.
    seen: PathSet,
    is_current: bool,
    /// Dropped while no edit concerns them, to save memory.
    units: Option<Vec<Arc<LazyUnit>>>,
}

impl UnitCache {
    pub fn note_changes(&self, changed: &PathSet) {
        let mut cache = self.cache();
        for root in cache.roots.values_mut() {
            root.is_current &= root.seen.is_disjoint(changed);
        }
        for (unit, is_current) in cache.general.values_mut() {
            *is_current &= unit.seen.is_disjoint(changed);
        }
    }

    /// Makes the next search look for new folders and module calls, which are not watched.
    pub fn rescan(&self) {
        for (_, is_current) in self.cache().layouts.values_mut() {
            *is_current = false;
        }
    }

    pub fn clear(&self) {
        *self.cache() = Cache::default();
    }

    /// The units that read any of the files, apart from `current`.
    fn reading(
        &self,
        files: &[&Path],
        current: &LazyUnit,
        workspace: &Repository,
    ) -> Option<Vec<Arc<LazyUnit>>> {
        let real: Vec<PathBuf> = files.iter().map(|file| real_path(file)).collect();
        let reads = |seen: &PathSet| real.iter().any(|file| seen.contains(file.as_path()));
        let mut cache = self.cache();
        let mut found = Vec::new();
        for folder in cache.candidates(&real, current, workspace) {
            let earlier = cache.roots.remove(&folder.path);
            let mut root = match earlier {
                Some(root) if root.is_current && (root.units.is_some() || !reads(&root.seen)) => {
                    root
                }
                _ => {
                    let earlier = earlier.and_then(|root| root.units).unwrap_or_default();
                    let (units, seen) = threads::catch_panic(|| {
                        discovery::load(&folder, &current.top, &earlier, workspace)
                    })
                    .ok()?;
                    LoadedRoot { seen, is_current: true, units: Some(units) }
                }
            };
            if !reads(&root.seen) {
                root.units = None;
            }
            let others = root.units.iter().flatten().filter(|unit| !unit.stands_for(current));
            found.extend(
                others.filter(|unit| real.iter().any(|file| unit.path_of(file).is_some())).cloned(),
            );
            cache.roots.insert(folder.path, root);
            if found.len() > MAX_UNITS {
                return None;
            }
        }
        Some(found)
    }

    fn without_inputs(&self, unit: &LazyUnit, workspace: &Repository) -> Arc<LazyUnit> {
        let mut cache = self.cache();
        let general = match cache.general.remove(&unit.root) {
            Some((general, true)) => general,
            earlier => {
                Arc::new(unit.without_inputs(earlier.as_ref().map(|(it, _)| &**it), workspace))
            }
        };
        cache.general.insert(unit.root.clone(), (general.clone(), true));
        general
    }

    fn cache(&self) -> MutexGuard<'_, Cache> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Cache {
    /// The root modules that may read any of the files, which are given by real path.
    fn candidates(
        &mut self,
        files: &[PathBuf],
        current: &LazyUnit,
        workspace: &Repository,
    ) -> Vec<RootModule> {
        let top = folder_to_search(&current.top, files);
        let depth = if folders::holds_home(&top) { 1 } else { usize::MAX };
        let (layout, mut roots) = self.applied_roots(&top, depth, workspace);
        roots.retain(|root| files.iter().any(|file| may_read(layout, root, file, workspace)));
        // With no repository around it, the folders next to a root may still link to its files or
        // call it.
        if top == current.root
            && !top.join(".git").exists()
            && let Some(above) = top.parent().filter(|above| !folders::holds_home(above))
        {
            let (layout, mut neighbours) = self.applied_roots(above, 2, workspace);
            neighbours.retain(|root| files.iter().any(|file| layout.is_used_by(file, &root.path)));
            roots.extend(neighbours);
        }
        roots.retain(|root| root.path != current.root);
        roots.push(RootModule {
            path: current.root.clone(),
            is_terragrunt_source: current.is_terragrunt_source,
        });
        roots.sort();
        roots
    }

    fn applied_roots(
        &mut self,
        top: &Path,
        depth: usize,
        workspace: &Repository,
    ) -> (&RootDiscovery, Vec<RootModule>) {
        let scratch = workspace.files.scratch();
        let (layout, is_current) = self.layouts.entry((top.to_owned(), depth)).or_default();
        if !*is_current {
            workspace
                .files
                .unsaved()
                .filter_map(Path::parent)
                .for_each(|folder| layout.forget(folder));
            // A root that is excluded from the checks is still harmed by an edit.
            layout.scan(
                &[top.to_owned()],
                depth,
                &[],
                || FileView::new(&scratch, &Access::Anywhere),
                |_| false,
            );
            *is_current = true;
        }
        let is_excluded =
            |folder: &Path| workspace.excludes(&folder.join(crate::config::ANY_FILE), &scratch);
        let roots = layout.applied_roots(is_excluded);
        (layout, roots)
    }
}

fn may_read(
    layout: &RootDiscovery,
    root: &RootModule,
    file: &Path,
    workspace: &Repository,
) -> bool {
    if !is_module_file(file) && !is_variable_file(file) {
        // Only an evaluation tells which YAML and templates a root reads.
        return true;
    }
    if layout.is_used_by(file, &root.path) {
        return true;
    }
    let config = workspace
        .config(&root.path, &FileView::new(&workspace.files, &Access::Anywhere))
        .ok()
        .flatten();
    let mut named: Vec<_> = config
        .iter()
        .flat_map(|config| config.environments.values())
        .flat_map(|it| &it.var_files)
        .collect();
    for argument in &workspace.settings.variables {
        if let VariableArgument::File(name) = argument {
            named.push(name);
        }
    }
    is_variable_file(file) && named.iter().any(|name| real_path(&root.path.join(name)) == file)
}

/// The workspace, widened to the edited files: a module that lies outside it has its other callers
/// outside too.
fn folder_to_search(top: &Path, files: &[PathBuf]) -> PathBuf {
    let real = real_path(top);
    let mut candidates = real.ancestors().take_while(|above| !folders::holds_home(above));
    match candidates.find(|above| files.iter().all(|file| file.starts_with(above))) {
        Some(above) if above != real => above.to_owned(),
        _ => top.to_owned(),
    }
}
