//! Runs the commands of one job. What they print stays in memory until it has been redacted.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use kubetf_provider::redactor::Redactor;

use super::canceller::Canceller;
use super::event::{Event, init_step};
use super::folder::{CANCEL, JobFolder, SAVED_PLAN};
use super::protocol::{JobKind, JobOutcome, JobStatus};
use crate::diagnostic::Diagnostic;
use crate::plan::ShowOutput;
use crate::program::{Terraform, read_in_background};

pub(super) struct Runner {
    pub terraform: Terraform,
    pub folder: JobFolder,
    pub redactor: Redactor,
    /// Whether the next command may be interrupted.
    pub is_cancellable: bool,
    context: Option<String>,
    /// These have not been redacted.
    diagnostics: Vec<Diagnostic>,
    /// What has been done to which instance, for the job's log.
    steps: Vec<String>,
    was_interrupted: bool,
}

impl Runner {
    pub fn new(
        terraform: Terraform,
        folder: JobFolder,
        redactor: Redactor,
        context: Option<String>,
    ) -> Runner {
        Runner {
            terraform,
            folder,
            redactor,
            is_cancellable: true,
            context,
            diagnostics: Vec::new(),
            steps: Vec::new(),
            was_interrupted: false,
        }
    }

    /// Returns whether the command succeeded. If not, there is an error among the diagnostics.
    pub fn run(&mut self, arguments: &[impl AsRef<OsStr>]) -> bool {
        self.run_with_events(arguments, |_, _| ())
    }

