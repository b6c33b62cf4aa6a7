//! The server's whole state: the documents, the settings, and the units that the open documents
//! belong to.
//!
//! Events only record what is pending. [`Session::catch_up`] then does the work, once.

mod focus;
mod loading;
mod lookup;
mod updates;

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use kubetf_hcl::cancellation::{Cancellation, Cancelled};
use kubetf_hcl::parallel::thread_builder;
use kubetf_jobs::Jobs;
use kubetf_repository::discovery::RootDiscovery;
use kubetf_repository::files::PathSet;
use kubetf_repository::{LiveUnit, Repository, UnitCache, UnitId, config};
use tower_lsp::lsp_types::{DidChangeTextDocumentParams, TextDocumentItem, Url};

use self::focus::Focus;
pub use self::lookup::{Found, NamedUnit, UnitSelector};
use crate::client::Client;
use crate::diagnostics::Publisher;
use crate::documents::Documents;
use crate::settings::{Section, SettingsLayers};
use crate::uri::path_of;

/// Saving, checking out and applying touch many files at once.
const DISK_DEBOUNCE: Duration = Duration::from_millis(30);

/// The hints of other files are refreshed once the user has stopped typing for this long.
const TYPING_PAUSE: Duration = Duration::from_millis(500);

pub struct Session {
    pub client: Client,
    pub repository: Repository,
    pub documents: Documents,
    pub units: BTreeMap<UnitId, LiveUnit>,
    /// The units that were loaded only to judge fixes.
    pub unit_cache: UnitCache,
    pub jobs: Arc<Jobs>,
    /// The client's workspace folders.
    pub folders: Vec<PathBuf>,
    publisher: Publisher,
    settings: SettingsLayers,
    /// The key is the top folder of the repository that was scanned.
    discoveries: BTreeMap<PathBuf, RootDiscovery>,
    focus: Focus,
    /// The paths that requests have named while they were in no loaded unit. They keep their units
    /// loaded until a document is closed.
    pinned_paths: BTreeSet<PathBuf>,
    pending: PendingWork,
}

/// What the next [`Session::catch_up`] has to do.
#[derive(Default)]
struct PendingWork {
    changed_files: PathSet,
    /// The set of units to keep loaded may have changed.
    load_units: bool,
    /// The set of root modules may have changed.
    rescan: bool,
    update_units: bool,
    has_new_analysis: bool,
    refresh_hints: bool,
    /// Another unit has become the current one.
    announce_unit: bool,
    read_disk_at: Option<Instant>,
    typing_pause_at: Option<Instant>,
}

impl Session {
    pub fn new(
        client: Client,
        repository: Repository,
        jobs: Arc<Jobs>,
        folders: Vec<PathBuf>,
        settings: SettingsLayers,
    ) -> Session {
        Session {
            repository,
            documents: Documents::new(client.supports.encoding),
            units: BTreeMap::new(),
            unit_cache: UnitCache::default(),
            jobs,
            folders,
            publisher: Publisher::new(client.clone()),
            client,
            settings,
            discoveries: BTreeMap::new(),
            focus: Focus::default(),
            pinned_paths: BTreeSet::new(),
            pending: PendingWork::default(),
        }
    }

    pub fn open(&mut self, document: TextDocumentItem) {
        // An editor may restore a buffer with unsaved module calls.
        if let Some(folder) = path_of(&document.uri).as_deref().and_then(Path::parent) {
            for discovery in self.discoveries.values_mut() {
                discovery.invalidate(folder);
            }
        }
        let uri = document.uri.clone();
        self.documents.open(document);
        self.work_in(&uri);
        self.publisher.forget_locations();
        self.pending.load_units = true;
        self.pending.refresh_hints = true;
    }

    pub fn change(&mut self, params: DidChangeTextDocumentParams) {
        self.work_in(&params.text_document.uri);
        self.documents.change(params);
        self.pending.typing_pause_at = Some(Instant::now() + TYPING_PAUSE);
    }

    pub fn close(&mut self, uri: &Url) {
        self.documents.close(uri, &mut self.repository.files, &mut self.pending.changed_files);
        self.publisher.forget_locations();
        self.pinned_paths.clear();
        self.pending.load_units = true;
        // The document may have been saved a moment ago, and the file takes its place now.
        self.pending.read_disk_at = Some(Instant::now());
    }

    pub fn change_folders(&mut self, added: Vec<PathBuf>, removed: &[PathBuf]) {
        self.folders.retain(|folder| !removed.contains(folder));
        self.folders.extend(added);
        self.pending.load_units = true;
        self.apply_settings();
    }

    pub fn configure(&mut self, section: Section, number: u64) {
        self.settings.set_section(section, number);
        self.apply_settings();
    }

    pub fn apply_settings(&mut self) {
        let base = match self.folders.first() {
            Some(folder) => folder.clone(),
            None => std::env::current_dir().unwrap_or_default(),
        };
        let (settings, errors) = self.settings.resolve(&base);
        for error in errors {
            self.publisher.show_error_once(error);
        }
        if settings == self.repository.settings {
            return;
        }

        self.repository.settings = settings;
        self.unit_cache.clear();
        for unit in self.units.values_mut() {
            unit.rebuild_spec(&self.repository);
        }
        self.schedule_update();
    }

    /// Call this when something other than typing may have changed the findings.
    pub fn schedule_update(&mut self) {
        self.pending.update_units = true;
        self.pending.refresh_hints = true;
    }

    /// Takes in at once what the states, Helm and the clusters have answered.
    pub fn update_now(&mut self) {
        self.schedule_update();
        self.catch_up();
    }

