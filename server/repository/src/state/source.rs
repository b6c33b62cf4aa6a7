//! Where a unit's state is, whether kubetf may read it, and how it is read.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use kubetf_hcl::files::relative;
use kubetf_provider::State;
use kubetf_terraform::state::{self, StateError};
use kubetf_terraform::{Backend, DEFAULT_WORKSPACE, StateLocation, Terraform};
use tokio::runtime::Handle;

use super::remote;
use crate::files::{FileView, real_path};
use crate::settings::Settings;
use crate::spec::UnitSpec;
use crate::terragrunt::are_dependencies_safe_to_read;

const RETRY_DELAY: Duration = Duration::from_millis(125);

/// Why a unit's state is not known.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum UnknownState {
    #[error("the state is still being read")]
    Loading,
    /// kubetf does not try: it cannot tell where the state is, or it may not read it.
    #[error("{0}")]
    NotRead(String),
    /// kubetf has tried to read it.
    #[error("{0}")]
    Failed(String),
}

pub(super) type StateResult = Result<Arc<State>, UnknownState>;

/// What the configuration says about the state.
#[derive(PartialEq)]
pub(crate) struct StateSettings {
    pub backend: Option<Backend>,
    pub uses_kubernetes: bool,
    pub needs_early_variables: bool,
}

#[derive(Clone, PartialEq)]
pub(crate) enum StateSource {
    /// The program is needed only if the file is encrypted.
    File {
        path: PathBuf,
        terraform: Option<Terraform>,
    },
    Remote {
        backend: String,
        terraform: Terraform,
    },
    /// The first apply will write this file.
    Empty(PathBuf),
    Unknown(String),
}

impl StateSource {
    pub fn locate(
        spec: &UnitSpec,
        settings: &StateSettings,
        user: &Settings,
        view: &FileView<'_>,
    ) -> StateSource {
        if user.is_review {
            return StateSource::Unknown("no state is read with --base".into());
        }
        let offline = user.offline;
        if let Some(why) = why_unlocatable(spec) {
            return StateSource::Unknown(why.into());
        }

        let working_dir = spec.working_dir();
        for file in working_dir.input_files() {
            view.watch(&file);
        }
        match working_dir.locate_state(settings.backend.as_ref(), &spec.workspace) {
            StateLocation::NeedsInit(why) if spec.terragrunt.is_some() => {
                StateSource::Unknown(why.replace("`terraform init`", "`terragrunt init`"))
            }
            StateLocation::NeedsInit(why) => StateSource::Unknown(why),
            StateLocation::File(path) if !spec.access.allows(&real_path(&path)) => {
                let why = "the state is outside the workspace folder, which is not trusted: run `kubetf \
                           trust`";
                StateSource::Unknown(why.into())
            }
            StateLocation::File(path) if view.exists(&path) => {
                // The state can be read again once the file that tells of its lock has gone.
                if kubetf_platform::LOCKS_BLOCK_READS {
                    let name = path.file_name().unwrap_or_default().display();
                    view.watch(&path.with_file_name(format!(".{name}.lock.info")));
                }
                StateSource::File { path, terraform: program(spec, settings, offline, view).ok() }
            }
            StateLocation::File(path) if awaits_first_apply(spec, settings, view) => {
                StateSource::Empty(path)
            }
            StateLocation::File(path) => {
                let name = relative(spec.folder(), &path);
                StateSource::Unknown(StateError::Missing(name.into()).to_string())
            }
            StateLocation::Remote(backend) => match program(spec, settings, offline, view) {
                Ok(terraform) => StateSource::Remote { backend, terraform },
                Err(why) => StateSource::Unknown(format!(
                    "the state is in the `{backend}` backend, and {why}"
                )),
            },
        }
    }

    pub fn describe(&self, base: &Path) -> Option<String> {
        match self {
            StateSource::File { path, .. } => Some(relative(base, path)),
            StateSource::Empty(path) => {
                Some(format!("{}, which no apply has written yet", relative(base, path)))
            }
            StateSource::Remote { backend, terraform } => Some(format!(
                "the `{backend}` backend, by `{} state pull`",
                terraform.command_name()
            )),
            StateSource::Unknown(_) => None,
        }
    }

