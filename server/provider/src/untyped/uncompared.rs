//! Finds the values of a `kubernetes_manifest` or a `kubectl_manifest` that cannot be compared, and
//! tells whether a change to each replaces the object.

use kubetf_conversion::{children, entries};
use kubetf_hcl::{Entry, UnknownReason, Value};
use kubetf_kubernetes::FieldPath;

use crate::desired::{DesiredObject, Family};
use crate::ignore_changes;
use crate::uncompared::{UncomparedField, assumed_identity, assumption_in, why_uncompared};

/// A change to one of these replaces the object. Mirrors `PlanResourceChange` in the Kubernetes
/// provider's `manifest/provider/plan.go`, and `resourceKubectlManifest` in the kubectl provider's
/// `kubernetes/resource_kubectl_manifest.go`.
const IDENTITY_FIELDS: [&str; 4] = ["apiVersion", "kind", "metadata.name", "metadata.namespace"];

/// `object_argument` names the argument that holds the object. `always_replaces` says that any
/// change to that argument replaces the object.
pub(crate) fn uncompared_fields(
    desired: &DesiredObject,
    object_argument: &str,
    always_replaces: bool,
) -> Vec<UncomparedField> {
    let instance = &desired.instance;
    let mut fields = Vec::new();
    for entry in entries(&instance.body) {
        if entry.key != object_argument
            && !ignore_changes::names_attribute(&instance.lifecycle, &entry.key)
            && let Some(reason) = why_uncompared(instance, &entry.value, entry.value_span)
        {
            fields.push(UncomparedField { path: FieldPath::default(), reason, replaces: false });
        }
    }

    if let Some(entry) = instance.body.entry(object_argument)
        && !ignore_changes::names_attribute(&instance.lifecycle, object_argument)
    {
        for (path, reason) in unknown_fields(desired, entry) {
            fields.push(classify_unknown(desired.family, path, reason, always_replaces));
        }
        fields.extend(assumed_field(desired, entry, always_replaces));
    }
    fields
}

fn unknown_fields(desired: &DesiredObject, argument: &Entry) -> Vec<(FieldPath, UnknownReason)> {
    let mut unknown = Vec::new();
    collect_unknown(&desired.written, &mut FieldPath::default(), &mut unknown);
    if desired.family == Family::Manifest {
        unknown.retain(|(path, _)| !ignore_changes::covers_manifest_field(&desired.instance, path));
    } else if unknown.is_empty()
        && let Some(reason) = argument.value.unknown_reason()
    {
        // The unknown part may be in a YAML comment, which still changes the text.
        unknown.push((FieldPath::default(), reason));
    }
    unknown
}

/// Collects the innermost fields that are unknown.
fn collect_unknown(
    value: &Value,
    path: &mut FieldPath,
    unknown: &mut Vec<(FieldPath, UnknownReason)>,
) {
    let Some(reason) = value.unknown_reason() else { return };
    let count_before = unknown.len();
    for (step, child) in children(value) {
        path.0.push(step);
        collect_unknown(child, path, unknown);
        path.0.pop();
    }
    if unknown.len() == count_before {
        unknown.push((path.clone(), reason));
    }
}

fn classify_unknown(
    family: Family,
    path: FieldPath,
    mut reason: UnknownReason,
    always_replaces: bool,
) -> UncomparedField {
    let identity = IDENTITY_FIELDS.map(FieldPath::from_dotted);
    let may_change_identity = identity.iter().any(|field| field.starts_with(&path));
    // Only a manifest's own identity field surely replaces it. `kubectl_manifest` does not read a
    // body that is partly unknown, and Terraform may know the name inside an unknown parent.
    let surely_replaces =
        always_replaces || (family == Family::Manifest && identity.contains(&path));
    if may_change_identity && !surely_replaces {
        reason.is_after_apply = false;
    }
    UncomparedField { path, reason, replaces: may_change_identity || always_replaces }
}

fn assumed_field(
    desired: &DesiredObject,
    argument: &Entry,
    always_replaces: bool,
) -> Option<UncomparedField> {
    if let Some(reason) = assumed_identity(desired) {
        let path = FieldPath::from_dotted("metadata.name");
        return Some(UncomparedField { path, reason, replaces: true });
    }
    let reason = assumption_in(&desired.instance, argument.value_span)?;
    Some(UncomparedField { path: FieldPath::default(), reason, replaces: always_replaces })
}
