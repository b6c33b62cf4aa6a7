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
