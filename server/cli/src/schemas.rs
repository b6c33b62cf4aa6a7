//! `kubetf schemas`: saves the kinds that a cluster has beyond the built-in ones.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, anyhow, bail};
use kubetf_analysis::{ClusterBinding, Connection, RequestsByConnection};
use kubetf_kubernetes::{Catalog, ClusterRequests, Gvk};
use kubetf_repository::binding::why_no_cluster;
use kubetf_repository::wording::counted;
use kubetf_repository::{LiveUnit, Repository, Settings, store};

use crate::arguments::SchemasArguments;
use crate::output::{self, ExitStatus};
use crate::run::Run;

pub fn run(arguments: &SchemasArguments, settings: Settings) -> Result<ExitStatus> {
    let run = Run::for_inspection(&arguments.path, settings)?;
    let visited = run.visit_units(|unit, _| bind_with_custom_schemas(unit, &run.repository));
    if visited.finish(ExitStatus::Success) == ExitStatus::Failed {
        return Ok(ExitStatus::Failed);
    }

    let bindings: Vec<_> = visited.results.into_iter().flatten().collect();
    let catalogs: BTreeMap<_, _> = bindings
        .iter()
        .filter_map(connected_catalog)
        .map(|(connection, catalog)| (&connection.server, catalog))
        .collect();
    let Some((server, catalog)) = catalogs.first_key_value() else {
        let why = bindings.iter().find_map(why_no_cluster);
        bail!(why.unwrap_or("no Kubernetes resource here names a cluster".into()));
    };
    if catalogs.len() > 1 {
        let clusters = counted(catalogs.len(), "cluster");
        bail!("{clusters} are in use here: name one root module, or give --context");
    }

    let kinds = counted(save_custom_kinds(catalog, &arguments.output)?, "kind");
    output::note(&format!(
        "Saved {kinds} from {server} in {}. Name that file under `schemas` in kubetf.toml.",
        arguments.output.display()
    ));
    Ok(ExitStatus::Success)
}

/// Asks the unit's clusters for the schema of every custom kind, and returns its bindings once they
/// have answered.
fn bind_with_custom_schemas(unit: &LiveUnit, repository: &Repository) -> Vec<ClusterBinding> {
    let Some(request) = unit.binding_request(repository) else { return Vec::new() };
    let connections = &repository.connections;

    let mut requests = RequestsByConnection::new();
    let bindings = connections.bind(unit.id(), &request);
    for (connection, catalog) in bindings.values().filter_map(connected_catalog) {
        let kinds = custom_kinds(&catalog).cloned().collect();
        let of_cluster = ClusterRequests { kinds, ..ClusterRequests::default() };
        requests.insert(connection.clone(), vec![of_cluster.into()]);
    }
    connections.set_requests(unit.id(), &requests);

    connections.runtime().block_on(connections.wait_until_synced(unit.id()));
    connections.bind(unit.id(), &request).into_values().collect()
}

fn connected_catalog(binding: &ClusterBinding) -> Option<(&Connection, Arc<Catalog>)> {
    match binding {
        ClusterBinding::Bound { connection, snapshot, .. } if why_no_cluster(binding).is_none() => {
            Some((connection, snapshot.catalog.clone().unwrap_or_default()))
        }
        _ => None,
    }
}

/// Returns the number of kinds that it saved.
fn save_custom_kinds(catalog: &Catalog, file: &Path) -> Result<usize> {
    let (with_schema, without_schema): (Vec<_>, Vec<_>) =
        custom_kinds(catalog).partition(|gvk| catalog.api_resource(gvk).is_some());
    for gvk in without_schema {
        output::note(&format!(
            "left out {} of {}: the cluster gave no schema for it",
            gvk.kind,
            gvk.api_version()
        ));
    }

    let custom = catalog
        .filtered(|api_version| with_schema.iter().any(|gvk| gvk.api_version() == api_version));
    store::replace(file, &custom.save().map_err(|error| anyhow!("{error}"))?)?;
    Ok(with_schema.len())
}

fn custom_kinds(catalog: &Catalog) -> impl Iterator<Item = &Gvk> {
    catalog
        .discovered_resources()
        .map(|resource| &resource.gvk)
        .filter(|gvk| Catalog::builtin().discovered_resource(gvk).is_none())
}
