//! Takes many mutants through one root module: kubetf's check, then the real plan, apply and next
//! plan.

use std::collections::BTreeMap;

use kubetf_testkit::{ControlPlane, Project};
use serde_json::{Value, json};

use crate::mutant::{Mutant, Stage};
use crate::mutation::Mutation;

/// A crash of the provider names no resource, so every mutant of the round fails with this.
pub const CRASH: &str = "the provider has crashed";

pub struct Trial {
    pub mutant: Mutant,
    pub findings: Vec<Value>,
    /// Whether the mutation is an edit whose apply changed the live object.
    pub changes_object: bool,
    pub is_planned: bool,
    pub outcome: Outcome,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Outcome {
    Converges,
    Fails(String),
    NeverConverges,
    /// The cluster keeps a value that has been taken away.
    NeverApplied,
    LosesField,
    LosesData,
    UndoesChange,
}

/// The planned actions and the errors of one Terraform run, keyed by the mutant's name.
#[derive(Default)]
struct TerraformRun {
    actions: BTreeMap<String, String>,
    errors: BTreeMap<String, String>,
    has_crashed: bool,
}

pub fn run(plane: &ControlPlane, mut mutants: Vec<Mutant>) -> Vec<Trial> {
    let project = Project::on(plane);
    // With one mutant of each provider in the files, `init` installs both.
    for mutant in &mutants {
        project.write(mutant.file(), mutant.valid_configuration());
    }
    project.terraform(&["init"]).ok();
    for mutant in &mutants {
        write_initial_configuration(&project, mutant);
    }
    let first = terraform(&project, &["apply", "-auto-approve"]);
    assert_eq!(first.errors, BTreeMap::new(), "the samples are valid");

    for mutant in &mutants {
        wait_for_controller(plane, mutant);
    }

    let mut before_edit = BTreeMap::new();
    for mutant in &mut mutants {
        match mutant.stage {
            Stage::Create | Stage::Removal => {}
            Stage::Edit => {
                before_edit.insert(mutant.name.clone(), live_content(plane, mutant));
            }
            Stage::Drift => change_live_object(plane, mutant),
        }
        project.write(mutant.file(), mutant.mutated_configuration());
    }
    let found = project.check(&["--fail-on=never", "--require-cluster"]).findings();

    let mut errors = BTreeMap::new();
    let planned =
        plan_without_failing_mutants(&project, &mutants, &mut errors, &["plan", "-out=saved"]);
    let applied = terraform(&project, &["apply", "saved"]);
    errors.extend(applied.errors);
    if applied.has_crashed {
        errors.extend(mutants.iter().map(|mutant| (mutant.name.clone(), CRASH.to_owned())));
    }
    let next = plan_without_failing_mutants(&project, &mutants, &mut errors, &["plan"]);

    let mut trials = Vec::new();
    for mutant in mutants {
        let action = planned.actions.get(&mutant.name).map(String::as_str);
        let outcome = match errors.remove(&mutant.name) {
            _ if action == Some("replace") && mutant.holds_data() => Outcome::LosesData,
            Some(error) => Outcome::Fails(error),
            None if mutant.leaves_a_value_behind(action.is_some()) => Outcome::NeverApplied,
            None if next.actions.contains_key(&mutant.name) => Outcome::NeverConverges,
            None if mutant.stage == Stage::Drift && action.is_some() => Outcome::UndoesChange,
            None if has_lost_key(plane, &mutant) => Outcome::LosesField,
            None => Outcome::Converges,
        };
        let findings = found.iter().filter(|finding| finding["file"] == mutant.file());
        let changes_object = outcome == Outcome::Converges
            && action.is_some()
            && match before_edit.get(&mutant.name) {
                Some(before) => *before != live_content(plane, &mutant),
                None => mutant.stage == Stage::Removal,
            };
        trials.push(Trial {
            findings: findings.cloned().collect(),
            changes_object,
            is_planned: action.is_some(),
            outcome,
            mutant,
        });
    }
    trials
}

/// An autoscaler's controller first writes some 15 seconds after it is created, and in another
/// version of the API. That changes what a server-side apply removes, so the write must not happen
/// between the check and the apply.
fn wait_for_controller(plane: &ControlPlane, mutant: &Mutant) {
    if mutant.kind() == "HorizontalPodAutoscaler" && mutant.stage != Stage::Create {
        let [namespace, _] = mutant.kubectl_arguments();
        let object = format!("hpa.v2.autoscaling/{}", mutant.name);
        let condition = "--for=condition=AbleToScale=False";
        plane.kubectl(&["wait", &namespace, &object, condition, "--timeout=180s"]).ok();
    }
}

/// Writes the configuration for the first apply, which leaves out mutants of [`Stage::Create`].
fn write_initial_configuration(project: &Project, mutant: &Mutant) {
    project.write(
        mutant.file(),
        if mutant.stage == Stage::Create { "{}".to_owned() } else { mutant.valid_configuration() },
    );
}

/// One error fails the whole plan, so mutants that cause an error are removed until the plan
/// passes.
fn plan_without_failing_mutants(
    project: &Project,
    mutants: &[Mutant],
    errors: &mut BTreeMap<String, String>,
    command: &[&str],
) -> TerraformRun {
    loop {
        for mutant in mutants.iter().filter(|mutant| errors.contains_key(&mutant.name)) {
            project.write(mutant.file(), "{}");
            remove_from_state(project, mutant);
        }
        let report = terraform(project, command);
        if report.errors.is_empty() {
            return report;
        }
        assert!(
            report.errors.keys().any(|name| !errors.contains_key(name)),
            "{:#?}",
            report.errors
        );
        errors.extend(report.errors);
    }
}

fn remove_from_state(project: &Project, mutant: &Mutant) {
    let mut state: Value = serde_json::from_str(&project.read("terraform.tfstate")).unwrap();
    let resources = state["resources"].as_array_mut().unwrap();
    if let Some(index) = resources.iter().position(|resource| resource["name"] == mutant.name) {
        resources.remove(index);
        project.write("terraform.tfstate", state.to_string());
    }
}

fn terraform(project: &Project, command: &[&str]) -> TerraformRun {
    let output =
        project.terraform(&[&command[..1], &["-json", "-parallelism=20"], &command[1..]].concat());
    let has_crashed = output.stderr.contains("plugin crashed!");
    let mut report = TerraformRun { has_crashed, ..TerraformRun::default() };
    for event in output.stdout.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok()) {
        let change = &event["change"];
        let diagnostic = &event["diagnostic"];
        if event["type"] == "planned_change" {
            report
                .actions
                .insert(text(&change["resource"]["resource_name"]), text(&change["action"]));
        } else if diagnostic["severity"] == "error" && !has_crashed {
            let error =
                format!("{}: {}", text(&diagnostic["summary"]), text(&diagnostic["detail"]));
            let mutant_name = mutant_name(diagnostic)
                .unwrap_or_else(|| panic!("no mutant is named in {error}\n{}", output.stderr));
            report.errors.entry(mutant_name).or_insert(error);
        }
    }
    report
}

