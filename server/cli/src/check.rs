//! `kubetf check`.

use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use kubetf_analysis::{Analysis, Severity};
use kubetf_kubernetes::Live;
use kubetf_kubernetes::snapshot::Unobserved;

use super::arguments::{Check, ReportFormat};
use super::baseline::Baseline;
use super::report::{self, Report, RootReport, root_title};
use super::roots::{Roots, Visited};
use super::{ExitStatus, fix, output};
use kubetf_repository::root::LiveUnit;
use kubetf_repository::settings::Settings;
use kubetf_repository::store;

/// A fix may uncover another fault, overlap another fix, or mend one of the many instances that a
/// finding stands for. The bound is only for fixes that undo each other.
const FIX_ROUNDS: usize = 200;

pub fn run(arguments: &Check, settings: Settings) -> Result<ExitStatus> {
    let mut baseline = arguments.baseline.as_deref().map(Baseline::read).transpose()?;
    let mut roots = Roots::find(&arguments.paths, settings)?;
    let (mut visited, fixed) = match arguments.fix {
        true => fix_and_analyse(&mut roots, arguments, baseline.as_ref()),
        false => (analyse(&roots, arguments), 0),
    };
    if let Some(file) = &arguments.write_baseline {
        if visited.failures.is_empty() {
            store::write(file, baseline.insert(Baseline::of(&visited.results)))?;
        } else {
            output::remark(&format!(
                "{} was not written, as the check is incomplete",
                file.display()
            ));
        }
    }
    let in_baseline = baseline.map_or(0, |baseline| baseline.leave_out(&mut visited.results));
    let unlisted = report::list_fixes(&mut visited.results, &roots.workspace);
    let report = Report {
        roots: &visited.results,
        failures: &visited.failures,
        in_baseline,
        fixed,
        unlisted,
    };
    let text = report.format(arguments.format, arguments.fail_on)?;
    if arguments.format == ReportFormat::Text {
        output::print(&text)
    } else {
        output::print_data(&text)
    }?;
    let is_found =
        report.findings().any(|(_, finding)| arguments.fail_on.includes(finding.severity));
    Ok(visited.finish(if is_found { ExitStatus::Found } else { ExitStatus::Clean }))
}

/// Gives what is left, and the number of fixes made.
fn fix_and_analyse(
    roots: &mut Roots,
    arguments: &Check,
    baseline: Option<&Baseline>,
) -> (Visited<RootReport>, usize) {
    let (mut visited, mut fixed) = (analyse(roots, arguments), 0);
    for _ in 0..FIX_ROUNDS {
        let mut reports = visited.results.clone();
        if let Some(baseline) = baseline {
            baseline.leave_out(&mut reports);
        }
        match fix::apply(&reports, &mut roots.workspace) {
            Ok(0) => break,
            Ok(count) => (visited, fixed) = (analyse(roots, arguments), fixed + count),
            Err(error) => {
                visited = analyse(roots, arguments);
                visited.failures.insert(format!("{error:#}"));
                break;
            }
        }
    }
    (visited, fixed)
}

fn analyse(roots: &Roots, arguments: &Check) -> Visited<RootReport> {
    let has_compared = AtomicBool::new(false);
    let mut visited = roots.visit(|root, failures| {
        if let Some(analysis) = root.analysis().filter(|_| arguments.require_cluster) {
            has_compared.fetch_or(any_object(analysis, is_observed), Ordering::Relaxed);
            failures.extend(
                missed_drift(root, analysis)
                    .map(|why| format!("{}: {why}", root_title(&roots.name(root.path())))),
            );
        }
        RootReport::of(root, roots, arguments, failures)
    });
    let has_alarm = visited
        .results
        .iter()
        .flat_map(|root| &root.findings)
        .any(|it| it.severity > Severity::Info);
    if arguments.require_cluster
        && !has_compared.into_inner()
        && !has_alarm
        && visited.failures.is_empty()
    {
        visited.failures.insert("no object was compared with a cluster".into());
    }
    visited
}

/// What would let a drift job pass for ever, though the cluster answers.
fn missed_drift(root: &LiveUnit, analysis: &Analysis) -> Option<String> {
    let is_refused = |live: &Live| matches!(live, Live::Unobserved(Unobserved::Refused(_)));
    if any_object(analysis, is_refused) && !any_object(analysis, is_observed) {
        return Some("the cluster refuses to show any of its objects".into());
    }
    // Only Terraform can list a remote backend's workspaces, and the objects may be in the
    // environment's.
    let is_remote =
        analysis.input.evaluation.backend.as_ref().is_some_and(|backend| backend.kind != "local");
    if let Some(name) = &root.setup.ignored_environment
        && is_remote
        && analysis.input.state.as_ref().is_ok_and(|state| state.instances.is_empty())
        && any_object(analysis, |live| *live == Live::Absent)
    {
        return Some(format!(
            "an object is not in the cluster, and the state is empty: if this root is applied in the environment \
             `{name}`, give it that environment's variable files, even empty ones"
        ));
    }
    // kubetf tried to read the state, so the user relies on it.
    let why = analysis
        .input
        .state
        .as_ref()
        .err()
        .filter(|_| root.state.describe(root.path()).is_some())?;
    any_object(analysis, |live| *live == Live::Absent)
        .then(|| format!("an object is not in the cluster, and only the state can tell whether it was deleted: {why}"))
}

fn any_object(analysis: &Analysis, test: impl Fn(&Live) -> bool) -> bool {
    analysis.objects.iter().any(|object| test(&object.live))
}

fn is_observed(live: &Live) -> bool {
    matches!(live, Live::Present(_) | Live::Absent)
}
