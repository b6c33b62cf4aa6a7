//! `wrong-cluster`: the bound cluster holds none of the state's objects, so every other live finding would mislead.

use kubetf_hcl::ProviderAddress;
use kubetf_kubernetes::{Live, Node};

use super::Tally;
use super::cluster::home_of;
use crate::finding::{Code, Finding};
use crate::root::Root;
use crate::world::Binding;

/// With fewer, deleting them all by hand is as likely.
const EVIDENCE: usize = 3;

/// Gives the servers that are the wrong ones.
pub(crate) fn check<'a>(root: &Root<'a>, tally: &mut Tally) -> Vec<&'a str> {
    let mut wrong = Vec::new();
    for (provider, binding) in &root.world.bindings {
        let Binding::Bound { name, server, alternatives, .. } = binding else { continue };
        let Some(count) =
            strangers(root, server, tally).filter(|count| *count >= EVIDENCE && !wrong.contains(&server.as_str()))
        else {
            continue;
        };
        let message = format!(
            "{name} holds none of the {count} objects in the state: it is probably not the cluster that this was applied to, \
             so nothing is checked against it"
        );
        tally
            .findings
            .push(Finding::new(Code::WrongCluster, home_of(root, provider), message).with(alternatives.clone()));
        tally.skip(format!("not checked against {name}, which holds none of the state's objects"));
        wrong.push(server.as_str());
    }
    wrong
}

/// How many of the state's objects belong on the server; `None` unless every one is known not to be there.
fn strangers(root: &Root<'_>, server: &str, tally: &mut Tally) -> Option<usize> {
    let is_here = |provider: &&ProviderAddress| root.server(provider) == Some(server);
    let whole =
        root.ledger?.entries.iter().filter(|held| !kubetf_provider::typed::is_partial(&held.address.resource_type));
    let (mut count, mut is_settled) = (0, true);
    for (held, provider) in whole.filter_map(|held| Some((held, root.maker(held).filter(is_here)?))) {
        let Some(object) = held.in_cluster(root.site(provider).catalog()?) else { continue };
        let is_another = |live: &Node| {
            held.uid.as_deref().is_some_and(|uid| live.dotted("metadata.uid").and_then(Node::as_str) != Some(uid))
        };
        match tally.observe(root, provider, &object) {
            Live::Present(live) if !is_another(&live.body) => return None,
            Live::Unobserved(_) => is_settled = false,
            _ => count += 1,
        }
    }
    is_settled.then_some(count)
}
