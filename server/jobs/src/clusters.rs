//! The clusters that a plan is made for, and whether Terraform would still reach them.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use kubetf_hcl::Evaluation;

use super::JobContext;
use super::guard::ContextGuard;
use kubetf_repository::binding::{AmbientKubeconfigs, ClusterIdentity, Destination, identify};

pub(super) struct PlanClusters {
    pub destinations: Vec<Destination>,
    /// One for each destination. `None` where its credentials are not known.
    identities: Vec<Option<ClusterIdentity>>,
    pub ambient: AmbientKubeconfigs,
    pub guard: ContextGuard,
    /// A sentence for each provider that may go to another cluster than the one that kubetf checks.
    pub doubts: Vec<String>,
}

/// How closely to look for a change.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Depth {
    Files,
    /// Also asks each cluster which it is.
    Network,
}

impl PlanClusters {
    /// Fails if Terraform would go to another cluster than the one that kubetf checks against.
    pub fn of(situation: &JobContext, evaluation: &Evaluation) -> Result<PlanClusters> {
        let destinations = situation.locator.destinations(evaluation, situation.state());
        ensure_same_servers(&destinations)?;
        let ambient = AmbientKubeconfigs::of(evaluation, &destinations);
        let guard = ContextGuard::of(evaluation, &destinations, &ambient);
        let mut identities = Vec::new();
        let mut doubts = Vec::new();
        for (destination, found) in destinations.iter().zip(identify_all(situation, &destinations))
        {
            doubts.extend(compare_with_checked(destination, found.as_ref())?);
            identities.push(found.map(|found| found.own));
        }
        Ok(PlanClusters { destinations, identities, ambient, guard, doubts })
    }

    /// Why a plan for these clusters is void. An error is an obstacle that may pass.
    pub fn first_change(
        &self,
        situation: &JobContext,
        evaluation: &Evaluation,
        depth: Depth,
    ) -> Result<Option<String>> {
        let mut current = situation.locator.destinations(evaluation, situation.state());
        let mut kept = Vec::new();
        for then in &self.destinations {
            let now = current
                .iter()
                .position(|now| now.provider == then.provider)
                .map(|index| current.remove(index));
            match now {
                Some(now) if now.route() == then.route() => kept.push(now),
                Some(now) => {
                    let (from, to, provider) = (then.route(), now.route(), &then.provider);
                    return Ok(Some(format!(
                        "it was made for {from}, and provider {provider} would now go to {to}"
                    )));
                }
                None => {
                    return Ok(Some(format!(
                        "the resources of provider {} have changed",
                        then.provider
                    )));
                }
            }
        }
        if let Some(change) = self.ambient.first_change() {
            return Ok(Some(change));
        }
        ensure_same_servers(&kept)?;
        if depth == Depth::Files {
            return Ok(None);
        }

        let found = identify_all(situation, &kept);
        for ((destination, then), now) in kept.iter().zip(&self.identities).zip(&found) {
            if let Some(change) =
                change_of_cluster(destination, then.as_ref(), now.as_ref().map(|now| &now.own))?
            {
                return Ok(Some(change));
            }
            compare_with_checked(destination, now.as_ref())?;
        }
        Ok(None)
    }

    /// Such as `prod and staging`. Empty if no provider reaches a cluster.
    pub fn names(&self) -> String {
        let mut names = BTreeSet::new();
        for destination in &self.destinations {
            names.insert(match &destination.server {
                Ok(server) => destination.name().unwrap_or(server),
                Err(_) => "a cluster that kubetf cannot tell",
            });
        }
        Vec::from_iter(names).join(" and ")
    }
}

/// What a provider's own credentials lead to, and what kubetf's do.
struct Found {
    own: ClusterIdentity,
    checked: ClusterIdentity,
}

fn identify_all(situation: &JobContext, destinations: &[Destination]) -> Vec<Option<Found>> {
    let mut endpoints = Vec::new();
    for destination in destinations {
        if let Some(own) = &destination.endpoint {
            endpoints
                .extend([own, destination.checked.as_ref().map_or(own, |(_, checked)| checked)]);
        }
    }
    let runtime = if situation.locator.is_offline() { None } else { Some(&situation.runtime) };
    let mut identities = identify(&endpoints, runtime).into_iter();
    let found = destinations.iter().map(|destination| {
        destination.endpoint.as_ref()?;
        Some(Found { own: identities.next()?, checked: identities.next()? })
    });
    found.collect()
}

fn ensure_same_servers(destinations: &[Destination]) -> Result<()> {
    for Destination { provider, server, checked, .. } in destinations {
        if let (Some((checked, _)), Ok(server)) = (checked, server) {
            ensure!(
                checked.server == *server,
                "kubetf checks against {} ({}), but Terraform's provider {provider} would go to {server}. \
                 A chosen context steers only kubetf: point both at one cluster",
                checked.name,
                checked.server
            );
        }
    }
    Ok(())
}

/// Fails for two clusters behind one server. Gives a sentence where it cannot be told whether there
/// are two.
fn compare_with_checked(
    destination: &Destination,
    found: Option<&Found>,
) -> Result<Option<String>> {
    let (Some((checked, _)), Some(found)) = (&destination.checked, found) else { return Ok(None) };
    let (name, provider, route) = (&checked.name, &destination.provider, destination.route());
    match (&found.own.uid, &found.checked.uid) {
        (Some(own), Some(other)) if own != other => bail!(
            "kubetf checks against {name}, but Terraform's provider {provider} would go to {route}, which is another \
             cluster behind the same server. A chosen context steers only kubetf: point both at one cluster"
        ),
        (Some(_), Some(_)) => Ok(None),
        _ if found.own.fingerprint == found.checked.fingerprint => Ok(None),
        _ => Ok(Some(format!(
            "kubetf checks against {name}, and cannot tell whether provider {provider} reaches the same cluster at \
             {route}: one of the two cannot read the namespace kube-system"
        ))),
    }
}

/// New credentials for the same cluster, as after signing in again, are no change.
fn change_of_cluster(
    destination: &Destination,
    then: Option<&ClusterIdentity>,
    now: Option<&ClusterIdentity>,
) -> Result<Option<String>> {
    let (provider, route) = (&destination.provider, destination.route());
    let [uid_then, uid_now] =
        [then, now].map(|identity| identity.and_then(|identity| identity.uid.as_ref()));
    if uid_then.is_some() && uid_now.is_some() {
        if uid_then == uid_now {
            return Ok(None);
        }
        return Ok(Some(format!("provider {provider} would now reach another cluster at {route}")));
    }
    if then.map(|then| then.fingerprint) != now.map(|now| now.fingerprint) {
        return Ok(Some(format!(
            "provider {provider} has other credentials for {route}, and kubetf cannot tell whether they reach the \
             same cluster"
        )));
    }
    ensure!(
        uid_then.is_none(),
        "{route} no longer tells provider {provider} which cluster it is: sign in or reconnect, and try again"
    );
    Ok(None)
}
