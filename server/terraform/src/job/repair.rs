//! Mends an instance's ID or identity in the state: `state rm`, then `import`. The live object is
//! only read.

use std::path::Path;

use kubetf_hcl::Address;
use kubetf_provider::State;

use super::runner::Runner;
use super::{JobKind, JobOutcome};
use crate::state;

/// Once the instance is out of the state, giving up on a lock would leave it out.
const LONG_LOCK_TIMEOUT: &str = "-lock-timeout=10m";

pub(super) fn run(
    mut runner: Runner,
    address: &str,
    import_id: &str,
    flags: &[String],
    backup: &Path,
) -> JobOutcome {
    let (succeeded, done) = match back_up(&runner, address, backup) {
        Ok(rest) => reimport(&mut runner, address, import_id, flags, backup, &rest),
        Err(reason) => (runner.fail(reason), "Nothing was changed".into()),
    };
    runner.learn_secrets();
    runner.finish(JobKind::Repair, succeeded, &done)
}

/// Gives the state as it will be without the instance.
fn back_up(runner: &Runner, address: &str, backup: &Path) -> Result<State, String> {
    runner.report_progress("backing up the state");
    let unwritable = |error: std::io::Error| format!("cannot write {}: {error}", backup.display());
    kubetf_platform::create_private_folder(backup.parent().unwrap_or(backup))
        .map_err(unwritable)?;
    let mut file = kubetf_platform::create_private_file(backup).map_err(unwritable)?;
    let copied = runner
        .terraform
        .query(&["state", "pull"], &[], |output| std::io::copy(output, &mut file))?;
    copied.and_then(|_| file.sync_all()).map_err(unwritable)?;
    let mut state =
        state::read(backup).map_err(|error| format!("cannot back up the state: {error}"))?;
    let removed =
        address.parse::<Address>().ok().and_then(|address| state.instances.remove(&address));
    removed.map(|_| state).ok_or_else(|| format!("{address} is not in the state"))
}

fn reimport(
    runner: &mut Runner,
    address: &str,
    import_id: &str,
    flags: &[String],
    backup: &Path,
    rest: &State,
) -> (bool, String) {
    let way_back = restore_instructions(runner, backup);
    runner.report_progress(&format!("taking {address} out of the state"));
    // Left to itself, `state rm` puts a copy of the state in the repository.
    let spare = backup.with_extension("spare");
    let removed = runner.run(
        &["state", "rm", "-no-color", &format!("-backup={}", spare.display()), address],
        |_, _| (),
    );
    let _ = std::fs::remove_file(spare);
    runner.cancellable = false;
    if removed {
        runner.report_progress(&format!("importing {address}"));
        let mut arguments = vec!["import", "-no-color", "-input=false", LONG_LOCK_TIMEOUT];
        arguments.extend(flags.iter().map(String::as_str).chain([address, import_id]));
        if runner.run(&arguments, |_, _| ()) {
            return (
                true,
                format!("{address} is imported again, and its object untouched. {way_back}"),
            );
        }
    }
    match state::pull(&runner.terraform) {
        Ok(now) if now.instances.keys().any(|it| it.to_string() == address) => {
            (false, "Nothing was changed".into())
        }
        Ok(now) if now.instances == rest.instances && restore(runner, backup) => {
            (false, "The state is as before".into())
        }
        _ => (false, format!("{address} may be missing from the state. {way_back}")),
    }
}

fn restore(runner: &mut Runner, backup: &Path) -> bool {
    runner.report_progress("putting the state back");
    runner.run(
        &["state", "push", "-no-color", "-force", LONG_LOCK_TIMEOUT, &backup.to_string_lossy()],
        |_, _| (),
    )
}

fn restore_instructions(runner: &Runner, backup: &Path) -> String {
    let quoted = backup.to_string_lossy().replace('\'', r"'\''");
    let (program, workspace) = (runner.terraform.name(), &runner.terraform.workspace);
    format!("To go back, in the workspace `{workspace}`: {program} state push -force '{quoted}'")
}
