//! The process that runs a job in its folder, whatever becomes of the server that started it.

use std::fs::File;
use std::io::{self, Write};
use std::process::Command;

use super::folder::{JobFolder, OUTCOME, OWNER_LOCK, RUNNING_LOCK};
use super::protocol::{JobOutcome, JobSpec, JobStatus, JobTask};
use super::repair::Repair;
use super::runner::Runner;
use super::tasks;

const DETACHED: &str = "--detached";
/// Providers read credentials from these variables, and may quote them in errors.
const CREDENTIAL_VARIABLES: [&str; 3] = ["KUBE_TOKEN", "KUBE_PASSWORD", "KUBE_CLIENT_KEY_DATA"];

/// The main function of the process that [`Job::start`](super::Job::start) starts. Its command line
/// must accept a final `--detached`.
pub fn supervise() -> io::Result<()> {
    // Some editors kill every descendant of a server, so the process starts itself again and exits.
    if std::env::args_os().next_back().is_none_or(|last| last != DETACHED) {
        let arguments = std::env::args_os().skip(1);
        Command::new(std::env::current_exe()?).args(arguments).arg(DETACHED).spawn()?;
        return Ok(());
    }
    kubetf_platform::start_new_session();

    let spec: JobSpec = serde_json::from_reader(io::stdin().lock())?;
    let folder = JobFolder { path: std::env::current_dir()? };
    let running_lock = File::create(folder.file(RUNNING_LOCK))?;
    running_lock.lock()?;
    writeln!(io::stdout(), "started")?;

    let outcome = run(spec, folder.clone());
    // A saved plan holds secrets, so it stays only if someone is left to apply it.
    if !can_be_applied(&outcome) || !folder.is_locked(OWNER_LOCK) {
        folder.discard_saved_plan();
    }
    folder.write_json(OUTCOME, &outcome)
}

fn run(spec: JobSpec, folder: JobFolder) -> JobOutcome {
    let JobSpec { terraform, task, mut redactor, context } = spec;
    for variable in CREDENTIAL_VARIABLES {
        redactor.secrets.add(&std::env::var(variable).unwrap_or_default());
    }

    let runner = Runner::new(terraform, folder, redactor, context);
    match task {
        JobTask::Init => tasks::init(runner),
        JobTask::Plan(task) => tasks::plan(runner, task),
        JobTask::Apply { changes } => tasks::apply(runner, changes),
        JobTask::Repair { address, import_id, flags, backup } => {
            Repair { address, import_id, flags, backup }.run(runner)
        }
    }
}

fn can_be_applied(outcome: &JobOutcome) -> bool {
    outcome.status == JobStatus::Succeeded
        && outcome.plan.as_ref().is_some_and(|plan| !plan.is_empty())
}
