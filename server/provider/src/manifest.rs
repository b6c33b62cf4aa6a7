//! `kubernetes_manifest`: converted to the cluster's schema, and written by server-side apply.

mod collections;
mod computed;
mod quirks;
mod shape;
mod side_effects;
mod traversal;
mod update;
mod wait;

use std::sync::{Arc, LazyLock};

use kubetf_finding::{Code, Finding};
use kubetf_hcl::evaluation::TraversalStep;
use kubetf_hcl::{Instance, Value};
use kubetf_kubernetes::{ApiResource, FieldPath, Gvk, Json, ObjectRef, Schema};
use regex::Regex;
use smol_str::SmolStr;

pub use computed::{DEFAULT_COMPUTED_FIELDS, cannot_be_computed, lost_on_create};
pub use quirks::inconsistencies;
pub use side_effects::{DryRunUpdate, side_effects};
pub(crate) use traversal::field_path;
pub(crate) use update::{applied, forecast, ignored_paths};
pub use wait::{awaited_fields, awaits_rollout, unmet_wait};

use self::collections::Conversion;
use self::computed::ComputedFields;
use crate::convert::{from_json, synthetic_entry, to_json};
use crate::desired::{DesiredObject, Family, PreparedObject};
use crate::state::InstanceState;
use crate::{arguments, untyped};

const ARGUMENTS: [&str; 7] =
    ["manifest", "computed_fields", "field_manager", "object", "timeouts", "wait", "wait_for"];

pub(crate) fn desire(instance: &Arc<Instance>) -> DesiredObject {
    let body = &instance.body;
    let mut findings: Vec<_> =
        arguments::undeclared("kubernetes_manifest", body, &ARGUMENTS).collect();
    let nested: [(_, &[_]); 3] = [
        ("field_manager", &["name", "force_conflicts"]),
        ("timeouts", &["create", "update", "delete"]),
        ("wait", &["fields", "rollout", "condition"]),
    ];
    for (name, known) in nested {
        findings.extend(
            arguments::blocks(body, name)
                .iter()
                .flat_map(|block| arguments::undeclared(name, block, known)),
        );
    }
    findings.extend(timeout_faults(body));
    let written = arguments::required(instance, "manifest", &mut findings);
    let gvk = untyped::gvk(&written);
    let mut desired = DesiredObject {
        instance: instance.clone(),
        index: 0,
        family: Family::Manifest,
        provider_version: None,
        gvk,
        written,
        findings,
    };
    desired.findings.extend(untyped::identity_faults(&desired));
    desired
}

fn timeout_faults(body: &Value) -> impl Iterator<Item = Finding> {
    let blocks = arguments::blocks(body, "timeouts").iter().filter_map(Value::as_object);
    let bad = blocks
        .flat_map(|block| block.entries())
        .filter(|entry| entry.value.as_str().is_some_and(|text| !is_duration(text)));
    bad.map(|entry| {
        let message = format!(
            "the `{}` timeout must be a duration such as \"90s\", \"10m\" or \"1h30m\"",
            entry.key
        );
        Finding::new(Code::InvalidValue, entry.key_span, message)
    })
}

fn is_duration(text: &str) -> bool {
    static GO_DURATION: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^[-+]?(0|(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h))+)$")
            .expect("the pattern is valid")
    });
    GO_DURATION.is_match(text)
}

pub(crate) fn prepare(desired: &DesiredObject, kind: Option<&ApiResource>) -> PreparedObject {
    let computed = ComputedFields::of(&desired.instance, schema(kind));
    let Conversion { findings, null_objects } = Conversion::of(desired, schema(kind), &computed);
    let object = collections::fill_null_objects(
        shape::coerce(&to_json(&desired.written), schema(kind)),
        &null_objects,
    );
    let mut findings = quirks::faults(desired, &object, kind, &computed, findings);
    findings.extend(computed::faults(&desired.instance));
    findings.extend(wait::faults(desired, kind));
    PreparedObject { object, findings, null_objects }
}

fn schema(kind: Option<&ApiResource>) -> Option<&Schema> {
    kind.map(|kind| &kind.schema)
}

/// Whether `ignore_changes` has Terraform keep the live `object`, which the provider then
/// contradicts.
pub fn ignores_its_object(desired: &DesiredObject) -> bool {
    let mut ignored = desired.instance.lifecycle.ignore_changes.iter();
    ignored.any(|steps| steps.is_empty() || *steps == [TraversalStep::Attribute("object".into())])
}