    pub fn file(&self) -> Option<&Path> {
        match self {
            StateSource::File { path, .. } => Some(path),
            StateSource::Remote { .. } | StateSource::Empty(_) | StateSource::Unknown(_) => None,
        }
    }

    /// Whether [`Self::load`] returns at once.
    pub fn needs_no_read(&self) -> bool {
        matches!(self, StateSource::Empty(_) | StateSource::Unknown(_))
    }

    /// Blocks while it reads. A half-written file is tried again up to `retries` times.
    pub fn load(&self, retries: usize, runtime: &Handle) -> StateResult {
        let read = match self {
            StateSource::Unknown(why) => return Err(UnknownState::NotRead(why.clone())),
            StateSource::Empty(_) => return Ok(Arc::default()),
            StateSource::Remote { backend, terraform } => {
                remote::pull(backend, terraform, runtime).map_err(|error| error.to_string())
            }
            StateSource::File { path, terraform } => {
                read_file(path, terraform.as_ref(), retries).map_err(|error| error.to_string())
            }
        };
        read.map(Arc::new).map_err(UnknownState::Failed)
    }
}

fn why_unlocatable(spec: &UnitSpec) -> Option<&str> {
    if let Some(why) = &spec.unknowns.state {
        Some(why)
    } else if !spec.errors.is_empty() || spec.inputs.external_variables {
        Some("the root's environment is not known")
    } else if spec.inputs.workspace.is_none() {
        Some(
            "Terraform's selected workspace is kept outside the folder, which is not trusted: run \
             `kubetf trust`",
        )
    } else {
        None
    }
}

/// Finds the program, if kubetf may run it to read the state.
fn program(
    spec: &UnitSpec,
    settings: &StateSettings,
    offline: bool,
    view: &FileView<'_>,
) -> Result<Terraform> {
    ensure!(spec.is_trusted(), "the folder is not trusted: run `kubetf trust`");
    ensure!(!offline, "kubetf is offline");
    ensure!(settings.uses_kubernetes, "the root has no Kubernetes resources");
    let mut terraform = spec.terraform()?;
    if settings.needs_early_variables {
        terraform.early_variables = spec.variable_flags();
    }

    // Where Terragrunt might create a state or a workspace on the way, Terraform is run by itself in
    // the working copy.
    if let Some(unit) = spec.terragrunt_unit() {
        let backend = settings.backend.as_ref().map(|backend| backend.kind.as_str());
        if matches!(backend, Some("cloud" | "remote"))
            || unit.selects_workspace
            || !are_dependencies_safe_to_read(unit, view)
        {
            terraform.terragrunt = None;
        }
    }
    Ok(terraform)
}

/// Whether Terraform would plan from an empty state here. If the folder was never initialised, the
/// state is most likely kept by whoever does run it.
fn awaits_first_apply(spec: &UnitSpec, settings: &StateSettings, view: &FileView<'_>) -> bool {
    let working_dir = spec.working_dir();
    let [workspace_file, backend_file] = working_dir.input_files();
    let is_initialised = view.exists(&working_dir.data_dir().join("providers"))
        && (settings.backend.is_none() || view.exists(&backend_file));
    if !is_initialised {
        return false;
    }

    // A root module that is applied only in named workspaces has no state in `default`, which
    // nobody has chosen.
    let workspace_dir = settings.backend.as_ref().and_then(|backend| backend.workspace_dir.clone());
    let workspace_dir = workspace_dir.unwrap_or_else(|| "terraform.tfstate.d".into());
    spec.workspace != DEFAULT_WORKSPACE
        || view.exists(&workspace_file)
        || !view.exists(&spec.working_folder.join(workspace_dir))
}

fn read_file(
    path: &Path,
    terraform: Option<&Terraform>,
    mut retries: usize,
) -> Result<State, StateError> {
    loop {
        match (state::read(path), terraform) {
            (Err(StateError::Encrypted), Some(terraform)) => return state::pull(terraform),
            (Err(StateError::Incomplete), _) if retries > 0 => {
                retries -= 1;
                std::thread::sleep(RETRY_DELAY);
            }
            (result, _) => return result,
        }
    }
}
