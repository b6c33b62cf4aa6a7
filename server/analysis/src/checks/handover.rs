//! Reports an object that passes from one unit to another in a way that deletes it: `data-loss` or
//! `pending-destroy` in the unit that renames it away, and `unmanaged-object` in the unit that
//! would create it while the other still has it.

use kubetf_finding::{Code, Finding, ProposedFix};

use crate::check::CheckContext;
use crate::neighbours::Topic;
use crate::object::Object;
use crate::object_index::Identity;
use crate::state_index::StateMatch;

pub(super) fn check(cx: &CheckContext<'_>, object: &Object) {
    if !object.is_whole() {
        return;
    }
    for finding in [given_up(cx, object), still_held(cx, object)].into_iter().flatten() {
        cx.report(finding);
    }
}

/// A new name makes apply delete the object with the old one.
fn given_up(cx: &CheckContext<'_>, object: &Object) -> Option<Finding> {
    let (path, _) = object.changed_identity()?;
    let former = object.deleted_former_ref()?;
    let manager = cx.neighbour(&object.instance().provider, Topic::manager(&former))?;

    let old = if object.has_sensitive_name() {
        format!("the old {}", former.gvk.kind)
    } else {
        former.to_string()
    };
    let message = format!("`{path}` changed, so apply would delete {old}");
    let finding = match object.lost_on_replacement().filter(|loss| loss.is_certain) {
        Some(loss) => {
            object.finding_at(Code::DataLoss, &path, format!("{message}, and {}", loss.what))
        }
        None => object.finding_at(Code::PendingDestroy, &path, message),
    };
    Some(manager.loses_its_object(finding, "it").with_fix(ProposedFix::plan()))
}

/// This offers no import, since the other unit would then delete what this one manages.
fn still_held(cx: &CheckContext<'_>, object: &Object) -> Option<Finding> {
    let live = object.live_object()?;
    let can_take = match object.desired.rendered() {
        Some(rendered) => rendered.can_take(&live.body),
        None => object.desired.adopts_existing_object(),
    };
    if object.state_match != StateMatch::NotInState || can_take {
        return None;
    }

    let topic = Topic::Deleter(Identity::of(object.object_ref.as_ref()?));
    let deleter = cx.neighbour(&object.instance().provider, topic)?;
    let message = format!(
        "{} still belongs to {}, whose next apply deletes it, so apply would fail to create it \
         until then; to keep it, make that unit forget it, and import it here",
        object.label(),
        deleter.label()
    );
    Some(deleter.relate(object.finding(Code::UnmanagedObject, message)))
}
