//! Lists every environment of a root module, so that each can be checked as a unit of its own.
//!
//! They are those of `kubetf.toml` that apply to the root module. If none does, its variable files
//! and local workspaces show them. An environment gets a state only if that is surely its own.

pub(crate) mod evidence;
mod variable_files;

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kubetf_hcl::files::{join, relative};
use kubetf_hcl::host::VariableArgument;
use kubetf_hcl::{Evaluation, Inputs, parallel};
use kubetf_terraform::{DEFAULT_WORKSPACE, state};

use crate::config::Environment;
use crate::files::{FileView, real_path};
use crate::repository::Repository;
use crate::spec::UnitSpec;
use crate::threads;
use crate::unit::Unit;
use crate::unit_id::UnitLocation;

/// A root module's further environments are not checked.
pub const MAX_ENVIRONMENTS: usize = 100;

/// What a unit's name means, where `kubetf.toml` does not say all of it.
#[derive(Clone, Debug)]
pub(crate) struct ListedEnvironment {
    name: String,
    pub settings: Environment,
    /// The workspace is this environment's alone, and so is its state.
    owns_workspace: bool,
    /// Nothing tells which of the root module's variable files go with the workspace.
    has_unknown_files: bool,
}

/// The units that take the place of some root modules.
#[derive(Default)]
pub struct AllEnvironments {
    pub locations: Vec<UnitLocation>,
    /// These root modules have more than [`MAX_ENVIRONMENTS`].
    pub truncated: Vec<UnitLocation>,
}

impl Repository {
    /// Gives a unit for each environment of each root module. One that has none stays as it is.
    pub fn list_environments(&mut self, roots: &[UnitLocation]) -> AllEnvironments {
        // A root module that panics stays as it is too, so that its check reports the failure.
        let lists = parallel::map(parallel::cores(), roots, |root| {
            threads::catch_panic(|| list(root, self)).unwrap_or_default()
        });

        let mut all = AllEnvironments::default();
        for (root, listed) in roots.iter().zip(lists) {
            if listed.is_empty() {
                all.locations.push(root.clone());
            } else if listed.len() > MAX_ENVIRONMENTS {
                all.truncated.push(root.clone());
            }
            for environment in listed.into_iter().take(MAX_ENVIRONMENTS) {
                let location = with_environment(root, &environment.name);
                self.listed_environments.insert(location.id.clone(), environment);
                all.locations.push(location);
            }
        }
        all
    }

    /// Builds a unit's spec. It leaves unknown what a listed environment cannot be sure of.
    pub(crate) fn spec_of(&self, location: &UnitLocation) -> UnitSpec {
        let mut spec = UnitSpec::resolve(location, self);
        let Some(listed) = self.listed_environments.get(&location.id) else { return spec };
        spec.inputs.var_files_chosen &= !listed.has_unknown_files;
        if !listed.owns_workspace {
            let why = "kubetf cannot tell which environment it belongs to: give each a `workspace` \
                       of its own in kubetf.toml";
            spec.unknowns.state = Some(why.into());
            // The selected workspace, and the context that was saved for it, may be another's.
            spec.saved_context = None;
            spec.inputs.workspace.clone_from(&listed.settings.workspace);
        }
        spec
    }
}

impl ListedEnvironment {
    fn new(name: String, settings: Environment) -> ListedEnvironment {
        ListedEnvironment { name, settings, owns_workspace: false, has_unknown_files: false }
    }

    fn of_workspace(name: &str, has_unknown_files: bool) -> ListedEnvironment {
        let settings = Environment { workspace: Some(name.into()), ..Environment::default() };
        ListedEnvironment { has_unknown_files, ..ListedEnvironment::new(name.into(), settings) }
    }
}

fn list(root: &UnitLocation, repository: &Repository) -> Vec<ListedEnvironment> {
    let spec = UnitSpec::resolve(root, repository);
    // A wrapper's unit is an environment already.
    if !spec.errors.is_empty() || spec.runner.wrapper.is_some() {
        return Vec::new();
    }

    // The spec's own workspace may come from the environment that the user has saved.
    let selected =
        spec.working_dir().selected_workspace(|file| spec.access.allows(&real_path(file)));
    let selected = selected.unwrap_or_else(|| DEFAULT_WORKSPACE.into());
    let lister = Lister {
        spec: &spec,
        repository,
        selected_workspace: &selected,
        evaluation: OnceCell::new(),
    };
    let mut listed = lister.configured();
    if listed.is_empty() {
        listed = lister.shown_by_files();
    }

    assign_workspaces(&mut listed, &selected);
    listed
}

/// An environment that names no workspace runs in the selected one. A workspace other than
/// `default` belongs to the environment that names it, whichever is selected.
fn assign_workspaces(listed: &mut [ListedEnvironment], selected: &str) {
    let named: Vec<_> = listed.iter().map(|other| other.settings.workspace.clone()).collect();
    let count = |name: Option<&str>| named.iter().filter(|other| other.as_deref() == name).count();
    for environment in listed {
        let claims = match environment.settings.workspace.as_deref() {
            None => count(None) + count(Some(selected)),
            Some(DEFAULT_WORKSPACE) => count(None) + count(Some(DEFAULT_WORKSPACE)),
            own => count(own),
        };
        environment.owns_workspace = claims == 1;
    }
}

