//! `--format sarif`: SARIF 2.1.0, for code scanning services.

use std::collections::{BTreeMap, BTreeSet};

use kubetf_analysis::{Code, Severity};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{FileRange, Report, ReportedFinding};
use crate::explain::{description, summary};

const ESCAPED_IN_PATHS: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub(super) fn format(report: &Report<'_>) -> Value {
    let codes: BTreeSet<_> = report.findings().map(|(_, finding)| finding.code).collect();
    let rules: Value = codes.iter().copied().map(rule).collect();

    // Findings with the same key are numbered, to keep their fingerprints apart.
    let mut occurrences = BTreeMap::<_, usize>::new();
    let mut results = Vec::new();
    for (_, finding) in report.findings() {
        let occurrence = occurrences.entry(&finding.key).or_default();
        *occurrence += 1;
        let rule_index = codes.range(..finding.code).count();
        results.push(result(report, finding, rule_index, *occurrence));
    }

    let driver = json!({ "name": "kubetf", "version": env!("CARGO_PKG_VERSION"), "rules": rules });
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": driver },
            "columnKind": "unicodeCodePoints",
            "invocations": [invocation(report)],
            "results": results,
        }],
    })
}

fn result(
    report: &Report<'_>,
    finding: &ReportedFinding,
    rule_index: usize,
    occurrence: usize,
) -> Value {
    let mut location = json!({ "physicalLocation": physical_location(&finding.range) });
    if let Some(address) = &finding.address {
        location["logicalLocations"] =
            json!([{ "fullyQualifiedName": address, "kind": "resource" }]);
    }

    let mut related = Vec::new();
    for (id, (range, message)) in finding.related.iter().enumerate() {
        related.push(json!({
            "id": id,
            "message": { "text": message },
            "physicalLocation": physical_location(range),
        }));
    }

    let fingerprint = format!("{}:{occurrence}", finding.key.fingerprint());
    let mut result = json!({
        "ruleId": finding.code.name(),
        "ruleIndex": rule_index,
        "level": level(finding.severity),
        "message": { "text": report.full_message(finding) },
        "locations": [location],
        "relatedLocations": related,
        // GitHub reads only the first of these.
        "partialFingerprints": { "primaryLocationLineHash": fingerprint, "kubetf/v1": fingerprint },
    });
    if !finding.environments.is_empty() {
        result["properties"] = json!({ "environments": finding.environments });
    }
    result
}

fn rule(code: Code) -> Value {
    let page = code.page();
    json!({
        "id": code.name(),
        "shortDescription": { "text": summary(code) },
        "fullDescription": { "text": description(code) },
        "help": { "text": page, "markdown": page },
        "defaultConfiguration": { "level": level(code.default_severity()) },
    })
}

fn invocation(report: &Report<'_>) -> Value {
    let failures = report.failures.iter().map(|failure| notification("error", failure));
    let skips = report.skip_sentences().map(|sentence| notification("note", &sentence));
    json!({
        "executionSuccessful": report.failures.is_empty(),
        "toolExecutionNotifications": failures.chain(skips).collect::<Value>(),
    })
}

fn notification(level: &str, text: &str) -> Value {
    json!({ "level": level, "message": { "text": text } })
}

fn physical_location(FileRange { file, start, end }: &FileRange) -> Value {
    json!({
        "artifactLocation": { "uri": utf8_percent_encode(file, ESCAPED_IN_PATHS).to_string() },
        "region": {
            "startLine": start.line,
            "startColumn": start.column,
            "endLine": end.line,
            "endColumn": end.column,
        },
    })
}

fn level(severity: Severity) -> &'static str {
    match severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Info => "note",
    }
}
