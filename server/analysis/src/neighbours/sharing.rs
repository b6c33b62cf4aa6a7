//! Decides whether two units use the same cluster. Many repositories apply the same objects to
//! several clusters, so every doubt counts against it.

use std::collections::BTreeMap;

use super::summary::ClusterSummary;
use super::{Ownership, Topic};

/// One object at the same address in two units may be a slip. This many are a sign of a copy.
const MIN_OBJECTS_OF_A_COPY: usize = 2;

/// What a provider configuration and the user's choices say of a cluster, before it is contacted.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ClusterNaming {
    /// The cluster that the `provider` block names.
    pub by_provider: Option<NamedCluster>,
    /// The context that was chosen for this unit alone, as by its environment.
    pub by_choice: Option<NamedCluster>,
    /// kubetf checks against a chosen context, which need not be where Terraform goes.
    pub is_overridden: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct NamedCluster {
    pub name: ClusterName,
    /// These settings tell apart two clusters of one name, if both units have them.
    pub details: BTreeMap<&'static str, String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ClusterName {
    Context(String),
    Host(String),
}

/// A cluster that has answered.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct BoundCluster {
    pub server: String,
    /// The context's name, or else the server.
    pub name: String,
    /// The UID of `kube-system`, if it may be read.
    pub uid: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct ClusterKey {
    pub naming: ClusterNaming,
    pub bound: Option<BoundCluster>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Sharing {
    No,
    /// This is enough to explain what a unit misses, but not to raise an alarm.
    Perhaps,
    Yes,
}

impl NamedCluster {
    pub(crate) fn is_same(&self, other: &NamedCluster) -> bool {
        let agrees = |(key, value)| other.details.get(key).is_none_or(|other| other == value);
        self.name == other.name && self.details.iter().all(agrees)
    }
}

impl ClusterKey {
    /// Gives `None` where the cluster is whichever the kubeconfig's current context leads to.
    pub fn named(&self) -> Option<&NamedCluster> {
        self.naming.by_choice.as_ref().or(self.naming.by_provider.as_ref())
    }

    pub fn is_same(&self, other: &ClusterKey) -> bool {
        // One `--context` binds dev and prod to one cluster, but Terraform still keeps them apart.
        if (self.naming.is_overridden || other.naming.is_overridden)
            && let (Some(ours), Some(theirs)) = (self.own_name(), other.own_name())
            && !ours.is_same(theirs)
        {
            return false;
        }
        if let (Some(ours), Some(theirs)) = (&self.bound, &other.bound) {
            return match (&ours.uid, &theirs.uid) {
                (Some(ours), Some(theirs)) => ours == theirs,
                // Behind a gateway, many clusters have one server.
                _ => ours.server == theirs.server && ours.name == theirs.name,
            };
        }
        self.named().zip(other.named()).is_some_and(|(ours, theirs)| ours.is_same(theirs))
    }

    fn own_name(&self) -> Option<&NamedCluster> {
        self.naming.by_provider.as_ref().or(self.naming.by_choice.as_ref())
    }
}

/// Weighs what the states say of two clusters that have the same key.
pub(super) fn judge(ours: &ClusterSummary, theirs: &ClusterSummary) -> Sharing {
    let mut has_other_uid = false;
    let mut is_created_twice = false;
    for (identity, own) in &ours.in_state {
        let Some(other) = theirs.in_state.get(identity) else { continue };
        match (&own.uid, &other.uid) {
            (Some(own), Some(other)) if own == other => return Sharing::Yes,
            (Some(_), Some(_)) => has_other_uid = true,
            _ => is_created_twice |= !own.has_import && !other.has_import,
        }
    }
    if has_other_uid {
        return Sharing::No;
    }
    let is_unapplied_example = |side: &ClusterSummary| side.is_example && side.in_state.is_empty();
    if is_unapplied_example(ours) || is_unapplied_example(theirs) {
        return Sharing::Perhaps;
    }
    if ours.key.named().is_some() && theirs.key.named().is_some() {
        return Sharing::Yes;
    }

    // The user may switch contexts between the two. On one cluster, the second of two creations
    // would have failed.
    let may_be_elsewhere = !(ours.is_state_known && theirs.is_state_known) && is_copy(ours, theirs);
    if is_created_twice || may_be_elsewhere { Sharing::Perhaps } else { Sharing::Yes }
}

/// Whether the two look like one configuration, as the environments of an application do.
fn is_copy(ours: &ClusterSummary, theirs: &ClusterSummary) -> bool {
    let mut same_addresses = 0;
    for (topic, own) in &ours.resources {
        if !matches!(topic, Topic::Creator(_)) || own.ownership == Ownership::Shared {
            continue;
        }
        let Some(other) = theirs.resources.get(topic) else { continue };
        if own.location.is_some() && own.location == other.location {
            return true;
        }
        same_addresses += usize::from(own.address == other.address);
    }
    same_addresses >= MIN_OBJECTS_OF_A_COPY
}
