//! `perpetual-diff`: two resources apply to one object under one field manager, so each erases the other's fields.

use std::sync::Arc;

use super::Tally;
use super::duplicate::Created;
use crate::finding::Code;
use crate::object::Object;
use crate::remedy::{Action, Remedy};
use crate::root::Root;

/// The arguments that hold a partial resource's fields.
const CONTENTS: [&str; 6] = ["labels", "annotations", "template_annotations", "env", "data", "taint"];

pub(super) fn check<'a>(root: &Root<'a>, objects: &'a [Arc<Object>], created: &Created<'a>, tally: &mut Tally) {
    let is_part = |object: &&Object| !object.is_whole() && object.instance().certain;
    let parts: Vec<_> = objects.iter().map(Arc::as_ref).filter(is_part).collect();
    for (index, part) in parts.iter().enumerate() {
        let body = &part.instance().body;
        let Some(target) =
            part.target.as_ref().filter(|_| !body.get("field_manager").is_some_and(|name| name.is_unknown()))
        else {
            continue;
        };
        let (cluster, manager) =
            (root.cluster_id(&part.instance().provider), kubetf_provider::field_manager(&part.desired));
        let is_sibling =
            |other: &&Object| other.target == part.target && root.cluster_id(&other.instance().provider) == cluster;
        let mut others =
            created.find(root, cluster, target).into_iter().chain(parts[..index].iter().copied().filter(is_sibling));
        let shares = |other: &&Object| {
            kubetf_provider::applies_server_side(&other.desired)
                && kubetf_provider::field_manager(&other.desired) == manager
        };
        let Some(other) = others.find(shares) else { continue };
        let message = format!(
            "`{}` also applies to {} as the field manager \"{manager}\", so each erases the other's fields on every apply",
            other.address(),
            part.label()
        );
        let span = CONTENTS.iter().find_map(|name| body.entry(name)).map_or(part.header(), |entry| entry.key_span);
        let own = format!("{}.{}", part.address().resource_type, part.address().name);
        let separate = Remedy::risky(
            "Give it a field manager of its own",
            Action::InsertAt(part.header(), "field_manager".into(), own.as_str().into()),
        );
        tally.findings.push(part.finding_on(Code::PerpetualDiff, span, message).with([separate]));
    }
}
