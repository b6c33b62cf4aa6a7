//! Remembers which unit the user last chose or viewed. That is the *current* unit.
//!
//! Only the user changes it. A file that several units share leaves it alone if it is one of them,
//! and so does a file that no unit reads.

use std::mem::take;
use std::path::{Path, PathBuf};

use kubetf_repository::files::is_module_file;
use kubetf_repository::{LiveUnit, UnitId};
use tower_lsp::lsp_types::Url;

use super::Session;
use crate::uri::path_of;

#[derive(Default)]
pub(super) struct Focus {
    /// These are looked at once their units are loaded.
    pending: Vec<PathBuf>,
    /// What the client last named in `kubetf/didFocus`. If it sends that, its other messages say
    /// nothing of the user, since an editor also opens and queries documents in the background.
    last_reported: Option<PathBuf>,
    /// The last path that led to a unit.
    last_viewed: Option<PathBuf>,
    /// The latest is last. Each is a unit's folder, or a file that has no unit or no chosen one.
    history: Vec<PathBuf>,
}

impl Session {
    /// Takes the client's word that the user looks at a file, a plan or a unit's folder.
    pub fn focus(&mut self, uri: &Url) {
        let Some(path) = path_of(uri) else { return };
        self.focus.last_reported = Some(path.clone());
        self.focus.pending.push(path);
    }

    /// Call this for each message about a document, since it may show what the user looks at.
    pub fn work_in(&mut self, uri: &Url) {
        let Some(document) = self.documents.get(uri) else { return };
        // A client may report the focus before it opens the document.
        if self.focus.last_reported.as_ref().is_none_or(|path| *path == document.path) {
            self.focus.pending.push(document.path.clone());
        }
    }

    pub fn choose_unit(&mut self, unit: &UnitId) {
        if self.focus.push(unit.folder.clone()) {
            self.pending.announce_unit = true;
        }
    }

    /// Returns the current unit, if it is loaded and there is no doubt about it.
    pub fn current_unit(&self) -> Option<&UnitId> {
        let path = self.current_path()?;
        self.units.keys().find(|unit| unit.folder == path)
    }

    /// Returns the path that a request with no URI is about.
    pub(super) fn current_path(&self) -> Option<&Path> {
        let history = &self.focus.history;
        // A client that does not report the focus shows another document once one is closed.
        let still_open = if self.focus.last_reported.is_some() {
            None
        } else {
            history.iter().rfind(|path| !self.units_of(path).is_empty())
        };
        still_open.or(history.last()).map(PathBuf::as_path)
    }

    pub(super) fn last_viewed(&self) -> Option<&Path> {
        self.focus.last_viewed.as_deref()
    }

    /// This is higher for a unit that was current more recently.
    pub(super) fn recency(&self, unit: &UnitId) -> Option<usize> {
        self.focus.history.iter().rposition(|path| *path == unit.folder)
    }

    /// Returns the unit that the user means, among some that are sorted by recency.
    pub(super) fn chosen_among<'a>(&self, units: &[&'a LiveUnit]) -> Option<&'a LiveUnit> {
        let first = *units.first()?;
        if units.len() == 1 || self.recency(first.id()).is_some() { Some(first) } else { None }
    }

    /// Call this after the units of the open documents have been loaded.
    pub(super) fn update_focus(&mut self) {
        for path in take(&mut self.focus.pending) {
            let Some(current) = self.path_to_remember(&path) else { continue };
            self.focus.last_viewed = Some(path);
            self.pending.announce_unit |= self.focus.push(current);
        }
    }

    fn path_to_remember(&self, viewed: &Path) -> Option<PathBuf> {
        let units = self.units_of(viewed);
        if let Some(unit) = self.chosen_among(&units) {
            return Some(unit.folder().into());
        }
        let was_current = self.focus.history.iter().any(|earlier| earlier == viewed);
        if !units.is_empty() || is_module_file(viewed) || was_current {
            return Some(viewed.into());
        }
        self.jobs.unit_of_document(viewed).map(|unit| unit.folder)
    }
}

impl Focus {
    /// Returns whether the path was not the latest already.
    fn push(&mut self, path: PathBuf) -> bool {
        if self.history.last() == Some(&path) {
            return false;
        }
        self.history.retain(|earlier| *earlier != path);
        self.history.push(path);
        true
    }
}
