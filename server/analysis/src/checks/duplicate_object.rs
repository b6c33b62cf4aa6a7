//! Reports `duplicate-object` where two resources create one object, in one unit or in two.

use kubetf_finding::{Code, Finding, Severity};

use crate::check::CheckContext;
use crate::neighbours::Topic;
use crate::object::Object;
use crate::object_index::Identity;
use crate::state_index::StateMatch;

pub(super) fn check(cx: &CheckContext<'_>, object: &Object) {
    if !object.creates_its_object() {
        return;
    }
    if let Some(finding) = in_same_unit(cx, object).or_else(|| in_another_unit(cx, object)) {
        cx.report(finding);
    }
}

fn in_same_unit(cx: &CheckContext<'_>, object: &Object) -> Option<Finding> {
    let writers = cx.competing_writers(object);
    let first = writers.iter().find(|writer| writer.creates_its_object())?;
    // Helm has got past an object that a chart has twice, if the release has it.
    let is_repeat =
        first.address() == object.address() && object.state_match == StateMatch::InRelease;
    if first.id() == object.id() || is_repeat {
        return None;
    }

    let mut finding = if agree(first, object) {
        let message = format!(
            "`{}` also applies {}, with the same content: removing either would delete it",
            first.address(),
            object.label()
        );
        Finding { severity: Severity::Info, ..object.finding(Code::DuplicateObject, message) }
    } else {
        finding(object, &format!("`{}`", first.address()))
    };
    finding.related.push((first.header(), "the other resource".to_owned()));
    Some(finding)
}

/// Whether each of the two takes the object as the other has left it.
fn agree(first: &Object, second: &Object) -> bool {
    first.address().resource_type == second.address().resource_type
        && first.desired.rendered().is_none()
        && kubetf_provider::adopts(&first.address().resource_type)
        && first.prepared.object.is_known()
        && first.prepared.object == second.prepared.object
}

fn in_another_unit(cx: &CheckContext<'_>, object: &Object) -> Option<Finding> {
    let topic = Topic::Duplicate(Identity::of(object.certain_ref()?));
    let other = cx.neighbour(&object.instance().provider, topic)?;
    Some(other.relate(finding(object, &other.label())))
}

fn finding(object: &Object, other: &str) -> Finding {
    let message = format!(
        "{other} also creates {}: one of the two would fail, or removing either would delete it",
        object.label()
    );
    object.finding(Code::DuplicateObject, message)
}

#[cfg(test)]
mod tests {
    use crate::fixes::tests::describe;
    use crate::fixture::samples::namespace_block;

    #[test]
    fn the_later_of_two_resources_is_reported() {
        let text = namespace_block("b", "shop", "", "") + &namespace_block("a", "shop", "", "");
        insta::assert_snapshot!(describe(&text), @r"
        main.tf:5 duplicate-object `kubernetes_manifest.b` also creates Namespace shop: one of the two would fail, or removing either would delete it
        skipped: not checked against the cluster: kubetf is offline; not checked against the state: there is none
        ");
    }
}
