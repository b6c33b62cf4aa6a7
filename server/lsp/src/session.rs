//! The server's whole state: documents, settings and the roots that the open documents belong to.

mod loading;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use kubetf_cluster::FetchMode;
use serde_json::{Map, Value};
use tokio::runtime::Handle;
use tower_lsp::lsp_types::{DidChangeTextDocumentParams, MessageType, TextDocumentItem, Url};

use super::diagnostics::Publisher;
use super::documents::{Documents, path_of};
use super::editor::Editor;
use super::jobs;
use super::settings::SettingsLayers;
use super::text::Encoding;
use super::worker::Worker;
use kubetf_jobs::Jobs;
use kubetf_repository::discovery::RootDiscovery;
use kubetf_repository::files::{FileCache, FileWatcher, PathSet};
use kubetf_repository::repository::Repository;
use kubetf_repository::root::LiveUnit;
use kubetf_repository::{config, threads};

/// Saving, checking out and applying touch many files at once.
const DISK_DELAY: Duration = Duration::from_millis(30);
const TYPING_PAUSE: Duration = Duration::from_millis(500);

pub struct Session {
    pub editor: Editor,
    pub workspace: Repository,
    pub documents: Documents,
    pub roots: BTreeMap<PathBuf, LiveUnit>,
    pub published: Publisher,
    pub jobs: Arc<Jobs>,
    /// The client's workspace folders.
    pub folders: Vec<PathBuf>,
    layers: SettingsLayers,
    /// By the folder that each was scanned from.
    layouts: BTreeMap<PathBuf, RootDiscovery>,
    focus: loading::Focus,
    due: PendingWork,
}

/// What the next [`Session::catch_up`] has to do.
#[derive(Default)]
struct PendingWork {
    changed: PathSet,
    roots: bool,
    scan: bool,
    update: bool,
    hints: bool,
    disk: Option<Instant>,
    pause: Option<Instant>,
}

impl Session {
    pub fn new(
        editor: Editor,
        worker: Worker,
        jobs: Arc<Jobs>,
        folders: Vec<PathBuf>,
        layers: SettingsLayers,
        runtime: Handle,
    ) -> Session {
        let watching = worker.clone();
        let watcher = FileWatcher::new(move || watching.tell(Session::note_disk_change))
            .inspect_err(|error| {
                editor.message(
                    MessageType::WARNING,
                    &format!("changes outside the editor will be missed: {error}"),
                );
            });
        let wake = move || worker.tell(Session::note_news);
        let workspace = Repository::new(
            layers.flags.clone(),
            FetchMode::Watch,
            FileCache::watched(watcher.ok()),
            runtime,
            wake,
        );
        let documents = Documents::new(Encoding::negotiate(&editor.capabilities));
        let (roots, published, layouts, focus, due) = Default::default();
        Session {
            editor,
            workspace,
            documents,
            roots,
            published,
            jobs,
            folders,
            layers,
            layouts,
            focus,
            due,
        }
    }

    pub fn open(&mut self, document: TextDocumentItem) {
        // An editor may restore a buffer with unsaved module calls.
        if let Some(folder) = path_of(&document.uri).as_deref().and_then(Path::parent) {
            self.layouts.values_mut().for_each(|layout| layout.forget(folder));
        }
        self.focus.work_in(&document.uri);
        self.documents.open(document);
        self.published.forget_places();
        (self.due.roots, self.due.hints) = (true, true);
    }

    pub fn change(&mut self, params: DidChangeTextDocumentParams) {
        self.focus.work_in(&params.text_document.uri);
        self.documents.change(params);
        self.due.pause = Some(Instant::now() + TYPING_PAUSE);
    }

    pub fn close(&mut self, uri: &Url) {
        self.documents.close(uri, &mut self.workspace.files, &mut self.due.changed);
        self.published.forget_places();
        (self.focus.named, self.due.roots) = (None, true);
    }

    pub fn change_folders(&mut self, added: Vec<PathBuf>, removed: &[PathBuf]) {
        self.folders.retain(|folder| !removed.contains(folder));
        self.folders.extend(added);
        self.due.roots = true;
        self.apply_settings();
    }

    pub fn configure(&mut self, section: Map<String, Value>) {
        self.layers.section = section;
        self.apply_settings();
    }

