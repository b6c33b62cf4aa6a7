//! The checks, one to a file: those of a single object, those that hold it against the others, and
//! those of the whole root.

mod change;
mod cluster;
mod dangling_reference;
mod deprecated;
mod destroy;
mod duplicate;
mod edits;
mod faults;
mod health;
mod kind;
mod namespace;
mod null_selector;
mod obstacle;
mod others;
mod overwritten_part;
mod planned;
mod presence;
mod refused_move;
mod replacement;
mod schema;
mod share;
mod shared_manager;
mod stored_data;
mod tally;
pub(crate) mod unawaited;
mod unread;
pub(crate) mod verdict;
pub(crate) mod wrong_cluster;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, OnceLock};

use kubetf_hcl::evaluation::Provider;
use kubetf_hcl::{Batches, ByAddress};
use kubetf_kubernetes::snapshot::{DryRunRequest, RequestVerb};
use kubetf_kubernetes::{Json, Live, ObjectRef, references};
use kubetf_provider::desired::PreparedObject;
use kubetf_provider::planned_change::{PlannedChange, UpdateRequest};
use kubetf_provider::refresh::PlanAction;
use kubetf_provider::{DesiredObject, Family, PlanInput};
use smol_str::SmolStr;

pub(crate) use others::Others;
pub(crate) use schema::is_dropped;
pub(crate) use share::Share;
pub(crate) use stored_data::{on_replacement as loss_on_replacement, scales_claims_away};
pub(crate) use tally::Tally;
use unawaited::Reads;
use wrong_cluster::Strangers;

use crate::census::Census;
use crate::finding::Severity;
use crate::input::Options;
use crate::kinds::{Resolution, Trouble};
use crate::object::Object;
use crate::prefetch;
use crate::root::Root;
use crate::state_index::StateMatch;

/// All that the checks of one object read, besides its configuration.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Situation {
    pub resolution: Resolution,
    pub target: Option<ObjectRef>,
    pub live: Live,
    pub standing: StateMatch,
    /// The other object that the state holds at its address or an `import` brings there, which
    /// apply would replace.
    pub former: Option<(Live, ObjectRef)>,
    /// Where its address holds another object, how its own stands with the state.
    pub arrival: Option<StateMatch>,
    /// An `import` block names its address, and the state is not known to hold anything there.
    pub is_imported: bool,
    pub has_unknown_import: bool,
    /// What its `import` block names, if the cluster does not have that.
    pub absent_import: Option<ObjectRef>,
    pub provider: Option<ByAddress<Provider>>,
}

pub(crate) fn examine(
    desired: &Arc<DesiredObject>,
    prepared: Arc<PreparedObject>,
    situation: &Situation,
    options: &Options,
) -> Object {
    #[cfg(test)]
    assert_ne!(desired.instance.address.name, crate::fixture::PANICS);
    let resolution = &situation.resolution;
    let mut object = Object {
        desired: desired.clone(),
        references: desired
            .gvk
            .as_ref()
            .map(|gvk| references::find(gvk, &prepared.object))
            .unwrap_or_default(),
        prepared,
        api_resource: resolution.kind.as_ref().map(|kind| kind.0.clone()),
        object_ref: situation.target.clone(),
        live: situation.live.clone(),
        state: match &situation.standing {
            StateMatch::InState(held) => Some(held.0.state.clone()),
            _ => None,
        },
        planned_change: None,
        change: PlanAction::Unknown,
        former: situation.former.as_ref().map(|(live, _)| live.clone()),
        uncompared: Vec::new(),
        edited_setting: None,
        partial_skip: None,
        state_match: situation.standing.clone(),
        renamed_from: match situation.arrival.as_ref().unwrap_or(&situation.standing) {
            StateMatch::Renamed { from, .. } if desired.family != Family::Partial => {
                Some(from.clone())
            }
            _ => None,
        },
        findings: Vec::new(),
        schema_skip: match &resolution.trouble {
            Some(Trouble::Unseen(why)) => Some(why.to_string()),
            _ => resolution
                .kind
                .is_none()
                .then(|| "its kind is not served, so there is no schema".to_owned()),
        },
        dry_run: None,
        anchors: OnceLock::new(),
        known_values: OnceLock::new(),
    };
    let recorded = object.state.as_deref();
    object.uncompared =
        kubetf_provider::uncompared(desired, object.api_resource.as_deref(), recorded);
    object.edited_setting =
        recorded.and_then(|recorded| kubetf_provider::edited_setting(desired, recorded));
    object.planned_change = forecast(&object, situation);
    let edits = edits::of(&object);

    let mut findings = faults::check(&object);
    findings.extend(kind::check(&object, resolution));
    schema::check(&object, &mut findings);
    null_selector::check(&object, &mut findings);
    presence::check(&object, situation, &mut findings);
    change::check(&object, &edits, &mut findings);
    findings.extend(health::check(&object));
    findings.extend(deprecated::check(&object, resolution, options));

    let is_valid = findings.iter().all(|finding| finding.severity != Severity::Error);
    object.dry_run =
        (options.dry_run && is_valid && resolution.is_served).then(|| dry_run(&object)).flatten();
    object.findings = findings;
    object.partial_skip = planned::partial_skip(&object, situation, &edits);
    object.change = planned::change(&object, &edits);
    object
}

