//! `null-selector`: a selector that is written as null goes out empty, and so selects everything.

use kubetf_kubernetes::{FieldPath, Step};

use crate::finding::{Code, Finding};
use crate::object::Object;

/// To the API an absent `podSelector` is the same as an empty one, as is either selector of a
/// webhook or a policy.
const KEYS: [&str; 3] = ["namespaceSelector", "labelSelector", "selector"];

pub(super) fn check(object: &Object, findings: &mut Vec<Finding>) {
    let Some(kind) = object
        .api_resource
        .as_ref()
        .filter(|kind| kind.gvk.group != "admissionregistration.k8s.io")
    else {
        return;
    };
    let is_selector = |path: &&FieldPath| {
        path.0.last().and_then(Step::as_key).is_some_and(|key| KEYS.contains(&key))
            && kind.schema.at(path).is_some_and(|schema| schema.short_name() == "LabelSelector")
    };
    for path in object.prepared.null_objects.iter().filter(is_selector) {
        if !Object::is_reported(findings, path) {
            let message = format!(
                "`{path}` is null, which the provider sends as `{{}}`, and that selects everything"
            );
            findings.push(object.finding_at(Code::NullSelector, path, message));
        }
    }
}