    pub fn apply_settings(&mut self) {
        let base = self
            .folders
            .first()
            .cloned()
            .or_else(|| std::env::current_dir().ok())
            .unwrap_or_default();
        let (settings, problems) = self.layers.resolve(&base);
        self.published.complain(&self.editor, problems);
        if settings != self.workspace.settings {
            self.workspace.settings = settings;
            self.workspace.units.clear();
            self.roots.values_mut().for_each(|root| root.configure(&self.workspace));
            self.note_news();
        }
    }

    /// Something other than typing may have changed the findings.
    pub fn note_news(&mut self) {
        (self.due.update, self.due.hints) = (true, true);
    }

    pub fn note_disk_change(&mut self) {
        self.due.disk.get_or_insert(Instant::now() + DISK_DELAY);
    }

    /// Takes in at once what has changed on disk, without waiting to be told of it.
    pub fn reread_disk(&mut self) {
        self.due.disk = Some(Instant::now());
        self.catch_up();
    }

    /// Looks again at everything: the folders, the states and the clusters.
    pub fn refresh(&mut self) {
        self.workspace.connections.refresh();
        self.roots.values_mut().for_each(|root| root.state.reload());
        (self.due.scan, self.due.update) = (true, true);
        self.reread_disk();
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        self.due.disk.into_iter().chain(self.due.pause).min()
    }

    /// Analyses what has changed, and tells the client. Free if nothing has.
    pub fn catch_up(&mut self) {
        let now = Instant::now();
        let has_paused = self.due.pause.take_if(|deadline| *deadline <= now).is_some();
        if self.due.disk.take_if(|deadline| *deadline <= now).is_some() {
            self.revalidate();
        }
        self.documents.share(&mut self.workspace.files, &mut self.due.changed);
        let changed = std::mem::take(&mut self.due.changed);
        self.due.scan |= changed.iter().any(|path| path.ends_with(config::FILE_NAME));
        self.workspace.units.note_changes(&changed);
        self.roots.values_mut().for_each(|root| root.note_changes(&changed, &self.workspace));

        let mut is_new = false;
        if std::mem::take(&mut self.due.update)
            || !changed.is_empty()
            || self.due.roots
            || self.due.scan
        {
            is_new = self.update_roots();
            if self.due.roots || self.due.scan {
                is_new |= self.load_roots() | self.update_roots();
            }
            self.publish();
        }
        // An edit can change the hints of other files, which the client does not know.
        if std::mem::take(&mut self.due.hints) && is_new || has_paused {
            self.editor.refresh_hints();
        }
    }

    fn revalidate(&mut self) {
        let mut changed = PathSet::default();
        self.workspace.files.revalidate(&mut changed);
        if !changed.is_empty() {
            self.documents.forget_closed();
            self.published.forget_places();
            self.due.scan |=
                self.roots.keys().any(|root| !root.is_dir()) || self.has_document_without_root();
            self.due.changed.extend(changed);
            jobs::notice_edits(self);
            self.due.hints = true;
        }
    }

    /// Gives whether any root has a new analysis.
    fn update_roots(&mut self) -> bool {
        let mut is_new = false;
        for root in self.roots.values_mut() {
            let before = root.analysis().cloned();
            match threads::catch_panic(|| root.update(&self.workspace)) {
                Ok(false) => continue,
                Ok(true) => is_new = true,
                Err(why) => {
                    root.start_afresh();
                    self.published.complain(
                        &self.editor,
                        [format!("{} was not checked: {why}", root.path().display())],
                    );
                }
            }
            if before
                .zip(root.analysis())
                .is_some_and(|(before, after)| loading::calls_differ(&before, after))
            {
                for module in
                    root.analysis().iter().flat_map(|analysis| &analysis.input.evaluation.modules)
                {
                    self.layouts.values_mut().for_each(|layout| layout.forget(&module.folder));
                }
                self.due.scan = true;
            }
        }
        is_new
    }

    /// The folder that the user opened around a path, if they opened one.
    pub fn opened_around(&self, path: &Path) -> Option<&Path> {
        self.folders.iter().map(PathBuf::as_path).filter(|folder| path.starts_with(folder)).min()
    }
}
