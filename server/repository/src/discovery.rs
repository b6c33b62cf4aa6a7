//! Which folders are root modules: those with Terraform files that no other checked folder calls.

mod wrappers;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Instant;

use kubetf_hcl::Host;
use walkdir::{DirEntry, WalkDir};

use crate::config::ANY_FILE;
use crate::files::{FileStamp, real_path};
use crate::threads;
pub use wrappers::{Wrapper, wrapper_of};

#[derive(Default)]
pub struct RootDiscovery {
    /// By real path.
    modules: BTreeMap<PathBuf, Module>,
    terragrunt: wrappers::TerragruntSources,
    /// Each symbolic link to a file, after the real path that it leads to.
    links: Vec<(PathBuf, PathBuf)>,
    /// Folders that could not be listed, and why.
    pub unreadable: Vec<String>,
}

#[derive(Clone)]
struct Module {
    folder: PathBuf,
    files: Vec<(PathBuf, Option<FileStamp>)>,
    /// Real paths.
    calls: Vec<PathBuf>,
    has_backend: bool,
}

/// A root module, and whether a Terragrunt unit elsewhere takes it as its source.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RootModule {
    pub path: PathBuf,
    pub is_terragrunt_source: bool,
}

impl RootDiscovery {
    /// Looks through `tops`, reading only the folders whose files have changed since the last scan.
    /// `also` are files that may exist only in the editor.
    pub fn scan<H: Host>(
        &mut self,
        tops: &[PathBuf],
        depth: usize,
        also: &[PathBuf],
        host: impl Fn() -> H + Sync,
        is_excluded: impl Fn(&Path) -> bool,
    ) {
        let start = Instant::now();
        let mut files_by_folder = BTreeMap::<PathBuf, BTreeSet<PathBuf>>::new();
        let mut units = Vec::new();
        for file in self.walk(tops, depth, &is_excluded).into_iter().chain(also.iter().cloned()) {
            if file.extension().is_some_and(|extension| extension == "hcl") {
                units.push(file);
            } else if let Some(folder) =
                file.parent().filter(|_| is_module_file(&file) && !is_excluded(&file))
            {
                files_by_folder.entry(folder.into()).or_default().insert(file);
            }
        }
        let found: Vec<_> = files_by_folder.into_iter().collect();
        let modules = threads::map(&found, |(folder, files)| self.module(folder, files, &host()));
        self.modules = modules.into_iter().collect();
        self.terragrunt = wrappers::TerragruntSources::read(&units, &host());
        tracing::info!(took = ?start.elapsed(), folders = ?tops, modules = self.modules.len(), "looked for modules");
    }

    /// Makes the next scan read a folder again, for a change that is only in a buffer.
    pub fn forget(&mut self, folder: &Path) {
        if let Some(module) = self.modules.get_mut(&real_path(folder)) {
            module.files.clear();
        }
    }

    pub fn roots(&self) -> Vec<RootModule> {
        self.real_roots().into_iter().map(|real| self.root_folder(real)).collect()
    }

    /// The root that a folder is, or else the only one below it.
    pub fn root_in(&self, folder: &Path) -> Vec<RootModule> {
        let mut below: Vec<_> =
            self.roots().into_iter().filter(|root| root.path.starts_with(folder)).collect();
        let is_alone = below.len() == 1;
        below.retain(|root| is_alone || root.path == folder);
        below
    }

    /// The roots that use a file.
    pub fn roots_using(&self, file: &Path) -> Vec<RootModule> {
        let Some(folder) = self.module_of(file) else { return Vec::new() };
        let using = self
            .real_roots()
            .into_iter()
            .filter(|root| self.reached_from(root).contains(folder.as_path()));
        using.map(|real| self.root_folder(real)).collect()
    }

    /// Whether a root uses a file, which is given by its real path, under that name or through a
    /// symbolic link.
    pub fn is_used_by(&self, file: &Path, root: &Path) -> bool {
        let root = real_path(root);
        let reached = self.reached_from(&root);
        let links =
            self.links.iter().filter(|(target, _)| target == file).map(|(_, link)| link.as_path());
        links
            .chain([file])
            .filter_map(|name| self.module_of(name))
            .any(|folder| reached.contains(folder.as_path()))
    }

