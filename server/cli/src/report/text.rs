//! `--format text`: the report for people.

use std::collections::{BTreeMap, BTreeSet};

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use kubetf_analysis::Severity;

use super::{Report, ReportedFinding, RootReport};
use crate::output::{BOLD, printable};
use kubetf_repository::status::counted;

/// More names than this are given as a number.
const NAMES_SHOWN: usize = 3;

pub fn format(report: &Report<'_>) -> String {
    let mut text = String::new();
    for root in
        report.roots.iter().filter(|root| !root.findings.is_empty() || !root.skipped.is_empty())
    {
        if report.roots.len() > 1 {
            text += &format!("{BOLD}== {} =={BOLD:#}\n\n", printable(&root.name));
        }
        text.extend(root.findings.iter().map(|finding| format_finding(finding) + "\n\n"));
        text += &format_skips(root);
    }
    if report.unlisted > 0 {
        let findings = counted(report.unlisted, "more finding");
        text += &format!(
            "Fixes are not listed for {findings}. An editor offers them, and --fix takes the safe ones.\n"
        );
    }
    text + &format!("{BOLD}{}{BOLD:#}\n", printable(&last_line(report)))
}

fn format_finding(finding: &ReportedFinding) -> String {
    let level = match finding.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Info => Level::INFO,
    };
    let title = level.primary_title(printable(&finding.message)).id(finding.code.name());
    let (file, start) = (printable(&finding.place.file), finding.place.start);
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
    for (place, message) in &finding.related {
        let note = format!("{}:{}: {message}", place.file, place.start.line);
        group = group.element(Level::NOTE.message(printable(&note).into_owned()));
    }
    for (title, is_safe) in &finding.fixes {
        let how = if *is_safe { " (--fix)" } else { "" };
        group = group
            .element(Level::HELP.with_name("fix").message(format!("{}{how}", printable(title))));
    }
    Renderer::styled().render(&[group])
}

/// One line for each reason.
fn format_skips(root: &RootReport) -> String {
    let mut by_reason = BTreeMap::<(&str, bool), Vec<String>>::new();
    for skip in &root.skipped {
        by_reason
            .entry((&skip.reason, skip.risks_data))
            .or_default()
            .extend(skip.address.as_ref().map(ToString::to_string));
    }
    let lines = by_reason.into_iter().map(|((reason, risks_data), addresses)| {
        let subject = match addresses.len() {
            0 => String::new(),
            count if count <= NAMES_SHOWN || risks_data => format!(" {}", addresses.join(", ")),
            count => format!(" {} and {} more", addresses[0], count - 1),
        };
        format!("{BOLD}skipped{BOLD:#}{}: {}\n", printable(&subject), printable(reason))
    });
    lines.chain((!root.skipped.is_empty()).then(|| "\n".into())).collect()
}

/// How much was checked, against what, what was found and how much was skipped.
pub fn last_line(report: &Report<'_>) -> String {
    if report.roots.is_empty() {
        let cause =
            if report.failures.is_empty() { ": no Terraform root module was found" } else { "" };
        return format!("Nothing was checked{cause}.");
    }
    let (objects, roots) =
        (counted(report.checked(), "object"), counted(report.roots.len(), "root module"));
    let partly_checked = report.skips().filter(|(_, skip)| skip.is_partial).count();
    let skipped_objects =
        report.skips().filter(|(_, skip)| skip.address.is_some() && !skip.is_partial).count();
    let skipped_groups = report.skips().filter(|(_, skip)| skip.address.is_none()).count();
    let mut parts = vec![listed(severities(report), ", ").unwrap_or("no findings".into())];
    if partly_checked > 0 {
        parts.push(format!("{} checked only in part", counted(partly_checked, "object")));
    }
    match listed([(skipped_objects, "object"), (skipped_groups, "group of checks")], " and ") {
        Some(skipped) => parts.push(skipped + " skipped"),
        None if partly_checked == 0 => parts.push("nothing skipped".into()),
        None => {}
    }
    let others = [(report.fixed, "fixed"), (report.in_baseline, "in the baseline")];
    parts.extend(
        others
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, what)| format!("{count} {what}")),
    );
    parts.extend((!report.failures.is_empty()).then(|| "the check is incomplete".into()));
    format!("Checked {objects} in {roots}{}: {}.", against(report), parts.join("; "))
}

fn severities(report: &Report<'_>) -> [(usize, &'static str); 3] {
    [(Severity::Error, "error"), (Severity::Warning, "warning"), (Severity::Info, "note")].map(
        |(severity, noun)| {
            (report.findings().filter(|(_, it)| it.severity == severity).count(), noun)
        },
    )
}

fn listed<const N: usize>(counts: [(usize, &str); N], separator: &str) -> Option<String> {
    let parts: Vec<_> = counts
        .into_iter()
        .filter(|(count, _)| *count > 0)
        .map(|(n, noun)| counted(n, noun))
        .collect();
    (!parts.is_empty()).then(|| parts.join(separator))
}

fn against(report: &Report<'_>) -> String {
    let clusters: BTreeSet<_> = report.roots.iter().flat_map(|root| &root.clusters).collect();
    let mut names = match clusters.len() {
        0..=NAMES_SHOWN => clusters.into_iter().map(|name| format!("cluster {name}")).collect(),
        count => vec![counted(count, "cluster")],
    };
    names.extend(report.roots.iter().any(|root| root.is_offline).then(|| "offline schemas".into()));
    if names.is_empty() { String::new() } else { format!(" against {}", names.join(" and ")) }
}
