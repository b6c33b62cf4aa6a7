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
use kubetf_hcl::{Batches, Same};
use kubetf_kubernetes::snapshot::{DryRun, Verb};
use kubetf_kubernetes::{Live, Node, ObjectRef, references};
use kubetf_provider::desired::Prepared;
use kubetf_provider::forecast::{Forecast, Request};
use kubetf_provider::refresh::Change;
use kubetf_provider::{Desired, Family, Update};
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
use crate::ide;
use crate::kinds::{Resolution, Trouble};
use crate::ledger::Standing;
use crate::object::Object;
use crate::root::Root;
use crate::world::Options;

/// All that the checks of one object read, besides its configuration.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Situation {
    pub resolution: Resolution,
    pub target: Option<ObjectRef>,
    pub live: Live,
    pub standing: Standing,
    /// The other object that the state holds at its address or an `import` brings there, which
    /// apply would replace.
    pub former: Option<(Live, ObjectRef)>,
    /// Where its address holds another object, how its own stands with the state.
    pub arrival: Option<Standing>,
    /// An `import` block names its address, and the state is not known to hold anything there.
    pub is_imported: bool,
    pub has_unknown_import: bool,
    /// What its `import` block names, if the cluster does not have that.
    pub absent_import: Option<ObjectRef>,
    pub provider: Option<Same<Provider>>,
}

pub(crate) fn examine(
    desired: &Arc<Desired>,
    prepared: Arc<Prepared>,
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
            .map(|gvk| references::of(gvk, &prepared.object))
            .unwrap_or_default(),
        prepared,
        kind: resolution.kind.as_ref().map(|kind| kind.0.clone()),
        target: situation.target.clone(),
        live: situation.live.clone(),
        recorded: match &situation.standing {
            Standing::Held(held) => Some(held.0.recorded.clone()),
            _ => None,
        },
        forecast: None,
        change: Change::Unknown,
        former: situation.former.as_ref().map(|(live, _)| live.clone()),
        uncompared: Vec::new(),
        edited_setting: None,
        partial_skip: None,
        standing: situation.standing.clone(),
        renamed_from: match situation.arrival.as_ref().unwrap_or(&situation.standing) {
            Standing::Renamed { from, .. } if desired.family != Family::Partial => {
                Some(from.clone())
            }
            _ => None,
        },
        findings: Vec::new(),
        skip: match &resolution.trouble {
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
    let recorded = object.recorded.as_deref();
    object.uncompared = kubetf_provider::uncompared(desired, object.kind.as_deref(), recorded);
    object.edited_setting =
        recorded.and_then(|recorded| kubetf_provider::edited_setting(desired, recorded));
    object.forecast = forecast(&object, situation);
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
    for object in objects.iter().filter(|object| object.instance().certain) {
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
            .for_each(|wants| ide::add_wants(object, wants));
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

fn forecast(object: &Object, situation: &Situation) -> Option<Forecast> {
    let (live, desired) = (object.present()?, &object.desired);
    let takes_over = kubetf_provider::adopts(&object.address().resource_type);
    let adopts = match &situation.standing {
        Standing::Held(held) if replacement::is_replaced(object, &held.0) => return None,
        Standing::Held(_) => false,
        Standing::Imported if situation.former.is_none() => true,
        Standing::New if takes_over => true,
        // Either the state holds the object already, or this apply imports it.
        Standing::Unknown if situation.is_imported && situation.former.is_none() => false,
        // With no state, only its manager's name shows that the object is this resource's.
        Standing::Unknown if takes_over || change::seems_applied(object, &live.body) => false,
        _ => return None,
    };
    let update = Update {
        kind: object.kind.as_deref(),
        live,
        recorded: object.recorded.as_deref(),
        adopts,
        provider: situation.provider.as_ref().map(|provider| provider.0.as_ref()),
    };
    object.kind.is_some().then(|| kubetf_provider::forecast(desired, &object.prepared, &update))
}

fn dry_run(object: &Object) -> Option<Arc<DryRun>> {
    let request = match (&object.live, &object.forecast) {
        (Live::Absent, _) if object.is_whole() => Request {
            verb: if object.desired.family == Family::Manifest {
                Verb::Apply
            } else {
                Verb::Create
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
    let (target, Request { verb, field_manager, body, .. }) = (object.target.clone()?, request);
    let mut hasher = DefaultHasher::new();
    (&target, verb, &field_manager, body.to_string()).hash(&mut hasher);
    for (key, value) in object.present().map_or(&[][..], |live| live.body.entries()) {
        let lasting =
            |(name, _): &&(SmolStr, Node)| name != "resourceVersion" && name != "managedFields";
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
    Some(Arc::new(DryRun { id: hasher.finish(), target, verb, field_manager, body }))
}
