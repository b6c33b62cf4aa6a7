//! Reads the outputs of a unit's dependencies from their states, once for all units that need them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use kubetf_conversion::{from_json, synthetic_entry};
use kubetf_hcl::{Inputs, Span, Value, declared_backend, parallel};
use kubetf_kubernetes::Json;
use kubetf_provider::State;
use kubetf_terraform::DEFAULT_WORKSPACE;
use kubetf_terraform::state::{PullPrecondition, pull_precondition};
use kubetf_terragrunt::{UNIT_FILE, Unit};
use tokio::runtime::Handle;

use super::UnitEnvironment;
use crate::files::{Access, FileStamp, FileView};
use crate::repository::Repository;
use crate::spec::UnitSpec;
use crate::state::{StateSettings, StateSource};
use crate::threads::{self, lock};
use crate::unit_id::{UnitId, UnitKind, UnitLocation};

/// A state file up to this size is read at once, so that its outputs are never unknown meanwhile.
const MAX_BYTES_READ_AT_ONCE: u64 = 2 << 20;

/// The key is the dependency's folder.
#[derive(Default)]
pub(crate) struct OutputsCache(Mutex<BTreeMap<PathBuf, Arc<StateRead>>>);

/// The outputs of one dependency, as they were known when a unit's spec was built.
#[derive(Clone)]
pub(crate) struct DependencyOutputs {
    pub value: Result<Value, String>,
    is_loading: bool,
    read: Arc<StateRead>,
}

/// One read of one state.
struct StateRead {
    source: StateSource,
    /// This is `None` for a remote state.
    stamp: Option<FileStamp>,
    result: OnceLock<Result<Outputs, String>>,
    has_thread: AtomicBool,
    is_outdated: AtomicBool,
}

struct Outputs {
    serial: u64,
    value: Value,
}

impl OutputsCache {
    /// Makes the units that depend on a folder read its state again, if it has changed.
    pub fn on_state_read(&self, folder: &Path, state: &State) {
        let Some(read) = lock(&self.0).get(folder).cloned() else { return };
        let is_other = |known: &Result<Outputs, String>| {
            known.as_ref().map(|outputs| outputs.serial) != Ok(state.serial)
        };
        if read.stamp.is_none() && read.result.get().is_some_and(is_other) {
            read.is_outdated.store(true, Ordering::Relaxed);
        }
    }

    fn read_of(
        &self,
        folder: &Path,
        source: StateSource,
        stamp: Option<FileStamp>,
    ) -> Arc<StateRead> {
        let mut reads = lock(&self.0);
        if let Some(read) = reads.get(folder)
            && read.source == source
            && read.stamp == stamp
            && !read.is_outdated.load(Ordering::Relaxed)
        {
            return read.clone();
        }
        let read = Arc::new(StateRead {
            source,
            stamp,
            result: OnceLock::new(),
            has_thread: AtomicBool::new(false),
            is_outdated: AtomicBool::new(false),
        });
        reads.insert(folder.into(), read.clone());
        read
    }
}

impl DependencyOutputs {
    /// Finds the state of the unit in `folder`, and waits for no program. `view` records the files
    /// that the result depends on.
    pub fn of(
        folder: &Path,
        top: &Path,
        repository: &Repository,
        view: &FileView<'_>,
    ) -> DependencyOutputs {
        let source = locate_state(folder, top, repository, view);
        let stamp = source.file().and_then(|file| view.stamp(file));
        let read = repository.outputs.read_of(folder, source, stamp);
        if read.source.needs_no_read() {
            read.wait(repository.connections.runtime());
        } else {
            read.try_small_file();
        }
        let result = read.result.get();
        let value = match result {
            Some(Ok(outputs)) => Ok(outputs.value.clone()),
            Some(Err(why)) => Err(why.clone()),
            None => Err("its state has not been read yet".into()),
        };
        DependencyOutputs { value, is_loading: result.is_none(), read }
    }

    /// Whether a new spec would get other outputs.
    pub fn is_stale(&self) -> bool {
        self.is_loading && self.read.result.get().is_some()
            || self.read.is_outdated.load(Ordering::Relaxed)
    }

    pub fn is_loading(&self) -> bool {
        self.is_loading
    }

    pub fn mark_outdated(&self) {
        self.read.is_outdated.store(true, Ordering::Relaxed);
    }

