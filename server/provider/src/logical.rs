//! The resources that exist only in the state: `terraform_data`, `null_resource`, `random_*` and
//! `time_*`. Nothing can drift, so the configuration and the state alone tell what a plan does to
//! them.

use kubetf_hcl::evaluation::TraversalStep;
use kubetf_hcl::{Instance, Value};
use kubetf_kubernetes::{FieldPath, Json};

use crate::convert::{child, to_json};
use crate::refresh::PlanAction;
use crate::state::InstanceState;

pub(crate) struct LogicalType {
    /// The arguments whose change replaces the resource.
    replacing: &'static [&'static str],
    /// The arguments whose change updates it in place.
    updating: &'static [&'static str],
    /// What a new resource gets only during apply.
    pub results: &'static [&'static str],
}

const STRING: &[&str] = &[
    "keepers",
    "length",
    "lower",
    "min_lower",
    "min_numeric",
    "min_special",
    "min_upper",
    "number",
    "numeric",
    "override_special",
    "special",
    "upper",
];
const OFFSETS: &[&str] = &[
    "base_rfc3339",
    "offset_years",
    "offset_months",
    "offset_days",
    "offset_hours",
    "offset_minutes",
    "offset_seconds",
];
const ROTATIONS: &[&str] = &[
    "rotation_years",
    "rotation_months",
    "rotation_days",
    "rotation_hours",
    "rotation_minutes",
    "rotation_rfc3339",
];
const TIME: &[&str] =
    &["id", "rfc3339", "unix", "year", "month", "day", "hour", "minute", "second"];

pub(crate) fn find(resource_type: &str) -> Option<LogicalType> {
    let (replacing, updating, results): (&[_], &[_], &[_]) = match resource_type {
        "terraform_data" => (&["triggers_replace"], &["input"], &["id", "output"]),
        "null_resource" => (&["triggers"], &[], &["id"]),
        "random_bytes" => (&["keepers", "length"], &[], &["base64", "hex"]),
        "random_id" => (
            &["byte_length", "keepers", "prefix"],
            &[],
            &["id", "b64_std", "b64_url", "dec", "hex"],
        ),
        "random_integer" => (&["keepers", "max", "min", "seed"], &[], &["id", "result"]),
        "random_password" | "random_string" => (STRING, &[], &["id", "result", "bcrypt_hash"]),
        "random_pet" => (&["keepers", "length", "prefix", "separator"], &[], &["id"]),
        "random_shuffle" => (&["input", "keepers", "result_count", "seed"], &[], &["id", "result"]),
        "random_uuid" | "random_uuid4" | "random_uuid7" => (&["keepers"], &[], &["id", "result"]),
        "time_offset" => (&["triggers"], OFFSETS, TIME),
        "time_rotating" => (&["triggers", "rfc3339"], ROTATIONS, TIME),
        "time_sleep" => (&["triggers"], &["create_duration", "destroy_duration"], &["id"]),
        "time_static" => (&["triggers", "rfc3339"], &[], TIME),
        _ => return None,
    };
    Some(LogicalType { replacing, updating, results })
}

/// A resource that the state holds, with `ignore_changes` already applied to its body.
pub(crate) struct LogicalInstance<'a> {
    pub logical_type: LogicalType,
    pub instance: &'a Instance,
    pub recorded: &'a InstanceState,
}

