//! Answers each unit's questions from the summaries of the units that share a cluster with it.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::sharing::{self, Sharing};
use super::summary::{ClusterSummary, UnitSummary};
use super::{Neighbour, Neighbours, Ownership, Question, Resource, Topic};
use crate::object_index::Identity;
use crate::targets::Target;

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
    verdicts: Verdicts,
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
        Linker { members, offers, verdicts: Verdicts::default() }
    }

    fn answer(&mut self, asker: usize, topic: &Topic) -> Option<Neighbour> {
        match topic {
            Topic::Manager(identity) => {
                self.find(asker, &Topic::Creator(identity.clone()), Sharing::Yes, |_, resource| {
                    matches!(resource.ownership, Ownership::Applied | Ownership::TakesOver)
                })
            }
            Topic::Duplicate(_) => None,
            Topic::Deleter(_) | Topic::Change(_) => {
                self.find(asker, topic, Sharing::Yes, |_, _| true)
            }
            Topic::Selected(selector) => self
                .selected(asker, Sharing::Yes, |target| target.may_be_selected_by(selector))
                .or_else(|| self.selected(asker, Sharing::Yes, |it| it.was_selected_by(selector)))
                .or_else(|| {
                    self.selected(asker, Sharing::Perhaps, |target| {
                        !target.is_changed() && target.may_be_selected_by(selector)
                    })
                }),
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
        let offers = self.offers.get(topic)?.iter().copied();
        let mut wanted = offers.filter(|(position, resource)| is_wanted(*position, resource));
        wanted.find_map(|offer| self.verdicts.accept(&self.members, asker, offer, needed))
    }

    fn selected(
        &mut self,
        asker: usize,
        needed: Sharing,
        is_wanted: impl Fn(&Target) -> bool,
    ) -> Option<Neighbour> {
        let members = self.members.iter().enumerate();
        let offers = members.flat_map(|(position, member)| {
            member.cluster.labelled.iter().map(move |resource| (position, resource))
        });
        let mut wanted = offers.filter(|(_, it)| it.target.as_deref().is_some_and(&is_wanted));
        wanted.find_map(|offer| self.verdicts.accept(&self.members, asker, offer, needed))
    }
}

/// Whether two members share their cluster, by their positions.
#[derive(Default)]
struct Verdicts(FxHashMap<(usize, usize), Sharing>);

impl Verdicts {
    /// Gives the offer as an answer, if it is as sure as `needed` to be from the asker's cluster.
    fn accept(
        &mut self,
        members: &[Member<'_>],
        asker: usize,
        (position, resource): Offer<'_>,
        needed: Sharing,
    ) -> Option<Neighbour> {
        let (ours, theirs) = (members[asker], members[position]);
        let pair = (asker.min(position), asker.max(position));
        let verdict = *self.0.entry(pair).or_insert_with(|| {
            if ours.may_share(&theirs) {
                sharing::judge(ours.cluster, theirs.cluster)
            } else {
                Sharing::No
            }
        });
        (verdict >= needed)
            .then(|| Neighbour { unit: theirs.unit.name.clone(), resource: resource.clone() })
    }
}
