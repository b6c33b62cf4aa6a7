//! A plan as the `.diff` file that the user reads before applying it.

use kubetf_kubernetes::{Json, Step};
use kubetf_provider::secrets::{LAST_APPLIED, Secrets, is_secret_object, is_typed_secret};
use smol_str::SmolStr;

use super::{Change, PlanAction, PlanSummary, ResourceChange, ShowOutput, diff};
use crate::redactor::{Redactor, helm, parts};

/// `plain_bodies` are the `kubectl_manifest` instances known to hold nothing sensitive.
/// Their provider marks every `yaml_body`, and repeats it with no marks at all.
pub(crate) fn render(
    plan: &ShowOutput,
    summary: &PlanSummary,
    id: &str,
    preface: &[String],
    plain_bodies: &[String],
    redactor: &Redactor,
) -> String {
    let secrets = &redactor.secrets;
    let mut lines = vec![format!("# Plan {id}: {summary}")];
    lines.extend(summary.deletions.iter().map(|deletion| format!("- {deletion}")));
    lines.extend(summary.warnings.iter().map(|warning| format!("! {warning}")));
    lines.extend(summary.invocations.iter().map(|invocation| format!("! {invocation}")));
    lines.push("#".into());
    lines.extend(
        preface
            .iter()
            .flat_map(|note| note.split('\n'))
            .map(|line| format!("# {line}").trim_end().into()),
    );

    for (action, resource) in plan.changes_by_severity() {
        lines.extend([
            String::new(),
            format!("@@ {} {} @@", action.verb(), title(resource, redactor)),
        ]);
        lines.extend(notes(resource).map(|remark| format!("# {}", secrets.redact(&remark))));
        if matches!(action, PlanAction::Replace | PlanAction::Update | PlanAction::Create) {
            lines.extend(attribute_lines(
                resource,
                action,
                plain_bodies.contains(&resource.address),
                secrets,
            ));
        }
    }
    for invocation in &plan.action_invocations {
        lines.extend([String::new(), format!("@@ invoke {} @@", invocation.title())]);
        let arguments =
            without_blanks(&with_unknowns(&invocation.config_values, &invocation.config_unknown));
        lines.extend(diff::render(
            &Json::Null,
            &arguments,
            &[&invocation.config_sensitive],
            secrets,
        ));
    }
    if plan.changed_outputs().next().is_some() {
        lines.extend([String::new(), "@@ outputs @@".into()]);
        lines.extend(
            plan.changed_outputs().flat_map(|(name, change)| output_lines(name, change, secrets)),
        );
    }
    lines.join("\n") + "\n"
}

/// The address, and the Kubernetes object where there is one.
pub(super) fn title(resource: &ResourceChange, redactor: &Redactor) -> String {
    let secrets = &redactor.secrets;
    let address = redactor.scrub_address(&resource.address);
    let Change { before, after, .. } = &resource.change;
    let attributes = if *before == Json::Null { after } else { before };
    let object =
        attributes.get("object").filter(|object| object.as_map().is_some()).unwrap_or(attributes);
    let metadata = object
        .get("metadata")
        .map_or(object, |metadata| metadata.items().first().unwrap_or(metadata));
    let text = |node: &Json, key| {
        node.get(key)?.as_str().filter(|text| !text.is_empty()).map(|it| secrets.redact(it))
    };
    let Some(name) = text(metadata, "name").filter(|_| resource.r#type.starts_with("kube")) else {
        return address;
    };
    let kind = text(object, "kind").map(|kind| kind + " ").unwrap_or_default();
    let namespace =
        text(metadata, "namespace").map(|namespace| namespace + "/").unwrap_or_default();
    format!("{address} ({})", format!("{kind}{namespace}{name}").escape_debug())
}

fn notes(resource: &ResourceChange) -> impl Iterator<Item = String> {
    let reason = resource.action_reason.as_deref().and_then(|reason| {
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
    });
    let forced = resource.change.replace_paths.items().iter().map(|path| {
        let steps = path.items().iter().map(|step| match step {
            Json::String(key) => Step::Key(key.clone()),
            index => Step::Index(index.as_int().unwrap_or_default() as usize),
        });
        format!("{} cannot change in place.", kubetf_kubernetes::FieldPath(steps.collect()))
    });
    let remarks = [
        reason.map(str::to_owned),
        resource.previous_address.as_ref().map(|address| format!("It moves here from {address}.")),
        resource
            .deposed
            .as_ref()
            .map(|_| "This is the old object of an unfinished replacement.".into()),
        (resource.change.importing != Json::Null)
            .then(|| "It exists already, and is imported.".into()),
        (resource.change.actions == ["forget"])
            .then(|| "It leaves the state, and is not destroyed.".into()),
    ];
    remarks.into_iter().flatten().chain(forced)
}

