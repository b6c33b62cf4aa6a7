//! Decides how to fetch the wanted objects with few requests and few bytes.

use std::collections::{BTreeMap, BTreeSet};

use kubetf_kubernetes::{Gvk, ObjectRef};
use smol_str::SmolStr;

/// Up to this many objects are fetched by name, and up to this many namespaces are listed one by
/// one.
pub(crate) const MAX_SEPARATE_REQUESTS: usize = 4;
/// A list pays while it brings no more objects than this for each one that is wanted.
pub(crate) const MAX_LISTED_PER_REQUESTED: usize = 25;

/// What one list and its watch cover.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Scope {
    pub gvk: Gvk,
    /// `None` for the whole cluster.
    pub namespace: Option<SmolStr>,
    /// `None` for every object.
    pub name: Option<SmolStr>,
}

/// Gives each object the widest scope that pays. `sizes` has the scopes that were found too large
/// or forbidden.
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
        let scope = |namespace: &Option<SmolStr>, name| Scope {
            gvk: gvk.clone(),
            namespace: namespace.clone(),
            name,
        };
        // A list of Secrets would bring in those of other people.
        let may_list = |scope: Scope, wanted: usize| {
            !gvk.is("", "Secret")
                && sizes.get(&scope).is_none_or(|&size| size <= wanted * MAX_LISTED_PER_REQUESTED)
        };
        if namespaces.len() > MAX_SEPARATE_REQUESTS
            && may_list(scope(&None, None), namespaces.values().map(Vec::len).sum())
        {
            scopes
                .insert(scope(&None, None), namespaces.into_values().flatten().cloned().collect());
            continue;
        }
        for (namespace, objects) in namespaces {
            if objects.len() > MAX_SEPARATE_REQUESTS
                && may_list(scope(namespace, None), objects.len())
            {
                scopes.insert(scope(namespace, None), objects.into_iter().cloned().collect());
            } else {
                let alone = |object: &ObjectRef| {
                    (scope(namespace, Some(object.name.clone())), [object.clone()].into())
                };
                scopes.extend(objects.into_iter().map(alone));
            }
        }
    }
    scopes
}

#[cfg(test)]
mod tests {
    use super::*;

    fn objects(kind: &str, namespaces: usize, each: usize) -> Vec<ObjectRef> {
        let object = |index: usize| ObjectRef {
            gvk: Gvk::new("v1", kind),
            namespace: Some(format!("ns{}", index / each).into()),
            name: format!("o{index}").into(),
        };
        (0..namespaces * each).map(object).collect()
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
            assert!(
                scopes.len() == objects.len() && scopes.keys().all(|scope| scope.name.is_some())
            );
        }
    }
}
