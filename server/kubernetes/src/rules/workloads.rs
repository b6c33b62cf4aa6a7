//! Rules for the kinds that make pods from a template.

use super::syntax::{Syntax, count_or_percent};
use super::{cron, metadata, pod, storage};
use crate::error_list::ErrorList;
use crate::field::Field;
use crate::field_error::{FieldEdit, FieldErrorKind};

/// Mirrors `ValidateDeploymentSpec` in `pkg/apis/apps/validation`.
pub(super) fn deployment(deployment: &Field<'_>, errors: &mut ErrorList<'_>) {
    let spec = deployment.get("spec");
    controller_spec(&spec, None, errors);
    errors.at_least(&spec.get("revisionHistoryLimit"), 0);

    let deadline = spec.get("progressDeadlineSeconds");
    let min_ready = spec.get("minReadySeconds");
    let min_ready_seconds = min_ready.int().unwrap_or(0);
    if deadline.int().is_some_and(|seconds| seconds <= min_ready_seconds) {
        errors.invalid(&deadline, "be above `minReadySeconds`").quoting(&min_ready);
    } else if deadline.is_unset() && min_ready_seconds >= 600 {
        errors.invalid(&min_ready, "be below `progressDeadlineSeconds`, which defaults to 600");
    }

    deployment_strategy(&spec.get("strategy"), errors);
}

/// Mirrors `ValidateDeploymentStrategy` in `pkg/apis/apps/validation`.
fn deployment_strategy(strategy: &Field<'_>, errors: &mut ErrorList<'_>) {
    let rolling_update = strategy.get("rollingUpdate");
    if strategy.get("type").is("Recreate") {
        errors.forbid(&rolling_update, " when `type` is \"Recreate\"");
        return;
    }

    let max_unavailable = rolling_update.get("maxUnavailable");
    let unavailable = count_or_percent(&max_unavailable, Some(100), errors);
    let surge = count_or_percent(&rolling_update.get("maxSurge"), None, errors);
    if unavailable == Some(0) && surge == Some(0) {
        errors.invalid(&max_unavailable, "be above 0 when `maxSurge` is 0");
    }
}

/// Mirrors `ValidateReplicaSetSpec` in `pkg/apis/apps/validation`.
pub(super) fn replica_set(replica_set: &Field<'_>, errors: &mut ErrorList<'_>) {
    controller_spec(&replica_set.get("spec"), None, errors);
}

/// Mirrors `ValidateDaemonSetSpec` in `pkg/apis/apps/validation`.
pub(super) fn daemon_set(daemon_set: &Field<'_>, errors: &mut ErrorList<'_>) {
    let spec = daemon_set.get("spec");
    controller_spec(&spec, None, errors);
    errors.at_least(&spec.get("revisionHistoryLimit"), 0);
    if spec.get("updateStrategy.type").text_or("RollingUpdate") == Some("RollingUpdate") {
        daemon_set_rolling_update(&spec.get("updateStrategy.rollingUpdate"), errors);
    }
}

/// Mirrors `ValidateRollingUpdateDaemonSet` in `pkg/apis/apps/validation`.
fn daemon_set_rolling_update(rolling_update: &Field<'_>, errors: &mut ErrorList<'_>) {
    let max_unavailable = rolling_update.get("maxUnavailable");
    let max_surge = rolling_update.get("maxSurge");
    let mut unavailable = count_or_percent(&max_unavailable, Some(100), errors);
    let mut surge = count_or_percent(&max_surge, Some(100), errors);
    if max_unavailable.is_unset() {
        unavailable = Some(1);
    }
    if max_surge.is_unset() {
        surge = Some(0);
    }

    match (unavailable, surge) {
        (Some(0), Some(0)) => {
            errors.invalid(&max_unavailable, "be above 0 when `maxSurge` is 0");
        }
        (Some(1..), Some(1..)) => {
            errors.invalid(&max_surge, "be 0 unless `maxUnavailable`, which defaults to 1, is 0");
        }
        _ => {}
    }
}

/// Mirrors `ValidateStatefulSetSpec` in `pkg/apis/apps/validation`.
pub(super) fn stateful_set(stateful_set: &Field<'_>, errors: &mut ErrorList<'_>) {
    let spec = stateful_set.get("spec");
    let claim_templates = spec.get("volumeClaimTemplates");
    controller_spec(&spec, Some(&claim_templates), errors);
    for claim in claim_templates.items() {
        storage::claim(&claim, errors);
    }

    Syntax::DnsLabel.check(&spec.get("serviceName"), errors);
    errors.at_least(&spec.get("ordinals.start"), 0);
    errors.at_least(&spec.get("updateStrategy.rollingUpdate.partition"), 0);
    if spec.get("updateStrategy.type").is("OnDelete") {
        errors.forbid(&spec.get("updateStrategy.rollingUpdate"), " when `type` is \"OnDelete\"");
    }

    let retention_policy = spec.get("persistentVolumeClaimRetentionPolicy");
    for key in ["whenDeleted", "whenScaled"] {
        errors.one_of(&retention_policy.key(key), &["Retain", "Delete"]);
    }
}

/// Its selector is a plain map, and defaults to the pods' labels.
pub(super) fn replication_controller(controller: &Field<'_>, errors: &mut ErrorList<'_>) {
    pod::mounted_volumes(&controller.get("spec.template.spec"), None, errors);
}

