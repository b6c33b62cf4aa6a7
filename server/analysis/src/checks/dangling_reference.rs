//! `dangling-reference`: a field names an object, key or port that is neither live nor created here.

use std::sync::Arc;

use kubetf_kubernetes::references::{Part, Reference};
use kubetf_kubernetes::{FieldPath, Live, Node, ObjectRef, nearest};

use super::Tally;
use super::duplicate::Created;
use crate::finding::{Code, Finding};
use crate::object::Object;
use crate::remedy::{Action, Remedy};
use crate::root::Root;

pub(super) fn check<'a>(root: &Root<'a>, objects: &'a [Arc<Object>], created: &Created<'a>, tally: &mut Tally) {
    for object in objects.iter().filter(|object| object.instance().certain) {
        let provider = &object.instance().provider;
        tally.findings.extend(missing_host(root, object, created));
        for reference in object.references.iter().filter(|reference| !reference.optional) {
            let Some(named) = named(object, reference) else { continue };
            let finding = match created.find(root, root.cluster_id(provider), &named) {
                // Others may have added to it, or a partial resource may.
                Some(other)
                    if other
                        .present()
                        .is_some_and(|live| missing_part(object, reference, &named, &live.body).is_none()) =>
                {
                    None
                }
                Some(other) => missing_part(object, reference, &named, &other.prepared.object),
                None if created.may_hold(&named) => None,
                None => match tally.observe(root, provider, &named) {
                    Live::Present(live) => missing_part(object, reference, &named, &live.body),
                    Live::Absent if root.hidden_supplier().is_none() => {
                        let message = format!("{named} is neither in the cluster nor created here");
                        Some(dangling(object, &reference.path, message, created.nearest(&named)))
                    }
                    _ => None,
                },
            };
            tally.findings.extend(finding);
        }
    }
}

/// A resource that manages part of an object fails unless the object is there. Every namespace gets its default account.
fn missing_host<'a>(root: &Root<'a>, part: &'a Object, created: &Created<'a>) -> Option<Finding> {
    let is_given = part.address().resource_type.starts_with("kubernetes_default_service_account");
    let host = part.target.as_ref().filter(|_| !part.is_whole() && !is_given && matches!(part.live, Live::Absent))?;
    let creator = created.find(root, root.cluster_id(&part.instance().provider), host);
    (creator.is_none() && !created.may_hold(host) && root.hidden_supplier().is_none()).then(|| {
        let message = format!("{} is neither in the cluster nor created here, and must exist first", part.label());
        dangling(part, &FieldPath::dotted("metadata.name"), message, None)
    })
}

fn named(object: &Object, reference: &Reference) -> Option<ObjectRef> {
    let own = || object.target.as_ref()?.namespace.clone();
    let namespace = if reference.namespaced { Some(reference.namespace.clone().or_else(own)?) } else { None };
    // Every namespace gets these from a controller.
    let is_given = matches!(
        (reference.gvk.kind.as_str(), reference.name.as_str()),
        ("ServiceAccount", "default") | ("ConfigMap", "kube-root-ca.crt")
    );
    let is_hidden = || object.desired.is_sensitive(&reference.path);
    (!reference.name.is_empty() && !is_given && !is_hidden()).then(|| ObjectRef {
        gvk: reference.gvk.clone(),
        namespace,
        name: reference.name.clone(),
    })
}

fn missing_part(object: &Object, reference: &Reference, named: &ObjectRef, body: &Node) -> Option<Finding> {
    let (path, part) = reference.part.as_ref().filter(|(path, _)| !object.desired.is_sensitive(path))?;
    let is_closed = |node: &Node| node.as_map().is_some_and(|map| !map.open) || *node == Node::Null;
    match part {
        Part::Key(key) => {
            let maps: Vec<_> =
                ["data", "binaryData", "stringData"].into_iter().filter_map(|name| body.get(name)).collect();
            let keys = || maps.iter().flat_map(|map| map.entries()).map(|(key, _)| key.as_str());
            // A Secret with no keys at all is filled in by a controller.
            let is_missing = is_closed(body)
                && maps.iter().all(|map| is_closed(map))
                && keys().next().is_some()
                && !keys().any(|other| other == key);
            is_missing.then(|| dangling(object, path, format!("{named} has no key \"{key}\""), nearest(key, keys())))
        }
        Part::Port(port) => {
            let ports = body.dotted("spec.ports").filter(|ports| ports.is_known())?.items();
            let is_missing =
                !ports.iter().any(|other| other.get("port") == Some(port) || other.get("name") == Some(port));
            let near = port
                .as_str()
                .and_then(|name| nearest(name, ports.iter().filter_map(|other| other.get("name")?.as_str())));
            is_missing.then(|| dangling(object, path, format!("{named} has no port {port}"), near))
        }
    }
}

fn dangling(object: &Object, path: &FieldPath, message: String, near: Option<&str>) -> Finding {
    let advice = near.map(|name| format!("; did you mean \"{name}\"?")).unwrap_or_default();
    let remedy =
        near.map(|name| Remedy::risky(format!("Change to \"{name}\""), Action::SetField(path.clone(), name.into())));
    object.finding_at(Code::DanglingReference, path, message + &advice).with(remedy)
}
