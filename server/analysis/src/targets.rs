//! The objects that references can lead to, each as it is before and after apply.

mod deleted;
mod index;
mod of_object;

use kubetf_hcl::{Address, ProviderAddress};
use kubetf_kubernetes::references::{
    Outline, Part, Selectable, Selection, Selector, is_cluster_scoped,
};
use kubetf_kubernetes::{Catalog, FieldPath, Gvk, Json, ObjectRef, nearest};
use smol_str::SmolStr;

pub(crate) use self::deleted::of_deletions;
pub(crate) use self::index::TargetIndex;
pub(crate) use self::of_object::of_object;

/// An object that a resource manages, or a Secret that an operator makes for one. An object that
/// apply renames is two targets: one that goes, and one that comes.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Target {
    pub address: Address,
    pub provider: ProviderAddress,
    pub role: TargetRole,
    pub kind: SmolStr,
    /// This is `None` while the name or the namespace is unknown.
    pub object_ref: Option<ObjectRef>,
    /// This may be known while the name is not.
    pub namespace: Option<SmolStr>,
    /// This is `None` for an object that is new, or of which nothing is known but its configuration.
    pub before: Option<Outline>,
    /// This is `None` for an object that apply deletes.
    pub after: Option<Outline>,
    /// The name of the object that takes the place of a deleted one.
    pub new_name: Option<SmolStr>,
    /// No message may quote the object's name, parts or labels.
    pub is_sensitive: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TargetRole {
    Whole,
    /// The resource only adds to an object that something else creates.
    Partial,
    Product,
}

impl Target {
    /// Whether apply deletes the object, or changes what references can see of it.
    pub fn is_changed(&self) -> bool {
        self.before.is_some() && self.before != self.after
    }

    /// Whether the object is there after apply, because of this resource.
    pub fn is_created(&self) -> bool {
        self.after.is_some() && self.role != TargetRole::Partial
    }

    pub fn had(&self, part: &Part) -> bool {
        self.before.as_ref().is_some_and(|before| before.has(part))
    }

    pub fn may_have(&self, part: &Part) -> bool {
        self.after.as_ref().is_some_and(|after| after.may_have(part))
    }

    pub fn was_selected_by(&self, selector: &Selector) -> bool {
        self.labels(self.before.as_ref(), selector).is_some_and(|labels| selector.matches(labels))
    }

    pub fn may_be_selected_by(&self, selector: &Selector) -> bool {
        self.labels_after(selector).is_some_and(|labels| selector.may_match(labels))
    }

    /// The labels that a selector sees after apply, if it chooses among such objects.
    pub fn labels_after(&self, selector: &Selector) -> Option<&Json> {
        self.labels(self.after.as_ref(), selector)
    }

    fn labels<'a>(&self, outline: Option<&'a Outline>, selector: &Selector) -> Option<&'a Json> {
        let (selectable, labels) = outline?.labels.as_ref()?;
        let is_in_scope =
            *selectable == selector.selects && selector.may_cover(self.namespace.as_ref());
        is_in_scope.then_some(labels)
    }

    /// Gives the field of a selector that does not match after apply. If one label is all that
    /// differs, it also gives the value that would match.
    pub fn mismatch<'a>(&self, selection: &'a Selection) -> (&'a FieldPath, Option<&Json>) {
        let selector = &selection.selector;
        let Some(labels) = self.labels_after(selector) else { return (selection.place(), None) };
        let [(position, unmet)] = selector.unmet(labels).collect::<Vec<_>>()[..] else {
            return (selection.place(), None);
        };
        let may_be_offered = unmet.only_value().is_some() && !self.is_sensitive;
        let path = &selection.requirement_paths[position];
        let value = labels.get(&unmet.key).filter(|value| value.as_str().is_some());
        (path, value.filter(|_| may_be_offered && path.starts_with(&selection.labels_path)))
    }

    pub fn selectable(&self) -> Option<Selectable> {
        let (selectable, _) = self.after.as_ref().or(self.before.as_ref())?.labels.as_ref()?;
        Some(*selectable)
    }

    /// The part that apply puts in the place of one that it removes, if that is plain to see.
    pub fn replacement_of(&self, removed: &Part) -> Option<&Part> {
        let (before, after) = (self.before.as_ref()?, self.after.as_ref()?);
        let added: Vec<_> = after.parts_like(removed).filter(|part| !before.has(part)).collect();
        let removed_count = before.parts_like(removed).filter(|part| !after.has(part)).count();
        if let ([only], 1) = (&added[..], removed_count) {
            return Some(only);
        }
        nearest_part(removed, added)
    }

    /// The object as a message names it, such as `Deployment shop/web`.
    pub fn label(&self) -> String {
        match &self.object_ref {
            Some(object_ref) if !self.is_sensitive => object_ref.to_string(),
            _ => format!("the {} of `{}`", self.kind, self.address),
        }
    }
}

/// Finds the part that a name may be a misspelling of.
pub(crate) fn nearest_part<'a>(
    missing: &Part,
    parts: impl IntoIterator<Item = &'a Part> + Clone,
) -> Option<&'a Part> {
    let like = || parts.clone().into_iter().filter(|part| part.is_like(missing));
    let name = nearest(missing.name()?, like().filter_map(|part| Some(part.name()?.as_str())))?;
    like().find(|part| part.name().is_some_and(|other| other == name))
}

/// Gives an object the namespace that its kind calls for.
fn with_scope(mut object: ObjectRef, default_namespace: &str) -> ObjectRef {
    if is_namespaced(&object.gvk) {
        object.namespace.get_or_insert_with(|| default_namespace.into());
    } else {
        object.namespace = None;
    }
    object
}

/// This needs no schema, so that a custom resource can be a target in a fresh clone.
pub(crate) fn is_namespaced(gvk: &Gvk) -> bool {
    let builtin = Catalog::builtin().discovered_resource(gvk);
    builtin.map_or(!is_cluster_scoped(gvk), |resource| resource.namespaced)
}
