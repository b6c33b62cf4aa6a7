//! From the paths on the command line to analysed root modules.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use kubetf_cluster::FetchMode;
use kubetf_hcl::Evaluator;
use kubetf_hcl::files::{join, relative};
use kubetf_hcl::host::VariableArgument;
use kubetf_provider::ResourceValues;
use tokio::runtime::Runtime;

use super::ExitStatus;
use super::arguments::working_folder;
use super::output::{self, Progress};
use kubetf_repository::discovery::{RootDiscovery, RootModule, is_module_file};
use kubetf_repository::files::{Access, FileView, real_path};
use kubetf_repository::repository::{self, Repository};
use kubetf_repository::root::{LiveUnit, UnitSpec};
use kubetf_repository::settings::Settings;
use kubetf_repository::{binding, config, folders, threads};

/// Most of a live root's time goes on waiting, so more are under way than there are cores.
const LIVE_ROOTS_AT_ONCE: usize = 8;

pub struct Roots {
    pub workspace: Repository,
    /// The working directory.
    pub here: PathBuf,
    runtime: &'static Runtime,
    /// Each with the folder that the user is taken to have opened.
    found: Vec<(RootModule, PathBuf)>,
    /// What kept a folder from being looked through.
    problems: Vec<String>,
}

/// What a command made of each root, and the errors that do not stop the others.
pub struct Visited<T> {
    pub results: Vec<T>,
    pub failures: BTreeSet<String>,
    remarks: Vec<String>,
}

struct Visit<T> {
    result: Option<T>,
    failures: Vec<String>,
    /// A variable file that was asked for.
    lacks: Option<PathBuf>,
    /// Those that it declares, if that is known and `--var` may name some.
    variables: Option<Vec<String>>,
}

impl Roots {
    pub fn find(paths: &[PathBuf], settings: Settings) -> Result<Roots> {
        if !settings.offline {
            binding::check_settings(settings.context.as_deref(), settings.kubeconfig.as_deref())
                .map_err(|it| anyhow!(it))?;
        }
        let runtime = repository::runtime()?;
        let workspace = Repository::new(
            settings,
            FetchMode::Once,
            Default::default(),
            runtime.handle().clone(),
            || {},
        );
        let mut roots = Roots {
            workspace,
            here: working_folder()?,
            runtime,
            found: Vec::new(),
            problems: Vec::new(),
        };
        let (mut folders, mut files) = (Vec::new(), Vec::new());
        for given in paths {
            let path = join(&roots.here, given);
            let is_folder = path
                .metadata()
                .with_context(|| format!("cannot read {}", given.display()))?
                .is_dir();
            if is_folder { folders.push(path) } else { files.push(path) }
        }
        roots.add_folders(&folders);
        roots.add_files(&files);
        roots.found.sort();
        roots.found.dedup_by(|a, b| a.0.path == b.0.path);
        Ok(roots)
    }

    /// For a command that has nothing to say without a root.
    pub fn find_some(path: &Path, settings: Settings) -> Result<Roots> {
        let roots = Roots::find(&[path.into()], settings)?;
        if roots.found.is_empty() {
            bail!("there is no Terraform root module at or under {}", path.display());
        }
        Ok(roots)
    }

    pub fn count(&self) -> usize {
        self.found.len()
    }

    pub fn name(&self, path: &Path) -> String {
        relative(&self.here, path)
    }

    /// Analyses each root with all that its cluster and state can tell, and keeps only what `visit`
    /// makes of it. `visit` adds to its second argument whatever kept it from doing all that was
    /// asked.
    pub fn visit<T: Send>(
        &self,
        visit: impl Fn(&LiveUnit, &mut Vec<String>) -> T + Sync,
    ) -> Visited<T> {
        let progress = Progress::new(self.found.len());
        let task = |(folder, top): &(RootModule, PathBuf)| {
            progress.start(&self.name(&folder.path));
            let visited = threads::catch_panic(|| {
                self.visit_one(LiveUnit::new(folder.clone(), top, &self.workspace), &visit)
            });
            visited.unwrap_or_else(|why| {
                Visit::failed(vec![format!("{}: {why}", self.name(&folder.path))])
            })
        };
        let visits = match self.workspace.settings.offline {
            true => threads::map(&self.found, task),
            false => threads::map_on(LIVE_ROOTS_AT_ONCE, &self.found, task),
        };
        let mut failures: BTreeSet<_> =
            visits.iter().flat_map(|it| &it.failures).chain(&self.problems).cloned().collect();
        // An environment of the whole repository may leave some roots without a variable file, but
        // hardly all.
        let lacked_by_all =
            visits.iter().map(|visit| visit.lacks.as_ref()).reduce(Option::and).flatten();
        failures.extend(
            lacked_by_all
                .map(|file| format!("the variable file {} does not exist", self.name(file))),
        );
        let declared =
            visits.iter().map(|visit| visit.variables.as_deref()).collect::<Option<Vec<_>>>();
        let remarks =
            declared.map(|names| self.undeclared_variables(&names.concat())).unwrap_or_default();
        Visited {
            results: visits.into_iter().filter_map(|visit| visit.result).collect(),
            failures,
            remarks,
        }
    }

    pub fn wait<T>(&self, future: impl Future<Output = T>) -> T {
        self.runtime.block_on(future)
    }

