//! Finds `terraform` or `tofu`, and runs those of its commands that only read.

use std::ffi::{OsStr, OsString};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStderr, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::diagnostic::error_summary;
use crate::terragrunt::{self, Terragrunt};
use crate::working_dir::read_regular_file;

/// Without a limit, a backend that does not answer would leave the state loading for ever.
const QUERY_TIMEOUT: Duration = Duration::from_secs(120);
/// Terraform's logs hold secrets, so these variables are not passed on.
const LOG_VARIABLES: [&str; 4] = ["TF_LOG", "TF_LOG_CORE", "TF_LOG_PROVIDER", "TF_LOG_PATH"];
/// Without these, the `pg` backend runs `CREATE ... IF NOT EXISTS` on every connection.
const PG_READ_ONLY_VARIABLES: [&str; 3] =
    ["PG_SKIP_SCHEMA_CREATION", "PG_SKIP_TABLE_CREATION", "PG_SKIP_INDEX_CREATION"];

/// The program, with the root module and the workspace in which all its commands run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Terraform {
    pub program: PathBuf,
    /// The folder in which it runs.
    pub root: PathBuf,
    pub workspace: String,
    /// If this is set, every command goes through it.
    pub terragrunt: Option<Terragrunt>,
    /// The `-var` and `-var-file` flags for the commands that make no plan. Older programs refuse
    /// those, so there are some only where the configuration needs them.
    pub early_variables: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ProgramNotFound {
    #[error("cannot find `{0}`, which the `terraform` setting names")]
    NamedInSetting(String),
    #[error(
        "cannot find `terraform` or `tofu` on PATH: install one, or set `terraform` to its path"
    )]
    NotOnPath,
    #[error("cannot find `{0}`: install it, or set `terragrunt` to its path")]
    Terragrunt(String),
}

/// `command` is the program and its subcommand, such as `tofu state pull`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CommandError {
    #[error("cannot run `{command}`: {reason}")]
    Spawn { command: String, reason: String },
    /// The summary is Terraform's. It may quote a backend's address, with credentials in it.
    #[error("`{command}` failed: {summary}")]
    Failed { command: String, summary: String },
    #[error("`{command}` gave no answer in {} s", QUERY_TIMEOUT.as_secs())]
    Timeout { command: String },
    #[error("cannot read what `{command}` printed")]
    UnreadableOutput { command: String },
}

impl Terraform {
    /// Finds the program that the `terraform` setting names, or else whichever of the two suits the
    /// root module. It runs nothing.
    pub fn locate(
        setting: Option<&str>,
        root: &Path,
        workspace: &str,
    ) -> Result<Terraform, ProgramNotFound> {
        let program = match setting {
            None | Some("") => find_default_program(root).ok_or(ProgramNotFound::NotOnPath)?,
            Some(name) => find_program(name, root)
                .ok_or_else(|| ProgramNotFound::NamedInSetting(name.to_owned()))?,
        };
        Ok(Terraform {
            program,
            root: root.into(),
            workspace: workspace.into(),
            terragrunt: None,
            early_variables: Vec::new(),
        })
    }

    /// Returns the folder that the user knows the unit by.
    pub fn folder(&self) -> &Path {
        self.terragrunt.as_ref().map_or(&self.root, |terragrunt| &terragrunt.unit)
    }

    /// Returns what the user would type before a subcommand.
    pub fn command_name(&self) -> String {
        if self.terragrunt.is_some() { "terragrunt run --".into() } else { self.name() }
    }

