//! `--format json`.

use serde_json::{Value, json};

use super::blocks::BlockCounts;
use super::{FileRange, Report, ReportedFinding, ReportedSkip, UnitReport};

pub(super) fn format(report: &Report<'_>) -> Value {
    let findings: Value = report.findings().map(finding_entry).collect();
    let skipped: Value = report.skips().map(skip_entry).collect();
    let BlockCounts { checked, partly_checked, skipped: skipped_blocks, switched_off } =
        BlockCounts::of(report);
    json!({
        "blocks": {
            "checked": checked,
            "partlyChecked": partly_checked,
            "skipped": skipped_blocks,
            "switchedOff": switched_off,
        },
        "findings": findings,
        "checked": report.checked(),
        "skipped": skipped,
        "failures": report.failures,
        "inBaseline": report.in_baseline,
        "notNew": report.not_new(),
        "fixed": report.fixed,
    })
}

fn finding_entry((unit, finding): (&UnitReport, &ReportedFinding)) -> Value {
    let mut entry = located_message(&finding.range, &finding.message);
    entry["code"] = finding.code.name().into();
    entry["severity"] = finding.severity.name().into();
    entry["root"] = json!(unit.name);
    entry["environment"] = json!(finding.environments.first());
    entry["environments"] = json!(finding.environments);
    entry["address"] = json!(finding.address);
    entry["related"] =
        finding.related.iter().map(|(range, message)| located_message(range, message)).collect();
    entry
}

fn skip_entry((unit, reported): (&UnitReport, &ReportedSkip)) -> Value {
    let ReportedSkip { skip, environments } = reported;
    json!({
        "root": unit.name,
        "environment": environments.first(),
        "environments": environments,
        "address": skip.address.as_ref().map(ToString::to_string),
        "reason": skip.reason,
    })
}

fn located_message(FileRange { file, start, end }: &FileRange, message: &str) -> Value {
    json!({
        "file": file,
        "line": start.line,
        "column": start.column,
        "endLine": end.line,
        "endColumn": end.column,
        "message": message,
    })
}
