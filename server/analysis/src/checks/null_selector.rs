//! Reports `null-selector`: a selector that is written as null is sent empty, and so selects
//! everything.

use kubetf_finding::Code;
use kubetf_kubernetes::{ApiResource, FieldPath, Step};

use crate::check::CheckContext;
use crate::object::Object;

/// `podSelector` is not listed, since to the API an absent one is the same as an empty one.
const SELECTOR_KEYS: [&str; 3] = ["namespaceSelector", "labelSelector", "selector"];

pub(super) fn check(cx: &CheckContext<'_>, object: &Object) {
    let Some(kind) = &object.api_resource else { return };
    // In a webhook or an admission policy, an absent selector selects everything too.
    if kind.gvk.group == "admissionregistration.k8s.io" {
        return;
    }
    for path in &object.prepared.null_objects {
        if is_selector(kind, path) {
            let message = format!(
                "`{path}` is null, which the provider sends as `{{}}`, and that selects everything"
            );
            cx.report(object.finding_at(Code::NullSelector, path, message));
        }
    }
}

fn is_selector(kind: &ApiResource, path: &FieldPath) -> bool {
    path.0.last().and_then(Step::as_key).is_some_and(|key| SELECTOR_KEYS.contains(&key))
        && kind.schema.at(path).is_some_and(|schema| schema.short_name() == "LabelSelector")
}

#[cfg(test)]
mod tests {
    use crate::fixture::{Fixture, check};

    const POLICY: &str = r#"
resource "kubernetes_manifest" "web" {
  manifest = {
    apiVersion = "networking.k8s.io/v1"
    kind       = "NetworkPolicy"
    metadata   = { name = "web", namespace = "shop" }
    spec       = { ingress = [{ from = [{ SELECTOR }] }] } # expect: null-selector
  }
}"#;

    #[test]
    fn a_null_namespace_selector_selects_everything() {
        check(&POLICY.replace("SELECTOR", "namespaceSelector = null"));
    }

    #[test]
    fn a_null_pod_selector_is_the_same_as_none() {
        let policy = POLICY.replace("SELECTOR", "podSelector = null");
        assert!(Fixture::new(&policy).analyse().findings.is_empty());
    }
}
