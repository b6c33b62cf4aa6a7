//! Keeps the analyses that the report needs to list fixes, and lets the others go.

use std::cmp::Reverse;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use kubetf_analysis::Severity;
use kubetf_repository::{LazyUnit, UnitId};

use super::{MAX_FINDINGS_WITH_FIXES, UnitReport};

/// Has the units with the most severe findings that may have fixes, in the order of the report.
#[derive(Default)]
pub struct KeptUnits(Mutex<Vec<(Rank, Arc<LazyUnit>)>>);

type Rank = (Reverse<Severity>, UnitId);

impl KeptUnits {
    /// `shown` must not have the findings that a baseline hides.
    pub fn offer(&self, id: &UnitId, unit: Arc<LazyUnit>, shown: &UnitReport) {
        let mut kept = self.lock();
        kept.retain(|((_, other), _)| other != id);

        let fixable = shown.findings.iter().filter(|finding| finding.fixable.is_some());
        if let Some(severity) = fixable.map(|finding| finding.severity).max() {
            kept.push(((Reverse(severity), id.clone()), unit));
            kept.sort_by(|(a, _), (b, _)| a.cmp(b));
            kept.truncate(MAX_FINDINGS_WITH_FIXES);
        }
    }

    pub fn clear(&self) {
        self.lock().clear();
    }

    pub(super) fn get(&self, id: &UnitId) -> Option<Arc<LazyUnit>> {
        let kept = self.lock();
        kept.iter().find(|((_, other), _)| other == id).map(|(_, unit)| unit.clone())
    }

    fn lock(&self) -> MutexGuard<'_, Vec<(Rank, Arc<LazyUnit>)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
