//! Finds the units of one root module: in `kubetf.toml`, in its variable files and in its
//! workspaces.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use kubetf_analysis::unit::Existence;
use kubetf_hcl::files::{join, relative};
use kubetf_hcl::host::VariableArgument;
use kubetf_hcl::{Evaluation, Host, Inputs};
use kubetf_provider::{ResourceValues, State};
use kubetf_terraform::{DEFAULT_WORKSPACE, StateLocation, WorkingDir, state};

use super::mentions::{self, Mentions};
use super::{LazyUnit, variable_files};
use crate::discovery::RootModule;
use crate::files::{Access, FileView, PathSet, real_path};
use crate::repository::Repository;
use crate::root::{UnitSpec, backend_of, names_the_workspace};

/// The name for a workspace that kubetf does not know of. No real one can have a slash.
const OTHER_WORKSPACE: &str = "other/workspace";
/// The same for the value of a variable.
const OTHER_VALUE: &str = "other/value";
/// A variable with one of these words in its name is taken to tell environments apart.
const ENVIRONMENT_WORDS: [&str; 7] =
    ["env", "stage", "cluster", "context", "namespace", "region", "tenant"];
/// The arguments by which the backends say where a state is.
const STATE_LOCATIONS: [&str; 8] = [
    "address",
    "key",
    "path",
    "prefix",
    "schema_name",
    "secret_suffix",
    "workspace_dir",
    "workspaces",
];

/// What sets a unit apart from the others of its root module.
struct Environment {
    name: Option<String>,
    existence: Existence,
    workspace: String,
    /// `None` where it is not known which of the root's variable files it loads.
    var_files: Option<Vec<PathBuf>>,
    /// Whether the workspace's state is this unit's own.
    owns_state: bool,
    /// What it is given with `-var`.
    value: Option<VariableArgument>,
}

/// Gives the units, and the real paths that they depend on. `earlier` are those from before an
/// edit.
pub(super) fn load(
    folder: &RootModule,
    top: &Path,
    earlier: &[Arc<LazyUnit>],
    workspace: &Repository,
) -> (Vec<Arc<LazyUnit>>, PathSet) {
    let setup = UnitSpec::resolve(folder, top, workspace);
    let view = FileView::new(&workspace.files, &Access::Anywhere);
    // The variables of this process are meant for the current unit, and would hide what the others
    // take from files.
    let base = Inputs {
        home: setup.inputs.home.clone(),
        data_dir: setup.inputs.data_dir.clone(),
        ..Inputs::default()
    };
    let plain = LazyUnit {
        root: folder.path.clone(),
        top: top.into(),
        is_terragrunt_source: folder.is_terragrunt_source,
        name: None,
        existence: Existence::Known,
        access: setup.access.clone(),
        saved_kinds: setup.kinds.clone(),
        state: Err("it is not read".into()),
        state_file: None,
        seen: PathSet::default(),
        references: ResourceValues::new(None).with_all_providers(),
        evaluator: earlier.first().map(|unit| unit.evaluator.clone()).unwrap_or_default(),
        evaluation: Arc::default(),
        earlier_analyser: Default::default(),
        analysed: OnceLock::new(),
    };
    let mut units = Vec::new();
    if let Some(driver) = setup.driver {
        let unit = LazyUnit {
            name: Some(format!("every {} unit", driver.name())),
            existence: Existence::Unlisted,
            ..plain
        };
        units.push(unit.evaluated(&Inputs { external_variables: true, ..base }, &workspace.files));
    } else {
        let inputs = Inputs {
            workspace: Some(DEFAULT_WORKSPACE.into()),
            var_files_chosen: true,
            ..base.clone()
        };
        let plain = plain.evaluated(&inputs, &workspace.files);
        let finder = Finder {
            plain: &plain,
            evaluation: &plain.evaluation,
            setup: &setup,
            workspace,
            view: &view,
        };
        for environment in finder.environments() {
            let same = earlier.iter().find(|unit| unit.name == environment.name);
            let mut unit = same.map_or(&plain, |unit| unit).clone();
            finder.read_state(&environment, &mut unit);
            let inputs = Inputs {
                workspace: Some(environment.workspace),
                var_files_chosen: environment.var_files.is_some(),
                arguments: environment
                    .var_files
                    .into_iter()
                    .flatten()
                    .map(VariableArgument::File)
                    .chain(environment.value)
                    .collect(),
                ..base.clone()
            };
            let (access, saved_kinds) = (setup.access.clone(), setup.kinds.clone());
            let unit = LazyUnit {
                name: environment.name,
                existence: environment.existence,
                access,
                saved_kinds,
                ..unit
            };
            units.push(unit.evaluated(&inputs, &workspace.files));
        }
    }
    let mut seen = view.into_seen();
    seen.extend(units.iter().flat_map(|unit| &unit.seen).chain(&setup.seen).cloned());
    (units.into_iter().map(Arc::new).collect(), seen)
}