pub(crate) fn across(
    objects: &[Arc<Object>],
    others: &Others<'_>,
    reads: &Reads,
    tally: &mut Tally,
) {
    let root = others.root;
    for object in objects.iter().filter(|object| object.instance().existence_known) {
        duplicate::check(object, others, tally);
        shared_manager::check(object, others, tally);
        overwritten_part::check(object, others, tally);
        namespace::check(object, others, tally);
        dangling_reference::check(object, others, tally);
    }
    obstacle::hold_back_lesser_findings(objects, tally);
    reads.check(root, objects, tally);
    for object in objects.iter().filter(|_| root.world.options.is_editor) {
        tally
            .wants_of(root, &object.instance().provider)
            .into_iter()
            .for_each(|wants| prefetch::add_prefetch_requests(object, wants));
    }
}

/// These run in every analysis, so they read the `shares`. Only a refused dry run has them pass
/// over the `objects`.
pub(crate) fn of_root(
    root: &Root<'_>,
    census: &Census,
    objects: &Batches<Arc<Object>>,
    shares: &[&Share],
    strangers: &Strangers,
) -> Share {
    let mut tally = Tally::default();
    strangers.check(root, &mut tally);
    obstacle::check(root, census, objects, shares, &mut tally);
    destroy::check(root, census, shares, &mut tally);
    refused_move::check(root, &mut tally);
    unread::check(root, &mut tally);
    cluster::check(root, !objects.is_empty(), shares, &mut tally);
    tally.findings.extend(faults::of_configuration(&root.world.evaluation));
    Share::of(tally, &[], root)
}

fn forecast(object: &Object, situation: &Situation) -> Option<PlannedChange> {
    let (live, desired) = (object.live_object()?, &object.desired);
    let takes_over = kubetf_provider::adopts(&object.address().resource_type);
    let adopts = match &situation.standing {
        StateMatch::InState(held) if replacement::is_replaced(object, &held.0) => return None,
        StateMatch::InState(_) => false,
        StateMatch::Imported if situation.former.is_none() => true,
        StateMatch::NotInState if takes_over => true,
        // Either the state holds the object already, or this apply imports it.
        StateMatch::Unknown if situation.is_imported && situation.former.is_none() => false,
        // With no state, only its manager's name shows that the object is this resource's.
        StateMatch::Unknown if takes_over || change::seems_applied(object, &live.body) => false,
        _ => return None,
    };
    let update = PlanInput {
        kind: object.api_resource.as_deref(),
        live,
        state: object.state.as_deref(),
        adopts,
        provider: situation.provider.as_ref().map(|provider| provider.0.as_ref()),
    };
    object
        .api_resource
        .is_some()
        .then(|| kubetf_provider::forecast(desired, &object.prepared, &update))
}

fn dry_run(object: &Object) -> Option<Arc<DryRunRequest>> {
    let request = match (&object.live, &object.planned_change) {
        (Live::Absent, _) if object.is_whole() => UpdateRequest {
            verb: if object.desired.family == Family::Manifest {
                RequestVerb::Apply
            } else {
                RequestVerb::Create
            },
            field_manager: kubetf_provider::field_manager(&object.desired),
            force: true,
            body: object.prepared.object.without_nulls(),
        },
        (Live::Present(_), Some(forecast))
            if !forecast.replaces() && !replacement::may_be_replaced(object) =>
        {
            forecast.request.clone()?
        }
        _ => return None,
    };
    if !object.prepared.object.is_known() || !request.body.is_known() {
        return None;
    }
    let (target, UpdateRequest { verb, field_manager, body, .. }) =
        (object.object_ref.clone()?, request);
    let mut hasher = DefaultHasher::new();
    (&target, verb, &field_manager, body.to_string()).hash(&mut hasher);
    for (key, value) in object.live_object().map_or(&[][..], |live| live.body.entries()) {
        let lasting =
            |(name, _): &&(SmolStr, Json)| name != "resourceVersion" && name != "managedFields";
        match key.as_str() {
            "status" => {}
            "metadata" => value
                .entries()
                .iter()
                .filter(lasting)
                .for_each(|(_, node)| node.to_string().hash(&mut hasher)),
            _ => value.to_string().hash(&mut hasher),
        }
    }
    Some(Arc::new(DryRunRequest { id: hasher.finish(), target, verb, field_manager, body }))
}
