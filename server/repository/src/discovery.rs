//! Finds the folders that are units: those with Terraform files that no other checked folder calls,
//! and those with a `terragrunt.hcl`.

mod terragrunt;
#[cfg(test)]
mod tests;
mod wrappers;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Instant;

use kubetf_hcl::{Host, parallel};
use kubetf_terragrunt::{STACK_FILE, STACK_FOLDER, UNIT_FILE};
use walkdir::{DirEntry, WalkDir};

use self::terragrunt::{ScannedFolder, TerragruntUnits};
pub(crate) use self::wrappers::Wrapper;
use crate::config::ANY_FILE;
use crate::files::{
    Access, FileCache, FileStamp, FileView, is_module_file, is_terragrunt_file, real_path,
};
use crate::unit_id::{UnitId, UnitKind, UnitLocation};
use crate::{folders, threads};

/// Terraform leaves one of these in a folder that has been applied.
const STATE_PATHS: [&str; 3] =
    ["terraform.tfstate", "terraform.tfstate.d", ".terraform/terraform.tfstate"];

/// The modules below some folders, and which of them call which.
#[derive(Clone, Default)]
pub struct RootDiscovery {
    /// The keys are real paths.
    modules: BTreeMap<PathBuf, ModuleFolder>,
    terragrunt: TerragruntUnits,
    symlinks: Vec<Symlink>,
    /// Says for each folder that could not be listed why not.
    pub errors: Vec<String>,
}

/// Where a scan looks.
pub struct ScanScope<'a> {
    pub folders: &'a [PathBuf],
    pub max_depth: usize,
    /// These files exist only in the editor.
    pub unsaved_files: &'a [PathBuf],
    pub is_excluded: &'a dyn Fn(&Path) -> bool,
    /// Tells which files the unit in a folder may read.
    pub access: &'a dyn Fn(&Path) -> Access,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RootModule {
    pub path: PathBuf,
    pub kind: UnitKind,
}

#[derive(Clone)]
struct ModuleFolder {
    path: PathBuf,
    files: Vec<(PathBuf, Option<FileStamp>)>,
    /// The real paths of the modules that it calls.
    calls: Vec<PathBuf>,
    has_backend: bool,
}

#[derive(Clone)]
struct Symlink {
    path: PathBuf,
    real: PathBuf,
}

impl RootModule {
    /// Locates the unit that has the environment which the user selects for this root module.
    pub fn selected_unit(&self, repository_folder: &Path) -> UnitLocation {
        UnitLocation {
            id: UnitId::selected(&self.path),
            kind: self.kind,
            repository_folder: repository_folder.into(),
        }
    }
}

impl RootDiscovery {
    /// Looks for modules. It parses only the folders whose files have changed since the last scan.
    pub fn scan(&mut self, scope: &ScanScope<'_>, files: &FileCache) {
        let start = Instant::now();
        let mut paths = self.walk(scope);
        if let Some(revision) = &files.revision {
            for folder in scope.folders {
                revision.adjust_walk(folder, &mut paths, is_searched_name);
            }
        }
        paths.extend_from_slice(scope.unsaved_files);

        let mut files_by_folder = BTreeMap::<PathBuf, BTreeSet<PathBuf>>::new();
        let mut hcl_files = Vec::new();
        for path in paths {
            if is_terragrunt_file(&path) && !(scope.is_excluded)(&path) {
                hcl_files.push(path);
            } else if let Some(folder) = path.parent()
                && is_module_file(&path)
                && !(scope.is_excluded)(&path)
            {
                files_by_folder.entry(folder.into()).or_default().insert(path);
            }
        }

        let folders: Vec<_> = files_by_folder.into_iter().collect();
        let modules = parallel::map(parallel::cores(), &folders, |(folder, paths)| {
            self.read_module(folder, paths, &FileView::unrestricted(files))
        });
        self.modules = modules.into_iter().collect();
        hcl_files.sort();
        hcl_files.dedup();
        let modules = &self.modules;
        self.terragrunt
            .scan(&hcl_files, scope, files, |folder| modules.contains_key(&real_path(folder)));
        tracing::info!(
            took = ?start.elapsed(),
            folders = ?scope.folders,
            modules = self.modules.len(),
            "looked for modules"
        );
    }

    /// Makes the next scan parse a folder again, for a change that is only in a buffer.
    pub fn invalidate(&mut self, folder: &Path) {
        if let Some(module) = self.modules.get_mut(&real_path(folder)) {
            module.files.clear();
        }
    }

    pub fn roots(&self) -> Vec<RootModule> {
        let mut roots: Vec<_> =
            self.real_roots().into_iter().map(|real| self.root_module(real)).collect();
        roots.extend(
            self.terragrunt.all().map(|(folder, kind, _)| RootModule { path: folder.into(), kind }),
        );
        roots
    }

    /// Finds the root module in a folder, or else the only one below it.
    pub fn root_in(&self, folder: &Path) -> Option<RootModule> {
        let mut below = self.roots();
        below.retain(|root| root.path.starts_with(folder));
        if below.len() == 1 {
            return below.pop();
        }
        below.into_iter().find(|root| root.path == folder)
    }

