//! What the checks of one analysis add up to.

use std::collections::BTreeMap;

use kubetf_hcl::{Instance, ProviderAddress};
use kubetf_kubernetes::{Live, ObjectRef, Wants};

use super::Share;
use super::obstacle::Obstacle;
use crate::finding::{Code, Finding, Skip};
use crate::root::Root;

#[derive(Default)]
pub(crate) struct Tally {
    pub findings: Vec<Finding>,
    pub skipped: Vec<Skip>,
    pub obstacles: Vec<Obstacle>,
    pub wants: BTreeMap<String, Wants>,
}

impl Tally {
    pub fn add(&mut self, share: &Share) {
        self.findings.extend_from_slice(&share.findings);
        self.skipped.extend_from_slice(&share.skipped);
        self.obstacles.extend(share.obstacle.clone());
        if let Some((dry_run, needs)) = share.dry_run.as_ref().zip(share.needs.as_ref()) {
            self.wants_of(&needs.server).dry_runs.push(dry_run.clone());
        }
    }

    pub fn add_needs(&mut self, by_server: &BTreeMap<String, Wants>) {
        for (server, needs) in by_server {
            let wants = self.wants_of(server);
            wants.kinds.extend(needs.kinds.iter().cloned());
            // Copying a set is far quicker than filling one.
            let observed = std::mem::replace(&mut wants.objects, needs.objects.clone());
            wants.objects.extend(observed);
        }
    }

    pub fn crashed(&mut self, instance: &Instance) {
        let (address, reason) =
            (Some(instance.address.clone()), "kubetf failed while checking this object: please report it");
        self.findings
            .push(Finding { address: address.clone(), ..Finding::new(Code::Limit, instance.block.header, reason) });
        self.skipped.push(Skip { address, reason: reason.to_owned() });
    }

    /// Something unchecked that is not a whole object.
    pub fn skip(&mut self, reason: String) {
        self.skipped.push(Skip { address: None, reason });
    }

    /// Asks for the object, and gives what has been seen of it.
    pub fn observe(&mut self, root: &Root<'_>, provider: &ProviderAddress, object: &ObjectRef) -> Live {
        if let Some(wants) = root.server(provider).map(|server| self.wants_of(server))
            && !wants.objects.contains(object)
        {
            wants.objects.insert(object.clone());
        }
        root.site(provider).live(object)
    }

    fn wants_of(&mut self, server: &str) -> &mut Wants {
        self.wants.entry(server.to_owned()).or_default()
    }
}
