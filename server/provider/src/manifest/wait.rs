//! `wait` and `wait_for`: the waits that can never be met, and those that a live object does not
//! meet now.

mod path;

use kubetf_conversion::{entries, is_closed_object, to_field_path};
use kubetf_finding::{Finding, ProposedFix};
use kubetf_hcl::{Entry, Instance, Span, Value};
use kubetf_kubernetes::{ApiResource, FieldPath, Json, Schema, SchemaType, nearest};
use regex::Regex;

use self::path::nearest_valid_path;
use super::shape::Shape;
use super::traversal;
use crate::arguments::{self, did_you_mean};
use crate::desired::DesiredObject;
use crate::waits::{TIMES_OUT, check_condition, wait_finding};

/// `wait_for` wins over `wait`. Mirrors `ApplyResourceChange` in the provider's
/// `manifest/provider/apply.go`.
fn effective_wait(instance: &Instance) -> Option<&Value> {
    arguments::non_null(&instance.body, "wait_for")
        .or_else(|| arguments::blocks(&instance.body, "wait").first())
}

fn fields(wait: &Value) -> &[Entry] {
    wait.get("fields").map_or(&[], entries)
}

/// Returns the fields that apply waits for, or `None` if some of them are unknown.
pub(crate) fn awaited_fields(instance: &Instance) -> Option<Vec<FieldPath>> {
    let Some(wait) = effective_wait(instance) else { return Some(Vec::new()) };
    if arguments::non_null(wait, "fields").is_some_and(|fields| !is_closed_object(fields)) {
        return None;
    }
    let traversals = fields(wait).iter().filter_map(|field| traversal::parse(&field.key));
    Some(traversals.map(|steps| to_field_path(&steps)).collect())
}

pub(crate) fn awaits_rollout(instance: &Instance) -> bool {
    effective_wait(instance).is_some_and(|wait| arguments::flag(wait, "rollout") == Some(true))
}

pub(super) fn check(desired: &DesiredObject, kind: Option<&ApiResource>) -> Vec<Finding> {
    let Some(wait) = effective_wait(&desired.instance) else { return Vec::new() };
    if let Some(finding) = check_single_waiter(wait) {
        return vec![finding];
    }

    let mut findings = Vec::new();
    for field in fields(wait) {
        findings.extend(check_field(field, kind));
    }
    findings.extend(check_rollout(desired, wait));
    for condition in arguments::blocks(wait, "condition") {
        findings.extend(check_condition(condition, kind));
    }
    findings
}

/// Mirrors `ValidateResourceTypeConfig` in the provider's `manifest/provider/validate.go`.
fn check_single_waiter(wait: &Value) -> Option<Finding> {
    let has_conditions = !arguments::blocks(wait, "condition").is_empty();
    let mut waiters: Vec<_> = ["fields", "rollout", "condition"]
        .into_iter()
        .filter(|name| *name != "condition" || has_conditions)
        .filter_map(|name| wait.entry(name))
        .filter(|entry| !entry.value.is_null() && !entry.value.is_unknown())
        .collect();
    waiters.sort_by_key(|waiter| waiter.key_span);
    let [first, second, ..] = waiters[..] else { return None };

    let message = format!(
        "a `wait` takes one of `fields`, `rollout` and `condition`, and this one has `{}` too",
        first.key
    );
    Some(wait_finding(second.key_span, message).with_fix(ProposedFix::remove_at(second.key_span)))
}

/// Mirrors `RolloutWaiter.Wait` in the provider's `manifest/provider/waiter.go`, and
/// `StatusViewerFor` in kubectl's `pkg/polymorphichelpers/rollout_status.go`.
fn check_rollout(desired: &DesiredObject, wait: &Value) -> Option<Finding> {
    let gvk = desired.gvk.as_ref().ok()?;
    let rolls_out =
        ["Deployment", "DaemonSet", "StatefulSet"].iter().any(|kind| gvk.is("apps", kind));
    if rolls_out || !awaits_rollout(&desired.instance) {
        return None;
    }

    let span = wait.entry("rollout")?.key_span;
    let message = format!(
        "only a Deployment, DaemonSet or StatefulSet rolls out: apply creates the {}, then fails \
         and leaves it out of the state",
        gvk.kind
    );
    Some(wait_finding(span, message).with_fix(ProposedFix::remove_at(span)))
}

