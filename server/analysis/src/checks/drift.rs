//! Reports `drift` where someone has changed a field outside Terraform, and apply would undo that.

use kubetf_finding::{Finding, Severity};
use kubetf_provider::planned_change::DiffEffect;

use crate::check::CheckContext;
use crate::object::Object;

pub(super) fn check(cx: &CheckContext<'_>, object: &Object) {
    let Some(update) = object.update_in_place() else { return };
    for diff in update.drifted() {
        cx.report(update.drift_finding(diff));
    }

    // An upgrade leaves a change to a chart's custom resource alone, so that is only worth a note.
    if object.desired.rendered().is_some_and(|rendered| rendered.is_owned()) {
        let kept = update.planned.diffs.iter().filter(|diff| diff.effect == DiffEffect::Kept);
        for diff in kept.filter(|diff| update.is_drift(diff)) {
            cx.report(Finding { severity: Severity::Info, ..update.drift_finding(diff) });
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::fixes::tests::describe;
    use crate::fixture::samples::{changed_data, typed_settings};
    use crate::fixture::{check, listing};

    #[test]
    fn no_secret_value_is_shown_or_offered() {
        let analysis =
            check(&changed_data("Secret", r#"data = { a = "b2xk" } # expect: drift"#, "{a: bmV3}"));
        let shown = format!(
            "{:?} {:?} {} {:?} {:?}",
            listing(&analysis),
            analysis.findings[0].fixes,
            crate::diff::against_live(&analysis).text_against_live(),
            crate::diff::live_and_desired_yaml(&analysis.objects[0]),
            crate::render::objects(&analysis, false)
        );
        assert!(!shown.contains("b2xk") && !shown.contains("bmV3"), "{shown}");
        assert!(crate::render::objects(&analysis, true)[0].to_yaml().contains("b2xk"));
    }

    #[test]
    fn kubectl_ignores_what_it_is_told_to_and_what_admission_rewrote() {
        let text = |mark: &str, extra: &str, manager: &str| {
            format!(
                r#"resource "kubectl_manifest" "a" {{
  yaml_body = "{{apiVersion: v1, kind: ConfigMap, metadata: {{name: a}}, data: {{a: old}}}}" {mark}
  {extra}
}}
#- live
{{apiVersion: v1, kind: ConfigMap, data: {{a: new, extra: x}}, metadata: {{name: a, namespace: default, managedFields: [
  {{manager: {manager}, operation: Update, fieldsV1: {{"f:data": {{"f:a": {{}}}}}}}}]}}}}
#- state
kubectl_manifest.a:
  {{api_version: v1, kind: ConfigMap, name: a, yaml_body: "{{apiVersion: v1, kind: ConfigMap, metadata: {{name: a}}, data: {{a: old}}}}"}}"#
            )
        };
        check(&text("# expect: drift", "", "someone"));
        check(&text("", r#"ignore_fields = ["data"]"#, "someone"));
        check(&text("", "lifecycle { ignore_changes = all }", "someone"));
        check(&text("", "", "HashiCorp"));
    }

    #[test]
    fn drift_that_a_refresh_wrote_into_the_state_is_still_drift() {
        let refreshed = |mark| {
            typed_settings(
                &format!("{{ level = \"info\" }} # expect: {mark}"),
                "",
                "debug",
                "debug",
                "",
            )
        };
        check(&refreshed("drift").replace("WHEN", "2030-01-03T00:00:00Z"));
        // Made by hand, imported and applied since: this is an edit.
        check(&refreshed("pending-change").replace("WHEN", "2030-01-01T00:00:00Z"));
    }

    #[test]
    fn hidden_and_ignored_keys_are_not_drift() {
        let annotated =
            |annotation| typed_settings("{ level = \"info\" }", "", "info", "info", annotation);
        check(&annotated("extra: set"));
        check(&annotated("kubectl.kubernetes.io/note: set"));
        check(&format!(
            "provider \"kubernetes\" {{ ignore_annotations = [\"^mesh\"] }}\n{}",
            annotated("mesh.example.com/on: set")
        ));
        for ignored in ["all", "[data]", "[data[\"level\"]]"] {
            check(&typed_settings(
                "{ level = \"info\" }",
                &format!("lifecycle {{ ignore_changes = {ignored} }}"),
                "info",
                "debug",
                "",
            ));
        }
    }

    #[test]
    fn drift_names_its_author_and_both_values() {
        let text = changed_data("ConfigMap", r#"data = { a = "b2xk" }"#, "{a: new}");
        insta::assert_snapshot!(describe(&text), @r#"
        main.tf:6 drift `data.a` is "new" in the cluster, set by someone; apply would change it back to "b2xk"
          unsafe fix: Take the live value "new"
            -|    data = { a = "b2xk" }
            +|    data       = { a = "new" }
          unsafe fix: Leave `data` to the cluster (computed_fields)
            +|  computed_fields = ["metadata.annotations", "metadata.labels", "data"]
          unsafe fix: Plan
        "#);
    }
}
