//! Decides which unit a request is about.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use kubetf_repository::files::is_module_file;
use kubetf_repository::{LiveUnit, UnitId};
use tower_lsp::lsp_types::Url;

use super::Session;
use crate::documents::Document;
use crate::uri::path_of;

/// How a command names its unit.
#[derive(Clone)]
pub enum UnitSelector {
    /// The unit of this file or folder. With `None`, the current unit.
    Uri(Option<Url>),
    /// A unit that an earlier step has settled on.
    Id(UnitId),
}

/// What a selector leads to.
pub enum Found {
    Unit(UnitId),
    /// The file is shared, and the user has chosen none of its units.
    Several(Vec<NamedUnit>),
}

pub struct NamedUnit {
    pub id: UnitId,
    pub name: String,
}

impl Session {
    /// Finds a unit that an earlier step has loaded, though the user may have closed it since.
    pub fn loaded_unit(&mut self, id: &UnitId) -> Result<&mut LiveUnit> {
        self.units.get_mut(id).with_context(|| format!("{} is no longer open", id.folder.display()))
    }

    /// Lists the units that read a document, each with the path that it knows the file by. The one
    /// that was current last comes first.
    pub fn units_reading<'a>(&'a self, document: &'a Document) -> Vec<(&'a LiveUnit, &'a Path)> {
        self.units_by_recency(|unit| unit.depends_on(&document.real))
            .into_iter()
            .filter_map(|unit| Some((unit, self.path_in(unit, document)?)))
            .collect()
    }

    /// Finds the unit that a command is about, and loads it if need be. A unit that the user has
    /// named becomes the current one.
    pub fn find_unit(&mut self, selector: &UnitSelector) -> Result<Found> {
        let uri = match selector {
            UnitSelector::Id(id) => return self.load_unit(id).map(Found::Unit),
            UnitSelector::Uri(uri) => uri,
        };
        let candidates = self.candidate_units(uri.as_ref())?;
        let units: Vec<_> = candidates.iter().map(|id| &self.units[id]).collect();
        let Some(unit) = self.chosen_among(&units) else {
            return Ok(Found::Several(named(&units)));
        };
        let id = unit.id().clone();
        self.choose_unit(&id);
        Ok(Found::Unit(id))
    }

    /// Loads a unit again if its last document has been closed.
    pub fn load_unit(&mut self, id: &UnitId) -> Result<UnitId> {
        let loaded = self.load_units_at(&id.folder)?;
        ensure!(loaded.contains(id), "{} is no longer a root module", id.folder.display());
        Ok(id.clone())
    }

    /// Lists the units that the user can choose from for a file, or else for the one last viewed.
    /// The second part is the one that is chosen.
    pub fn unit_choices(&self, uri: Option<&Url>) -> (Vec<NamedUnit>, Option<UnitId>) {
        let requested = uri.and_then(path_of);
        let path = requested.as_deref().or(self.last_viewed());
        let mut units = path.map(|path| self.loaded_units_at(path)).unwrap_or_default();
        if uri.is_none()
            && let Some(current) = self.current_unit()
            && !units.iter().any(|unit| unit.id() == current)
        {
            units = vec![&self.units[current]];
        }
        (named(&units), self.chosen_among(&units).map(|unit| unit.id().clone()))
    }

    /// Finds the likeliest unit, for a request that changes nothing and so need not be sure.
    pub fn likeliest_unit(&mut self, uri: Option<&Url>) -> Result<UnitId> {
        Ok(self.candidate_units(uri)?.swap_remove(0))
    }

    /// Lists every unit that a request could be about, the likeliest first. The list is never
    /// empty.
    pub fn candidate_units(&mut self, uri: Option<&Url>) -> Result<Vec<UnitId>> {
        let path = self.requested_path(uri)?;
        self.load_units_at(&path)
    }

    /// Finds the loaded units whose folder is `path`, or else those that read it. A file in a
    /// unit's own folder belongs to that unit alone.
    pub(super) fn units_of(&self, path: &Path) -> Vec<&LiveUnit> {
        let real = self.documents.real_path(path);
        let mut units =
            self.units_by_recency(|unit| self.documents.real_path(unit.folder()) == real);
        if units.is_empty() {
            units = self.units_by_recency(|unit| unit.depends_on(&real));
        }
        match units.iter().find(|unit| path.parent() == Some(unit.folder())) {
            Some(owner) => vec![owner],
            None => units,
        }
    }

    fn requested_path(&self, uri: Option<&Url>) -> Result<PathBuf> {
        if let Some(uri) = uri {
            return path_of(uri).with_context(|| format!("{uri} is not a file"));
        }
        let path = self.current_path().or(self.folders.first().map(PathBuf::as_path));
        path.map(PathBuf::from).context("open a Terraform file first")
    }

    fn load_units_at(&mut self, path: &Path) -> Result<Vec<UnitId>> {
        // A folder's own unit may be closed while one that lies below it is open.
        let may_have_own_unit = path.is_dir()
            && !self.pinned_paths.contains(path)
            && !self.units.keys().any(|id| id.folder == path);
        if may_have_own_unit || self.loaded_units_at(path).is_empty() {
            self.pinned_paths.insert(path.into());
            self.pending.rescan = true;
            self.catch_up();
        }
        let units = self.loaded_units_at(path);
        ensure!(!units.is_empty(), "{} is in no Terraform root module", path.display());
        Ok(units.iter().map(|unit| unit.id().clone()).collect())
    }

    /// Finds the units of a path, or else those below it. A file that is not Terraform's may also
    /// belong to the nearest unit above it.
    fn loaded_units_at(&self, path: &Path) -> Vec<&LiveUnit> {
        let mut units = self.units_of(path);
        if units.is_empty() {
            units = self.units_by_recency(|unit| unit.folder().starts_with(path));
        }
        if units.is_empty() && !is_module_file(path) {
            units.extend(self.units.values().rfind(|unit| path.starts_with(unit.folder())));
        }
        units
    }

    /// Returns the path under which a unit has read a document, preferably the document's own.
    fn path_in<'a>(&self, unit: &'a LiveUnit, document: &Document) -> Option<&'a Path> {
        let sources = &unit.evaluation()?.sources;
        // A chart has many files, so most are ruled out by their names.
        let in_charts =
            sources.other_paths().filter(|at| at.file_name() == document.real.file_name());
        sources
            .paths()
            .chain(in_charts)
            .filter(|path| self.documents.real_path(path) == document.real)
            .max_by_key(|path| *path == document.path)
    }

    fn units_by_recency(&self, is_wanted: impl Fn(&LiveUnit) -> bool) -> Vec<&LiveUnit> {
        let mut units: Vec<_> = self.units.values().filter(|unit| is_wanted(unit)).collect();
        units.sort_by_cached_key(|unit| Reverse(self.recency(unit.id())));
        units
    }
}

fn named(units: &[&LiveUnit]) -> Vec<NamedUnit> {
    let mut named: Vec<_> = units
        .iter()
        .map(|unit| NamedUnit { id: unit.id().clone(), name: unit.spec().name() })
        .collect();
    named.sort_by(|a, b| a.id.cmp(&b.id));
    named
}
