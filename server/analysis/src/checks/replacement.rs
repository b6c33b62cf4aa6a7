//! When apply deletes an object to create it anew, and what that is reported as: `data-loss` or
//! `pending-change`.

use kubetf_kubernetes::{FieldPath, Json, Live, ObjectRef};
use kubetf_provider::UncomparedField;

use super::{Situation, stored_data};
use crate::finding::{Code, Finding};
use crate::object::Object;
use crate::proposed_fix::{Action, ProposedFix};
use crate::state_index::{StateMatch, StateObject};

pub(super) const NAME_IS_TAKEN: &str =
    "with `create_before_destroy`, apply fails to create the new object, whose name is taken";

pub(super) fn triggered(object: &Object) -> Option<Finding> {
    let trigger =
        object.instance().lifecycle.replace_trigger.filter(|trigger| trigger.is_certain)?;
    let found =
        finding_unless_blocked(object, None, "a resource in `replace_triggered_by` changes");
    Some(Finding { span: trigger.span, ..found })
}

/// Terraform takes a value that it does not know yet for a new one.
pub(super) fn for_unknown_value(object: &Object) -> Option<Finding> {
    let field = object.uncompared.iter().find(|field| field.surely_replaces())?;
    if field.path.0.is_empty() {
        let cause = format!("its configuration is known only after apply ({})", field.reason);
        return Some(finding_unless_blocked(object, None, &cause));
    }
    let cause = format!(
        "`{}` is known only after apply ({}) and cannot change in place",
        field.path, field.reason
    );
    Some(finding_unless_blocked(object, Some(&field.path), &cause))
}

fn finding_unless_blocked(object: &Object, path: Option<&FieldPath>, cause: &str) -> Finding {
    let found = finding(object, path, cause).with_fixes([ProposedFix::plan()]);
    if object.live_object().is_none() || !is_blocked_by_its_name(object) {
        return found;
    }
    let blocked =
        object.finding_on(Code::ImmutableField, found.span, format!("{cause}; {NAME_IS_TAKEN}"));
    Finding { path: found.path, fixes: found.fixes, ..blocked }
}

/// Terraform takes in the object that the ID names, and then replaces it to give it the configured
/// name.
pub(super) fn imported_as_another(object: &Object, situation: &Situation) -> Option<Finding> {
    let (Live::Present(_), imported) = situation.former.as_ref()? else { return None };
    let (path, keep) = renaming(object, imported)?;
    let cause = format!("the `import` block names {imported}, which differs in `{path}`");
    let keep = ProposedFix::new(
        format!("Take the imported value {}", keep.to_short_string()),
        Action::SetField(path.clone(), keep),
    );
    Some(finding(object, Some(&path), &cause).with_fixes([keep, ProposedFix::plan()]))
}

/// The field in which an imported object differs from the configured one, and its value there.
fn renaming(object: &Object, imported: &ObjectRef) -> Option<(FieldPath, Json)> {
    let target = object.object_ref.as_ref()?;
    let names = [
        ("metadata.name", Some(&imported.name), Some(&target.name)),
        ("metadata.namespace", imported.namespace.as_ref(), target.namespace.as_ref()),
    ];
    names.into_iter().filter(|(_, theirs, ours)| theirs != ours).find_map(|(field, theirs, _)| {
        let path = FieldPath::from_dotted(field);
        (!kubetf_provider::ignores_changes(&object.desired, &path))
            .then_some((path, Json::String(theirs?.clone())))
    })
}

pub(super) fn is_replaced(object: &Object, held: &StateObject) -> bool {
    let is_triggered =
        object.instance().lifecycle.replace_trigger.is_some_and(|trigger| trigger.is_certain);
    held.state.tainted
        || is_triggered
        || object.uncompared.iter().any(UncomparedField::surely_replaces)
        || new_identity(object, held).is_some()
}

/// A trigger may fire, or `force_new` is set and only the unknown state shows whether a difference
/// is an edit.
pub(super) fn may_be_replaced(object: &Object) -> bool {
    let is_forced = object.state_match == StateMatch::Unknown
        && kubetf_provider::may_replace_on_any_edit(&object.desired);
    is_forced
        || object.instance().lifecycle.replace_trigger.is_some()
            && matches!(object.state_match, StateMatch::InState(_) | StateMatch::Unknown)
}

/// Whether a replacement would be created while the object is still there, and under the same name.
pub(super) fn is_blocked_by_its_name(object: &Object) -> bool {
    let lifecycle = &object.instance().lifecycle;
    lifecycle.create_before_destroy
        && !lifecycle.prevent_destroy
        && matches!(object.state_match, StateMatch::InState(_))
        && !kubetf_provider::adopts(&object.address().resource_type)
        && object.prepared.object.at_dotted("metadata.name").and_then(Json::as_str).is_some()
}

/// The field that makes it another object than the one in the state, and its value there.
pub(super) fn new_identity(object: &Object, held: &StateObject) -> Option<(FieldPath, Json)> {
    let (now, before) = (object.object_ref.as_ref()?, held.object_ref.as_ref()?);

    let (field, value) = if now.name != before.name {
        ("metadata.name", before.name.clone())
    } else if now.gvk.kind != before.gvk.kind {
        ("kind", before.gvk.kind.clone())
    } else if now.gvk != before.gvk && kubetf_provider::pins_version(&object.desired) {
        ("apiVersion", before.gvk.api_version())
    } else if now.gvk.group == before.gvk.group && !held.is(now) {
        ("metadata.namespace", before.namespace.clone().unwrap_or_else(|| "default".into()))
    } else {
        return None;
    };
    let path = FieldPath::from_dotted(field);
    (!kubetf_provider::ignores_changes(&object.desired, &path))
        .then_some((path, Json::String(value)))
}

/// `data-loss` where the replaced object holds data, else `pending-change`.
pub(super) fn finding(object: &Object, path: Option<&FieldPath>, cause: &str) -> Finding {
    let kind = stored_data::replaced_kind(object).map_or("object", |gvk| &gvk.kind);
    let (code, mut message) = match stored_data::on_replacement(object).filter(|loss| loss.is_sure)
    {
        Some(loss) => (
            Code::DataLoss,
            format!(
                "{cause}, so apply would delete the live {kind}, and {}, to create a new one",
                loss.what
            ),
        ),
        None => (Code::PendingChange, format!("{cause}, so apply would replace the {kind}")),
    };
    if object.instance().lifecycle.prevent_destroy {
        message += "; for now, `prevent_destroy` fails the plan";
    }
    match path {
        Some(path) => object.finding_at(code, path, message),
        None => object.finding(code, message),
    }
}
