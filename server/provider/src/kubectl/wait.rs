//! `wait_for`, whose keys are dotted paths in which an index is a step of its own.

use kubetf_finding::{Finding, ProposedFix};
use kubetf_hcl::{Instance, Value};
use kubetf_kubernetes::{ApiResource, Schema, nearest};

use crate::arguments::blocks;
use crate::waits::{self, TIMES_OUT};

pub(super) fn faults(instance: &Instance, kind: Option<&ApiResource>) -> Vec<Finding> {
    let each =
        |name| blocks(&instance.body, "wait_for").iter().flat_map(move |wait| blocks(wait, name));
    let conditions =
        each("condition").filter_map(|condition| waits::condition_fault(condition, kind));
    each("field").filter_map(|field| field_fault(field, kind)).chain(conditions).collect()
}

fn field_fault(field: &Value, kind: Option<&ApiResource>) -> Option<Finding> {
    let key = field.entry("key")?;
    let written = key.value.as_str().filter(|written| !written.contains('"'))?;
    let mended = nearest_valid_path(written, kind.map_or(Schema::any(), |kind| &kind.schema));
    let advice =
        mended.as_ref().map(|path| format!("; did you mean `{path}`?")).unwrap_or_default();
    let fault =
        waits::fault(key.key_span, format!("`{written}` never matches, {TIMES_OUT}{advice}"));
    (mended.as_deref() != Some(written)).then(|| {
        fault.with_fixes(mended.map(|path| ProposedFix::set_at(key.key_span, path.as_str())))
    })
}

/// The nearest path that can match, which is the same one if it can.
fn nearest_valid_path(written: &str, mut schema: &Schema) -> Option<String> {
    let spaced = written.replace('[', ".[");
    let mut steps = Vec::new();
    for step in spaced.split('.').filter(|step| !step.is_empty()) {
        let is_index = step.starts_with('[');
        if let Some(items) = schema.items() {
            schema = items;
            steps.push(if is_index { step } else { "[0]" });
            if is_index {
                continue;
            }
        }
        let is_open = schema.preserve_unknown_fields || !schema.has_properties();
        let name = if is_open || schema.property(step).is_some() {
            step
        } else {
            nearest(step, schema.property_names())?
        };
        schema = schema.member(name).unwrap_or(Schema::any());
        steps.push(name);
    }
    Some(steps.join("."))
}
