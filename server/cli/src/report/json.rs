//! `--format json`.

use serde_json::{Value, json};

use super::{Place, Report};

pub fn format(report: &Report<'_>) -> Value {
    let findings = report.findings().map(|(root, finding)| {
        let mut entry = placed(&finding.place, &finding.message);
        entry["code"] = finding.code.name().into();
        entry["severity"] = finding.severity.name().into();
        entry["root"] = json!(root.name);
        entry["address"] = json!(finding.address);
        entry["related"] =
            finding.related.iter().map(|(place, message)| placed(place, message)).collect();
        entry
    });
    let skipped = report.skips().map(|(root, skip)| {
        json!({ "root": root.name, "address": skip.address.as_ref().map(ToString::to_string), "reason": skip.reason })
    });
    json!({
        "findings": findings.collect::<Value>(),
        "checked": report.checked(),
        "skipped": skipped.collect::<Value>(),
        "failures": report.failures,
        "inBaseline": report.in_baseline,
        "fixed": report.fixed,
    })
}

fn placed(Place { file, start, end }: &Place, message: &str) -> Value {
    json!({
        "file": file,
        "line": start.line,
        "column": start.column,
        "endLine": end.line,
        "endColumn": end.column,
        "message": message,
    })
}
