//! The command line.

mod arguments;
mod baseline;
mod changes;
mod check;
mod convert;
mod diff;
mod explain;
mod fetch;
mod finding_key;
mod fix;
mod import;
mod invocation;
mod log;
mod markdown;
mod output;
mod paths;
mod render;
mod report;
mod run;
mod schemas;
mod setup;
mod snippet;
mod status;
mod trust;

use std::process::ExitCode;

use anyhow::Result;
use kubetf_hcl::parallel;

use self::arguments::Command;
use self::invocation::Invocation;
use self::output::ExitStatus;

pub fn main() -> ExitCode {
    hide_panic_messages();

    // The main thread's stack is too small for a deeply nested configuration.
    let status = match parallel::thread_builder("main").spawn(run_and_report) {
        Ok(thread) => thread.join().unwrap_or(ExitStatus::Failed),
        Err(_) => ExitStatus::Failed,
    };
    kubetf_cluster::finish_token_refreshes();
    ExitCode::from(status as u8)
}

/// Prints where a panic happened but not its message, which may quote a secret.
fn hide_panic_messages() {
    std::panic::set_hook(Box::new(|panic| {
        let location = panic.location().map(ToString::to_string).unwrap_or_default();
        anstream::eprintln!("kubetf: internal error at {location}");
    }));
}

fn run_and_report() -> ExitStatus {
    run_command().unwrap_or_else(|error| {
        output::error(&format!("{error:#}"));
        ExitStatus::Failed
    })
}

fn run_command() -> Result<ExitStatus> {
    let Some(Invocation { command, settings }) = invocation::parse()? else {
        return Ok(ExitStatus::Success);
    };
    match command {
        Command::Check(arguments) => return check::run(&arguments, settings),
        Command::Render(arguments) => return render::run(&arguments, settings),
        Command::Diff(arguments) => return diff::run(&arguments, settings),
        Command::Fetch(arguments) => return fetch::run(&arguments, settings),
        Command::Import(arguments) => return import::run(&arguments, settings),
        Command::Status(arguments) => return status::run(&arguments, settings),
        Command::Schemas(arguments) => return schemas::run(&arguments, settings),
        Command::Lsp { .. } => {
            // LSP asks for the status 1 if the client leaves without a shutdown.
            let was_shut_down = kubetf_lsp::serve(settings)?;
            return Ok(ExitStatus::found_if(!was_shut_down));
        }
        Command::Job { .. } => kubetf_terraform::job::supervise()?,
        Command::Convert { file, style } => convert::run(file.as_deref(), style.into())?,
        Command::Explain { code } => explain::run(code.as_deref())?,
        Command::Trust(arguments) => trust::run(&arguments)?,
        Command::Setup { editor } => setup::print_editor_configuration(editor)?,
        Command::Completions { shell } => setup::print_completions(shell)?,
        Command::Man => setup::print_man_page()?,
    }
    Ok(ExitStatus::Success)
}
