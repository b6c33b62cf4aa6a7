//! Keeps one unit's state current. The state is read on a thread of its own, since it can be 100 MB
//! or far away.

mod remote;
mod source;

use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::time::Instant;

use kubetf_hcl::{Evaluation, parallel};
use kubetf_provider::State;
use tokio::sync::oneshot;

use self::source::StateResult;
pub use self::source::UnknownState;
pub(crate) use self::source::{StateSettings, StateSource};
use crate::files::{FileView, PathSet};
use crate::repository::Repository;
use crate::spec::UnitSpec;
use crate::threads;

/// During an apply the file is often half written. An editor tries again this many times, and keeps
/// the last whole state meanwhile.
const EDITOR_RETRIES: usize = 8;

#[derive(Default)]
pub struct StateLoader {
    /// The real paths that the source depends on.
    dependencies: PathSet,
    /// What `source` was found from, for as long as that holds.
    located_for: Option<StateSettings>,
    source: Option<StateSource>,
    /// Only a unit that uses Kubernetes is worth a run of Terraform. This stays set, since the
    /// state matters most when the last resource has just been deleted.
    has_used_kubernetes: bool,
    is_outdated: bool,
    /// The editor's own apply is running. A first apply leaves the file empty until a resource is
    /// complete, so a read that fails meanwhile does not replace the last whole state.
    pub(crate) is_being_written: bool,
    loading: Option<Receiver<StateResult>>,
    loaded: Option<StateResult>,
    /// These are dropped when the read ends, which wakes their receivers.
    waiters: Vec<oneshot::Sender<()>>,
    /// The state as of the last call to `update`.
    last_known: Option<Arc<State>>,
}

impl StateLoader {
    pub fn current(&self) -> Result<Arc<State>, UnknownState> {
        self.loaded.clone().unwrap_or(Err(UnknownState::Loading))
    }

    pub(crate) fn known(&self) -> Option<&State> {
        self.loaded.as_ref()?.as_deref().ok()
    }

    pub(crate) fn has_used_kubernetes(&self) -> bool {
        self.has_used_kubernetes
    }

    pub(crate) fn is_loading(&self) -> bool {
        self.loading.is_some()
    }

    /// Returns a future that ends with the read that is under way, if there is one.
    pub fn when_loaded(&mut self) -> Option<oneshot::Receiver<()>> {
        if !self.is_loading() {
            return None;
        }
        let (sender, receiver) = oneshot::channel();
        self.waiters.push(sender);
        Some(receiver)
    }

    /// Says where the state is read from. A file is named relative to `base`.
    pub(crate) fn describe_source(&self, base: &Path) -> Option<String> {
        self.source.as_ref()?.describe(base)
    }

    /// Makes the next update read the state again.
    pub fn reload(&mut self) {
        self.is_outdated = true;
        self.relocate();
    }

    /// Makes the next update look for the state's source again.
    pub(crate) fn relocate(&mut self) {
        self.located_for = None;
    }

    pub(crate) fn depends_on(&self, real: &Path) -> bool {
        self.dependencies.contains(real)
    }

    pub(crate) fn on_files_changed(&mut self, changed: &PathSet) {
        if !changed.is_disjoint(&self.dependencies) {
            self.reload();
        }
    }

    /// Takes the result of a read that has ended, and starts a read if one is due. Returns whether
    /// the known state has changed.
    pub(crate) fn update(
        &mut self,
        evaluation: &Evaluation,
        spec: &UnitSpec,
        repository: &Repository,
    ) -> bool {
        self.locate(evaluation, spec, repository);

        if let Some(loading) = &self.loading {
            match loading.try_recv() {
                Err(TryRecvError::Empty) => {}
                result => self.finish_loading(result.ok()),
            }
        }
        if self.is_outdated && !self.is_loading() {
            self.is_outdated = false;
            self.start_loading(repository);
        }
        if !self.is_loading() {
            self.waiters.clear();
        }

        let known = self.current().ok();
        let has_changed =
            known.as_ref().map(Arc::as_ptr) != self.last_known.as_ref().map(Arc::as_ptr);
        self.last_known = known;
        has_changed
    }

    /// Blocks until the read that is under way has ended.
    pub(crate) fn wait(&mut self) {
        if let Some(loading) = &self.loading {
            self.finish_loading(loading.recv().ok());
        }
    }

    fn locate(&mut self, evaluation: &Evaluation, spec: &UnitSpec, repository: &Repository) {
        self.has_used_kubernetes |=
            !evaluation.resources.is_empty() || !evaluation.providers.is_empty();
        let settings = StateSettings {
            backend: spec.backend(evaluation),
            uses_kubernetes: self.has_used_kubernetes,
            needs_early_variables: evaluation.needs_early_variables(),
        };
        if self.located_for.as_ref() == Some(&settings) {
            return;
        }

        let view = FileView::unrestricted(&repository.files);
        let source = StateSource::locate(spec, &settings, &repository.settings, &view);
        self.located_for = Some(settings);
        self.dependencies = view.into_dependencies();

        if self.source.as_ref() != Some(&source) {
            self.source = Some(source);
            if !self.is_being_written {
                self.loaded = None;
            }
            self.loading = None;
            self.is_outdated = true;
        }
    }

    fn start_loading(&mut self, repository: &Repository) {
        let Some(source) = self.source.clone() else { return };
        let retries = if repository.is_editor() { EDITOR_RETRIES } else { 0 };
        let runtime = repository.connections.runtime().clone();
        if source.needs_no_read() {
            self.loaded = Some(source.load(retries, &runtime));
            return;
        }

        let (sender, receiver) = mpsc::channel();
        let on_change = repository.on_change.clone();
        let span = tracing::Span::current();
        // If the thread does not start, the sender is dropped, and `finish_loading` reports that.
        _ = parallel::thread_builder("state").spawn(move || {
            let start = Instant::now();
            let loaded = threads::catch_panic(|| source.load(retries, &runtime))
                .unwrap_or_else(|panicked| Err(UnknownState::Failed(panicked.to_string())));
            tracing::info!(
                parent: &span,
                took = ?start.elapsed(),
                instances = loaded.as_ref().ok().map(|state| state.instances.len()),
                is_known = loaded.is_ok(),
                "read the state"
            );
            _ = sender.send(loaded);
            on_change();
        });
        self.loading = Some(receiver);
    }

    fn finish_loading(&mut self, result: Option<StateResult>) {
        self.loading = None;
        let result = result.unwrap_or_else(|| {
            Err(UnknownState::Failed("no thread could be started to read the state".into()))
        });
        if result.is_err() && self.is_being_written && self.known().is_some() {
            return;
        }
        self.loaded = Some(result);
    }
}
