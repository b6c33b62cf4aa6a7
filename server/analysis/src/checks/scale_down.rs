//! Reports `data-loss` where apply scales a StatefulSet down, and its retention policy then deletes
//! claims.

use kubetf_finding::{Code, Finding, ProposedFix};
use kubetf_provider::planned_change::FieldDiff;

use crate::check::CheckContext;
use crate::object::Object;

pub(super) fn check(cx: &CheckContext<'_>, object: &Object) {
    if let Some(update) = object.update_in_place()
        && let Some(diff) = object.scale_down_among(&update.planned.diffs)
    {
        cx.report(
            finding(object, diff)
                .with_fixes(update.take_live_fix(diff))
                .with_fixes(update.ignore_fix(&diff.path))
                .with_fix(ProposedFix::plan()),
        );
    }

    // Where the live object was not seen, the state shows what the edits do.
    if object.live_object().is_none()
        && object.stays_in_place()
        && let Some(edit) = object.scale_down_among(&object.edits)
    {
        cx.report(finding(object, edit));
    }
}

fn finding(object: &Object, diff: &FieldDiff) -> Finding {
    let message = format!(
        "apply would scale the StatefulSet down through `{}`, and its retention policy then \
         deletes the claims of the pods that go",
        diff.path
    );
    object.finding_at(Code::DataLoss, &diff.path, message)
}

#[cfg(test)]
mod tests {
    use crate::fixes::tests::describe;

    #[test]
    fn fewer_replicas_delete_claims() {
        insta::assert_snapshot!(describe(r#"
resource "kubernetes_manifest" "db" {
  manifest = yamldecode(<<-YAML
    {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db, namespace: shop},
     spec: {replicas: 1, selector: {matchLabels: {app: db}},
       persistentVolumeClaimRetentionPolicy: {whenScaled: Delete},
       template: {metadata: {labels: {app: db}}, spec: {containers: [{name: db, image: db}]}},
       volumeClaimTemplates: [{metadata: {name: data},
         spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}}
  YAML
  )
}
#- state
kubernetes_manifest.db:
  manifest:
    {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db, namespace: shop},
     spec: {replicas: 3, selector: {matchLabels: {app: db}},
       persistentVolumeClaimRetentionPolicy: {whenScaled: Delete},
       template: {metadata: {labels: {app: db}}, spec: {containers: [{name: db, image: db}]}},
       volumeClaimTemplates: [{metadata: {name: data},
         spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}}"#), @r"
        main.tf:4 data-loss apply would scale the StatefulSet down through `spec.replicas`, and its retention policy then deletes the claims of the pods that go
        skipped: not checked against the cluster: kubetf is offline
        ");
    }
}
