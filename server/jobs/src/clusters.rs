//! The clusters that a plan is made for, and whether Terraform would still reach them.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use kubetf_hcl::Evaluation;
use kubetf_repository::binding::{AmbientKubeconfigs, ClusterIdentity, Destination, identify};

use crate::context::JobContext;
use crate::context_guard::ContextGuard;

pub(crate) struct PlanClusters {
    pub destinations: Vec<Destination>,
    /// There is one for each destination. It is `None` if the credentials are not known.
    identities: Vec<Option<ClusterIdentity>>,
    pub ambient: AmbientKubeconfigs,
    pub context_guard: ContextGuard,
    /// There is one for each provider that may go to another cluster than the one kubetf checks.
    pub warnings: Vec<String>,
}

/// How closely to look for a change.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum CheckDepth {
    Files,
    /// This also asks each cluster for its identity.
    Network,
}

/// Where a provider's own credentials lead, and where kubetf's do.
struct IdentityPair {
    own: ClusterIdentity,
    checked: ClusterIdentity,
}

impl PlanClusters {
    /// Fails if Terraform would go to another cluster than the one that kubetf checks against.
    pub fn of(cx: &JobContext, evaluation: &Evaluation) -> Result<PlanClusters> {
        let destinations = cx.destinations.find(evaluation, cx.state());
        ensure_same_servers(&destinations)?;
        let has_hooks = cx.spec.terragrunt_unit().is_some_and(|unit| unit.has_hooks);
        let ambient =
            AmbientKubeconfigs::of(evaluation, cx.working_folder(), &destinations, has_hooks);
        let context_guard = ContextGuard::of(evaluation, &destinations, &ambient);

        let mut identities = Vec::new();
        let mut warnings = Vec::new();
        for (destination, pair) in destinations.iter().zip(identify_all(cx, &destinations)) {
            warnings.extend(compare_with_checked(destination, pair.as_ref())?);
            identities.push(pair.map(|pair| pair.own));
        }
        Ok(PlanClusters { destinations, identities, ambient, context_guard, warnings })
    }

    /// Describes a change that puts a plan for these clusters out of date. After an error the plan
    /// cannot be applied now, but it is kept, since the cause may go away.
    pub fn first_change(
        &self,
        cx: &JobContext,
        evaluation: &Evaluation,
        depth: CheckDepth,
    ) -> Result<Option<String>> {
        let found = cx.destinations.find(evaluation, cx.state());
        let mut current = Vec::new();
        for before in &self.destinations {
            let provider = &before.provider;
            let Some(now) = found.iter().find(|now| now.provider == *provider) else {
                return Ok(Some(format!("the resources of provider {provider} have changed")));
            };
            if now.describe() != before.describe() {
                return Ok(Some(format!(
                    "it was made for {}, and provider {provider} would now go to {}",
                    before.describe(),
                    now.describe()
                )));
            }
            current.push(now.clone());
        }

        if let Some(change) = self.ambient.first_change() {
            return Ok(Some(change));
        }
        ensure_same_servers(&current)?;
        match depth {
            CheckDepth::Files => Ok(None),
            CheckDepth::Network => self.first_identity_change(cx, &current),
        }
    }

    /// Returns a text such as `prod and staging`. It is empty if no provider reaches a cluster.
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

    /// `current` has what each of the plan's destinations is now, in the same order.
    fn first_identity_change(
        &self,
        cx: &JobContext,
        current: &[Destination],
    ) -> Result<Option<String>> {
        let pairs = identify_all(cx, current);
        for ((destination, before), pair) in current.iter().zip(&self.identities).zip(&pairs) {
            let now = pair.as_ref().map(|pair| &pair.own);
            if let Some(change) = identity_change(destination, before.as_ref(), now)? {
                return Ok(Some(change));
            }
            compare_with_checked(destination, pair.as_ref())?;
        }
        Ok(None)
    }
}

/// Returns a pair for each destination whose credentials are known.
fn identify_all(cx: &JobContext, destinations: &[Destination]) -> Vec<Option<IdentityPair>> {
    let mut configs = Vec::new();
    for destination in destinations {
        if let Some(own) = &destination.rest_config {
            let checked = destination.checked.as_ref().map_or(own, |(_, checked)| checked);
            configs.extend([own, checked]);
        }
    }

    let runtime = if cx.destinations.is_offline() { None } else { Some(&cx.runtime) };
    let mut identities = identify(&configs, runtime).into_iter();
    destinations
        .iter()
        .map(|destination| {
            destination.rest_config.as_ref()?;
            Some(IdentityPair { own: identities.next()?, checked: identities.next()? })
        })
        .collect()
}

fn ensure_same_servers(destinations: &[Destination]) -> Result<()> {
    for Destination { provider, server, checked, .. } in destinations {
        if let (Some((checked, _)), Ok(server)) = (checked, server) {
            ensure!(
                checked.server == *server,
                "kubetf checks against {} ({}), but Terraform's provider {provider} would go to \
                 {server}. A chosen context steers only kubetf: point both at one cluster",
                checked.name,
                checked.server
            );
        }
    }
    Ok(())
}

/// Fails if there are two clusters behind one server. Returns a warning if that cannot be told.
fn compare_with_checked(
    destination: &Destination,
    pair: Option<&IdentityPair>,
) -> Result<Option<String>> {
    let (Some((checked, _)), Some(pair)) = (&destination.checked, pair) else { return Ok(None) };
    let name = &checked.name;
    let provider = &destination.provider;
    let server = destination.describe();

    match (&pair.own.uid, &pair.checked.uid) {
        (Some(own), Some(other)) if own != other => bail!(
            "kubetf checks against {name}, but Terraform's provider {provider} would go to \
             {server}, which is another cluster behind the same server. A chosen context steers \
             only kubetf: point both at one cluster"
        ),
        (Some(_), Some(_)) => Ok(None),
        _ if pair.own.fingerprint == pair.checked.fingerprint => Ok(None),
        _ => Ok(Some(format!(
            "kubetf checks against {name}, and cannot tell whether provider {provider} reaches the \
             same cluster at {server}: one of the two cannot read the namespace kube-system"
        ))),
    }
}

/// New credentials for the same cluster, as after signing in again, are no change.
fn identity_change(
    destination: &Destination,
    before: Option<&ClusterIdentity>,
    now: Option<&ClusterIdentity>,
) -> Result<Option<String>> {
    let provider = &destination.provider;
    let server = destination.describe();
    let uid_before = before.and_then(|identity| identity.uid.as_ref());
    let uid_now = now.and_then(|identity| identity.uid.as_ref());

    if uid_before.is_some() && uid_now.is_some() {
        if uid_before == uid_now {
            return Ok(None);
        }
        return Ok(Some(format!(
            "provider {provider} would now reach another cluster at {server}"
        )));
    }
    if before.map(|identity| identity.fingerprint) != now.map(|identity| identity.fingerprint) {
        return Ok(Some(format!(
            "provider {provider} has other credentials for {server}, and kubetf cannot tell \
             whether they reach the same cluster"
        )));
    }
    ensure!(
        uid_before.is_none(),
        "{server} no longer tells provider {provider} which cluster it is: sign in or reconnect, \
         and try again"
    );
    Ok(None)
}
