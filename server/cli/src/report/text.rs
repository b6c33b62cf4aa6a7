//! `--format text`: the report for people.

mod notes;
mod skips;

use std::collections::BTreeSet;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use kubetf_analysis::Severity;
use kubetf_repository::wording::counted;

use super::blocks::BlockCounts;
use super::{Report, ReportedFinding};
use crate::output::{BOLD, printable};

/// More names than this are given as a number.
const MAX_NAMES: usize = 3;

/// Notes and skips are each grouped by cause if they would take more lines than this.
const MAX_UNGROUPED_LINES: usize = 8;

/// The lines about notes or about skips.
struct Listing {
    text: String,
    is_grouped: bool,
}

pub(super) fn format(report: &Report<'_>) -> String {
    let mut text = String::new();
    for unit in report.units {
        let mut findings = unit.findings.iter().filter(|finding| finding.is_in_full).peekable();
        if report.units.len() > 1 && findings.peek().is_some() {
            text += &format!("{BOLD}== {} =={BOLD:#}\n\n", printable(&unit.name));
        }
        for finding in findings {
            text += &format_finding(report, finding);
            text += "\n\n";
        }
    }

    let listings = [notes::list(report), skips::list(report)];
    for listing in listings.iter().filter(|listing| !listing.text.is_empty()) {
        text += &listing.text;
        text += "\n";
    }
    if listings.iter().any(|listing| listing.is_grouped) {
        text += "To list every note and skip, add --all.\n";
    }
    if report.with_unlisted_fixes > 0 {
        let findings = counted(report.with_unlisted_fixes, "more finding");
        text += &format!(
            "Fixes are not listed for {findings}. An editor offers them, and --fix takes the safe \
             ones.\n"
        );
    }
    let blocks = BlockCounts::of(report).sentence().map(|sentence| format!(" {sentence}"));
    let summary = summary_line(report) + &blocks.unwrap_or_default();
    text + &format!("{BOLD}{}{BOLD:#}\n", printable(&summary))
}

/// Joins a few names, or else gives the first and a number.
pub(super) fn some_names(report: &Report<'_>, names: &[String]) -> String {
    if names.len() <= MAX_NAMES || report.lists_all {
        return names.join(", ");
    }
    format!("{} and {} more", names[0], names.len() - 1)
}

/// Says how much was checked and against what, what was found, and how much was skipped.
pub(super) fn summary_line(report: &Report<'_>) -> String {
    if report.units.is_empty() {
        let cause =
            if report.failures.is_empty() { ": no Terraform root module was found" } else { "" };
        return format!("Nothing was checked{cause}.");
    }

    let mut parts = vec![finding_counts(report)];
    parts.extend(skip_counts(report));
    if report.fixed > 0 {
        parts.push(format!("{} fixed", report.fixed));
    }
    if report.not_new() > 0 {
        parts.push(format!("{} not new", report.not_new()));
    }
    if report.in_baseline > 0 {
        parts.push(format!("{} in the baseline", report.in_baseline));
    }
    if !report.failures.is_empty() {
        parts.push("the check is incomplete".into());
    }

    let objects = counted(report.checked(), "object");
    let mut roots = counted(report.units.len(), "root module");
    let environments: BTreeSet<_> =
        report.units.iter().flat_map(|unit| &unit.environments).collect();
    if report.names_environments && !environments.is_empty() {
        roots += &format!(" and {}", counted(environments.len(), "environment"));
    }
    format!("Checked {objects} in {roots}{}: {}.", checked_against(report), parts.join("; "))
}

fn format_finding(report: &Report<'_>, finding: &ReportedFinding) -> String {
    let level = match finding.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Info => Level::INFO,
    };
    let title = level.primary_title(printable(&finding.message)).id(finding.code.name());
    let file = printable(&finding.range.file);
    let start = finding.range.start;

    let mut group = match &finding.snippet {
        None => Group::with_title(title)
            .element(Origin::path(file).line(start.line).char_column(start.column)),
        Some(snippet) => {
            let marked = AnnotationKind::Primary.span(snippet.marked.clone());
            title.element(
                Snippet::source(&snippet.line).path(file).line_start(start.line).annotation(marked),
            )
        }
    };
    if let Some(names) = report.list(&finding.environments) {
        let label = if finding.environments.len() == 1 { "environment" } else { "environments" };
        group = group.element(Level::NOTE.with_name(label).message(printable(&names).into_owned()));
    }
    if !finding.also_in.is_empty() {
        let roots = finding.also_in.iter();
        let names: Vec<_> = roots.map(|(root, own)| root.clone() + &report.suffix(own)).collect();
        let names = printable(&some_names(report, &names)).into_owned();
        group = group.element(Level::NOTE.with_name("also in").message(names));
    }
    for (range, message) in &finding.related {
        let note = format!("{}:{}: {message}", range.file, range.start.line);
        group = group.element(Level::NOTE.message(printable(&note).into_owned()));
    }
    for fix in &finding.fixes {
        let flag = if fix.is_safe { " (--fix)" } else { "" };
        let help = format!("{}{flag}", printable(&fix.title));
        group = group.element(Level::HELP.with_name("fix").message(help));
    }
    Renderer::styled().render(&[group])
}

fn finding_counts(report: &Report<'_>) -> String {
    let nouns =
        [(Severity::Error, "error"), (Severity::Warning, "warning"), (Severity::Info, "note")];
    let mut parts = Vec::new();
    for (severity, noun) in nouns {
        let count = report.findings().filter(|(_, finding)| finding.severity == severity).count();
        if count > 0 {
            parts.push(counted(count, noun));
        }
    }
    if parts.is_empty() { "no findings".into() } else { parts.join(", ") }
}

fn skip_counts(report: &Report<'_>) -> Vec<String> {
    let skips = || report.skips().map(|(_, reported)| &reported.skip);
    let partly_checked = skips().filter(|skip| skip.is_partial).count();
    let objects = skips().filter(|skip| skip.address.is_some() && !skip.is_partial).count();
    let has_skipped_checks = skips().any(|skip| skip.address.is_none());

    let mut parts = Vec::new();
    if partly_checked > 0 {
        parts.push(format!("{} checked only in part", counted(partly_checked, "object")));
    }
    match (objects, has_skipped_checks) {
        (0, false) => {}
        (0, true) => parts.push("some checks skipped".into()),
        (_, false) => parts.push(format!("{} skipped", counted(objects, "object"))),
        (_, true) => parts.push(format!("{} and some checks skipped", counted(objects, "object"))),
    }
    if parts.is_empty() {
        parts.push("nothing skipped".into());
    }
    parts
}

fn checked_against(report: &Report<'_>) -> String {
    let clusters: BTreeSet<_> = report.units.iter().flat_map(|unit| &unit.clusters).collect();
    let mut names = if clusters.len() <= MAX_NAMES {
        clusters.iter().map(|name| format!("cluster {name}")).collect()
    } else {
        vec![counted(clusters.len(), "cluster")]
    };
    if report.units.iter().any(|unit| unit.is_offline) {
        names.push("offline schemas".into());
    }
    if names.is_empty() { String::new() } else { format!(" against {}", names.join(" and ")) }
}
