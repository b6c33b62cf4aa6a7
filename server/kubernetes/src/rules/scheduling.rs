//! Rules for where pods may run: tolerations, affinity, topology spread, priority and runtime.

use super::metadata;
use super::syntax::Syntax;
use crate::error_list::ErrorList;
use crate::field::Field;

/// Mirrors `ValidateTolerations` in `pkg/apis/core/validation`.
pub(super) fn toleration(toleration: &Field<'_>, errors: &mut ErrorList<'_>) {
    let key = toleration.get("key");
    let value = toleration.get("value");
    Syntax::QualifiedName.check(&key, errors);
    match toleration.get("operator").text_or("Equal") {
        Some("Exists") => errors.forbid(&value, " when `operator` is \"Exists\""),
        Some("Equal") => {
            errors.require_when(&key, " unless `operator` is \"Exists\"");
            Syntax::LabelValue.check(&value, errors);
        }
        _ => {}
    }

    if toleration.get("effect").text_or("").is_some_and(|effect| effect != "NoExecute") {
        errors.forbid(&toleration.get("tolerationSeconds"), " unless `effect` is \"NoExecute\"");
    }
}

/// Mirrors `ValidateNodeSelectorRequirement` and `ValidateNodeFieldSelectorRequirement` in
/// `pkg/apis/core/validation`.
pub(super) fn node_selector_term(term: &Field<'_>, errors: &mut ErrorList<'_>) {
    for requirement in term.get("matchExpressions").items() {
        metadata::selector_requirement(&requirement, errors);
        let values = requirement.get("values");
        let is_comparison = matches!(requirement.get("operator").text(), Some("Gt" | "Lt"));
        if is_comparison && !values.is_unknown() && values.value.items().len() != 1 {
            errors.invalid(&values, "have exactly one item with the operators `Gt` and `Lt`");
        }
    }
    for key in term.select("matchFields.*.key") {
        errors.one_of(&key, &["metadata.name"]);
    }
}

/// Mirrors `validatePodAffinityTerm` in `pkg/apis/core/validation`.
pub(super) fn pod_affinity_term(term: &Field<'_>, errors: &mut ErrorList<'_>) {
    Syntax::QualifiedName.check(&term.get("topologyKey"), errors);
    Syntax::DnsLabel.check_each(term, "namespaces.*", errors);
}

/// Mirrors `ValidatePreferredSchedulingTerms` and `validateWeightedPodAffinityTerms` in
/// `pkg/apis/core/validation`.
pub(super) fn weighted_term(term: &Field<'_>, errors: &mut ErrorList<'_>) {
    errors.range(&term.get("weight"), 1, 100);
}

/// Mirrors `validateTopologySpreadConstraints` and `validateMinDomains` in
/// `pkg/apis/core/validation`.
pub(super) fn spread_constraint(constraint: &Field<'_>, errors: &mut ErrorList<'_>) {
    let min_domains = constraint.get("minDomains");
    errors.at_least(&constraint.get("maxSkew"), 1);
    errors.at_least(&min_domains, 1);
    if constraint.get("whenUnsatisfiable").is("ScheduleAnyway") {
        errors.forbid(&min_domains, " unless `whenUnsatisfiable` is \"DoNotSchedule\"");
    }
}

/// Mirrors `ValidatePriorityClass` in `pkg/apis/scheduling/validation`.
pub(super) fn priority_class(class: &Field<'_>, errors: &mut ErrorList<'_>) {
    let name = class.get("metadata.name");
    let Some(text) = name.text() else { return };
    if matches!(text, "system-cluster-critical" | "system-node-critical") {
        return;
    }

    let value = class.get("value");
    if text.starts_with("system-") {
        errors.invalid(&name, "not start with `system-`");
    } else if value.int().is_some_and(|priority| priority > 1_000_000_000) {
        errors.invalid(&value, "be at most 1000000000");
    }
}

/// Mirrors `ValidateRuntimeClass` in `pkg/apis/node/validation`.
pub(super) fn runtime_class(class: &Field<'_>, errors: &mut ErrorList<'_>) {
    Syntax::DnsLabel.check(&class.get("handler"), errors);
}