/// Mirrors `NewResourceWaiter` and `FieldWaiter.Wait` in the provider's
/// `manifest/provider/waiter.go`.
fn check_field(field: &Entry, kind: Option<&ApiResource>) -> Option<Finding> {
    let text = &field.key;
    let span = field.key_span;
    let Some(steps) = traversal::parse(text) else {
        let message = format!(
            "`{text}` is not a path (write `.name`, `[0]` and `[\"key\"]`): apply writes the \
             object, then fails and leaves it out of the state"
        );
        let valid = kind.and_then(|kind| nearest_valid_path(text, kind));
        let fix = valid.map(|valid| ProposedFix::rename_at(span, valid));
        return Some(wait_finding(span, message).with_fixes(fix));
    };
    if field.value.as_str().is_some_and(is_invalid_pattern) {
        let message = format!(
            "the value for `{text}` is not a regular expression: apply writes the object, then \
             fails"
        );
        return Some(wait_finding(span, message));
    }

    let kind = kind?;
    match path::resolve(&steps, kind) {
        Ok(Shape::FreeForm) => None,
        Ok(Shape::Scalar(_)) => check_pattern(field, kind.schema.at(&to_field_path(&steps))?),
        Ok(_) => {
            let message =
                format!("`{text}` is a list or an object, and a wait matches single values only");
            Some(wait_finding(span, message))
        }
        Err(unresolved) => {
            let problem = unresolved.explain(&steps, kind);
            let valid = nearest_valid_path(text, kind);
            let message = format!("{problem}, {TIMES_OUT}{}", did_you_mean(valid.as_deref()));
            let fix = valid.map(|valid| ProposedFix::rename_at(span, valid));
            Some(wait_finding(span, message).with_fixes(fix))
        }
    }
}

/// Reports a pattern that matches none of the few values that a field can have.
fn check_pattern(field: &Entry, schema: &Schema) -> Option<Finding> {
    let pattern = pattern(field)?;
    let values = match schema.ty {
        SchemaType::Boolean => vec!["true", "false"],
        _ => schema.enum_values.iter().map(Json::as_str).collect::<Option<_>>()?,
    };
    if values.is_empty() {
        return None;
    }
    let regex = Regex::new(pattern).ok()?;
    if regex.is_match("") || values.iter().any(|value| regex.is_match(value)) {
        return None;
    }

    let message =
        format!("`{}` is only ever {}, and case counts, {TIMES_OUT}", field.key, values.join(", "));
    let fix = nearest(pattern, values).map(|value| ProposedFix::set_at(field.key_span, value));
    Some(wait_finding(field.key_span, message).with_fixes(fix))
}

/// Returns `None` for `"*"`, which is no regular expression and matches anything.
fn pattern(field: &Entry) -> Option<&str> {
    field.value.as_str().filter(|pattern| *pattern != "*")
}

/// Whether Go's RE2 refuses the pattern. A pattern with a brace or an escape is not judged, since
/// RE2 takes some of those that Rust's engine does not.
fn is_invalid_pattern(pattern: &str) -> bool {
    pattern != "*" && !pattern.contains(['{', '\\']) && Regex::new(pattern).is_err()
}

/// Returns the first part of the wait that the live object does not meet now, and what it lacks.
pub(crate) fn unmet_wait(instance: &Instance, live: &Json) -> Option<(Span, String)> {
    let wait = effective_wait(instance)?;
    let conditions = arguments::blocks(wait, "condition");
    fields(wait)
        .iter()
        .find_map(|field| unmet_field(field, live))
        .or_else(|| conditions.iter().find_map(|condition| unmet_condition(condition, live)))
}

/// Mirrors `FieldWaiter.Wait` in the provider's `manifest/provider/waiter.go`.
fn unmet_field(field: &Entry, live: &Json) -> Option<(Span, String)> {
    let regex = Regex::new(pattern(field)?).ok()?;
    let is_met = match live.at(&to_field_path(&traversal::parse(&field.key)?)) {
        Some(Json::String(text)) => regex.is_match(text),
        Some(value) => regex.is_match(&value.to_short_string()),
        // An unset field reads as the zero of its type.
        None => ["", "0", "false"].iter().any(|zero| regex.is_match(zero)),
    };
    if is_met {
        return None;
    }
    Some((field.key_span, format!("`{}` does not match", field.key)))
}

/// Mirrors `ConditionsWaiter.Wait` in the provider's `manifest/provider/waiter.go`.
fn unmet_condition(condition: &Value, live: &Json) -> Option<(Span, String)> {
    let name = condition.get("type")?.as_str()?;
    let status = condition.get("status")?.as_str()?;
    let live_conditions = live.at_dotted("status.conditions").map_or(&[][..], Json::items);
    let is_met = live_conditions.iter().any(|live| {
        live.get("type").and_then(Json::as_str) == Some(name)
            && live.get("status").and_then(Json::as_str) == Some(status)
    });
    if is_met {
        return None;
    }
    Some((condition.origin, format!("the condition {name} is not {status}")))
}