/// Every `Option<bool>` is `None` where it cannot be told.
impl LogicalInstance<'_> {
    pub fn change(&self) -> PlanAction {
        match (self.is_replaced(), self.any_differs(self.logical_type.updating)) {
            (Some(true), _) => PlanAction::Replace,
            (_, Some(true)) => PlanAction::Update,
            (Some(false), Some(false)) => PlanAction::NoOp,
            _ => PlanAction::Unknown,
        }
    }

    pub fn is_replaced(&self) -> Option<bool> {
        let trigger = self.instance.lifecycle.replace_trigger;
        if self.recorded.tainted || trigger.is_some_and(|trigger| trigger.is_certain) {
            return Some(true);
        }
        let differs = self.any_differs(self.logical_type.replacing);
        // It is also created anew once its time has come, and kubetf reads no clock.
        let may_expire = self.instance.address.resource_type == "time_rotating";
        if differs == Some(false) && (trigger.is_some() || may_expire) { None } else { differs }
    }

    /// Whether the plan changes an attribute, or a part of one.
    pub fn changes(&self, attribute: &FieldPath) -> Option<bool> {
        let name = attribute.0.first()?.as_key()?;
        let is_argument = self.logical_type.replacing.contains(&name)
            || self.logical_type.updating.contains(&name);
        if is_argument && !self.logical_type.results.contains(&name) {
            return self.differs(attribute);
        }
        match (name, self.change()) {
            (_, PlanAction::NoOp) => Some(false),
            ("output", PlanAction::Update | PlanAction::Replace) => {
                self.has_input().then_some(true)
            }
            ("output", _) => None,
            _ if self.logical_type.results == TIME
                && self.any_differs(self.logical_type.updating) != Some(false) =>
            {
                None
            }
            _ => self.is_replaced(),
        }
    }

    fn has_input(&self) -> bool {
        self.instance.body.get("input").is_some_and(|input| !input.is_null())
    }

    fn any_differs(&self, arguments: &[&str]) -> Option<bool> {
        let answers: Vec<_> =
            arguments.iter().map(|name| self.differs(&FieldPath::from_dotted(name))).collect();
        if answers.contains(&Some(true)) {
            return Some(true);
        }
        if answers.contains(&None) { None } else { Some(false) }
    }

    fn differs(&self, path: &FieldPath) -> Option<bool> {
        let (body, name) = (&self.instance.body, path.0.first()?.as_key()?);
        let before = self.recorded.attributes.at(path).unwrap_or(&Json::Null);
        let Some(entry) = body.entry(name).filter(|entry| !entry.value.is_null()) else {
            if body.as_object().is_none_or(|body| body.is_open) {
                return None;
            }
            return self.differs_when_unset(name, before);
        };
        let now = path.0.iter().try_fold(body, child);
        if now.is_none() && !entry.value.is_wholly_known() {
            return None;
        }
        let answer = match now {
            // The provider leaves out the keepers that are null.
            Some(now) if name == "keepers" && now.is_wholly_known() => {
                json_differs(&to_json(now).without_nulls(), &before.without_nulls())
            }
            Some(now) => differs(now, before),
            None => json_differs(&Json::Null, before),
        };
        // `terraform_data` converts nothing, so there `1` is not `"1"`.
        let keeps_types = self.instance.address.resource_type == "terraform_data";
        if answer == Some(false)
            && keeps_types
            && now.is_some_and(|now| has_other_types(&to_json(now), before))
        {
            return None;
        }
        let mut assumed = self.instance.assumptions.iter().map(|assumption| assumption.span);
        let is_assumed = assumed.any(|span| span.is_nowhere() || entry.value_span.contains(span));
        if answer == Some(false) && is_assumed && !self.is_ignored(name) { None } else { answer }
    }

    fn differs_when_unset(&self, name: &str, before: &Json) -> Option<bool> {
        if *before == Json::Null || self.is_ignored(name) {
            return Some(false);
        }
        let is_written = |name| self.instance.body.get(name).is_some_and(|value| !value.is_null());
        let default = match name {
            // The provider fills these in.
            "rfc3339" | "base_rfc3339" | "rotation_rfc3339" => return Some(false),
            // One is the other's old name.
            "number" | "numeric" if is_written("number") || is_written("numeric") => {
                return Some(false);
            }
            "lower" | "number" | "numeric" | "special" | "upper" => Json::Bool(true),
            "min_lower" | "min_numeric" | "min_special" | "min_upper" => Json::Int(0),
            "length" => Json::Int(2),
            "separator" => "-".into(),
            _ if before.as_str() == Some("") => return Some(false),
            "keepers" => return json_differs(&Json::Null, &before.without_nulls()),
            _ => Json::Null,
        };
        json_differs(&default, before)
    }

    fn is_ignored(&self, name: &str) -> bool {
        let mut ignored = self.instance.lifecycle.ignore_changes.iter();
        ignored.any(|steps| {
            steps.first().is_none_or(|first| *first == TraversalStep::Attribute(name.into()))
        })
    }
}

/// Whether a configured value differs from the one in the state. `None` where it cannot be told.
pub(crate) fn differs(now: &Value, before: &Json) -> Option<bool> {
    match now.unknown_reason() {
        Some(reason) => reason.is_after_apply.then_some(true),
        None => json_differs(&to_json(now), before),
    }
}

fn json_differs(now: &Json, before: &Json) -> Option<bool> {
    if now == before {
        return Some(false);
    }
    // The state's reader takes such an object for a value with its type.
    let may_be_unwrapped = now.get("type").is_some() && now.get("value").is_some();
    if !before.is_known() || may_be_unwrapped {
        return None;
    }
    Some(normalize_loosely(now) != normalize_loosely(before))
}

fn has_other_types(now: &Json, before: &Json) -> bool {
    now != before
        && !matches!(
            (now, before),
            (Json::Float(_), Json::Float(_)) | (Json::String(_), Json::String(_))
        )
}

/// Without what a conversion or rounding may change: `1` is `"1"`, and an empty map is none.
fn normalize_loosely(node: &Json) -> Json {
    match node {
        Json::Map(map) if !map.entries().is_empty() => Json::Map(
            map.entries()
                .iter()
                .map(|(key, member)| (key.clone(), normalize_loosely(member)))
                .collect(),
        ),
        Json::List(items) => Json::List(items.iter().map(normalize_loosely).collect()),
        Json::Null | Json::Map(_) => Json::Null,
        scalar => {
            let text = scalar.as_str().map_or_else(|| scalar.to_string(), String::from);
            let fraction =
                text.parse::<f32>().ok().filter(|_| text.contains('.') && text.len() > 15);
            fraction.map_or(text, |number| number.to_string()).as_str().into()
        }
    }
}
