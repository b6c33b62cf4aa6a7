//! What `check` found, with every place resolved, and the formats that it is printed in.

mod github;
mod json;
mod junit;
mod sarif;
pub mod snippet;
mod text;

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use kubetf_analysis::fixes::TextEdit;
use kubetf_analysis::{Analysis, ClusterBinding, Code, Finding, Severity, Skip};
use kubetf_hcl::Location;

use self::snippet::{Snippet, Snippets};
use super::arguments::{Check, FailOn, ReportFormat};
use super::baseline::FindingKey;
use super::roots::Roots;
use kubetf_repository::lines::{LineColumn, LineIndex};
use kubetf_repository::repository::Repository;
use kubetf_repository::root::LiveUnit;
use kubetf_repository::status::why_no_cluster;
use kubetf_repository::threads;
use kubetf_repository::units::{Fixer, LazyUnit};

/// Each fix costs an analysis in every unit that reads the edited text.
const FINDINGS_WITH_FIXES: usize = 40;
/// Once this many such analyses are made, no further finding gets its fixes listed.
const UNITS_JUDGED: usize = 100;

pub struct Report<'a> {
    pub roots: &'a [RootReport],
    /// Why the check is incomplete.
    pub failures: &'a BTreeSet<String>,
    pub in_baseline: usize,
    pub fixed: usize,
    /// How many findings may have fixes that were not worked out.
    pub unlisted: usize,
}

#[derive(Clone, Default)]
pub struct RootReport {
    name: String,
    pub findings: Vec<ReportedFinding>,
    skipped: Vec<Skip>,
    checked: usize,
    /// The clusters that answered.
    clusters: BTreeSet<String>,
    /// Some of its objects were checked with no cluster.
    is_offline: bool,
    /// Kept where the report lists fixes, and some finding may have one.
    unit: Option<Arc<LazyUnit>>,
}

#[derive(Clone)]
pub struct ReportedFinding {
    place: Place,
    code: Code,
    pub severity: Severity,
    message: String,
    address: Option<String>,
    related: Vec<(Place, String)>,
    snippet: Option<Snippet>,
    /// Kept where the report lists fixes, if it has a remedy that edits the configuration.
    fixable: Option<Finding>,
    /// The titles of its fixes, and whether each is safe.
    fixes: Vec<(String, bool)>,
    pub identity: FindingKey,
    /// Worked out for `--fix` only.
    pub safe_fix: Option<Vec<TextEdit>>,
}

#[derive(Clone)]
struct Place {
    /// Relative to the working directory.
    file: String,
    start: LineColumn,
    end: LineColumn,
}

impl Report<'_> {
    pub fn format(&self, format: ReportFormat, fail_on: FailOn) -> Result<String> {
        Ok(match format {
            ReportFormat::Text => text::format(self),
            ReportFormat::Json => serde_json::to_string_pretty(&json::format(self))? + "\n",
            ReportFormat::Sarif => serde_json::to_string_pretty(&sarif::format(self))? + "\n",
            ReportFormat::Github => github::format(self),
            ReportFormat::Junit => junit::format(self, fail_on)?,
        })
    }

    pub fn findings(&self) -> impl Iterator<Item = (&RootReport, &ReportedFinding)> {
        self.roots.iter().flat_map(|root| root.findings.iter().map(move |finding| (root, finding)))
    }

    fn skips(&self) -> impl Iterator<Item = (&RootReport, &Skip)> {
        self.roots.iter().flat_map(|root| root.skipped.iter().map(move |skip| (root, skip)))
    }

    fn checked(&self) -> usize {
        self.roots.iter().map(|root| root.checked).sum()
    }
}

impl RootReport {
    pub fn of(
        root: &LiveUnit,
        roots: &Roots,
        arguments: &Check,
        failures: &mut Vec<String>,
    ) -> RootReport {
        let mut report = RootReport { name: roots.name(root.path()), ..RootReport::default() };
        let Some(analysis) = root.analysis() else { return report };
        (report.checked, report.skipped) =
            (analysis.checked, root.skipped().iter().cloned().collect());
        for binding in analysis.input.bindings.values() {
            let problem = why_no_cluster(binding);
            report.is_offline |= problem.is_some();
            match (problem, binding) {
                (None, ClusterBinding::Bound { name, .. }) => {
                    _ = report.clusters.insert(name.clone())
                }
                (Some(why), _)
                    if arguments.require_cluster
                        || matches!(binding, ClusterBinding::Bound { .. }) =>
                {
                    failures.push(format!("{}: {why}", root_title(&report.name)));
                }
                _ => {}
            }
        }
        report.findings = ReportedFinding::all(root, analysis, roots, arguments);
        if report.findings.iter().any(|finding| finding.fixable.is_some()) {
            report.unit = root.unit();
        }
        report
    }
}