/// Finds the mutant that caused an error. Some errors name it only in their text.
fn mutant_name(diagnostic: &Value) -> Option<String> {
    let all = format!(
        "{} {} {}",
        diagnostic["range"]["filename"], diagnostic["address"], diagnostic["detail"]
    );
    all.split(|c: char| !c.is_ascii_alphanumeric())
        .find(|word| is_mutant_name(word))
        .map(str::to_owned)
}

/// A mutant is named `rSEEDmINDEX`.
fn is_mutant_name(word: &str) -> bool {
    let numbers = word.strip_prefix('r').and_then(|rest| rest.split_once('m'));
    numbers.is_some_and(|(seed, index)| seed.parse::<u64>().is_ok() && index.parse::<u64>().is_ok())
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn live_object(plane: &ControlPlane, mutant: &Mutant) -> Value {
    let [namespace, object] = mutant.kubectl_arguments();
    plane.kubectl(&["get", &namespace, &object, "--output=json"]).json()
}

/// The live object without its identity and without the fields that controllers write.
fn live_content(plane: &ControlPlane, mutant: &Mutant) -> Value {
    let mut live = live_object(plane, mutant);
    live["metadata"] = json!({ "labels": live["metadata"]["labels"] });
    live.as_object_mut()
        .unwrap()
        .retain(|key, _| !matches!(key.as_str(), "apiVersion" | "kind" | "status"));
    live
}

/// Tries up to four random patches, and records the first that the server accepts.
fn change_live_object(plane: &ControlPlane, mutant: &mut Mutant) {
    let live = live_content(plane, mutant);
    let [namespace, object] = mutant.kubectl_arguments();
    for _ in 0..4 {
        let mutation = Mutation::choose(&live, false, &mut mutant.random);
        let patch = format!("--patch={}", mutation.as_patch());
        let arguments =
            ["patch", &namespace, &object, "--type=json", "--field-manager=operator", &patch];
        if plane.kubectl(&arguments).stdout.trim_end().ends_with("patched") {
            mutant.mutation = Some(mutation);
            return;
        }
    }
}

fn has_lost_key(plane: &ControlPlane, mutant: &Mutant) -> bool {
    let is_sent_as_written = !mutant.is_typed() && mutant.stage != Stage::Drift;
    if !is_sent_as_written {
        return false;
    }
    let key = mutant.mutation.as_ref().and_then(Mutation::new_key);
    key.is_some_and(|key| live_object(plane, mutant).pointer(&key).is_none())
}
