//! Decides which unit's object a name in another unit means.

use kubetf_hcl::ProviderAddress;
use kubetf_kubernetes::ObjectRef;

use super::declarations::declarations;
use crate::CheckedObject;
use crate::neighbours::{NamedCluster, UnitDescription};
use crate::unit::AnalysedUnit;

pub(super) struct Member<'a> {
    pub unit: &'a dyn AnalysedUnit,
    description: UnitDescription,
}

/// An object, with the position of its unit among the members.
#[derive(Clone, Copy)]
pub(super) struct Located<'a> {
    pub member: usize,
    pub object: &'a CheckedObject,
}

impl<'a> Member<'a> {
    pub fn new(unit: &'a dyn AnalysedUnit) -> Member<'a> {
        Member { unit, description: unit.description() }
    }

    pub fn objects(&self) -> impl Iterator<Item = &'a CheckedObject> + use<'a> {
        self.unit.analysis().objects.iter().map(AsRef::as_ref)
    }

    /// Gives " in prod", or nothing for the current unit.
    pub fn suffix(&self) -> String {
        let name = self.unit.name();
        if name.is_empty() { name } else { format!(" in {name}") }
    }

    fn cluster(&self, provider: &ProviderAddress) -> Option<&NamedCluster> {
        let naming = self.description.namings.get(provider)?;
        naming.by_provider.as_ref().or(naming.by_choice.as_ref())
    }
}

/// How likely it is that two objects are in one cluster. A greater value is likelier.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Nearness {
    is_same_unit: bool,
    pub is_same_named_cluster: bool,
    is_same_environment: bool,
    shared_folders: usize,
}

/// Gives `None` if the two are known to be in different clusters, or in two environments of one
/// root module.
pub(super) fn nearness(members: &[Member<'_>], a: Located<'_>, b: Located<'_>) -> Option<Nearness> {
    let [ours, theirs] = [a, b].map(|located| &members[located.member].description);
    let [own_cluster, other_cluster] =
        [a, b].map(|located| members[located.member].cluster(&located.object.instance().provider));
    let is_same_named_cluster = match own_cluster.zip(other_cluster) {
        Some((own, other)) if !own.is_same(other) => return None,
        both => both.is_some(),
    };
    let is_same_unit = a.member == b.member;
    let are_alternatives = ours.folder == theirs.folder || ours.is_example || theirs.is_example;
    if are_alternatives && !is_same_unit {
        return None;
    }
    Some(Nearness {
        is_same_unit,
        is_same_named_cluster,
        is_same_environment: ours.state_name == theirs.state_name,
        shared_folders: ours.folder.iter().zip(&theirs.folder).take_while(|(a, b)| a == b).count(),
    })
}

/// Lists the objects of all units that are, or make, an object with this name.
pub(super) fn creators<'a>(members: &[Member<'a>], name: &ObjectRef) -> Vec<Located<'a>> {
    let name = name.in_any_version();
    let mut found = Vec::new();
    for (member, unit) in members.iter().enumerate() {
        let creating = unit.objects().filter(|object| {
            declarations(object)
                .iter()
                .any(|own| own.part.is_none() && own.owner.in_any_version() == name)
        });
        found.extend(creating.map(|object| Located { member, object }));
    }
    found
}

/// Keeps those of the candidates that are nearest to the user.
pub(super) fn nearest<'a>(
    members: &[Member<'_>],
    user: Located<'_>,
    candidates: &[Located<'a>],
) -> Vec<Located<'a>> {
    let nearness = |candidate: &Located<'_>| nearness(members, user, *candidate);
    let best = candidates.iter().filter_map(nearness).max();
    candidates
        .iter()
        .filter(|candidate| best.is_some() && nearness(candidate) == best)
        .copied()
        .collect()
}

impl Located<'_> {
    pub fn is(&self, other: &Located<'_>) -> bool {
        self.member == other.member && std::ptr::eq(self.object, other.object)
    }
}
