//! Mutates valid objects of many kinds, in all three families, and compares kubetf's findings for
//! each with what the real plan, apply and next plan do.
//!
//! `KUBETF_DIFFERENTIAL_ROUNDS` and `KUBETF_DIFFERENTIAL_SEED` set the number of rounds and the
//! first seed. Each round has its own seed, which is printed with its disagreements.

mod mutant;
mod mutation;
mod removals;
mod round;

use kubetf_testkit::{ControlPlane, env_number};
use serde_json::Value;

use mutant::{Mutant, Stage};
use round::{Outcome, Trial};

const MUTANTS_PER_ROUND: usize = 36;

#[test]
fn findings_agree_with_what_terraform_does() {
    let Some(plane) = set_up() else { return };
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

fn set_up() -> Option<ControlPlane> {
    let plane = ControlPlane::with_controllers()?;
    plane.apply("setup", include_str!("setup.yaml"));
    plane.kubectl(&["wait", "--for=condition=Established", "--timeout=120s", "crd", "--all"]).ok();
    Some(plane)
}

fn disagreement(trial: &Trial) -> Option<&'static str> {
    let has_code = |code: &str| trial.findings.iter().any(|finding| finding["code"] == code);
    let has_error = trial.findings.iter().any(|finding| finding["severity"] == "error");
    let is_reported = trial.findings.iter().any(|finding| finding["severity"] != "info");
    let is_pending = has_code("pending-change") || has_code("pending-replace");

    let has_right_finding = match &trial.outcome {
        // Whether an edit with no plan has left a value behind is known only for a removal.
        Outcome::Converges if !trial.is_planned && trial.mutant.stage == Stage::Edit => trial
            .findings
            .iter()
            .all(|finding| finding["severity"] == "info" || finding["code"] == "never-applied"),
        Outcome::Converges if is_reported => return Some("false alarm"),
        Outcome::Converges if trial.changes_object => is_pending,
        Outcome::Converges => true,
        _ if !is_reported => return Some("miss"),
        Outcome::Fails(_) => has_error || has_code("perpetual-diff"),
        // A value that the server would refuse in a new object is an error, even if it is not sent.
        Outcome::NeverConverges if trial.mutant.stage == Stage::Removal && has_error => true,
        Outcome::NeverConverges => {
            has_code("perpetual-diff") || has_code("immutable-field") || has_code("unknown-field")
        }
        Outcome::NeverApplied => has_code("never-applied") && !is_pending,
        Outcome::LosesField => has_code("unknown-field"),
        // An error in the field that forces the replacement takes precedence over `data-loss`.
        Outcome::LosesData => has_code("data-loss") || has_error,
        Outcome::UndoesChange => has_code("drift"),
    };
    if has_right_finding { None } else { Some("wrong finding") }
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
