//! The kinds that make pods from a template.

use super::syntax::{Syntax, count_or_percent};
use super::{cron, metadata, pod, storage};
use crate::field::Field;
use crate::json::Json;
use crate::validate::{ErrorList, FieldEdit, FieldErrorKind};

pub(super) fn deployment(deployment: &Field<'_>, report: &mut ErrorList<'_>) {
    replica_set(deployment, report);
    let spec = deployment.get("spec");
    report.at_least(&spec.get("revisionHistoryLimit"), 0);
    let (deadline, ready) = (spec.get("progressDeadlineSeconds"), spec.get("minReadySeconds"));
    match (deadline.int(), ready.int()) {
        (Some(deadline_seconds), ready_seconds)
            if deadline_seconds <= ready_seconds.unwrap_or(0) =>
        {
            report.invalid(&deadline, "be above `minReadySeconds`").quoting(&ready);
        }
        (None, Some(600..)) if deadline.is_unset() => {
            report.invalid(&ready, "be below `progressDeadlineSeconds`, which defaults to 600");
        }
        _ => {}
    }
    let update = spec.get("strategy.rollingUpdate");
    if spec.get("strategy.type").is("Recreate") {
        return report.forbid(&update, " when `type` is \"Recreate\"");
    }
    let unavailable = count_or_percent(&update.get("maxUnavailable"), Some(100), report);
    if count_or_percent(&update.get("maxSurge"), None, report) == Some(0) && unavailable == Some(0)
    {
        report.invalid(&update.get("maxUnavailable"), "be above 0 when `maxSurge` is 0");
    }
}

pub(super) fn replica_set(set: &Field<'_>, report: &mut ErrorList<'_>) {
    controller(&set.get("spec"), None, report);
}

pub(super) fn daemon_set(set: &Field<'_>, report: &mut ErrorList<'_>) {
    replica_set(set, report);
    report.at_least(&set.get("spec.revisionHistoryLimit"), 0);
    if set.get("spec.updateStrategy.type").text_or("RollingUpdate") != Some("RollingUpdate") {
        return;
    }
    let [unavailable, surge] = ["maxUnavailable", "maxSurge"]
        .map(|key| set.get("spec.updateStrategy.rollingUpdate").key(key));
    let mut amount = |field: &Field<'_>, default| {
        count_or_percent(field, Some(100), report).or(field.is_unset().then_some(default))
    };
    match (amount(&unavailable, 1), amount(&surge, 0)) {
        (Some(0), Some(0)) => _ = report.invalid(&unavailable, "be above 0 when `maxSurge` is 0"),
        (Some(1..), Some(1..)) => {
            _ = report.invalid(&surge, "be 0 unless `maxUnavailable`, which defaults to 1, is 0")
        }
        _ => {}
    }
}

pub(super) fn stateful_set(set: &Field<'_>, report: &mut ErrorList<'_>) {
    let spec = set.get("spec");
    let claims = spec.get("volumeClaimTemplates");
    controller(&spec, Some(&claims), report);
    claims.items().for_each(|claim| storage::claim(&claim, report));
    Syntax::DnsLabel.check(&spec.get("serviceName"), report);
    report.at_least(&spec.get("ordinals.start"), 0);
    report.at_least(&spec.get("updateStrategy.rollingUpdate.partition"), 0);
    if spec.get("updateStrategy.type").is("OnDelete") {
        report.forbid(&spec.get("updateStrategy.rollingUpdate"), " when `type` is \"OnDelete\"");
    }
    for key in ["whenDeleted", "whenScaled"] {
        report.one_of(
            &spec.get("persistentVolumeClaimRetentionPolicy").key(key),
            &["Retain", "Delete"],
        );
    }
}

