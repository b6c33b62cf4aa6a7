//! `perpetual-diff`: two resources apply to one object under one field manager, so each erases the
//! other's fields.

use super::{Others, Tally};
use crate::finding::Code;
use crate::object::Object;
use crate::proposed_fix::{Action, ProposedFix};

/// The arguments that hold a partial resource's fields.
const CONTENTS: [&str; 6] =
    ["labels", "annotations", "template_annotations", "env", "data", "taint"];

pub(super) fn check(part: &Object, others: &Others<'_>, tally: &mut Tally) {
    let body = &part.instance().body;
    let has_unknown_manager = || body.get("field_manager").is_some_and(|name| name.is_unknown());
    let Some(target) =
        part.object_ref.as_ref().filter(|_| !part.is_whole() && !has_unknown_manager())
    else {
        return;
    };
    let manager = kubetf_provider::field_manager(&part.desired);
    let parts = others.rivals(part, target, &mut tally.topics);
    let earlier = parts.iter().copied().take_while(|other| other.address() != part.address());
    let mut writers = others.creator(target, part, &mut tally.topics).into_iter().chain(earlier);
    let shares = |other: &&Object| {
        kubetf_provider::applies_server_side(&other.desired)
            && kubetf_provider::field_manager(&other.desired) == manager
    };
    let Some(other) = writers.find(shares) else { return };
    let message = format!(
        "`{}` also applies to {} as the field manager \"{manager}\", so each erases the other's fields on every apply",
        other.address(),
        part.label()
    );
    let span = CONTENTS
        .iter()
        .find_map(|name| body.entry(name))
        .map_or(part.header(), |entry| entry.key_span);
    let own = format!("{}.{}", part.address().resource_type, part.address().name);
    let separate = ProposedFix::new(
        "Give it a field manager of its own",
        Action::InsertAt(part.header(), "field_manager".into(), own.as_str().into()),
    );
    tally.findings.push(part.finding_on(Code::PerpetualDiff, span, message).with_fixes([separate]));
}
