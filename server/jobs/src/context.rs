//! A unit as the analysis sees it at one moment, in a form that a job's thread can use.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use kubetf_analysis::Analysis;
use kubetf_hcl::Evaluation;
use kubetf_provider::State;
use kubetf_repository::binding::DestinationFinder;
use kubetf_repository::files::PathSet;
use kubetf_repository::{LiveUnit, Repository, UnitId, UnitSpec};
use kubetf_terraform::Terraform;
use tokio::runtime::Handle;

pub struct JobContext {
    pub(crate) spec: Arc<UnitSpec>,
    pub(crate) analysis: Arc<Analysis>,
    /// The buffers that differ from the disk.
    pub(crate) unsaved: PathSet,
    pub(crate) destinations: DestinationFinder,
    pub(crate) runtime: Handle,
    /// This is false if the unit's clusters were waited for, and did not answer in time.
    pub(crate) is_settled: bool,
}

#[derive(Debug, thiserror::Error)]
#[error("this folder is not trusted, and Terraform would run its code")]
pub struct NotTrusted {
    pub unit: UnitId,
}

impl JobContext {
    /// Returns `None` if the unit has not been analysed.
    pub fn new(unit: &LiveUnit, repository: &Repository, is_settled: bool) -> Option<JobContext> {
        Some(JobContext {
            spec: unit.spec().clone(),
            analysis: unit.analysis()?.clone(),
            unsaved: repository.files.unsaved().map(Into::into).collect(),
            destinations: DestinationFinder::new(&unit.binding_request(repository)?),
            runtime: repository.connections.runtime().clone(),
            is_settled,
        })
    }

    pub(crate) fn unit(&self) -> &UnitId {
        self.spec.id()
    }

    pub(crate) fn working_folder(&self) -> &Path {
        self.spec.existing_working_folder()
    }

    pub(crate) fn evaluation(&self) -> &Evaluation {
        &self.analysis.input.evaluation
    }

    pub(crate) fn state(&self) -> Option<&State> {
        self.analysis.input.state.as_deref().ok()
    }

    /// Finds the program, if kubetf may run it for this unit and knows what to run it with.
    pub(crate) fn terraform(&self) -> Result<Terraform> {
        let spec = &self.spec;
        if let Some(why) = &spec.unknowns.why_no_jobs {
            bail!("{why}");
        }
        if let Some(cause) = self.remote_execution() {
            bail!(
                "with {cause} Terraform runs elsewhere, with variables and a cluster that kubetf \
                 cannot see: run it there"
            );
        }
        ensure!(spec.is_trusted(), NotTrusted { unit: spec.id().clone() });

        if let Some(error) = spec.errors.first() {
            bail!(error.describe(spec.repository_folder()));
        }
        if let Some(file) = spec.missing_variable_files.first() {
            bail!("the variable file {} does not exist", file.display());
        }
        if let Some(name) = &spec.ignored_environment {
            bail!("the environment `{name}` does not apply to this root");
        }
        let mut terraform = spec.terraform()?;
        if self.evaluation().needs_early_variables() {
            terraform.early_variables = spec.variable_flags();
        }
        if let Some(terragrunt) = &mut terraform.terragrunt {
            terragrunt.may_init = self.has_every_module();
        }
        Ok(terraform)
    }

    /// A module that an automatic `init` downloads could have providers that kubetf has not seen.
    fn has_every_module(&self) -> bool {
        let unit = self.spec.terragrunt_unit();
        unit.is_none_or(|unit| unit.source.why_unreadable(self.spec.folder()).is_none())
            && self.evaluation().calls.iter().all(|call| call.folder.is_ok())
    }

    /// Names what makes HCP Terraform run the plan, if anything does.
    fn remote_execution(&self) -> Option<&'static str> {
        match self.spec.backend(self.evaluation())?.kind.as_str() {
            "cloud" => Some("a `cloud` block"),
            "remote" => Some("the `remote` backend"),
            _ => None,
        }
    }
}
