//! The process that runs a job in its folder, whatever becomes of the server that ordered it.

use std::fs::File;
use std::io::{self, Write};
use std::process::Command;

use super::runner::Runner;
use super::{JobSpec, JobStatus, JobTask, file, is_locked, repair, tasks, write_atomically};

const DETACHED: &str = "--detached";

/// The whole of a process that [`Job::start`](super::Job::start) started. Its command line must
/// accept a final `--detached`.
pub fn supervise() -> io::Result<()> {
    // Some editors kill every descendant of a server, so start again as nobody's child.
    if std::env::args_os().next_back().is_none_or(|last| last != DETACHED) {
        let mut again = Command::new(std::env::current_exe()?);
        return again.args(std::env::args_os().skip(1)).arg(DETACHED).spawn().map(drop);
    }
    kubetf_platform::start_new_session();
    let JobSpec { terraform, task, mut redactor, context } =
        serde_json::from_reader(io::stdin().lock())?;
    let folder = std::env::current_dir()?;
    let running = File::create(folder.join(file::RUNNING))?;
    running.lock()?;
    writeln!(io::stdout(), "started")?;

    for credential in ["KUBE_TOKEN", "KUBE_PASSWORD", "KUBE_CLIENT_KEY_DATA"] {
        redactor.secrets.add(&std::env::var(credential).unwrap_or_default());
    }
    let runner = Runner::new(terraform, folder.clone(), redactor, context);
    let outcome = match task {
        JobTask::Init => tasks::init(runner),
        JobTask::Plan(task) => tasks::plan(runner, task),
        JobTask::Apply { changes } => tasks::apply(runner, changes),
        JobTask::Repair { address, import_id, flags, backup } => {
            repair::run(runner, &address, &import_id, &flags, &backup)
        }
    };
    let can_be_applied = outcome.ending == JobStatus::Succeeded
        && outcome.plan.as_ref().is_some_and(|it| !it.is_empty());
    if !can_be_applied || !is_locked(&folder.join(file::OWNER)) {
        let _ = std::fs::remove_file(folder.join(file::SAVED_PLAN));
    }
    write_atomically(&folder.join(file::OUTCOME), &serde_json::to_vec(&outcome)?)
}
