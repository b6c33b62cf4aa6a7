//! `--format markdown`: a verdict, then what is dangerous, and the rest folded away.

use std::cmp::Reverse;

use kubetf_analysis::Severity;
use kubetf_repository::wording::counted;

use super::{Report, ReportedFinding, UnitReport, text};
use crate::arguments::FailOn;
use crate::markdown::{Document, bullet, code, sentence};

pub(super) fn format(report: &Report<'_>, fail_on: FailOn) -> String {
    let mut findings: Vec<_> = report.findings().collect();
    findings.sort_by_key(|(_, finding)| Reverse(finding.severity));
    let failing = findings.iter().filter(|(_, finding)| fail_on.includes(finding.severity)).count();
    let (serious, notes): (Vec<_>, Vec<_>) = findings.into_iter().partition(|(_, finding)| {
        finding.severity > Severity::Info || fail_on.includes(finding.severity)
    });

    let mut summary = sentence(&text::summary_line(report));
    if let Some(changes) = &report.changes {
        summary += &format!("\n\n{}", sentence(&changes.summary()));
    }
    let mut document = Document::new(&verdict(report, failing), &summary);
    let failures = report.failures.iter().map(|failure| bullet(&sentence(failure)));
    document.section("Why the check is incomplete", failures.collect());
    if let Some(changes) = &report.changes {
        changes.add_dangers(&mut document);
    }
    let item = |(unit, finding)| finding_item(report, unit, finding);
    document.section("Findings", serious.into_iter().map(item).collect());

    let (risks, skips): (Vec<_>, Vec<_>) = report.skips().partition(|(_, it)| it.skip.risks_data);
    let skip_item = |(unit, skip): (&UnitReport, _)| {
        bullet(&format!("In {}: {}", code(&unit.name), sentence(&report.describe_skip(skip))))
    };
    document.section("Data that may be at risk", risks.into_iter().map(skip_item).collect());
    document.details(&counted(notes.len(), "note"), notes.into_iter().map(item).collect());
    if let Some(changes) = &report.changes {
        changes.add_details(&mut document);
    }
    document.details(&counted(skips.len(), "skip"), skips.into_iter().map(skip_item).collect());
    document.finish()
}

fn verdict(report: &Report<'_>, failing: usize) -> String {
    let noun = if report.changes.is_some() { "new finding" } else { "finding" };
    let result = match failing {
        _ if !report.failures.is_empty() => "the check is incomplete".to_owned(),
        0 => "the check passes".to_owned(),
        _ => format!("the check fails on {}", counted(failing, noun)),
    };
    match report.changes.as_ref().and_then(|changes| changes.verdict()) {
        Some(danger) if failing == 0 => format!("{result}, but {danger}"),
        Some(danger) => format!("{result}, and {danger}"),
        None => result,
    }
}

fn finding_item(report: &Report<'_>, unit: &UnitReport, finding: &ReportedFinding) -> String {
    let place = code(&format!("{}:{}", finding.range.file, finding.range.start.line));
    let own = (&unit.name, &finding.environments);
    let roots = [own].into_iter().chain(finding.also_in.iter().map(|(root, own)| (root, own)));
    let names: Vec<_> = roots.map(|(root, own)| root.clone() + &report.suffix(own)).collect();
    let mut units = format!(" in {}", code(&text::some_names(report, &names)));
    if names == ["."] {
        units.clear();
    }
    let (severity, name) = (finding.severity.name(), finding.code.name());
    bullet(&format!("**{severity}** `{name}` at {place}{units}: {}", sentence(&finding.message)))
}
