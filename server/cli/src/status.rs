//! `kubetf status`.

use anyhow::Result;
use kubetf_repository::Settings;
use kubetf_repository::status::Status;

use crate::arguments::{StatusArguments, StatusFormat};
use crate::output::{self, BOLD, ExitStatus, printable};
use crate::run::Run;

pub fn run(arguments: &StatusArguments, settings: Settings) -> Result<ExitStatus> {
    let run = Run::for_inspection(&arguments.path, settings)?;
    let visited =
        run.visit_units(|unit, _| Status::of(unit, &run.repository, run.name(unit.folder())));

    match arguments.format {
        StatusFormat::Json => output::print_json(&visited.results)?,
        StatusFormat::Text => {
            let tables: Vec<_> = visited.results.iter().map(table).collect();
            output::print(&tables.join("\n"))?;
        }
    }
    Ok(visited.finish(ExitStatus::Success))
}

fn table(status: &Status) -> String {
    status
        .rows()
        .iter()
        .map(|(label, text)| format!("{BOLD}{label:<12}{BOLD:#} {}\n", printable(text)))
        .collect()
}
