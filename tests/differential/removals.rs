//! Deletes each block and empties each string of each typed resource, after an apply.
//!
//! A few of these mutants run by default. `KUBETF_DIFFERENTIAL_REMOVALS` is a regular expression that
//! chooses others by their description, so `.` runs all of them.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use kubetf_testkit::ControlPlane;
use regex::Regex;
use serde_json::Value;

use crate::mutant::Mutant;
use crate::round::{self, Outcome, Trial};
use crate::{describe, disagreement, set_up};

const MUTANTS_BY_DEFAULT: usize = 24;
const MUTANTS_PER_ROUND: usize = 70;

/// One provider process sends only five requests a second.
const CONCURRENT_ROUNDS: usize = 3;

/// Each of these gets a round of its own, which is quicker than to find it by its crash.
const MAY_CRASH: [&str; 2] = ["image_pull_secrets/0/name", "on_exit_codes/container_name"];

#[test]
fn findings_agree_with_what_a_removal_does() {
    let Some(plane) = set_up() else { return };
    let (alone, together): (Vec<_>, Vec<_>) = chosen_mutants()
        .into_iter()
        .partition(|mutant| MAY_CRASH.iter().any(|path| mutant.to_string().contains(path)));
    let rounds = alone.chunks(1).chain(together.chunks(MUTANTS_PER_ROUND));
    let pending = Mutex::new(rounds.map(Vec::from).collect());
    let trials = Mutex::new(Vec::new());
    std::thread::scope(|scope| {
        for _ in 0..CONCURRENT_ROUNDS {
            scope.spawn(|| run_rounds(&plane, &pending, &trials));
        }
    });

    let trials = trials.into_inner().unwrap();
    let mut counts = BTreeMap::<_, usize>::new();
    for trial in &trials {
        let outcome = format!("{:?}", trial.outcome);
        *counts.entry(outcome.split('(').next().unwrap().to_owned()).or_default() += 1;
    }
    let disagreements = trials.iter().filter_map(disagreement).count();
    println!("{} mutants, {counts:?}, {disagreements} disagreements", trials.len());
    assert!(!trials.is_empty(), "no mutant was chosen");
    assert_eq!(disagreements, 0, "kubetf and Terraform disagree: see the output");
}

fn chosen_mutants() -> Vec<Mutant> {
    let file: Value = serde_saphyr::from_str(include_str!("removal_samples.yaml")).unwrap();
    let mut mutants: Vec<_> =
        file["samples"].as_array().unwrap().iter().flat_map(Mutant::removals).collect();
    // A round of many kinds is quicker, since each API group has a rate limit of its own.
    fastrand::Rng::with_seed(1).shuffle(&mut mutants);
    match std::env::var("KUBETF_DIFFERENTIAL_REMOVALS") {
        Ok(pattern) => {
            let pattern = Regex::new(&pattern).unwrap();
            mutants.retain(|mutant| pattern.is_match(&mutant.to_string()));
        }
        Err(_) => mutants.truncate(MUTANTS_BY_DEFAULT),
    }
    mutants
}

fn run_rounds(plane: &ControlPlane, pending: &Mutex<Vec<Vec<Mutant>>>, done: &Mutex<Vec<Trial>>) {
    static ROUNDS: AtomicU64 = AtomicU64::new(0);
    let next = || pending.lock().unwrap().pop();
    while let Some(mut mutants) = next() {
        let round = ROUNDS.fetch_add(1, Ordering::Relaxed);
        for (index, mutant) in mutants.iter_mut().enumerate() {
            mutant.name = format!("r{round}m{index}");
        }
        let (crashed, mut trials): (Vec<_>, Vec<_>) =
            round::run(plane, mutants).into_iter().partition(has_crashed);

        // Smaller rounds show which of them makes the provider crash.
        if crashed.len() > 1 {
            let mutants: Vec<_> = crashed.into_iter().map(|trial| trial.mutant).collect();
            let parts = mutants.chunks(mutants.len().div_ceil(4));
            pending.lock().unwrap().extend(parts.map(Vec::from));
        } else {
            trials.extend(crashed);
        }
        for trial in &trials {
            print!("{}", disagreement(trial).map(|how| describe(trial, how)).unwrap_or_default());
        }
        println!("round {round}: {} mutants", trials.len());
        done.lock().unwrap().extend(trials);
    }
}

fn has_crashed(trial: &Trial) -> bool {
    trial.outcome == Outcome::Fails(round::CRASH.into())
}
