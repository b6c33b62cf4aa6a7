//! The resources that exist only in the state: `terraform_data`, `null_resource`, `random_*` and
//! `time_*`. Nothing can drift, so the configuration and the state alone tell what a plan does to
//! them.
//!
//! Every `Option<bool>` in this module is `None` if the answer cannot be told.

use std::borrow::Cow;

use kubetf_conversion::{descendant, is_closed_object, to_json};
use kubetf_hcl::{Entry, Instance, Value};
use kubetf_kubernetes::{FieldPath, Json};

use crate::refresh::PlanAction;
use crate::state::InstanceState;
use crate::{arguments, ignore_changes};

pub(super) struct LogicalType {
    /// A change to one of these arguments replaces the resource.
    replacing: &'static [&'static str],
    /// A change to one of these arguments updates the resource in place.
    updating: &'static [&'static str],
    /// A new resource gets these attributes only during apply.
    pub results: &'static [&'static str],
}

/// Mirrors `stringSchemaV3` in the random provider's `internal/provider/resource_string.go`, and
/// `passwordSchemaV3` in the random provider's `internal/provider/resource_password.go`.
const RANDOM_STRING_ARGUMENTS: &[&str] = &[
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

/// Mirrors `timeOffsetResource.ModifyPlan` in the time provider's
/// `internal/provider/resource_time_offset.go`.
const TIME_OFFSET_ARGUMENTS: &[&str] = &[
    "base_rfc3339",
    "offset_years",
    "offset_months",
    "offset_days",
    "offset_hours",
    "offset_minutes",
    "offset_seconds",
];

/// Mirrors `timeRotatingResource.ModifyPlan` in the time provider's
/// `internal/provider/resource_time_rotating.go`.
const TIME_ROTATION_ARGUMENTS: &[&str] = &[
    "rotation_years",
    "rotation_months",
    "rotation_days",
    "rotation_hours",
    "rotation_minutes",
    "rotation_rfc3339",
];

const TIME_RESULTS: &[&str] =
    &["id", "rfc3339", "unix", "year", "month", "day", "hour", "minute", "second"];

impl LogicalType {
    pub(super) fn find(resource_type: &str) -> Option<LogicalType> {
        let (replacing, updating, results): (&[_], &[_], &[_]) = match resource_type {
            // Mirrors `planDataStoreResourceChange` in Terraform's
            // `internal/builtin/providers/terraform/resource_data.go`.
            "terraform_data" => (&["triggers_replace"], &["input"], &["id", "output"]),

            // Mirrors `nullResource.Schema` in the null provider's `internal/provider/resource.go`.
            "null_resource" => (&["triggers"], &[], &["id"]),

            // Each type has a file like this one. Mirrors `idResource.Schema` in the random
            // provider's `internal/provider/resource_id.go`.
            "random_id" => (
                &["byte_length", "keepers", "prefix"],
                &[],
                &["id", "b64_std", "b64_url", "dec", "hex"],
            ),
            "random_bytes" => (&["keepers", "length"], &[], &["base64", "hex"]),
            "random_integer" => (&["keepers", "max", "min", "seed"], &[], &["id", "result"]),
            "random_password" | "random_string" => {
                (RANDOM_STRING_ARGUMENTS, &[], &["id", "result", "bcrypt_hash"])
            }
            "random_pet" => (&["keepers", "length", "prefix", "separator"], &[], &["id"]),
            "random_shuffle" => {
                (&["input", "keepers", "result_count", "seed"], &[], &["id", "result"])
            }
            "random_uuid" | "random_uuid4" | "random_uuid7" => {
                (&["keepers"], &[], &["id", "result"])
            }

            // Each type has a file like this one. Mirrors `timeSleepResource.Schema` in the time
            // provider's `internal/provider/resource_time_sleep.go`.
            "time_sleep" => (&["triggers"], &["create_duration", "destroy_duration"], &["id"]),
            "time_offset" => (&["triggers"], TIME_OFFSET_ARGUMENTS, TIME_RESULTS),
            "time_rotating" => (&["triggers", "rfc3339"], TIME_ROTATION_ARGUMENTS, TIME_RESULTS),
            "time_static" => (&["triggers", "rfc3339"], &[], TIME_RESULTS),
            _ => return None,
        };
        Some(LogicalType { replacing, updating, results })
    }
}

/// A logical resource that the state holds.
pub(super) struct LogicalInstance<'a> {
    logical_type: LogicalType,
    /// `ignore_changes` has been applied to its body.
    instance: Cow<'a, Instance>,
    state: &'a InstanceState,
}

