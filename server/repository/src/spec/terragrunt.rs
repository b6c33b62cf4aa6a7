//! The part of a unit's spec that its Terragrunt configuration gives.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kubetf_analysis::{Skip, SkipCause};
use kubetf_hcl::Overlay;
use kubetf_hcl::files::relative;
use kubetf_terraform::WorkingDir;
use kubetf_terragrunt::{Source, Unit};

use super::Unknowns;
use crate::files::{Access, FileView, real_path};
use crate::repository::Repository;
use crate::terragrunt::{DependencyOutputs, UnitEnvironment};
use crate::unit_id::{UnitKind, UnitLocation};

pub(crate) struct TerragruntSpec {
    pub unit: Unit,
    /// The outputs that the configuration reads, by the folder of their unit.
    pub outputs: BTreeMap<PathBuf, DependencyOutputs>,
}

/// How much of a unit is wanted.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Checking,
    /// Only the place of its state is wanted, so its own dependencies are not followed.
    Dependency,
}

impl TerragruntSpec {
    /// Returns `None` unless the unit is Terragrunt's. `view` must be confined to `access`.
    pub(super) fn resolve(
        location: &UnitLocation,
        purpose: Purpose,
        access: &Access,
        repository: &Repository,
        view: &FileView<'_>,
    ) -> Option<TerragruntSpec> {
        if !matches!(location.kind, UnitKind::Terragrunt | UnitKind::TerragruntTemplate) {
            return None;
        }
        let folder = &location.id.folder;
        let is_template = location.kind == UnitKind::TerragruntTemplate;
        let mut environment = UnitEnvironment::without_outputs(view, access);
        if purpose == Purpose::Dependency || is_template {
            let mut unit = kubetf_terragrunt::evaluate(folder, &environment);
            if is_template {
                unit.mark_as_template();
            }
            return Some(TerragruntSpec { unit, outputs: BTreeMap::new() });
        }

        let outputs = RefCell::new(BTreeMap::new());
        let find_outputs = |dependency: &Path| {
            if !access.allows(&real_path(dependency)) {
                return Err(
                    "it is outside the workspace folder, which is not trusted: run `kubetf trust`"
                        .into(),
                );
            }
            let mut outputs = outputs.borrow_mut();
            let found = outputs.entry(dependency.to_owned()).or_insert_with(|| {
                DependencyOutputs::of(dependency, &location.repository_folder, repository, view)
            });
            found.value.clone()
        };
        environment.outputs = &find_outputs;
        let mut unit = kubetf_terragrunt::evaluate(folder, &environment);
        kubetf_terragrunt::report_dependency_errors(
            &mut unit,
            &UnitEnvironment::without_outputs(view, access),
        );
        Some(TerragruntSpec { unit, outputs: outputs.take() })
    }

    /// Evaluates the unit again through a view that has edits, with the outputs that are known.
    pub fn overlay_in(&self, view: &FileView<'_>, access: &Access) -> Arc<Overlay> {
        let find_outputs = |dependency: &Path| match self.outputs.get(dependency) {
            Some(outputs) => outputs.value.clone(),
            None => Err("its state has not been read".into()),
        };
        let environment = UnitEnvironment { view, access, outputs: &find_outputs };
        let mut unit = kubetf_terragrunt::evaluate(self.unit.overlay.folder(), &environment);
        if self.unit.is_template {
            unit.mark_as_template();
        }
        Arc::new(unit.overlay)
    }

    /// Returns a variable that `extra_arguments` sets. The inner value is `None` if it is unknown.
    pub(super) fn variable(&self, name: &str) -> Option<Option<&str>> {
        Some(self.unit.extra_arguments.environment.get(name)?.as_deref())
    }

    /// Lists the variables of `extra_arguments` that are known.
    pub fn known_variables(&self) -> impl Iterator<Item = (&str, &str)> {
        let variables = self.unit.extra_arguments.environment.iter();
        variables.filter_map(|(name, value)| Some((name.as_str(), value.as_deref()?)))
    }

