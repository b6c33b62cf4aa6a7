//! Finding `terraform` or `tofu`, and running its commands that only read.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{ChildStderr, ChildStdout, Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::working_dir::read_regular_file;

/// A backend that does not answer must not hold a root's state for ever.
const QUERY_TIMEOUT: Duration = Duration::from_secs(120);

/// The program, with the root and the workspace that every command of it is for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Terraform {
    pub program: PathBuf,
    pub root: PathBuf,
    pub workspace: String,
}

impl Terraform {
    /// The program that the `terraform` setting names, else whichever of the two suits the root.
    /// Runs nothing.
    pub fn find(setting: Option<&str>, root: &Path, workspace: &str) -> Result<Terraform, String> {
        let program = match setting.filter(|name| !name.is_empty()) {
            Some(name) => find_program(name, root).ok_or_else(|| {
                format!("cannot find `{name}`, which the `terraform` setting names")
            })?,
            None => {
                let names =
                    if uses_opentofu(root) { ["tofu", "terraform"] } else { ["terraform", "tofu"] };
                let found = names.iter().find_map(|name| find_program(name, root));
                found.ok_or("cannot find `terraform` or `tofu` on PATH: install one, or set `terraform` to its path")?
            }
        };
        Ok(Terraform { program, root: root.to_owned(), workspace: workspace.to_owned() })
    }

    /// Such as `tofu`.
    pub fn name(&self) -> String {
        self.program.file_stem().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub(crate) fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.current_dir(&self.root).env("TF_WORKSPACE", &self.workspace);
        command.env("TF_IN_AUTOMATION", "1").env("TF_INPUT", "0").env("CHECKPOINT_DISABLE", "1");
        // Terraform's logs hold secrets.
        for variable in ["TF_LOG", "TF_LOG_CORE", "TF_LOG_PROVIDER", "TF_LOG_PATH"] {
            command.env_remove(variable);
        }
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Runs a command that takes no lock, and hands its output to `read` as it comes.
    pub(crate) fn query<T>(
        &self,
        subcommand: &[&str],
        arguments: &[&std::ffi::OsStr],
        read: impl FnOnce(&mut ChildStdout) -> T,
    ) -> Result<T, String> {
        let what = format!("`{} {}`", self.name(), subcommand.join(" "));
        let mut command = self.command();
        // The `pg` backend would otherwise run `CREATE ... IF NOT EXISTS` on every connection.
        for variable in
            ["PG_SKIP_SCHEMA_CREATION", "PG_SKIP_TABLE_CREATION", "PG_SKIP_INDEX_CREATION"]
        {
            command.env(variable, "true");
        }
        let start = Instant::now();
        let spawned = command.args(subcommand).arg("-no-color").args(arguments).spawn();
        let mut child = spawned.map_err(|error| format!("cannot run {what}: {error}"))?;
        let mut stdout = child.stdout.take().ok_or_else(|| format!("cannot read from {what}"))?;
        let complaints = read_in_background(child.stderr.take());
        let (reading, done) = mpsc::channel::<()>();
        let watchdog = std::thread::spawn(move || {
            if done.recv_timeout(QUERY_TIMEOUT) == Err(RecvTimeoutError::Timeout) {
                let _ = child.kill();
                let _ = child.wait();
                return None;
            }
            child.wait().ok()
        });
        let answer = read(&mut stdout);
        let _ = std::io::copy(&mut stdout, &mut std::io::sink());
        drop(reading);
        let status = watchdog.join().ok().flatten();
        tracing::info!(took = ?start.elapsed(), status = status.and_then(|it| it.code()), "ran {what}");
        match status {
            Some(status) if status.success() => Ok(answer),
            Some(_) => Err(format!(
                "{what} failed: {}",
                error_summary(&complaints.join().unwrap_or_default())
            )),
            None => Err(format!("{what} gave no answer in {} s", QUERY_TIMEOUT.as_secs())),
        }
    }
}

/// Reads on a thread of its own, so that the child never blocks on a full pipe.
pub(crate) fn read_in_background(stderr: Option<ChildStderr>) -> JoinHandle<String> {
    std::thread::spawn(move || {
        let mut bytes = Vec::new();
        let _ = stderr.map(|mut stderr| stderr.read_to_end(&mut bytes));
        String::from_utf8_lossy(&bytes).into_owned()
    })
}

/// The summary of the first error. The lines after it may quote source and values.
pub(crate) fn error_summary(stderr: &str) -> &str {
    let mut lines = stderr.lines().map(str::trim);
    let summary = lines.clone().find_map(|line| line.strip_prefix("Error: "));
    summary.or_else(|| lines.find(|line| !line.is_empty())).unwrap_or("it gave no reason")
}

fn find_program(name: &str, root: &Path) -> Option<PathBuf> {
    if Path::new(name).components().count() > 1 {
        return Some(root.join(name)).filter(|path| path.is_file());
    }
    let file = format!("{name}{}", std::env::consts::EXE_SUFFIX);
    let path = std::env::var_os("PATH")?;
    // A relative entry would find a program that the repository ships.
    let folders = std::env::split_paths(&path).filter(|folder| folder.is_absolute());
    folders.map(|folder| folder.join(&file)).find(|path| path.is_file())
}

/// Each program signs the lock file that it writes, and only OpenTofu reads `.tofu` files.
fn uses_opentofu(root: &Path) -> bool {
    let mut files = root.read_dir().into_iter().flatten().flatten();
    files.any(|file| {
        [".tofu", ".tofu.json"].iter().any(|end| file.file_name().to_string_lossy().ends_with(end))
    }) || read_regular_file(&root.join(".terraform.lock.hcl"))
        .is_some_and(|lock| lock.contains("\"tofu init\""))
}
