//! Reports `perpetual-diff` where two resources apply to one object under one field manager, so
//! that each erases the other's fields.

use kubetf_finding::{Action, Code, ProposedFix};

use crate::check::CheckContext;
use crate::object::Object;

pub(super) fn check(cx: &CheckContext<'_>, part: &Object) {
    let Some(object_ref) = part.certain_ref() else { return };
    if part.is_whole() || part.desired.has_unknown_field_manager() {
        return;
    }

    // Only the later of two resources is reported.
    let mut earlier = Vec::from_iter(cx.creator_of(object_ref, part));
    let parts = cx.competing_writers(part);
    earlier.extend(parts.iter().map(AsRef::as_ref).take_while(|other| other.id() != part.id()));
    let manager = part.desired.field_manager();
    let other = earlier.iter().find(|other| {
        other.desired.applies_server_side() && other.desired.field_manager() == manager
    });
    let Some(other) = other else { return };

    let message = format!(
        "`{}` also applies to {} as the field manager \"{manager}\", so each erases the other's \
         fields on every apply",
        other.address(),
        part.label()
    );
    let own_manager = format!("{}.{}", part.address().resource_type, part.address().name);
    let action =
        Action::InsertAt(part.header(), "field_manager".into(), own_manager.as_str().into());
    let fix = ProposedFix::new("Give it a field manager of its own", action);
    let span = part.desired.contents_argument().unwrap_or(part.header());
    cx.report(part.finding_on(Code::PerpetualDiff, span, message).with_fix(fix));
}

#[cfg(test)]
mod tests {
    use crate::fixture::check;

    #[test]
    fn parts_of_one_object_need_a_manager_each() {
        let part = |name: &str, mark: &str, manager: &str| {
            format!(
                "resource \"kubernetes_{name}\" \"a\" {{\n api_version = \"v1\"\n kind = \"Namespace\"\n \
             metadata {{ name = \"shop\" }}\n {name} = {{ a = \"b\" }} {mark}\n {manager}\n}}\n"
            )
        };
        check(&(part("annotations", "", "") + &part("labels", "# expect: perpetual-diff", "")));
        check(&(part("annotations", "", "") + &part("labels", "", "field_manager = \"labels\"")));
    }

    #[test]
    fn of_two_parts_under_one_manager_the_called_modules_is_reported() {
        let part = "resource \"kubernetes_labels\" \"team\" {\n api_version = \"v1\"\n kind = \"Namespace\"\n \
                metadata { name = \"shop\" }\n labels = { team = 1 } MARK\n}";
        let [own, called] = ["", "# expect: perpetual-diff"].map(|mark| part.replace("MARK", mark));
        check(&format!(
            "module \"m\" {{ source = \"./m\" }}\n#- patches.tf\n{own}\n#- m/main.tf\n{called}"
        ));
    }
}
