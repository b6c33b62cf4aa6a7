//! Gives a note where `replicas` is set on a workload that an autoscaler scales. It runs on the
//! autoscaler, since there are few of those.

use kubetf_finding::{Code, Finding, Severity};
use kubetf_kubernetes::{FieldPath, ObjectRef};

use crate::check::CheckContext;
use crate::object::Object;

pub(super) fn check(cx: &CheckContext<'_>, autoscaler: &Object) {
    let is_autoscaler = |own: &&ObjectRef| own.gvk.is("autoscaling", "HorizontalPodAutoscaler");
    let Some(own) = autoscaler.certain_ref().filter(is_autoscaler) else { return };
    let Some(target) = autoscaler.references.first() else { return };
    let target = ObjectRef {
        gvk: target.gvk.clone(),
        namespace: own.namespace.clone(),
        name: target.name.clone(),
    };
    let Some(workload) = cx.creator_of(&target, autoscaler) else { return };

    // Once the autoscaler has acted, the workload has a finding of its own.
    let path = FieldPath::from_dotted("spec.replicas");
    let Some(replicas) = workload.prepared.object.at(&path).and_then(|count| count.as_int()) else {
        return;
    };
    let is_rendered =
        [autoscaler, workload].iter().any(|object| object.desired.rendered().is_some());
    if replicas == 0
        || is_rendered
        || workload.desired.leaves_to_cluster(&path)
        || workload.has_drift_at(&path)
    {
        return;
    }
    let message = format!(
        "`replicas` is set, and `{}` also scales this workload, so Terraform and the autoscaler will \
         work against each other: leave it out",
        autoscaler.address()
    );
    let span = workload.desired.locate(&path).key;
    let mut finding = autoscaler.finding_on(Code::PerpetualDiff, span, message);
    finding.related.push((autoscaler.header(), "the autoscaler".into()));
    cx.report(Finding { severity: Severity::Info, ..finding });
}

#[cfg(test)]
mod tests {
    use crate::fixture::check;
    use crate::fixture::samples::deployment;

    fn scaled(replicas: &str, arguments: &str, target: &str) {
        let deployment = deployment(replicas, arguments);
        check(&format!(
            r#"
{deployment}
resource "kubernetes_horizontal_pod_autoscaler_v2" "web" {{
  metadata {{
    name      = "web"
    namespace = "shop"
  }}
  spec {{
    max_replicas = 5
    scale_target_ref {{ {target}
      kind = "Deployment"
      name = "web"
    }}
  }}
}}"#
        ));
    }

    #[test]
    fn replicas_beside_an_autoscaler_get_a_note_unless_they_are_left_to_it() {
        let target = "\napi_version = \"apps/v1\"";
        scaled("replicas = 2 # expect: perpetual-diff", "", target);
        scaled("", "", target);
        scaled("replicas = 2", "computed_fields = [\"spec.replicas\"]", target);
        scaled("replicas = 2", "lifecycle { ignore_changes = [manifest.spec.replicas] }", target);
    }

    #[test]
    fn a_target_needs_its_api_version() {
        scaled("", "", "# expect: missing-field");
    }
}
