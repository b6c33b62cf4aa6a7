//! `pending-destroy` and `data-loss`: the state holds an object at an address that has left the
//! configuration.

use kubetf_kubernetes::Live;
use kubetf_kubernetes::snapshot::Unobserved;
use rustc_hash::FxHashSet;

use super::{Share, Tally, stored_data};
use crate::census::Census;
use crate::finding::{Code, Finding, Skip};
use crate::proposed_fix::{Action, ProposedFix};
use crate::report::start_of_root;
use crate::root::Root;
use crate::state_index::{self, OrphanReason, StateObject};

pub(super) fn check(root: &Root<'_>, census: &Census, shares: &[&Share], tally: &mut Tally) {
    // A block that does not parse may be any of them.
    if root.outline.is_damaged {
        return;
    }
    let renamed: FxHashSet<_> = shares.iter().flat_map(|share| &share.renamed_from).collect();
    for (held, departure) in
        departed(root, census).filter(|(held, _)| !renamed.contains(&held.address))
    {
        let finding = destroyed(root, held, departure, tally);
        tally.findings.extend(finding);
    }
    skip_unsure_departures(root, census, tally);
}

/// An unknown `count` or `for_each`, or a module that cannot be read, may or may not have the
/// address still.
fn skip_unsure_departures(root: &Root<'_>, census: &Census, tally: &mut Tally) {
    let evaluation = &root.world.evaluation;
    for held in census.unclaimed() {
        if state_index::orphan_reason(evaluation, &held.address).is_some()
            || state_index::is_forgotten(evaluation, held)
        {
            continue;
        }
        let mut reason =
            "kubetf cannot tell whether the configuration still has it, or apply deletes it"
                .to_owned();
        let data = lost_data(held, &Live::Unobserved(Unobserved::Offline));
        if let Some(data) = data {
            reason += &format!(", and {data}");
        }
        tally.skipped.push(Skip {
            risks_data: data.is_some(),
            ..Skip::of_object(held.address.clone(), reason)
        });
    }
}

fn lost_data(held: &StateObject, live: &Live) -> Option<&'static str> {
    stored_data::on_removal(
        &held.object_ref.as_ref()?.gvk,
        live,
        &held.address.resource_type,
        &held.state,
    )
}

/// The state's objects that apply deletes, since their addresses have left the configuration.
pub(super) fn departed<'a>(
    root: &'a Root<'_>,
    census: &'a Census,
) -> impl Iterator<Item = (&'a StateObject, OrphanReason)> {
    let evaluation = &root.world.evaluation;
    let unclaimed = census.unclaimed().filter(|held| !state_index::is_forgotten(evaluation, held));
    unclaimed
        .filter_map(|held| Some((held, state_index::orphan_reason(evaluation, &held.address)?)))
}

fn destroyed(
    root: &Root<'_>,
    held: &StateObject,
    departure: OrphanReason,
    tally: &mut Tally,
) -> Option<Finding> {
    let (address, object, provider) = (&held.address, held.object_ref.as_ref()?, root.maker(held)?);
    let observed = root.site(provider).catalog().and_then(|catalog| held.in_cluster(catalog));
    let live = observed.map(|object| tally.observe(root, provider, &object));
    let (span, cause) = match departure {
        OrphanReason::Key(span) => (span, "is no longer among the instances"),
        OrphanReason::Block => {
            (start_of_root(&root.world.evaluation), "has left the configuration")
        }
    };
    let keep = ProposedFix::new(
        "Keep the object: add a `removed` block without destroy",
        Action::AddRemoved(address.clone()),
    );
    let is_named = held.state.sensitive.iter().all(|attribute| attribute != "metadata");
    let label = if is_named { object.to_string() } else { format!("its {}", object.gvk.kind) };
    let message = format!("`{address}` {cause}, so apply would delete {label}");
    let live = live.unwrap_or(Live::Unobserved(Unobserved::Offline));
    if live == Live::Absent {
        return None;
    }
    tally.deleted.push(address.clone());
    let finding = match lost_data(held, &live) {
        Some(data) => Finding::new(Code::DataLoss, span, format!("{message}, and {data}")),
        None => Finding::new(Code::PendingDestroy, span, message),
    };
    Some(
        Finding { address: Some(address.clone()), ..finding }
            .with_fixes([keep, ProposedFix::plan()]),
    )
}
