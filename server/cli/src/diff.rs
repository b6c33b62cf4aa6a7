//! `kubetf diff`.

use anyhow::Result;
use kubetf_analysis::diff::{self, Diff};
use kubetf_repository::binding::why_no_cluster;
use kubetf_repository::{LiveUnit, Settings};

use crate::arguments::{DiffArguments, DiffFormat};
use crate::changes::Changes;
use crate::output::{self, ExitStatus};
use crate::render::report_hidden_objects;
use crate::run::{Run, check_environment_flags};

pub fn run(arguments: &DiffArguments, settings: Settings) -> Result<ExitStatus> {
    let base = arguments.base.as_deref();
    // A review is of every environment, unless the user has chosen variables.
    let is_chosen = settings.environment.is_some() || settings.has_variable_file();
    let takes_all = arguments.all_envs || base.is_some() && !is_chosen;
    check_environment_flags(takes_all, &settings)?;

    let paths = [arguments.path.clone()];
    let mut run = match base {
        Some(_) => Run::new(&paths, Settings { is_review: true, ..settings })?,
        None => Run::for_inspection(&arguments.path, settings)?,
    };
    if takes_all {
        run.take_all_environments();
    }
    if let Some(base) = base {
        run.compare_with(base, &paths)?;
    }
    let removed = run.removed_units();
    if removed.is_empty() {
        run.ensure_units(&arguments.path)?;
    }

    let visited = run.visit_units(|unit, failures| {
        Some((run.unit_name(unit.id()), diff_unit(unit, &run, failures)?))
    });
    let present = visited.results.iter().flatten().map(|(name, diff)| (name.clone(), diff));
    let removed = removed.iter().map(|(id, diff)| (run.unit_name(id), diff));
    let names_units = run.unit_count() + removed.len() > 1;
    let changes = Changes { units: present.chain(removed).collect(), base };
    match arguments.format {
        DiffFormat::Text => output::print(&changes.text(names_units))?,
        DiffFormat::Markdown => output::print_data(&changes.markdown(visited.failures.is_empty()))?,
    }
    Ok(visited.finish(ExitStatus::found_if(changes.differs() && arguments.exit_code)))
}

/// Among several units, one with no objects is left out.
fn diff_unit(unit: &LiveUnit, run: &Run, failures: &mut Vec<String>) -> Option<Diff> {
    let analysis = unit.analysis()?;
    report_hidden_objects(unit, run, failures);
    if unit.base.is_some() {
        return Some(diff::against_base(analysis));
    }

    for why in analysis.input.bindings.values().filter_map(why_no_cluster) {
        failures.push(run.failure(unit, &why));
    }
    let diff = diff::against_live(analysis);
    let is_empty = diff.same == 0 && diff.hunks.is_empty();
    (!is_empty || run.unit_count() == 1).then_some(diff)
}
