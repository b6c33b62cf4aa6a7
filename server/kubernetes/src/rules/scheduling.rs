//! Where pods may run: tolerations, affinity, spread and priority.

use super::metadata;
use super::syntax::Syntax;
use crate::field::Field;
use crate::validate::ErrorList;

pub(super) fn toleration(toleration: &Field<'_>, report: &mut ErrorList<'_>) {
    let (key, value) = (toleration.get("key"), toleration.get("value"));
    Syntax::QualifiedName.check(&key, report);
    match toleration.get("operator").text_or("Equal") {
        Some("Exists") => report.forbid(&value, " when `operator` is \"Exists\""),
        Some("Equal") => {
            report.require(&key, " unless `operator` is \"Exists\"");
            Syntax::LabelValue.check(&value, report);
        }
        _ => {}
    }
    if toleration.get("effect").text_or("").is_some_and(|effect| effect != "NoExecute") {
        report.forbid(&toleration.get("tolerationSeconds"), " unless `effect` is \"NoExecute\"");
    }
}

pub(super) fn node_selector_term(term: &Field<'_>, report: &mut ErrorList<'_>) {
    for requirement in term.get("matchExpressions").items() {
        metadata::requirement(&requirement, report);
        let values = requirement.get("values");
        let compares = matches!(requirement.get("operator").text(), Some("Gt" | "Lt"));
        if compares && !values.is_unknown() && values.value.items().len() != 1 {
            report.invalid(&values, "have exactly one item with the operators `Gt` and `Lt`");
        }
    }
    term.select("matchFields.*.key").iter().for_each(|key| report.one_of(key, &["metadata.name"]));
}

pub(super) fn pod_affinity_term(term: &Field<'_>, report: &mut ErrorList<'_>) {
    Syntax::QualifiedName.check(&term.get("topologyKey"), report);
    Syntax::DnsLabel.check_each(term, "namespaces.*", report);
}

pub(super) fn weighted_term(term: &Field<'_>, report: &mut ErrorList<'_>) {
    report.range(&term.get("weight"), 1, 100);
}

pub(super) fn spread_constraint(constraint: &Field<'_>, report: &mut ErrorList<'_>) {
    report.at_least(&constraint.get("maxSkew"), 1);
    report.at_least(&constraint.get("minDomains"), 1);
    if constraint.get("whenUnsatisfiable").is("ScheduleAnyway") {
        report.forbid(
            &constraint.get("minDomains"),
            " unless `whenUnsatisfiable` is \"DoNotSchedule\"",
        );
    }
}

pub(super) fn priority_class(class: &Field<'_>, report: &mut ErrorList<'_>) {
    let (name, value) = (class.get("metadata.name"), class.get("value"));
    match name.text() {
        None | Some("system-cluster-critical" | "system-node-critical") => {}
        Some(text) if text.starts_with("system-") => {
            _ = report.invalid(&name, "not start with `system-`")
        }
        Some(_) if value.int() > Some(1_000_000_000) => {
            _ = report.invalid(&value, "be at most 1000000000")
        }
        Some(_) => {}
    }
}

pub(super) fn runtime_class(class: &Field<'_>, report: &mut ErrorList<'_>) {
    Syntax::DnsLabel.check(&class.get("handler"), report);
}
