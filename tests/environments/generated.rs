//! Takes every fix that staging is offered in a generated repository, and plans every other
//! environment.
//!
//! `KUBETF_ENVIRONMENTS_ROUNDS` and `KUBETF_ENVIRONMENTS_SEED` set the number of rounds and the
//! first seed. Each round has its own seed, which is printed with its failures.

use std::collections::BTreeSet;

use fastrand::Rng;
use kubetf_testkit::env_number;

use crate::generator::RepositorySpec;
use crate::repository::{Action, Layout, Repository, destroyed};

#[test]
fn no_fix_changes_another_environment_unannounced_or_destroys_anything_there() {
    let first = env_number("KUBETF_ENVIRONMENTS_SEED", 1);
    let mut taken = 0;
    let mut failed_seeds = Vec::new();
    for seed in first..first + env_number("KUBETF_ENVIRONMENTS_ROUNDS", 4) {
        let mut random = Rng::with_seed(seed);
        let layout =
            [Layout::Folders, Layout::VariableFiles, Layout::Configured, Layout::Workspaces]
                [seed as usize % 4];
        let spec = RepositorySpec::random(&mut random);
        let Some(repository) = spec.build(layout) else { return };
        let event = spec.change_staging(&repository, &mut random);
        let others = &spec.environments[1..];
        let plans: Vec<_> = others.iter().map(|other| repository.plan(other).unwrap()).collect();

        let actions = repository.actions("staging");
        println!("round {seed}: {layout:?}, {event}, {:?}", spec.resources);
        let mut found = Vec::from_iter(difference_from_the_report(&repository, &actions));
        for action in &actions {
            println!("  took {}", action.title);
            let earlier = repository.save(&action.texts);
            let mut harms = Vec::new();
            for (other, plan) in others.iter().zip(&plans) {
                harms.extend(harm_to_environment(&repository, other, plan, action));
            }
            harms.extend(harm_from_imports(&repository, action));
            for harm in harms {
                let texts: String = action.texts.values().cloned().collect();
                found.push(format!("{}: {harm}\n{texts}", action.title));
            }
            repository.save(&earlier);
        }
        for failure in found {
            println!("  FAILURE {failure}");
            failed_seeds.push(seed);
        }
        taken += actions.len();
    }
    assert!(taken > 0, "no fix was offered");
    assert_eq!(failed_seeds, [0; 0], "these rounds have failures: see the output");
}

fn harm_to_environment(
    repository: &Repository,
    environment: &str,
    before: &str,
    action: &Action,
) -> Option<String> {
    let after = match repository.plan(environment) {
        Ok(plan) => plan,
        Err(error) => return Some(format!("the plan of {environment} fails: {error}")),
    };
    let announced = action.title.split_once("(also changes").map_or("", |(_, names)| names);
    if destroyed(&after).iter().any(|address| !destroyed(before).contains(address)) {
        Some(format!("{environment} destroys something: {after}"))
    } else if after != before && !announced.contains(environment) {
        Some(format!("{environment} changes unannounced: {after}"))
    } else {
        None
    }
}

/// An import must work in staging, and must not import another environment's object into a
/// workspace that is created later.
fn harm_from_imports(repository: &Repository, action: &Action) -> Option<String> {
    if !action.texts.values().any(|text| text.contains("import {")) {
        return None;
    }
    if let Err(error) = repository.plan("staging") {
        return Some(format!("staging's own plan fails: {error}"));
    }
    if repository.layout == Layout::Folders {
        return None;
    }
    let file = repository.project.path("shop/env/preview.tfvars");
    if repository.layout != Layout::Workspaces {
        std::fs::write(&file, "env = \"preview\"\n").unwrap();
    }
    let plan = repository.plan("preview");
    _ = std::fs::remove_file(file);
    _ = std::fs::remove_dir_all(repository.project.path("shop/terraform.tfstate.d/preview"));
    match plan {
        Ok(plan) if plan.contains("import") => {
            Some(format!("a new workspace imports something: {plan}"))
        }
        Ok(_) => None,
        Err(error) => Some(format!("a new workspace cannot be planned: {error}")),
    }
}

/// The report must list the quick fixes that the editor offers, and no others.
fn difference_from_the_report(repository: &Repository, actions: &[Action]) -> Option<String> {
    let report = repository.check("staging", &[]).stdout;
    let titles = report.lines().filter_map(|line| line.split_once("= fix: "));
    let listed: BTreeSet<_> = titles.map(|(_, title)| title.trim_end_matches(" (--fix)")).collect();
    let offered: BTreeSet<_> = actions
        .iter()
        .filter(|action| action.is_quick_fix)
        .map(|action| action.title.as_str())
        .collect();
    if listed == offered {
        return None;
    }
    Some(format!("the report lists {listed:?}, and the editor offers {offered:?}"))
}
