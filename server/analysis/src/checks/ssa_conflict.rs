//! Reports `ssa-conflict` where server-side apply would change a field that another manager owns.

use kubetf_finding::{Action, Code, Finding, ProposedFix};
use kubetf_kubernetes::ownership::{self, Conflict};
use kubetf_kubernetes::snapshot::RequestVerb;

use crate::check::CheckContext;
use crate::object::{Comparison, Object};

pub(super) fn check(cx: &CheckContext<'_>, object: &Object) {
    let Some(update) = object.update_in_place() else { return };
    let Some(request) = &update.planned.request else { return };
    if request.verb != RequestVerb::Apply || request.force {
        return;
    }
    let manager = &request.field_manager;
    for conflict in ownership::conflicts(update.live, &request.body, manager, update.kind) {
        cx.report(finding(update, &conflict));
    }
}

fn finding(update: Comparison<'_>, conflict: &Conflict) -> Finding {
    let object = update.object;
    let Conflict { path, manager, live, .. } = conflict;
    let value = match live {
        Some(live) => object.show(path, live),
        None => "unset".to_owned(),
    };
    let message = format!(
        "`{path}` is {value} in the cluster, set by {manager}: apply would fail on a conflict"
    );

    let mut fixes = Vec::new();
    // The provider may send a field that is not written, and then there is nothing to edit.
    if object.desired.locate(path).is_exact {
        if let Some(live) = live
            && !object.hides(path, live)
        {
            fixes.push(ProposedFix::take_live_value(path.clone(), live.clone()));
        }
        fixes.extend(update.ignore_fix(path));
        let title = format!("Drop `{path}`, leaving it to {}", manager.name);
        fixes.push(ProposedFix::new(title, Action::remove_field(path.clone())));
    }
    let title = format!("Force conflicts, taking the field from {}", manager.name);
    fixes.push(ProposedFix::new(title, Action::ForceConflicts));
    object.finding_at(Code::SsaConflict, path, message).with_fixes(fixes)
}

#[cfg(test)]
mod tests {
    use crate::fixes::tests::describe;
    use crate::fixture::check;
    use crate::fixture::samples::scaled_deployment;

    #[test]
    fn a_conflict_names_the_manager_and_the_live_value_and_has_four_fixes() {
        for has_state in [true, false] {
            let analysis =
                check(&scaled_deployment("replicas = 2 # expect: ssa-conflict", "", has_state));
            let conflict = &analysis.findings[0];
            assert!(
                conflict.message.contains("is 5 in the cluster, set by autoscaler"),
                "{}",
                conflict.message
            );
            assert_eq!(conflict.fixes.len(), 4);
        }
    }

    #[test]
    fn what_ends_a_conflict_and_what_does_not() {
        check(&scaled_deployment("replicas = 5 # expect: pending-change", "", true));
        check(&scaled_deployment("", "", true));
        check(&scaled_deployment("replicas = 2", r#"computed_fields = ["spec.replicas"]"#, true));
        check(&scaled_deployment(
            "replicas = 2 # expect: drift",
            "field_manager { force_conflicts = true }",
            true,
        ));
        check(&scaled_deployment(
            "replicas = 2 # expect: ssa-conflict",
            r#"computed_fields = ["spec[\"replicas\"]"]"#,
            true,
        ));
        check(&scaled_deployment(
            "replicas = 2 # expect: ssa-conflict",
            "lifecycle { ignore_changes = [manifest.spec.replicas] }",
            true,
        ));
    }

    #[test]
    fn with_no_state_an_edit_that_took_every_field_is_still_seen() {
        let edited = |manager: &str, mark: &str| {
            check(&format!(
                r#"resource "kubernetes_manifest" "a" {{
  manifest = {{
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata   = {{ name = "a", namespace = "shop" }}
    data       = {{ level = "info" }} {mark}
  }}
}}
#- live
{{apiVersion: v1, kind: ConfigMap, data: {{level: debug}}, metadata: {{name: a, namespace: shop, managedFields: [
  {{manager: {manager}, operation: Update, fieldsV1: {{"f:data": {{"f:level": {{}}}}}}}}]}}}}"#
            ));
        };
        edited("kubectl-edit", "# expect: ssa-conflict");
        edited("kubectl-create", "");
    }

    #[test]
    fn the_fixes_yield_or_force() {
        let text = scaled_deployment("replicas = 2", "", true);
        insta::assert_snapshot!(describe(&text), @r#"
        main.tf:7 ssa-conflict `spec.replicas` is 5 in the cluster, set by autoscaler (scale): apply would fail on a conflict
          unsafe fix: Take the live value 5
            -|      replicas = 2
            +|      replicas = 5
          unsafe fix: Leave `spec.replicas` to the cluster (computed_fields)
            +|  computed_fields = ["metadata.annotations", "metadata.labels", "spec.replicas"]
          unsafe fix: Drop `spec.replicas`, leaving it to autoscaler
            -|      replicas = 2
          unsafe fix: Force conflicts, taking the field from autoscaler
            +|
            +|  field_manager {
            +|    force_conflicts = true
            +|  }
        "#);
    }
}
