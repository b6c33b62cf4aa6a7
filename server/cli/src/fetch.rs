//! `kubetf fetch`: downloads the charts that the Helm releases use.

use std::collections::BTreeSet;

use anyhow::Result;
use kubetf_repository::{LiveUnit, Settings};

use crate::arguments::FetchArguments;
use crate::output::{self, ExitStatus, printable};
use crate::run::Run;

pub fn run(arguments: &FetchArguments, settings: Settings) -> Result<ExitStatus> {
    let run = Run::for_inspection(&arguments.path, settings)?;
    let visited = run.visit_unsettled_units(|unit, failures| fetch_unit(unit, &run, failures));
    let lines: BTreeSet<_> = visited.results.iter().flatten().collect();
    for line in &lines {
        output::print(&format!("{}\n", printable(line)))?;
    }
    if lines.is_empty() && visited.failures.is_empty() {
        output::print("Nothing is missing.\n")?;
    }
    Ok(visited.finish(ExitStatus::Success))
}

/// Returns a line for each chart that was downloaded, or that cannot be.
fn fetch_unit(unit: &mut LiveUnit, run: &Run, failures: &mut Vec<String>) -> Vec<String> {
    let repository = &run.repository;
    unit.evaluate_with_state(repository);
    let mut lines = Vec::new();
    for (address, why) in unit.unfetchable_charts() {
        lines.push(format!("Left out `{address}`: {why}"));
    }

    let fetched = match unit.fetch_charts(repository) {
        Ok(pending) => repository.connections.runtime().block_on(pending.finish()),
        Err(why) => {
            failures.push(run.failure(unit, &format!("its charts cannot be downloaded: {why}")));
            return lines;
        }
    };
    for result in fetched {
        match result {
            Ok(chart) => lines.push(format!("Downloaded the chart {chart}.")),
            Err(why) => failures.push(why),
        }
    }
    lines
}
