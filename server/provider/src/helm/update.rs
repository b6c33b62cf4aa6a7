//! What plan shows for a release. It compares the arguments with the state, and looks at none of
//! the release's objects. Mirrors `ModifyPlan`.

use std::borrow::Cow;

use kubetf_conversion::{entries, from_json, synthetic_entry, to_json};
use kubetf_hcl::{Instance, Span, Value};
use kubetf_kubernetes::{FieldPath, Json};

use super::arguments::{SET_ARGUMENTS, SWITCHES};
use super::chart_source::{is_exact_version, text};
use super::values::Values;
use super::{in_values, scalar_text, within_values};
use crate::arguments::{self, blocks};
use crate::desired::DesiredObject;
use crate::ignore_changes;
use crate::planned_change::{DiffCause, DiffEffect, FieldDiff, PlanInput, PlannedChange};
use crate::settings::is_edited;
use crate::state::InstanceState;
use crate::uncompared::{UncomparedField, assumed_identity, why_uncompared};

/// Past this many changed values, the maps around them count as the changes.
const MAX_DIFFS: usize = 100;

/// Each of these has its default beside it.
const OTHER_SETTINGS: [(&str, Json); 2] =
    [("max_history", Json::Int(0)), ("timeout", Json::Int(300))];
/// An edit to one of these plans an upgrade. The state has an unset one as null or as "".
const STRING_SETTINGS: [&str; 7] = [
    "chart",
    "repository",
    "repository_ca_file",
    "repository_cert_file",
    "repository_key_file",
    "repository_password",
    "repository_username",
];

/// Returns the arguments as the plan has them, with the state's values under `ignore_changes`.
pub(super) fn planned_body<'a>(
    instance: &'a Instance,
    state: Option<&InstanceState>,
) -> Cow<'a, Value> {
    let Some(state) = state.filter(|_| !instance.lifecycle.ignore_changes.is_empty()) else {
        return Cow::Borrowed(&instance.body);
    };
    let mut planned = entries(&ignore_changes::apply(instance, state).body).to_vec();
    for (name, applied) in state.attributes.entries() {
        if instance.body.get(name).is_none()
            && ignore_changes::names_attribute(&instance.lifecycle, name)
        {
            planned.push(synthetic_entry(
                name,
                from_json(applied).sensitive_if(state.sensitive.contains(name)),
            ));
        }
    }
    let is_open = instance.body.as_object().is_none_or(|body| body.is_open);
    Cow::Owned(Value::object(planned, is_open, instance.body.origin))
}

/// Returns the values that the last apply sent, without those of `set_wo`.
pub(super) fn applied_values(state: &InstanceState) -> Values {
    let arguments = ["values"].into_iter().chain(SET_ARGUMENTS);
    let arguments = arguments
        .filter_map(|name| Some(synthetic_entry(name, from_json(state.attributes.get(name)?))));
    Values::of(&Value::object(arguments.collect(), false, Span::NOWHERE), &mut Vec::new())
}

/// Returns the attributes that an apply would record of these arguments.
pub(crate) fn attributes(body: &Value) -> Json {
    let names = ["values", "version"].into_iter().chain(SET_ARGUMENTS).chain(STRING_SETTINGS);
    let unset = names.map(|name| (name.into(), Json::Null));
    Json::Map(unset.chain(to_json(body).entries().iter().cloned()).collect())
}

pub(crate) fn plan(desired: &DesiredObject, input: &PlanInput<'_>) -> PlannedChange {
    if let Some(state) = input.state {
        return PlannedChange { diffs: edits(desired, state), request: None };
    }
    // With no state, a difference may be an edit or an upgrade by hand.
    let cause = if input.adopts { DiffCause::Edited } else { DiffCause::Unknown };
    let instance = &desired.instance;
    let live = &input.live.body;
    let values = desired.written.get("values").map(to_json).unwrap_or_default();
    let mut diffs = value_diffs(&values, live.get("values").unwrap_or(&Json::Null), cause);
    diffs.retain(|diff| desired.release_config().is_none_or(|own| !is_stray(&own.values, diff)));
    if keeps_other_values(&instance.body, &values) {
        diffs.retain(|diff| diff.desired.is_some());
    }
    diffs.extend(version_diff(&instance.body, live.get("version"), cause));
    if !input.adopts && !instance.lifecycle.ignore_changes.is_empty() {
        diffs.clear();
    }
    PlannedChange { diffs, request: None }
}