impl<'a> LogicalInstance<'a> {
    pub(super) fn new(
        logical_type: LogicalType,
        instance: &'a Instance,
        state: &'a InstanceState,
    ) -> LogicalInstance<'a> {
        LogicalInstance { logical_type, instance: ignore_changes::apply(instance, state), state }
    }

    pub(super) fn plan_action(&self) -> PlanAction {
        match (self.is_replaced(), self.any_differs(self.logical_type.updating)) {
            (Some(true), _) => PlanAction::Replace,
            (_, Some(true)) => PlanAction::Update,
            (Some(false), Some(false)) => PlanAction::NoOp,
            _ => PlanAction::Unknown,
        }
    }

    /// Whether the plan changes an attribute, or a part of one.
    pub(super) fn changes(&self, attribute: &FieldPath) -> Option<bool> {
        let LogicalType { replacing, updating, results } = self.logical_type;
        let name = attribute.0.first()?.as_key()?;
        let is_argument = replacing.contains(&name) || updating.contains(&name);
        if is_argument && !results.contains(&name) {
            return self.differs(attribute);
        }

        match (name, self.plan_action()) {
            (_, PlanAction::NoOp) => Some(false),
            ("output", PlanAction::Update | PlanAction::Replace) if self.is_set("input") => {
                Some(true)
            }
            ("output", _) => None,
            // An update in place may move a time.
            _ if results == TIME_RESULTS && self.any_differs(updating) != Some(false) => None,
            _ => self.is_replaced(),
        }
    }

    fn is_replaced(&self) -> Option<bool> {
        let trigger = self.instance.lifecycle.replace_trigger;
        if self.state.tainted || trigger.is_some_and(|trigger| trigger.is_certain) {
            return Some(true);
        }
        // This type is also created anew once its time has come, and kubetf reads no clock. Mirrors
        // `timeRotatingResource.Read` in the time provider's
        // `internal/provider/resource_time_rotating.go`.
        let may_expire = self.instance.address.resource_type == "time_rotating";
        match self.any_differs(self.logical_type.replacing) {
            Some(false) if trigger.is_some() || may_expire => None,
            differs => differs,
        }
    }

    fn any_differs(&self, arguments: &[&str]) -> Option<bool> {
        let mut answer = Some(false);
        for name in arguments {
            match self.differs(&FieldPath::from_dotted(name)) {
                Some(true) => return Some(true),
                Some(false) => {}
                None => answer = None,
            }
        }
        answer
    }

    /// Whether an argument, or a part of one, differs from the state.
    fn differs(&self, path: &FieldPath) -> Option<bool> {
        let body = &self.instance.body;
        let name = path.0.first()?.as_key()?;
        let in_state = self.state.attributes.at(path).unwrap_or(&Json::Null);
        let Some(entry) = body.entry(name).filter(|entry| !entry.value.is_null()) else {
            return if is_closed_object(body) { self.unset_differs(name, in_state) } else { None };
        };

        let configured = descendant(body, path);
        let differs = match configured {
            // The provider leaves out the keepers that are null. Mirrors
            // `RequiresReplaceIfValuesNotNull` in the random provider's
            // `internal/planmodifiers/map/mapplanmodifiers.go`.
            Some(keepers) if name == "keepers" && keepers.is_wholly_known() => {
                json_differs(&to_json(keepers).without_nulls(), &in_state.without_nulls())?
            }
            Some(configured) => value_differs(configured, in_state)?,
            None if entry.value.is_wholly_known() => json_differs(&Json::Null, in_state)?,
            None => return None,
        };
        if differs {
            return Some(true);
        }

        // `terraform_data` converts nothing, so there `1` is not `"1"`.
        let may_differ_in_type = self.instance.address.resource_type == "terraform_data"
            && configured.is_some_and(|value| may_have_other_types(&to_json(value), in_state));
        let may_be_wrong = self.rests_on_assumption(entry) && !self.is_ignored(name);
        if may_differ_in_type || may_be_wrong { None } else { Some(false) }
    }

    /// Whether the state has something other than the default for an argument that is not set.
    fn unset_differs(&self, name: &str, in_state: &Json) -> Option<bool> {
        if in_state.is_null() || self.is_ignored(name) {
            return Some(false);
        }
        let default = match name {
            // The provider fills these in.
            "rfc3339" | "base_rfc3339" | "rotation_rfc3339" => return Some(false),
            // One is the other's old name. Mirrors `NumberNumericAttributePlanModifier` in the
            // random provider's `internal/planmodifiers/bool/boolplanmodifiers.go`.
            "number" | "numeric" if self.is_set("number") || self.is_set("numeric") => {
                return Some(false);
            }
            "lower" | "number" | "numeric" | "special" | "upper" => Json::Bool(true),
            "min_lower" | "min_numeric" | "min_special" | "min_upper" => Json::Int(0),
            "length" => Json::Int(2),
            "separator" => "-".into(),
            // Mirrors `RequiresReplaceUnlessEmptyStringToNull` in the random provider's
            // `internal/planmodifiers/string/stringplanmodifier.go`.
            _ if in_state.as_str() == Some("") => return Some(false),
            "keepers" => return json_differs(&Json::Null, &in_state.without_nulls()),
            _ => Json::Null,
        };
        json_differs(&default, in_state)
    }

    fn rests_on_assumption(&self, argument: &Entry) -> bool {
        let mut spans = self.instance.assumptions.iter().map(|assumption| assumption.span);
        spans.any(|span| span.is_nowhere() || argument.value_span.contains(span))
    }

    fn is_set(&self, name: &str) -> bool {
        arguments::non_null(&self.instance.body, name).is_some()
    }

    fn is_ignored(&self, name: &str) -> bool {
        ignore_changes::names_attribute(&self.instance.lifecycle, name)
    }
}

