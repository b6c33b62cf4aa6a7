//! Keeps one root's state current. It is read on a thread of its own: it can be 100 MB, or far
//! away.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::time::{Duration, Instant};

use kubetf_cluster::FetchMode;
use kubetf_hcl::Evaluation;
use kubetf_hcl::files::relative;
use kubetf_provider::State;
use kubetf_terraform::state::{self, StateError};
use kubetf_terraform::{Backend, DEFAULT_WORKSPACE, StateLocation, Terraform, WorkingDir};
use tokio::runtime::Handle;
use tokio::sync::oneshot;

use super::UnitSpec;
use crate::files::{Access, FileView, PathSet, real_path};
use crate::repository::Repository;
use crate::{binding, threads};

/// During an apply the file is often half written. The editor keeps the last whole state while it
/// waits this out.
const REWRITE_PAUSES: [Duration; 8] = [Duration::from_millis(125); 8];

type Loaded = Result<Arc<State>, String>;

#[derive(Default)]
pub struct StateLoader {
    /// The real paths that it depends on.
    pub seen: PathSet,
    /// What `origin` was worked out from, while that still holds.
    located_for: Option<Basis>,
    origin: Option<StateSource>,
    /// Other roots are not worth a run of Terraform. It stays set, as deleting the last resource is
    /// when the state matters.
    has_used_kubernetes: bool,
    is_outdated: bool,
    loading: Option<Receiver<Loaded>>,
    loaded: Option<Loaded>,
    /// Dropped when the reading ends.
    waiting: Vec<oneshot::Sender<()>>,
    /// The state last reported by `update`.
    reported: Option<Arc<State>>,
}

#[derive(PartialEq)]
struct Basis {
    backend: Option<Backend>,
    uses_kubernetes: bool,
}

#[derive(Clone, PartialEq)]
enum StateSource {
    /// With the program that may decrypt it.
    File(PathBuf, Option<Terraform>),
    Backend(String, Terraform),
    /// The file that the first apply will write.
    Empty(PathBuf),
    Unknown(String),
}

impl StateLoader {
    /// The state, or why it is unknown.
    pub fn current(&self) -> Loaded {
        self.loaded.clone().unwrap_or_else(|| Err("the state is still being read".into()))
    }

    pub fn known(&self) -> Option<&State> {
        self.loaded.as_ref()?.as_deref().ok()
    }

    pub fn is_loading(&self) -> bool {
        self.loading.is_some()
    }

    /// Ends when the reading that is under way does. `None` if there is none.
    pub fn when_loaded(&mut self) -> Option<oneshot::Receiver<()>> {
        let (sender, receiver) = self.is_loading().then(oneshot::channel)?;
        self.waiting.push(sender);
        Some(receiver)
    }

    /// Where it is read from.
    pub fn describe(&self, root: &Path) -> Option<String> {
        match self.origin.as_ref()? {
            StateSource::File(path, _) => Some(relative(root, path)),
            StateSource::Empty(path) => {
                Some(format!("{}, which no apply has written yet", relative(root, path)))
            }
            StateSource::Backend(kind, terraform) => {
                Some(format!("the `{kind}` backend, by `{} state pull`", terraform.name()))
            }
            StateSource::Unknown(_) => None,
        }
    }

    /// Makes the next update read it again.
    pub fn reload(&mut self) {
        self.is_outdated = true;
        self.relocate();
    }

    pub(super) fn relocate(&mut self) {
        self.located_for = None;
    }

    pub(super) fn note_changes(&mut self, changed: &PathSet) {
        if !changed.is_disjoint(&self.seen) {
            self.reload();
        }
    }

    /// Starts reading if that is due, and takes in what has been read. Gives whether the known
    /// state is another one.
    pub(super) fn update(
        &mut self,
        evaluation: &Evaluation,
        setup: &UnitSpec,
        workspace: &Repository,
    ) -> bool {
        self.has_used_kubernetes |=
            !evaluation.resources.is_empty() || !evaluation.providers.is_empty();
        let basis =
            Basis { backend: backend_of(evaluation), uses_kubernetes: self.has_used_kubernetes };
        if self.located_for.as_ref() != Some(&basis) {
            let view = FileView::new(&workspace.files, &Access::Anywhere);
            let origin = locate(&evaluation.root, &basis, setup, workspace, &view);
            (self.located_for, self.seen) = (Some(basis), view.into_seen());
            if self.origin.as_ref() != Some(&origin) {
                (self.origin, self.loaded, self.loading, self.is_outdated) =
                    (Some(origin), None, None, true);
            }
        }
        match self.loading.as_ref().map(Receiver::try_recv) {
            Some(Err(TryRecvError::Empty)) | None => {}
            Some(result) => self.finish(result.ok()),
        }
        if self.is_outdated && !self.is_loading() {
            self.is_outdated = false;
            self.start(workspace);
        }
        if !self.is_loading() {
            self.waiting.clear();
        }
        let before =
            std::mem::replace(&mut self.reported, self.loaded.clone().and_then(Result::ok));
        before.as_ref().map(Arc::as_ptr) != self.reported.as_ref().map(Arc::as_ptr)
    }

    pub(super) fn wait(&mut self) {
        if let Some(loading) = &self.loading {
            self.finish(loading.recv().ok());
        }
    }