    pub fn schedule_disk_read(&mut self) {
        self.pending.read_disk_at.get_or_insert(Instant::now() + DISK_DEBOUNCE);
    }

    /// Takes in at once what has changed on disk, without waiting to be told of it.
    pub fn read_disk_now(&mut self) {
        self.pending.read_disk_at = Some(Instant::now());
        self.catch_up();
    }

    pub fn read_schemas_again(&mut self) {
        self.repository.schemas.clear();
        self.pending.update_units = true;
        self.catch_up();
    }

    /// Looks again at everything: the folders, the states and the clusters.
    pub fn refresh(&mut self) {
        self.repository.connections.refresh();
        self.repository.schemas.clear();
        for unit in self.units.values_mut() {
            unit.refresh();
        }
        self.pending.rescan = true;
        self.pending.update_units = true;
        self.read_disk_now();
    }

    /// Returns when [`Self::catch_up`] next has work, if no event comes first.
    pub fn next_deadline(&self) -> Option<Instant> {
        self.pending.read_disk_at.into_iter().chain(self.pending.typing_pause_at).min()
    }

    /// Analyses what has changed, and tells the client. This costs nothing if nothing has.
    pub fn catch_up(&mut self) {
        _ = self.catch_up_unless(&Cancellation::default());
    }

    /// Like [`Self::catch_up`]. If it is cancelled, the next call does what is left.
    pub fn catch_up_unless(&mut self, cancellation: &Cancellation) -> Result<(), Cancelled> {
        let now = Instant::now();
        let has_paused = take_if_due(&mut self.pending.typing_pause_at, now);
        if take_if_due(&mut self.pending.read_disk_at, now) {
            self.read_disk();
        }
        self.apply_file_changes();

        let must_update = self.pending.update_units || self.must_load_units();
        if must_update {
            self.pending.update_units = true;
            self.update_units(cancellation)?;
            if self.must_load_units() {
                self.pending.has_new_analysis |= self.load_units();
                self.update_units(cancellation)?;
            }
            self.pending.update_units = false;
        }
        if self.pending.typing_pause_at.is_none() {
            self.update_switched_off();
        }
        self.update_focus();
        let has_new_unit = take(&mut self.pending.announce_unit);
        if must_update || has_paused || has_new_unit {
            self.publish();
        }

        // An edit can change the hints of other files, which the client does not know.
        let wants_refresh = take(&mut self.pending.refresh_hints);
        let has_new_analysis = take(&mut self.pending.has_new_analysis);
        if has_paused || has_new_unit || (wants_refresh && has_new_analysis) {
            self.client.refresh_hints();
        }
        Ok(())
    }

    /// Returns the outermost workspace folder around a path.
    pub fn opened_folder_around(&self, path: &Path) -> Option<&Path> {
        self.folders.iter().map(PathBuf::as_path).filter(|folder| path.starts_with(folder)).min()
    }

    fn must_load_units(&self) -> bool {
        self.pending.load_units || self.pending.rescan
    }

    fn read_disk(&mut self) {
        let mut changed = PathSet::default();
        self.repository.files.revalidate(&mut changed);
        self.revalidate_schemas(&changed);
        // The analysis may have seen the folder go already, in which case no file has changed.
        self.pending.rescan |= self.units.keys().any(|id| !id.folder.is_dir());
        if changed.is_empty() {
            return;
        }

        self.documents.clear_caches();
        self.publisher.forget_locations();
        self.pending.rescan |= self.has_document_without_unit();
        self.pending.changed_files.extend(changed);
        self.pending.refresh_hints = true;
        self.discard_edited_plans();
    }

    /// An open document may hold a new CRD too, if it was saved before it was watched.
    fn revalidate_schemas(&mut self, changed: &PathSet) {
        let open = self.documents.all().map(|document| document.real.clone());
        let candidates = open.chain(changed.iter().cloned()).collect();
        self.pending.update_units |= self.repository.schemas.revalidate(&candidates);
    }

    /// Deletes the plans whose sources have changed on disk. Hashing those takes a while, so it is
    /// done on other threads.
    fn discard_edited_plans(&self) {
        for id in self.jobs.units_with_plans() {
            let jobs = self.jobs.clone();
            let client = self.client.clone();
            _ = thread_builder("job").spawn(move || {
                if jobs.discard_plan_if_edited(&id).is_some() {
                    client.refresh_hints();
                }
            });
        }
    }

    /// Tells the units which buffers and files have changed.
    fn apply_file_changes(&mut self) {
        self.documents.flush(&mut self.repository.files, &mut self.pending.changed_files);
        let changed = take(&mut self.pending.changed_files);
        if changed.is_empty() {
            return;
        }

        self.pending.update_units = true;
        self.pending.rescan |= changed.iter().any(|path| path.ends_with(config::FILE_NAME));
        self.unit_cache.on_files_changed(&changed);
        self.repository.scenarios.on_files_changed(&changed);
        for unit in self.units.values_mut() {
            unit.on_files_changed(&changed, &self.repository);
        }
    }

    fn publish(&mut self) {
        for unit in self.units.values_mut() {
            unit.set_job_findings(self.jobs.findings(unit));
        }
        let current = self.current_unit().cloned();
        self.publisher.publish(&self.units, current.as_ref(), &self.documents);
    }
}

/// Clears a deadline that has passed, and returns whether it had.
fn take_if_due(deadline: &mut Option<Instant>, now: Instant) -> bool {
    deadline.take_if(|deadline| *deadline <= now).is_some()
}
