//! Finds the partial resources whose object or container is missing.

use kubetf_finding::Finding;
use kubetf_kubernetes::{FieldPath, Json, Live, ObjectRef, nearest};

use super::finding;
use crate::check::CheckContext;
use crate::neighbours::Topic;
use crate::object::Object;

/// A partial resource fails unless its object exists.
pub(super) fn missing_whole(
    cx: &CheckContext<'_>,
    part: &Object,
    whole: &ObjectRef,
) -> Option<Finding> {
    if part.live != Live::Absent
        || part.desired.is_default_service_account()
        || cx.creator_of(whole, part).is_some()
        || cx.may_be_created(whole)
        || cx.opaque_installer().is_some()
    {
        return None;
    }
    let path = FieldPath::from_dotted("metadata.name");
    if let Some(creator) = cx.neighbour(&part.instance().provider, Topic::creator(whole)) {
        let message = format!("{} is not in the cluster yet", part.label());
        return Some(creator.must_be_applied_first(finding(part, &path, message, None)));
    }
    let message = format!(
        "{} is neither in the cluster nor created here, and must exist first",
        part.label()
    );
    Some(finding(part, &path, message, None))
}

/// A resource that sets a container's variables cannot add the container, since it gives no image.
pub(super) fn missing_container(
    cx: &CheckContext<'_>,
    part: &Object,
    whole: &ObjectRef,
) -> Option<Finding> {
    let path = part.desired.container_name_path()?;
    if part.desired.is_sensitive(&path) {
        return None;
    }
    let name = part.prepared.object.at(&path)?.as_str()?;
    let list = path.parent()?.parent()?;

    let mut bodies = Vec::new();
    bodies.extend(cx.creator_of(whole, part).map(|creator| &creator.prepared.object));
    bodies.extend(part.live_object().map(|live| &live.body));
    let mut names = Vec::new();
    for body in &bodies {
        names.extend(container_names(body, &list)?);
    }
    if bodies.is_empty()
        || names.contains(&name)
        || cx.may_be_created(whole)
        || cx.opaque_installer().is_some()
    {
        return None;
    }
    let message = format!("{} has no \"{name}\" in `{list}`, so apply would fail", part.label());
    Some(finding(part, &path, message, nearest(name, names)))
}

/// Gives `None` where some of the names are unknown.
fn container_names<'a>(body: &'a Json, list: &FieldPath) -> Option<Vec<&'a str>> {
    let pod = body.at(&list.parent()?)?.as_map().filter(|pod| !pod.open)?;
    match pod.get(list.0.last()?.as_key()?) {
        None => Some(Vec::new()),
        Some(Json::Unknown) => None,
        Some(containers) => {
            containers.items().iter().map(|container| container.get("name")?.as_str()).collect()
        }
    }
}
