//! The configured values that cannot be compared with the cluster, because they are unknown or rest
//! on an assumption. Each family finds its own.

use kubetf_hcl::{Instance, Span, UnknownReason, Value};
use kubetf_kubernetes::FieldPath;

use crate::desired::DesiredObject;

#[derive(Clone, Debug)]
pub struct UncomparedField {
    /// This is the field in the API. It is empty for an argument that is no part of the object.
    pub path: FieldPath,
    /// If the value is known only after apply, the plan surely shows a change.
    pub reason: UnknownReason,
    /// A change to the field replaces the object, or may do so.
    pub replaces: bool,
}

impl UncomparedField {
    pub fn surely_replaces(&self) -> bool {
        self.replaces && self.reason.is_after_apply
    }
}

/// `expression` is the span where the value is written.
pub(crate) fn why_uncompared(
    instance: &Instance,
    value: &Value,
    expression: Span,
) -> Option<UnknownReason> {
    value.unknown_reason().or_else(|| assumption_in(instance, expression))
}

pub(crate) fn assumption_in(instance: &Instance, expression: Span) -> Option<UnknownReason> {
    let assumption = instance
        .assumptions
        .iter()
        .find(|assumption| !assumption.span.is_nowhere() && expression.contains(assumption.span))?;
    Some(assumption.reason.clone().into())
}

/// Returns the assumption that the instance's `count` or `for_each` rests on. Another value there
/// may take the instance away.
pub(crate) fn assumed_existence(instance: &Instance) -> Option<UncomparedField> {
    let assumption = instance.assumptions.iter().find(|assumption| assumption.span.is_nowhere())?;
    let reason = assumption.reason.clone().into();
    Some(UncomparedField { path: FieldPath::default(), reason, replaces: true })
}

/// Returns the assumption that the object's name or namespace rests on.
pub(crate) fn assumed_identity(desired: &DesiredObject) -> Option<UnknownReason> {
    let instance = &desired.instance;
    let metadata = desired.written.entry("metadata")?;
    ["name", "namespace"].into_iter().find_map(|name| {
        // The field may be written in a local or a file. Then only an expression around it is in
        // the resource's block, where the assumptions are.
        let innermost = [metadata.value.entry(name)?, metadata]
            .into_iter()
            .chain(desired.object_argument())
            .find(|entry| instance.block.span.contains(entry.value_span))?;
        assumption_in(instance, innermost.value_span)
    })
}
