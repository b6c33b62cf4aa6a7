//! `--format github`: workflow commands, which GitHub Actions shows as annotations.

use kubetf_analysis::Severity;

use super::{FileRange, Report, ReportedFinding, text};
use crate::output::printable;

pub(super) fn format(report: &Report<'_>) -> String {
    let mut lines: Vec<_> =
        report.findings().map(|(_, finding)| annotation(report, finding)).collect();
    for failure in report.failures {
        lines.push(format!("::error title=kubetf::{}", escape(failure)));
    }
    for line in report.skip_sentences().chain([text::summary_line(report)]) {
        // The runner takes `##[` anywhere in a plain line for the start of a command.
        lines.push(printable(&line).replace("##[", "## ["));
    }
    lines.join("\n") + "\n"
}

fn annotation(report: &Report<'_>, finding: &ReportedFinding) -> String {
    let FileRange { file, start, end } = &finding.range;
    let command = match finding.severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Info => "notice",
    };
    let file = escape(file).replace(':', "%3A").replace(',', "%2C");
    let extent = if start.line == end.line {
        format!("col={},endColumn={}", start.column, end.column)
    } else {
        format!("endLine={}", end.line)
    };
    format!(
        "::{command} file={file},line={},{extent},title={}::{}",
        start.line,
        finding.code.name(),
        escape(&report.full_message(finding))
    )
}

fn escape(text: &str) -> String {
    printable(&text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")).into_owned()
}
