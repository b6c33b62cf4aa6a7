//! `cluster`, and the skips for all that could not be seen: the cluster, the state, a module.

use std::sync::Arc;

use kubetf_hcl::{ProviderAddress, Span};
use kubetf_kubernetes::snapshot::{ConnectionStatus, Unobserved};
use kubetf_kubernetes::{FieldPath, KindLookup, Live, Snapshot};
use smol_str::SmolStr;

use super::{Share, Tally};
use crate::finding::{Code, Finding};
use crate::input::ClusterBinding;
use crate::object::Object;
use crate::report::start_of_root;
use crate::root::Root;

/// Why some of a provider's objects cannot be seen in its cluster.
#[derive(Debug)]
pub(crate) struct BlindSpot {
    provider: ProviderAddress,
    is_refusal: bool,
    why: SmolStr,
}

pub(super) fn check(root: &Root<'_>, has_objects: bool, shares: &[&Share], tally: &mut Tally) {
    let mut gaps: Vec<String> = Vec::new();
    for (provider, binding) in &root.world.bindings {
        let (reason, remedies) = match binding {
            ClusterBinding::Offline => ("the cluster: kubetf is offline".to_owned(), None),
            ClusterBinding::Unbound { reason, fixes: remedies } => {
                (format!("a cluster: {reason}"), Some(remedies.as_slice()))
            }
            ClusterBinding::Bound { name, snapshot, alternatives, .. } => {
                let blind_spots = shares
                    .iter()
                    .flat_map(|share| &share.blind_spots)
                    .filter(|it| it.provider == *provider);
                match (&snapshot.connection, blind_spots.min_by_key(|it| !it.is_refusal)) {
                    (ConnectionStatus::Failed(why), _) => {
                        (format!("{name}: {why}"), Some(alternatives.as_slice()))
                    }
                    (_, Some(BlindSpot { why, .. })) => {
                        (format!("all of {name}: {why}"), Some(&[][..]))
                    }
                    _ => continue,
                }
            }
        };
        let message = format!("not checked against {reason}");
        if !gaps.contains(&message) {
            let finding = remedies.map(|remedies| {
                Finding::new(Code::Cluster, home_of(root, provider), &message)
                    .with_fixes(remedies.to_vec())
            });
            tally.findings.extend(finding);
            gaps.push(message);
        }
    }
    if let Some(why) = root.world.state.as_ref().err().filter(|_| has_objects) {
        gaps.push(format!("not checked against the state: {why}"));
    }
    if !gaps.is_empty() {
        tally.skip(gaps.join("; "));
    }
    for call in &root.world.evaluation.calls {
        if let Err(why) = &call.folder {
            tally.skip(format!("the module `{}` is not checked: {why}", call.name));
        }
    }
}

pub(super) fn blind_spots(root: &Root<'_>, objects: &[Arc<Object>]) -> Vec<BlindSpot> {
    let blind_spot = |(provider, binding): (&ProviderAddress, &ClusterBinding)| {
        let ClusterBinding::Bound { snapshot, .. } = binding else { return None };
        let refusal = refusal(objects, provider);
        let (is_refusal, why) =
            (refusal.is_some(), refusal.or_else(|| dead_api(objects, provider, snapshot))?);
        Some(BlindSpot { provider: provider.clone(), is_refusal, why })
    };
    root.world.bindings.iter().filter_map(blind_spot).collect()
}

fn refusal(objects: &[Arc<Object>], provider: &ProviderAddress) -> Option<SmolStr> {
    objects.iter().find_map(|object| match &object.live {
        Live::Unobserved(Unobserved::Refused(why)) if object.instance().provider == *provider => {
            // The server's message names the object.
            let is_hidden = ["metadata.name", "metadata.namespace"]
                .map(|path| object.desired.is_sensitive(&FieldPath::from_dotted(path)));
            Some(if is_hidden.contains(&true) {
                format!("`{}` cannot be read", object.address()).into()
            } else {
                why.clone()
            })
        }
        _ => None,
    })
}

/// The objects of a group that does not answer are never asked for, since it is not known where
/// they live.
fn dead_api(
    objects: &[Arc<Object>],
    provider: &ProviderAddress,
    snapshot: &Snapshot,
) -> Option<SmolStr> {
    let catalog = snapshot.catalog.as_ref()?;
    let skipped = objects
        .iter()
        .filter(|object| object.schema_skip.is_some() && object.instance().provider == *provider);
    let mut unlisted = skipped
        .filter_map(|object| object.gvk())
        .filter(|gvk| catalog.discovered_resource(gvk).is_none());
    unlisted.find_map(|gvk| {
        if let KindLookup::Unavailable(why) = catalog.lookup(gvk) { Some(why) } else { None }
    })
}

/// The `provider` block, else the first resource that uses it.
pub(super) fn home_of(root: &Root<'_>, provider: &ProviderAddress) -> Span {
    let evaluation = &root.world.evaluation;
    let first_resource = || {
        let batches = evaluation.instances.batches().iter();
        // A batch of the root module is in the order of its file, but several called modules may
        // share one.
        let users = batches.flat_map(|batch| {
            let users = batch.iter().filter(|instance| instance.provider == *provider);
            users.take(if batch[0].address.module.is_root() { 1 } else { usize::MAX })
        });
        let headers = users.map(|instance| {
            (instance.address.module.0.len(), instance.remote_call.unwrap_or(instance.block.header))
        });
        let located = headers.filter_map(|(depth, header)| {
            Some((depth, evaluation.sources.locate(header)?, header))
        });
        let first = located.min_by(|a, b| {
            (a.0, &a.1.file.path, a.1.range.start).cmp(&(b.0, &b.1.file.path, b.1.range.start))
        });
        first.map(|(_, _, header)| header)
    };
    root.provider(provider)
        .map(|block| block.header)
        .or_else(first_resource)
        .unwrap_or_else(|| start_of_root(evaluation))
}
