//! Mutates valid objects of many kinds, in all three families, and holds kubetf's verdict on each
//! against what the real plan, apply and next plan do.
//!
//! `KUBETF_DIFFERENTIAL_ROUNDS` and `KUBETF_DIFFERENTIAL_SEED` give a longer or another run. Each
//! round has its own seed, which a disagreement names.

mod mutant;
mod mutation;
mod round;

use kubetf_testkit::{ControlPlane, env_number};
use serde_json::Value;

use mutant::Mutant;
use round::{Outcome, Trial};

const MUTANTS_PER_ROUND: usize = 36;

#[test]
fn findings_agree_with_what_terraform_does() {
    let Some(plane) = ControlPlane::with_controllers() else { return };
    plane.apply("setup", include_str!("setup.yaml"));
    plane.kubectl(&["wait", "--for=condition=Established", "--timeout=120s", "crd", "--all"]).ok();
    let samples: Vec<Value> = serde_json::from_str(include_str!("samples.json")).unwrap();
    let first = env_number("KUBETF_DIFFERENTIAL_SEED", 1);

    let mut disagreements = Vec::new();
    for seed in first..first + env_number("KUBETF_DIFFERENTIAL_ROUNDS", 1) {
        let mut random = fastrand::Rng::with_seed(seed);
        let mutants = (0..MUTANTS_PER_ROUND)
            .map(|index| Mutant::new(seed, index, &samples, &mut random))
            .collect();
        let trials = round::run(&plane, mutants);
        let harmful = trials.iter().filter(|trial| trial.outcome != Outcome::Converges).count();
        assert!(
            (1..trials.len()).contains(&harmful),
            "round {seed} tells nothing: {harmful} mutants came to harm"
        );
        let found: Vec<_> =
            trials.iter().filter_map(|trial| Some(describe(trial, disagreement(trial)?))).collect();
        println!(
            "round {seed}: {} mutants, {harmful} harmful, {} disagreements\n{}",
            trials.len(),
            found.len(),
            found.concat()
        );
        disagreements.extend(found);
    }
    assert_eq!(disagreements.len(), 0, "kubetf and Terraform disagree: see the output");
}

fn disagreement(trial: &Trial) -> Option<&'static str> {
    let alarms = || trial.findings.iter().filter(|finding| finding["severity"] != "info");
    let has = |code: &str| trial.findings.iter().any(|finding| finding["code"] == code);
    let has_error = alarms().any(|finding| finding["severity"] == "error");
    let has_right_finding = match &trial.outcome {
        Outcome::Converges if alarms().next().is_some() => return Some("false alarm"),
        Outcome::Converges if trial.changes_object => has("pending-change"),
        Outcome::Converges => true,
        _ if alarms().next().is_none() => return Some("miss"),
        Outcome::Fails(_) => has_error || has("perpetual-diff"),
        Outcome::NeverConverges => {
            has("perpetual-diff") || has("immutable-field") || has("unknown-field")
        }
        Outcome::LosesField => has("unknown-field"),
        // A fault in the very field that replaces it is reported first.
        Outcome::LosesData => has("data-loss") || has_error,
        Outcome::UndoesChange => has("drift"),
    };
    (!has_right_finding).then_some("wrong finding")
}

fn describe(trial: &Trial, disagreement: &str) -> String {
    let findings = trial
        .findings
        .iter()
        .map(|finding| format!("    kubetf: {} {}\n", finding["code"], finding["message"]));
    format!(
        "  {disagreement}: {}\n    Terraform: {:?}\n{}",
        trial.mutant,
        trial.outcome,
        findings.collect::<String>()
    )
}
