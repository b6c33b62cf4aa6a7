//! Mutates valid objects of many kinds, in all three families, and holds kubetf's verdict on each
//! against what the real plan, apply and next plan do.
//!
//! `KUBETF_DIFFERENTIAL_ROUNDS` and `KUBETF_DIFFERENTIAL_SEED` give a longer or another run. Each
//! round has its own seed, which a disagreement names.

mod mutant;
mod mutation;
mod round;

use kubetf_testkit::{ControlPlane, setting};
use serde_json::Value;

use mutant::Mutant;
use round::{Fate, Trial};

const MUTANTS_IN_A_ROUND: usize = 36;

#[test]
fn verdicts_agree_with_what_terraform_does() {
    let Some(plane) = ControlPlane::with_controllers() else { return };
    plane.apply("setup", include_str!("setup.yaml"));
    plane.kubectl(&["wait", "--for=condition=Established", "--timeout=120s", "crd", "--all"]).ok();
    let samples: Vec<Value> = serde_json::from_str(include_str!("samples.json")).unwrap();
    let first = setting("KUBETF_DIFFERENTIAL_SEED", 1);

    let mut disagreements = Vec::new();
    for seed in first..first + setting("KUBETF_DIFFERENTIAL_ROUNDS", 1) {
        let mut random = fastrand::Rng::with_seed(seed);
        let mutants = (0..MUTANTS_IN_A_ROUND)
            .map(|index| Mutant::new(seed, index, &samples, &mut random))
            .collect();
        let trials = round::run(&plane, mutants);
        let harmed = trials.iter().filter(|trial| trial.fate != Fate::Converges).count();
        assert!(
            (1..trials.len()).contains(&harmed),
            "round {seed} tells nothing: {harmed} mutants came to harm"
        );
        let found: Vec<_> =
            trials.iter().filter_map(|trial| Some(describe(trial, disagreement(trial)?))).collect();
        println!(
            "round {seed}: {} mutants, {harmed} harmful, {} disagreements\n{}",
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
    let is_named = match &trial.fate {
        Fate::Converges if alarms().next().is_some() => return Some("false alarm"),
        Fate::Converges if trial.changes_object => has("pending-change"),
        Fate::Converges => true,
        _ if alarms().next().is_none() => return Some("miss"),
        Fate::Fails(_) => has_error || has("perpetual-diff"),
        Fate::NeverConverges => {
            has("perpetual-diff") || has("immutable-field") || has("unknown-field")
        }
        Fate::LosesField => has("unknown-field"),
        // A fault in the very field that replaces it is reported first.
        Fate::LosesData => has("data-loss") || has_error,
        Fate::UndoesChange => has("drift"),
    };
    (!is_named).then_some("wrong finding")
}

fn describe(trial: &Trial, disagreement: &str) -> String {
    let findings = trial
        .findings
        .iter()
        .map(|finding| format!("    kubetf: {} {}\n", finding["code"], finding["message"]));
    format!(
        "  {disagreement}: {}\n    Terraform: {:?}\n{}",
        trial.mutant,
        trial.fate,
        findings.collect::<String>()
    )
}
