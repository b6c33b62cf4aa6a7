//! Whether the state, the cluster and the configuration agree on which object this is:
//! `missing-object`, `unmanaged-object`, `renamed`, `state-id`, and replacement for a new identity.

use kubetf_hcl::{Address, ModulePath};
use kubetf_kubernetes::{Live, ObjectRef, stored_data};
use kubetf_provider::typed;

use super::{Situation, replacement};
use crate::finding::{Code, Finding, Severity};
use crate::ledger::{Held, ModuleMove, Standing};
use crate::object::Object;
use crate::remedy::{Action, Remedy};

pub(super) fn check(object: &Object, situation: &Situation, findings: &mut Vec<Finding>) {
    match (&object.standing, &object.live) {
        (Standing::Held(held), _) => findings.extend(held_here(object, &held.0, situation)),
        (
            Standing::Renamed { from, module: Some(module), .. },
            Live::Present(_) | Live::Unobserved(_),
        ) if object.is_whole() => {
            findings.push(renamed_module(object, from, module));
        }
        (Standing::Renamed { from, is_forgotten, .. }, Live::Present(_) | Live::Unobserved(_))
            if object.is_whole() =>
        {
            findings.push(renamed(object, from, *is_forgotten));
        }
        (Standing::Imported, _) => match &situation.absent_import {
            Some(imported) => findings.push(absent_import(object, imported)),
            None => findings.extend(replacement::imported_as_another(object, situation)),
        },
        // Whatever the state holds, this apply deletes the imported object and creates the
        // configured one.
        (Standing::Unknown, Live::Absent) => {
            findings.extend(replacement::imported_as_another(object, situation))
        }
        (Standing::New, Live::Present(_)) => findings.extend(unmanaged(object)),
        (Standing::New | Standing::Renamed { .. }, Live::Absent) if object.is_whole() => {
            let message = format!("{} is not applied yet: apply would create it", object.label());
            findings.push(object.finding(Code::PendingChange, message).with([Remedy::plan()]));
        }
        _ => {}
    }
}

fn held_here(object: &Object, held: &Held, situation: &Situation) -> Vec<Finding> {
    if let Some(fault) = typed::state_fault(
        &held.address.resource_type,
        &held.recorded,
        object.desired.provider_version,
    ) {
        let repair =
            Remedy::risky("Repair the state, keeping the live object", Action::RepairState);
        return vec![object.finding(Code::StateId, fault).with([repair])];
    }
    if let Some((path, before)) = replacement::new_identity(object, held) {
        // Its address is taken, so Terraform would ignore an `import` and refuse a `moved`: there
        // is no fix to offer.
        let collision = match (&situation.arrival, &object.live) {
            (Some(Standing::New | Standing::Imported), Live::Present(_)) => unmanaged(object),
            (
                Some(Standing::Renamed { from, is_forgotten, .. }),
                Live::Present(_) | Live::Unobserved(_),
            ) => object.is_whole().then(|| renamed(object, from, *is_forgotten)),
            _ => None,
        };
        let keep = Remedy::risky(
            format!("Keep the applied value {}", before.brief()),
            Action::SetField(path.clone(), before),
        );
        let keep = (!object.desired.is_sensitive(&path)).then_some(keep);
        let finding = replacement::finding(object, Some(&path), &format!("`{path}` changed"));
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
        _ if held.recorded.tainted => {
            let cause = "it is tainted, since its last apply failed (`terraform untaint` keeps it)";
            vec![replacement::finding(object, None, cause).with([Remedy::plan()])]
        }
        _ => replacement::triggered(object)
            .or_else(|| replacement::for_unknown_value(object))
            .into_iter()
            .collect(),
    }
}

fn absent_import(object: &Object, imported: &ObjectRef) -> Finding {
    let message =
        format!("its `import` block names {imported}, which is not in the cluster, so plan fails");
    Finding { severity: Severity::Error, ..object.finding(Code::MissingObject, message) }
}

fn unmanaged(object: &Object) -> Option<Finding> {
    let message = format!(
        "{} exists but is not in the state, so apply would fail to create it; import it",
        object.label()
    );

    (!kubetf_provider::adopts(&object.address().resource_type))
        .then(|| object.finding(Code::UnmanagedObject, message).with([Remedy::import()]))
}

/// Every object of the module gives the same message at the same place, so the report shows it
/// once.
fn renamed_module(object: &Object, from: &Address, module: &ModuleMove) -> Finding {
    let call = |path: &ModulePath| {
        path.0.iter().map(|step| format!("module.{}", step.name)).collect::<Vec<_>>().join(".")
    };
    let (old, new) = (call(&module.from), call(&module.to));
    let place = if old == new {
        "under keys that have".to_owned()
    } else {
        format!("in `{old}`, which has")
    };
    let message = format!(
        "the state holds the objects of `{new}` {place} left the configuration: apply would delete them and their data"
    );
    let remedy = Remedy::risky(
        "Keep the module's objects: add a `moved` block",
        Action::CarryOver { from: from.clone() },
    );
    object.finding_on(Code::Renamed, module.span, message).with([remedy])
}

fn renamed(object: &Object, from: &Address, is_forgotten: bool) -> Finding {
    let body = object.present().map_or(&object.prepared.object, |live| &live.body);
    let harm = match (is_forgotten, object.gvk().and_then(|gvk| stored_data::of_object(gvk, body)))
    {
        (true, _) => "nothing imports it here, so apply would fail to create it".to_owned(),
        (false, Some(data)) => format!("apply would delete it, and {data}"),
        (false, None) => "apply would delete it".to_owned(),
    };
    let message = format!(
        "the state holds {} as `{from}`, which has left the configuration: {harm}",
        object.label()
    );
    let remedy = match (is_forgotten, from.resource_type == object.address().resource_type) {
        (true, _) => Remedy::import(),
        (false, same_type) => {
            let blocks =
                if same_type { "a `moved` block" } else { "`removed` and `import` blocks" };
            Remedy::risky(
                format!("Keep the object: add {blocks}"),
                Action::CarryOver { from: from.clone() },
            )
        }
    };
    object.finding(Code::Renamed, message).with([remedy])
}
