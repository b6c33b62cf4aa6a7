//! Reports `perpetual-diff` for a difference from the live object that no apply can end.

use kubetf_finding::{Code, Finding, ProposedFix};
use kubetf_kubernetes::Json;
use kubetf_provider::planned_change::{DiffEffect, FieldDiff};

use crate::check::CheckContext;
use crate::object::{Comparison, Object};

pub(super) fn check(cx: &CheckContext<'_>, object: &Object) {
    let Some(update) = object.update_in_place() else { return };
    for diff in &update.planned.diffs {
        if let Some(finding) = failed(update, diff) {
            cx.report(finding);
        }
    }
}

fn failed(update: Comparison<'_>, diff: &FieldDiff) -> Option<Finding> {
    let object = update.object;
    let FieldDiff { path, live_path, .. } = diff;
    let mut fixes = Vec::new();
    let message = match update.effect_of(diff) {
        DiffEffect::Update | DiffEffect::Relinquished | DiffEffect::Replace | DiffEffect::Kept => {
            return None;
        }
        DiffEffect::NeverSent => {
            fixes.extend(update.take_live_fix(diff));
            format!(
                "{}, and the provider never sends a change to it: every plan shows it again",
                update.describe_live(diff)
            )
        }
        DiffEffect::PatchFails => {
            fixes.push(object.plan_replacement_fix());
            format!(
                "`{live_path}` is empty in the cluster, and the provider's patch needs a list to \
                 add to, so every apply fails: add one item with kubectl, or replace the object"
            )
        }
        DiffEffect::RemovalFails => {
            fixes.push(object.plan_replacement_fix());
            fixes.extend(update.take_live_fix(diff));
            format!(
                "the provider sends an empty `{live_path}` in place of none, so every apply fails: \
                 remove it with kubectl, or replace the object"
            )
        }
        DiffEffect::PlanFails => {
            fixes.extend(update.take_live_fix(diff));
            format!(
                "{}{}, which gives a free-form value under `computed_fields` another shape: plan \
                 fails with \"Failed to update proposed state from prior state\"",
                update.describe_live(diff),
                update.set_by(diff)
            )
        }
        DiffEffect::MergeKeyCollision => {
            let header = object.header();
            fixes.push(ProposedFix::insert_at(header, "server_side_apply", Json::Bool(true)));
            format!(
                "a client-side apply takes `{path}` for the live item that it resembles, and keeps \
                 only one of the two: set `server_side_apply = true`"
            )
        }
        DiffEffect::NotRemovable => {
            fixes.extend(update.take_live_fix(diff));
            fixes.extend(update.ignore_fix(path));
            format!(
                "`{live_path}` is only in the cluster{}: apply cannot remove it, and fails with \
                 \"inconsistent result after apply\"",
                update.set_by(diff)
            )
        }
    };
    Some(object.finding_at(Code::PerpetualDiff, path, message).with_fixes(fixes))
}

#[cfg(test)]
mod tests {
    use crate::fixture::check;
    use crate::fixture::samples::changed_data;

    #[test]
    fn a_key_that_another_manager_adds_to_a_map_stays() {
        check(&changed_data(
            "ConfigMap",
            r#"data = { a = "b2xk" } # expect: perpetual-diff"#,
            "{a: b2xk, extra: x}",
        ));
        check(&changed_data("ConfigMap", r#"data = { a = "b2xk" } # expect: drift"#, "{}"));
    }
}
