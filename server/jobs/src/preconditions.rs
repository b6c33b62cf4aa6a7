//! What a job starts from, which must still hold when its plan is applied.
//!
//! Terraform checks only that the state is unchanged. It applies a saved plan whatever has become
//! of the sources, and to wherever the kubeconfig points by then.

use anyhow::{Result, ensure};
use kubetf_hcl::Inputs;
use kubetf_hcl::files::relative;
use kubetf_provider::redactor::Redactor;
use kubetf_repository::files::real_path;
use kubetf_terraform::job::{JobSpec, JobTask};
use kubetf_terraform::{DEFAULT_WORKSPACE, Terraform};

use crate::clusters::{CheckDepth, PlanClusters};
use crate::context::JobContext;
use crate::sources::PlanSources;
use crate::{evaluation, redaction};

pub(crate) struct Preconditions {
    pub unit_name: String,
    pub terraform: Terraform,
    pub clusters: PlanClusters,
    pub sources: PlanSources,
    /// This knows the secrets of the configuration.
    redactor: Redactor,
    inputs: Inputs,
}

impl Preconditions {
    /// Blocks while it asks the clusters for their identities.
    pub fn of(cx: &JobContext) -> Result<Preconditions> {
        let terraform = cx.terraform()?;
        let evaluation = evaluation::evaluate(cx);
        let sources = PlanSources::of(&evaluation, &cx.spec);
        ensure_saved(cx, &sources)?;
        Ok(Preconditions {
            unit_name: cx.spec.name(),
            terraform,
            clusters: PlanClusters::of(cx, &evaluation)?,
            sources,
            redactor: redaction::redactor(cx, &evaluation),
            inputs: cx.spec.inputs.clone(),
        })
    }

    pub fn job_spec(&self, task: JobTask) -> JobSpec {
        JobSpec {
            terraform: self.terraform.clone(),
            task,
            redactor: self.redactor.clone(),
            context: self.clusters.context_guard.pinned_context.clone(),
        }
    }

    /// Describes a change that puts the plan out of date. After an error the plan cannot be
    /// applied now, but it is kept, since the cause may go away.
    pub fn first_change(&self, cx: &JobContext, depth: CheckDepth) -> Result<Option<String>> {
        let before = &self.terraform;
        let now = cx.terraform()?;
        if before.workspace != now.workspace {
            return Ok(Some(format!(
                "it was made for the workspace `{}`, not `{}`",
                before.workspace, now.workspace
            )));
        }
        if self.inputs != cx.spec.inputs {
            return Ok(Some("the variables have changed".into()));
        }
        if let Some(change) = self.source_change() {
            return Ok(Some(change));
        }
        if before.program != now.program {
            return Ok(Some(format!("it was made by {}", before.program.display())));
        }

        ensure_saved(cx, &self.sources)?;
        self.clusters.first_change(cx, &evaluation::evaluate(cx), depth)
    }

    /// Says which source is not on disk as it was.
    pub fn source_change(&self) -> Option<String> {
        let file = self.sources.first_changed_file()?;
        Some(format!("{} has changed", relative(self.terraform.folder(), &file)))
    }

    /// Says in a few words where Terraform goes.
    pub fn destination(&self) -> String {
        let clusters = self.clusters.names();
        let workspace = &self.terraform.workspace;
        if clusters.is_empty() {
            format!("workspace {workspace}")
        } else if workspace == DEFAULT_WORKSPACE {
            clusters
        } else {
            format!("{clusters}, workspace {workspace}")
        }
    }
}

/// The analysis's paths are checked too, since it also reads buffers that have no file yet.
fn ensure_saved(cx: &JobContext, sources: &PlanSources) -> Result<()> {
    let config = cx.spec.config.as_ref().map(|config| config.source.path.as_path());
    for path in sources.paths().chain(cx.evaluation().paths_read()).chain(config) {
        ensure!(
            !cx.unsaved.contains(real_path(path).as_path()),
            "{} has unsaved changes, which Terraform would not see: save it first",
            relative(cx.spec.folder(), path)
        );
    }
    Ok(())
}
