//! `kubernetes_manifest`: converted to the cluster's schema, and written by server-side apply.

mod collections;
mod computed;
mod identity;
mod inconsistencies;
mod quirks;
mod request;
mod shape;
mod side_effects;
mod traversal;
mod update;
mod wait;

use std::sync::{Arc, LazyLock};

use kubetf_finding::{Code, Finding};
use kubetf_hcl::evaluation::TraversalStep;
use kubetf_hcl::{Instance, Value};
use kubetf_kubernetes::{ApiResource, FieldPath, Json, Schema};
use regex::Regex;

pub use computed::DEFAULT_COMPUTED_FIELDS;
pub(crate) use computed::{add_computed_field_fix, check_lost_on_create};
pub(crate) use identity::{body_in_state, import_id, imported_object, object_in_state};
pub(crate) use inconsistencies::check_inconsistencies;
pub use shape::is_schemaless;
pub(crate) use side_effects::{DryRunUpdate, check_side_effects};
pub(crate) use traversal::format_path;
pub(crate) use update::{Update, field_manager};
pub(crate) use wait::{awaited_fields, awaits_rollout, unmet_wait};

use self::collections::{Conversion, fill_null_objects};
use self::computed::ComputedFields;
use crate::desired::{DesiredObject, Family, PreparedObject};
use crate::state::InstanceState;
use crate::{arguments, untyped};
use kubetf_conversion::{entries, from_json, open_recursively, synthetic_entry, to_json};

/// Mirrors `GetProviderResourceSchema` in the provider's `manifest/provider/provider.go`.
const ARGUMENTS: [&str; 7] =
    ["manifest", "computed_fields", "field_manager", "object", "timeouts", "wait", "wait_for"];

const NESTED_ARGUMENTS: [(&str, &[&str]); 3] = [
    ("field_manager", &["name", "force_conflicts"]),
    ("timeouts", &["create", "update", "delete"]),
    ("wait", &["fields", "rollout", "condition"]),
];

/// This ends the message about a planned value that the server's answer will contradict.
///
/// Mirrors `AssertObjectCompatible` in Terraform's `internal/plans/objchange/compatible.go`.
const INCONSISTENT: &str =
    "so apply fails with \"inconsistent result after apply\" and never converges";

pub(crate) fn desired_object(instance: &Arc<Instance>) -> DesiredObject {
    let body = &instance.body;
    let mut findings = arguments::check_undeclared("kubernetes_manifest", body, &ARGUMENTS);
    for (name, declared) in NESTED_ARGUMENTS {
        for block in arguments::blocks(body, name) {
            findings.extend(arguments::check_undeclared(name, block, declared));
        }
    }
    findings.extend(check_timeouts(body));

    let written = arguments::required(instance, "manifest", &mut findings);
    untyped::desired_object(instance, Family::Manifest, written, findings)
}

/// Mirrors `ValidateResourceTypeConfig` in the provider's `manifest/provider/validate.go`.
fn check_timeouts(body: &Value) -> Vec<Finding> {
    let mut findings = Vec::new();
    for timeout in arguments::blocks(body, "timeouts").iter().flat_map(entries) {
        if timeout.value.as_str().is_some_and(|text| !is_go_duration(text)) {
            let message = format!(
                "the `{}` timeout must be a duration such as \"90s\", \"10m\" or \"1h30m\"",
                timeout.key
            );
            findings.push(Finding::new(Code::InvalidValue, timeout.key_span, message));
        }
    }
    findings
}

fn is_go_duration(text: &str) -> bool {
    static GO_DURATION: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^[-+]?(0|(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h))+)$")
            .expect("the pattern is valid")
    });
    GO_DURATION.is_match(text)
}

pub(crate) fn prepare(desired: &DesiredObject, kind: Option<&ApiResource>) -> PreparedObject {
    let schema = schema_of(kind);
    let computed = ComputedFields::new(&desired.instance, schema);
    let Conversion { mut findings, null_objects } = collections::check(desired, schema, &computed);
    let coerced = shape::coerce(&to_json(&desired.written), schema);
    let object = fill_null_objects(coerced, &null_objects);

    quirks::check(desired, &object, kind, &computed, &mut findings);
    findings.extend(computed::check_syntax(&desired.instance));
    findings.extend(wait::check(desired, kind));
    PreparedObject { object, findings, null_objects }
}

/// Returns the state's `manifest`, converted as the configured one is. It is null after an import.
pub(crate) fn last_applied(
    prepared: &PreparedObject,
    state: &InstanceState,
    kind: Option<&ApiResource>,
) -> Option<Json> {
    let manifest = state.attributes.get("manifest")?;
    // Most objects are not edited, and what is converted already would stay as it is.
    if *manifest == prepared.object {
        return Some(prepared.object.clone());
    }
    let coerced = shape::coerce(manifest, schema_of(kind));
    Some(fill_null_objects(coerced, &prepared.null_objects))
}

/// Whether the user's own `computed_fields` covers a field.
pub(crate) fn lists_as_computed(instance: &Instance, path: &FieldPath) -> bool {
    arguments::non_null(&instance.body, "computed_fields").is_some()
        && ComputedFields::new(instance, None).covers(path)
}

fn schema_of(kind: Option<&ApiResource>) -> Option<&Schema> {
    kind.map(|kind| &kind.schema)
}

/// Whether `ignore_changes` makes Terraform keep the live `object`, which the provider's plan then
/// contradicts.
pub(crate) fn ignores_its_object(instance: &Instance) -> bool {
    instance.lifecycle.ignore_changes.iter().any(|steps| match steps.as_slice() {
        [] => true,
        [TraversalStep::Attribute(name)] => name == "object",
        _ => false,
    })
}

/// Returns the value of a reference to the resource. Its `object` comes from the state while the
/// manifest is unchanged. Otherwise only the configured fields are known.
///
/// Mirrors `DeepUnknown` in the provider's `manifest/morph/scaffold.go`.
pub(crate) fn reference(instance: &Instance, state: Option<&InstanceState>) -> Value {
    let mut attributes = entries(&instance.body).to_vec();
    if let Some(manifest) = instance.body.get("manifest") {
        let object = unchanged_object(manifest, state).unwrap_or_else(|| manifest.clone());
        attributes.push(synthetic_entry("object", open_recursively(&object)));
    }
    Value::object(attributes, true, instance.block.header)
}

fn unchanged_object(manifest: &Value, state: Option<&InstanceState>) -> Option<Value> {
    let attributes = &state?.attributes;
    if attributes.get("manifest") != Some(&to_json(manifest)) {
        return None;
    }
    let is_sensitive = manifest.contains_sensitive() || untyped::is_secret(manifest);
    Some(from_json(attributes.get("object")?).sensitive_if(is_sensitive))
}
