//! `kubetf check`.

mod require_cluster;
pub mod review;

use std::fs::File;
use std::io::Write;
use std::mem::take;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};
use kubetf_repository::{LazyUnit, Settings, store};

use crate::arguments::{CheckArguments, ReportFormat};
use crate::baseline::Baseline;
use crate::changes::Changes;
use crate::fix;
use crate::output::{self, ExitStatus};
use crate::report::{self, KeptUnits, Report, UnitReport};
use crate::run::{Run, RunResults, check_environment_flags};

/// A fix may uncover another finding, overlap another fix, or correct only one of the many
/// instances that a finding stands for. This bound is only for fixes that undo each other.
const MAX_FIX_ROUNDS: usize = 200;

pub fn run(arguments: &CheckArguments, settings: Settings) -> Result<ExitStatus> {
    check_environment_flags(arguments.all_envs, &settings)?;
    let mut baseline = arguments.baseline.as_deref().map(Baseline::read).transpose()?;
    let mut run =
        Run::new(&arguments.paths, Settings { is_review: arguments.base.is_some(), ..settings })?;
    if arguments.all_envs {
        run.take_all_environments();
    }
    if let Some(base) = &arguments.base {
        run.compare_with(base, &arguments.paths)?;
    }

    let kept = KeptUnits::default();
    let mut checked = check_units(&run, arguments, baseline.as_ref(), &kept);
    let mut fixed = 0;
    if arguments.fix {
        fixed = fix_until_settled(&mut run, &mut checked, arguments, baseline.as_ref(), &kept);
    }

    if let Some(file) = &arguments.write_baseline {
        if checked.failures.is_empty() {
            let written = Baseline::of(&checked.results);
            store::write(file, &written)?;
            baseline = Some(written);
        } else {
            let file = file.display();
            output::note(&format!("{file} was not written, as the check is incomplete"));
        }
    }
    for (id, diff) in run.removed_units() {
        let report = UnitReport::of_removed(id, diff, &run);
        // The reports of one root module must be adjacent.
        let last = checked.results.iter().rposition(|other| other.name == report.name);
        checked.results.insert(last.map_or(checked.results.len(), |last| last + 1), report);
    }
    let diffs: Vec<_> = checked.results.iter().filter_map(|unit| unit.diff.clone()).collect();
    let (mut roots, in_baseline) = merge_without(take(&mut checked.results), baseline.as_ref());
    if matches!(
        arguments.format,
        ReportFormat::Text | ReportFormat::Github | ReportFormat::Markdown
    ) {
        report::merge_by_place(&mut roots);
    }
    let with_unlisted_fixes = report::list_fixes(&mut roots, &kept, &run);

    let report = Report {
        units: &roots,
        names_environments: arguments.all_envs,
        lists_all: arguments.all,
        failures: &checked.failures,
        changes: arguments.base.as_deref().map(|base| Changes {
            units: diffs.iter().map(|(name, diff)| (name.clone(), diff.as_ref())).collect(),
            base: Some(base),
        }),
        in_baseline,
        fixed,
        with_unlisted_fixes,
    };
    report.print(arguments.format, arguments.fail_on)?;
    if let Some(file) = &arguments.summary {
        append(file, &report.markdown(arguments.fail_on))
            .with_context(|| format!("cannot write the summary to {}", file.display()))?;
    }

    let is_found =
        report.findings().any(|(_, finding)| arguments.fail_on.includes(finding.severity));
    Ok(checked.finish(ExitStatus::found_if(is_found)))
}

fn append(file: &Path, text: &str) -> std::io::Result<()> {
    File::options().create(true).append(true).open(file)?.write_all(text.as_bytes())
}

/// Returns a report for each root module, and how many findings the baseline has taken out.
fn merge_without(
    mut units: Vec<UnitReport>,
    baseline: Option<&Baseline>,
) -> (Vec<UnitReport>, usize) {
    let Some(baseline) = baseline else { return (report::merge_by_root(units), 0) };
    let count = |roots: &[UnitReport]| roots.iter().map(|root| root.findings.len()).sum::<usize>();
    let total = count(&report::merge_by_root(units.clone()));
    baseline.remove_from(&mut units);
    let roots = report::merge_by_root(units);
    let removed = total - count(&roots);
    (roots, removed)
}

/// Writes safe fixes and checks again until none is left. Returns the number of fixes made.
fn fix_until_settled(
    run: &mut Run,
    checked: &mut RunResults<UnitReport>,
    arguments: &CheckArguments,
    baseline: Option<&Baseline>,
    kept: &KeptUnits,
) -> usize {
    let mut fixed = 0;
    for _ in 0..MAX_FIX_ROUNDS {
        let mut reports = checked.results.clone();
        if let Some(baseline) = baseline {
            baseline.remove_from(&mut reports);
        }

        match fix::write_safe_fixes(&reports, run) {
            Ok(0) => break,
            Ok(count) => {
                fixed += count;
                *checked = check_units(run, arguments, baseline, kept);
            }
            Err(error) => {
                *checked = check_units(run, arguments, baseline, kept);
                checked.failures.insert(format!("{error:#}"));
                break;
            }
        }
    }
    fixed
}

fn check_units(
    run: &Run,
    arguments: &CheckArguments,
    baseline: Option<&Baseline>,
    kept: &KeptUnits,
) -> RunResults<UnitReport> {
    kept.clear();
    let has_compared = AtomicBool::new(false);
    let mut checked = run.visit_linked_units(|unit, failures| {
        if arguments.require_cluster
            && let Some(analysis) = unit.analysis()
        {
            has_compared
                .fetch_or(require_cluster::has_observed_object(analysis), Ordering::Relaxed);
            if let Some(why) =
                require_cluster::why_drift_is_unseen(unit, analysis, arguments.all_envs)
            {
                failures.push(run.failure(unit, &why));
            }
        }
        let report = UnitReport::of(unit, run, arguments, failures);
        if arguments.format == ReportFormat::Text
            && let Some(lazy) = LazyUnit::of(unit)
        {
            let mut shown = [report.clone()];
            if let Some(baseline) = baseline {
                baseline.remove_from(&mut shown);
            }
            kept.offer(unit.id(), lazy, &shown[0]);
        }
        report
    });

    let has_compared = has_compared.into_inner();
    if arguments.require_cluster && !has_compared && would_pass(&checked, arguments, baseline) {
        checked.failures.insert("no object was compared with a cluster".into());
    }
    checked
}

fn would_pass(
    checked: &RunResults<UnitReport>,
    arguments: &CheckArguments,
    baseline: Option<&Baseline>,
) -> bool {
    let (roots, _) = merge_without(checked.results.clone(), baseline);
    let mut findings = roots.iter().flat_map(|root| &root.findings);
    checked.failures.is_empty()
        && !findings.any(|finding| arguments.fail_on.includes(finding.severity))
}
