//! Finds the fields of an object that name what another one declares.

use kubetf_kubernetes::references::{self, Part, Reference, Selection, labels_path, pod_spec_path};
use kubetf_kubernetes::{Field, FieldPath, ObjectRef};

use super::declarations::{Declaration, identity};
use crate::object::Object;

pub struct UseFinder<'a> {
    user: &'a Object,
    /// These include the references that only a field's name suggests.
    references: Vec<Reference>,
}

impl<'a> UseFinder<'a> {
    pub fn new(user: &'a Object) -> UseFinder<'a> {
        let mut references = user.references.clone();
        let guesses =
            references::guesses(&user.prepared.object, user.api_resource.as_deref(), &references);
        references.extend(guesses);
        UseFinder { user, references }
    }

    /// `declarer` is the object that has the declaration. It is taken to be in the user's cluster.
    pub fn uses_of(&self, declarer: &Object, declaration: &Declaration) -> Vec<FieldPath> {
        let to_owner = self.references_to(declarer, &declaration.owner);
        let mut paths: Vec<FieldPath> = match &declaration.part {
            None => to_owner
                .map(|reference| reference.path.clone())
                .chain(self.as_partial(declaration))
                .collect(),
            Some(part) => {
                let by_name = to_owner.filter_map(|reference| reference.part.as_ref());
                let by_labels = self.selections_of(declarer).flat_map(|selection| &selection.ports);
                let named = by_name.chain(by_labels).filter(|(_, used)| used == part);
                let mut paths: Vec<_> = named.map(|(path, _)| path.clone()).collect();
                paths.extend(self.local_uses(declarer, declaration));
                paths.extend(self.mounts_of(declarer, declaration).into_iter().filter_map(
                    |mount| {
                        Some(mount.get("subPath"))
                            .filter(|file| file.is(&declaration.name))
                            .map(|file| file.path())
                    },
                ));
                paths
            }
        };
        paths.retain(|path| !(std::ptr::eq(self.user, declarer) && *path == declaration.path));
        paths.sort();
        paths.dedup();
        paths
    }

    /// Whether the user's program gets a key's name, as that of a variable or a file.
    pub(super) fn passes_on_key(&self, declarer: &Object, declaration: &Declaration) -> bool {
        let mut to_owner = self.references_to(declarer, &declaration.owner);
        let is_in_env = |reference: &Reference| {
            reference.path.0.iter().any(|step| step.as_key() == Some("envFrom"))
        };
        let mounts = self.mounts_of(declarer, declaration);
        matches!(declaration.part, Some(Part::Key(_)))
            && (to_owner.any(is_in_env)
                || mounts.iter().any(|mount| mount.get("subPath").is_unset()))
    }

    /// The user's selectors that choose the object.
    pub(super) fn selections_of(&self, object: &'a Object) -> impl Iterator<Item = &'a Selection> {
        self.user.selections.iter().filter(move |selection| {
            let body = &object.prepared.object;
            let Some((gvk, (selectable, path))) =
                object.gvk().and_then(|gvk| Some((gvk, labels_path(gvk, body)?)))
            else {
                return false;
            };
            let selector = &selection.selector;
            selectable == selector.selects
                && selector.may_cover(identity(object, gvk).namespace.as_ref())
                && selector.matches(Field::root(body).get(path).value)
        })
    }

    /// A namespace that is unknown is taken to be the same only within one module instance.
    fn references_to<'s>(
        &'s self,
        declarer: &Object,
        owner: &'s ObjectRef,
    ) -> impl Iterator<Item = &'s Reference> + use<'s> {
        let is_same_module = declarer.address().module == self.user.address().module;
        self.references.iter().filter(move |reference| {
            let is_in_namespace = match (&reference.namespace, &owner.namespace) {
                _ if !reference.namespaced => true,
                (None, None) => is_same_module,
                (used, own) => used == own,
            };
            reference.gvk.is(&owner.gvk.group, &owner.gvk.kind)
                && reference.name == owner.name
                && is_in_namespace
        })
    }

    /// A resource such as `kubernetes_labels` names the object that it adds to.
    fn as_partial(&self, declaration: &Declaration) -> Option<FieldPath> {
        let own = identity(self.user, self.user.gvk()?).in_any_version();
        let is_use = !self.user.is_whole() && own == declaration.owner.in_any_version();
        is_use.then(|| FieldPath::from_dotted("metadata.name"))
    }

    fn local_uses(&self, declarer: &Object, declaration: &Declaration) -> Vec<FieldPath> {
        let Some(gvk) = self.user.gvk().filter(|_| std::ptr::eq(self.user, declarer)) else {
            return Vec::new();
        };
        let mut found = references::local_references(gvk, &self.user.prepared.object);
        found.retain(|local| {
            local.candidates.contains(&(declaration.path.clone(), local.part.clone()))
        });
        found.into_iter().map(|local| local.path).collect()
    }

    /// The mounts of each volume that has a file for every key of the declaration's owner.
    fn mounts_of(&self, declarer: &Object, declaration: &Declaration) -> Vec<Field<'a>> {
        let Some(spec) = self.user.gvk().and_then(pod_spec_path) else { return Vec::new() };
        let spec = Field::root(&self.user.prepared.object).get(spec);
        let whole: Vec<_> = self
            .references_to(declarer, &declaration.owner)
            .filter(|reference| reference.part.is_none())
            .collect();
        let volumes = spec.get("volumes").items();
        let names: Vec<_> = volumes
            .filter(|volume| {
                whole.iter().any(|reference| reference.path.starts_with(&volume.path()))
            })
            .filter_map(|volume| volume.get("name").text())
            .collect();
        let mounts = ["containers.*.volumeMounts.*", "initContainers.*.volumeMounts.*"]
            .map(|pattern| spec.select(pattern));
        mounts
            .into_iter()
            .flatten()
            .filter(|mount| names.iter().any(|name| mount.get("name").is(name)))
            .collect()
    }
}
