//! `--format sarif`: SARIF 2.1.0, for code scanning services.

use std::collections::{BTreeMap, BTreeSet};

use kubetf_analysis::{Code, Severity};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{Place, Report, describe_skip, root_title};
use crate::commands::summary;

const ESCAPED_IN_PATHS: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub fn format(report: &Report<'_>) -> Value {
    let codes: BTreeSet<_> = report.findings().map(|(_, finding)| finding.code).collect();
    let mut occurrences = BTreeMap::<_, usize>::new();
    let results = report.findings().map(|(_, finding)| {
        let occurrence = *occurrences.entry(&finding.identity).and_modify(|count| *count += 1).or_insert(1);
        let mut at = location(&finding.place);
        if let Some(address) = &finding.address {
            at["logicalLocations"] = json!([{ "fullyQualifiedName": address, "kind": "resource" }]);
        }
        let related = finding.related.iter().enumerate().map(|(id, (place, message))| {
            json!({ "id": id, "message": { "text": message }, "physicalLocation": location(place)["physicalLocation"] })
        });
        json!({
            "ruleId": finding.code.name(),
            "ruleIndex": codes.range(..finding.code).count(),
            "level": level(finding.severity),
            "message": { "text": finding.message },
            "locations": [at],
            "relatedLocations": related.collect::<Value>(),
            "partialFingerprints": { "kubetf/v1": format!("{}:{occurrence}", finding.identity.fingerprint()) },
        })
    });
    let rules: Value = codes.iter().copied().map(rule).collect();
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": { "name": "kubetf", "version": env!("CARGO_PKG_VERSION"), "rules": rules } },
            "columnKind": "unicodeCodePoints",
            "invocations": [invocation(report)],
            "results": results.collect::<Value>(),
        }],
    })
}

fn rule(code: Code) -> Value {
    let page = code.page();
    json!({
        "id": code.name(),
        "shortDescription": { "text": summary(code) },
        "help": { "text": page, "markdown": page },
        "defaultConfiguration": { "level": level(code.default_severity()) },
    })
}

fn invocation(report: &Report<'_>) -> Value {
    let notification = |level, text: String| json!({ "level": level, "message": { "text": text } });
    let failures = report.failures.iter().map(|failure| notification("error", failure.clone()));
    let skips = report.skips().map(|(root, skip)| {
        notification(
            "note",
            format!("Skipped in {}: {}", root_title(&root.name), describe_skip(skip)),
        )
    });
    json!({
        "executionSuccessful": report.failures.is_empty(),
        "toolExecutionNotifications": failures.chain(skips).collect::<Value>(),
    })
}

fn location(Place { file, start, end }: &Place) -> Value {
    json!({ "physicalLocation": {
        "artifactLocation": { "uri": utf8_percent_encode(file, ESCAPED_IN_PATHS).to_string() },
        "region": { "startLine": start.line, "startColumn": start.column, "endLine": end.line, "endColumn": end.column },
    } })
}

fn level(severity: Severity) -> &'static str {
    match severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Info => "note",
    }
}
