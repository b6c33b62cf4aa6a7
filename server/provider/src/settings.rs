//! The arguments that steer the provider and are no part of the object. An edit to one still plans
//! an update.

use kubetf_hcl::ast::ExprKind;
use kubetf_hcl::{Instance, Span};
use kubetf_kubernetes::Json;

use crate::convert::to_json;
use crate::desired::{DesiredObject, Family};
use crate::resource_values::state_matches;
use crate::state::InstanceState;
use crate::typed::schema::{self, FieldFlag};
use crate::{arguments, kubectl};

const MANIFEST: [&str; 4] = ["computed_fields", "field_manager", "timeouts", "wait"];
/// Each with its default.
const KUBECTL: [(&str, bool); 6] = [
    ("apply_only", false),
    ("force_conflicts", false),
    ("force_new", false),
    ("server_side_apply", false),
    ("validate_schema", true),
    ("wait_for_rollout", true),
];
const KUBECTL_LISTS: [&str; 2] = ["ignore_fields", "sensitive_fields"];

/// An argument that differs from the state, though the object may be the same.
#[derive(Clone, Copy, Debug)]
pub struct EditedSetting {
    pub name: &'static str,
    /// Its name, or the block's header if it was removed.
    pub span: Span,
    pub replaces: bool,
}

pub fn edited_setting(desired: &DesiredObject, recorded: &InstanceState) -> Option<EditedSetting> {
    let instance = &desired.instance;
    let is_edited =
        |name: &str, default: Option<Json>| is_edited(instance, recorded, name, default);
    let name = match desired.family {
        Family::Manifest => MANIFEST.into_iter().find(|name| is_edited(name, Some(Json::Null))),
        Family::Kubectl if has_new_text(instance, recorded) => Some("yaml_body"),
        Family::Kubectl => {
            let flag = KUBECTL
                .into_iter()
                .find(|(name, default)| is_edited(name, Some(Json::Bool(*default))));
            let list = || KUBECTL_LISTS.into_iter().find(|name| is_edited(name, Some(Json::Null)));
            flag.map(|(name, _)| name).or_else(list)
        }
        Family::Typed | Family::Partial => {
            let fields = schema::resource(&instance.address.resource_type)?.block().fields.iter();
            let mut settings =
                fields.filter(|field| field.is(FieldFlag::ProviderOnly) && !field.is_block());
            settings
                .find(|field| is_edited(field.name, field.default.clone()))
                .map(|field| field.name)
        }
    }?;
    Some(EditedSetting {
        name,
        span: instance.body.entry(name).map_or(instance.block.header, |entry| entry.key_span),
        replaces: name == "yaml_body" && arguments::flag(&instance.body, "force_new") == Some(true),
    })
}

/// With no `default`, an argument that is left out keeps its value.
fn is_edited(
    instance: &Instance,
    recorded: &InstanceState,
    name: &str,
    default: Option<Json>,
) -> bool {
    let Some(before) = recorded.attributes.get(name) else { return false };
    if kubectl::ignores(instance, name) || instance.body.as_object().is_none_or(|body| body.is_open)
    {
        return false;
    }
    let is_unset = *before == Json::Null || matches!(before, Json::List(items) if items.is_empty());
    match (arguments::non_null(&instance.body, name).map(to_json), default) {
        (Some(Json::List(items)), _) if items.is_empty() => !is_unset,
        // The provider takes a flag that the state lacks for a false one.
        (Some(Json::Bool(false)), _) if is_unset => false,
        (Some(now), _) => now.is_known() && !state_matches(&now, Some(before)),
        (None, Some(default)) => !is_unset && default != *before,
        (None, None) => false,
    }
}

/// A new comment is an edit too. Only text that is written in place counts, since a data source may
/// have reformatted any other in a way that kubetf does not follow.
fn has_new_text(instance: &Instance, recorded: &InstanceState) -> bool {
    let is_in_place = instance.block.body.attribute("yaml_body").is_some_and(|argument| {
        match &argument.value.kind {
            ExprKind::String(_) => true,
            ExprKind::Template(parts) => parts.len() > 1,
            ExprKind::Call(call) => matches!(call.name.text.as_str(), "file" | "templatefile"),
            _ => false,
        }
    });
    let now = instance.body.get("yaml_body").and_then(|text| text.as_str());
    let before = recorded.attributes.get("yaml_body").and_then(Json::as_str);
    is_in_place
        && !kubectl::ignores(instance, "yaml_body")
        && now.is_some()
        && before.is_some()
        && now != before
}
