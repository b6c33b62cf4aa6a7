//! Runs the commands of one job. What they print stays in memory until it has been scrubbed.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;

use kubetf_kubernetes::Json;
use serde::Deserialize;

use super::canceller::Canceller;
use super::{JobKind, JobOutcome, JobStatus, file, id_of};
use crate::diagnostic::Diagnostic;
use crate::plan::ShowOutput;
use crate::program::{Terraform, read_in_background};
use crate::redactor::Redactor;

pub(super) struct Runner {
    pub terraform: Terraform,
    pub redactor: Redactor,
    pub diagnostics: Vec<Diagnostic>,
    /// Whether the next command may be interrupted.
    pub cancellable: bool,
    /// What has been done to which instance.
    pub log: Vec<String>,
    context: Option<String>,
    folder: PathBuf,
    interrupted: bool,
}

/// One line of `-json` output. Its own message is not used, since it may hold an ID or a
/// provisioner's output.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Event {
    pub r#type: String,
    pub hook: Hook,
    diagnostic: Option<Diagnostic>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Hook {
    pub resource: HookResource,
    /// A word such as `create`, or the address of a Terraform action that is invoked.
    pub action: Json,
    pub elapsed_seconds: f64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct HookResource {
    pub addr: String,
}

impl Runner {
    pub fn new(
        terraform: Terraform,
        folder: PathBuf,
        redactor: Redactor,
        context: Option<String>,
    ) -> Runner {
        Runner {
            terraform,
            redactor,
            context,
            diagnostics: Vec::new(),
            cancellable: true,
            log: Vec::new(),
            folder,
            interrupted: false,
        }
    }

    pub fn id(&self) -> String {
        id_of(&self.folder)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    pub fn report_progress(&self, progress: &str) {
        let file = File::options().create(true).append(true).open(self.path(file::PROGRESS));
        let _ = file.and_then(|mut file| file.write_all(format!("{progress}\n").as_bytes()));
    }

    /// Whether the command succeeded. If not, there is an error among the diagnostics.
    pub fn run(
        &mut self,
        arguments: &[impl AsRef<OsStr>],
        mut observe: impl FnMut(&mut Runner, Event),
    ) -> bool {
        if self.cancellable && self.is_cancelled() {
            self.interrupted = true;
            return self.fail("it had not begun");
        }
        let mut command = self.terraform.command();
        if let Some(context) = &self.context {
            command.env("KUBE_CTX", context);
        }
        let mut child = match command.args(arguments).spawn() {
            Ok(child) => child,
            Err(error) => {
                return self
                    .fail(format!("cannot run {}: {error}", self.terraform.program.display()));
            }
        };
        let complaints = read_in_background(child.stderr.take());
        let mut canceller = None;
        if self.cancellable {
            let arguments = arguments.iter().map(|argument| argument.as_ref().to_owned()).collect();
            canceller = Some(Canceller::start(child.id(), arguments, self.path(file::CANCEL)));
        }
        let errors = self.error_count();
        let lines =
            child.stdout.take().into_iter().flat_map(|output| BufReader::new(output).split(b'\n'));
        for mut event in lines
            .map_while(Result::ok)
            .filter_map(|line| serde_json::from_slice::<Event>(&line).ok())
        {
            if let Some(canceller) = &canceller {
                canceller.on_event(&event.r#type);
            }
            self.diagnostics.extend(event.diagnostic.take());
            observe(self, event);
        }
        self.interrupted |= canceller.is_some_and(Canceller::stop);
        let succeeded = child.wait().is_ok_and(|status| status.success());
        if !succeeded && self.error_count() == errors {
            self.diagnostics.push(Diagnostic::from_stderr(&complaints.join().unwrap_or_default()));
        }
        succeeded
    }

    /// Always false.
    pub fn fail(&mut self, reason: impl Into<String>) -> bool {
        self.diagnostics.push(Diagnostic::error(reason));
        false
    }

    pub fn is_cancelled(&self) -> bool {
        self.path(file::CANCEL).exists()
    }

    /// Learns the secrets of the saved plan and of the state as it is now, if there is anything to
    /// scrub.
    pub fn learn_secrets(&mut self) {
        if self.diagnostics.iter().all(Diagnostic::asks_for_init) {
            return;
        }
        let plan = self.path(file::SAVED_PLAN);
        for source in plan.exists().then_some(Some(plan.as_path())).into_iter().chain([None]) {
            ShowOutput::read(&self.terraform, source)
                .iter()
                .for_each(|shown| shown.add_secrets_to(&mut self.redactor));
        }
    }

    /// `done` says what was achieved, whether or not that was everything.
    pub fn finish(self, kind: JobKind, succeeded: bool, done: &str) -> JobOutcome {
        let diagnostics: Vec<_> =
            self.diagnostics.iter().map(|it| self.redactor.scrub_diagnostic(it)).collect();
        let mut errors = diagnostics.iter().filter(|diagnostic| diagnostic.is_error());
        let (ending, cause) = match () {
            () if succeeded => (JobStatus::Succeeded, String::new()),
            () if self.interrupted => (JobStatus::Cancelled, String::new()),
            () if kind != JobKind::Init
                && self.diagnostics.iter().any(Diagnostic::asks_for_init) =>
            {
                (
                    JobStatus::NeedsInit,
                    "the root is not initialised, or has changed since it was".into(),
                )
            }
            () => (JobStatus::Failed, errors.next().map(Diagnostic::message).unwrap_or_default()),
        };
        let parts = [cause.trim_end_matches('.'), done];
        let message =
            parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(". ");

        let details = diagnostics.iter().map(|diagnostic| format!("\n{}", diagnostic.full_text()));
        let lines: Vec<_> =
            self.log.iter().cloned().chain(details).chain([format!("\n{message}\n")]).collect();
        let log = self.path(&format!("{}-{}.log", kind.name(), self.id()));
        let document = std::fs::write(&log, lines.join("\n").trim_start()).is_ok().then_some(log);
        // After an interrupt, providers report it as errors of their own.
        let diagnostics = if ending == JobStatus::Cancelled { Vec::new() } else { diagnostics };
        JobOutcome { ending, message, diagnostics, plan: None, document }
    }

    fn error_count(&self) -> usize {
        self.diagnostics.iter().filter(|diagnostic| diagnostic.is_error()).count()
    }
}
