//! Visits the units so that findings can cross them.
//!
//! Only a summary of each unit stays in memory. A unit whose questions the summaries answer is
//! loaded and visited again, and its last result counts.

use std::sync::Arc;

use kubetf_analysis::neighbours::{self, Neighbours, UnitSummary};
use kubetf_repository::{LiveUnit, MAX_LINK_ROUNDS};

use super::{Run, RunResults, UnitResult};

type WithSummary<T> = (T, Option<Arc<UnitSummary>>);

impl Run {
    /// Like [`Self::visit_units`], but each unit knows what the others do in its clusters.
    pub fn visit_linked_units<T: Send>(
        &self,
        visit: impl Fn(&LiveUnit, &mut Vec<String>) -> T + Sync,
    ) -> RunResults<T> {
        if self.unit_count() < 2 {
            return self.visit_units(visit);
        }
        let visit_with = |answers: &Arc<Neighbours>, unit: &mut LiveUnit, failures: &mut _| {
            unit.expect_neighbours();
            unit.set_neighbours(answers.clone());
            unit.settle(&self.repository);
            (visit(unit, failures), unit.summary(&self.repository))
        };

        let mut answers = vec![Arc::<Neighbours>::default(); self.unit_count()];
        let everyone: Vec<_> = (0..self.unit_count()).collect();
        let mut units = self.visit_some(&everyone, |position, unit, failures| {
            visit_with(&answers[position], unit, failures)
        });
        for _ in 1..MAX_LINK_ROUNDS {
            let concerned = update_answers(&units, &mut answers);
            if concerned.is_empty() {
                break;
            }
            tracing::info!(units = concerned.len(), "checking again with what other units do");
            let again = self.visit_some(&concerned, |position, unit, failures| {
                visit_with(&answers[position], unit, failures)
            });
            for (position, unit) in concerned.into_iter().zip(again) {
                units[position] = unit;
            }
        }

        let RunResults { results, failures, notes } = self.collect(units);
        RunResults {
            results: results.into_iter().map(|(result, _)| result).collect(),
            failures,
            notes,
        }
    }
}

/// Links the units' summaries. Returns the positions of the units whose answers have changed.
fn update_answers<T>(
    units: &[UnitResult<WithSummary<T>>],
    answers: &mut [Arc<Neighbours>],
) -> Vec<usize> {
    let mut positions = Vec::new();
    let mut summaries = Vec::new();
    for (position, unit) in units.iter().enumerate() {
        if let Some((_, Some(summary))) = &unit.result {
            positions.push(position);
            summaries.push(summary.as_ref());
        }
    }

    let mut concerned = Vec::new();
    for (position, new) in positions.into_iter().zip(neighbours::link(&summaries)) {
        if !new.answers_the_same_questions(&answers[position]) {
            answers[position] = Arc::new(new);
            concerned.push(position);
        }
    }
    concerned
}
