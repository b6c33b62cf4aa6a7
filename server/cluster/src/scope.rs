//! Decides how to fetch the requested objects with few requests and few bytes.

use std::collections::{BTreeMap, BTreeSet};

use kubetf_kubernetes::{Gvk, ObjectRef};
use smol_str::SmolStr;

/// Up to this many objects are fetched by name, and up to this many namespaces are listed one by
/// one.
pub(crate) const MAX_SEPARATE_REQUESTS: usize = 4;
/// A list is worth its cost while it brings no more objects than this for each requested one.
pub(crate) const MAX_LISTED_PER_REQUESTED: usize = 25;

/// What one list and its watch cover.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Scope {
    pub gvk: Gvk,
    /// Without a namespace, the scope covers the whole cluster.
    pub namespace: Option<SmolStr>,
    /// Without a name, the scope covers every object.
    pub name: Option<SmolStr>,
}

/// Gives each object the widest scope that is worth its cost. `sizes` has the scopes that were
/// found too large, and gives a forbidden one the size `usize::MAX`.
pub(crate) fn assign<'a>(
    objects: impl IntoIterator<Item = &'a ObjectRef>,
    sizes: &BTreeMap<Scope, usize>,
) -> BTreeMap<Scope, BTreeSet<ObjectRef>> {
    let mut kinds: BTreeMap<&Gvk, BTreeMap<&Option<SmolStr>, Vec<&ObjectRef>>> = BTreeMap::new();
    for object in objects {
        kinds.entry(&object.gvk).or_default().entry(&object.namespace).or_default().push(object);
    }

    let mut scopes = BTreeMap::new();
    for (gvk, namespaces) in kinds {
        let cluster = Scope { gvk: gvk.clone(), namespace: None, name: None };
        let count = namespaces.values().map(Vec::len).sum();
        if namespaces.len() > MAX_SEPARATE_REQUESTS && may_list(&cluster, count, sizes) {
            scopes.insert(cluster, namespaces.into_values().flatten().cloned().collect());
            continue;
        }

        for (namespace, objects) in namespaces {
            let namespace = Scope { namespace: namespace.clone(), ..cluster.clone() };
            if objects.len() > MAX_SEPARATE_REQUESTS && may_list(&namespace, objects.len(), sizes) {
                scopes.insert(namespace, objects.into_iter().cloned().collect());
                continue;
            }
            for object in objects {
                let by_name = Scope { name: Some(object.name.clone()), ..namespace.clone() };
                scopes.insert(by_name, BTreeSet::from([object.clone()]));
            }
        }
    }
    scopes
}

fn may_list(scope: &Scope, requested: usize, sizes: &BTreeMap<Scope, usize>) -> bool {
    // A list of Secrets would bring in those of other people.
    if scope.gvk.is("", "Secret") {
        return false;
    }
    sizes.get(scope).is_none_or(|&size| size <= requested * MAX_LISTED_PER_REQUESTED)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn objects(kind: &str, namespaces: usize, per_namespace: usize) -> Vec<ObjectRef> {
        (0..namespaces * per_namespace)
            .map(|index| ObjectRef {
                gvk: Gvk::new("v1", kind),
                namespace: Some(format!("ns{}", index / per_namespace).into()),
                name: format!("o{index}").into(),
            })
            .collect()
    }

    #[test]
    fn a_scope_that_is_too_wide_gives_way_to_narrower_ones() {
        let objects = objects("ConfigMap", 10, 50);
        let mut sizes = BTreeMap::new();
        for expected in [1, 10, 500] {
            let scopes = assign(&objects, &sizes);
            assert_eq!(scopes.len(), expected);
            assert_eq!(scopes.values().map(BTreeSet::len).sum::<usize>(), 500);
            sizes.extend(scopes.into_keys().map(|scope| (scope, 100_000)));
        }
    }

    #[test]
    fn secrets_and_a_few_objects_go_by_name() {
        for objects in [objects("Secret", 10, 10), objects("ConfigMap", 1, 3)] {
            let scopes = assign(&objects, &BTreeMap::new());
            assert_eq!(scopes.len(), objects.len());
            assert!(scopes.keys().all(|scope| scope.name.is_some()));
        }
    }
}