impl ReportedFinding {
    fn all(
        root: &LiveUnit,
        analysis: &Analysis,
        roots: &Roots,
        arguments: &Check,
    ) -> Vec<ReportedFinding> {
        let snippets = (arguments.format == ReportFormat::Text).then(|| Snippets::new(analysis));
        let located: Vec<_> = root
            .findings()
            .map(|(finding, at)| (finding, at, related(analysis, finding)))
            .collect();
        let mut lines = HashMap::<&Path, LineIndex<'_>>::new();
        for location in
            located.iter().flat_map(|(_, at, related)| related.iter().map(|(at, _)| at).chain([at]))
        {
            lines.entry(&location.file.path).or_insert_with(|| LineIndex::new(&location.file.text));
        }
        let place = |Location { file, range }: &Location| {
            let lines = &lines[file.path.as_path()];
            Place {
                file: roots.name(&file.path),
                start: lines.position(range.start),
                end: lines.position(range.end),
            }
        };
        let mut safe_fix = root.safe_fixer(&roots.workspace);
        let reported = located.iter().map(|(finding, at, related)| ReportedFinding {
            place: place(at),
            code: finding.code,
            severity: finding.severity,
            message: finding.message.clone(),
            address: finding.address.as_ref().map(ToString::to_string),
            related: related.iter().map(|(at, message)| (place(at), message.to_string())).collect(),
            snippet: snippets
                .as_ref()
                .and_then(|it| it.of(finding, at, &lines[at.file.path.as_path()])),
            fixable: (arguments.format == ReportFormat::Text && has_edits(finding))
                .then(|| (*finding).clone()),
            fixes: Vec::new(),
            identity: FindingKey::of(finding, at, root.path(), root.top()),
            safe_fix: arguments.fix.then(|| safe_fix(finding)).flatten(),
        });
        reported.collect()
    }
}

fn related<'a>(analysis: &Analysis, finding: &'a Finding) -> Vec<(Location, &'a str)> {
    let sources = &analysis.input.evaluation.sources;
    finding
        .related
        .iter()
        .filter_map(|(span, message)| Some((sources.locate(*span)?, message.as_str())))
        .collect()
}

fn has_edits(finding: &Finding) -> bool {
    finding.fixes.iter().any(|remedy| !remedy.action.is_command())
}

/// Works out the fixes that an editor would offer, for the most severe findings. Gives how many
/// findings are left.
pub fn list_fixes(roots: &mut [RootReport], workspace: &Repository) -> usize {
    let mut fixable = Vec::new();
    for root in roots {
        let Some(unit) = &root.unit else { continue };
        fixable.extend(
            root.findings
                .iter_mut()
                .filter(|it| it.fixable.is_some())
                .map(|finding| (unit, finding)),
        );
    }
    fixable.sort_by_key(|(_, finding)| Reverse(finding.severity));
    let (mut unlisted, mut units_judged) = (fixable.len(), 0);
    for (unit, reported) in fixable.into_iter().take(FINDINGS_WITH_FIXES) {
        let Some(finding) = &reported.fixable else { continue };
        if units_judged >= UNITS_JUDGED {
            break;
        }
        let fixer = Fixer::new(unit.clone(), workspace);
        let fixes = threads::catch_panic(|| fixer.fixes(finding)).unwrap_or_default();
        reported.fixes = fixes
            .into_iter()
            .filter(|fix| fix.command.is_none())
            .map(|it| (it.title, it.safe))
            .collect();
        units_judged += fixer.units_judged();
        unlisted -= 1;
    }
    unlisted
}

pub fn root_title(name: &str) -> String {
    if name == "." { "the root module".into() } else { format!("root module {name}") }
}

fn describe_skip(skip: &Skip) -> String {
    skip.address
        .as_ref()
        .map_or_else(|| skip.reason.clone(), |address| format!("{address}: {}", skip.reason))
}
