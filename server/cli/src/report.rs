//! What `check` found, with every location resolved, and the formats that it is printed in.

mod blocks;
mod github;
mod json;
mod junit;
mod kept_units;
mod markdown;
mod merge;
mod sarif;
mod text;

use std::cell::LazyCell;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use kubetf_analysis::coverage::BlockId;
use kubetf_analysis::diff::Diff;
use kubetf_analysis::fixes::TextEdit;
use kubetf_analysis::{Analysis, ClusterBinding, Code, Finding, Severity, Skip};
use kubetf_hcl::Location;
use kubetf_hcl::files::relative;
use kubetf_repository::binding::why_no_cluster;
use kubetf_repository::lines::{LineColumn, LineIndex};
use kubetf_repository::{CheckedBlock, Fixer, LazyUnit, LiveUnit, UnitId, threads};

pub use self::kept_units::KeptUnits;
pub use self::merge::{by_place as merge_by_place, by_root as merge_by_root};
use crate::arguments::{CheckArguments, FailOn, ReportFormat};
use crate::changes::Changes;
use crate::check::review::{self, Review};
use crate::finding_key::FindingKey;
use crate::output;
use crate::run::{Run, unit_title};
use crate::snippet::{Snippet, Snippets};

/// Each fix that is listed costs an analysis in every unit that reads the edited text.
const MAX_FINDINGS_WITH_FIXES: usize = 40;

/// Once this many such analyses have been made, no further finding gets its fixes listed.
const MAX_UNITS_JUDGED: usize = 100;

pub struct Report<'a> {
    /// There is one report for each root module.
    pub units: &'a [UnitReport],
    /// Every environment was checked, so each finding and skip must say which it is in.
    pub names_environments: bool,
    /// No skips are grouped by their cause.
    pub lists_all: bool,
    /// Why the check is incomplete.
    pub failures: &'a BTreeSet<String>,
    /// With `--base`, this is what the change does to the objects.
    pub changes: Option<Changes<'a>>,
    pub in_baseline: usize,
    pub fixed: usize,
    /// How many findings may have fixes that were not worked out.
    pub with_unlisted_fixes: usize,
}

/// The report of one unit, or of all environments of a root module once they are merged.
#[derive(Clone, Default)]
pub struct UnitReport {
    pub name: String,
    /// The folder of a Terragrunt unit's source, from the top of the repository.
    pub source: Option<String>,
    pub environments: Vec<String>,
    pub findings: Vec<ReportedFinding>,
    skipped: Vec<ReportedSkip>,
    /// With `--base`, this has the unit's name with its environment, and its changes.
    pub diff: Option<(String, Arc<Diff>)>,
    /// The number of findings that the base has too.
    not_new: usize,
    checked: usize,
    blocks: BTreeMap<BlockId, CheckedBlock>,
    /// The names of the clusters that answered.
    clusters: BTreeSet<String>,
    /// Some of the unit's objects were checked with no cluster.
    is_offline: bool,
}

#[derive(Clone)]
pub struct ReportedFinding {
    range: FileRange,
    code: Code,
    pub severity: Severity,
    message: String,
    address: Option<String>,
    environments: Vec<String>,
    /// The other root modules that have the same finding in the same place, with its environments.
    also_in: Vec<(String, Vec<String>)>,
    related: Vec<(FileRange, String)>,
    /// The text report groups the findings that it does not show in full.
    is_in_full: bool,
    is_switched_off: bool,
    /// It is about one field, and not about a whole resource.
    has_path: bool,
    snippet: Option<Snippet>,
    /// The finding itself is kept only if the report lists fixes, and one of them edits a file.
    fixable: Option<(UnitId, Finding)>,
    fixes: Vec<ListedFix>,
    pub key: FindingKey,
    /// This is worked out only for `--fix`.
    pub safe_fix: Option<Vec<TextEdit>>,
}

#[derive(Clone)]
struct ReportedSkip {
    skip: Skip,
    environments: Vec<String>,
}

#[derive(Clone, PartialEq)]
struct FileRange {
    /// This is relative to the current directory.
    file: String,
    start: LineColumn,
    end: LineColumn,
}

#[derive(Clone)]
struct ListedFix {
    title: String,
    is_safe: bool,
}

