//! Repairs an instance's ID or identity in the state, with `state rm` and then `import`. The live
//! object is only read.

use std::io;
use std::path::PathBuf;

use kubetf_hcl::Address;
use kubetf_provider::State;

use super::protocol::{JobKind, JobOutcome};
use super::runner::Runner;
use crate::program::{CommandError, Terraform};
use crate::state::{self, StateError};

/// Once the instance is out of the state, giving up on a lock would leave it out.
const LONG_LOCK_TIMEOUT: &str = "-lock-timeout=10m";
const NOTHING_CHANGED: &str = "Nothing was changed";

pub(super) struct Repair {
    pub address: String,
    pub import_id: String,
    /// Flags for `terraform import`, such as `-var`.
    pub flags: Vec<String>,
    /// Where the state is copied to first.
    pub backup: PathBuf,
}

#[derive(Debug, thiserror::Error)]
enum BackupError {
    #[error("cannot write {}: {error}", .path.display())]
    Unwritable { path: PathBuf, error: io::Error },
    #[error(transparent)]
    Pull(#[from] CommandError),
    #[error("cannot back up the state: {0}")]
    Unreadable(#[from] StateError),
    #[error("{0} is not in the state")]
    NotInState(String),
}

impl Repair {
    pub fn run(&self, mut runner: Runner) -> JobOutcome {
        let result = self.try_run(&mut runner);
        runner.learn_secrets();
        match result {
            Ok(achieved) => runner.finish(JobKind::Repair, true, &achieved),
            Err(aftermath) => runner.finish(JobKind::Repair, false, &aftermath),
        }
    }

    /// Either way, the text tells the user what has become of the state.
    fn try_run(&self, runner: &mut Runner) -> Result<String, String> {
        runner.report_progress("backing up the state");
        let other_instances = match self.back_up(&runner.terraform) {
            Ok(state) => state,
            Err(error) => {
                runner.add_error(error.to_string());
                return Err(NOTHING_CHANGED.into());
            }
        };

        let was_removed = self.remove(runner);
        // An interrupt from here on would leave the instance out of the state.
        runner.is_cancellable = false;
        if !was_removed || !self.import(runner) {
            return Err(self.recover(runner, &other_instances));
        }
        let instructions = self.restore_instructions(&runner.terraform);
        Ok(format!("{} is imported again, and its object untouched. {instructions}", self.address))
    }

    /// Returns the state as it will be without the instance.
    fn back_up(&self, terraform: &Terraform) -> Result<State, BackupError> {
        let folder = self.backup.parent().unwrap_or(&self.backup);
        let mut file = kubetf_platform::create_private_folder(folder)
            .and_then(|()| kubetf_platform::create_private_file(&self.backup))
            .map_err(|error| self.unwritable(error))?;
        let copied =
            terraform.query_json(&["state", "pull"], &[], |output| io::copy(output, &mut file))?;
        copied.and_then(|_| file.sync_all()).map_err(|error| self.unwritable(error))?;

        let mut state = state::read(&self.backup)?;
        if let Ok(address) = self.address.parse::<Address>()
            && state.instances.remove(&address).is_some()
        {
            return Ok(state);
        }
        Err(BackupError::NotInState(self.address.clone()))
    }

    fn remove(&self, runner: &mut Runner) -> bool {
        runner.report_progress(&format!("taking {} out of the state", self.address));
        // Without `-backup`, `state rm` puts a copy of the state in the repository.
        let spare = self.backup.with_extension("spare");
        let backup_flag = format!("-backup={}", spare.display());
        let succeeded = runner.run(&["state", "rm", "-no-color", &backup_flag, &self.address]);
        let _ = std::fs::remove_file(spare);
        succeeded
    }

    fn import(&self, runner: &mut Runner) -> bool {
        runner.report_progress(&format!("importing {}", self.address));
        let mut arguments = vec!["import", "-no-color", "-input=false", LONG_LOCK_TIMEOUT];
        arguments.extend(self.flags.iter().map(String::as_str));
        arguments.extend([self.address.as_str(), self.import_id.as_str()]);
        runner.run(&arguments)
    }

    /// Puts the backup back after a failure, unless someone else has changed the state meanwhile.
    /// Returns what to tell the user.
    fn recover(&self, runner: &mut Runner, other_instances: &State) -> String {
        if let Ok(current) = state::pull(&runner.terraform) {
            if current.instances.keys().any(|address| address.to_string() == self.address) {
                return NOTHING_CHANGED.into();
            }
            if current.instances == other_instances.instances && self.restore(runner) {
                return "The state is as before".into();
            }
        }
        let instructions = self.restore_instructions(&runner.terraform);
        format!("{} may be missing from the state. {instructions}", self.address)
    }

    fn restore(&self, runner: &mut Runner) -> bool {
        runner.report_progress("putting the state back");
        let backup = self.backup.to_string_lossy();
        runner.run(&["state", "push", "-no-color", "-force", LONG_LOCK_TIMEOUT, &backup])
    }

    fn restore_instructions(&self, terraform: &Terraform) -> String {
        let program = terraform.command_name();
        let workspace = &terraform.workspace;
        let path = self.backup.to_string_lossy().replace('\'', r"'\''");
        format!("To go back, in the workspace `{workspace}`: {program} state push -force '{path}'")
    }

    fn unwritable(&self, error: io::Error) -> BackupError {
        BackupError::Unwritable { path: self.backup.clone(), error }
    }
}
