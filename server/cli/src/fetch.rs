//! `kubetf fetch`: downloads the charts that Helm releases use, and the schemas of custom kinds.

use std::collections::BTreeSet;
use std::mem::take;

use anyhow::Result;
use kubetf_repository::schemas::{CrdCatalog, SchemaFetch};
use kubetf_repository::{LiveUnit, Settings};

use crate::arguments::FetchArguments;
use crate::output::{self, ExitStatus, printable};
use crate::run::Run;

pub fn run(arguments: &FetchArguments, settings: Settings) -> Result<ExitStatus> {
    let run = Run::for_inspection(&arguments.path, settings.clone())?;
    let mut visited =
        run.visit_unsettled_units(|unit, failures| fetch_charts(unit, &run, failures));
    let mut lines: BTreeSet<_> = take(&mut visited.results).into_iter().flatten().collect();

    match fetch_schemas(arguments, settings) {
        Ok(SchemaFetch { downloaded, not_in_catalog, failures }) => {
            lines.extend(downloaded.iter().map(|kind| format!("Downloaded the schema of {kind}.")));
            for kind in not_in_catalog {
                lines.insert(format!("Left out {kind}: the CRD catalogue has no schema for it."));
            }
            visited.failures.extend(failures);
        }
        Err(why) => _ = visited.failures.insert(format!("{why:#}")),
    }

    for line in &lines {
        output::print(&format!("{}\n", printable(line)))?;
    }
    if lines.is_empty() && visited.failures.is_empty() {
        output::print("Nothing is missing.\n")?;
    }
    Ok(visited.finish(ExitStatus::Success))
}

/// An offline check shows which schemas are missing. It comes after the charts, which bring CRDs and
/// custom resources of their own.
fn fetch_schemas(arguments: &FetchArguments, settings: Settings) -> Result<SchemaFetch> {
    let is_offline = settings.offline;
    let run = Run::for_inspection(&arguments.path, Settings { offline: true, ..settings })?;
    run.visit_units(|_, _| ());
    CrdCatalog::chosen()?.fetch(&run.repository.schemas.missing(), is_offline)
}

/// Returns a line for each chart that was downloaded, or that cannot be.
fn fetch_charts(unit: &mut LiveUnit, run: &Run, failures: &mut Vec<String>) -> Vec<String> {
    let repository = &run.repository;
    unit.evaluate_with_state(repository);
    let mut lines = Vec::new();
    for (address, why) in unit.unfetchable_charts() {
        lines.push(format!("Left out `{address}`: {why}"));
    }

    // Schemas need no trust, so a fetch in a fresh clone is no failure.
    if unit.has_missing_charts() && !unit.spec().is_trusted() {
        lines.push(
            "Left out the charts, since the folder is not trusted: run `kubetf fetch --trust`."
                .into(),
        );
        return lines;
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