fn with_environment(root: &UnitLocation, name: &str) -> UnitLocation {
    let mut location = root.clone();
    location.id.environment = Some(name.into());
    location
}

struct Lister<'a> {
    /// The spec that the user's settings and saved choices give.
    spec: &'a UnitSpec,
    repository: &'a Repository,
    selected_workspace: &'a str,
    evaluation: OnceCell<Arc<Evaluation>>,
}

impl Lister<'_> {
    fn configured(&self) -> Vec<ListedEnvironment> {
        let Some(config) = &self.spec.config else { return Vec::new() };
        let mut listed = Vec::new();
        for (name, settings) in &config.environments {
            let location = with_environment(&self.spec.location, name);
            if UnitSpec::resolve(&location, self.repository).environment.is_none() {
                continue;
            }
            let mut settings = settings.clone();
            if settings.workspace.is_none() && self.workspaces().contains(name) {
                settings.workspace = Some(name.clone());
            }
            listed.push(ListedEnvironment::new(name.clone(), settings));
        }
        listed
    }

    fn shown_by_files(&self) -> Vec<ListedEnvironment> {
        let workspaces = self.workspaces();
        let files = self.variable_files();
        let has_files = !files.is_empty();

        let mut listed = Vec::new();
        for group in variable_files::group(files) {
            let name = relative(self.spec.folder(), &self.spec.folder().join(&group.main));
            let workspace = evidence::workspace_of(&name, &workspaces).cloned();
            let settings = Environment { var_files: group.files, workspace, context: None };
            listed.push(ListedEnvironment::new(name, settings));
        }

        // The defaults may be an environment too, as when only prod has a variable file.
        let may_use_defaults = listed.len() == 1
            && workspaces.iter().all(|name| name == DEFAULT_WORKSPACE)
            && !evidence::refers_to_workspace(self.evaluation())
            && evidence::needs_no_variables(self.evaluation());
        let has_file_without_workspace =
            listed.iter().any(|environment| environment.settings.workspace.is_none());
        for name in workspaces.iter().filter(|name| *name != DEFAULT_WORKSPACE) {
            if !has_workspace(&listed, name) {
                listed.push(ListedEnvironment::of_workspace(name, has_files));
            }
        }

        if listed.is_empty() || has_workspace(&listed, DEFAULT_WORKSPACE) {
            return listed;
        }
        if may_use_defaults {
            listed.push(ListedEnvironment::of_workspace(DEFAULT_WORKSPACE, false));
        } else if !has_file_without_workspace && self.is_default_workspace_applied() {
            listed.push(ListedEnvironment::of_workspace(DEFAULT_WORKSPACE, has_files));
        }
        listed
    }

    /// Lists the files that Terraform does not load unasked, relative to the root module. A file on
    /// the command line goes to every environment, and so stands for none.
    fn variable_files(&self) -> Vec<PathBuf> {
        let folder = self.spec.folder();
        let arguments = self.repository.settings.variables.iter();
        let given: Vec<_> = arguments
            .filter_map(|argument| match argument {
                VariableArgument::File(file) => Some(join(folder, file)),
                VariableArgument::Value { .. } => None,
            })
            .collect();

        let unloaded = self.evaluation().unloaded_var_files.iter();
        let files = unloaded.filter(|file| !given.contains(file));
        files.filter_map(|file| file.strip_prefix(folder).ok()).map(Path::to_owned).collect()
    }

    /// Of a remote backend's workspaces, only the selected one is known.
    fn workspaces(&self) -> Vec<String> {
        let view = FileView::unrestricted(&self.repository.files);
        let mut names = evidence::local_workspaces(self.spec, self.evaluation(), &view);
        let selected = self.selected_workspace.to_owned();
        if selected != DEFAULT_WORKSPACE && !names.contains(&selected) {
            names.push(selected);
        }
        names
    }

    /// A root module that has moved on to named workspaces often keeps an empty state here.
    fn is_default_workspace_applied(&self) -> bool {
        let file = self.spec.state_file(self.evaluation(), DEFAULT_WORKSPACE);
        file.filter(|file| self.spec.access.allows(&real_path(file)))
            .is_some_and(|file| state::read(&file).is_ok_and(|state| !state.instances.is_empty()))
    }

    fn evaluation(&self) -> &Evaluation {
        self.evaluation.get_or_init(|| {
            // The variables are left unknown, since that saves the work of expanding resources.
            let inputs =
                Inputs { external_variables: true, var_files_chosen: true, ..Inputs::default() };
            let mut unit = Unit::new(Arc::new(self.spec.with_environment(None, inputs)));
            unit.evaluate(&self.repository.files);
            unit.evaluation().clone()
        })
    }
}

fn has_workspace(listed: &[ListedEnvironment], name: &str) -> bool {
    listed.iter().any(|environment| environment.settings.workspace.as_deref() == Some(name))
}
