//! Renders a plan as the `.diff` file that the user reads before applying it.

use kubetf_kubernetes::{FieldPath, Json, Step};
use kubetf_provider::redactor::Redactor;
use kubetf_provider::secrets::Secrets;
use kubetf_provider::show_json::{
    self, Change, ViewOptions, single_entry, with_unknowns, without_blanks,
};

use super::action::ResourceAction;
use super::diff;
use super::show_output::{ActionInvocation, ResourceChange, ShowOutput};
use super::summary::PlanSummary;

/// `plain_bodies` are the addresses of the instances whose YAML body holds nothing sensitive.
pub(crate) fn render(
    plan: &ShowOutput,
    summary: &PlanSummary,
    id: &str,
    preface: &[String],
    plain_bodies: &[String],
    redactor: &Redactor,
) -> String {
    let secrets = &redactor.secrets;
    let mut lines = header(summary, id, preface);

    for (action, resource) in plan.changes_by_severity() {
        lines.extend(heading(&format!("{} {}", action.verb(), resource.title(redactor))));
        for note in notes(resource) {
            lines.push(format!("# {}", secrets.redact(&note)));
        }
        if matches!(
            action,
            ResourceAction::Replace | ResourceAction::Update | ResourceAction::Create
        ) {
            let options = ViewOptions {
                is_update: action == ResourceAction::Update,
                has_plain_body: plain_bodies.contains(&resource.address),
            };
            lines.extend(resource_diff(resource, options, secrets));
        }
    }

    for invocation in &plan.action_invocations {
        lines.extend(heading(&format!("invoke {}", invocation.title())));
        lines.extend(invocation_diff(invocation, secrets));
    }

    if summary.outputs > 0 {
        lines.extend(heading("outputs"));
        for (name, change) in plan.changed_outputs() {
            lines.extend(output_diff(name, change, secrets));
        }
    }
    lines.join("\n") + "\n"
}

/// The prefixes are those that an editor colours in a diff.
fn header(summary: &PlanSummary, id: &str, preface: &[String]) -> Vec<String> {
    let mut lines = vec![format!("# Plan {id}: {summary}")];
    lines.extend(summary.deletions.iter().map(|deletion| format!("- {deletion}")));
    lines.extend(summary.warnings.iter().map(|warning| format!("! {warning}")));
    lines.extend(summary.invocations.iter().map(|invocation| format!("! {invocation}")));
    lines.push("#".into());
    for line in preface.iter().flat_map(|text| text.split('\n')) {
        lines.push(format!("# {line}").trim_end().to_owned());
    }
    lines
}

fn heading(title: &str) -> [String; 2] {
    [String::new(), format!("@@ {title} @@")]
}

/// Says why Terraform takes this action.
fn notes(resource: &ResourceChange) -> Vec<String> {
    let mut notes = Vec::new();
    if let Some(reason) = resource.action_reason.as_deref().and_then(describe_action_reason) {
        notes.push(reason.to_owned());
    }
    if let Some(address) = &resource.previous_address {
        notes.push(format!("It moves here from {address}."));
    }
    if resource.deposed.is_some() {
        notes.push("This is the old object of an unfinished replacement.".into());
    }
    if resource.is_import() {
        notes.push("It exists already, and is imported.".into());
    }
    if resource.change.actions == ["forget"] {
        notes.push("It leaves the state, and is not destroyed.".into());
    }
    for steps in resource.change.replace_paths.items() {
        notes.push(format!("{} cannot change in place.", field_path(steps)));
    }
    notes
}

fn describe_action_reason(reason: &str) -> Option<&'static str> {
    Some(match reason {
        "replace_because_tainted" => "It is tainted: its last create failed part way.",
        "replace_by_request" => "Its replacement was asked for.",
        "replace_by_triggers" => "Its `replace_triggered_by` fired.",
        "delete_because_no_resource_config" => "Its block is not in the configuration.",
        "delete_because_no_module" => "Its module instance is not in the configuration.",
        "delete_because_wrong_repetition" => "Its block gained or lost `count` or `for_each`.",
        "delete_because_count_index" => "Its index is past `count`.",
        "delete_because_each_key" => "Its key is not in `for_each`.",
        "delete_because_no_move_target" => {
            "It is moved to an address that is not in the configuration."
        }
        _ => return None,
    })
}

fn field_path(steps: &Json) -> FieldPath {
    let steps = steps.items().iter().map(|step| match step {
        Json::String(key) => Step::Key(key.clone()),
        index => Step::Index(index.as_int().unwrap_or_default() as usize),
    });
    FieldPath(steps.collect())
}

fn resource_diff(
    resource: &ResourceChange,
    options: ViewOptions,
    secrets: &Secrets,
) -> Vec<String> {
    let view = show_json::view(&resource.r#type, &resource.change, options);
    let marks: Vec<_> = view.marks.iter().collect();
    diff::render(&view.before, &view.after, &marks, secrets)
}

fn invocation_diff(invocation: &ActionInvocation, secrets: &Secrets) -> Vec<String> {
    let arguments = with_unknowns(&invocation.config_values, &invocation.config_unknown);
    diff::render(&Json::Null, &without_blanks(&arguments), &[&invocation.config_sensitive], secrets)
}

fn output_diff(name: &str, change: &Change, secrets: &Secrets) -> Vec<String> {
    let after = with_unknowns(&change.after, &change.after_unknown);
    let [before, after, before_marks, after_marks] =
        [&change.before, &after, &change.before_sensitive, &change.after_sensitive]
            .map(|value| single_entry(name, value.clone()).without_nulls());
    diff::render(&before, &after, &[&before_marks, &after_marks], secrets)
}

#[cfg(test)]
mod tests;
