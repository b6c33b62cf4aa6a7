//! Finds the units that the paths on the command line stand for.
//!
//! A folder means every root module in and below it. A file means every root module that uses it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use kubetf_hcl::files::join;
use kubetf_hcl::parallel;
use kubetf_repository::discovery::{RootDiscovery, ScanScope, has_terragrunt};
use kubetf_repository::files::{is_module_file, is_terragrunt_file, real_path};
use kubetf_repository::{Repository, Unit, UnitKind, UnitLocation, UnitSpec, folders, threads};

#[derive(Default)]
pub struct FoundUnits {
    pub locations: Vec<UnitLocation>,
    /// Says for each folder that could not be searched why not.
    pub errors: Vec<String>,
}

pub fn find_units(
    paths: &[PathBuf],
    current_dir: &Path,
    repository: &Repository,
) -> Result<FoundUnits> {
    let mut folders = Vec::new();
    let mut files = Vec::new();
    for given in paths {
        let path = join(current_dir, given);
        let metadata =
            path.metadata().with_context(|| format!("cannot read {}", given.display()))?;
        if metadata.is_dir() {
            folders.push(path);
        } else {
            files.push(path);
        }
    }

    let mut search = Search { current_dir, repository, found: FoundUnits::default() };
    search.add_folders(&folders);
    search.add_files(&files);

    let mut found = search.found;
    found.locations.sort();
    found.locations.dedup_by(|a, b| a.id == b.id);
    Ok(found)
}

struct Search<'a> {
    current_dir: &'a Path,
    repository: &'a Repository,
    found: FoundUnits,
}

impl Search<'_> {
    fn add_folders(&mut self, folders: &[PathBuf]) {
        if folders.is_empty() {
            return;
        }
        // A folder that is asked for by name is checked, even if `exclude` covers it.
        let exempt: Vec<_> = folders
            .iter()
            .filter(|folder| self.repository.excludes_folder(folder, &self.repository.files))
            .collect();

        let mut whole_scans = BTreeMap::new();
        for root in self.scan(folders, &exempt).roots() {
            let top = self.top_of(&root.path, folders);
            let mut users = Vec::new();
            // A module that Terragrunt units elsewhere use has their inputs, and not its defaults.
            if root.kind == UnitKind::Terraform && !folders.contains(&top) {
                let whole =
                    whole_scans.entry(top.clone()).or_insert_with(|| self.scan_terragrunt(&top));
                users = whole.terragrunt_users_of(&root.path);
            }
            if users.is_empty() {
                users.push(root);
            }
            self.found.locations.extend(users.iter().map(|user| user.selected_unit(&top)));
        }
    }

    /// Returns the top folder of the repository of a unit that was found below one of `given`.
    fn top_of(&self, unit: &Path, given: &[PathBuf]) -> PathBuf {
        let given = given.iter().find(|folder| unit.starts_with(folder));
        folders::repository_of(given.map_or(unit, PathBuf::as_path), Some(self.current_dir))
    }

    /// Scans a whole repository, unless it has no Terragrunt unit.
    fn scan_terragrunt(&mut self, top: &Path) -> RootDiscovery {
        if has_terragrunt(top) { self.scan(&[top.into()], &[]) } else { RootDiscovery::default() }
    }

    fn add_files(&mut self, files: &[PathBuf]) {
        let mut files_by_repository = BTreeMap::<PathBuf, Vec<&Path>>::new();
        for file in files {
            let top = folders::repository_of(file.parent().unwrap_or(file), Some(self.current_dir));
            files_by_repository.entry(top).or_default().push(file);
        }

        for (top, files) in files_by_repository {
            let discovery = self.scan(std::slice::from_ref(&top), &[]);
            for file in &files {
                let roots = discovery.roots_using(file);
                if roots.is_empty() && is_module_file(file) {
                    tracing::info!(
                        ?file,
                        is_excluded = self.repository.excludes(file, &self.repository.files),
                        "no root module uses this file"
                    );
                }
                self.found.locations.extend(roots.iter().map(|root| root.selected_unit(&top)));
            }

            let data_files: Vec<_> = files
                .into_iter()
                .filter(|file| !is_module_file(file) && !is_terragrunt_file(file))
                .map(real_path)
                .collect();
            if !data_files.is_empty() {
                self.add_readers(&data_files, &discovery, &top);
            }
        }
    }

    /// YAML, templates and variable files may lie anywhere, so only an evaluation tells which units
    /// read them.
    fn add_readers(&mut self, real_files: &[PathBuf], discovery: &RootDiscovery, top: &Path) {
        let repository = self.repository;
        let candidates: Vec<_> =
            discovery.roots().iter().map(|root| root.selected_unit(top)).collect();
        // A unit that cannot be evaluated is kept, so that its failure is reported.
        let answers = parallel::map(parallel::cores(), &candidates, |location| {
            threads::catch_panic(|| reads_any(location, real_files, repository)).unwrap_or(true)
        });

        for (location, is_reader) in candidates.into_iter().zip(answers) {
            if is_reader {
                self.found.locations.push(location);
            }
        }
    }

    fn scan(&mut self, folders: &[PathBuf], exempt: &[&PathBuf]) -> RootDiscovery {
        let repository = self.repository;
        let scope = ScanScope {
            folders,
            max_depth: usize::MAX,
            unsaved_files: &[],
            is_excluded: &|file| {
                !exempt.iter().any(|folder| file.starts_with(folder))
                    && repository.excludes(file, &repository.files)
            },
            access: &|folder| repository.access(folder, &self.top_of(folder, folders)),
        };
        let mut discovery = RootDiscovery::default();
        discovery.scan(&scope, &repository.files);
        self.found.errors.append(&mut discovery.errors);
        discovery
    }
}

fn reads_any(location: &UnitLocation, real_files: &[PathBuf], repository: &Repository) -> bool {
    let mut unit = Unit::new(Arc::new(UnitSpec::resolve(location, repository)));
    unit.evaluate(&repository.files);
    real_files.iter().any(|file| unit.depends_on(file))
}