    /// Reads the state on a thread of its own, unless that has been done.
    pub fn start(&self, repository: &Repository) {
        if !self.is_loading || self.read.has_thread.swap(true, Ordering::Relaxed) {
            return;
        }
        let read = self.read.clone();
        let runtime = repository.connections.runtime().clone();
        let on_change = repository.on_change.clone();
        _ = parallel::thread_builder("outputs").spawn(move || {
            read.wait(&runtime);
            on_change();
        });
    }

    /// Blocks until the state has been read.
    pub fn wait(&self, runtime: &Handle) {
        self.read.wait(runtime);
    }
}

impl StateRead {
    /// A file that cannot be read as it is, such as an encrypted one, is left to [`Self::wait`].
    fn try_small_file(&self) {
        let is_small =
            self.stamp.as_ref().is_some_and(|stamp| stamp.length <= MAX_BYTES_READ_AT_ONCE);
        if is_small
            && self.result.get().is_none()
            && !self.has_thread.load(Ordering::Relaxed)
            && let Some(Ok(state)) = self.source.file().map(kubetf_terraform::state::read)
        {
            _ = self.result.set(Ok(Outputs::of(&state)));
        }
    }

    fn wait(&self, runtime: &Handle) {
        self.result.get_or_init(|| {
            let state = threads::catch_panic(|| self.source.load(0, runtime));
            let state =
                state.map_err(|panicked| panicked.to_string())?.map_err(|why| why.to_string())?;
            Ok(Outputs::of(&state))
        });
    }
}

impl Outputs {
    /// The object is open, since an output that is missing today comes from a mock or a later apply.
    fn of(state: &State) -> Outputs {
        let entries = state.outputs.iter().map(|(name, output)| {
            synthetic_entry(name, from_json(&output.value).sensitive_if(output.sensitive))
        });
        Outputs {
            serial: state.serial,
            value: Value::object(entries.collect(), true, Span::NOWHERE),
        }
    }
}

fn locate_state(
    folder: &Path,
    top: &Path,
    repository: &Repository,
    view: &FileView<'_>,
) -> StateSource {
    if !view.exists(&folder.join(UNIT_FILE)) {
        return StateSource::Unknown(format!("its folder has no {UNIT_FILE}"));
    }
    let location = UnitLocation {
        id: UnitId::selected(folder),
        kind: UnitKind::Terragrunt,
        repository_folder: top.into(),
    };
    let spec = UnitSpec::of_dependency(&location, repository);
    for path in &spec.dependencies {
        view.watch(path);
    }
    let module_view = FileView::new(&repository.files, &spec.access);
    let backend = declared_backend(&spec.module_folder, &spec.inputs, &module_view);
    let settings = StateSettings {
        backend: backend.as_ref().map(UnitSpec::backend_of),
        uses_kubernetes: true,
        needs_early_variables: false,
    };
    StateSource::locate(&spec, &settings, &repository.settings, view)
}

/// Terragrunt reads the state of each dependency before every command, and most backends create a
/// state that is missing. This tells whether none of them can. The unit must be trusted.
pub(crate) fn are_dependencies_safe_to_read(unit: &Unit, view: &FileView<'_>) -> bool {
    let environment = UnitEnvironment::without_outputs(view, &Access::Anywhere);
    let mut pending = unit.dependencies.clone();
    let mut visited = BTreeSet::new();
    while let Some(dependency) = pending.pop() {
        if !dependency.is_read {
            continue;
        }
        let Some(folder) = dependency.folder else { return false };
        if visited.insert(folder.clone()) {
            let other = kubetf_terragrunt::evaluate(&folder, &environment);
            if !only_reads_its_state(&other, view) {
                return false;
            }
            pending.extend(other.dependencies);
        }
    }
    true
}

fn only_reads_its_state(unit: &Unit, view: &FileView<'_>) -> bool {
    if unit.selects_workspace
        || unit.why_backend_is_unknown.is_some()
        || unit.why_incomplete.is_some()
    {
        return false;
    }
    let inputs = Inputs { overlay: Some(Arc::new(unit.overlay.clone())), ..Inputs::default() };
    match declared_backend(&unit.module_folder, &inputs, view) {
        None => unit.why_blocks_are_hidden.is_none(),
        Some(backend) if backend.kind == "local" => true,
        Some(backend) if backend.kind == "cloud" => false,
        Some(backend) => {
            pull_precondition(&backend.kind, &Json::Null, DEFAULT_WORKSPACE)
                == Ok(PullPrecondition::None)
        }
    }
}
