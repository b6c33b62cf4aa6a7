//! Finds the environments of one root module: in `kubetf.toml`, in its variable files and in its
//! workspaces.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use kubetf_analysis::unit::Existence;
use kubetf_hcl::files::{join, relative};
use kubetf_hcl::host::VariableArgument;
use kubetf_hcl::{Evaluation, Inputs};
use kubetf_terraform::DEFAULT_WORKSPACE;

use super::mentions::{self, Mentions};
use super::variable_files;
use crate::environments::evidence::{self, OTHER_WORKSPACE};
use crate::files::{FileCache, FileView};
use crate::spec::UnitSpec;
use crate::unit::Unit;

/// This text stands for any value of a variable that kubetf does not know of.
const OTHER_VALUE: &str = "other/value";

/// A variable with one of these words in its name is taken to tell environments apart.
const ENVIRONMENT_WORDS: [&str; 7] =
    ["env", "stage", "cluster", "context", "namespace", "region", "tenant"];

/// What sets a unit apart from the others of its root module.
pub(super) struct FoundEnvironment {
    /// A root module's only environment needs no name.
    pub name: Option<String>,
    pub existence: Existence,
    pub workspace: String,
    /// Whether the workspace's state belongs to this environment.
    pub owns_state: bool,
    /// This is `None` if it is not known which of the root module's variable files it loads.
    var_files: Option<Vec<PathBuf>>,
    /// What it is given with `-var`.
    variable: Option<VariableArgument>,
}

impl FoundEnvironment {
    /// Makes an environment that exists, has no variables and does not own its workspace's state.
    fn new(name: String, workspace: &str) -> FoundEnvironment {
        FoundEnvironment {
            name: Some(name),
            existence: Existence::Known,
            workspace: workspace.into(),
            owns_state: false,
            var_files: Some(Vec::new()),
            variable: None,
        }
    }

    /// The variables of this process are left out. They are meant for the selected unit, and would
    /// hide what the others take from files.
    pub fn inputs(&self) -> Inputs {
        let files = self.files().iter().cloned().map(VariableArgument::File);
        Inputs {
            workspace: Some(self.workspace.clone()),
            var_files_chosen: self.var_files.is_some(),
            arguments: files.chain(self.variable.clone()).collect(),
            ..Inputs::default()
        }
    }

    fn files(&self) -> &[PathBuf] {
        self.var_files.as_deref().unwrap_or_default()
    }
}

/// `selected` is the spec that the user's settings give. `with_defaults` is the same root module,
/// evaluated with no variable file in the default workspace.
pub(super) fn find(
    selected: &UnitSpec,
    with_defaults: &Unit,
    files: &FileCache,
    view: &FileView<'_>,
) -> Vec<FoundEnvironment> {
    let evaluation = with_defaults.evaluation();
    Finder { selected, with_defaults, evaluation, files, view }.find()
}

struct Finder<'a> {
    selected: &'a UnitSpec,
    with_defaults: &'a Unit,
    evaluation: &'a Evaluation,
    files: &'a FileCache,
    view: &'a FileView<'a>,
}

