//! What a job may start from, and what must still hold when its plan is applied.
//!
//! Terraform checks only that the state is unchanged. It applies a saved plan whatever has become
//! of the sources, and to wherever the kubeconfig points by then.

use anyhow::{Error, Result, bail, ensure};
use kubetf_hcl::Inputs;
use kubetf_hcl::files::relative;
use kubetf_terraform::{DEFAULT_WORKSPACE, Redactor, Terraform};

use super::clusters::{Depth, PlanClusters};
use super::sources::PlanSources;
use super::{JobContext, configuration, specs};
use kubetf_repository::files::real_path;

pub(super) struct Preconditions {
    pub terraform: Terraform,
    pub clusters: PlanClusters,
    pub sources: PlanSources,
    /// With the secrets of the configuration.
    pub redactor: Redactor,
    inputs: Inputs,
}

/// The program, if the root is one in which kubetf may run it.
pub(super) fn program(situation: &JobContext) -> Result<Terraform> {
    if let Some(driver) = &situation.driver {
        bail!(
            "{driver} drives this root, and supplies variables and a backend that kubetf cannot see: run {driver} itself"
        );
    }
    if let Some(backend) = &situation.evaluation().backend
        && matches!(backend.kind.as_str(), "cloud" | "remote")
    {
        let block =
            if backend.kind == "cloud" { "a `cloud` block" } else { "the `remote` backend" };
        bail!(
            "with {block} Terraform runs elsewhere, with variables and a cluster that kubetf cannot see: run it there"
        );
    }
    ensure!(
        situation.trusted,
        "this folder is not trusted, and Terraform would run its code: run kubetf.trust first"
    );
    situation.terraform.clone().map_err(Error::msg)
}

impl Preconditions {
    /// Blocks while it asks the clusters which they are.
    pub fn of(situation: &JobContext) -> Result<Preconditions> {
        let terraform = program(situation)?;
        let evaluation = configuration::evaluate(situation);
        let sources = PlanSources::of(&evaluation);
        ensure_saved(situation, &sources)?;
        Ok(Preconditions {
            terraform,
            clusters: PlanClusters::of(situation, &evaluation)?,
            sources,
            redactor: specs::redactor(situation, &evaluation),
            inputs: situation.inputs.clone(),
        })
    }

    /// Why a plan made on these terms is void. An error is an obstacle that may pass.
    pub fn first_change(&self, situation: &JobContext, depth: Depth) -> Result<Option<String>> {
        let (then, now) = (&self.terraform, program(situation)?);
        if then.workspace != now.workspace {
            return Ok(Some(format!(
                "it was made for the workspace `{}`, not `{}`",
                then.workspace, now.workspace
            )));
        }
        if self.inputs != situation.inputs {
            return Ok(Some("the variables have changed".into()));
        }
        if let Some(file) = self.edited_source() {
            return Ok(Some(format!("{file} has changed")));
        }
        if then.program != now.program {
            return Ok(Some(format!("it was made by {}", then.program.display())));
        }
        ensure_saved(situation, &self.sources)?;
        self.clusters.first_change(situation, &configuration::evaluate(situation), depth)
    }

    /// A source that is not on disk as it was.
    pub fn edited_source(&self) -> Option<String> {
        self.sources.first_change().map(|path| relative(&self.terraform.root, &path))
    }

    /// Where Terraform goes, in a few words.
    pub fn destination(&self) -> String {
        let (clusters, workspace) = (self.clusters.names(), &self.terraform.workspace);
        if clusters.is_empty() {
            format!("workspace {workspace}")
        } else if workspace == DEFAULT_WORKSPACE {
            clusters
        } else {
            format!("{clusters}, workspace {workspace}")
        }
    }
}

/// The analysis also reads buffers that have no file yet.
fn ensure_saved(situation: &JobContext, sources: &PlanSources) -> Result<()> {
    for path in sources
        .paths()
        .chain(situation.evaluation().paths_read())
        .chain(situation.config.as_deref())
    {
        ensure!(
            !situation.unsaved.contains(&*real_path(path)),
            "{} has unsaved changes, which Terraform would not see: save it first",
            relative(situation.root(), path)
        );
    }
    Ok(())
}
