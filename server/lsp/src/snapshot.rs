//! What a slow request works on while the session moves on: the files as they were when it came.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use kubetf_repository::{Fixer, LazyUnit, LiveUnit, Repository, UnitCache};
use tower_lsp::lsp_types::Url;

use crate::client::Support;
use crate::documents::Documents;
use crate::session::Session;

pub struct Snapshot {
    pub repository: Repository,
    pub documents: Documents,
    pub unit_cache: UnitCache,
    pub supports: Support,
}

/// A unit as it was when a request came, with the path that it knows the request's document by.
pub struct UnitSnapshot {
    pub unit: Arc<LazyUnit>,
    pub path: PathBuf,
}

impl Snapshot {
    pub fn of(session: &Session) -> Snapshot {
        Snapshot {
            repository: session.repository.clone(),
            documents: session.documents.snapshot(),
            unit_cache: session.unit_cache.fork(),
            supports: session.client.supports,
        }
    }

    pub fn fixer(&self, unit: &Arc<LazyUnit>) -> Fixer<'_> {
        Fixer::new(unit.clone(), &self.repository, &self.unit_cache)
    }
}

impl UnitSnapshot {
    pub fn of(unit: &LiveUnit, path: &Path) -> Option<UnitSnapshot> {
        Some(UnitSnapshot { unit: LazyUnit::of(unit)?, path: path.into() })
    }

    /// Lists the units that read a document, starting with the current one.
    pub fn all(session: &Session, uri: &Url) -> Option<Vec<UnitSnapshot>> {
        let units = session.units_reading(session.documents.get(uri)?);
        Some(units.into_iter().filter_map(|(unit, path)| UnitSnapshot::of(unit, path)).collect())
    }
}