fn attribute_lines(
    resource: &ResourceChange,
    action: PlanAction,
    is_plain: bool,
    secrets: &Secrets,
) -> Vec<String> {
    let change = &resource.change;
    let (before, after) = (&change.before, &with_unknowns(&change.after, &change.after_unknown));
    let mut marks = vec![change.before_sensitive.clone(), change.after_sensitive.clone()];
    let [before, after] = match resource.r#type.as_str() {
        "kubernetes_manifest" => {
            let sides = manifest_sides(before, after, action);
            marks = manifest_marks(&marks, &sides);
            sides
        }
        "kubectl_manifest" => {
            let shown = is_plain && !is_secret_object(before) && !is_secret_object(after);
            let left_out = if shown { "yaml_body" } else { "yaml_body_parsed" };
            let is_kept = |key: &str| key != left_out && !key.ends_with("_incluster");
            [before, after].map(|side| without_blanks(&retain(side, is_kept)))
        }
        other if helm::handles(other) => {
            // It only repeats the arguments, and the values in clear.
            let sides =
                [before, after].map(|side| without_blanks(&retain(side, |key| key != "metadata")));
            let marked_sides =
                [(before, &change.before_sensitive), (after, &change.after_sensitive)];
            marks.extend(sides.iter().map(|side| helm::marks(side, marked_sides)));
            sides
        }
        other if !other.starts_with("kubernetes_") => {
            marks.extend(repeats_of_sensitive(change));
            [before, after].map(without_blanks)
        }
        other => {
            if is_typed_secret(other) {
                // The keys say what changes, and are no secret.
                marks
                    .iter_mut()
                    .for_each(|it| *it = retain(it, |key| !matches!(key, "data" | "binary_data")));
                marks.extend([before, after].map(|side| {
                    mark_leaves(&retain(side, |key| key.ends_with("data") && key != "metadata"))
                }));
            }
            [before, after].map(without_blanks)
        }
    };
    diff::render(&before, &after, &Vec::from_iter(&marks), secrets)
}

/// Marks, for each side, what repeats any part of a sensitive attribute, as the `output` of
/// `terraform_data` does.
fn repeats_of_sensitive(change: &Change) -> [Json; 2] {
    let mut sensitive = parts::marked(&change.before, &change.before_sensitive);
    sensitive.extend(parts::marked(&change.after, &change.after_sensitive));
    let mut scalars = Secrets::default();
    for scalar in sensitive.iter().flat_map(|value| parts::scalars(value)) {
        scalars.add(&scalar.text);
    }
    [&change.before, &change.after].map(|side| mark_repeats(side, &sensitive, &scalars))
}

fn mark_repeats(value: &Json, sensitive: &[&Json], scalars: &Secrets) -> Json {
    match value {
        Json::Unknown | Json::Null | Json::Bool(_) => Json::Bool(false),
        _ if sensitive.contains(&value) => Json::Bool(true),
        Json::String(text) => Json::Bool(scalars.occur_in(text)),
        Json::Int(_) | Json::Float(_) => Json::Bool(scalars.contains(&value.to_string())),
        Json::List(items) => {
            Json::List(items.iter().map(|item| mark_repeats(item, sensitive, scalars)).collect())
        }
        Json::Map(map) => {
            let members = map
                .entries()
                .iter()
                .map(|(key, it)| (key.clone(), mark_repeats(it, sensitive, scalars)));
            Json::Map(members.collect())
        }
    }
}

/// An update compares the live object with what will be sent, so that it shows the drift that it
/// undoes.
fn manifest_sides(before: &Json, after: &Json, action: PlanAction) -> [Json; 2] {
    let planned = after.get("object");
    [before, after].map(|side| {
        let written = side.get("manifest").filter(|manifest| **manifest != Json::Null);
        let body = match action {
            PlanAction::Update => effective_object(side.get("object"), planned, written),
            _ => written.map(Json::without_nulls),
        };
        let arguments = without_blanks(&retain(side, |key| !matches!(key, "manifest" | "object")));
        Json::Map(
            arguments
                .entries()
                .iter()
                .cloned()
                .chain(body.map(|body| ("manifest".into(), body)))
                .collect(),
        )
    })
}

