//! The command line.

mod arguments;
mod baseline;
mod check;
mod commands;
mod fix;
mod log;
mod objects;
mod output;
mod report;
mod roots;
mod schemas;
mod setup;

use std::process::ExitCode;

use anyhow::Result;

use self::arguments::{Command, Invocation};
use kubetf_repository::threads;

/// What the exit status says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum ExitStatus {
    Clean = 0,
    Found = 1,
    Failed = 2,
}

pub fn main() -> ExitCode {
    threads::quieten_panics();
    let task = || {
        run().unwrap_or_else(|error| {
            output::complain(&format!("{error:#}"));
            ExitStatus::Failed
        })
    };
    let outcome = threads::builder("main").spawn(task).ok().and_then(|thread| thread.join().ok());
    kubetf_cluster::finish_token_refreshes();
    ExitCode::from(outcome.unwrap_or(ExitStatus::Failed) as u8)
}

fn run() -> Result<ExitStatus> {
    let Some(Invocation { command, settings }) = arguments::parse()? else {
        return Ok(ExitStatus::Clean);
    };
    match command {
        Command::Lsp { .. } => {
            Ok(if kubetf_lsp::serve(settings)? { ExitStatus::Clean } else { ExitStatus::Found })
        }
        Command::Job { .. } => Ok(kubetf_terraform::job::supervise().map(|()| ExitStatus::Clean)?),
        Command::Check(arguments) => check::run(&arguments, settings),
        Command::Render(arguments) => objects::render(&arguments, settings),
        Command::Diff(arguments) => objects::diff(&arguments, settings),
        Command::Convert { file } => commands::convert(file.as_deref()),
        Command::Status(arguments) => commands::status(&arguments, settings),
        Command::Explain { code } => commands::explain(code.as_deref()),
        Command::Trust(arguments) => commands::trust(&arguments),
        Command::Setup { editor } => setup::editor(editor),
        Command::Completions { shell } => setup::completions(shell),
        Command::Man => setup::man(),
        Command::Schemas(arguments) => schemas::run(&arguments, settings),
    }
}