/// What the kinds share that keep pods running.
fn controller(spec: &Field<'_>, claim_templates: Option<&Field<'_>>, report: &mut ErrorList<'_>) {
    report.at_least(&spec.get("replicas"), 0);
    report.at_least(&spec.get("minReadySeconds"), 0);
    let (selector, template) = (spec.get("selector"), spec.get("template"));
    let labels = selector.get("matchLabels");
    let has_no_labels = labels.value.is_known() && labels.value.entries().is_empty();
    if selector.is_set() && has_no_labels && selector.get("matchExpressions").is_unset() {
        report.invalid(&selector, "not be empty");
    }
    metadata::selector_matches(&selector, &template.get("metadata.labels"), report);
    pod::mounts(&template.get("spec"), claim_templates, report);
    report.one_of(&template.get("spec.restartPolicy"), &["Always"]);
    report.forbid(&template.get("spec.activeDeadlineSeconds"), " for pods that are kept running");
}

pub(super) fn job(job: &Field<'_>, report: &mut ErrorList<'_>) {
    if job.get("spec.manualSelector").is_true() {
        report.require(&job.get("spec.selector"), " with `manualSelector`");
        metadata::selector_matches(
            &job.get("spec.selector"),
            &job.get("spec.template.metadata.labels"),
            report,
        );
    }
}

pub(super) fn job_spec(spec: &Field<'_>, report: &mut ErrorList<'_>) {
    for key in [
        "parallelism",
        "completions",
        "activeDeadlineSeconds",
        "backoffLimit",
        "ttlSecondsAfterFinished",
    ] {
        report.at_least(&spec.get(key), 0);
    }
    for rule in spec.select("podFailurePolicy.rules.*") {
        report.exactly_one(&rule, &["onExitCodes", "onPodConditions"]);
    }
    match spec.get("completionMode").text_or("NonIndexed") {
        // With neither of the two, both default to 1.
        Some("Indexed") if spec.get("parallelism").is_set() => {
            report.require(&spec.get("completions"), " when `completionMode` is \"Indexed\"");
        }
        Some("NonIndexed") => {
            for key in ["backoffLimitPerIndex", "maxFailedIndexes", "successPolicy"] {
                report.forbid(&spec.get(key), " unless `completionMode` is \"Indexed\"");
            }
        }
        _ => {}
    }
    let pod = spec.get("template.spec");
    pod::mounts(&pod, None, report);
    let policy = pod.get("restartPolicy");
    if pod.is_set() && *policy.value == Json::Null {
        let message =
            format!("`{}` is required for a Job's pods: \"OnFailure\" or \"Never\"", policy.path());
        report.push(FieldErrorKind::MissingField, policy.path(), message).edit =
            Some(FieldEdit::Set("Never".into()));
    } else if spec.get("podFailurePolicy").is_set() {
        report.one_of(&policy, &["Never"]);
    } else if policy.is("Always") || policy.is("") {
        report.invalid(&policy, "be \"OnFailure\" or \"Never\" for a Job's pods").edit =
            Some(FieldEdit::Set("OnFailure".into()));
    }
}

pub(super) fn cron_job(job: &Field<'_>, report: &mut ErrorList<'_>) {
    let spec = job.get("spec");
    for key in ["startingDeadlineSeconds", "successfulJobsHistoryLimit", "failedJobsHistoryLimit"] {
        report.at_least(&spec.get(key), 0);
    }
    let schedule = spec.get("schedule");
    if let Some(must) = schedule.text().and_then(cron::unmet_requirement) {
        report.invalid(&schedule, must);
    }
    let zone = spec.get("timeZone");
    if zone.value.as_str().is_some_and(|name| {
        name.is_empty() || name.eq_ignore_ascii_case("local") || name.contains([' ', ':'])
    }) {
        report.invalid(&zone, "be a name from the time zone database, such as Europe/Paris");
    }
    if spec.get("jobTemplate").is_set() {
        report.require(&spec.get("jobTemplate.spec"), "");
    }
    report.forbid(&spec.get("jobTemplate.spec.selector"), ": each Job's selector is generated");
}
