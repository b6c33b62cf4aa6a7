//! `pending-destroy` and `data-loss`: the state holds an object at an address that has left the configuration.

use std::sync::Arc;

use kubetf_kubernetes::Live;
use rustc_hash::FxHashSet;

use super::Tally;

use crate::finding::{Code, Finding};
use crate::ledger::{self, Departure, Held, Standing};
use crate::object::{Object, stored_data};
use crate::remedy::{Action, Remedy};
use crate::report::start_of_root;
use crate::root::Root;

pub(super) fn check(root: &Root<'_>, objects: &[Arc<Object>], tally: &mut Tally) {
    let evaluation = &root.world.evaluation;
    let Some(ledger) = root.ledger.filter(|_| evaluation.modules.iter().all(|module| !module.damaged)) else { return };
    let (mut kept, mut renamed) = (FxHashSet::default(), FxHashSet::default());
    kept.reserve(objects.len());
    for object in objects {
        if let Standing::Held(held) = &object.standing {
            kept.insert(Arc::as_ptr(&held.0));
        }
        renamed.extend(&object.renamed_from);
    }
    for held in
        ledger.entries.iter().filter(|held| !kept.contains(&Arc::as_ptr(held)) && !renamed.contains(&held.address))
    {
        let departure =
            ledger::departure(evaluation, &held.address).filter(|_| !ledger::is_forgotten(evaluation, held));
        let finding = departure.and_then(|departure| destroyed(root, held, departure, tally));
        tally.findings.extend(finding);
    }
}

fn destroyed(root: &Root<'_>, held: &Held, departure: Departure, tally: &mut Tally) -> Option<Finding> {
    let (address, object, provider) = (&held.address, held.object.as_ref()?, root.maker(held)?);
    let observed = root.site(provider).catalog().and_then(|catalog| held.in_cluster(catalog));
    let live = observed.map(|object| tally.observe(root, provider, &object));
    let (span, cause) = match departure {
        Departure::Key(span) => (span, "is no longer among the instances"),
        Departure::Block => (start_of_root(&root.world.evaluation), "has left the configuration"),
    };
    let keep = Remedy::risky("Keep the object: add a `removed` block without destroy", Action::Forget(address.clone()));
    let is_named = held.recorded.sensitive.iter().all(|attribute| attribute != "metadata");
    let label = if is_named { object.to_string() } else { format!("its {}", object.gvk.kind) };
    let message = format!("`{address}` {cause}, so apply would delete {label}");
    let finding = match (live, stored_data(&object.gvk)) {
        (Some(Live::Absent), _) => return None,
        (Some(Live::Present(_)), Some(data)) => Finding::new(Code::DataLoss, span, format!("{message}, and {data}")),
        _ => Finding::new(Code::PendingDestroy, span, message),
    };
    Some(Finding { address: Some(address.clone()), ..finding }.with([keep, Remedy::plan()]))
}
