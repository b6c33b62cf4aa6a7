//! Autoscalers, disruption budgets, quotas and limit ranges.

use super::container::not_negative;
use super::syntax::{Syntax, count_or_percent};
use crate::field::Field;
use crate::json::Json;
use crate::quantity::Quantity;
use crate::validate::ErrorList;

pub(super) fn autoscaler(autoscaler: &Field<'_>, report: &mut ErrorList<'_>) {
    let spec = autoscaler.get("spec");
    let (least, most) = (spec.get("minReplicas"), spec.get("maxReplicas"));
    // A feature gate lets an autoscaler with an object or external metric scale to zero.
    let may_idle = spec.get("metrics").is_unknown()
        || spec
            .get("metrics")
            .items()
            .any(|metric| !matches!(metric.get("type").text(), Some("Resource" | "Pods")));
    report.at_least(&least, i64::from(!may_idle));
    report.at_least(&most, 1);
    if most.int().zip(least.int()).is_some_and(|(most, least)| (1..least).contains(&most)) {
        report.invalid(&most, "not be below `minReplicas`").quoting(&least);
    }
    report.at_least(&spec.get("targetCPUUtilizationPercentage"), 1);
    Syntax::PathSegment.check(&spec.get("scaleTargetRef.name"), report);
}

pub(super) fn metric(metric: &Field<'_>, report: &mut ErrorList<'_>) {
    const TYPES: [&str; 5] = ["Resource", "Pods", "Object", "External", "ContainerResource"];
    const SOURCES: [&str; 5] = ["resource", "pods", "object", "external", "containerResource"];
    report.one_of(&metric.get("type"), &TYPES);
    let Some(index) = TYPES.iter().position(|name| metric.get("type").is(name)) else { return };
    let source = metric.get(SOURCES[index]);
    report.require(&source, " for this type of metric");
    if source.is_set() {
        for other in SOURCES.iter().filter(|key| **key != SOURCES[index]) {
            report.forbid(&metric.get(other), " for this type of metric");
        }
    }
    let target = source.get("target");
    report.one_of(&target.get("type"), &["Utilization", "Value", "AverageValue"]);
    report.at_least(&target.get("averageUtilization"), 1);
    for amount in [target.get("value"), target.get("averageValue")] {
        if amount.quantity().is_some_and(|amount| amount <= Quantity::ZERO) {
            report.invalid(&amount, "be above 0");
        }
    }
    match SOURCES[index] {
        "resource" | "containerResource" => {
            report.exactly_one(&target, &["averageUtilization", "averageValue"])
        }
        "external" => report.exactly_one(&target, &["value", "averageValue"]),
        "pods" if target.is_set() => report.require(&target.get("averageValue"), ""),
        _ => {}
    }
}

pub(super) fn scaling_rules(rules: &Field<'_>, report: &mut ErrorList<'_>) {
    report.range(&rules.get("stabilizationWindowSeconds"), 0, 3600);
    report.one_of(&rules.get("selectPolicy"), &["Max", "Min", "Disabled"]);
    for policy in rules.get("policies").items() {
        report.one_of(&policy.get("type"), &["Pods", "Percent"]);
        report.at_least(&policy.get("value"), 1);
        report.range(&policy.get("periodSeconds"), 1, 1800);
    }
}

pub(super) fn disruption_budget(spec: &Field<'_>, report: &mut ErrorList<'_>) {
    const BOUNDS: [&str; 2] = ["minAvailable", "maxUnavailable"];
    report.at_most_one(spec, &BOUNDS);
    for key in BOUNDS {
        count_or_percent(&spec.get(key), Some(100), report);
    }
}

pub(super) fn quota(spec: &Field<'_>, report: &mut ErrorList<'_>) {
    const STANDARD: &str = "cpu memory ephemeral-storage storage requests.cpu requests.memory requests.storage \
        requests.ephemeral-storage limits.cpu limits.memory limits.ephemeral-storage pods services secrets configmaps \
        resourcequotas replicationcontrollers persistentvolumeclaims services.nodeports services.loadbalancers";
    for (name, amount) in
        spec.get("hard").entries().filter(|(_, amount)| *amount.value != Json::Null)
    {
        not_negative(&amount, report);
        if !name.contains('/')
            && !name.contains("hugepages-")
            && !STANDARD.split(' ').any(|known| known == name)
        {
            let violation = report.invalid_key(
                &amount,
                "be a standard resource, or have a prefix as `count/jobs.batch` has",
            );
            violation.suggest_key(name, STANDARD.split(' '));
        }
    }
}

pub(super) fn limit_range_item(item: &Field<'_>, report: &mut ErrorList<'_>) {
    const RISING: [&str; 4] = ["min", "defaultRequest", "default", "max"];
    let kind = item.get("type");
    if kind.text().is_some_and(|name| !name.contains('/')) {
        report.one_of(&kind, &["Container", "Pod", "PersistentVolumeClaim"]);
    }
    if kind.is("Pod") {
        for defaults in ["default", "defaultRequest"].map(|key| item.get(key)) {
            if defaults.entries().any(|(_, amount)| amount.is_set()) {
                report.forbid(&defaults, " when `type` is \"Pod\"");
            }
        }
    }
    for (index, key) in RISING.iter().enumerate() {
        for (name, amount) in item.get(key).entries() {
            let mut bounds = RISING[index + 1..].iter().map(|higher| item.get(higher).key(name));
            if let Some(bound) = bounds
                .find(|bound| bound.quantity().is_some() && amount.quantity() > bound.quantity())
            {
                report
                    .invalid(&amount, format_args!("not be above `{}`", bound.path()))
                    .quoting(&bound);
            }
        }
    }
}