/// Whether a configured value differs from the one in the state.
pub(super) fn value_differs(configured: &Value, in_state: &Json) -> Option<bool> {
    match configured.unknown_reason() {
        Some(reason) if reason.is_after_apply => Some(true),
        Some(_) => None,
        None => json_differs(&to_json(configured), in_state),
    }
}

fn json_differs(configured: &Json, in_state: &Json) -> Option<bool> {
    if configured == in_state {
        return Some(false);
    }
    // The state's reader takes such an object for a dynamic value with its type, and unwraps it.
    let may_be_unwrapped = configured.get("type").is_some() && configured.get("value").is_some();
    if may_be_unwrapped || !in_state.is_known() {
        return None;
    }
    Some(normalize_loosely(configured) != normalize_loosely(in_state))
}

/// The two values are equal after [`normalize_loosely`].
fn may_have_other_types(configured: &Json, in_state: &Json) -> bool {
    match (configured, in_state) {
        (Json::Float(_), Json::Float(_)) | (Json::String(_), Json::String(_)) => false,
        _ => configured != in_state,
    }
}

/// Removes what a conversion or rounding may change: `1` becomes `"1"`, and an empty map null.
fn normalize_loosely(value: &Json) -> Json {
    match value {
        Json::Map(map) if !map.entries().is_empty() => {
            let members = map.entries().iter();
            Json::Map(
                members.map(|(key, member)| (key.clone(), normalize_loosely(member))).collect(),
            )
        }
        Json::List(items) => Json::List(items.iter().map(normalize_loosely).collect()),
        Json::Null | Json::Map(_) => Json::Null,
        scalar => {
            let mut text = scalar.as_str().map_or_else(|| scalar.to_string(), String::from);
            let is_long_fraction = text.contains('.') && text.len() > 15;
            if is_long_fraction && let Ok(rounded) = text.parse::<f32>() {
                text = rounded.to_string();
            }
            text.as_str().into()
        }
    }
}