    fn visit_one<T>(
        &self,
        mut root: LiveUnit,
        visit: impl Fn(&LiveUnit, &mut Vec<String>) -> T,
    ) -> Visit<T> {
        if !root.setup.errors.is_empty() {
            return Visit::failed(
                root.setup.errors.iter().map(|mistake| mistake.describe(&self.here)).collect(),
            );
        }
        root.settle(&self.workspace, self.runtime.handle());
        let mut failures = Vec::new();
        let result = Some(visit(&root, &mut failures));
        let has_arguments = !self.workspace.settings.variables.is_empty();
        let variables = root
            .analysis()
            .filter(|_| has_arguments)
            .and_then(|analysis| analysis.input.evaluation.variable_names());
        let variables = variables.map(|names| names.map(String::from).collect());
        Visit { result, failures, lacks: root.setup.missing_variables.first().cloned(), variables }
    }

    /// Terraform refuses such a `-var`. Here it is no failure, since one command line may serve any
    /// choice of roots.
    fn undeclared_variables(&self, declared: &[String]) -> Vec<String> {
        let declared: BTreeSet<_> = declared.iter().map(String::as_str).collect();
        let unused =
            self.workspace.settings.variables.iter().filter_map(|argument| match argument {
                VariableArgument::Value { name, .. } if !declared.contains(name.as_str()) => {
                    Some(name)
                }
                _ => None,
            });
        let remark =
            |name: &String| config::unknown_name("variable", name, declared.iter().copied());
        unused.map(|name| format!("--var was passed over: {}", remark(name))).collect()
    }

    fn add_folders(&mut self, tops: &[PathBuf]) {
        // A folder that is asked for by name is checked, even if `exclude` covers it.
        let exempt: Vec<_> =
            tops.iter().filter(|top| self.workspace.excludes_folder(top)).collect();
        let layout = self.scan(tops, &exempt);
        for root in layout.roots() {
            let given = tops.iter().find(|top| root.path.starts_with(top)).unwrap_or(&root.path);
            let opened = self.opened(given);
            self.found.push((root, opened));
        }
    }

    fn add_files(&mut self, files: &[PathBuf]) {
        let top_of = |file: &Path| self.opened(file.parent().unwrap_or(file));
        let files: Vec<_> = files.iter().map(|file| (top_of(file), file)).collect();
        for top in files.iter().map(|(top, _)| top).collect::<BTreeSet<_>>() {
            let layout = self.scan(std::slice::from_ref(top), &[]);
            let given =
                || files.iter().filter(|(its_top, _)| its_top == top).map(|(_, file)| *file);
            let data: Vec<_> =
                given().filter(|file| !is_module_file(file)).map(|file| real_path(file)).collect();
            let using = given()
                .flat_map(|file| layout.roots_using(file))
                .chain(self.readers(&data, &layout, top));
            self.found.extend(using.map(|root| (root, top.clone())));
        }
    }

    /// YAML, templates and variable files may lie anywhere, so only an evaluation tells which roots
    /// read them.
    fn readers(
        &self,
        real_paths: &[PathBuf],
        layout: &RootDiscovery,
        top: &Path,
    ) -> Vec<RootModule> {
        let candidates = if real_paths.is_empty() { Vec::new() } else { layout.roots() };
        let reads = |root: &RootModule| {
            let setup = UnitSpec::resolve(root, top, &self.workspace);
            let view = FileView::new(&self.workspace.files, &setup.access);
            Evaluator::default().evaluate(
                &root.path,
                &setup.inputs,
                &view,
                &ResourceValues::new(None),
            );
            let seen = view.into_seen();
            real_paths
                .iter()
                .map(PathBuf::as_path)
                .any(|path| seen.contains(path) || setup.seen.contains(path))
        };
        // One that cannot be evaluated is kept, so that its failure is reported.
        let if_reading = |root: &RootModule| {
            threads::catch_panic(|| reads(root)).unwrap_or(true).then(|| root.clone())
        };
        threads::map(&candidates, if_reading).into_iter().flatten().collect()
    }

    fn opened(&self, folder: &Path) -> PathBuf {
        folders::repository_of(folder, Some(&self.here))
    }

    fn scan(&mut self, tops: &[PathBuf], exempt: &[&PathBuf]) -> RootDiscovery {
        let (mut layout, workspace) = (RootDiscovery::default(), &self.workspace);
        let is_excluded = |file: &Path| {
            !exempt.iter().any(|top| file.starts_with(top))
                && workspace.excludes(file, &workspace.files)
        };
        layout.scan(
            tops,
            usize::MAX,
            &[],
            || FileView::new(&workspace.files, &Access::Anywhere),
            is_excluded,
        );
        self.problems.append(&mut layout.unreadable);
        layout
    }
}

impl<T> Visit<T> {
    fn failed(failures: Vec<String>) -> Visit<T> {
        Visit { result: None, failures, lacks: None, variables: None }
    }
}

impl<T> Visited<T> {
    /// Prints the remarks and the failures.
    pub fn finish(&self, otherwise: ExitStatus) -> ExitStatus {
        self.remarks.iter().for_each(|remark| output::remark(remark));
        self.failures.iter().for_each(|failure| output::complain(failure));
        if self.failures.is_empty() { otherwise } else { ExitStatus::Failed }
    }
}
