//! Decides which unit a request is about.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use kubetf_hcl::files::relative;
use kubetf_repository::files::is_module_file;
use kubetf_repository::{LiveUnit, UnitId};
use tower_lsp::lsp_types::Url;

use super::Session;
use crate::documents::Document;
use crate::uri::path_of;

/// How a command names its unit.
#[derive(Clone)]
pub enum UnitSelector {
    /// The unit of this file or folder. With `None`, that of the document last worked in.
    Uri(Option<Url>),
    /// A unit that an earlier step has settled on.
    Id(UnitId),
}

impl Session {
    /// Lists the units that read a document, each with the path that it knows the file by. The one
    /// last worked in comes first.
    pub fn units_reading<'a>(&'a self, document: &'a Document) -> Vec<(&'a LiveUnit, &'a Path)> {
        self.units_by_recency(|unit| unit.depends_on(&document.real))
            .into_iter()
            .filter_map(|unit| Some((unit, self.path_in(unit, document)?)))
            .collect()
    }

    /// Finds the one unit that a command is about, and loads it if need be.
    pub fn select_unit(&mut self, selector: &UnitSelector) -> Result<UnitId> {
        let mut candidates = match selector {
            UnitSelector::Uri(uri) => self.candidate_units(uri.as_ref())?,
            UnitSelector::Id(id) if self.units.contains_key(id) => return Ok(id.clone()),
            UnitSelector::Id(id) => self.load_units_at(&id.folder)?,
        };

        // A shared module belongs to the unit in whose own folder the user last worked.
        if candidates.len() > 1 && self.recency(&candidates[0]).is_none() {
            let names: Vec<_> = candidates
                .iter()
                .map(|id| relative(self.units[id].spec().repository_folder(), &id.folder))
                .collect();
            bail!("this could be any of the root modules {}: open a file of one", names.join(", "));
        }
        Ok(candidates.swap_remove(0))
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

    fn requested_path(&self, uri: Option<&Url>) -> Result<PathBuf> {
        match uri.or_else(|| self.last_worked_in()) {
            Some(uri) => path_of(uri).with_context(|| format!("{uri} is not a file")),
            None => self.folders.first().cloned().context("open a Terraform file first"),
        }
    }

    /// Returns the latest document that has a unit, or else the latest of all.
    fn last_worked_in(&self) -> Option<&Url> {
        self.recent_documents
            .iter()
            .rfind(|uri| path_of(uri).is_some_and(|path| !self.loaded_units_at(&path).is_empty()))
            .or(self.recent_documents.last())
    }

    fn load_units_at(&mut self, path: &Path) -> Result<Vec<UnitId>> {
        if self.loaded_units_at(path).is_empty() {
            self.pinned_path = Some(path.into());
            self.pending.rescan = true;
            self.catch_up();
        }
        let units = self.loaded_units_at(path);
        ensure!(!units.is_empty(), "{} is in no Terraform root module", path.display());
        Ok(units.iter().map(|unit| unit.id().clone()).collect())
    }

    /// Finds the units whose folder is `path`, or else those that depend on it, or else those below
    /// it. A file that is not Terraform's may also belong to the nearest unit above it.
    fn loaded_units_at(&self, path: &Path) -> Vec<&LiveUnit> {
        let real = self.documents.real_path(path);
        let mut units =
            self.units_by_recency(|unit| self.documents.real_path(unit.folder()) == real);
        if units.is_empty() {
            units = self.units_by_recency(|unit| unit.depends_on(&real));
        }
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

    /// This is higher for a unit in whose own folder the user has worked more recently.
    fn recency(&self, unit: &UnitId) -> Option<usize> {
        self.recent_documents
            .iter()
            .rposition(|uri| path_of(uri).is_some_and(|path| path.parent() == Some(&unit.folder)))
    }
}
