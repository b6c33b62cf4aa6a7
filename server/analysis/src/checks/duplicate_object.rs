//! Reports `duplicate-object` where two resources create one object.

use kubetf_finding::Code;

use crate::check::CheckContext;
use crate::object::Object;
use crate::state_index::StateMatch;

pub(super) fn check(cx: &CheckContext<'_>, object: &Object) {
    if !creates_its_object(object) {
        return;
    }
    let writers = cx.competing_writers(object);
    let Some(first) = writers.iter().find(|writer| creates_its_object(writer)) else { return };
    // Helm has got past an object that a chart has twice, if the release has it.
    let is_repeat =
        first.address() == object.address() && object.state_match == StateMatch::InRelease;
    if first.id() == object.id() || is_repeat {
        return;
    }

    let message = format!(
        "`{}` also creates {}: one of the two would fail, or removing either would delete it",
        first.address(),
        object.label()
    );
    let mut finding = object.finding(Code::DuplicateObject, message);
    finding.related.push((first.header(), "the other resource".to_owned()));
    cx.report(finding);
}

fn creates_its_object(object: &Object) -> bool {
    // A hook replaces what has its name, and `crds/` leaves that alone.
    object.is_whole()
        && object.desired.rendered().is_none_or(|rendered| rendered.is_owned())
        && !object.desired.is_default_service_account()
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
