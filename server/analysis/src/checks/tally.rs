//! What the checks of a batch, or of the root module as a whole, add up to while they run.

use std::collections::BTreeMap;

use kubetf_hcl::{Address, Instance, ProviderAddress};
use kubetf_kubernetes::snapshot::Unobserved;
use kubetf_kubernetes::{ClusterRequests, Live, ObjectRef};

use super::obstacle::Obstacle;
use super::verdict::Answer;
use super::{Situation, namespace, replacement};
use crate::finding::{Code, Finding, Skip};
use crate::input::Connection;
use crate::object::Object;
use crate::root::Root;
use crate::topics::{Topic, Topics};

#[derive(Default)]
pub(crate) struct Tally {
    pub findings: Vec<Finding>,
    /// Each is about one object.
    pub skipped: Vec<Skip>,
    /// The other things that were not checked. Repeats are dropped later.
    pub gaps: Vec<String>,
    /// The addresses in the state whose objects apply deletes.
    pub deleted: Vec<Address>,
    pub obstacles: Vec<Obstacle>,
    pub wants: BTreeMap<Connection, ClusterRequests>,
    pub topics: Topics,
}

impl Tally {
    /// Takes in what the checks of one object found, and what its dry run did.
    pub fn add(
        &mut self,
        object: &Object,
        situation: &Situation,
        answer: Option<&Answer>,
        root: &Root<'_>,
    ) {
        let answered = answer.map_or(&[][..], |answer| &answer.findings);
        let own = object.findings.iter().filter(|finding| !is_explained(finding, answered));
        self.findings.extend(own.chain(answered).cloned());
        self.obstacles.extend(answer.and_then(|answer| answer.obstacle.clone()));

        let address = object.address();
        if let Some(reason) = &object.schema_skip {
            self.skipped.push(Skip::of_object(address.clone(), reason));
        }
        self.skipped.extend(object.partial_skip.clone());
        if let Some(why) = answer.and_then(|answer| answer.skip.as_ref()) {
            self.skipped.push(Skip::of_checks(format!("no dry run of `{address}`: {why}")));
        }
        let is_updated =
            object.planned_change.as_ref().is_some_and(|forecast| forecast.request.is_some());
        if is_updated && replacement::may_be_replaced(object) {
            self.skip(format!(
                "whether `{address}` can change in place is not checked, as apply may replace it"
            ));
        }

        let Some(wants) = self.wants_of(root, &object.instance().provider) else { return };
        wants.kinds.extend(object.gvk().cloned());
        wants
            .objects
            .extend(object.object_ref.clone().filter(|_| object.instance().existence_known));
        wants.objects.extend(situation.former.as_ref().map(|(_, former)| former.clone()));
        wants.dry_runs.extend(object.dry_run.clone().filter(|_| !is_early(object, root)));
    }

    pub fn crashed(&mut self, instance: &Instance) {
        let (address, reason) = (
            Some(instance.address.clone()),
            "kubetf failed while checking this object: please report it",
        );
        self.findings.push(Finding {
            address: address.clone(),
            ..Finding::new(Code::Limit, instance.block.header, reason)
        });
        self.skipped.push(Skip { address, ..Skip::of_checks(reason) });
        self.topics.note(Topic::Anything);
    }

    /// Something unchecked that is not a whole object.
    pub fn skip(&mut self, reason: String) {
        self.gaps.push(reason);
    }

    /// Asks for the object, and gives what has been seen of it.
    pub fn observe(
        &mut self,
        root: &Root<'_>,
        provider: &ProviderAddress,
        object: &ObjectRef,
    ) -> Live {
        self.wants_of(root, provider)
            .into_iter()
            .for_each(|wants| _ = wants.objects.insert(object.clone()));
        root.site(provider).live(object)
    }

    /// `None` unless the provider is bound.
    pub fn wants_of(
        &mut self,
        root: &Root<'_>,
        provider: &ProviderAddress,
    ) -> Option<&mut ClusterRequests> {
        Some(self.wants.entry(root.world.connection(provider)?.clone()).or_default())
    }
}

/// A value that the server rewrites on every apply is not someone's change, and apply cannot undo a
/// fixed one.
fn is_explained(finding: &Finding, answered: &[Finding]) -> bool {
    let mut rewritten = answered
        .iter()
        .filter(|other| matches!(other.code, Code::PerpetualDiff | Code::ImmutableField));
    finding.code == Code::Drift && rewritten.any(|other| other.path == finding.path)
}

/// The server refuses everything in a namespace that this apply has yet to create. One that may not
/// be read is taken to exist.
fn is_early(object: &Object, root: &Root<'_>) -> bool {
    namespace::needed_by(object).is_some_and(|namespace| {
        let namespace = root.site(&object.instance().provider).live(&namespace);
        !matches!(namespace, Live::Present(_) | Live::Unobserved(Unobserved::Refused(_)))
    })
}