/// Whether the kind has no schema to the provider, which then replaces the object on every change.
pub fn is_schemaless(kind: &ApiResource) -> bool {
    matches!(shape::Shape::of(Some(&kind.schema)), shape::Shape::FreeForm)
}

/// The name that it applies under, and whether it forces conflicts. What is unknown is taken as
/// forced.
pub(crate) fn field_manager(instance: &Instance) -> (SmolStr, bool) {
    let Some(block) = arguments::blocks(&instance.body, "field_manager").first() else {
        return ("Terraform".into(), instance.body.as_object().is_none_or(|body| body.is_open));
    };
    let name = arguments::non_null(block, "name");
    let force = arguments::flag(block, "force_conflicts").unwrap_or(true)
        || name.is_some_and(Value::is_unknown);
    (name.and_then(Value::as_str).unwrap_or("Terraform").into(), force)
}

/// The field's path as `computed_fields` and `wait.fields` must spell it.
pub fn format_path(path: &FieldPath, kind: Option<&ApiResource>) -> String {
    traversal::format_steps(&traversal::steps_to(path, schema(kind)))
}

/// The entry for `computed_fields` that leaves the field to the cluster. Naming one key of a map
/// would drop its value from the request, so that gives the whole map.
pub fn computed_fields_entry(path: &FieldPath, kind: Option<&ApiResource>) -> String {
    format_path(&computed_field(path, kind), kind)
}

fn computed_field(path: &FieldPath, kind: Option<&ApiResource>) -> FieldPath {
    let declared = |length: &usize| {
        let parent = schema(kind).and_then(|schema| schema.at(&path.prefix(length - 1)));
        matches!(shape::Shape::of(parent), shape::Shape::Struct(_))
    };
    let length = (1..=path.0.len()).rev().find(declared).unwrap_or(path.0.len());
    path.prefix(length)
}

pub(crate) fn recorded_object(recorded: &InstanceState) -> Option<ObjectRef> {
    let object = recorded_body(recorded)?;
    let text = |path| object.at_dotted(path).and_then(Json::as_str);
    Some(ObjectRef {
        gvk: Gvk::new(text("apiVersion")?, text("kind")?),
        namespace: text("metadata.namespace")
            .filter(|namespace| !namespace.is_empty())
            .map(SmolStr::from),
        name: text("metadata.name")?.into(),
    })
}

pub(crate) fn recorded_body(recorded: &InstanceState) -> Option<&Json> {
    let mut bodies =
        ["object", "manifest"].into_iter().filter_map(|name| recorded.attributes.get(name));
    bodies.find(|body| body.as_map().is_some())
}

/// `object` is what the state holds while the manifest is unchanged, and else known only where it
/// is configured.
pub(crate) fn reference(instance: &Instance, recorded: Option<&InstanceState>) -> Value {
    let mut entries =
        instance.body.as_object().map(|body| body.entries().to_vec()).unwrap_or_default();
    if let Some(manifest) = instance.body.get("manifest") {
        let unchanged = recorded
            .filter(|recorded| recorded.attributes.get("manifest") == Some(&to_json(manifest)));
        let object = match unchanged.and_then(|recorded| recorded.attributes.get("object")) {
            Some(object) => Value {
                sensitive: manifest.contains_sensitive() || is_secret(manifest),
                ..from_json(object)
            },
            None => manifest.clone(),
        };
        entries.push(synthetic_entry("object", opened(&object)));
    }
    Value::object(entries, true, instance.block.header)
}

fn is_secret(manifest: &Value) -> bool {
    untyped::gvk(manifest).is_ok_and(|gvk| gvk.is("", "Secret"))
}

/// The server may add a key at any depth.
pub(crate) fn opened(value: &Value) -> Value {
    let reopened = match (value.as_object(), value.as_items()) {
        (Some(object), _) => {
            let set = object.entries().iter().filter(|entry| !entry.value.is_null());
            let entries =
                set.map(|entry| kubetf_hcl::Entry { value: opened(&entry.value), ..entry.clone() });
            Value::object(entries.collect(), true, value.origin)
        }
        (_, Some(items)) => {
            Value::list(kubetf_hcl::value::ListKind::Tuple, items.iter().map(opened), value.origin)
        }
        _ => return value.clone(),
    };
    Value { sensitive: value.sensitive, ..reopened }
}
