//! The commands that are offered as code actions.

use kubetf_analysis::Command as FixCommand;
use kubetf_hcl::Address;
use kubetf_jobs::{Jobs, NextAction};
use kubetf_repository::{LiveUnit, UnitId};
use serde_json::json;
use tower_lsp::lsp_types::{Command, Url};

use crate::command_names::{self as names, command};
use crate::session::{NamedUnit, Session};
use crate::uri::unit_uri;

/// Lists what can be done for the unit as a whole.
///
/// These are offered on a header: the first line of a Kubernetes resource or of a Terragrunt unit.
/// Once there is a job to cancel or to follow up, the commands for jobs are offered on every line.
pub(super) fn for_unit(unit: &LiveUnit, jobs: &Jobs, is_on_header: bool) -> Vec<Command> {
    let mut commands = if is_on_header { without_jobs(unit) } else { Vec::new() };

    let next_actions = jobs.next_actions(unit);
    if is_on_header || next_actions != [NextAction::Plan] {
        commands.extend(next_actions.into_iter().map(|action| for_job(action, unit)));
    }
    commands
}

/// Lists a command for each other unit that shares the document.
pub(super) fn for_other_units(session: &Session, document: &Url, shown: &UnitId) -> Vec<Command> {
    let (units, _) = session.unit_choices(Some(document));
    let others = units.into_iter().filter(|unit| unit.id != *shown);
    others
        .map(|NamedUnit { name, .. }| {
            let argument = json!({ "uri": document, "unit": name });
            command(format!("Use the unit {name}"), names::SELECT_UNIT, argument)
        })
        .collect()
}

/// Returns the LSP command for a fix's command, or `None` if that needs an address and has none.
pub(super) fn for_fix(
    title: &str,
    fix_command: &FixCommand,
    unit: &UnitId,
    address: Option<&Address>,
) -> Option<Command> {
    let uri = unit_uri(unit);
    let (name, argument) = match fix_command {
        FixCommand::Plan => (names::PLAN, json!({ "uri": uri })),
        FixCommand::PlanReplacement => {
            (names::PLAN, json!({ "uri": uri, "replace": address?.to_string() }))
        }
        FixCommand::RepairState => {
            (names::REPAIR_STATE, json!({ "uri": uri, "address": address?.to_string() }))
        }
        FixCommand::SelectContext(name) => {
            (names::SELECT_CONTEXT, json!({ "uri": uri, "context": name }))
        }
        FixCommand::Trust => (names::TRUST, json!({ "uri": uri })),
    };
    Some(command(title, name, argument))
}

fn without_jobs(unit: &LiveUnit) -> Vec<Command> {
    let uri = unit_uri(unit.id());
    let title = format!("Compare with the cluster, for {}", unit.spec().title());
    let mut commands = vec![command(title, names::DIFF, json!({ "uri": uri }))];

    for name in unit.environments() {
        if unit.spec().environment.as_ref() != Some(&name) {
            let title = format!("Use the environment {name} for {}", unit.spec().name());
            let argument = json!({ "uri": uri, "environment": name });
            commands.push(command(title, names::SELECT_ENVIRONMENT, argument));
        }
    }
    if !unit.spec().is_trusted() {
        let title = "Trust this folder, so that kubetf may run its code";
        commands.push(command(title, names::TRUST, json!({ "uri": uri })));
    }
    let lacks_charts = unit.spec().is_trusted() && unit.has_missing_charts();
    let missing = match (lacks_charts, unit.has_missing_schemas()) {
        (true, true) => "charts and schemas",
        (true, false) => "charts",
        (false, true) => "schemas",
        (false, false) => return commands,
    };
    let title = format!("Download the missing {missing}");
    commands.push(command(title, names::FETCH, json!({ "uri": uri })));
    commands
}

fn for_job(action: NextAction, unit: &LiveUnit) -> Command {
    let here = json!({ "uri": unit_uri(unit.id()) });
    let unit = unit.spec().title();
    match action {
        NextAction::Cancel(kind) => {
            command(format!("Cancel the running {} of {unit}", kind.name()), names::CANCEL, here)
        }
        NextAction::Init => command(format!("Initialise {unit} (init)"), names::INIT, here),
        NextAction::Plan => command(format!("Plan {unit}"), names::PLAN, here),
        NextAction::Apply { plan_id, title } => {
            command(title, names::APPLY, json!({ "plan": plan_id }))
        }
    }
}
