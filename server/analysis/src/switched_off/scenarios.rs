//! Chooses the scenarios of one module, from what the earlier ones have been asked.

use std::collections::{BTreeSet, VecDeque};

use kubetf_hcl::{Evaluation, Scenario};
use smol_str::SmolStr;

/// Each literal that a variable is compared with costs one more evaluation of the module.
const MAX_LITERALS: usize = 12;

/// With more switches than this, none gets a scenario in which it alone is unset.
const MAX_SINGLE_SWITCHES: usize = 24;

pub struct Scenarios {
    pending: VecDeque<Scenario>,
    has_guesses: bool,
    literals: BTreeSet<SmolStr>,
    /// This is `None` once the mixed scenarios have been made.
    switches: Option<BTreeSet<SmolStr>>,
}

impl Default for Scenarios {
    fn default() -> Scenarios {
        Scenarios {
            pending: VecDeque::from([Scenario::AllBlocks]),
            has_guesses: false,
            literals: BTreeSet::new(),
            switches: Some(BTreeSet::new()),
        }
    }
}

impl Scenarios {
    /// Call this with the evaluation of each scenario, before taking the next.
    pub fn learn_from(&mut self, evaluation: &Evaluation) {
        if !evaluation.has_switches() || evaluation.resources.is_empty() {
            return;
        }
        if !std::mem::replace(&mut self.has_guesses, true) {
            self.pending.extend([Scenario::Set, Scenario::Unset]);
        }
        for literal in BTreeSet::from_iter(evaluation.compared_literals()) {
            if self.literals.len() < MAX_LITERALS && self.literals.insert(literal.clone()) {
                self.pending.push_back(Scenario::Equal(literal.clone()));
            }
        }
        if let Some(switches) = &mut self.switches {
            switches.extend(evaluation.switches().cloned());
        }
    }
}

impl Iterator for Scenarios {
    type Item = Scenario;

    fn next(&mut self) -> Option<Scenario> {
        if self.pending.is_empty() {
            let switches = self.switches.take()?;
            let mut sets = BTreeSet::from_iter(mixed(&switches));
            if (2..=MAX_SINGLE_SWITCHES).contains(&switches.len()) {
                sets.extend(switches.into_iter().map(|switch| BTreeSet::from([switch])));
            }
            self.pending.extend(sets.into_iter().map(Scenario::Mixed));
        }
        self.pending.pop_front()
    }
}

/// Gives sets of switches such that, of any two, each is in some set without the other. Two positions
/// differ in at least one bit, so two sets for each bit are enough.
fn mixed(switches: &BTreeSet<SmolStr>) -> impl Iterator<Item = BTreeSet<SmolStr>> {
    let bits = switches.len().next_power_of_two().trailing_zeros();
    (0..bits).flat_map(|bit| [(bit, 0), (bit, 1)]).map(|(bit, value)| {
        let chosen =
            switches.iter().enumerate().filter(|(position, _)| position >> bit & 1 == value);
        chosen.map(|(_, switch)| switch.clone()).collect()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_switch_is_unset_once_while_any_other_is_set() {
        for (count, expected) in [(0, 0), (1, 0), (2, 2), (5, 6), (64, 12)] {
            let switches: BTreeSet<SmolStr> = (0..count).map(|n| n.to_string().into()).collect();
            let sets: Vec<_> = mixed(&switches).collect();
            assert_eq!(sets.len(), expected);
            for a in &switches {
                for b in switches.iter().filter(|b| *b != a) {
                    assert!(sets.iter().any(|set| set.contains(a) && !set.contains(b)));
                }
            }
        }
    }
}
