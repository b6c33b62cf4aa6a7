//! Joins each Helm release with its state, its installed release, its chart and its render, and
//! keeps a batch with the objects that this gives.

use kubetf_hcl::cancellation;
use std::collections::BTreeMap;
use std::sync::Arc;

use kubetf_chart::requests::Capabilities;
use kubetf_hcl::{Address, ByAddress, ProviderAddress, parallel};
use kubetf_kubernetes::snapshot::ConnectionStatus;
use kubetf_kubernetes::{ApiResource, Catalog};
use kubetf_provider::helm::{Release, ReleaseInputs, ReleaseState};
use kubetf_provider::{DesiredObject, object_in_state};
use smol_str::format_smolstr;

use super::batch::Batch;
use crate::context::{Reads, RootContext};
use crate::input::{AnalysisInput, Charts};
use crate::root_facts::RootFacts;

/// Decoding and tracing this many releases is worth a few threads.
const MIN_RELEASES_FOR_THREADS: usize = 4;

#[derive(Clone, Debug, Default)]
pub(super) struct Releases {
    /// One batch for each release, in the order of the releases' blocks.
    pub batches: Vec<Arc<Batch>>,
    /// What was read to find the releases, with the requests that this needs.
    pub reads: Vec<Arc<Reads>>,
    capabilities: BTreeMap<ProviderAddress, KnownCapabilities>,
}

/// The capabilities that were worked out from a catalog, or with `None` from the built-in one.
type KnownCapabilities = (Option<ByAddress<Catalog>>, ByAddress<Capabilities>);

impl Releases {
    /// `expects_much_work` says that most releases are likely to have changed.
    pub fn update(
        &mut self,
        desired: Vec<&Arc<DesiredObject>>,
        input: &AnalysisInput,
        facts: &RootFacts,
        expects_much_work: bool,
    ) {
        let mut previous: BTreeMap<Address, Arc<Batch>> = std::mem::take(&mut self.batches)
            .into_iter()
            .filter_map(|batch| Some((batch.release.as_ref()?.instance().address.clone(), batch)))
            .collect();
        let mut work = Vec::new();
        for desired in desired {
            let capabilities = self.capabilities(&desired.instance.provider, input, facts);
            work.push((desired, capabilities, previous.remove(&desired.instance.address)));
        }

        let is_worth_threads = expects_much_work && work.len() >= MIN_RELEASES_FOR_THREADS;
        let results = parallel::map(
            parallel::threads(is_worth_threads),
            work,
            |(desired, capabilities, old)| {
                // After a panic the release has no `Release`, and is reported as not checked.
                cancellation::catch_panic(|| {
                    let cx = RootContext::new(facts);
                    let inputs = gather(&cx, desired, &input.charts, capabilities);
                    (Batch::of_release(inputs, old), Arc::new(cx.finish()))
                })
            },
        );
        (self.batches, self.reads) = results.into_iter().flatten().unzip();
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<Release>> {
        self.batches.iter().filter_map(|batch| batch.release.as_ref())
    }

    /// Gives `None` while a bound cluster has yet to say what it serves.
    fn capabilities(
        &mut self,
        provider: &ProviderAddress,
        input: &AnalysisInput,
        facts: &RootFacts,
    ) -> Option<ByAddress<Capabilities>> {
        let snapshot = RootContext::new(facts).clusters().snapshot(provider);
        if snapshot.is_some_and(|snapshot| snapshot.connection == ConnectionStatus::Connecting) {
            return None;
        }
        let catalog = snapshot.and_then(|snapshot| snapshot.catalog.clone()).map(ByAddress);
        let known = self.capabilities.get(provider);
        if let Some((_, capabilities)) = known.filter(|(from, _)| *from == catalog) {
            return Some(capabilities.clone());
        }

        let new = capabilities_of(
            catalog.as_deref(),
            &input.saved_api_resources,
            input.options.kubernetes_minor,
        );
        // A catalog is also replaced whenever a schema arrives.
        let capabilities = match known {
            Some((_, old)) if **old == new => old.clone(),
            _ => ByAddress(Arc::new(new)),
        };
        self.capabilities.insert(provider.clone(), (catalog, capabilities.clone()));
        Some(capabilities)
    }
}

fn gather(
    cx: &RootContext<'_>,
    desired: &Arc<DesiredObject>,
    charts: &Charts,
    capabilities: Option<ByAddress<Capabilities>>,
) -> ReleaseInputs {
    let instance = &desired.instance;
    let address = &instance.address;
    let state = match cx.state() {
        Ok(state) if instance.existence_known => match state.at(address) {
            [only] => ReleaseState::InState(ByAddress(only.state.clone())),
            _ => ReleaseState::NotInState { is_imported: cx.may_be_imported(address) },
        },
        _ => ReleaseState::Unknown,
    };

    let name = Release::name_of(desired, state.instance()).filter(|_| instance.existence_known);
    let applied = state.instance().and_then(|state| object_in_state(address, state));
    let former = applied
        .map(|(applied, _)| applied)
        .filter(|applied| name.as_ref().is_some_and(|name| name != applied));
    let installed = |release| cx.installed(&instance.provider, &release);
    ReleaseInputs {
        desired: ByAddress(desired.clone()),
        installed: name.map_or(kubetf_provider::helm::Installed::UNSEEN, installed),
        former: former.map(installed),
        state,
        chart: charts.lookups.get(address).cloned(),
        capabilities,
        render: match &charts.why_no_renders {
            Some(why) => Err(why.clone()),
            None => Ok(charts.renders.get(address).cloned().map(ByAddress)),
        },
    }
}

fn capabilities_of(
    cluster: Option<&Catalog>,
    saved: &[Arc<ApiResource>],
    chosen_minor: Option<u32>,
) -> Capabilities {
    let catalog = cluster.unwrap_or_else(|| Catalog::builtin());
    let saved = if cluster.is_some() { &[] } else { saved };
    let kinds = catalog.discovered_resources().map(|resource| &resource.gvk);
    let mut api_versions: Vec<String> = catalog.api_versions().map(String::from).collect();
    for gvk in kinds.chain(saved.iter().map(|resource| &resource.gvk)) {
        api_versions
            .extend([gvk.api_version().into(), format!("{}/{}", gvk.api_version(), gvk.kind)]);
    }
    api_versions.sort();
    api_versions.dedup();

    // A chosen release stands for its newest patch, which meets every lower bound.
    let chosen = chosen_minor.map(|minor| format_smolstr!("v1.{minor}.99"));
    Capabilities {
        kube_version: chosen.or(catalog.version.clone()).unwrap_or_default(),
        api_versions,
    }
}
