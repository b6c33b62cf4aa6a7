//! Chooses the cluster for a command that may run where there is no configuration yet.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail};
use kubetf_cluster::RestConfig;

use super::decision::{self, SelectedCluster, Selection};
use super::input::{BindingRequest, SelectionInput};
use super::kubeconfigs::{KubeContext, Kubeconfigs, UserEnvironment};
use super::providers::default_configuration;
use crate::settings::Settings;

/// Takes the cluster of the unit's default `kubernetes` provider. If there is no unit, or its
/// provider names no cluster, this takes the context that kubectl would.
pub fn default_cluster(
    unit: Option<&BindingRequest<'_>>,
    settings: &Settings,
) -> Result<(SelectedCluster, RestConfig)> {
    let environment = UserEnvironment::of_process();
    let mut kubeconfigs = Kubeconfigs::new(&environment, settings.kubeconfig.as_deref());
    if let Some(request) = unit {
        let mut input = SelectionInput::new(request, &environment);
        let provider = default_configuration("hashicorp/kubernetes", None);
        input.set_providers(
            BTreeSet::from([provider]),
            request.evaluation,
            request.state,
            &environment,
        );
        let is_named = input.providers.iter().any(|(_, config)| !config.written.is_empty());
        for decision in decision::decide(&input, &mut kubeconfigs) {
            match decision.selection {
                Selection::Bound(cluster, config) => return Ok((cluster, config)),
                _ if is_named => bail!("this root module is bound to no cluster: {}", decision.why),
                _ => {}
            }
        }
    }

    let name = settings.context.clone().or_else(|| kubeconfigs.current_context());
    let name = name.context("your kubeconfig has no current context: choose one with --context")?;
    let KubeContext { name, server, rest_config } = kubeconfigs.context(&name)?;
    Ok((SelectedCluster { name, server }, rest_config))
}
