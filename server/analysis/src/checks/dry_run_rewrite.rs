//! Reports `perpetual-diff` where a dry run shows that the server, or its admission, stores another
//! value than the provider expects.

use kubetf_kubernetes::snapshot::DryRunOutcome;
use kubetf_provider::AcceptedDryRun;

use crate::check::{CheckContext, DryRun};
use crate::object::Object;

pub(super) fn check(cx: &CheckContext<'_>, object: &Object, dry_run: &DryRun<'_>) {
    let DryRunOutcome::Accepted(stored) = &dry_run.response.outcome else { return };
    let accepted = AcceptedDryRun {
        kind: object.api_resource.as_deref(),
        sent: dry_run.sent,
        stored,
        update: object.planned_change.as_ref().zip(object.live_object()),
        state: object.state.as_deref(),
        provider: object.provider.as_deref(),
    };
    for finding in object.desired.findings_after_dry_run(&object.prepared, &accepted) {
        cx.report(object.finding_from_provider(&finding));
    }
}

#[cfg(test)]
mod tests {
    use crate::fixes::tests::describe;
    use crate::fixture::samples::level_config_map;

    #[test]
    fn a_value_that_admission_rewrites_never_converges() {
        let text = level_config_map(r#""debug""#, "")
            + "
#- live
{apiVersion: v1, kind: Namespace, metadata: {name: shop}}
#- dry-run
a: {sets: {data.level: info}}";
        insta::assert_snapshot!(describe(&text), @r#"
        main.tf:6 perpetual-diff the server stores `data.level` as "info", so apply fails with "inconsistent result after apply" and never converges
          unsafe fix: Leave `data` to the cluster (computed_fields)
            +|  computed_fields = ["metadata.annotations", "metadata.labels", "data"]
          unsafe fix: Set `data.level` to "info"
            -|    data       = { level = "debug" }
            +|    data       = { level = "info" }
        skipped: not checked against the state: there is none
        "#);
    }
}
