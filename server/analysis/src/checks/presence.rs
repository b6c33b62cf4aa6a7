//! Whether the state, the cluster and the configuration agree on which object this is:
//! `missing-object`, `unmanaged-object`, `renamed`, `state-id`, and replacement for a new identity.

use kubetf_hcl::{Address, ModulePath};
use kubetf_kubernetes::{Live, ObjectRef, stored_data};
use kubetf_provider::typed;

use super::{Situation, replacement};
use crate::finding::{Code, Finding, Severity};
use crate::object::Object;
use crate::proposed_fix::{Action, ProposedFix};
use crate::state_index::{ModuleMove, StateMatch, StateObject};

pub(super) fn check(object: &Object, situation: &Situation, findings: &mut Vec<Finding>) {
    match (&object.state_match, &object.live) {
        (StateMatch::InState(held), _) => findings.extend(held_here(object, &held.0, situation)),
        (
            StateMatch::Renamed { from, module: Some(module), .. },
            Live::Present(_) | Live::Unobserved(_),
        ) if object.is_whole() => {
            findings.push(renamed_module(object, from, module));
        }
        (
            StateMatch::Renamed { from, is_forgotten, .. },
            Live::Present(_) | Live::Unobserved(_),
        ) if object.is_whole() => {
            findings.push(renamed(object, from, *is_forgotten));
        }
        (StateMatch::Imported, _) => match &situation.absent_import {
            Some(imported) => findings.push(absent_import(object, imported)),
            None => findings.extend(replacement::imported_as_another(object, situation)),
        },
        // Whatever the state holds, this apply deletes the imported object and creates the
        // configured one.
        (StateMatch::Unknown, Live::Absent) => {
            findings.extend(replacement::imported_as_another(object, situation))
        }
        (StateMatch::NotInState, Live::Present(_)) => findings.extend(unmanaged(object)),
        (StateMatch::NotInState | StateMatch::Renamed { .. }, Live::Absent)
            if object.is_whole() =>
        {
            let message = format!("{} is not applied yet: apply would create it", object.label());
            findings.push(
                object.finding(Code::PendingChange, message).with_fixes([ProposedFix::plan()]),
            );
        }
        _ => {}
    }
}

fn held_here(object: &Object, held: &StateObject, situation: &Situation) -> Vec<Finding> {
    if let Some(fault) = typed::state_error(
        &held.address.resource_type,
        &held.state,
        object.desired.provider_version,
    ) {
        let repair =
            ProposedFix::new("Repair the state, keeping the live object", Action::RepairState);
        return vec![object.finding(Code::StateId, fault).with_fixes([repair])];
    }
    if let Some((path, before)) = replacement::new_identity(object, held) {
        // Its address is taken, so Terraform would ignore an `import` and refuse a `moved`: there
        // is no fix to offer.
        let collision = match (&situation.arrival, &object.live) {
            (Some(StateMatch::NotInState | StateMatch::Imported), Live::Present(_)) => {
                unmanaged(object)
            }
            (
                Some(StateMatch::Renamed { from, is_forgotten, .. }),
                Live::Present(_) | Live::Unobserved(_),
            ) => object.is_whole().then(|| renamed(object, from, *is_forgotten)),
            _ => None,
        };
        let keep = ProposedFix::new(
            format!("Keep the applied value {}", before.to_short_string()),
            Action::SetField(path.clone(), before),
        );
        let keep = (!object.desired.is_sensitive(&path)).then_some(keep);
        let finding = replacement::finding(object, Some(&path), &format!("`{path}` changed"));
        return [finding.with_fixes(keep).with_fixes([ProposedFix::plan()])]
            .into_iter()
            .chain(collision.map(|found| Finding { fixes: Vec::new(), ..found }))
            .collect();
    }
    match &object.live {
        Live::Absent
            if object.is_whole() && !typed::is_never_refreshed(&held.address.resource_type) =>
        {
            let message = format!(
                "{} is in the state, but gone from the cluster: it was deleted outside Terraform, and apply would create it again",
                object.label()
            );
            vec![object.finding(Code::MissingObject, message).with_fixes([ProposedFix::plan()])]
        }
        _ if held.state.tainted => {
            let cause = "it is tainted, since its last apply failed (`terraform untaint` keeps it)";
            vec![replacement::finding(object, None, cause).with_fixes([ProposedFix::plan()])]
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
        .then(|| object.finding(Code::UnmanagedObject, message).with_fixes([ProposedFix::import()]))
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
    let remedy = ProposedFix::new(
        "Keep the module's objects: add a `moved` block",
        Action::AddMovedOrImport { from: from.clone() },
    );
    object.finding_on(Code::Renamed, module.span, message).with_fixes([remedy])
}

fn renamed(object: &Object, from: &Address, is_forgotten: bool) -> Finding {
    let body = object.live_object().map_or(&object.prepared.object, |live| &live.body);
    let harm =
        match (is_forgotten, object.gvk().and_then(|gvk| stored_data::lost_with_object(gvk, body)))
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
        (true, _) => ProposedFix::import(),
        (false, same_type) => {
            let blocks =
                if same_type { "a `moved` block" } else { "`removed` and `import` blocks" };
            ProposedFix::new(
                format!("Keep the object: add {blocks}"),
                Action::AddMovedOrImport { from: from.clone() },
            )
        }
    };
    object.finding(Code::Renamed, message).with_fixes([remedy])
}