struct Finder<'a> {
    /// With no variable file, in the default workspace.
    plain: &'a LazyUnit,
    evaluation: &'a Evaluation,
    setup: &'a UnitSpec,
    workspace: &'a Repository,
    view: &'a FileView<'a>,
}

impl Finder<'_> {
    fn environments(&self) -> Vec<Environment> {
        let mut found = self.configured();
        let is_configured = !found.is_empty();
        let workspaces = self.workspaces();
        let uses_workspaces = self.reads_the_workspace()
            || workspaces
                .iter()
                .chain(found.iter().map(|it| &it.workspace))
                .any(|name| name != DEFAULT_WORKSPACE);
        found.extend(self.of_variable_files(&found, &workspaces, uses_workspaces));

        let has_files = found.iter().any(|it| it.var_files.iter().flatten().next().is_some());
        // With no state here, only the configuration tells which workspaces there are.
        let mut mentioned = Mentions::default();
        if workspaces.is_empty() && self.names_the_workspace() {
            let inputs = Inputs {
                workspace: Some(OTHER_WORKSPACE.into()),
                ..self.evaluation.inputs().clone()
            };
            mentioned = self.mentions(&inputs, OTHER_WORKSPACE);
        }
        for name in
            workspaces.iter().chain(&mentioned.names).filter(|name| *name != DEFAULT_WORKSPACE)
        {
            if !found.iter().any(|it| it.workspace == *name) {
                found.push(Environment::known(
                    format!("the workspace {name}"),
                    name,
                    (!has_files).then(Vec::new),
                    true,
                ));
            }
        }
        if found.is_empty() && !uses_workspaces {
            let only = Environment::known(String::new(), DEFAULT_WORKSPACE, Some(Vec::new()), true);
            return [Environment { name: None, ..only }]
                .into_iter()
                .chain(self.of_supplied_variables())
                .collect();
        }
        // The defaults may be an environment too, as where only prod has a variable file.
        let may_be_applied = !self.is_local()
            || workspaces.iter().any(|name| name == DEFAULT_WORKSPACE)
            || !uses_workspaces;
        let is_taken = is_configured && found.iter().any(|it| it.workspace == DEFAULT_WORKSPACE);
        let is_ruled_out = mentioned.is_complete && !mentioned.names.contains(DEFAULT_WORKSPACE);
        if found.is_empty()
            || (may_be_applied && !is_ruled_out && !is_taken && self.needs_no_variables())
        {
            let name = if has_files { "the default variables" } else { "the workspace default" };
            found.push(Environment::known(
                name.into(),
                DEFAULT_WORKSPACE,
                Some(Vec::new()),
                !has_files || uses_workspaces,
            ));
        }
        if uses_workspaces {
            // With no state here, the workspaces may all be on someone else's machine.
            let existence =
                if !workspaces.is_empty() { Existence::Future } else { Existence::Unlisted };
            let other = Environment::known(
                "other workspaces".into(),
                OTHER_WORKSPACE,
                (!has_files).then(Vec::new),
                false,
            );
            found.push(Environment { existence, ..other });
        }
        found
    }

    /// The environments of `kubetf.toml` that apply to this root.
    fn configured(&self) -> Vec<Environment> {
        let mut found = Vec::new();
        for (name, environment) in self.setup.config.iter().flat_map(|config| &config.environments)
        {
            let mut files: Vec<_> = environment
                .var_files
                .iter()
                .map(|file| join(&self.evaluation.root, file))
                .collect();
            files.retain(|file| self.view.stamp(file).is_some());
            let workspace = environment.workspace.as_deref();
            let needs_no_files = environment.var_files.is_empty()
                || workspace.is_some() && self.names_the_workspace();
            if files.is_empty() && !needs_no_files {
                continue;
            }
            found.push(Environment::known(
                name.clone(),
                workspace.unwrap_or(DEFAULT_WORKSPACE),
                Some(files),
                workspace.is_some(),
            ));
        }
        found
    }

    /// One for each variable file that no environment names.
    fn of_variable_files(
        &self,
        configured: &[Environment],
        workspaces: &[String],
        uses_workspaces: bool,
    ) -> Vec<Environment> {
        let root = &self.evaluation.root;
        let is_configured = |file: &PathBuf| {
            configured.iter().flat_map(|it| &it.var_files).any(|it| it.contains(file))
        };
        let loaded = &self.setup.variable_files;
        let mut candidates = self.evaluation.unloaded_var_files.clone();
        for file in loaded.iter().filter(|file| !file.starts_with(root) && !is_configured(file)) {
            candidates.extend(variable_files::around(file, self.view));
        }
        candidates.retain(|file| !is_configured(file) && !loaded.contains(file));
        let own = variable_files::own(loaded)
            .filter(|file| !is_configured(file) && self.view.stamp(file).is_some());
        candidates.extend(own.cloned());

        let mut found: Vec<Environment> = Vec::new();
        for file in &candidates {
            let files = Some(variable_files::loaded_with(file, loaded, self.view));
            if found.iter().any(|it| it.var_files == files) {
                continue;
            }
            let name = relative(root, file);
            let paired =
                workspaces.iter().filter(|it| is_named_after(&name, it)).max_by_key(|it| it.len());
            let workspace = match paired {
                Some(workspace) => workspace,
                None if uses_workspaces => environment_in(&name),
                None => DEFAULT_WORKSPACE,
            };
            found.push(Environment::known(name.clone(), workspace, files, paired.is_some()));
        }
        found
    }

    /// The environments of a root that has nothing in its files to tell them apart: a pipeline
    /// gives it a state with `-backend-config`, and its variables with `-var` or `TF_VAR_`.
    fn of_supplied_variables(&self) -> Vec<Environment> {
        let Some(backend) = &self.evaluation.backend else { return Vec::new() };
        if STATE_LOCATIONS.iter().any(|name| backend.body.get(name).is_some()) {
            return Vec::new();
        }
        let mut supplied: BTreeMap<_, _> =
            self.setup.inputs.environment.iter().map(|it| (&it.0, &it.1)).collect();
        for argument in &self.setup.inputs.arguments {
            if let VariableArgument::Value { name, text } = argument {
                supplied.insert(name, text);
            }
        }
        let declared: Vec<_> = self.evaluation.variable_names().into_iter().flatten().collect();
        supplied.retain(|name, _| declared.contains(&name.as_str()));
        supplied.retain(|name, _| ENVIRONMENT_WORDS.iter().any(|word| name.contains(word)));

        let mut found = Vec::new();
        for (name, own) in supplied {
            let argument =
                |text: &str| VariableArgument::Value { name: name.clone(), text: text.into() };
            let environment = |title: String, text: &str| Environment {
                existence: Existence::Unlisted,
                value: Some(argument(text)),
                ..Environment::known(title, DEFAULT_WORKSPACE, Some(Vec::new()), false)
            };
            let inputs = Inputs {
                arguments: vec![argument(OTHER_VALUE)],
                ..self.evaluation.inputs().clone()
            };
            for text in self.mentions(&inputs, OTHER_VALUE).names.iter().filter(|text| *text != own)
            {
                found.push(environment(format!("{name}={text}"), text));
            }
            found.push(environment(format!("other values of `{name}`"), OTHER_VALUE));
        }
        found
    }

    fn mentions(&self, inputs: &Inputs, made_up: &str) -> Mentions {
        mentions::find(
            &self.plain.clone().evaluated(inputs, &self.workspace.files).evaluation,
            made_up,
        )
    }

    /// Those of a local backend that have a state. A remote backend tells them only to Terraform.
    fn workspaces(&self) -> Vec<String> {
        let mut names = vec![DEFAULT_WORKSPACE.to_owned()];
        if let Some(file) = self.state_file(OTHER_WORKSPACE)
            && let Some(folder) = file.ancestors().nth(3)
        {
            names.extend(
                self.view
                    .list(folder)
                    .iter()
                    .flat_map(|it| it.iter())
                    .map(|entry| entry.name.clone()),
            );
        }
        let has_state = |name: &String| {
            self.state_file(name).is_some_and(|file| self.view.stamp(&file).is_some())
        };
        names.retain(|name| name != DEFAULT_WORKSPACE || has_state(name));
        names
    }

    fn state_file(&self, workspace: &str) -> Option<PathBuf> {
        match WorkingDir::new(&self.evaluation.root)
            .locate_state(backend_of(self.evaluation).as_ref(), workspace)
        {
            StateLocation::File(file) => Some(file),
            StateLocation::Remote(_) | StateLocation::Unknown(_) => None,
        }
    }

    fn is_local(&self) -> bool {
        self.state_file(DEFAULT_WORKSPACE).is_some()
    }

    fn reads_the_workspace(&self) -> bool {
        self.setup.workspace != DEFAULT_WORKSPACE || self.names_the_workspace()
    }

    fn names_the_workspace(&self) -> bool {
        let mut files = self
            .evaluation
            .modules
            .iter()
            .filter(|module| !module.is_remote)
            .flat_map(|it| &it.files);
        files.any(|file| names_the_workspace(&file.source.text))
    }

    fn needs_no_variables(&self) -> bool {
        let (sources, unloaded) = (&self.evaluation.sources, &self.evaluation.unloaded_var_files);
        let loaded = || sources.paths().filter(|path| !unloaded.iter().any(|it| it == path));
        let is_set = |name: &str| {
            loaded()
                .any(|path| sources.file(path).is_some_and(|it| it.body.attribute(name).is_some()))
        };
        let files = self.evaluation.modules.first().into_iter().flat_map(|root| &root.files);
        let mut variables = files.flat_map(|file| file.body.blocks_of("variable"));
        variables.all(|it| {
            it.body.attribute("default").is_some()
                || it.labels.iter().any(|name| is_set(&name.text))
        })
    }

    /// Keeps the state that the unit has if its file is unchanged.
    fn read_state(&self, environment: &Environment, unit: &mut LazyUnit) {
        let file = self.state_file(&environment.workspace).filter(|_| environment.owns_state);
        let file = file.filter(|file| self.setup.access.allows(&real_path(file)));
        let state_file =
            file.clone().and_then(|file| Some((file.clone(), self.view.stamp(&file)?)));
        if state_file.is_some() && state_file == unit.state_file {
            return;
        }
        // `terraform workspace new` makes a folder, and the first apply a state.
        let is_new_workspace = environment.workspace != DEFAULT_WORKSPACE
            && file.as_ref().and_then(|file| file.parent()).is_some_and(Path::is_dir);
        unit.state = match &state_file {
            Some((file, _)) => state::read(file).map(Arc::new).map_err(|error| error.to_string()),
            None if is_new_workspace || environment.existence == Existence::Future => {
                Ok(Arc::new(State::default()))
            }
            None => Err("it is not in a file here".into()),
        };
        unit.references = ResourceValues::new(unit.state.clone().ok()).with_all_providers();
        unit.state_file = state_file;
    }
}

impl Environment {
    fn known(
        name: String,
        workspace: &str,
        var_files: Option<Vec<PathBuf>>,
        owns_state: bool,
    ) -> Environment {
        Environment {
            name: Some(name),
            existence: Existence::Known,
            workspace: workspace.into(),
            var_files,
            owns_state,
            value: None,
        }
    }
}

/// `prod` for `env/prod.tfvars` and for `env/prod/terraform.tfvars`.
fn environment_in(file: &str) -> &str {
    let stem =
        file.trim_end_matches(".json").trim_end_matches(".tfvars").trim_end_matches("/terraform");
    stem.rsplit('/').next().unwrap_or(stem)
}

fn is_named_after(file: &str, workspace: &str) -> bool {
    environment_in(file) == workspace || file.split(['/', '.']).any(|word| word == workspace)
}
