//! `namespace`: an object is to be created in a namespace that is neither live nor created here.

use std::sync::Arc;

use kubetf_kubernetes::{FieldPath, Gvk, Live, ObjectRef};

use super::Tally;
use super::duplicate::Created;
use crate::finding::Code;
use crate::object::Object;
use crate::remedy::{Action, Remedy};
use crate::root::Root;

pub(super) fn named(name: &str) -> ObjectRef {
    ObjectRef { gvk: Gvk::new("v1", "Namespace"), namespace: None, name: name.into() }
}

pub(super) fn check<'a>(root: &Root<'a>, objects: &'a [Arc<Object>], created: &Created<'a>, tally: &mut Tally) {
    let path = FieldPath::dotted("metadata.namespace");
    let is_new = |object: &&Arc<Object>| object.present().is_none() && object.is_whole() && object.instance().certain;
    for object in objects.iter().filter(is_new) {
        let provider = &object.instance().provider;
        let Some(namespace) = object.target.as_ref().and_then(|target| target.namespace.as_deref()).map(named) else {
            continue;
        };
        let is_seen = !matches!(object.live, Live::Unobserved(kubetf_kubernetes::snapshot::Unobserved::Pending));
        if !is_seen
            || !matches!(tally.observe(root, provider, &namespace), Live::Absent)
            || created.find(root, root.cluster_id(provider), &namespace).is_some()
            || created.may_hold(&namespace)
            || Object::is_reported(&object.findings, &path)
        {
            continue;
        }
        let name = object.show(&path, &namespace.name.as_str().into());
        if let Some(supplier) = root.hidden_supplier() {
            let reason = format!("the namespace {name} is not live, and may come with {supplier}");
            if !tally.skipped.iter().any(|skip| skip.reason == reason) {
                tally.skip(reason);
            }
            continue;
        }
        let near = created.nearest(&namespace).filter(|_| !object.desired.is_sensitive(&path));
        let advice = near.map(|name| format!("; did you mean \"{name}\"?")).unwrap_or_default();
        let message =
            format!("the namespace {name} is neither in the cluster nor created here, so apply would fail{advice}");
        let remedy = near
            .map(|name| Remedy::risky(format!("Change to \"{name}\""), Action::SetField(path.clone(), name.into())));
        tally.findings.push(object.finding_at(Code::Namespace, &path, message).with(remedy));
    }
}
