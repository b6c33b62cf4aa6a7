//! The files that a plan is made from, and whether they are still as they were.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use kubetf_hcl::{Evaluation, Instance, Overlay, Value, is_configuration_file};
use kubetf_repository::UnitSpec;
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

pub(crate) struct PlanSources {
    /// The hash is `None` for a file that does not exist.
    hashes: BTreeMap<PathBuf, Option<[u8; 32]>>,
    module_folders: BTreeSet<PathBuf>,
    charts: BTreeSet<LocalChart>,
    /// Terragrunt writes these files and folders before every command.
    rewritten: Vec<PathBuf>,
}

/// The saved plan holds only the path of a chart on disk, and the provider reads the chart again
/// during the apply.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct LocalChart {
    /// This is a folder or an archive.
    path: PathBuf,
    /// The provider itself writes the chart's dependencies.
    updates_dependencies: bool,
}

impl PlanSources {
    pub fn of(evaluation: &Evaluation, spec: &UnitSpec) -> PlanSources {
        let instances = evaluation.instances.iter();
        let mut sources = PlanSources {
            hashes: BTreeMap::new(),
            module_folders: evaluation.modules.iter().map(|module| module.folder.clone()).collect(),
            charts: instances.filter_map(|instance| LocalChart::of(instance, spec)).collect(),
            rewritten: evaluation.overlay().map(rewritten_by_terragrunt).unwrap_or_default(),
        };
        sources.module_folders.insert(spec.folder().into());
        sources.hashes = sources.hash_files(evaluation.paths_read());
        sources
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.hashes.keys().map(PathBuf::as_path)
    }

    /// Lists the variable files in a folder that Terraform loads unasked.
    pub fn automatic_variable_files(&self, folder: &Path) -> impl Iterator<Item = &Path> {
        self.hashes
            .iter()
            .filter(|(_, hash)| hash.is_some())
            .map(|(path, _)| path.as_path())
            .filter(move |path| {
                path.parent() == Some(folder) && is_automatic_variable_file(&name_of(path))
            })
    }

    /// Finds a file that is not on disk as it was.
    pub fn first_changed_file(&self) -> Option<PathBuf> {
        let (path, _) = self
            .hash_files(self.paths())
            .into_iter()
            .find(|(path, hash)| self.hashes.get(path).copied().flatten() != *hash)?;
        Some(path)
    }

    /// Hashes the known files. The modules and charts are listed afresh, so that a new file counts.
    fn hash_files<'a>(
        &self,
        known: impl Iterator<Item = &'a Path>,
    ) -> BTreeMap<PathBuf, Option<[u8; 32]>> {
        let mut paths: BTreeSet<_> = known.map(Path::to_owned).collect();
        for folder in &self.module_folders {
            let Ok(entries) = folder.read_dir() else { continue };
            for path in entries.flatten().map(|entry| entry.path()) {
                let name = name_of(&path);
                if is_configuration_file(&name) || is_automatic_variable_file(&name) {
                    paths.insert(path);
                }
            }
        }
        paths.extend(self.charts.iter().flat_map(LocalChart::files));
        paths.retain(|path| !self.rewritten.iter().any(|rewritten| path.starts_with(rewritten)));
        paths.into_iter().map(|path| (path.clone(), hash(&path))).collect()
    }
}

impl LocalChart {
    fn of(instance: &Instance, spec: &UnitSpec) -> Option<LocalChart> {
        if !instance.address.resource_type.starts_with("helm_") {
            return None;
        }
        let chart = Path::new(instance.body.get("chart")?.as_str()?);
        let repository = instance.body.get("repository").and_then(Value::as_str);
        let in_repository = Path::new(repository.unwrap_or_default()).join(chart);
        let path = [spec.locate(chart), spec.locate(&in_repository)]
            .into_iter()
            .find(|path| path.is_file() || path.join("Chart.yaml").is_file())?;

        let update = instance.body.get("dependency_update");
        let updates_dependencies =
            update.is_some_and(|update| !update.is_null() && update.as_bool() != Some(false));
        Some(LocalChart { path, updates_dependencies })
    }

    fn files(&self) -> Vec<PathBuf> {
        WalkDir::new(&self.path)
            .follow_links(true)
            .into_iter()
            .filter_entry(|entry| entry.depth() == 0 || !self.is_written_by_tools(entry.path()))
            .flatten()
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

/// What Terragrunt makes these from is among the sources. Terraform itself refuses a plan whose
/// lock file has changed.
fn rewritten_by_terragrunt(overlay: &Overlay) -> Vec<PathBuf> {
    let unit = overlay.folder();
    let mut paths = vec![unit.join(".terraform.lock.hcl")];
    if overlay.working_copy.folder == unit {
        paths.push(unit.join(".terraform"));
        paths.extend(overlay.generated.iter().map(|file| unit.join(&file.name)));
    } else {
        paths.push(overlay.working_copy.top.clone());
    }
    paths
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
    let name = name.strip_suffix(".json").unwrap_or(name);
    name == "terraform.tfvars" || name.ends_with(".auto.tfvars")
}
