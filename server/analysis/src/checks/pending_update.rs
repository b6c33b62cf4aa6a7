//! Reports `pending-change` for a field of the live object that apply would update.

use kubetf_finding::{Code, ProposedFix};
use kubetf_provider::planned_change::DiffCause;

use crate::check::CheckContext;
use crate::object::Object;

pub(super) fn check(cx: &CheckContext<'_>, object: &Object) {
    let Some(update) = object.update_in_place() else { return };
    for diff in &update.planned.diffs {
        if update.converges(diff) && diff.cause != DiffCause::Unknown && !update.is_drift(diff) {
            let message = object.describe_change(diff);
            let finding = object.finding_at(Code::PendingChange, &diff.path, message);
            cx.report(finding.with_fix(ProposedFix::plan()));
        }
    }
}

#[cfg(test)]
mod tests {
    use kubetf_finding::Code;

    use crate::fixes::tests::describe;
    use crate::fixture::samples::{APPLIED_LEVEL, LIVE_LEVEL, level_config_map};
    use crate::fixture::{check, listing};

    #[test]
    fn write_only_data_is_compared_by_its_revision_alone() {
        for (revision, findings) in [(1, 0), (2, 1)] {
            let analysis = check(&format!(
                "resource \"kubernetes_secret_v1\" \"login\" {{\n metadata {{ name = \"login\" }}\n \
             data_wo = {{ password = \"new\" }}\n data_wo_revision = {revision}\n}}\n\
             #- live\n{{apiVersion: v1, kind: Secret, type: Opaque, data: {{password: b2xk}}, \
             metadata: {{name: login, namespace: default}}}}\n\
             #- state\nkubernetes_secret_v1.login:\n  {{id: default/login, type: Opaque, data: null, data_wo_revision: 1, \
             metadata: [{{name: login, namespace: default}}]}}"
            ));
            assert_eq!(analysis.findings.len(), findings, "{:?}", listing(&analysis));
        }
    }

    #[test]
    fn a_value_that_another_manager_has_set_stays_unless_its_map_is_atomic() {
        let service = |metadata: &str, spec: &str| {
            format!(
                "{{apiVersion: v1, kind: Service, spec: {{ports: [{{port: 80}}], {spec}}}, \
                 metadata: {{name: a, namespace: default, {metadata}}}}}"
            )
        };
        let old_spec = "selector: {app: a, tier: b}, publishNotReadyAddresses: true";
        let managers = "managedFields: [{manager: other, operation: Apply, fieldsV1: \
                        {'f:spec': {'f:selector': {}, 'f:publishNotReadyAddresses': {}}}}]";
        let message_without = |field: &str| {
            let analysis = check(&format!(
                "resource \"kubectl_manifest\" \"a\" {{\n server_side_apply = true\n \
                 force_conflicts = true\n yaml_body = \"{}\"\n}}\n#- live\n{}\n\
                 #- state\nkubectl_manifest.a: {{yaml_body: \"{}\"}}",
                service("", &old_spec.replace(field, "")),
                service(managers, old_spec),
                service("", old_spec),
            ));
            let pending = analysis.findings.iter().find(|it| it.code == Code::PendingChange);
            pending.unwrap().message.clone()
        };
        assert_eq!(message_without(", tier: b"), "apply would remove `spec.selector.tier`");
        assert!(message_without(", publishNotReadyAddresses: true").contains("it stays"));
    }

    #[test]
    fn an_edit_names_both_values() {
        let text = level_config_map(r#""debug""#, "\n  field_manager { force_conflicts = true }")
            + LIVE_LEVEL
            + APPLIED_LEVEL;
        insta::assert_snapshot!(describe(&text), @r#"
        main.tf:6 pending-change apply would change `data.level` from "info" to "debug"
          unsafe fix: Plan
        "#);
    }
}
