//! What the user had selected for a unit when a job started.
//!
//! A plan and Terraform's diagnostics describe only that selection, so they are not shown beside
//! another one.

use std::collections::BTreeMap;

use kubetf_analysis::{Analysis, ClusterBinding};
use kubetf_hcl::ProviderAddress;
use kubetf_hcl::host::VariableArgument;
use kubetf_repository::{LiveUnit, UnitSpec};

pub(crate) struct Selection {
    environment: Option<String>,
    workspace: String,
    variables: Vec<VariableArgument>,
    servers: BTreeMap<ProviderAddress, String>,
}

impl Selection {
    pub fn of(spec: &UnitSpec, analysis: &Analysis) -> Selection {
        Selection {
            environment: spec.environment.clone(),
            workspace: spec.workspace.clone(),
            variables: spec.own_arguments.clone(),
            servers: servers(analysis).map(|(key, server)| (key.clone(), server.into())).collect(),
        }
    }

    /// A cluster that is unknown on either side is no switch, since a job may make it known.
    pub fn holds_for(&self, unit: &LiveUnit) -> bool {
        let spec = unit.spec();
        let mut servers_now = unit.analysis().into_iter().flat_map(|analysis| servers(analysis));
        self.environment == spec.environment
            && self.workspace == spec.workspace
            && self.variables == spec.own_arguments
            && servers_now
                .all(|(provider, now)| self.servers.get(provider).is_none_or(|then| then == now))
    }
}

fn servers(analysis: &Analysis) -> impl Iterator<Item = (&ProviderAddress, &str)> {
    analysis.input.bindings.iter().filter_map(|(provider, binding)| match binding {
        ClusterBinding::Bound { connection, .. } => Some((provider, connection.server.as_str())),
        _ => None,
    })
}