impl Finder<'_> {
    fn find(&self) -> Vec<FoundEnvironment> {
        let mut found = self.configured();
        let is_configured = !found.is_empty();
        let workspaces = evidence::local_workspaces(self.selected, self.evaluation, self.view);
        let refers_to_workspace = evidence::refers_to_workspace(self.evaluation);
        let uses_workspaces = refers_to_workspace
            || self.selected.workspace != DEFAULT_WORKSPACE
            || workspaces.iter().any(|name| name != DEFAULT_WORKSPACE)
            || found.iter().any(|environment| environment.workspace != DEFAULT_WORKSPACE);

        found.extend(self.of_variable_files(&found, &workspaces, uses_workspaces));
        let has_files = found.iter().any(|environment| !environment.files().is_empty());
        // If environments have variable files, nothing tells which go with a bare workspace.
        let files_of_workspace = if has_files { None } else { Some(Vec::new()) };

        // With no state here, only the configuration tells which workspaces there are.
        let mentioned = if workspaces.is_empty() && refers_to_workspace {
            self.mentioned_workspaces()
        } else {
            Mentions::default()
        };
        for name in workspaces.iter().chain(&mentioned.names) {
            if name != DEFAULT_WORKSPACE && !has_workspace(&found, name) {
                found.push(FoundEnvironment {
                    owns_state: true,
                    var_files: files_of_workspace.clone(),
                    ..FoundEnvironment::new(format!("the workspace {name}"), name)
                });
            }
        }

        if found.is_empty() && !uses_workspaces {
            let defaults = FoundEnvironment::new(String::new(), DEFAULT_WORKSPACE);
            found.push(FoundEnvironment { name: None, owns_state: true, ..defaults });
            found.extend(self.of_supplied_variables());
            return found;
        }

        // The defaults may be an environment too, as when only prod has a variable file.
        let may_be_applied = !self.has_local_backend()
            || workspaces.iter().any(|name| name == DEFAULT_WORKSPACE)
            || !uses_workspaces;
        let is_default_configured = is_configured && has_workspace(&found, DEFAULT_WORKSPACE);
        let is_ruled_out = mentioned.is_complete && !mentioned.names.contains(DEFAULT_WORKSPACE);
        if found.is_empty()
            || (may_be_applied
                && !is_default_configured
                && !is_ruled_out
                && evidence::needs_no_variables(self.evaluation))
        {
            let name = if has_files { "the default variables" } else { "the workspace default" };
            found.push(FoundEnvironment {
                owns_state: !has_files || uses_workspaces,
                ..FoundEnvironment::new(name.into(), DEFAULT_WORKSPACE)
            });
        }

        if uses_workspaces {
            // With no state here, the workspaces may all be on someone else's machine.
            let existence =
                if workspaces.is_empty() { Existence::Unlisted } else { Existence::Future };
            found.push(FoundEnvironment {
                existence,
                var_files: files_of_workspace,
                ..FoundEnvironment::new("other workspaces".into(), OTHER_WORKSPACE)
            });
        }
        found
    }

    /// Finds the environments of `kubetf.toml` that apply to this root module.
    fn configured(&self) -> Vec<FoundEnvironment> {
        let Some(config) = &self.selected.config else { return Vec::new() };
        let mut found = Vec::new();
        for (name, environment) in &config.environments {
            let files: Vec<_> = environment
                .var_files
                .iter()
                .map(|file| join(self.selected.folder(), file))
                .filter(|file| self.view.exists(file))
                .collect();
            let workspace = environment.workspace.as_deref();
            let needs_no_files = environment.var_files.is_empty()
                || (workspace.is_some() && evidence::refers_to_workspace(self.evaluation));
            if files.is_empty() && !needs_no_files {
                continue;
            }
            found.push(FoundEnvironment {
                owns_state: workspace.is_some(),
                var_files: Some(files),
                ..FoundEnvironment::new(name.clone(), workspace.unwrap_or(DEFAULT_WORKSPACE))
            });
        }
        found
    }

    /// Finds an environment for each variable file that no configured one names.
    fn of_variable_files(
        &self,
        configured: &[FoundEnvironment],
        workspaces: &[String],
        uses_workspaces: bool,
    ) -> Vec<FoundEnvironment> {
        let mut found: Vec<FoundEnvironment> = Vec::new();
        for file in self.unconfigured_variable_files(configured) {
            let files =
                variable_files::loaded_with(&file, &self.selected.variable_files, self.view);
            if found.iter().any(|environment| environment.files() == files) {
                continue;
            }

            let name = relative(self.selected.folder(), &file);
            let own_workspace = evidence::workspace_of(&name, workspaces);
            let workspace = match own_workspace {
                Some(workspace) => workspace,
                None if uses_workspaces => evidence::environment_name_in(&name),
                None => DEFAULT_WORKSPACE,
            };
            found.push(FoundEnvironment {
                owns_state: own_workspace.is_some(),
                var_files: Some(files),
                ..FoundEnvironment::new(name.clone(), workspace)
            });
        }
        found
    }

    /// Lists the variable files that may each stand for an environment. Of those that the user
    /// loads, only the one that names their environment is among them.
    fn unconfigured_variable_files(&self, configured: &[FoundEnvironment]) -> Vec<PathBuf> {
        let configured: Vec<_> = configured.iter().flat_map(FoundEnvironment::files).collect();
        let loaded = &self.selected.variable_files;

        let mut files = self.evaluation.unloaded_var_files.clone();
        for file in loaded {
            if !file.starts_with(self.selected.folder()) && !configured.contains(&file) {
                files.extend(variable_files::neighbours(file, self.view));
            }
        }
        files.retain(|file| !configured.contains(&file) && !loaded.contains(file));

        if let Some(own) = variable_files::most_specific(loaded)
            && !configured.contains(&own)
            && self.view.exists(own)
        {
            files.push(own.clone());
        }
        files
    }

    /// Finds the environments of a root module whose files do not tell them apart. A pipeline gives
    /// each its state with `-backend-config`, and its variables with `-var` or `TF_VAR_`.
    fn of_supplied_variables(&self) -> Vec<FoundEnvironment> {
        if !evidence::has_supplied_location(self.evaluation) {
            return Vec::new();
        }

        let mut found = Vec::new();
        for (name, own_value) in self.supplied_environment_variables() {
            let inputs = Inputs {
                arguments: vec![variable(name, OTHER_VALUE)],
                ..self.with_defaults.spec.inputs.clone()
            };
            for value in self.mentions(inputs, OTHER_VALUE).names {
                if value != own_value {
                    found.push(with_variable(format!("{name}={value}"), name, &value));
                }
            }
            found.push(with_variable(format!("other values of `{name}`"), name, OTHER_VALUE));
        }
        found
    }

    /// Returns the declared variables that the user supplies, and whose names suggest that they
    /// tell environments apart.
    fn supplied_environment_variables(&self) -> BTreeMap<&str, &str> {
        let inputs = &self.selected.inputs;
        let mut supplied = BTreeMap::new();
        for (name, value) in &inputs.environment {
            supplied.insert(name.as_str(), value.as_str());
        }
        for argument in &inputs.arguments {
            if let VariableArgument::Value { name, text } = argument {
                supplied.insert(name, text);
            }
        }

        let declared: Vec<_> = self.evaluation.variable_names().into_iter().flatten().collect();
        supplied.retain(|name, _| {
            declared.contains(name) && ENVIRONMENT_WORDS.iter().any(|word| name.contains(word))
        });
        supplied
    }

    fn mentioned_workspaces(&self) -> Mentions {
        let workspace = Some(OTHER_WORKSPACE.into());
        let inputs = Inputs { workspace, ..self.with_defaults.spec.inputs.clone() };
        self.mentions(inputs, OTHER_WORKSPACE)
    }

    fn mentions(&self, inputs: Inputs, placeholder: &str) -> Mentions {
        let mut unit = self.with_defaults.clone();
        unit.spec = Arc::new(self.selected.with_environment(None, inputs));
        unit.evaluate(self.files);
        mentions::find(unit.evaluation(), placeholder)
    }

    fn has_local_backend(&self) -> bool {
        self.selected.state_file(self.evaluation, DEFAULT_WORKSPACE).is_some()
    }
}

fn has_workspace(environments: &[FoundEnvironment], workspace: &str) -> bool {
    environments.iter().any(|environment| environment.workspace == workspace)
}

fn variable(name: &str, value: &str) -> VariableArgument {
    VariableArgument::Value { name: name.into(), text: value.into() }
}

/// Makes an environment that may exist, and differs from the defaults in one variable.
fn with_variable(title: String, name: &str, value: &str) -> FoundEnvironment {
    FoundEnvironment {
        existence: Existence::Unlisted,
        variable: Some(variable(name, value)),
        ..FoundEnvironment::new(title, DEFAULT_WORKSPACE)
    }
}
