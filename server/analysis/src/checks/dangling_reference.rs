//! `dangling-reference`: a field names an object, key, port or container that is neither live nor
//! created here.

use kubetf_kubernetes::references::{Reference, ReferencedPart};
use kubetf_kubernetes::{FieldPath, Json, Live, ObjectRef, nearest};
use kubetf_provider::typed;

use super::{Others, Tally};
use crate::finding::{Code, Finding};
use crate::object::Object;
use crate::proposed_fix::{Action, ProposedFix};
use crate::topics::Topics;

pub(super) fn check(object: &Object, others: &Others<'_>, tally: &mut Tally) {
    tally.findings.extend(missing_host(object, others, &mut tally.topics));
    tally.findings.extend(missing_container(object, others, &mut tally.topics));
    for reference in object.references.iter().filter(|reference| !reference.optional) {
        let finding = named(object, reference)
            .and_then(|named| missing(object, reference, &named, others, tally));
        tally.findings.extend(finding);
    }
}

fn missing(
    object: &Object,
    reference: &Reference,
    named: &ObjectRef,
    others: &Others<'_>,
    tally: &mut Tally,
) -> Option<Finding> {
    let part_of = |body: &Json| missing_part(object, reference, named, body);
    if let Some(creator) = others.creator(named, object, &mut tally.topics) {
        // Others may have added to it, or a partial resource may.
        let is_there = creator.live_object().is_some_and(|live| part_of(&live.body).is_none());
        return part_of(&creator.prepared.object).filter(|_| !is_there);
    }
    if others.may_create(named, &mut tally.topics) {
        return None;
    }
    match tally.observe(others.root, &object.instance().provider, named) {
        Live::Present(live) => part_of(&live.body),
        Live::Absent if others.hidden_supplier(&mut tally.topics).is_none() => {
            let message = format!("{named} is neither in the cluster nor created here");
            Some(dangling(
                object,
                &reference.path,
                message,
                others.nearest(named, &mut tally.topics),
            ))
        }
        _ => None,
    }
}

/// A resource that manages part of an object fails unless the object is there.
fn missing_host(part: &Object, others: &Others<'_>, asked: &mut Topics) -> Option<Finding> {
    let is_missing =
        !part.is_whole() && !part.is_default_account() && matches!(part.live, Live::Absent);
    let host = part.object_ref.as_ref().filter(|_| is_missing)?;
    let may_come = others.creator(host, part, asked).is_some()
        || others.may_create(host, asked)
        || others.hidden_supplier(asked).is_some();
    let message = || {
        format!("{} is neither in the cluster nor created here, and must exist first", part.label())
    };
    (!may_come).then(|| dangling(part, &FieldPath::from_dotted("metadata.name"), message(), None))
}

/// A `kubernetes_env` cannot add a container, since it gives no image.
fn missing_container(part: &Object, others: &Others<'_>, asked: &mut Topics) -> Option<Finding> {
    let host = part.object_ref.as_ref().filter(|_| !part.is_whole())?;
    let path =
        typed::container_name(&part.desired).filter(|path| !part.desired.is_sensitive(path))?;
    let (name, list) = (part.prepared.object.at(&path)?.as_str()?, path.parent()?.parent()?);
    let created = others.creator(host, part, asked).map(|creator| &creator.prepared.object);
    let mut names = Vec::new();
    for body in created.into_iter().chain(part.live_object().map(|live| &live.body)) {
        let pod = body.at(&list.parent()?)?.as_map().filter(|pod| !pod.open)?;
        let containers = pod.get(list.0.last()?.as_key()?);
        if containers == Some(&Json::Unknown) {
            return None;
        }
        for container in containers.map_or(&[][..], Json::items) {
            names.push(container.get("name")?.as_str()?);
        }
    }
    let is_seen = created.is_some() || part.live_object().is_some();
    let may_come = names.contains(&name)
        || others.may_create(host, asked)
        || others.hidden_supplier(asked).is_some();
    let message = || format!("{} has no \"{name}\" in `{list}`, so apply would fail", part.label());
    (is_seen && !may_come)
        .then(|| dangling(part, &path, message(), nearest(name, names.iter().copied())))
}

fn named(object: &Object, reference: &Reference) -> Option<ObjectRef> {
    let own = || object.object_ref.as_ref()?.namespace.clone();
    let namespace =
        if reference.namespaced { Some(reference.namespace.clone().or_else(own)?) } else { None };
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

fn missing_part(
    object: &Object,
    reference: &Reference,
    named: &ObjectRef,
    body: &Json,
) -> Option<Finding> {
    let (path, part) =
        reference.part.as_ref().filter(|(path, _)| !object.desired.is_sensitive(path))?;
    let is_closed = |node: &Json| node.as_map().is_some_and(|map| !map.open) || *node == Json::Null;
    match part {
        ReferencedPart::Key(key) => {
            let maps: Vec<_> = ["data", "binaryData", "stringData"]
                .into_iter()
                .filter_map(|name| body.get(name))
                .collect();
            let keys = || maps.iter().flat_map(|map| map.entries()).map(|(key, _)| key.as_str());
            // A Secret with no keys at all is filled in by a controller.
            let is_missing = is_closed(body)
                && maps.iter().all(|map| is_closed(map))
                && keys().next().is_some()
                && !keys().any(|other| other == key);
            is_missing.then(|| {
                dangling(
                    object,
                    path,
                    format!("{named} has no key \"{key}\""),
                    nearest(key, keys()),
                )
            })
        }
        ReferencedPart::Port(port) => {
            let ports = body.at_dotted("spec.ports").filter(|ports| ports.is_known())?.items();
            let is_missing = !ports
                .iter()
                .any(|other| other.get("port") == Some(port) || other.get("name") == Some(port));
            let near = port.as_str().and_then(|name| {
                nearest(name, ports.iter().filter_map(|other| other.get("name")?.as_str()))
            });
            is_missing.then(|| dangling(object, path, format!("{named} has no port {port}"), near))
        }
    }
}

fn dangling(object: &Object, path: &FieldPath, message: String, near: Option<&str>) -> Finding {
    with_suggestion(object, Code::DanglingReference, path, message, near)
}

/// A finding on a name, with the one that may have been meant.
pub(super) fn with_suggestion(
    object: &Object,
    code: Code,
    path: &FieldPath,
    message: String,
    near: Option<&str>,
) -> Finding {
    let advice = near.map(|name| format!("; did you mean \"{name}\"?")).unwrap_or_default();
    let remedy = near.map(|name| {
        ProposedFix::new(
            format!("Change to \"{name}\""),
            Action::SetField(path.clone(), name.into()),
        )
    });
    object.finding_at(code, path, message + &advice).with_fixes(remedy)
}
