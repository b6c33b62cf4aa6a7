//! The commands that are offered as code actions.

use kubetf_analysis::Action;
use kubetf_hcl::Address;
use kubetf_jobs::{Jobs, NextAction};
use kubetf_repository::{LiveUnit, UnitId};
use serde_json::json;
use tower_lsp::lsp_types::Command;

use crate::command_names::{self as names, command};
use crate::uri::unit_uri;

/// Lists what can be done for the unit as a whole.
///
/// These are offered on the first line of each Kubernetes resource. Once there is a job to cancel
/// or to follow up, the commands for jobs are offered on every line.
pub(super) fn for_unit(unit: &LiveUnit, jobs: &Jobs, is_on_resource_header: bool) -> Vec<Command> {
    let mut commands = if is_on_resource_header { without_jobs(unit) } else { Vec::new() };

    let next_actions = jobs.next_actions(unit.id());
    if is_on_resource_header || next_actions != [NextAction::Plan] {
        commands.extend(next_actions.into_iter().map(|action| for_job(action, unit.id())));
    }
    commands
}

/// Returns the command that carries out a fix's action, or `None` for an action that edits.
pub(super) fn for_action(
    title: &str,
    action: &Action,
    unit: &UnitId,
    address: Option<&Address>,
) -> Option<Command> {
    let uri = unit_uri(unit);
    let (name, argument) = match action {
        Action::Plan => (names::PLAN, json!({ "uri": uri })),
        Action::PlanReplacement => {
            (names::PLAN, json!({ "uri": uri, "replace": address?.to_string() }))
        }
        Action::RepairState => {
            (names::REPAIR_STATE, json!({ "uri": uri, "address": address?.to_string() }))
        }
        Action::SelectContext(name) => {
            (names::SELECT_CONTEXT, json!({ "uri": uri, "context": name }))
        }
        Action::SelectEnvironment(name) => {
            (names::SELECT_ENVIRONMENT, json!({ "uri": uri, "environment": name }))
        }
        Action::Trust => (names::TRUST, json!({ "uri": uri })),
        _ => return None,
    };
    Some(command(title, name, argument))
}

fn without_jobs(unit: &LiveUnit) -> Vec<Command> {
    let uri = unit_uri(unit.id());
    let mut commands =
        vec![command("Compare with the cluster", names::DIFF, json!({ "uri": uri }))];

    for name in unit.environments() {
        if unit.spec().environment.as_ref() != Some(&name) {
            let title = format!("Use the environment {name}");
            commands.extend(for_action(&title, &Action::SelectEnvironment(name), unit.id(), None));
        }
    }
    if !unit.spec().is_trusted() {
        let title = "Trust this folder, so that kubetf may run its code";
        commands.extend(for_action(title, &Action::Trust, unit.id(), None));
    }
    commands
}

fn for_job(action: NextAction, unit: &UnitId) -> Command {
    let here = json!({ "uri": unit_uri(unit) });
    match action {
        NextAction::Cancel(kind) => {
            command(format!("Cancel the running {}", kind.name()), names::CANCEL, here)
        }
        NextAction::Init => command("Initialise this root (init)", names::INIT, here),
        NextAction::Plan => command("Plan", names::PLAN, here),
        NextAction::Apply { plan_id, title } => {
            command(title, names::APPLY, json!({ "plan": plan_id }))
        }
    }
}