    pub fn roots_using(&self, file: &Path) -> Vec<RootModule> {
        let real = real_path(file);
        let mut roots = self.terragrunt_units(|unit| unit.reads(&real));
        if file.ends_with(STACK_FILE) {
            let below = self.terragrunt.all().filter(|(folder, ..)| {
                file.parent().is_some_and(|stack| folder.starts_with(stack))
            });
            roots.extend(below.map(|(folder, kind, _)| RootModule { path: folder.into(), kind }));
        }
        let is_only_terragrunts = is_terragrunt_file(file) && !roots.is_empty();
        if !is_only_terragrunts && let Some(module) = self.module_of(file) {
            let plain = self.real_roots().into_iter();
            let plain = plain.filter(|root| self.reachable_from(root).contains(module.as_path()));
            roots.extend(plain.map(|root| self.root_module(root)));
            roots.extend(self.terragrunt_units(|unit| self.leads_to(unit, &module)));
        }
        roots.sort();
        roots.dedup();
        roots
    }

    /// Finds the Terragrunt units that use the module in a folder, or else the module itself if it
    /// may be the source of one.
    pub fn terragrunt_users_of(&self, folder: &Path) -> Vec<RootModule> {
        let real = real_path(folder);
        let mut users = self.terragrunt_units(|unit| self.leads_to(unit, &real));
        if users.is_empty() && self.modules.contains_key(&real) {
            users.push(self.root_module(&real));
            users.retain(|root| root.kind == UnitKind::TerragruntSource);
        }
        users
    }

    /// Whether a root module uses a file, under its real path or through a symlink.
    pub(crate) fn is_used_by(&self, real_file: &Path, root: &Path) -> bool {
        let unit = self
            .terragrunt
            .all()
            .find(|(folder, ..)| *folder == root)
            .and_then(|(_, _, unit)| unit);
        if unit.is_some_and(|unit| unit.reads(real_file)) {
            return true;
        }
        let own = [real_path(root)];
        let starts = unit.map_or(&own[..], |unit| &unit.module_folders);
        let reachable: BTreeSet<_> =
            starts.iter().flat_map(|start| self.reachable_from(start)).collect();
        self.symlinks
            .iter()
            .filter(|symlink| symlink.real == real_file)
            .map(|symlink| symlink.path.as_path())
            .chain([real_file])
            .filter_map(|path| self.module_of(path))
            .any(|module| reachable.contains(module.as_path()))
    }

    /// Lists the folders that someone may apply. The scan must have excluded nothing.
    ///
    /// These are the root modules that are left with `is_excluded`, and any other folder that has a
    /// backend or in which Terraform has left a state.
    pub(crate) fn applied_roots(&self, is_excluded: impl Fn(&Path) -> bool) -> Vec<RootModule> {
        let included: BTreeMap<_, _> =
            self.modules.iter().filter(|(_, module)| !is_excluded(&module.path)).collect();
        let called: BTreeSet<_> = included.values().flat_map(|module| &module.calls).collect();

        let of_terragrunt = self.terragrunt_modules();
        let mut roots = self.terragrunt_units(|_| true);
        for real in self.modules.keys().filter(|real| !of_terragrunt.contains(real.as_path())) {
            let is_root = included.contains_key(real) && !called.contains(real);
            if is_root || self.is_applied(real) {
                roots.push(self.root_module(real));
            }
        }
        roots
    }

    /// Returns the real path of a file's module. A file that is not Terraform's is taken to belong
    /// to the nearest module above it.
    fn module_of(&self, file: &Path) -> Option<PathBuf> {
        let levels = if is_module_file(file) { 1 } else { usize::MAX };
        file.ancestors().skip(1).take(levels).map(real_path).find(|folder| {
            self.modules.contains_key(folder)
                || self.modules.values().any(|module| module.calls.contains(folder))
        })
    }

    /// Lists the files in scope, and notes the symlinks among them.
    fn walk(&mut self, scope: &ScanScope<'_>) -> Vec<PathBuf> {
        self.errors.clear();
        self.symlinks.clear();

        let mut files = Vec::new();
        for folder in scope.folders {
            let entries = WalkDir::new(folder).max_depth(scope.max_depth).into_iter();
            for entry in entries.filter_entry(|entry| is_in_scope(entry, scope)) {
                match entry {
                    Ok(entry) if entry.file_type().is_dir() => {}
                    Ok(entry) => {
                        if entry.path_is_symlink() {
                            let real = real_path(entry.path());
                            self.symlinks.push(Symlink { path: entry.path().into(), real });
                        }
                        files.push(entry.into_path());
                    }
                    Err(error) => self.errors.push(error.to_string()),
                }
            }
        }
        files
    }

