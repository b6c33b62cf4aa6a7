//! Finds the `helm` program, and runs it within a deadline and a limit on its output.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};

/// The largest public charts render to a tenth of this.
const MAX_OUTPUT_BYTES: u64 = 64 << 20;

#[derive(Clone, Debug)]
pub struct Helm {
    pub program: PathBuf,
    /// A version manager chooses the release of Helm by the folder that it runs in.
    working_folder: PathBuf,
}

pub(crate) enum RunError {
    /// Helm has failed with this message, after it has printed `output`. Both may quote a secret.
    Failed { message: String, output: String },
    /// Helm gave no answer, for this reason.
    NoAnswer(String),
}

impl Helm {
    /// Looks on `PATH` unless the user has chosen a program, and runs nothing.
    pub fn locate(chosen: Option<&Path>, working_folder: &Path) -> Option<Helm> {
        let program =
            chosen.map(PathBuf::from).or_else(|| kubetf_platform::find_on_path("helm"))?;
        Some(Helm { program, working_folder: working_folder.into() })
    }

    pub(crate) fn command(&self, subcommand: &[&str]) -> Command {
        let mut command = Command::new(&self.program);
        // Helm's debug output has the values in it.
        command.args(subcommand).current_dir(&self.working_folder).env_remove("HELM_DEBUG");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        kubetf_platform::use_own_process_group(command.as_std_mut());
        command.kill_on_drop(true);
        command
    }
}

/// Gives the command `input`, and returns what it prints. Dropping the future kills it.
pub(crate) async fn run(
    mut command: Command,
    input: &[u8],
    deadline: Duration,
) -> Result<String, RunError> {
    let start = Instant::now();
    let child = command
        .spawn()
        .map_err(|error| RunError::NoAnswer(format!("cannot run `helm`: {error}")))?;
    // Should kubetf itself be killed, a template that loops still comes to an end.
    kubetf_platform::limit_cpu_time(child.id().unwrap_or_default(), deadline * 2);
    let mut running = Running(child);

    let result = match tokio::time::timeout(deadline, running.finish(input)).await {
        Ok(Ok(result)) => result,
        Ok(Err(error)) => Err(RunError::NoAnswer(error.to_string())),
        Err(_) => {
            Err(RunError::NoAnswer(format!("`helm` gave no answer in {} s", deadline.as_secs())))
        }
    };
    let subcommand = command.as_std().get_args().next().unwrap_or_default().display();
    tracing::info!(took = ?start.elapsed(), succeeded = result.is_ok(), "ran `helm {subcommand}`");
    result
}

struct Running(Child);

impl Running {
    async fn finish(&mut self, input: &[u8]) -> io::Result<Result<String, RunError>> {
        let Child { stdin, stdout, stderr, .. } = &mut self.0;
        let write = async {
            // Helm may fail before it reads, and then its own message says why.
            if let Some(mut stdin) = stdin.take() {
                _ = stdin.write_all(input).await;
            }
            Ok(())
        };
        let ((), output, errors) =
            tokio::try_join!(write, read(stdout.take()), read(stderr.take()))?;
        if self.0.wait().await?.success() {
            return Ok(Ok(output));
        }
        Ok(Err(RunError::Failed { message: error_message(&errors).to_owned(), output }))
    }
}

/// Helm 4 outlives SIGTERM while a template runs, and a plugin may have children of its own.
impl Drop for Running {
    fn drop(&mut self) {
        if let Some(id) = self.0.id() {
            kubetf_platform::kill_process_group(id);
        }
    }
}

async fn read(stream: Option<impl AsyncRead + Unpin>) -> io::Result<String> {
    let mut bytes = Vec::new();
    if let Some(stream) = stream {
        stream.take(MAX_OUTPUT_BYTES + 1).read_to_end(&mut bytes).await?;
    }
    if bytes.len() as u64 > MAX_OUTPUT_BYTES {
        return Err(io::Error::other(format!(
            "`helm` printed more than {} MiB",
            MAX_OUTPUT_BYTES >> 20
        )));
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Leaves out the log lines before the error, and the advice after it.
fn error_message(stderr: &str) -> &str {
    let message = match stderr.strip_prefix("Error: ") {
        Some(message) => message,
        None => stderr.split_once("\nError: ").map_or(stderr, |(_, message)| message),
    };
    message.split("\nUse --debug flag").next().unwrap_or(message).trim()
}
