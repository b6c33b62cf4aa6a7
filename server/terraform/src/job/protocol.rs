//! What a server asks of a job's supervisor, and what it gets back.

use std::path::PathBuf;

use kubetf_provider::redactor::Redactor;
use serde::{Deserialize, Serialize};

use crate::diagnostic::Diagnostic;
use crate::plan::{PlanSummary, PlanWarning};
use crate::program::Terraform;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum JobKind {
    Init,
    Plan,
    Apply,
    Repair,
}

impl JobKind {
    pub fn name(self) -> &'static str {
        match self {
            JobKind::Init => "init",
            JobKind::Plan => "plan",
            JobKind::Apply => "apply",
            JobKind::Repair => "repair",
        }
    }
}

/// It holds secrets, so it reaches the supervisor through a pipe and is never written to disk.
#[derive(Serialize, Deserialize)]
pub struct JobSpec {
    pub terraform: Terraform,
    pub task: JobTask,
    pub redactor: Redactor,
    /// The kubeconfig context that providers must use, even if the current one changes meanwhile.
    pub context: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub enum JobTask {
    Init,
    Plan(PlanTask),
    /// Applies the plan that [`Job::take_saved_plan`](super::Job::take_saved_plan) brought.
    Apply {
        /// The number of changes in the plan, for the progress messages.
        changes: usize,
    },
    /// Takes an instance out of the state and imports it again.
    Repair {
        address: String,
        import_id: String,
        flags: Vec<String>,
        backup: PathBuf,
    },
}

#[derive(Serialize, Deserialize)]
pub struct PlanTask {
    /// Flags for `terraform plan`, such as `-var` and `-target`.
    pub flags: Vec<String>,
    /// Lines for the top of the plan's document.
    pub preface: Vec<String>,
    /// The addresses of the instances whose YAML body holds nothing sensitive, and may be shown.
    pub plain_bodies: Vec<String>,
    /// Whether the redactor knows the secrets in the YAML bodies that the state holds.
    pub knows_old_bodies: bool,
    /// The warnings that are known before Terraform runs.
    pub warnings: Vec<PlanWarning>,
}

/// Nothing in it is secret.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct JobOutcome {
    #[serde(rename = "ending")]
    pub status: JobStatus,
    /// One line that says why the job failed, or what it did.
    pub message: String,
    pub diagnostics: Vec<Diagnostic>,
    pub plan: Option<PlanSummary>,
    /// The file for the user to read: the rendered plan, or else the job's log.
    pub document: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum JobStatus {
    Succeeded,
    #[default]
    Failed,
    NeedsInit,
    Cancelled,
}