    /// The folders that someone may apply, in a layout that was scanned with no exclusions: the
    /// roots that are left with `is_excluded`, and any other folder that has a backend or in which
    /// Terraform has left a state.
    pub fn applied_roots(&self, is_excluded: impl Fn(&Path) -> bool) -> Vec<RootModule> {
        const SIGNS: [&str; 3] =
            ["terraform.tfstate", "terraform.tfstate.d", ".terraform/terraform.tfstate"];
        let included: BTreeMap<_, _> =
            self.modules.iter().filter(|(_, it)| !is_excluded(&it.folder)).collect();
        let called: BTreeSet<_> = included.values().flat_map(|module| &module.calls).collect();
        let mut roots = Vec::new();
        for (real, module) in &self.modules {
            let is_root = included.contains_key(real) && !called.contains(real);
            if is_root || module.has_backend || SIGNS.iter().any(|sign| real.join(sign).exists()) {
                roots.push(self.root_folder(real));
            }
        }
        roots
    }

    /// The real path of a file's module. One that is not Terraform's is taken to belong to the
    /// nearest module above it.
    fn module_of(&self, file: &Path) -> Option<PathBuf> {
        let is_known = |folder: &PathBuf| {
            self.modules.contains_key(folder)
                || self.modules.values().any(|module| module.calls.contains(folder))
        };
        let levels = if is_module_file(file) { 1 } else { usize::MAX };
        file.ancestors().skip(1).take(levels).map(real_path).find(is_known)
    }

    fn walk(
        &mut self,
        tops: &[PathBuf],
        depth: usize,
        is_excluded: impl Fn(&Path) -> bool,
    ) -> Vec<PathBuf> {
        let is_passed_over = |name: &str| name.starts_with('.') || name == "node_modules";
        let is_wanted = |entry: &DirEntry| {
            !entry.file_name().to_str().is_none_or(is_passed_over)
                && (!entry.file_type().is_dir() || !is_excluded(&entry.path().join(ANY_FILE)))
        };
        let mut files = Vec::new();
        self.unreadable.clear();
        self.links.clear();
        for top in tops {
            let entries = WalkDir::new(top).max_depth(depth).into_iter();
            for entry in entries.filter_entry(|it| it.depth() == 0 || is_wanted(it)) {
                match entry {
                    Ok(entry) if entry.file_type().is_dir() => {}
                    Ok(entry) => {
                        if entry.path_is_symlink() {
                            self.links.push((real_path(entry.path()), entry.path().to_owned()));
                        }
                        files.push(entry.into_path());
                    }
                    Err(error) => self.unreadable.push(error.to_string()),
                }
            }
        }
        files
    }

    fn module(
        &self,
        folder: &Path,
        files: &BTreeSet<PathBuf>,
        host: &dyn Host,
    ) -> (PathBuf, Module) {
        let real = real_path(folder);
        let files: Vec<_> = files.iter().map(|file| (file.clone(), FileStamp::of(file))).collect();
        if let Some(known) = self.modules.get(&real).filter(|known| known.files == files) {
            return (real, Module { folder: folder.into(), ..known.clone() });
        }
        // Should this panic, analysing the folder will too, and that is reported.
        let calls = threads::catch_panic(|| kubetf_hcl::called_folders(folder, host))
            .map_or(Vec::new(), |called| called.iter().map(|folder| real_path(folder)).collect());
        let has_backend = files
            .iter()
            .any(|(file, _)| host.read_configuration(file).is_ok_and(|it| has_backend(&it)));
        (real, Module { folder: folder.into(), files, calls, has_backend })
    }

    fn real_roots(&self) -> BTreeSet<&Path> {
        let calls = self
            .modules
            .iter()
            .flat_map(|(caller, module)| module.calls.iter().filter(move |it| *it != caller));
        let called: BTreeSet<_> = calls.collect();
        let (uncalled, others): (Vec<_>, Vec<_>) =
            self.modules.keys().partition(|real| !called.contains(real));
        let (mut roots, mut reached) = (BTreeSet::new(), BTreeSet::new());
        // Of folders that only call each other the first is taken, so that none goes unchecked.
        for real in uncalled.into_iter().chain(others) {
            if !reached.contains(real.as_path()) {
                reached.extend(self.reached_from(real));
                roots.insert(real.as_path());
            }
        }
        roots
    }