impl Report<'_> {
    pub fn print(&self, format: ReportFormat, fail_on: FailOn) -> Result<()> {
        match format {
            ReportFormat::Text => output::print(&text::format(self)),
            ReportFormat::Json => output::print_json(&json::format(self)),
            ReportFormat::Sarif => output::print_json(&sarif::format(self)),
            ReportFormat::Github => output::print_data(&github::format(self)),
            ReportFormat::Junit => output::print_data(&junit::format(self, fail_on)?),
            ReportFormat::Markdown => output::print_data(&self.markdown(fail_on)),
        }
    }

    pub fn markdown(&self, fail_on: FailOn) -> String {
        markdown::format(self, fail_on)
    }

    pub fn findings(&self) -> impl Iterator<Item = (&UnitReport, &ReportedFinding)> {
        self.units.iter().flat_map(|unit| unit.findings.iter().map(move |finding| (unit, finding)))
    }

    fn skips(&self) -> impl Iterator<Item = (&UnitReport, &ReportedSkip)> {
        self.units.iter().flat_map(|unit| unit.skipped.iter().map(move |skip| (unit, skip)))
    }

    /// Returns a sentence for each skip, which names its unit.
    fn skip_sentences(&self) -> impl Iterator<Item = String> {
        self.skips().map(|(unit, skip)| {
            format!("Skipped in {}: {}", unit_title(&unit.name), self.describe_skip(skip))
        })
    }

    fn describe_skip(&self, ReportedSkip { skip, environments }: &ReportedSkip) -> String {
        let text = match &skip.address {
            Some(address) => format!("{address}: {}", skip.reason),
            None => skip.reason.clone(),
        };
        text + &self.suffix(environments)
    }

    /// Returns the message of a finding, for a format that has no other place for its environments.
    fn full_message(&self, finding: &ReportedFinding) -> String {
        finding.message.clone() + &self.suffix(&finding.environments)
    }

    /// Returns ` (in staging, prod)`, or nothing where the report does not name environments.
    fn suffix(&self, environments: &[String]) -> String {
        self.list(environments).map(|names| format!(" (in {names})")).unwrap_or_default()
    }

    fn list(&self, environments: &[String]) -> Option<String> {
        (self.names_environments && !environments.is_empty()).then(|| environments.join(", "))
    }

    fn not_new(&self) -> usize {
        self.units.iter().map(|unit| unit.not_new).sum()
    }

    fn checked(&self) -> usize {
        self.units.iter().map(|unit| unit.checked).sum()
    }
}

impl UnitReport {
    pub fn of(
        unit: &LiveUnit,
        run: &Run,
        arguments: &CheckArguments,
        failures: &mut Vec<String>,
    ) -> UnitReport {
        let spec = unit.spec();
        let mut report = UnitReport {
            name: run.name(unit.folder()),
            source: spec
                .terragrunt_unit()
                .map(|_| relative(spec.repository_folder(), &spec.module_folder)),
            environments: environments_of(unit),
            ..UnitReport::default()
        };
        let Some(analysis) = unit.analysis() else { return report };
        report.checked = analysis.checked;
        report.blocks = unit.blocks();
        let mut located = locate_findings(unit);
        let mut skips: Vec<_> = unit.skipped().iter().cloned().collect();
        if let Some(base) = run.base_of(unit.id()) {
            let mut review = Review::new(unit, base);
            located.retain(|it| review.reports_finding(it.finding, &it.location));
            skips.retain(|skip| review.reports_skip(skip));
            skips.extend(review.own_skips());
            report.not_new = review.not_new;
            report.diff = Some((run.unit_name(unit.id()), Arc::new(review.diff)));
        }
        for skip in skips {
            report.skipped.push(ReportedSkip { skip, environments: environments_of(unit) });
        }

        for binding in analysis.input.bindings.values() {
            if let Some(why) = why_no_cluster(binding) {
                report.is_offline = true;
                if arguments.require_cluster || matches!(binding, ClusterBinding::Bound { .. }) {
                    failures.push(run.failure(unit, &why));
                }
            } else if let ClusterBinding::Bound { name, .. } = binding {
                report.clusters.insert(name.clone());
            }
        }

        report.findings = reported_findings(&located, unit, analysis, run, arguments);
        report
    }

    /// Reports a unit that only the base has.
    pub fn of_removed(id: &UnitId, diff: Diff, run: &Run) -> UnitReport {
        let environments = Vec::from_iter(id.environment.clone());
        let skips = diff.hunks.iter().map(review::skip_of);
        UnitReport {
            name: run.name(&id.folder),
            skipped: skips
                .map(|skip| ReportedSkip { skip, environments: environments.clone() })
                .collect(),
            diff: Some((run.unit_name(id), Arc::new(diff))),
            environments,
            ..UnitReport::default()
        }
    }
}

