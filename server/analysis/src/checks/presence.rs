//! Whether the state, the cluster and the configuration agree on which object this is:
//! `missing-object`, `unmanaged-object`, `renamed`, `state-id`, and replacement for a new identity.

use kubetf_hcl::Address;
use kubetf_kubernetes::{FieldPath, Live, Node, ObjectRef};
use kubetf_provider::typed;

use super::Situation;
use crate::finding::{Code, Finding};
use crate::ledger::{Held, Standing};
use crate::object::{Object, stored_data};
use crate::remedy::{Action, Remedy};

pub(super) const NAME_IS_TAKEN: &str =
    "with `create_before_destroy`, apply fails to create the new object, whose name is taken";

pub(super) fn check(object: &Object, situation: &Situation, findings: &mut Vec<Finding>) {
    match (&object.standing, &object.live) {
        (Standing::Held(held), _) => findings.extend(held_here(object, &held.0, situation)),
        (Standing::Renamed { from, is_forgotten }, Live::Present(_) | Live::Unobserved(_)) if object.is_whole() => {
            findings.push(renamed(object, from, *is_forgotten));
        }
        (Standing::Imported, _) => findings.extend(imported_as_another(object, situation)),
        (Standing::New, Live::Present(_)) => findings.extend(unmanaged(object)),
        (Standing::New | Standing::Renamed { .. }, Live::Absent) if object.is_whole() => {
            let message = format!("{} is not applied yet: apply would create it", object.label());
            findings.push(object.finding(Code::PendingChange, message).with([Remedy::plan()]));
        }
        _ => {}
    }
}

fn held_here(object: &Object, held: &Held, situation: &Situation) -> Vec<Finding> {
    if let Some(fault) =
        typed::state_fault(&held.address.resource_type, &held.recorded, object.desired.provider_version)
    {
        let repair = Remedy::risky("Repair the state, keeping the live object", Action::RepairState);
        return vec![object.finding(Code::StateId, fault).with([repair])];
    }
    if let Some((path, before)) = new_identity(object, held) {
        let is_live = |live: &Live| matches!(live, Live::Present(_));
        let former = situation.former.as_ref().map_or(&object.live, |(live, _)| live);
        // Its address is taken, so Terraform would ignore an `import` and refuse a `moved`: there is no fix to offer.
        let collision = match (&situation.arrival, &object.live) {
            (Some(Standing::New | Standing::Imported), Live::Present(_)) => unmanaged(object),
            (Some(Standing::Renamed { from, is_forgotten }), Live::Present(_) | Live::Unobserved(_)) => {
                object.is_whole().then(|| renamed(object, from, *is_forgotten))
            }
            _ => None,
        };
        let keep =
            Remedy::risky(format!("Keep the applied value {}", before.brief()), Action::SetField(path.clone(), before));
        let keep = (!object.desired.is_sensitive(&path)).then_some(keep);
        let finding = replacement(object, Some(&path), is_live(former), &format!("`{path}` changed"));
        return [finding.with(keep).with([Remedy::plan()])]
            .into_iter()
            .chain(collision.map(|found| Finding { remedies: Vec::new(), ..found }))
            .collect();
    }
    match &object.live {
        Live::Absent if object.is_whole() && !typed::is_unread(&held.address.resource_type) => {
            let message = format!(
                "{} is in the state, but gone from the cluster: it was deleted outside Terraform, and apply would create it again",
                object.label()
            );
            vec![object.finding(Code::MissingObject, message).with([Remedy::plan()])]
        }
        live if held.recorded.tainted => {
            let cause = "it is tainted, since its last apply failed (`terraform untaint` keeps it)";
            vec![replacement(object, None, matches!(live, Live::Present(_)), cause).with([Remedy::plan()])]
        }
        live => triggered(object, matches!(live, Live::Present(_))).into_iter().collect(),
    }
}

fn triggered(object: &Object, is_live: bool) -> Option<Finding> {
    let trigger = object.instance().lifecycle.trigger.filter(|trigger| trigger.is_sure)?;
    let cause = "a resource in `replace_triggered_by` changes";
    let finding = match is_live && is_blocked_by_its_name(object) {
        true => object.finding(Code::ImmutableField, format!("{cause}; {NAME_IS_TAKEN}")),
        false => replacement(object, None, is_live, cause),
    };
    Some(Finding { span: trigger.span, ..finding }.with([Remedy::plan()]))
}