/// Returns how the values and the version differ from the state.
pub(crate) fn edits(desired: &DesiredObject, state: &InstanceState) -> Vec<FieldDiff> {
    let body = planned_body(&desired.instance, Some(state));
    let mut diffs = Vec::new();
    if edited_values_argument(&body, state).is_some() {
        let kept_by_lifecycle;
        let values = match (&body, desired.release_config()) {
            (Cow::Borrowed(_), Some(config)) => &config.values,
            _ => {
                kept_by_lifecycle = Values::of(&body, &mut Vec::new());
                &kept_by_lifecycle
            }
        };
        let applied = applied_values(state);
        let merged = to_json(&values.merged);
        diffs = value_diffs(&merged, &to_json(&applied.merged), DiffCause::Edited);
        if reuses_values(&body, &merged) {
            diffs.retain(|diff| diff.desired.is_some());
        }
        diffs.retain(|diff| !is_stray(values, diff) && !is_stray(&applied, diff));
    }
    diffs.extend(version_diff(&body, state.attributes.get("version"), DiffCause::Edited));
    diffs
}

/// The name of a key that a comma has started is a part of a value, which may be a secret.
fn is_stray(values: &Values, diff: &FieldDiff) -> bool {
    within_values(&diff.path).is_some_and(|path| values.is_stray(&path))
}

/// Whether the release may rightly hold values that the arguments do not have.
pub(super) fn keeps_other_values(body: &Value, values: &Json) -> bool {
    reuses_values(body, values) || arguments::non_null(body, "set_wo_revision").is_some()
}

/// Whether an upgrade keeps the installed values under the new ones.
pub(super) fn reuses_values(body: &Value, values: &Json) -> bool {
    arguments::flag(body, "reset_values") != Some(true)
        && (arguments::flag(body, "reuse_values") != Some(false)
            || values.entries().is_empty() && values.is_known())
}

/// The paths are those of the release's object. An unknown value makes no difference.
pub(super) fn value_diffs(new: &Json, old: &Json, cause: DiffCause) -> Vec<FieldDiff> {
    let mut paths = changed_paths(new, old);
    // Someone who pastes a whole `values.yaml` has no use for a note on each of its keys.
    for depth in (1..=3).rev() {
        if paths.len() > MAX_DIFFS {
            paths = paths.iter().map(|path| path.prefix(depth.min(path.0.len()))).collect();
            paths.dedup();
        }
    }

    let mut diffs = Vec::new();
    for path in paths {
        diffs.push(FieldDiff {
            desired: new.at(&path).cloned(),
            live: old.at(&path).cloned(),
            live_path: in_values(&path),
            path: in_values(&path),
            cause,
            effect: DiffEffect::Update,
        });
    }
    diffs
}

/// Lists the innermost keys at which two trees of values are known to differ.
pub fn changed_paths(new: &Json, old: &Json) -> Vec<FieldPath> {
    let mut paths = Vec::new();
    collect_changes(Some(new), Some(old), &FieldPath::default(), &mut paths);
    paths
}

fn collect_changes(
    new: Option<&Json>,
    old: Option<&Json>,
    path: &FieldPath,
    out: &mut Vec<FieldPath>,
) {
    let is_map = |side: Option<&Json>| side.is_none_or(|side| side.as_map().is_some());
    let (new_members, old_members) =
        (new.map_or(&[][..], Json::entries), old.map_or(&[][..], Json::entries));
    if !is_map(new) || !is_map(old) || new_members.is_empty() && old_members.is_empty() {
        let is_known = new.is_none_or(Json::is_known) && old.is_none_or(Json::is_known);
        let is_equal = new.zip(old).is_some_and(|(new, old)| new.equals(old));
        if is_known && !is_equal && !path.0.is_empty() {
            out.push(path.clone());
        }
        return;
    }
    for (key, member) in new_members {
        let before = old.and_then(|old| old.get(key));
        if before.is_some() || !old.is_some_and(Json::is_open) {
            collect_changes(Some(member), before, &path.key(key.clone()), out);
        }
    }
    for (key, member) in old_members {
        if new.is_none_or(|new| new.get(key).is_none() && !new.is_open()) {
            collect_changes(None, Some(member), &path.key(key.clone()), out);
        }
    }
}

fn version_diff(body: &Value, old: Option<&Json>, cause: DiffCause) -> Option<FieldDiff> {
    let new = text(body, "version").ok()?.filter(|version| is_exact_version(version))?;
    if is_same_version(&new, old?.as_str()?) {
        return None;
    }
    let path = FieldPath::from_dotted("version");
    let (desired, live) = (Some(Json::String(new)), old.cloned());
    Some(FieldDiff {
        live_path: path.clone(),
        path,
        desired,
        live,
        cause,
        effect: DiffEffect::Update,
    })
}

/// Mirrors `versionsEqual`.
pub(super) fn is_same_version(a: &str, b: &str) -> bool {
    a.trim_start_matches('v') == b.trim_start_matches('v')
}