    fn start(&mut self, workspace: &Repository) {
        let origin = match self.origin.clone() {
            Some(StateSource::Unknown(why)) => return self.loaded = Some(Err(why)),
            Some(StateSource::Empty(_)) => return self.loaded = Some(Ok(Arc::default())),
            Some(origin) => origin,
            None => return,
        };
        let (sender, receiver) = mpsc::channel();
        let (wake, pauses) = (
            workspace.wake.clone(),
            if workspace.mode == FetchMode::Watch { &REWRITE_PAUSES[..] } else { &[] },
        );
        let runtime = workspace.connections.runtime().clone();
        let span = tracing::Span::current();
        // If the thread does not start, the sender is dropped, and that is reported.
        _ = threads::builder("state").spawn(move || {
            let start = Instant::now();
            let loaded = threads::catch_panic(|| load(&origin, pauses, &runtime)).flatten();
            let instances = loaded.as_ref().ok().map(|state| state.instances.len());
            tracing::info!(parent: &span, took = ?start.elapsed(), instances, is_known = loaded.is_ok(), "read the state");
            _ = sender.send(loaded);
            wake();
        });
        self.loading = Some(receiver);
    }

    fn finish(&mut self, result: Option<Loaded>) {
        self.loading = None;
        self.loaded = Some(
            result.unwrap_or_else(|| Err("no thread could be started to read the state".into())),
        );
    }
}

pub fn backend_of(evaluation: &Evaluation) -> Option<Backend> {
    let backend = evaluation.backend.as_ref()?;
    let path = |name| backend.body.get(name)?.as_str().map(PathBuf::from);
    Some(Backend {
        kind: backend.kind.to_string(),
        path: path("path"),
        workspace_dir: path("workspace_dir"),
    })
}

fn locate(
    root: &Path,
    basis: &Basis,
    setup: &UnitSpec,
    workspace: &Repository,
    view: &FileView<'_>,
) -> StateSource {
    if let Some(driver) = setup.driver {
        return StateSource::Unknown(format!("{} keeps this root's state", driver.name()));
    } else if !setup.errors.is_empty() || setup.inputs.external_variables {
        return StateSource::Unknown("the root's environment is not known".into());
    } else if setup.inputs.workspace.is_none() {
        let why = "Terraform's selected workspace is kept outside the folder, which is not trusted: run `kubetf trust`";
        return StateSource::Unknown(why.into());
    }
    let terraform = || match (setup.is_trusted(), workspace.settings.offline) {
        (false, _) => Err("the folder is not trusted: run `kubetf trust`".into()),
        (_, true) => Err("kubetf is offline".into()),
        _ if !basis.uses_kubernetes => Err("the root has no Kubernetes resources".into()),
        _ => setup.terraform(root, &workspace.settings),
    };
    let working_dir = WorkingDir::new(root);
    working_dir.input_files().iter().for_each(|record| _ = view.stamp(record));
    match working_dir.locate_state(basis.backend.as_ref(), &setup.workspace) {
        StateLocation::Unknown(why) => StateSource::Unknown(why),
        StateLocation::File(path) if !setup.access.allows(&real_path(&path)) => {
            StateSource::Unknown(
                "the state is outside the workspace, which is not trusted: run `kubetf trust`"
                    .into(),
            )
        }
        StateLocation::File(path) if view.stamp(&path).is_none() => {
            if awaits_first_apply(root, basis, setup, view) {
                StateSource::Empty(path)
            } else {
                StateSource::Unknown(StateError::Missing(relative(root, &path).into()).to_string())
            }
        }
        StateLocation::File(path) => StateSource::File(path, terraform().ok()),
        StateLocation::Remote(kind) => match terraform() {
            Ok(terraform) => StateSource::Backend(kind, terraform),
            Err(why) => {
                StateSource::Unknown(format!("the state is in the `{kind}` backend, and {why}"))
            }
        },
    }
}

/// Whether Terraform would plan from an empty state here. Where it was never initialised, the state
/// is most likely kept by whoever does run it.
fn awaits_first_apply(root: &Path, basis: &Basis, setup: &UnitSpec, view: &FileView<'_>) -> bool {
    let working_dir = WorkingDir::new(root);
    let [selection, backend_record] = working_dir.input_files();
    let has_providers = view.stamp(&working_dir.data_dir().join("providers")).is_some();
    if !has_providers || basis.backend.is_some() && view.stamp(&backend_record).is_none() {
        return false;
    }
    // A root that is applied only in named workspaces has no state in `default`, which nobody has
    // chosen.
    let workspaces = basis.backend.as_ref().and_then(|backend| backend.workspace_dir.clone());
    let workspaces = root.join(workspaces.unwrap_or_else(|| "terraform.tfstate.d".into()));
    setup.workspace != DEFAULT_WORKSPACE
        || view.stamp(&selection).is_some()
        || view.stamp(&workspaces).is_none()
}

fn load(origin: &StateSource, pauses: &[Duration], runtime: &Handle) -> Loaded {
    let read = match origin {
        StateSource::Unknown(why) => return Err(why.clone()),
        StateSource::Empty(_) => return Ok(Arc::default()),
        StateSource::Backend(kind, terraform) => {
            return binding::pull_state(kind, terraform, runtime).map(Arc::new);
        }
        StateSource::File(path, terraform) => match (state::read(path), terraform, pauses) {
            (Err(StateError::Encrypted), Some(terraform), _) => state::pull(terraform),
            (Err(StateError::Incomplete), _, [pause, rest @ ..]) => {
                std::thread::sleep(*pause);
                return load(origin, rest, runtime);
            }
            (read, ..) => read,
        },
    };
    read.map(Arc::new).map_err(|error| error.to_string())
}