/// Works out the fixes that an editor would offer, for the most severe findings. Returns how many
/// findings it left without theirs.
pub fn list_fixes(reports: &mut [UnitReport], kept: &KeptUnits, run: &Run) -> usize {
    let mut fixable = Vec::new();
    for report in reports {
        for reported in &mut report.findings {
            if let Some((unit, finding)) = &reported.fixable {
                fixable.push((unit, finding, &mut reported.fixes));
            }
        }
    }
    fixable.sort_by_key(|(_, finding, _)| Reverse(finding.severity));

    let mut unlisted = fixable.len();
    let mut units_judged = 0;
    for (unit, finding, listed) in fixable.into_iter().take(MAX_FINDINGS_WITH_FIXES) {
        if units_judged >= MAX_UNITS_JUDGED {
            break;
        }
        let Some(unit) = kept.get(unit) else { continue };
        let fixer = Fixer::new(unit, &run.repository, &run.unit_cache);
        *listed = threads::catch_panic(|| fixer.fixes(finding))
            .unwrap_or_default()
            .into_iter()
            .filter(|fix| fix.command.is_none())
            .map(|fix| ListedFix { title: fix.title, is_safe: fix.safe })
            .collect();
        units_judged += fixer.units_judged();
        unlisted -= 1;
    }
    unlisted
}

/// A finding with its own location, and those of its related notes.
struct LocatedFinding<'a> {
    finding: &'a Finding,
    location: Location,
    related: Vec<(Location, &'a str)>,
}

fn reported_findings(
    located: &[LocatedFinding<'_>],
    unit: &LiveUnit,
    analysis: &Analysis,
    run: &Run,
    arguments: &CheckArguments,
) -> Vec<ReportedFinding> {
    let indexes = index_files(located);
    let snippets = LazyCell::new(|| Snippets::new(analysis));
    // GitHub shows nothing on a path that is a symlink.
    let is_for_github = matches!(arguments.format, ReportFormat::Sarif | ReportFormat::Github);
    let range_of = |location: &Location| {
        let path = &location.file.path;
        let file = if is_for_github { run.real_name(path) } else { run.name(path) };
        FileRange::of(file, location, &indexes[path.as_path()])
    };
    let safe_fixes = if arguments.fix { safe_fixes(located, unit, run) } else { Vec::new() };
    let mut safe_fixes = safe_fixes.into_iter();

    let mut reported = Vec::new();
    for LocatedFinding { finding, location, related } in located {
        let lines = &indexes[location.file.path.as_path()];
        let has_edits = finding.fixes.iter().any(|fix| !fix.action.is_command());
        let is_in_full =
            arguments.format == ReportFormat::Text && arguments.shows_in_full(finding.severity);
        let is_switched_off = unit.is_switched_off(finding);
        let snippet = || snippets.of(finding, is_switched_off, location, lines);
        reported.push(ReportedFinding {
            range: range_of(location),
            code: finding.code,
            severity: finding.severity,
            message: finding.message.clone(),
            address: finding.address.as_ref().map(ToString::to_string),
            environments: environments_of(unit),
            related: related
                .iter()
                .map(|(location, note)| (range_of(location), note.to_string()))
                .collect(),
            also_in: Vec::new(),
            is_in_full,
            is_switched_off,
            has_path: finding.path.is_some(),
            snippet: is_in_full.then(snippet).flatten(),
            fixable: (is_in_full && has_edits)
                .then(|| (unit.id().clone(), Finding::clone(finding))),
            fixes: Vec::new(),
            key: FindingKey::of(finding, location, unit.spec()),
            safe_fix: safe_fixes.next().flatten(),
        });
    }
    reported
}

fn safe_fixes(
    located: &[LocatedFinding<'_>],
    unit: &LiveUnit,
    run: &Run,
) -> Vec<Option<Vec<TextEdit>>> {
    let Some(unit) = LazyUnit::of(unit) else { return Vec::new() };
    let findings: Vec<_> = located.iter().map(|located| located.finding).collect();
    Fixer::new(unit, &run.repository, &run.unit_cache).safe_fixes(&findings)
}

fn environments_of(unit: &LiveUnit) -> Vec<String> {
    Vec::from_iter(unit.spec().environment.clone())
}

fn locate_findings(unit: &LiveUnit) -> Vec<LocatedFinding<'_>> {
    unit.findings()
        .map(|(finding, location)| LocatedFinding {
            finding,
            location,
            related: unit.related(finding),
        })
        .collect()
}

/// Indexes the lines of each file that the findings point into.
fn index_files<'a>(findings: &'a [LocatedFinding<'_>]) -> HashMap<&'a Path, LineIndex<'a>> {
    let mut indexes = HashMap::new();
    for finding in findings {
        let related = finding.related.iter().map(|(location, _)| location);
        for Location { file, .. } in related.chain([&finding.location]) {
            indexes.entry(file.path.as_path()).or_insert_with(|| LineIndex::new(&file.text));
        }
    }
    indexes
}

impl FileRange {
    fn of(file: String, location: &Location, lines: &LineIndex<'_>) -> FileRange {
        FileRange {
            file,
            start: lines.position(location.range.start),
            end: lines.position(location.range.end),
        }
    }
}
