//! `namespace`: an object is to be created in a namespace that is neither live nor created here.

use kubetf_kubernetes::snapshot::Unobserved;
use kubetf_kubernetes::{FieldPath, Live, ObjectRef};

use super::dangling_reference::with_suggestion;
use super::{Others, Tally};
use crate::finding::Code;
use crate::object::Object;

/// The one that apply would create the object in.
pub(super) fn needed_by(object: &Object) -> Option<ObjectRef> {
    object
        .object_ref
        .as_ref()
        .filter(|_| object.live_object().is_none())?
        .namespace
        .clone()
        .map(ObjectRef::namespace)
}

pub(super) fn check(object: &Object, others: &Others<'_>, tally: &mut Tally) {
    let is_seen = !matches!(object.live, Live::Unobserved(Unobserved::Pending));
    let Some(namespace) = needed_by(object).filter(|_| object.is_whole() && is_seen) else {
        return;
    };
    let path = FieldPath::from_dotted("metadata.namespace");
    if !matches!(tally.observe(others.root, &object.instance().provider, &namespace), Live::Absent)
        || others.creator(&namespace, object, &mut tally.topics).is_some()
        || others.may_create(&namespace, &mut tally.topics)
        || Object::is_reported(&object.findings, &path)
    {
        return;
    }
    let name = object.show(&path, &namespace.name.as_str().into());
    if let Some(supplier) = others.hidden_supplier(&mut tally.topics) {
        return tally
            .skip(format!("the namespace {name} is not live, and may come with {supplier}"));
    }
    let near = others
        .nearest(&namespace, &mut tally.topics)
        .filter(|_| !object.desired.is_sensitive(&path));
    let message = format!(
        "the namespace {name} is neither in the cluster nor created here, so apply would fail"
    );
    tally.findings.push(with_suggestion(object, Code::Namespace, &path, message, near));
}
