//! Lists the names that an object gives to itself, its products and its parts.

use kubetf_kubernetes::references::{self, Part};
use kubetf_kubernetes::{FieldPath, Gvk, Json, ObjectRef, Step};
use smol_str::SmolStr;

use crate::object::Object;
use crate::targets::is_namespaced;

/// A field that gives a name.
#[derive(Clone, Debug, PartialEq)]
pub struct Declaration {
    pub path: FieldPath,
    pub name: SmolStr,
    /// This is `None` if the name is that of `owner` itself.
    pub part: Option<Part>,
    /// The object or the product. Its name is empty, and it has no namespace, where those are unknown.
    pub owner: ObjectRef,
}

impl Declaration {
    /// Whether the name is the field's key, and not its value.
    pub fn is_key(&self) -> bool {
        matches!(self.part, Some(Part::Key(_)))
            && self.path.0.last() == Some(&Step::Key(self.name.clone()))
    }

    /// Gives the name that the same text declares in the object after an edit, if that is known.
    /// `new_key` is the only name that a key can have got.
    pub(super) fn name_in(&self, object: &Object, new_key: &str) -> Option<SmolStr> {
        let body = &object.prepared.object;
        if !self.is_key() {
            return body.at(&self.path)?.as_str().map(SmolStr::from);
        }
        let map = body.at(&self.path.parent()?)?;
        [self.name.as_str(), new_key]
            .into_iter()
            .find(|key| map.get(key).is_some())
            .map(SmolStr::from)
    }
}

/// A chart decides the names of its objects, and a release's own name would uninstall it.
pub fn declarations(object: &Object) -> Vec<Declaration> {
    let Some(gvk) = object.gvk().filter(|_| !object.is_release()) else { return Vec::new() };
    let body = &object.prepared.object;
    let own = identity(object, gvk);

    let mut found = Vec::new();
    let mut add = |owner: &ObjectRef, path: FieldPath, part: Option<Part>| {
        let name = part.as_ref().map_or(Some(&owner.name), Part::name);
        let is_hidden = match part {
            Some(Part::Key(_)) => object.has_sensitive_keys(),
            _ => object.desired.is_sensitive(&path),
        };
        if let Some(name) = name.filter(|name| !name.is_empty() && !is_hidden).cloned() {
            found.push(Declaration { path, name, part, owner: owner.clone() });
        }
    };

    if object.is_whole() {
        add(&own, FieldPath::from_dotted("metadata.name"), None);
    }
    for (path, part) in
        references::declared_parts(gvk, body).into_iter().chain(references::volumes(gvk, body))
    {
        add(&own, path, Some(part));
    }
    for product in references::products(gvk, body) {
        let name = product.name.unwrap_or_default();
        let secret = ObjectRef { gvk: Gvk::new("v1", "Secret"), name, ..own.clone() };
        add(&secret, product.path, None);
        for (path, part) in product.key_paths.into_iter().zip(product.outline.parts) {
            add(&secret, path, Some(part));
        }
    }
    found
}

/// This needs no schema, and gives what is known of a name that is partly unknown.
pub(super) fn identity(object: &Object, gvk: &Gvk) -> ObjectRef {
    if let Some(known) = &object.object_ref {
        return known.clone();
    }
    let body = &object.prepared.object;
    let mut own = ObjectRef::of_body(gvk, body);
    if !is_namespaced(gvk) {
        own.namespace = None;
    } else if matches!(body.at_dotted("metadata.namespace"), None | Some(Json::Null)) {
        own.namespace = Some("default".into());
    }
    own
}
