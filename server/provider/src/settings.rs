//! The arguments that steer the provider and are no part of the object. An edit to one still plans
//! an update.

use kubetf_conversion::{is_closed_object, to_json};
use kubetf_hcl::ast::ExprKind;
use kubetf_hcl::{Instance, Span, Value};
use kubetf_kubernetes::Json;

use crate::desired::{DesiredObject, Family};
use crate::helm;
use crate::state::{InstanceState, matches_state};
use crate::typed::schema::{self, FieldFlag};
use crate::{arguments, ignore_changes};

const MANIFEST_SETTINGS: [&str; 4] = ["computed_fields", "field_manager", "timeouts", "wait"];

/// Each has its default beside it. Mirrors `kubectlManifestSchema` in the kubectl provider's
/// `kubernetes/resource_kubectl_manifest.go`.
const KUBECTL_SETTINGS: [(&str, Json); 8] = [
    ("apply_only", Json::Bool(false)),
    ("force_conflicts", Json::Bool(false)),
    ("force_new", Json::Bool(false)),
    ("server_side_apply", Json::Bool(false)),
    ("validate_schema", Json::Bool(true)),
    ("wait_for_rollout", Json::Bool(true)),
    ("ignore_fields", Json::Null),
    ("sensitive_fields", Json::Null),
];

/// An argument that differs from the state, though the object may be the same.
#[derive(Clone, Copy, Debug)]
pub struct EditedSetting {
    pub name: &'static str,
    /// This is the argument's name, or the block's header if the argument was removed.
    pub span: Span,
    pub replaces: bool,
}

/// Returns the first setting that differs from the state.
pub fn edited_setting(desired: &DesiredObject, state: &InstanceState) -> Option<EditedSetting> {
    let instance = &desired.instance;
    let name = match desired.family {
        Family::Manifest => MANIFEST_SETTINGS
            .into_iter()
            .find(|name| is_edited(instance, state, name, Some(&Json::Null)))?,
        Family::Kubectl => edited_kubectl_setting(instance, state)?,
        Family::Typed | Family::Partial => edited_typed_setting(instance, state)?,
        Family::Release => helm::update::edited_argument(instance, state)?,
        Family::Rendered => return None,
    };
    Some(EditedSetting {
        name,
        span: arguments::name_span(instance, name),
        replaces: name == "yaml_body" && arguments::flag(&instance.body, "force_new") == Some(true),
    })
}

fn edited_kubectl_setting(instance: &Instance, state: &InstanceState) -> Option<&'static str> {
    if has_new_yaml_text(instance, state) {
        return Some("yaml_body");
    }
    let mut settings = KUBECTL_SETTINGS.into_iter();
    let (name, _) =
        settings.find(|(name, default)| is_edited(instance, state, name, Some(default)))?;
    Some(name)
}

fn edited_typed_setting(instance: &Instance, state: &InstanceState) -> Option<&'static str> {
    let block = schema::resource(&instance.address.resource_type)?.block();
    let setting = block.fields.iter().find(|field| {
        field.has(FieldFlag::ProviderOnly)
            && !field.is_block()
            && is_edited(instance, state, field.name, field.default.as_ref())
    })?;
    Some(setting.name)
}

/// An argument with no `default` keeps its value when it is left out.
pub(crate) fn is_edited(
    instance: &Instance,
    state: &InstanceState,
    name: &str,
    default: Option<&Json>,
) -> bool {
    let Some(in_state) = state.attributes.get(name) else { return false };
    if ignore_changes::names_attribute(&instance.lifecycle, name)
        || !is_closed_object(&instance.body)
    {
        return false;
    }

    let was_unset = match in_state {
        Json::List(items) => items.is_empty(),
        other => other.is_null(),
    };
    match arguments::non_null(&instance.body, name).map(to_json) {
        Some(Json::List(items)) if items.is_empty() => !was_unset,
        // The provider takes a flag that the state lacks for a false one.
        Some(Json::Bool(false)) if was_unset => false,
        Some(configured) => configured.is_known() && !matches_state(&configured, Some(in_state)),
        None => !was_unset && default.is_some_and(|default| default != in_state),
    }
}

/// A new comment in the YAML is an edit too. Only text that is written in place counts, since a
/// data source may have reformatted any other in a way that kubetf does not follow.
fn has_new_yaml_text(instance: &Instance, state: &InstanceState) -> bool {
    let Some(argument) = instance.block.body.attribute("yaml_body") else { return false };
    let is_written_in_place = match &argument.value.kind {
        ExprKind::String(_) => true,
        ExprKind::Template(parts) => parts.len() > 1,
        ExprKind::Call(call) => matches!(call.name.text.as_str(), "file" | "templatefile"),
        _ => false,
    };
    if !is_written_in_place || ignore_changes::names_attribute(&instance.lifecycle, "yaml_body") {
        return false;
    }

    let configured = instance.body.get("yaml_body").and_then(Value::as_str);
    let in_state = state.attributes.get("yaml_body").and_then(Json::as_str);
    configured.is_some() && in_state.is_some() && configured != in_state
}