/// Returns the first argument, other than `version`, that differs from the state.
pub(crate) fn edited_argument(instance: &Instance, state: &InstanceState) -> Option<&'static str> {
    let body = planned_body(instance, Some(state));
    if let Some(name) = edited_values_argument(&body, state) {
        return Some(name);
    }
    let is_string_edited = |name: &&str| {
        let applied =
            state.attributes.get(name).map(|applied| applied.as_str().unwrap_or_default());
        text(&body, name).is_ok_and(|now| {
            applied.is_some_and(|applied| applied.trim() != now.unwrap_or_default())
        })
    };
    if let Some(name) = STRING_SETTINGS.into_iter().find(is_string_edited) {
        return Some(name);
    }

    // The provider hides an edit to `devel` while `version` is set.
    let switches = SWITCHES.into_iter().filter(|(name, _)| *name != "devel");
    let settings = switches.map(|(name, default)| (name, Some(Json::Bool(default))));
    let mut settings =
        settings.chain(OTHER_SETTINGS.map(|(name, default)| (name, Some(default)))).chain([
            ("description", None),
            ("set_wo_revision", Some(Json::Null)),
            ("timeouts", Some(Json::Null)),
        ]);
    let edited =
        settings.find(|(name, default)| is_edited(instance, state, name, default.as_ref()));
    edited
        .map(|(name, _)| name)
        .or_else(|| is_postrender_edited(&body, state).then_some("postrender"))
}

/// Any change to the text counts, even to a comment.
fn edited_values_argument(body: &Value, state: &InstanceState) -> Option<&'static str> {
    ["values", "set", "set_list", "set_sensitive"].into_iter().find(|name| {
        let applied = state.attributes.get(name).unwrap_or(&Json::Null);
        let configured = body.get(name).map(to_json).unwrap_or_default();
        if configured == Json::Unknown || !applied.is_known() {
            return false;
        }
        let now = comparable_items(body.get(name));
        let before = comparable_items(Some(&from_json(applied)));
        // Version 2, whose `metadata` is a list, keeps its settings in sets. They drop a repeat and
        // have no order.
        let has_order = *name == "values"
            || state.attributes.get("metadata").is_some_and(|at| at.as_map().is_some());
        let is_missing_from =
            |items: &[Json], item: &Json| item.is_known() && !items.contains(item);
        now.iter().any(|item| is_missing_from(&before, item))
            || configured.is_known() && before.iter().any(|item| is_missing_from(&now, item))
            || configured.is_known() && has_order && now != before
    })
}

/// Gives each item with its scalars as strings, and without what is unset.
fn comparable_items(list: Option<&Value>) -> Vec<Json> {
    let items = list.and_then(Value::as_items).unwrap_or_default();
    items.iter().map(comparable).filter(|item| !item.is_null()).collect()
}

fn comparable(value: &Value) -> Json {
    if value.as_items().is_some() {
        return Json::List(comparable_items(Some(value)).into());
    }
    if value.as_object().is_some() {
        let keys = ["name", "value", "type", "binary_path", "args"].into_iter();
        let members = keys.filter_map(|key| Some((key.into(), comparable(value.get(key)?))));
        let is_set = |member: &Json| !member.is_null() && *member != Json::List([].into());
        return Json::Map(members.filter(|(_, member)| is_set(member)).collect());
    }
    match scalar_text(value) {
        Some(text) if text.is_empty() => Json::Null,
        Some(text) => Json::String(text),
        None => to_json(value),
    }
}

fn is_postrender_edited(body: &Value, state: &InstanceState) -> bool {
    let applied = from_json(&state.attributes.get("postrender").cloned().unwrap_or_default());
    let applied = Value::object(vec![synthetic_entry("postrender", applied)], false, Span::NOWHERE);
    let [now, before] =
        [body, &applied].map(|body| blocks(body, "postrender").first().map(comparable));
    body.get("postrender").is_none_or(Value::is_wholly_known) && now != before
}

pub(crate) fn uncompared_fields(desired: &DesiredObject) -> Vec<UncomparedField> {
    let instance = &desired.instance;
    let mut fields = Vec::new();
    for entry in entries(&instance.body) {
        let name = entry.key.as_str();
        if name == "set_wo" || ignore_changes::names_attribute(&instance.lifecycle, name) {
            continue;
        }
        let Some(reason) = why_uncompared(instance, &entry.value, entry.value_span) else {
            continue;
        };
        let replaces = matches!(name, "name" | "namespace");
        let path = if replaces {
            FieldPath::from_dotted("metadata").key(name)
        } else {
            FieldPath::default()
        };
        fields.push(UncomparedField { path, reason, replaces });
    }
    if let Some(reason) = assumed_identity(desired).filter(|_| fields.is_empty()) {
        fields.push(UncomparedField {
            path: FieldPath::from_dotted("metadata.name"),
            reason,
            replaces: true,
        });
    }
    fields
}
