//! The typed resources of hashicorp/kubernetes, all driven by one table: see [`schema`].
//!
//! `arguments` validates a resource's body against the provider's schema, and `expand` gives it the
//! API's shape. For an object that is live, `compare` finds what a plan would show, and `update`
//! what an apply would send.

mod arguments;
mod compare;
mod expand;
pub mod from_object;
mod from_state;
mod hidden;
mod identity;
mod nested;
mod partial;
mod plan_rules;
mod quirks;
mod reference;
mod rewrites;
pub mod schema;
mod server_defaults;
mod to_hcl;
mod uncompared;
mod unplanned;
mod update;
mod validators;
mod wire;

use std::sync::Arc;

use kubetf_hcl::{Entry, Instance, Span, Value};
use kubetf_kubernetes::{ApiResource, FieldPath, Gvk, Step};
use smol_str::SmolStr;

pub(crate) use from_state::{attributes, body_in_state, last_applied};
pub(crate) use identity::{format_id, import_id, imported_object, object_in_state, state_error};
pub(crate) use partial::container_name_path;
pub(crate) use quirks::CRASHES_ON_CREATE;
pub(crate) use reference::{reference, reference_to_outdated};
pub(crate) use rewrites::{check_rewritten_on_create, check_undone_on_update};
pub(crate) use to_hcl::{argument_name, to_argument};
pub(crate) use uncompared::uncompared_fields;
pub use unplanned::IgnoredDefault;
pub(crate) use unplanned::ignored_defaults;
pub(crate) use update::{field_manager, kept_values, plan};

use self::schema::{ResourceSchema, Role};
use crate::desired::{DesiredObject, Family, PreparedObject};
use crate::ignore_changes;
use kubetf_conversion::{synthetic_entry, to_json};

/// The provider's major and minor version, if a lock file gives them.
pub type ProviderVersion = Option<(u32, u32)>;

/// This is the last release that has the embedded schema.
const SCHEMA_VERSION: (u32, u32) = (3, 2);

pub(crate) fn desired_object(
    resource: &ResourceSchema,
    instance: &Arc<Instance>,
    provider_version: ProviderVersion,
) -> DesiredObject {
    let (body, mut findings) = arguments::read(resource, instance, provider_version);
    let (mut written, quirk_findings) = expand::expand(resource, instance, &body);
    if has_known_quirks(provider_version) {
        findings.extend(quirk_findings);
        findings.extend(plan_rules::check(&instance.address.resource_type, &body));
    }
    if resource.role == Role::Partial {
        written = partial::arrange(resource, &body, &written);
    }

    let gvk = gvk(resource, &body);
    if let Ok(gvk) = &gvk {
        written = with_gvk(&written, gvk, &body);
    }
    let is_partial = is_partial(&instance.address.resource_type);
    DesiredObject {
        instance: instance.clone(),
        index: 0,
        family: if is_partial { Family::Partial } else { Family::Typed },
        provider_version,
        gvk,
        written,
        findings,
        release_config: None,
        rendered: None,
    }
}

fn gvk(resource: &ResourceSchema, body: &Value) -> Result<Gvk, SmolStr> {
    if resource.role == Role::Request {
        return Err("it makes a request, and leaves no object to check".into());
    }
    resource.gvk(&to_json(body)).ok_or_else(|| "its `api_version` or `kind` is not known".into())
}

/// Adds `apiVersion` and `kind`. One that an argument gives keeps that argument's spans.
fn with_gvk(written: &Value, gvk: &Gvk, body: &Value) -> Value {
    let Some(object) = written.as_object() else { return written.clone() };
    let fields =
        [("apiVersion", "api_version", gvk.api_version()), ("kind", "kind", gvk.kind.clone())];
    let added = fields.map(|(key, argument, text)| match body.entry(argument) {
        Some(entry) => Entry { key: key.into(), ..entry.clone() },
        None => synthetic_entry(key, Value::string(text, Span::NOWHERE)),
    });
    Value::object([object.entries(), &added].concat(), object.is_open, written.origin)
}

pub(crate) fn prepare(desired: &DesiredObject, kind: Option<&ApiResource>) -> PreparedObject {
    let mut object = expand::to_json_with_open_lists(&desired.written);
    if desired.family == Family::Partial
        && let Some(kind) = kind
    {
        object = partial::with_scope(object, kind);
    }
    let mut findings = quirks::check_limit_range(desired, &object);
    findings.extend(quirks::check_controller_labels(desired, &object));
    PreparedObject { object, findings, null_objects: Vec::new() }
}

/// A release that is newer than the embedded schema may have fixed any quirk.
pub(crate) fn has_known_quirks(version: ProviderVersion) -> bool {
    version.is_none_or(|version| version <= SCHEMA_VERSION)
}

fn resource_of(instance: &Instance) -> Option<&'static ResourceSchema> {
    schema::resource(&instance.address.resource_type)
}

fn role(resource_type: &str) -> Option<Role> {
    schema::resource(resource_type).map(|resource| resource.role)
}

pub(crate) fn handles(resource_type: &str) -> bool {
    schema::resource(resource_type).is_some()
}

/// Returns the type to use in place of a deprecated one.
pub fn successor_type(resource_type: &str) -> Option<&'static str> {
    schema::resource(resource_type)?.successor
}

/// Whether creating the resource succeeds though the object exists, and destroying it deletes
/// nothing.
pub(crate) fn adopts(resource_type: &str) -> bool {
    matches!(role(resource_type), Some(Role::Adopts | Role::Partial | Role::Request))
}

/// Whether the resource manages only part of an object that something else creates.
pub fn is_partial(resource_type: &str) -> bool {
    matches!(role(resource_type), Some(Role::Partial | Role::Adopts))
}

/// Whether a plan never looks at the live object.
pub(crate) fn is_never_refreshed(resource_type: &str) -> bool {
    matches!(role(resource_type), Some(Role::NeverRefreshed | Role::Request))
}

/// Whether `ignore_changes` covers a top-level field, or a field of `metadata`.
pub(crate) fn ignores_identity(instance: &Instance, path: &FieldPath) -> bool {
    // `metadata.name` in the API is `metadata[0].name` in the resource.
    let mut argument = path.0.clone();
    argument.insert(1, Step::Index(0));
    ignore_changes::covers(&instance.lifecycle, &argument)
}

/// Whether the type has a nested block at this path of block types.
pub(crate) fn is_block(resource_type: &str, path: &[&str]) -> bool {
    let Some(resource) = schema::resource(resource_type) else { return false };
    let innermost = path.iter().try_fold(resource.block(), |block, name| {
        block.field(name).filter(|field| field.is_block())?.nested()
    });
    innermost.is_some()
}

/// Returns the values that the provider allows for an argument, if it lists them.
pub(crate) fn allowed_values(
    resource_type: &str,
    argument: &FieldPath,
) -> Option<Vec<&'static str>> {
    let mut names = argument.0.iter().filter_map(Step::as_key);
    let top = schema::resource(resource_type)?.block().field(names.next()?)?;
    let field = names.try_fold(top, |field, name| field.nested()?.field(name))?;
    if field.one_of.is_empty() {
        return None;
    }
    Some(field.one_of.iter().map(String::as_str).filter(|value| !value.is_empty()).collect())
}
