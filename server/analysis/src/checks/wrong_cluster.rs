//! `wrong-cluster`: the bound cluster holds none of the state's objects, so every other live
//! finding would mislead.

use kubetf_hcl::ProviderAddress;
use kubetf_kubernetes::{Json, Live};

use super::cluster::home_of;
use super::{Share, Tally};
use crate::clusters::{ClusterId, kube_system};
use crate::finding::{Code, Finding};
use crate::input::ClusterBinding;
use crate::root::Root;

/// With fewer, deleting them all by hand is as likely.
const EVIDENCE: usize = 3;

/// It depends only on the state and the clusters, so edits do not count it again.
#[derive(Debug, Default)]
pub(crate) struct Strangers {
    /// For each wrong cluster, a provider that is bound to it and the number of objects that it
    /// lacks.
    wrong: Vec<(ProviderAddress, usize)>,
    /// What counting, and telling the clusters apart, wants to see.
    pub share: Share,
}

impl Strangers {
    pub fn count(root: &Root<'_>) -> Strangers {
        let (world, mut wrong, mut counted, mut tally) =
            (root.world, Vec::new(), Vec::new(), Tally::default());
        for provider in world.bindings.keys() {
            let Some(connection) = world.connection(provider) else { continue };
            if world.shares_server(connection) {
                tally.observe(root, provider, &kube_system());
            }
            let cluster = world.cluster_id(provider);
            if !counted.contains(&cluster) {
                counted.push(cluster);
                let count = strangers(root, cluster, &mut tally).filter(|count| *count >= EVIDENCE);
                wrong.extend(count.map(|count| (provider.clone(), count)));
            }
        }
        Strangers { wrong, share: Share::of(tally, &[], root) }
    }

    /// One that is bound to each wrong cluster.
    pub fn providers(&self) -> impl Iterator<Item = &ProviderAddress> {
        self.wrong.iter().map(|(provider, _)| provider)
    }

    pub(super) fn check(&self, root: &Root<'_>, tally: &mut Tally) {
        for (provider, count) in &self.wrong {
            let Some(ClusterBinding::Bound { name, alternatives, .. }) =
                root.world.bindings.get(provider)
            else {
                continue;
            };
            let message = format!(
                "{name} holds none of the {count} objects in the state: it is probably not the cluster that this was \
                 applied to, so nothing is checked against it"
            );
            tally.findings.push(
                Finding::new(Code::WrongCluster, home_of(root, provider), message)
                    .with_fixes(alternatives.clone()),
            );
            tally.skip(format!(
                "not checked against {name}, which holds none of the state's objects"
            ));
        }
    }
}

/// How many of the state's objects belong in the cluster; `None` unless every one is known not to
/// be there.
fn strangers(root: &Root<'_>, cluster: ClusterId<'_>, tally: &mut Tally) -> Option<usize> {
    let is_here = |provider: &&ProviderAddress| root.world.cluster_id(provider) == cluster;
    let whole = root
        .ledger
        .as_ref()?
        .entries
        .iter()
        .filter(|held| !kubetf_provider::typed::is_partial(&held.address.resource_type));
    let (mut count, mut is_settled) = (0, true);
    for (held, provider) in whole.filter_map(|held| Some((held, root.maker(held).filter(is_here)?)))
    {
        let Some(object) = held.in_cluster(root.site(provider).catalog()?) else { continue };
        let is_another = |live: &Json| {
            held.uid.as_deref().is_some_and(|uid| {
                live.at_dotted("metadata.uid").and_then(Json::as_str) != Some(uid)
            })
        };
        match tally.observe(root, provider, &object) {
            Live::Present(live) if !is_another(&live.body) => return None,
            Live::Unobserved(_) => is_settled = false,
            _ => count += 1,
        }
    }
    is_settled.then_some(count)
}
