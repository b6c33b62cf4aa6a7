//! Rules for autoscalers and disruption budgets.

use super::syntax::{Syntax, count_or_percent};
use crate::error_list::ErrorList;
use crate::field::Field;

/// Mirrors `validateHorizontalPodAutoscalerSpec` in `pkg/apis/autoscaling/validation`.
pub(super) fn autoscaler(autoscaler: &Field<'_>, errors: &mut ErrorList<'_>) {
    let spec = autoscaler.get("spec");
    let min_replicas = spec.get("minReplicas");
    let max_replicas = spec.get("maxReplicas");
    let lowest = if may_scale_to_zero(&spec.get("metrics")) { 0 } else { 1 };
    errors.at_least(&min_replicas, lowest);
    errors.at_least(&max_replicas, 1);
    if let Some(min) = min_replicas.int()
        && let Some(max) = max_replicas.int()
        && (1..min).contains(&max)
    {
        errors.invalid(&max_replicas, "not be below `minReplicas`").quoting(&min_replicas);
    }

    errors.at_least(&spec.get("targetCPUUtilizationPercentage"), 1);
    let target = spec.get("scaleTargetRef");
    Syntax::PathSegment.check(&target.get("name"), errors);

    // Only a ReplicationController is in the core group.
    if target.get("kind").text().is_some_and(|kind| kind != "ReplicationController") {
        let api_version = target.get("apiVersion");
        errors.require(&api_version);
        if api_version.text().is_some_and(|text| !text.contains('/')) {
            errors.invalid(&api_version, "name an API group, as \"apps/v1\" does");
        }
    }
}

/// A feature gate lets an autoscaler with an object or external metric scale to zero.
fn may_scale_to_zero(metrics: &Field<'_>) -> bool {
    metrics.is_unknown()
        || metrics.items().any(|item| !matches!(item.get("type").text(), Some("Resource" | "Pods")))
}

/// Mirrors `validateMetricSpec` in `pkg/apis/autoscaling/validation`.
pub(super) fn metric(metric: &Field<'_>, errors: &mut ErrorList<'_>) {
    const TYPES: [&str; 5] = ["Resource", "Pods", "Object", "External", "ContainerResource"];
    /// The field that describes the metric, for each of `TYPES`.
    const SOURCES: [&str; 5] = ["resource", "pods", "object", "external", "containerResource"];

    let metric_type = metric.get("type");
    errors.one_of(&metric_type, &TYPES);
    let Some(index) = TYPES.iter().position(|name| metric_type.is(name)) else { return };
    let source_key = SOURCES[index];

    let source = metric.get(source_key);
    errors.require_when(&source, " for this type of metric");
    if source.is_set() {
        for other_key in SOURCES.into_iter().filter(|key| *key != source_key) {
            errors.forbid(&metric.get(other_key), " for this type of metric");
        }
    }

    let target = source.get("target");
    metric_target(&target, errors);
    match source_key {
        "resource" | "containerResource" => {
            errors.exactly_one(&target, &["averageUtilization", "averageValue"]);
        }
        "external" => errors.exactly_one(&target, &["value", "averageValue"]),
        "pods" if target.is_set() => errors.require(&target.get("averageValue")),
        _ => {}
    }
}

/// Mirrors `validateMetricTarget` in `pkg/apis/autoscaling/validation`.
fn metric_target(target: &Field<'_>, errors: &mut ErrorList<'_>) {
    errors.one_of(&target.get("type"), &["Utilization", "Value", "AverageValue"]);
    errors.at_least(&target.get("averageUtilization"), 1);
    errors.positive(&target.get("value"));
    errors.positive(&target.get("averageValue"));
}

/// Mirrors `validateScalingRules` and `validateScalingPolicy` in `pkg/apis/autoscaling/validation`.
pub(super) fn scaling_rules(rules: &Field<'_>, errors: &mut ErrorList<'_>) {
    errors.range(&rules.get("stabilizationWindowSeconds"), 0, 3600);
    errors.one_of(&rules.get("selectPolicy"), &["Max", "Min", "Disabled"]);
    for policy in rules.get("policies").items() {
        errors.one_of(&policy.get("type"), &["Pods", "Percent"]);
        errors.at_least(&policy.get("value"), 1);
        errors.range(&policy.get("periodSeconds"), 1, 1800);
    }
}

/// Mirrors `ValidatePodDisruptionBudgetSpec` in `pkg/apis/policy/validation`.
pub(super) fn disruption_budget(spec: &Field<'_>, errors: &mut ErrorList<'_>) {
    const BOUNDS: [&str; 2] = ["minAvailable", "maxUnavailable"];

    errors.at_most_one(spec, &BOUNDS);
    for key in BOUNDS {
        count_or_percent(&spec.get(key), Some(100), errors);
    }
}