    /// `named` is the environment's workspace, and `selected` the one that Terraform would use.
    pub(super) fn workspace(
        &self,
        named: Option<String>,
        selected: Option<String>,
        working_dir: &WorkingDir,
    ) -> Option<String> {
        if let Some(in_env_vars) = self.variable("TF_WORKSPACE") {
            return in_env_vars.map(String::from);
        }
        let [selection_file, _] = working_dir.input_files();
        let awaits_hook = self.unit.selects_workspace && !selection_file.exists();
        named.or(if awaits_hook { None } else { selected })
    }

    pub(super) fn mocked_dependencies(&self) -> Vec<&str> {
        let mut names = Vec::new();
        for dependency in self.unit.dependencies.iter().filter(|dependency| dependency.has_mocks) {
            let outputs = dependency.folder.as_ref().and_then(|folder| self.outputs.get(folder));
            let are_missing = outputs.is_some_and(|outputs| match &outputs.value {
                Ok(value) => value.as_object().is_some_and(|all| all.entries().is_empty()),
                Err(_) => true,
            });
            if are_missing {
                names.extend(dependency.name.as_deref());
            }
        }
        names
    }

    pub(super) fn unknowns(&self, is_trusted: bool, is_workspace_known: bool) -> Unknowns {
        let unit = &self.unit;
        let why_template = "it is a template, from which a stack generates its units";
        let why_unreadable = match &unit.source {
            _ if unit.is_template => Some(why_template.to_owned()),
            _ if unit.why_incomplete.is_some() => unit.why_incomplete.clone(),
            Source::Remote { .. } => None,
            source => source.why_unreadable(unit.overlay.folder()),
        };
        let why_no_workspace = (!is_workspace_known).then(|| {
            "a hook or `env_vars` selects the workspace: run `terragrunt init`".to_owned()
        });

        let providers = why_unreadable
            .clone()
            .or(unit.why_blocks_are_hidden.clone())
            .or(self.why_environment_hides_cluster(is_trusted));
        let state = why_unreadable
            .clone()
            .or(unit.source.why_unreadable(unit.overlay.folder()))
            .or(unit.why_backend_is_unknown.clone())
            .or(self.why_flags_hide_state())
            .or(why_no_workspace);
        Unknowns {
            environments: None,
            providers: providers.map(|why| format!("{why}, so the provider's settings are not known: choose a context")),
            state,
            why_no_jobs: why_unreadable.map(|why| {
                format!("kubetf cannot tell what Terragrunt would do with this unit, as {why}. Run Terragrunt itself")
            }),
        }
    }

    /// Says for each part of the configuration that is not known what it keeps from being checked.
    pub(crate) fn skips(&self) -> Vec<Skip> {
        let unit = &self.unit;
        let mut skips = Vec::new();
        if let Some(why) = &unit.why_blocks_are_hidden {
            let reason =
                format!("this Terragrunt unit may have blocks that are not checked, as {why}");
            skips.push(Skip::of_checks(reason).because(SkipCause::UnknownTerragruntUnit));
        }
        for file in &unit.extra_arguments.missing_files {
            let name = relative(unit.overlay.folder(), file);
            skips.push(Skip::of_checks(format!("the variable file {name} does not exist")));
        }
        skips
    }

    fn why_environment_hides_cluster(&self, is_trusted: bool) -> Option<String> {
        let arguments = &self.unit.extra_arguments;
        if arguments.is_environment_open {
            return Some("`env_vars` is not known".into());
        }
        let mut steering = arguments.environment.iter().filter(|(name, _)| name.contains("KUBE"));
        let (name, _) = steering.find(|(_, value)| value.is_none() || !is_trusted)?;
        let condition =
            if is_trusted { "to what is unknown" } else { "in a folder that is not trusted" };
        Some(format!("`env_vars` sets {name} {condition}"))
    }

    fn why_flags_hide_state(&self) -> Option<String> {
        let words = &self.unit.extra_arguments.other_words;
        let moves_state =
            words.iter().any(|word| word.trim_start_matches('-').starts_with("state"));
        (moves_state || self.variable("TF_DATA_DIR").is_some())
            .then(|| "`extra_arguments` moves the state or Terraform's data folder".into())
    }
}
