//! The typed resources of hashicorp/kubernetes, all driven by one table: see [`schema`].
//!
//! A body is first held against the provider's schema (`arguments`), then given the API's shape
//! (`expand`). Against a live object `compare` finds what a plan would show, and `update` what an
//! apply would send.

mod arguments;
mod compare;
mod expand;
mod hidden;
mod identity;
mod partial;
mod quirks;
mod reference;
mod rewrites;
pub mod schema;
mod to_hcl;
mod uncompared;
mod update;
mod validators;
mod wire;

use std::sync::Arc;

use kubetf_hcl::{Instance, Span, Value};
use kubetf_kubernetes::{ApiResource, FieldPath, Gvk, Step};
use smol_str::SmolStr;

use crate::convert::{synthetic_entry, to_json};
use crate::desired::{DesiredObject, Family, PreparedObject};
use schema::{ResourceSchema, Role};

pub use identity::state_error;
pub(crate) use identity::{import_id, imported, recorded_object};
pub(crate) use reference::{reference, reference_to_outdated};
pub use rewrites::{rewritten_on_create, undone_on_update};
pub use to_hcl::to_argument;
pub(crate) use uncompared::uncompared;
pub(crate) use update::{applied, forecast, recorded_body};

/// The provider's major and minor version, where a lock file gives them.
pub type ProviderVersion = Option<(u32, u32)>;

/// The last release that has the embedded schema.
const SCHEMA_VERSION: (u32, u32) = (3, 2);

pub(crate) fn handles(resource_type: &str) -> bool {
    schema::resource(resource_type).is_some()
}

/// The type to use in place of a deprecated one.
pub fn successor(resource_type: &str) -> Option<&'static str> {
    schema::resource(resource_type)?.successor
}

/// Whether creating the resource succeeds though the object exists, and destroying it deletes
/// nothing.
pub(crate) fn adopts(resource_type: &str) -> bool {
    schema::resource(resource_type)
        .is_some_and(|resource| !matches!(resource.role, Role::Owns | Role::Unread))
}

/// Whether the resource manages only part of an object that something else creates.
pub fn is_partial(resource_type: &str) -> bool {
    schema::resource(resource_type)
        .is_some_and(|resource| matches!(resource.role, Role::Part | Role::Adopts))
}

/// For a top-level field, or one of `metadata`.
pub(crate) fn ignores_identity(desired: &DesiredObject, path: &FieldPath) -> bool {
    let mut argument = path.0.clone();
    argument.insert(1, Step::Index(0));
    quirks::is_ignored(&desired.instance.lifecycle, &argument)
}

/// Where the object of a `kubernetes_env` has the name of its container.
pub fn container_name(desired: &DesiredObject) -> Option<FieldPath> {
    let resource = schema::resource(&desired.instance.address.resource_type)
        .filter(|it| it.role == Role::Part)?;
    let env = resource.block().fields.iter().find(|field| field.name == "env")?;
    Some(partial::api_path(env, &desired.instance.body)?.parent()?.key("name"))
}

/// Whether a plan never looks at the live object.
pub fn is_never_refreshed(resource_type: &str) -> bool {
    schema::resource(resource_type)
        .is_some_and(|resource| matches!(resource.role, Role::Unread | Role::Request))
}

/// Whether the type has a nested block at this path of block types.
pub fn is_block(resource_type: &str, path: &[&str]) -> bool {
    let top = schema::resource(resource_type).map(ResourceSchema::block);
    let nested = |block: &schema::BlockSchema, name: &&str| {
        block.field(name).filter(|field| field.is_block())?.nested()
    };
    top.and_then(|top| path.iter().try_fold(top, nested)).is_some()
}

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

pub(crate) fn field_manager(desired: &DesiredObject) -> SmolStr {
    match resource_of(&desired.instance) {
        Some(resource) if resource.role == Role::Part => {
            partial::field_manager(&desired.instance.body)
        }
        _ => SmolStr::new_static(update::MANAGER),
    }
}

pub(crate) fn desire(instance: &Arc<Instance>, provider_version: ProviderVersion) -> DesiredObject {
    let desired = |family, gvk, written, findings| DesiredObject {
        instance: instance.clone(),
        index: 0,
        family,
        provider_version,
        gvk,
        written,
        findings,
    };
    let Some(resource) = resource_of(instance) else {
        let reason = SmolStr::new_static("kubetf does not know this resource type");
        let written = Value::unknown(reason.clone(), instance.block.header);
        return desired(Family::Typed, Err(reason), written, Vec::new());
    };
    let (body, mut findings) = arguments::read(resource, instance, provider_version);
    let (mut written, habits) = expand::expand(resource, instance, &body);
    if has_known_quirks(provider_version) {
        findings.extend(habits);
    }
    if resource.role == Role::Part {
        written = partial::arrange(resource, &body, &written);
    }
    let gvk = gvk(resource, &body);
    let family =
        if is_partial(&instance.address.resource_type) { Family::Partial } else { Family::Typed };
    let written = with_kind(&written, &gvk, &body);
    desired(family, gvk, written, findings)
}

pub(crate) fn prepare(desired: &DesiredObject, kind: Option<&ApiResource>) -> PreparedObject {
    let object = expand::with_open_lists(&desired.written);
    let object = match kind {
        Some(kind) if desired.family == Family::Partial => partial::scoped(&object, kind),
        _ => object,
    };
    PreparedObject {
        findings: quirks::filled_limits(desired, &object),
        object,
        null_objects: Vec::new(),
    }
}

pub(crate) fn has_known_quirks(version: ProviderVersion) -> bool {
    version.is_none_or(|version| version <= SCHEMA_VERSION)
}

fn resource_of(instance: &Instance) -> Option<&'static ResourceSchema> {
    schema::resource(&instance.address.resource_type)
}

fn gvk(resource: &ResourceSchema, body: &Value) -> Result<Gvk, SmolStr> {
    if resource.role == Role::Request {
        return Err("it makes a request, and leaves no object to check".into());
    }
    resource.gvk(&to_json(body)).ok_or_else(|| "its `api_version` or `kind` is not known".into())
}

/// A kind that an argument gives keeps that argument's place.
fn with_kind(written: &Value, gvk: &Result<Gvk, SmolStr>, body: &Value) -> Value {
    let (Some(object), Ok(gvk)) = (written.as_object(), gvk) else { return written.clone() };
    let named =
        [("apiVersion", "api_version", gvk.api_version()), ("kind", "kind", gvk.kind.clone())];
    let named = named.map(|(key, argument, text)| match body.entry(argument) {
        Some(entry) => kubetf_hcl::Entry { key: key.into(), ..entry.clone() },
        None => synthetic_entry(key, Value::string(text, Span::NOWHERE)),
    });
    Value::object([object.entries(), &named].concat(), object.is_open, written.origin)
}
