//! Finds the parts of `wait_for` that can never be met. Its keys are dotted paths in which an index
//! is a step of its own, as in `ingress.[0].ip`.
//!
//! Mirrors `waitForConditions` in the provider's `kubernetes/resource_kubectl_manifest.go`.

use kubetf_finding::{Finding, ProposedFix};
use kubetf_hcl::{Instance, Value};
use kubetf_kubernetes::{ApiResource, Schema, nearest};

use crate::arguments::{blocks, did_you_mean};
use crate::waits::{TIMES_OUT, check_condition, wait_finding};

pub(super) fn check(instance: &Instance, kind: Option<&ApiResource>) -> Vec<Finding> {
    let waits = blocks(&instance.body, "wait_for");
    let mut findings = Vec::new();
    for field in waits.iter().flat_map(|wait| blocks(wait, "field")) {
        findings.extend(check_field(field, kind));
    }
    for condition in waits.iter().flat_map(|wait| blocks(wait, "condition")) {
        findings.extend(check_condition(condition, kind));
    }
    findings
}

fn check_field(field: &Value, kind: Option<&ApiResource>) -> Option<Finding> {
    let key = field.entry("key")?;
    let written = key.value.as_str().filter(|path| !path.contains('"'))?;
    let valid = nearest_valid_path(written, kind.map_or(Schema::any(), |kind| &kind.schema));
    let valid = valid.as_deref();
    if valid == Some(written) {
        return None;
    }

    let message = format!("`{written}` never matches, {TIMES_OUT}{}", did_you_mean(valid));
    let fix = valid.map(|path| ProposedFix::set_at(key.key_span, path));
    Some(wait_finding(key.key_span, message).with_fixes(fix))
}

/// Returns the nearest path that can match. That is `written` itself if it is valid.
fn nearest_valid_path(written: &str, mut schema: &Schema) -> Option<String> {
    let dotted = written.replace('[', ".[");
    let mut steps = Vec::new();
    for step in dotted.split('.').filter(|step| !step.is_empty()) {
        if let Some(item_schema) = schema.items() {
            schema = item_schema;
            if step.starts_with('[') {
                steps.push(step);
                continue;
            }
            steps.push("[0]");
        }

        let takes_any_name = schema.preserve_unknown_fields || !schema.has_properties();
        let name = if takes_any_name || schema.property(step).is_some() {
            step
        } else {
            nearest(step, schema.property_names())?
        };
        schema = schema.member(name).unwrap_or(Schema::any());
        steps.push(name);
    }
    Some(steps.join("."))
}
