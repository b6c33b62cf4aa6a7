//! Lists the skips: one line for each reason, or else for each cause.

use std::collections::{BTreeMap, BTreeSet};

use kubetf_analysis::SkipCause;
use kubetf_repository::wording::counted;

use super::{Listing, MAX_NAMES, MAX_UNGROUPED_LINES, some_names};
use crate::output::{BOLD, printable};
use crate::report::{Report, ReportedSkip};

/// The skips that have one reason.
#[derive(Default)]
struct Line<'a> {
    reason: &'a str,
    environments: &'a [String],
    /// Data may be lost, so every address is listed.
    risks_data: bool,
    roots: BTreeSet<&'a str>,
    addresses: Vec<String>,
}

pub(super) fn list(report: &Report<'_>) -> Listing {
    let by_cause = lines_by_cause(report);
    let count: usize = by_cause.values().map(Vec::len).sum();
    let is_grouped = !report.lists_all && count > MAX_UNGROUPED_LINES;

    let mut text = String::new();
    for (cause, lines) in by_cause {
        let (mut listed, mut rest): (Vec<_>, Vec<_>) =
            lines.into_iter().partition(|line| !is_grouped || line.risks_data);
        if rest.len() == 1 || cause == SkipCause::Other {
            rest.sort_by_key(|line| std::cmp::Reverse(line.addresses.len().max(line.roots.len())));
            listed.extend(rest.drain(..rest.len().min(MAX_NAMES)));
        }
        for line in listed {
            text += &format_line(&line.subject(report), line.reason);
        }
        if !rest.is_empty() {
            text += &format_line(&counted_subject(report, &rest), summary(cause));
        }
    }
    Listing { text, is_grouped }
}

fn lines_by_cause<'a>(report: &'a Report<'_>) -> BTreeMap<SkipCause, Vec<Line<'a>>> {
    let mut lines = BTreeMap::<_, Line<'_>>::new();
    for (unit, ReportedSkip { skip, environments }) in report.skips() {
        // An address means something only with its root module.
        let is_in_full = report.lists_all || skip.risks_data;
        let root = (is_in_full && skip.address.is_some()).then_some(&unit.name);
        let environments = if report.names_environments { &environments[..] } else { &[] };
        let key = (skip.cause, &skip.reason, skip.risks_data, root, environments);
        let line = lines.entry(key).or_insert_with(|| Line {
            reason: &skip.reason,
            environments,
            risks_data: skip.risks_data,
            ..Line::default()
        });
        line.roots.insert(&unit.name);
        line.addresses.extend(skip.address.as_ref().map(ToString::to_string));
    }

    let mut by_cause = BTreeMap::<_, Vec<_>>::new();
    for ((cause, ..), line) in lines {
        by_cause.entry(cause).or_default().push(line);
    }
    by_cause
}

impl Line<'_> {
    fn subject(&self, report: &Report<'_>) -> String {
        let mut subject = match &self.addresses[..] {
            [] => String::new(),
            all if self.risks_data => format!(" {}", all.join(", ")),
            all => format!(" {}", some_names(report, all)),
        };
        if self.roots.len() > MAX_NAMES && !report.lists_all {
            subject += &format!(" in {}", counted(self.roots.len(), "root module"));
        } else if report.units.len() > 1 {
            subject += &format!(" in {}", Vec::from_iter(self.roots.iter().copied()).join(", "));
        }
        subject + &report.suffix(self.environments)
    }
}

fn counted_subject(report: &Report<'_>, lines: &[Line<'_>]) -> String {
    let resources: usize = lines.iter().map(|line| line.addresses.len()).sum();
    let roots: BTreeSet<_> = lines.iter().flat_map(|line| &line.roots).collect();
    let mut subject = match resources {
        0 => String::new(),
        count => format!(" {}", counted(count, "resource")),
    };
    if report.units.len() > 1 {
        subject += &format!(" in {}", counted(roots.len(), "root module"));
    }
    subject
}

/// Says what the skips of a cause have in common, and how to mend it.
fn summary(cause: SkipCause) -> &'static str {
    match cause {
        SkipCause::NoSchema => {
            "their kinds have no schema, so only `metadata` was checked: run `kubetf fetch`"
        }
        SkipCause::UnknownObject => {
            "their manifests depend on values that are not known: run `kubetf check --var-file FILE`"
        }
        SkipCause::NoChart => {
            "their charts are not at hand, so no value was checked: run `kubetf fetch --trust`"
        }
        SkipCause::NotRendered => "their charts were not rendered: run `kubetf check --trust`",
        SkipCause::NotComparedInFull => {
            "some of their fields were not compared with the cluster: run `kubetf check --trust`"
        }
        SkipCause::ModuleNotRead => "some called modules are not at hand: run `terraform init`",
        SkipCause::SwitchedOff => {
            "their values or manifests are not checked while they are switched off: run `kubetf \
             check --var-file FILE`"
        }
        SkipCause::NoVariableFileChosen => {
            "no variable file is chosen, so some variables are unknown: run `kubetf check --all-envs`"
        }
        SkipCause::EncryptedVariableFile => {
            "a variable file is encrypted, so some variables are unknown: decrypt it, as with \
             `git-crypt unlock`"
        }
        SkipCause::UnknownTerragruntUnit => {
            "part of the configuration is known only when Terragrunt runs: run `terragrunt init`"
        }
        SkipCause::NoClusterOrState => {
            "not checked against a cluster, or not against the state: `kubetf status` says why"
        }
        SkipCause::Other => "for other reasons: run `kubetf check --all`",
    }
}

fn format_line(subject: &str, reason: &str) -> String {
    format!("{BOLD}skipped{BOLD:#}{}: {}\n", printable(subject), printable(reason))
}
