//! The files that a plan is made from, and whether they are still as they were.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use kubetf_hcl::files::join;
use kubetf_hcl::{Evaluation, Instance, Value, is_configuration_file};
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

pub(super) struct PlanSources {
    /// `None` for a file that is not there.
    hashes: BTreeMap<PathBuf, Option<[u8; 32]>>,
    module_folders: BTreeSet<PathBuf>,
    charts: BTreeSet<Chart>,
}

/// A chart on disk. The saved plan holds only its path, and the provider reads it again during the
/// apply.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Chart {
    /// A folder or an archive.
    path: PathBuf,
    /// The provider itself writes the chart's dependencies.
    updates_dependencies: bool,
}

impl PlanSources {
    pub fn of(evaluation: &Evaluation) -> PlanSources {
        let module_folders =
            evaluation.modules.iter().map(|module| module.folder.clone()).collect();
        let charts = evaluation
            .instances
            .iter()
            .filter_map(|instance| Chart::of(instance, &evaluation.root))
            .collect();
        PlanSources::read(
            evaluation.paths_read().map(Path::to_owned).collect(),
            module_folders,
            charts,
        )
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.hashes.keys().map(PathBuf::as_path)
    }

    /// Those that exist and that Terraform loads unasked.
    pub fn automatic_variable_files<'a>(
        &'a self,
        root: &'a Path,
    ) -> impl Iterator<Item = &'a Path> {
        let existing =
            self.hashes.iter().filter(|(_, hash)| hash.is_some()).map(|(path, _)| path.as_path());
        existing.filter(move |path| {
            path.parent() == Some(root) && is_automatic_variable_file(&name_of(path))
        })
    }

    /// A file that is not on disk as it was.
    pub fn first_change(&self) -> Option<PathBuf> {
        let now = PlanSources::read(
            self.hashes.keys().cloned().collect(),
            self.module_folders.clone(),
            self.charts.clone(),
        );
        let changed = now
            .hashes
            .into_iter()
            .find(|(path, hash)| self.hashes.get(path).copied().flatten() != *hash);
        changed.map(|(path, _)| path)
    }

    /// The folders are listed afresh, so that a new file counts.
    fn read(
        mut paths: BTreeSet<PathBuf>,
        module_folders: BTreeSet<PathBuf>,
        charts: BTreeSet<Chart>,
    ) -> PlanSources {
        for entry in module_folders
            .iter()
            .flat_map(|folder| folder.read_dir().into_iter().flatten().flatten())
        {
            let name = name_of(&entry.path());
            if is_configuration_file(&name) || is_automatic_variable_file(&name) {
                paths.insert(entry.path());
            }
        }
        paths.extend(charts.iter().flat_map(Chart::files));
        let hashes = paths.into_iter().map(|path| (path.clone(), hash(&path))).collect();
        PlanSources { hashes, module_folders, charts }
    }
}

impl Chart {
    fn of(instance: &Instance, root: &Path) -> Option<Chart> {
        if !instance.address.resource_type.starts_with("helm_") {
            return None;
        }
        let chart = Path::new(instance.body.get("chart")?.as_str()?);
        let repository =
            Path::new(instance.body.get("repository").and_then(Value::as_str).unwrap_or_default());
        let candidates = [join(root, chart), join(root, repository.join(chart))];
        let path = candidates
            .into_iter()
            .find(|path| path.is_file() || path.join("Chart.yaml").is_file())?;
        let update = instance.body.get("dependency_update");
        let updates_dependencies =
            update.is_some_and(|update| !update.is_null() && update.as_bool() != Some(false));
        Some(Chart { path, updates_dependencies })
    }

    fn files(&self) -> Vec<PathBuf> {
        let entries = WalkDir::new(&self.path).follow_links(true).into_iter();
        let kept = entries
            .filter_entry(|entry| entry.depth() == 0 || !self.is_written_by_tools(entry.path()));
        kept.flatten()
            .filter(|entry| entry.file_type().is_file())
            .map(walkdir::DirEntry::into_path)
            .collect()
    }

    /// Editors keep copies beside a file, and a chart may share its folder with the root module.
    fn is_written_by_tools(&self, path: &Path) -> bool {
        let name = name_of(path);
        let is_dependency =
            matches!(name.as_str(), "charts" | "tmpcharts" | "Chart.lock" | "requirements.lock");
        (name.starts_with('.') && name != ".helmignore")
            || name.ends_with('~')
            || name.contains(".tfstate")
            || (self.updates_dependencies && is_dependency)
    }
}

fn hash(path: &Path) -> Option<[u8; 32]> {
    // A pipe or a device might never end.
    if !path.is_file() {
        return None;
    }
    Some(Sha256::digest(std::fs::read(path).ok()?).into())
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn is_automatic_variable_file(name: &str) -> bool {
    let native = name.strip_suffix(".json").unwrap_or(name);
    native == "terraform.tfvars" || native.ends_with(".auto.tfvars")
}
