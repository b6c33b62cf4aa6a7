//! Answers each unit's questions from the summaries of the units that share a cluster with it.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::sharing::{self, Sharing};
use super::summary::{ClusterSummary, UnitSummary};
use super::{Neighbour, Neighbours, Ownership, Question, Resource, Topic};
use crate::object_index::Identity;

/// Gives the neighbours of each unit. Of two units with an equal right to an object, the later one
/// is told that it has a duplicate.
pub fn link(summaries: &[&UnitSummary]) -> Vec<Neighbours> {
    let mut linker = Linker::new(summaries);
    let mut all: Vec<_> = summaries.iter().map(|_| Neighbours::default()).collect();
    for position in 0..linker.members.len() {
        let Member { unit_position, cluster, .. } = linker.members[position];
        let Neighbours(answers) = &mut all[unit_position];
        for question in &cluster.questions {
            if let Some(neighbour) = linker.answer(position, &question.topic) {
                answers.insert(question.clone(), neighbour);
            }
        }
        for (identity, provider) in &cluster.created {
            if let Some(neighbour) = linker.duplicate(position, identity) {
                let provider = cluster.provider(*provider).clone();
                let topic = Topic::Duplicate(identity.clone());
                answers.insert(Question { provider, topic }, neighbour);
            }
        }
    }
    all
}

/// One cluster of one unit.
#[derive(Clone, Copy)]
struct Member<'a> {
    unit_position: usize,
    unit: &'a UnitSummary,
    cluster: &'a ClusterSummary,
}

impl Member<'_> {
    fn may_share(&self, other: &Member<'_>) -> bool {
        self.unit_position != other.unit_position
            && self.cluster.key.is_same(&other.cluster.key)
            && !self.unit.may_have_same_state(other.unit)
    }
}

/// A resource, with the position of its member.
type Offer<'a> = (usize, &'a Arc<Resource>);

struct Linker<'a> {
    /// A member that shares its cluster with no other is left out.
    members: Vec<Member<'a>>,
    /// The resources for each topic, those with the best right to the object first.
    offers: FxHashMap<&'a Topic, Vec<Offer<'a>>>,
    verdicts: FxHashMap<(usize, usize), Sharing>,
}

impl<'a> Linker<'a> {
    fn new(summaries: &[&'a UnitSummary]) -> Linker<'a> {
        let mut all = Vec::new();
        for (unit_position, unit) in summaries.iter().enumerate() {
            all.extend(unit.clusters.iter().map(|cluster| Member { unit_position, unit, cluster }));
        }
        let has_neighbour = |member: &Member<'_>| all.iter().any(|other| member.may_share(other));
        let members: Vec<_> = all.iter().copied().filter(has_neighbour).collect();

        let mut offers = FxHashMap::<_, Vec<Offer<'a>>>::default();
        for (position, member) in members.iter().enumerate() {
            for (topic, resource) in &member.cluster.resources {
                offers.entry(topic).or_default().push((position, resource));
            }
        }
        for list in offers.values_mut() {
            list.sort_by_key(|(position, resource)| (resource.ownership, *position));
        }
        Linker { members, offers, verdicts: FxHashMap::default() }
    }

    fn answer(&mut self, asker: usize, topic: &Topic) -> Option<Neighbour> {
        match topic {
            Topic::Manager(identity) => {
                self.find(asker, &Topic::Creator(identity.clone()), Sharing::Yes, |_, resource| {
                    matches!(resource.ownership, Ownership::Applied | Ownership::TakesOver)
                })
            }
            Topic::Duplicate(_) => None,
            Topic::Deleter(_) => self.find(asker, topic, Sharing::Yes, |_, _| true),
            Topic::Creator(_) | Topic::Definition(_) | Topic::Installer => self
                .find(asker, topic, Sharing::Yes, |_, _| true)
                .or_else(|| self.find(asker, topic, Sharing::Perhaps, |_, _| true)),
        }
    }

    fn duplicate(&mut self, asker: usize, identity: &Identity) -> Option<Neighbour> {
        let topic = Topic::Creator(identity.clone());
        let own = self.members[asker].cluster.resources.get(&topic)?;
        self.find(asker, &topic, Sharing::Yes, |position, other| {
            // If both units have one release, its own finding covers its objects.
            let is_same_release = own.release.is_some() && own.release == other.release;
            (other.ownership, position) < (own.ownership, asker) && !is_same_release
        })
    }

    fn find(
        &mut self,
        asker: usize,
        topic: &Topic,
        needed: Sharing,
        is_wanted: impl Fn(usize, &Resource) -> bool,
    ) -> Option<Neighbour> {
        let ours = self.members[asker];
        for &(position, resource) in self.offers.get(topic)? {
            if !is_wanted(position, resource) {
                continue;
            }
            let theirs = self.members[position];
            let pair = (asker.min(position), asker.max(position));
            let verdict = *self.verdicts.entry(pair).or_insert_with(|| {
                if ours.may_share(&theirs) {
                    sharing::judge(ours.cluster, theirs.cluster)
                } else {
                    Sharing::No
                }
            });
            if verdict >= needed {
                return Some(Neighbour {
                    unit: theirs.unit.name.clone(),
                    resource: resource.clone(),
                });
            }
        }
        None
    }
}
