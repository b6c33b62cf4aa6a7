//! Brings the loaded units up to date, starting with the one that the user is looking at.

use std::cmp::Reverse;
use std::time::Duration;

use kubetf_hcl::cancellation::{Cancellation, Cancelled};
use kubetf_repository::{LiveUnit, OpenFiles, UnitId, threads, update_neighbours};

use super::{Session, loading};

/// If the other units would hold up the first one's findings for longer, those are published early.
const MAX_DELAY_BY_OTHER_UNITS: Duration = Duration::from_millis(10);

impl Session {
    pub(super) fn update_units(&mut self, cancellation: &Cancellation) -> Result<(), Cancelled> {
        let mut ids: Vec<_> = self.units.keys().cloned().collect();
        ids.sort_by_cached_key(|id| {
            (self.units[id].expected_update_time().is_zero(), Reverse(self.recency(id)))
        });

        for (position, id) in ids.iter().enumerate() {
            let is_first = position == 0;
            self.update_unit(id, is_first, cancellation)?;
            if is_first && self.remaining_update_time() > MAX_DELAY_BY_OTHER_UNITS {
                self.publisher.publish_early(&self.units[id], &self.documents);
            }
        }
        self.pending.has_new_analysis |=
            update_neighbours(self.units.values_mut(), &self.repository);
        Ok(())
    }

    pub(super) fn update_switched_off(&mut self) {
        for unit in self.units.values_mut() {
            if let Err(why) = threads::catch_panic(|| unit.update_switched_off(&self.repository)) {
                self.repository.scenarios.clear();
                let folder = unit.folder().display();
                self.publisher.show_error_once(format!("{folder} was checked only in part: {why}"));
            }
        }
    }

    fn remaining_update_time(&self) -> Duration {
        self.units.values().map(LiveUnit::expected_update_time).sum()
    }

    fn update_unit(
        &mut self,
        id: &UnitId,
        is_first: bool,
        cancellation: &Cancellation,
    ) -> Result<(), Cancelled> {
        let Some(unit) = self.units.get_mut(id) else { return Ok(()) };
        unit.set_applying(self.jobs.is_applying(id));
        let before = loading::Calls::of(unit.newest_evaluation());
        let open = OpenFiles {
            contains: &|path| self.documents.of_path(path).is_some(),
            show_early: &mut |unit| self.publisher.publish_early(unit, &self.documents),
        };
        let open = is_first.then_some(open);
        let updated =
            threads::catch_panic(|| unit.update_unless(cancellation, open, &self.repository));
        let updated = updated.unwrap_or_else(|panicked| {
            unit.reset();
            let folder = unit.folder().display();
            self.publisher.show_error_once(format!("{folder} was not checked: {panicked}"));
            Ok(false)
        });

        // With other module calls, a folder may have become a root module or ceased to be one.
        let after = unit.newest_evaluation();
        if updated != Ok(false) && before.is_some_and(|before| before.differ_in(after)) {
            for module in after.modules.iter() {
                for discovery in self.discoveries.values_mut() {
                    discovery.invalidate(&module.folder);
                }
            }
            self.pending.rescan = true;
        }
        self.pending.has_new_analysis |= updated?;
        Ok(())
    }
}