    /// The program's name, such as `tofu`.
    pub fn name(&self) -> String {
        self.program.file_stem().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub fn is_opentofu(&self) -> bool {
        self.name().contains("tofu")
    }

    /// Puts the early variables after the subcommand, if that takes them.
    pub(crate) fn with_early_variables(&self, arguments: &[impl AsRef<OsStr>]) -> Vec<OsString> {
        let mut arguments: Vec<OsString> =
            arguments.iter().map(|word| word.as_ref().into()).collect();
        let position = match arguments.first().and_then(|word| word.to_str()) {
            Some("init" | "show") => 1,
            Some("state") => 2,
            Some("apply") if self.is_opentofu() => 1,
            Some("workspace") if self.is_opentofu() => 2,
            _ => return arguments,
        };
        arguments.splice(position..position, self.early_variables.iter().map(OsString::from));
        arguments
    }

    pub(crate) fn command(&self) -> Command {
        let mut command = match &self.terragrunt {
            Some(terragrunt) => terragrunt.command(self),
            None => {
                let mut command = Command::new(&self.program);
                command.current_dir(&self.root).env("TF_WORKSPACE", &self.workspace);
                command
            }
        };
        command.env("TF_IN_AUTOMATION", "1").env("TF_INPUT", "0").env("CHECKPOINT_DISABLE", "1");
        for variable in LOG_VARIABLES {
            command.env_remove(variable);
        }
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Like [`Self::query`], for a command that prints one JSON document.
    pub(crate) fn query_json<T>(
        &self,
        subcommand: &[&str],
        arguments: &[&OsStr],
        read: impl FnOnce(&mut dyn Read) -> T,
    ) -> Result<T, CommandError> {
        self.query(subcommand, arguments, |output| {
            if self.terragrunt.is_none() {
                return read(output);
            }
            let mut printed = Vec::new();
            let _ = output.read_to_end(&mut printed);
            read(&mut terragrunt::terraform_document(&printed))
        })
    }

    /// Runs a command that takes no lock, and passes its output to `read` as it comes.
    pub(crate) fn query<T>(
        &self,
        subcommand: &[&str],
        arguments: &[&OsStr],
        read: impl FnOnce(&mut ChildStdout) -> T,
    ) -> Result<T, CommandError> {
        let name = format!("{} {}", self.command_name(), subcommand.join(" "));
        let mut command = self.command();
        command.args(self.with_early_variables(subcommand)).arg("-no-color").args(arguments);
        // An automatic `init` would download, and on some backends create the state.
        command.env(terragrunt::NO_AUTO_INIT, "true");
        for variable in PG_READ_ONLY_VARIABLES {
            command.env(variable, "true");
        }

        let start = Instant::now();
        let mut child = match command.spawn() {
            Ok(child) => child,
            Err(error) => {
                tracing::warn!(%error, "cannot run `{name}`");
                return Err(CommandError::Spawn { command: name, reason: error.to_string() });
            }
        };
        let mut stdout = child.stdout.take().expect("standard output is piped");
        let stderr = read_in_background(child.stderr.take());
        let (reading, read_ended) = mpsc::channel();
        let watchdog = std::thread::spawn(move || wait_or_kill(child, &read_ended, QUERY_TIMEOUT));

        let output = read(&mut stdout);
        let _ = io::copy(&mut stdout, &mut io::sink());
        drop(reading);
        let status = watchdog.join().ok().flatten();

        // What Terraform printed stays out of the log, since it may hold credentials.
        let took = start.elapsed();
        let Some(status) = status else {
            tracing::warn!(?took, "`{name}` gave no answer");
            return Err(CommandError::Timeout { command: name });
        };
        if !status.success() {
            tracing::warn!(?took, status = status.code(), "`{name}` failed");
            let summary = error_summary(&stderr.join().unwrap_or_default()).to_owned();
            return Err(CommandError::Failed { command: name, summary });
        }
        tracing::info!(?took, "ran `{name}`");
        Ok(output)
    }
}

/// Kills the child, and returns `None`, unless the sender of `read_ended` is dropped in time.
fn wait_or_kill(
    mut child: Child,
    read_ended: &Receiver<()>,
    timeout: Duration,
) -> Option<ExitStatus> {
    if read_ended.recv_timeout(timeout) == Err(RecvTimeoutError::Timeout) {
        // Behind Terragrunt or a shim, Terraform would otherwise keep the output open.
        kubetf_platform::kill_descendants(child.id());
        let _ = child.kill();
        let _ = child.wait();
        return None;
    }
    child.wait().ok()
}

/// Reads on a thread of its own, so that the child never blocks on a full pipe.
pub(crate) fn read_in_background(stderr: Option<ChildStderr>) -> JoinHandle<String> {
    std::thread::spawn(move || {
        let mut bytes = Vec::new();
        if let Some(mut stderr) = stderr {
            let _ = stderr.read_to_end(&mut bytes);
        }
        String::from_utf8_lossy(&bytes).into_owned()
    })
}

fn find_default_program(root: &Path) -> Option<PathBuf> {
    let names = if uses_opentofu(root) { ["tofu", "terraform"] } else { ["terraform", "tofu"] };
    names.iter().find_map(|name| find_program(name, root))
}

/// `name` is either a path from the root module, or a name to look for on `PATH`.
pub(crate) fn find_program(name: &str, root: &Path) -> Option<PathBuf> {
    if Path::new(name).components().count() > 1 {
        let path = root.join(name);
        return kubetf_platform::with_extension(&path).or(path.is_file().then_some(path));
    }
    kubetf_platform::find_on_path(name)
}

/// Only OpenTofu reads `.tofu` files, and each program names itself in the lock file's header.
pub fn uses_opentofu(root: &Path) -> bool {
    has_tofu_file(root)
        || read_regular_file(&root.join(".terraform.lock.hcl"))
            .is_some_and(|lock_file| lock_file.contains("\"tofu init\""))
}

fn has_tofu_file(root: &Path) -> bool {
    let Ok(entries) = root.read_dir() else { return false };
    entries.flatten().any(|entry| {
        let name = entry.file_name();
        let name = name.to_string_lossy();
        name.ends_with(".tofu") || name.ends_with(".tofu.json")
    })
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_timeout_also_ends_the_program_behind_a_wrapper() {
        let script = "(echo; sleep 20; echo late) & wait";
        let mut wrapper =
            Command::new("sh").args(["-c", script]).stdout(Stdio::piped()).spawn().unwrap();
        let mut stdout = wrapper.stdout.take().unwrap();
        stdout.read_exact(&mut [0]).unwrap();

        let (_reading, read_ended) = mpsc::channel();
        assert_eq!(wait_or_kill(wrapper, &read_ended, Duration::ZERO), None);
        assert_eq!(io::read_to_string(stdout).unwrap(), "");
    }
}