    /// Like [`Runner::run`], and calls `on_event` for each line of `-json` output.
    pub fn run_with_events(
        &mut self,
        arguments: &[impl AsRef<OsStr>],
        mut on_event: impl FnMut(&mut Runner, Event),
    ) -> bool {
        if self.is_cancellable && self.is_cancelled() {
            self.was_interrupted = true;
            self.add_error("it had not begun");
            return false;
        }

        let arguments = &self.terraform.with_early_variables(arguments);
        let mut command = self.terraform.command();
        if let Some(context) = &self.context {
            command.env("KUBE_CTX", context);
        }
        let mut child = match command.args(arguments).spawn() {
            Ok(child) => child,
            Err(error) => {
                self.add_error(format!("cannot run {}: {error}", command.get_program().display()));
                return false;
            }
        };
        let stdout = child.stdout.take().expect("standard output is piped");
        let stderr = read_in_background(child.stderr.take());
        let mut canceller = None;
        if self.is_cancellable {
            let arguments = arguments.clone();
            let is_wrapped = self.terraform.terragrunt.is_some();
            let cancel_file = self.folder.file(CANCEL);
            canceller = Some(Canceller::start(child.id(), arguments, is_wrapped, cancel_file));
        }

        let errors_before = self.error_count();
        let mut has_started = !arguments.iter().any(|argument| argument == "-json");
        for line in BufReader::new(stdout).split(b'\n').map_while(Result::ok) {
            let Ok(mut event) = serde_json::from_slice::<Event>(&line) else {
                if let Some(step) = init_step(&String::from_utf8_lossy(&line)) {
                    self.record_step(step.into());
                }
                continue;
            };
            has_started |= !event.r#type.is_empty();
            if let Some(canceller) = &canceller {
                canceller.on_event(&event.r#type);
            }
            self.diagnostics.extend(event.diagnostic.take());
            on_event(self, event);
        }

        if let Some(canceller) = canceller {
            self.was_interrupted |= canceller.stop();
        }
        let succeeded = child.wait().is_ok_and(|status| status.success());
        if !succeeded && self.error_count() == errors_before {
            self.diagnostics.push(Diagnostic::from_stderr(&stderr.join().unwrap_or_default()));
        }
        if self.terraform.terragrunt.is_none() {
            return succeeded;
        }

        // An `exclude` or an `errors` block can make Terragrunt report a success that is none.
        if succeeded && !has_started {
            self.add_error("Terragrunt did not run Terraform: an `exclude` block may forbid it");
        }
        self.error_count() == errors_before
    }

    pub fn report_progress(&self, message: &str) {
        self.folder.report_progress(message);
    }

    /// Reports a finished step as progress, and keeps it for the job's log.
    pub fn record_step(&mut self, message: String) {
        self.report_progress(&message);
        self.steps.push(message);
    }

    pub fn add_error(&mut self, summary: impl Into<String>) {
        self.diagnostics.push(Diagnostic::error(summary));
    }

    pub fn is_cancelled(&self) -> bool {
        self.folder.file(CANCEL).exists()
    }

    /// Gives the redactor the secrets of the saved plan and of the state as it is now. That takes
    /// two more commands, so it is skipped if there is nothing to redact.
    pub fn learn_secrets(&mut self) {
        if self.diagnostics.iter().all(Diagnostic::asks_for_init) {
            return;
        }
        let saved_plan = self.folder.file(SAVED_PLAN);
        if saved_plan.exists() {
            self.learn_secrets_from(Some(&saved_plan));
        }
        self.learn_secrets_from(None);
    }

    fn learn_secrets_from(&mut self, saved_plan: Option<&Path>) {
        if let Ok(output) = ShowOutput::read(&self.terraform, saved_plan) {
            output.add_secrets_to(&mut self.redactor);
        }
    }

    pub fn redacted_diagnostics(&self) -> Vec<Diagnostic> {
        let redacted = self.diagnostics.iter().map(|diagnostic| {
            diagnostic.map_text(|text| self.redactor.redact_message(diagnostic.address(), text))
        });
        redacted.collect()
    }

    /// `achieved` says what was done, whether or not that was everything.
    pub fn finish(self, kind: JobKind, succeeded: bool, achieved: &str) -> JobOutcome {
        let mut diagnostics = self.redacted_diagnostics();
        let status = self.status(kind, succeeded);
        let message = outcome_message(status, &diagnostics, achieved);
        let document = self.write_log(kind, &diagnostics, &message);
        // Providers report an interrupt as errors of their own.
        if status == JobStatus::Cancelled {
            diagnostics.clear();
        }
        JobOutcome { status, message, diagnostics, plan: None, document }
    }

    fn status(&self, kind: JobKind, succeeded: bool) -> JobStatus {
        if succeeded {
            JobStatus::Succeeded
        } else if self.was_interrupted {
            JobStatus::Cancelled
        } else if kind != JobKind::Init && self.diagnostics.iter().any(Diagnostic::asks_for_init) {
            JobStatus::NeedsInit
        } else {
            JobStatus::Failed
        }
    }

    /// Returns the log's path, if it could be written.
    fn write_log(
        &self,
        kind: JobKind,
        diagnostics: &[Diagnostic],
        message: &str,
    ) -> Option<PathBuf> {
        let mut lines = self.steps.clone();
        for diagnostic in diagnostics {
            lines.push(format!("\n{}", diagnostic.full_text()));
        }
        lines.push(format!("\n{message}\n"));

        let path = self.folder.file(&format!("{}-{}.log", kind.name(), self.folder.id()));
        std::fs::write(&path, lines.join("\n").trim_start()).ok()?;
        Some(path)
    }

    fn error_count(&self) -> usize {
        self.diagnostics.iter().filter(|diagnostic| diagnostic.is_error()).count()
    }
}

fn outcome_message(status: JobStatus, diagnostics: &[Diagnostic], achieved: &str) -> String {
    let cause = match status {
        JobStatus::Succeeded | JobStatus::Cancelled => String::new(),
        JobStatus::NeedsInit => "the root is not initialised, or has changed since it was".into(),
        JobStatus::Failed => {
            let first_error = diagnostics.iter().find(|diagnostic| diagnostic.is_error());
            first_error.map(Diagnostic::message).unwrap_or_default()
        }
    };
    let mut sentences = vec![cause.trim_end_matches('.'), achieved];
    sentences.retain(|sentence| !sentence.is_empty());
    sentences.join(". ")
}