/// The object without the schema's empty slots. Where the provider plans an unknown, it is what was
/// written.
fn effective_object(
    object: Option<&Json>,
    planned: Option<&Json>,
    written: Option<&Json>,
) -> Option<Json> {
    if planned == Some(&Json::Unknown) {
        return written.filter(|written| **written != Json::Null).map(Json::without_nulls);
    }
    let child = |step: Step| {
        let [object, planned, written] = [object, planned, written].map(|node| node?.child(&step));
        effective_object(object, planned, written)
    };
    match object? {
        Json::Null => None,
        Json::Map(map) => {
            let set = map
                .entries()
                .iter()
                .filter_map(|(key, _)| Some((key.clone(), child(Step::Key(key.clone()))?)));
            Some(Json::Map(set.collect()))
                .filter(|map| !map.entries().is_empty() || written.is_some())
        }
        Json::List(items) => Some(Json::List(
            (0..items.len()).map(|index| child(Step::Index(index)).unwrap_or_default()).collect(),
        )),
        scalar => Some(scalar.clone()),
    }
}

/// Terraform marks `manifest` only, and knows nothing of Secrets.
fn manifest_marks(given: &[Json], sides: &[Json; 2]) -> Vec<Json> {
    let bodies = || sides.iter().filter_map(|side| side.get("manifest"));
    let mut inner =
        vec![member("metadata", member("annotations", member(LAST_APPLIED, Json::Bool(true))))];
    for mark in
        given.iter().flat_map(|marks| [marks.get("manifest"), marks.get("object")]).flatten()
    {
        match mark {
            Json::Bool(true) => inner.extend(bodies().map(mark_leaves)),
            _ => inner.push(mark.clone()),
        }
    }
    if bodies().any(is_secret_object) {
        inner
            .extend(bodies().map(|body| {
                mark_leaves(&retain(body, |key| matches!(key, "data" | "stringData")))
            }));
    }
    let arguments = given.iter().map(|marks| retain(marks, |key| key != "manifest"));
    arguments.chain(inner.into_iter().map(|marks| member("manifest", marks))).collect()
}

fn output_lines(name: &str, change: &Change, secrets: &Secrets) -> Vec<String> {
    let named = |value: &Json| member(name, value.clone()).without_nulls();
    let after = with_unknowns(&change.after, &change.after_unknown);
    let marks = [&named(&change.before_sensitive), &named(&change.after_sensitive)];
    diff::render(&named(&change.before), &named(&after), &marks, secrets)
}

fn with_unknowns(value: &Json, unknown: &Json) -> Json {
    match (value, unknown) {
        (_, Json::Bool(true)) => Json::Unknown,
        (Json::Map(map), Json::Map(unknown)) => {
            let merged = unknown.entries().iter().map(|(key, unknown)| {
                (key.clone(), with_unknowns(map.get(key).unwrap_or(&Json::Null), unknown))
            });
            Json::Map(map.entries().iter().cloned().chain(merged).collect())
        }
        (Json::List(items), Json::List(unknown)) if items.len() == unknown.len() => Json::List(
            items
                .iter()
                .zip(unknown.iter())
                .map(|(item, unknown)| with_unknowns(item, unknown))
                .collect(),
        ),
        _ => value.clone(),
    }
}

/// Providers store an unset attribute as null, `""`, `[]` or `{}`, and not always as the same one.
fn without_blanks(value: &Json) -> Json {
    let is_blank = |value: &Json| match value {
        Json::Null => true,
        Json::String(text) => text.is_empty(),
        Json::List(items) => items.is_empty(),
        Json::Map(map) => map.entries().is_empty(),
        _ => false,
    };
    match value {
        Json::List(items) => Json::List(items.iter().map(without_blanks).collect()),
        Json::Map(map) => {
            let members =
                map.entries().iter().map(|(key, member)| (key.clone(), without_blanks(member)));
            Json::Map(members.filter(|(_, member)| !is_blank(member)).collect())
        }
        other => other.clone(),
    }
}

/// Marks that hide the value's scalars and show its keys.
fn mark_leaves(value: &Json) -> Json {
    match value {
        Json::List(items) => Json::List(items.iter().map(mark_leaves).collect()),
        Json::Map(map) => Json::Map(
            map.entries().iter().map(|(key, it)| (key.clone(), mark_leaves(it))).collect(),
        ),
        _ => Json::Bool(*value != Json::Null),
    }
}

fn retain(map: &Json, is_kept: impl Fn(&str) -> bool) -> Json {
    Json::Map(map.entries().iter().filter(|(key, _)| is_kept(key)).cloned().collect())
}

fn member(key: &str, value: Json) -> Json {
    Json::Map([(SmolStr::from(key), value)].into_iter().collect())
}

#[cfg(test)]
mod tests;
