//! A repair of the state, from the question that proposes it to its order.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use kubetf_analysis::Code;
use kubetf_hcl::Address;
use kubetf_terraform::job::JobSpec;

use super::clusters::Depth;
use super::preconditions::Preconditions;
use super::{Confirmation, JobContext, specs};

pub struct Repair {
    address: Address,
    import_id: String,
    terms: Preconditions,
}

impl Repair {
    /// Fails if the repair could not go ahead.
    pub fn propose(situation: &JobContext, address: &Address) -> Result<Repair> {
        let terms = Preconditions::of(situation)?;
        let import_id = specs::import_id(situation, address)?;
        // The state would take in another environment's object of that name.
        if let Some(finding) =
            situation.analysis.unfiltered_findings().iter().find(|it| it.code == Code::WrongCluster)
        {
            bail!("nothing was repaired: {}", finding.message);
        }
        Ok(Repair { address: address.clone(), import_id, terms })
    }

    pub fn confirmation(&self) -> Confirmation {
        let mut confirmation = Confirmation::new(format!(
            "Repair {}? kubetf backs up the state, and Terraform removes the instance from it and imports `{}` \
             from {}. The live object is not touched.",
            self.address,
            self.import_id,
            self.terms.destination()
        ));
        confirmation.details.push(format!("Root: {}", self.terms.terraform.root.display()));
        confirmation.details.extend(self.terms.clusters.doubts.iter().cloned());
        confirmation
    }

    /// A yes holds only for what the question named.
    pub(super) fn order(&self, situation: &JobContext, backups: &Path) -> Result<JobSpec> {
        if let Some(change) = self.terms.first_change(situation, Depth::Network)? {
            bail!("nothing was repaired, since {change}");
        }
        ensure!(
            specs::import_id(situation, &self.address)? == self.import_id,
            "nothing was repaired, since the object is no longer the one that you agreed to"
        );
        Ok(specs::of(&self.terms, specs::repair(situation, &self.address, backups)?))
    }
}
