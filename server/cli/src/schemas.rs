//! `kubetf schemas`: saves the kinds that a cluster has beyond the built-in ones.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Result, anyhow, bail};
use kubetf_analysis::{ClusterBinding, Connection};
use kubetf_kubernetes::{Catalog, ClusterRequests, Snapshot};

use super::arguments::Schemas;
use super::roots::Roots;
use super::{ExitStatus, output};
use kubetf_repository::root::LiveUnit;
use kubetf_repository::settings::Settings;
use kubetf_repository::status::{counted, why_no_cluster};
use kubetf_repository::store;

pub fn run(arguments: &Schemas, settings: Settings) -> Result<ExitStatus> {
    let roots = Roots::find_some(&arguments.path, Settings { dry_run: false, ..settings })?;
    let visited = roots.visit(|root, _| catalogs(root, &roots));
    if visited.finish(ExitStatus::Clean) == ExitStatus::Failed {
        return Ok(ExitStatus::Failed);
    }
    let (reached, failed): (Vec<_>, Vec<_>) =
        visited.results.into_iter().flatten().partition(Result::is_ok);
    let by_server: BTreeMap<_, _> =
        reached.into_iter().flatten().map(|(to, catalog)| (to.server, catalog)).collect();
    let (server, catalog) =
        match (by_server.first_key_value(), failed.into_iter().find_map(Result::err)) {
            (None, why) => {
                bail!(why.unwrap_or("no Kubernetes resource here names a cluster".into()))
            }
            (Some(only), _) if by_server.len() == 1 => only,
            _ => bail!(
                "{} are in use here: name one root module, or give --context",
                counted(by_server.len(), "cluster")
            ),
        };
    let (saved, missed): (Vec<_>, Vec<_>) =
        custom_kinds(catalog).partition(|gvk| catalog.api_resource(gvk).is_some());
    for gvk in missed {
        output::remark(&format!(
            "left out {} of {}: the cluster gave no schema for it",
            gvk.kind,
            gvk.api_version()
        ));
    }
    let custom =
        catalog.filtered(|api_version| saved.iter().any(|gvk| gvk.api_version() == api_version));
    store::replace(&arguments.output, &custom.save().map_err(|error| anyhow!("{error}"))?)?;
    let (kinds, file) = (counted(saved.len(), "kind"), arguments.output.display());
    output::remark(&format!(
        "Saved {kinds} from {server} in {file}. Name that file under `schemas` in kubetf.toml."
    ));
    Ok(ExitStatus::Clean)
}

/// The whole catalog of each cluster that the root is bound to.
fn catalogs(root: &LiveUnit, roots: &Roots) -> Vec<Result<(Connection, Arc<Catalog>), String>> {
    let (connections, workspace) = (&roots.workspace.connections, &roots.workspace);
    let Some(request) = root.binding_request(workspace) else { return Vec::new() };
    let bound = |binding: ClusterBinding| match (why_no_cluster(&binding), binding) {
        (None, ClusterBinding::Bound { connection, snapshot, .. }) => {
            Ok((connection, catalog_of(&snapshot)))
        }
        (why, _) => Err(why.unwrap_or_default()),
    };
    let wants =
        connections.bind(&request).into_values().flat_map(bound).map(|(connection, catalog)| {
            (
                connection,
                vec![
                    ClusterRequests {
                        kinds: custom_kinds(&catalog).cloned().collect(),
                        ..ClusterRequests::default()
                    }
                    .into(),
                ],
            )
        });
    connections.want(root.path(), &wants.collect());
    roots.wait(connections.settled(root.path()));
    connections.bind(&request).into_values().map(bound).collect()
}

fn catalog_of(snapshot: &Snapshot) -> Arc<Catalog> {
    snapshot.catalog.clone().unwrap_or_default()
}

fn custom_kinds(catalog: &Catalog) -> impl Iterator<Item = &kubetf_kubernetes::Gvk> {
    catalog
        .discovered_resources()
        .map(|resource| &resource.gvk)
        .filter(|gvk| Catalog::builtin().discovered_resource(gvk).is_none())
}
