//! What the checks of one analysis add up to.

use std::collections::BTreeMap;

use kubetf_hcl::{Instance, ProviderAddress};
use kubetf_kubernetes::{Live, ObjectRef, Wants};

use super::Situation;
use super::verdict::Answer;
use crate::finding::{Code, Finding, Skip};
use crate::object::Object;
use crate::root::Root;

#[derive(Default)]
pub(crate) struct Tally {
    pub findings: Vec<Finding>,
    pub skipped: Vec<Skip>,
    pub wants: BTreeMap<String, Wants>,
}

impl Tally {
    /// Notes what the object needs of its cluster.
    pub fn add(&mut self, object: &Object, situation: &Situation, root: &Root<'_>) {
        self.skipped.extend(object.skip.clone().map(|reason| Skip { address: Some(object.address().clone()), reason }));
        let provider = &object.instance().provider;
        let Some(wants) = self.wants_of(root, provider) else { return };
        if let Some(gvk) = object.gvk().filter(|gvk| !wants.kinds.contains(gvk)) {
            wants.kinds.insert(gvk.clone());
        }
        wants.objects.extend(object.target.clone().filter(|_| object.instance().certain));
        wants.objects.extend(situation.former.as_ref().map(|(_, former)| former.clone()));
        let Some(dry_run) = &object.dry_run else { return };
        // The server refuses everything in a namespace that this apply has yet to create.
        let namespace = dry_run.target.namespace.as_ref().filter(|_| object.present().is_none());
        let is_early =
            namespace.is_some_and(|name| !is_settled(&root.site(provider).live(&super::namespace::named(name))));
        wants.dry_runs.extend((!is_early).then(|| dry_run.clone()));
    }

    pub fn add_findings(&mut self, object: &Object, answer: Option<&Answer>) {
        let answered = answer.map_or(&[][..], |answer| &answer.findings);
        // A value that the server rewrites on every apply is not someone's change, and apply cannot undo a fixed one.
        let is_explained = |finding: &Finding| {
            let rewritten =
                answered.iter().filter(|other| matches!(other.code, Code::PerpetualDiff | Code::ImmutableField));
            finding.code == Code::Drift && rewritten.into_iter().any(|other| other.path == finding.path)
        };
        self.findings.extend(object.findings.iter().filter(|finding| !is_explained(finding)).chain(answered).cloned());
        if let Some(reason) = answer.and_then(|answer| answer.skip.as_ref()) {
            self.skip(format!("no dry run of `{}`: {reason}", object.address()));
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
        if let Some(wants) = self.wants_of(root, provider).filter(|wants| !wants.objects.contains(object)) {
            wants.objects.insert(object.clone());
        }
        root.site(provider).live(object)
    }

    fn wants_of(&mut self, root: &Root<'_>, provider: &ProviderAddress) -> Option<&mut Wants> {
        let server = root.server(provider)?;
        if !self.wants.contains_key(server) {
            self.wants.insert(server.to_owned(), Wants::default());
        }
        self.wants.get_mut(server)
    }
}

/// A namespace that may not be read is taken to exist.
fn is_settled(namespace: &Live) -> bool {
    matches!(namespace, Live::Present(_) | Live::Unobserved(kubetf_kubernetes::snapshot::Unobserved::Refused(_)))
}
