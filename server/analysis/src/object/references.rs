//! What an object refers to, and which of its references the checks may follow.

use kubetf_kubernetes::references::{self, Reference, Selection};
use kubetf_kubernetes::{FieldPath, Json, ObjectRef, Step};
use kubetf_provider::DesiredObject;

use super::Object;

pub(super) fn of(desired: &DesiredObject, body: &Json) -> (Vec<Reference>, Vec<Selection>) {
    let Ok(gvk) = &desired.gvk else { return Default::default() };
    // With no schema, the body does not have the namespace that Helm gives it.
    let in_release;
    let mut body = body;
    if let Some(namespace) = desired.rendered().and_then(|own| own.release.namespace.clone())
        && body.at_dotted("metadata.namespace").is_none()
    {
        let path: &[Step] = &FieldPath::from_dotted("metadata.namespace").0;
        in_release = body.with_field(path, Some(Json::String(namespace)));
        body = &in_release;
    }
    (references::find(gvk, body), references::selections(gvk, body))
}

impl Object {
    /// Names the object that a reference leads to. Gives `None` where that is unknown or secret, or
    /// always exists.
    pub(crate) fn target_of(&self, reference: &Reference) -> Option<ObjectRef> {
        let Reference { path, gvk, name, namespace, namespaced, .. } = reference;
        // A controller puts these into every namespace.
        let always_exists = matches!(
            (gvk.kind.as_str(), name.as_str()),
            ("ServiceAccount", "default") | ("ConfigMap", "kube-root-ca.crt")
        );
        let is_known = !name.is_empty() && namespace.is_some() == *namespaced;
        (is_known && !always_exists && !self.desired.is_sensitive(path)).then(|| ObjectRef {
            gvk: gvk.clone(),
            namespace: namespace.clone(),
            name: name.clone(),
        })
    }

    /// Whether a selector is known, is no secret, and does not just select everything.
    pub(crate) fn can_follow(&self, selection: &Selection) -> bool {
        selection.is_known
            && !selection.selector.requirements.is_empty()
            && !self.desired.is_sensitive(&selection.path)
    }

    /// Whether the user has marked the keys of a ConfigMap or a Secret as sensitive, and not just
    /// their values.
    pub fn has_sensitive_keys(&self) -> bool {
        let written = self.desired.with_user_marks();
        let mut maps = references::DATA_FIELDS.iter().filter_map(|field| written.get(field));
        written.sensitive || maps.any(|map| map.sensitive)
    }
}
