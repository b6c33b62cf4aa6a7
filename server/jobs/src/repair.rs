//! A repair of the state, from the question that proposes it to the job that makes it.

use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, anyhow, bail, ensure};
use kubetf_analysis::Code;
use kubetf_hcl::Address;
use kubetf_terraform::job::{JobSpec, JobTask};

use crate::clusters::CheckDepth;
use crate::confirmation::Confirmation;
use crate::context::JobContext;
use crate::preconditions::Preconditions;

pub struct Repair {
    address: Address,
    import_id: String,
    preconditions: Preconditions,
}

impl Repair {
    /// Fails if the repair could not go ahead.
    pub fn propose(cx: &JobContext, address: &Address) -> Result<Repair> {
        let preconditions = Preconditions::of(cx)?;
        let import_id = import_id(cx, address)?;

        // On the wrong cluster, the state would take in another environment's object of that name.
        let findings = cx.analysis.unfiltered_findings();
        if let Some(finding) = findings.iter().find(|finding| finding.code == Code::WrongCluster) {
            bail!("nothing was repaired: {}", finding.message);
        }
        Ok(Repair { address: address.clone(), import_id, preconditions })
    }

    pub fn confirmation(&self) -> Confirmation {
        let Repair { address, import_id, preconditions } = self;
        let question = format!(
            "Repair {address} in {}? kubetf backs up the state, and Terraform removes the instance from \
             it and imports `{import_id}` from {}. The live object is not touched.",
            preconditions.unit_name,
            preconditions.destination()
        );
        let mut details = vec![format!("Root: {}", preconditions.terraform.folder().display())];
        details.extend_from_slice(&preconditions.clusters.warnings);
        Confirmation { question, details, document: None }
    }

    /// Fails if anything that the question named has changed, since the user agreed only to that.
    pub(crate) fn job_spec(&self, cx: &JobContext, backup_folder: &Path) -> Result<JobSpec> {
        if let Some(change) = self.preconditions.first_change(cx, CheckDepth::Network)? {
            bail!("nothing was repaired, since {change}");
        }
        ensure!(
            import_id(cx, &self.address)? == self.import_id,
            "nothing was repaired, since the object is no longer the one that you agreed to"
        );

        let name = cx.spec.folder().file_name().unwrap_or_default().display();
        let time = SystemTime::now().duration_since(UNIX_EPOCH)?.as_millis();
        Ok(self.preconditions.job_spec(JobTask::Repair {
            address: self.address.to_string(),
            import_id: self.import_id.clone(),
            flags: cx.spec.variable_flags(),
            backup: backup_folder.join(format!("{name}-{time}.tfstate")),
        }))
    }
}

/// Returns the ID of the object that the state means. Fails unless the instance needs repair.
fn import_id(cx: &JobContext, address: &Address) -> Result<String> {
    let state = cx.analysis.input.state.as_ref();
    let state = state.map_err(|why| anyhow!("the state is not known: {why}"))?;
    let instance =
        state.instances.get(address).with_context(|| format!("{address} is not in the state"))?;
    ensure!(
        kubetf_provider::needs_state_repair(&address.resource_type, instance),
        "the state of {address} needs no repair"
    );

    let Some(object) = cx.analysis.objects.iter().find(|object| object.address() == address) else {
        bail!("{address} is not in the configuration");
    };
    kubetf_provider::objects_in_state(address, instance)
        .get(object.desired.index)
        .and_then(|(object_ref, _)| object.desired.import_id(object_ref))
        .with_context(|| format!("{address} cannot be imported"))
}