    fn reached_from<'a>(&'a self, root: &'a Path) -> BTreeSet<&'a Path> {
        let (mut reached, mut pending) = (BTreeSet::new(), vec![root]);
        while let Some(folder) = pending.pop() {
            if let (true, Some(module)) = (reached.insert(folder), self.modules.get(folder)) {
                pending.extend(module.calls.iter().map(PathBuf::as_path));
            }
        }
        reached
    }

    fn root_folder(&self, real: &Path) -> RootModule {
        let path = self.modules[real].folder.clone();
        RootModule { is_terragrunt_source: self.terragrunt.includes(&path), path }
    }
}

/// Judged by the text, since parsing every file of a repository would make a scan slow.
fn has_backend(text: &str) -> bool {
    let opens_one = |line: &str| line.starts_with("backend \"") || line.starts_with("cloud {");
    (text.contains("backend \"") || text.contains("cloud {"))
        && text.lines().map(str::trim_start).any(opens_one)
}

pub fn is_module_file(path: &Path) -> bool {
    path.file_name().and_then(|name| name.to_str()).is_some_and(kubetf_hcl::is_configuration_file)
}

pub fn is_variable_file(path: &Path) -> bool {
    path.to_string_lossy().trim_end_matches(".json").ends_with(".tfvars")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::{Access, FileCache, FileView};
    use kubetf_hcl::files::relative;

    fn call(source: &str) -> String {
        format!("module \"m\" {{\n  source = \"{source}\"\n  count = 0\n}}\n")
    }

    fn scanned(files: &[(&str, &str)]) -> (tempfile::TempDir, RootDiscovery) {
        let top = tempfile::tempdir().unwrap();
        for (name, text) in files {
            std::fs::create_dir_all(top.path().join(name).parent().unwrap()).unwrap();
            std::fs::write(top.path().join(name), text).unwrap();
        }
        let (mut layout, files) = (RootDiscovery::default(), FileCache::default());
        let is_excluded = |file: &Path| file.starts_with(top.path().join("examples"));
        layout.scan(
            &[top.path().into()],
            usize::MAX,
            &[],
            || FileView::new(&files, &Access::Anywhere),
            is_excluded,
        );
        (top, layout)
    }

    fn names(top: &tempfile::TempDir, roots: Vec<RootModule>) -> Vec<String> {
        roots.iter().map(|root| relative(top.path(), &root.path)).collect()
    }

    #[test]
    fn roots_are_the_folders_that_no_checked_folder_calls() {
        let (top, layout) = scanned(&[
            ("prod/main.tf", &call("../modules/app")),
            ("test/main.tofu", &call("../modules/app")),
            ("other/main.tf.json", "{}"),
            ("modules/app/main.tf", &call("./inner")),
            ("modules/app/inner/main.tf", ""),
            ("modules/lib/main.tf", ""),
            ("examples/main.tf", &call("../modules/lib")),
            ("prod/.terraform/modules/x/main.tf", ""),
        ]);
        assert_eq!(names(&top, layout.roots()), ["modules/lib", "other", "prod", "test"]);
        for file in ["modules/app/inner/main.tf", "modules/app/templates/a.yaml"] {
            assert_eq!(names(&top, layout.roots_using(&top.path().join(file))), ["prod", "test"]);
        }
        assert!(layout.roots_using(&top.path().join("examples/main.tf")).is_empty());
    }

    #[test]
    fn modules_that_call_themselves_or_each_other_are_still_checked() {
        let (top, layout) = scanned(&[
            ("a/m.tf", &call("../b")),
            ("b/m.tf", &call("../a")),
            ("c/m.tf", &call("./")),
        ]);
        assert_eq!(names(&top, layout.roots()), ["a", "c"]);
    }

    #[test]
    fn the_source_of_a_terragrunt_unit_is_marked() {
        let (top, layout) = scanned(&[
            ("live/a/terragrunt.hcl", "terraform {\n  source = \"../../modules//a\"\n}\n"),
            (
                "live/b/terragrunt.hcl",
                "terraform {\n  source = \"${get_repo_root()}/modules/b?ref=v1\"\n}\n",
            ),
            ("modules/a/main.tf", ""),
            ("modules/b/main.tf", ""),
            ("modules/c/main.tf", ""),
        ]);
        let marked = layout.roots().into_iter().filter(|root| root.is_terragrunt_source).collect();
        assert_eq!(names(&top, marked), ["modules/a", "modules/b"]);
    }
}