    /// Returns the module with its real path.
    fn read_module(
        &self,
        folder: &Path,
        files: &BTreeSet<PathBuf>,
        host: &dyn Host,
    ) -> (PathBuf, ModuleFolder) {
        let real = real_path(folder);
        let files: Vec<_> = files.iter().map(|file| (file.clone(), FileStamp::of(file))).collect();
        if let Some(known) = self.modules.get(&real)
            && known.files == files
        {
            return (real, ModuleFolder { path: folder.into(), ..known.clone() });
        }

        // If this panics, the analysis of the folder will too, and that is reported.
        let called = threads::catch_panic(|| kubetf_hcl::called_folders(folder, host));
        let calls = called.unwrap_or_default().iter().map(|folder| real_path(folder)).collect();
        let has_backend = files
            .iter()
            .any(|(file, _)| host.read_configuration(file).is_ok_and(|text| has_backend(&text)));
        (real, ModuleFolder { path: folder.into(), files, calls, has_backend })
    }

    fn real_roots(&self) -> BTreeSet<&Path> {
        let mut called = BTreeSet::new();
        for (caller, module) in &self.modules {
            called.extend(module.calls.iter().filter(|callee| *callee != caller));
        }
        let (uncalled, others): (Vec<_>, Vec<_>) =
            self.modules.keys().partition(|real| !called.contains(real));

        // Among folders that only call each other the first is taken, so that none goes unchecked.
        let mut roots = BTreeSet::new();
        let mut reached = BTreeSet::new();
        for real in uncalled.into_iter().chain(others) {
            if !reached.contains(real.as_path()) {
                reached.extend(self.reachable_from(real));
                roots.insert(real.as_path());
            }
        }
        &roots - &self.terragrunt_modules()
    }

    /// Lists the real paths of the modules that are applied only through Terragrunt. A source that
    /// has a state in its own folder is applied by itself too.
    fn terragrunt_modules(&self) -> BTreeSet<&Path> {
        let mut modules = BTreeSet::new();
        for unit in self.terragrunt.all().filter_map(|(_, _, unit)| unit) {
            let Some((own, sources)) = unit.module_folders.split_first() else { continue };
            modules.insert(own.as_path());
            let sources =
                sources.iter().filter(|source| !source.join("terraform.tfstate").exists());
            modules.extend(sources.map(PathBuf::as_path));
        }
        modules
    }

    fn terragrunt_units(&self, is_wanted: impl Fn(&ScannedFolder) -> bool) -> Vec<RootModule> {
        let wanted = self.terragrunt.all().filter(|(_, _, unit)| unit.is_some_and(&is_wanted));
        wanted.map(|(folder, kind, _)| RootModule { path: folder.into(), kind }).collect()
    }

    /// Whether a Terragrunt unit uses the module at a real path.
    fn leads_to(&self, unit: &ScannedFolder, module: &Path) -> bool {
        unit.module_folders.iter().any(|start| self.reachable_from(start).contains(module))
    }

    /// Whether a module has a backend, or Terraform has left a state in its folder.
    fn is_applied(&self, real: &Path) -> bool {
        self.modules[real].has_backend || STATE_PATHS.iter().any(|path| real.join(path).exists())
    }

    fn reachable_from<'a>(&'a self, root: &'a Path) -> BTreeSet<&'a Path> {
        let mut reached = BTreeSet::new();
        let mut pending = vec![root];
        while let Some(folder) = pending.pop() {
            let is_new = reached.insert(folder);
            if is_new && let Some(module) = self.modules.get(folder) {
                pending.extend(module.calls.iter().map(PathBuf::as_path));
            }
        }
        reached
    }

    fn root_module(&self, real: &Path) -> RootModule {
        let path = self.modules[real].path.clone();
        let may_be_source = self.terragrunt.may_use(&path, || self.is_applied(real));
        RootModule {
            path,
            kind: if may_be_source { UnitKind::TerragruntSource } else { UnitKind::Terraform },
        }
    }
}

/// Whether there is a `terragrunt.hcl` in or below a folder. This reads no file.
pub fn has_terragrunt(folder: &Path) -> bool {
    let entries = WalkDir::new(folder).max_depth(folders::search_depth(folder)).into_iter();
    let mut entries =
        entries.filter_entry(|entry| entry.depth() == 0 || is_searched(entry)).flatten();
    entries.any(|entry| entry.file_name() == UNIT_FILE)
}

pub(crate) fn is_searched(entry: &DirEntry) -> bool {
    entry.file_name().to_str().is_some_and(is_searched_name)
}

pub(crate) fn is_searched_name(name: &str) -> bool {
    name == STACK_FOLDER || !name.starts_with('.') && name != "node_modules"
}

fn is_in_scope(entry: &DirEntry, scope: &ScanScope<'_>) -> bool {
    if entry.depth() == 0 {
        return true;
    }
    if !is_searched(entry) {
        return false;
    }
    if entry.file_type().is_dir() && (scope.is_excluded)(&entry.path().join(ANY_FILE)) {
        tracing::debug!(folder = ?entry.path(), "excluded in kubetf.toml");
        return false;
    }
    true
}

/// This judges by the text, since parsing every file of a repository would make a scan slow.
fn has_backend(text: &str) -> bool {
    if !text.contains("backend \"") && !text.contains("cloud {") {
        return false;
    }
    text.lines()
        .map(str::trim_start)
        .any(|line| line.starts_with("backend \"") || line.starts_with("cloud {"))
}
