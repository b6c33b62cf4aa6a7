//! Decides which units are loaded. A unit is loaded while an open document belongs to it.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use kubetf_hcl::evaluation::ModuleCall;
use kubetf_hcl::{Batches, Evaluation};
use kubetf_repository::discovery::{RootDiscovery, RootModule, ScanScope};
use kubetf_repository::files::{FileView, PathSet, is_module_file, is_terragrunt_file, real_path};
use kubetf_repository::{LiveUnit, UnitId, UnitLocation, config, folders};

use super::Session;

impl Session {
    pub(super) fn has_document_without_unit(&self) -> bool {
        self.documents
            .all()
            .any(|document| is_module_file(&document.path) && !self.is_in_use(&document.real))
    }

    /// Loads the units of the open documents, and drops the others. Returns whether it dropped any.
    pub(super) fn load_units(&mut self) -> bool {
        let must_rescan = std::mem::take(&mut self.pending.rescan);
        self.pending.load_units = false;
        let wanted = self.wanted_units(must_rescan);

        // Only a unit that is loaded can be known to read a YAML file outside its folder.
        let data_files: Vec<_> =
            self.documents.all().filter(|document| !is_module_file(&document.path)).collect();
        let count_before = self.units.len();
        self.units.retain(|id, unit| match wanted.get(id) {
            Some(location) => unit.spec().location == *location,
            None => data_files.iter().any(|document| unit.reads(&document.real)),
        });
        let has_dropped = self.units.len() < count_before;

        for (id, location) in wanted {
            self.units.entry(id).or_insert_with(|| LiveUnit::new(&location, &self.repository));
        }
        if has_dropped {
            self.forget_unused_files();
        }

        // A document with no unit, as after a checkout has taken its folder away, may get one
        // again.
        let view = FileView::unrestricted(&self.repository.files);
        for document in self.documents.all() {
            view.watch(&document.path);
        }
        self.revalidate_schemas(&PathSet::default());
        has_dropped
    }

    fn is_in_use(&self, real: &Path) -> bool {
        self.units.values().any(|unit| unit.depends_on(real))
    }

    fn forget_unused_files(&mut self) {
        self.repository.files.retain(|real| {
            real.ends_with(config::FILE_NAME)
                || self.units.values().any(|unit| unit.depends_on(real))
        });
        // The files of the cached units are no longer watched.
        self.unit_cache.clear();
        self.repository.scenarios.clear();
        self.documents.clear_caches();
    }

    fn wanted_units(&mut self, must_rescan: bool) -> BTreeMap<UnitId, UnitLocation> {
        let paths_by_repository = self.open_paths_by_repository();
        self.discoveries.retain(|top, _| paths_by_repository.contains_key(top));

        let mut wanted = BTreeMap::new();
        for (top, paths) in paths_by_repository {
            let has_unread_module = paths.iter().any(|path| {
                (is_module_file(path) || is_terragrunt_file(path))
                    && !self.is_in_use(&self.documents.real_path(path))
            });
            let discovery = match self.discoveries.remove(&top) {
                Some(discovery) if !must_rescan && !has_unread_module => discovery,
                earlier => self.scan(earlier.unwrap_or_default(), &top, &paths),
            };

            for path in &paths {
                for root in self.roots_for_path(&discovery, path) {
                    let location = root.selected_unit(&top);
                    wanted.insert(location.id.clone(), location);
                }
            }
            self.discoveries.insert(top, discovery);
        }
        wanted
    }

    /// Groups the open documents and the pinned paths by the top folder of their repository.
    fn open_paths_by_repository(&self) -> BTreeMap<PathBuf, Vec<PathBuf>> {
        let mut groups = BTreeMap::<PathBuf, Vec<PathBuf>>::new();
        for path in self.documents.all().map(|document| &document.path).chain(&self.pinned_paths) {
            let folder = if path.is_dir() { path } else { path.parent().unwrap_or(path) };
            let top = folders::repository_of(folder, self.opened_folder_around(folder));
            groups.entry(top).or_default().push(path.clone());
        }
        groups
    }

    fn roots_for_path(&self, discovery: &RootDiscovery, path: &Path) -> Vec<RootModule> {
        if path.is_dir() {
            return Vec::from_iter(discovery.root_in(path));
        }
        let roots = discovery.roots_using(path);
        if roots.is_empty() {
            tracing::info!(
                file = ?path,
                is_excluded = self.repository.excludes(path, &self.repository.files),
                "no root module uses this file"
            );
        }
        roots
    }

    fn scan(&self, mut discovery: RootDiscovery, top: &Path, open: &[PathBuf]) -> RootDiscovery {
        let repository = &self.repository;
        if let Some(watcher) = repository.files.watcher() {
            watcher.add_repository(&real_path(top));
        }

        // `excludes` comes first because it also has each path's `kubetf.toml` watched.
        let unsaved_files: Vec<_> = open
            .iter()
            .filter(|path| !repository.excludes(path, &repository.files))
            .filter(|path| repository.files.is_new(&self.documents.real_path(path)))
            .cloned()
            .collect();

        let scratch = repository.files.scratch();
        let scope = ScanScope {
            folders: &[top.into()],
            max_depth: folders::search_depth(top),
            unsaved_files: &unsaved_files,
            is_excluded: &|file| repository.excludes(file, &scratch),
            access: &|folder| repository.access(folder, top),
        };
        discovery.scan(&scope, &scratch);
        discovery
    }
}

/// An evaluation's module calls. To hold the whole evaluation would keep it from being freed in the
/// background.
pub(super) struct Calls {
    root: PathBuf,
    calls: Batches<ModuleCall>,
}

impl Calls {
    /// Gives `None` for a unit that has yet to be evaluated.
    pub fn of(evaluation: &Evaluation) -> Option<Calls> {
        evaluation.modules.first()?;
        Some(Calls { root: evaluation.root.clone(), calls: evaluation.calls.clone() })
    }

    /// Whether a later evaluation calls other folders. Only the batches that differ are looked at.
    pub fn differ_in(&self, after: &Evaluation) -> bool {
        // A Terragrunt unit's `source` decides which folder its root module is.
        if self.root != after.root {
            return true;
        }
        let [removed, added] = after.calls.unshared_items(&self.calls);
        called_folders(&removed) != called_folders(&added)
    }
}

fn called_folders<'a>(calls: &[&'a ModuleCall]) -> BTreeSet<&'a OsStr> {
    calls.iter().filter_map(|call| Some(call.folder.as_ref().ok()?.as_os_str())).collect()
}