/// Terraform takes in the object that the ID names, and then replaces it to give it the configured name.
fn imported_as_another(object: &Object, situation: &Situation) -> Option<Finding> {
    let (Live::Present(_), imported) = situation.former.as_ref()? else { return None };
    let (path, keep) = renaming(object, imported)?;
    let cause = format!("the `import` block names {imported}, which differs in `{path}`");
    let keep = Remedy::risky(format!("Take the imported value {}", keep.brief()), Action::SetField(path.clone(), keep));
    Some(replacement(object, Some(&path), true, &cause).with([keep, Remedy::plan()]))
}

/// The field in which an imported object differs from the configured one, and its value there.
fn renaming(object: &Object, imported: &ObjectRef) -> Option<(FieldPath, Node)> {
    let target = object.target.as_ref()?;
    let names = [
        ("metadata.name", Some(&imported.name), Some(&target.name)),
        ("metadata.namespace", imported.namespace.as_ref(), target.namespace.as_ref()),
    ];
    names.into_iter().filter(|(_, theirs, ours)| theirs != ours).find_map(|(field, theirs, _)| {
        let path = FieldPath::dotted(field);
        (!kubetf_provider::ignores_changes(&object.desired, &path)).then_some((path, Node::String(theirs?.clone())))
    })
}

pub(super) fn is_replaced(object: &Object, held: &Held) -> bool {
    let is_triggered = object.instance().lifecycle.trigger.is_some_and(|trigger| trigger.is_sure);
    held.recorded.tainted || is_triggered || new_identity(object, held).is_some()
}

/// Whether a replacement would be created while the object is still there, and under the same name.
pub(super) fn is_blocked_by_its_name(object: &Object) -> bool {
    let lifecycle = &object.instance().lifecycle;
    lifecycle.create_before_destroy
        && !lifecycle.prevent_destroy
        && matches!(object.standing, Standing::Held(_))
        && !kubetf_provider::adopts(&object.address().resource_type)
        && object.prepared.object.dotted("metadata.name").and_then(Node::as_str).is_some()
}

/// The field that makes it another object than the one in the state, and its value there.
fn new_identity(object: &Object, held: &Held) -> Option<(FieldPath, Node)> {
    let (now, before) = (object.target.as_ref()?, held.object.as_ref()?);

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
    let path = FieldPath::dotted(field);
    (!kubetf_provider::ignores_changes(&object.desired, &path)).then_some((path, Node::String(value)))
}

/// `data-loss` where the replaced object is live and holds data, else `pending-change`.
pub(super) fn replacement(object: &Object, path: Option<&FieldPath>, is_live: bool, cause: &str) -> Finding {
    let deletes =
        object.recorded.as_ref().is_none_or(|held| kubetf_provider::deletes(&object.address().resource_type, held));
    let kind = object.gvk().map_or("object", |gvk| &gvk.kind);
    let (code, mut message) = match object.gvk().and_then(stored_data).filter(|_| is_live && deletes) {
        Some(data) => {
            (Code::DataLoss, format!("{cause}, so apply would delete the live {kind}, and {data}, to create a new one"))
        }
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

fn unmanaged(object: &Object) -> Option<Finding> {
    let message =
        format!("{} exists but is not in the state, so apply would fail to create it; import it", object.label());

    (!kubetf_provider::adopts(&object.address().resource_type))
        .then(|| object.finding(Code::UnmanagedObject, message).with([Remedy::import()]))
}

fn renamed(object: &Object, from: &Address, is_forgotten: bool) -> Finding {
    let harm = match (is_forgotten, object.gvk().and_then(stored_data)) {
        (true, _) => "nothing imports it here, so apply would fail to create it".to_owned(),
        (false, Some(data)) => format!("apply would delete it, and {data}"),
        (false, None) => "apply would delete it".to_owned(),
    };
    let message = format!("the state holds {} as `{from}`, which has left the configuration: {harm}", object.label());
    let remedy = match (is_forgotten, from.resource_type == object.address().resource_type) {
        (true, _) => Remedy::import(),
        (false, same_type) => {
            let blocks = if same_type { "a `moved` block" } else { "`removed` and `import` blocks" };
            Remedy::risky(format!("Keep the object: add {blocks}"), Action::CarryOver { from: from.clone() })
        }
    };
    object.finding(Code::Renamed, message).with([remedy])
}