/// Checks what is common to the kinds that keep pods running. Upstream repeats it for each kind.
fn controller_spec(
    spec: &Field<'_>,
    claim_templates: Option<&Field<'_>>,
    errors: &mut ErrorList<'_>,
) {
    errors.at_least(&spec.get("replicas"), 0);
    errors.at_least(&spec.get("minReadySeconds"), 0);

    let selector = spec.get("selector");
    let match_labels = selector.get("matchLabels");
    let has_no_labels = match_labels.value.is_known() && match_labels.value.entries().is_empty();
    if selector.is_set() && has_no_labels && selector.get("matchExpressions").is_unset() {
        errors.invalid(&selector, "not be empty");
    }

    let template = spec.get("template");
    metadata::selector_matches(&selector, &template.get("metadata.labels"), errors);
    pod::mounted_volumes(&template.get("spec"), claim_templates, errors);
    errors.one_of(&template.get("spec.restartPolicy"), &["Always"]);
    errors.forbid(&template.get("spec.activeDeadlineSeconds"), " for pods that are kept running");
}

/// Mirrors `ValidateJobSpec` in `pkg/apis/batch/validation`.
pub(super) fn job(job: &Field<'_>, errors: &mut ErrorList<'_>) {
    if job.get("spec.manualSelector").is_true() {
        let selector = job.get("spec.selector");
        errors.require_when(&selector, " with `manualSelector`");
        metadata::selector_matches(&selector, &job.get("spec.template.metadata.labels"), errors);
    }
}

/// Checks what is common to a Job and a CronJob's template.
///
/// Mirrors `validateJobSpec` in `pkg/apis/batch/validation`.
pub(super) fn job_spec(spec: &Field<'_>, errors: &mut ErrorList<'_>) {
    for key in [
        "parallelism",
        "completions",
        "activeDeadlineSeconds",
        "backoffLimit",
        "ttlSecondsAfterFinished",
    ] {
        errors.at_least(&spec.get(key), 0);
    }
    for rule in spec.select("podFailurePolicy.rules.*") {
        errors.exactly_one(&rule, &["onExitCodes", "onPodConditions"]);
    }
    job_completion_mode(spec, errors);
    pod::mounted_volumes(&spec.get("template.spec"), None, errors);
    job_restart_policy(spec, errors);
}

fn job_completion_mode(spec: &Field<'_>, errors: &mut ErrorList<'_>) {
    match spec.get("completionMode").text_or("NonIndexed") {
        // If `parallelism` and `completions` are both unset, both default to 1.
        Some("Indexed") if spec.get("parallelism").is_set() => {
            errors.require_when(&spec.get("completions"), " when `completionMode` is \"Indexed\"");
        }
        Some("NonIndexed") => {
            for key in ["backoffLimitPerIndex", "maxFailedIndexes", "successPolicy"] {
                errors.forbid(&spec.get(key), " unless `completionMode` is \"Indexed\"");
            }
        }
        _ => {}
    }
}

fn job_restart_policy(spec: &Field<'_>, errors: &mut ErrorList<'_>) {
    let pod_spec = spec.get("template.spec");
    let policy = pod_spec.get("restartPolicy");
    if pod_spec.is_set() && policy.is_null() {
        let path = policy.path();
        let message = format!("`{path}` is required for a Job's pods: \"OnFailure\" or \"Never\"");
        let error = errors.push(FieldErrorKind::MissingField, path, message);
        error.edit = Some(FieldEdit::Set("Never".into()));
    } else if spec.get("podFailurePolicy").is_set() {
        errors.one_of(&policy, &["Never"]);
    } else if policy.is("Always") || policy.is("") {
        let error = errors.invalid(&policy, "be \"OnFailure\" or \"Never\" for a Job's pods");
        error.edit = Some(FieldEdit::Set("OnFailure".into()));
    }
}

/// Mirrors `validateCronJobSpec` and `ValidateJobTemplateSpec` in `pkg/apis/batch/validation`.
pub(super) fn cron_job(cron_job: &Field<'_>, errors: &mut ErrorList<'_>) {
    let spec = cron_job.get("spec");
    for key in ["startingDeadlineSeconds", "successfulJobsHistoryLimit", "failedJobsHistoryLimit"] {
        errors.at_least(&spec.get(key), 0);
    }

    let schedule = spec.get("schedule");
    if let Some(must) = schedule.text().and_then(cron::unmet_requirement) {
        errors.invalid(&schedule, must);
    }
    let time_zone = spec.get("timeZone");
    if time_zone.value.as_str().is_some_and(|name| !may_be_time_zone(name)) {
        errors.invalid(&time_zone, "be a name from the time zone database, such as Europe/Paris");
    }

    if spec.get("jobTemplate").is_set() {
        errors.require(&spec.get("jobTemplate.spec"));
    }
    errors.forbid(&spec.get("jobTemplate.spec.selector"), ": each Job's selector is generated");
}

/// Only the server knows its time zone database, so this rules out what no database has.
fn may_be_time_zone(name: &str) -> bool {
    !name.is_empty() && !name.eq_ignore_ascii_case("local") && !name.contains([' ', ':'])
}
