//! Reports `immutable-field` where plan shows an update that the API server would refuse.

use kubetf_finding::{Code, Skip};
use kubetf_kubernetes::immutable;
use kubetf_provider::planned_change::DiffEffect;

use crate::check::CheckContext;
use crate::object::Object;

pub(super) fn check(cx: &CheckContext<'_>, object: &Object) {
    if cx.base().is_some() {
        return check_against_base(cx, object);
    }
    if object.may_be_replaced() {
        if object.planned_change.as_ref().is_some_and(|planned| planned.request.is_some()) {
            cx.skip(Skip::of_checks(format!(
                "whether `{}` can change in place is not checked, as apply may replace it",
                object.address()
            )));
        }
        return;
    }
    let Some(update) = object.update_in_place() else { return };
    if update.planned.diffs.is_empty() {
        return;
    }

    let updated = update.planned.applied_to(update.live);
    let mut reported = Vec::new();
    for diff in &update.planned.diffs {
        if diff.effect.leaves_live_value() {
            continue;
        }
        let forbidden =
            immutable::check_update(update.live, &updated, update.kind, &diff.live_path);
        let Some(forbidden) = forbidden else { continue };
        let outcome = if diff.effect == DiffEffect::NeverSent {
            "apply reports success without sending it, and every plan shows it again"
        } else if object.desired.rendered().is_some() {
            "the next upgrade fails, after it has changed the objects before this one"
        } else {
            "plan shows an update, and apply fails"
        };
        let message =
            format!("{}, and {}; {outcome}", update.describe_live(diff), forbidden.reason);
        let finding = object.finding_at(Code::ImmutableField, &diff.path, message);

        // One expression can change several members of one immutable field.
        let place = (forbidden.field, finding.span);
        if !reported.contains(&place) {
            reported.push(place);
            let finding = finding.with_fixes(update.take_live_fix(diff));
            cx.report(finding.with_fix(object.plan_replacement_fix()));
        }
    }
}

fn check_against_base(cx: &CheckContext<'_>, object: &Object) {
    let mut changes = object.forbidden_changes();
    changes.dedup_by(|(_, a), (_, b)| a.field == b.field);
    for (path, forbidden) in changes {
        let message = format!("`{path}` is edited, and {}, so apply fails", forbidden.reason);
        cx.report(object.finding_at(Code::ImmutableField, &path, message));
    }
}

#[cfg(test)]
mod tests {
    use crate::fixture::samples::POD_TEMPLATE;
    use crate::fixture::{Fixture, check};

    #[test]
    fn with_no_state_force_new_may_replace_what_cannot_change() {
        let retyped = |force_new: bool, mark: &str| {
            check(&format!(
                r#"resource "kubectl_manifest" "a" {{
  force_new = {force_new}
  yaml_body = "{{apiVersion: v1, kind: Secret, metadata: {{name: a, namespace: shop}}, type: example.com/a}}" {mark}
}}
#- live
{{apiVersion: v1, kind: Secret, type: Opaque, metadata: {{name: a, namespace: shop}}}}"#
            ))
        };
        retyped(false, "# expect: immutable-field");
        retyped(true, "");
    }

    #[test]
    fn the_offer_to_replace_a_stateful_set_names_the_claims_that_go_with_it() {
        for (policy, ending) in
            [("Delete", ", and the data in its claims"), ("Retain", "StatefulSet shop/db")]
        {
            let object = |service: &str| {
                format!(
                    "{{apiVersion: apps/v1, kind: StatefulSet, metadata: {{name: db, namespace: shop}}, spec: {{{POD_TEMPLATE}, \
                 serviceName: {service}, persistentVolumeClaimRetentionPolicy: {{whenDeleted: {policy}}}, \
                 volumeClaimTemplates: [{{metadata: {{name: data}}, spec: {{accessModes: [ReadWriteOnce], \
                 resources: {{requests: {{storage: 1Gi}}}}}}}}]}}}}"
                )
            };
            let (old, new) = (object("old"), object("new"));
            let text = format!(
                "resource \"kubernetes_manifest\" \"db\" {{\n  manifest = yamldecode(\"{new}\")\n}}\n\
             #- live\n{old}\n#- state\nkubernetes_manifest.db: {{manifest: {old}}}"
            );
            let analysis = Fixture::new(&text).analyse();
            let mut titles =
                analysis.findings.iter().flat_map(|finding| &finding.fixes).map(|fix| &fix.title);
            let title = titles.find(|title| title.starts_with("Plan a replacement")).unwrap();
            assert!(title.ends_with(ending), "{title}");
        }
    }
}
