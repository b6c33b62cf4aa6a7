//! Reports a field that differs from the live object, and that the provider changes by replacing
//! the object. The code is `data-loss`, `drift`, `pending-replace` or `immutable-field`.

use kubetf_finding::{Code, ProposedFix};
use kubetf_provider::planned_change::{DiffEffect, FieldDiff};

use crate::check::CheckContext;
use crate::object::{Comparison, NAME_IS_TAKEN, Object};
use crate::state_index::StateMatch;

pub(super) fn check(cx: &CheckContext<'_>, object: &Object) {
    let Some(comparison) = object.comparison() else { return };
    for diff in &comparison.planned.diffs {
        if diff.effect == DiffEffect::Replace {
            check_field(cx, comparison, diff);
        }
    }
}

fn check_field(cx: &CheckContext<'_>, comparison: Comparison<'_>, diff: &FieldDiff) {
    let object = comparison.object;
    let cause = format!("{} and cannot change in place", comparison.describe_live(diff));
    if object.is_blocked_by_its_name() {
        let message = format!("{cause}; {NAME_IS_TAKEN}");
        let finding = object.finding_at(Code::ImmutableField, &diff.path, message);
        cx.report(finding.with_fixes(comparison.take_live_fix(diff)));
        return;
    }

    let finding = object.replacement_finding(Some(&diff.path), &cause);
    if finding.code == Code::DataLoss {
        cx.report(finding.with_fixes(comparison.take_live_fix(diff)).with_fix(ProposedFix::plan()));
    } else if comparison.is_drift(diff) {
        cx.report(comparison.drift_finding(diff));
    } else if object.state_match != StateMatch::Unknown {
        cx.report(finding.with_fix(ProposedFix::plan()));
    }
}

#[cfg(test)]
mod tests {
    use crate::fixes::tests::describe;

    #[test]
    fn a_field_that_cannot_change_replaces_a_claim() {
        insta::assert_snapshot!(describe(r#"
resource "kubernetes_persistent_volume_claim_v1" "data" {
  metadata { name = "data" }
  spec {
    access_modes       = ["ReadWriteOnce"]
    storage_class_name = "fast"
    resources { requests = { storage = "1Gi" } }
  }
}
#- live
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: default},
 spec: {accessModes: [ReadWriteOnce], storageClassName: slow, resources: {requests: {storage: 1Gi}}}}
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: fast}}
#- state
kubernetes_persistent_volume_claim_v1.data: {id: default/data, metadata: [{name: data}]}"#), @r#"
        main.tf:5 data-loss `spec.storage_class_name` is "slow" in the cluster and cannot change in place, so apply would delete the live PersistentVolumeClaim, and the data on its volume, to create a new one
          unsafe fix: Take the live value "slow"
            -|    storage_class_name = "fast"
            +|    storage_class_name = "slow"
          unsafe fix: Plan
        "#);
    }
}
