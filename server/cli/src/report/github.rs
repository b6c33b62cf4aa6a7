//! `--format github`: workflow commands, which GitHub Actions shows as annotations.

use kubetf_analysis::Severity;

use super::{Place, Report, ReportedFinding, describe_skip, root_title, text};
use crate::output::printable;

pub fn format(report: &Report<'_>) -> String {
    let findings = report.findings().map(|(_, finding)| annotation(finding));
    let failures =
        report.failures.iter().map(|failure| format!("::error title=kubetf::{}", escape(failure)));
    let skips = report.skips().map(|(root, skip)| {
        format!("Skipped in {}: {}", root_title(&root.name), describe_skip(skip))
    });
    // The runner takes `##[` anywhere in a plain line for the start of a command.
    let plain =
        skips.chain([text::last_line(report)]).map(|line| printable(&line).replace("##[", "## ["));
    findings.chain(failures).chain(plain).map(|line| line + "\n").collect()
}

fn annotation(finding: &ReportedFinding) -> String {
    let Place { file, start, end } = &finding.place;
    let command = match finding.severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Info => "notice",
    };
    let extent = match start.line == end.line {
        true => format!("col={},endColumn={}", start.column, end.column),
        false => format!("endLine={}", end.line),
    };
    let file = escape(file).replace(':', "%3A").replace(',', "%2C");
    let (line, code) = (start.line, finding.code.name());
    format!(
        "::{command} file={file},line={line},{extent},title={code}::{}",
        escape(&finding.message)
    )
}

fn escape(text: &str) -> String {
    printable(&text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")).into_owned()
}
