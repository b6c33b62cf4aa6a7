//! Brings a unit up to date with the disk, its state and its clusters, and describes it for a job.

use std::time::Duration;

use anyhow::{Context, Result};
use kubetf_jobs::JobContext;
use kubetf_repository::UnitId;
use tokio::time::timeout;

use crate::handle::{ServerHandle, on_thread};
use crate::session::Session;

/// The state may hold the provider's host, so it is waited for. A backend that stays silent is left
/// for Terraform to report.
const STATE_TIMEOUT: Duration = Duration::from_secs(30);

/// After this a plan goes ahead, and says that kubetf's findings may be incomplete.
const CLUSTER_TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Clone, Copy)]
pub(super) enum WaitFor {
    State,
    /// This waits for the state, the clusters, Helm, and the findings that depend on them.
    Clusters,
}

pub(super) async fn current(
    server: &ServerHandle,
    unit: UnitId,
    wait_for: WaitFor,
) -> Result<JobContext> {
    let (id, loading) = server
        .in_session(move |session| {
            session.repository.connections.reread_kubeconfigs();
            session.schedule_update();
            session.read_disk_now();

            let id = session.load_unit(&unit)?;
            let loading = session.units.get_mut(&id).and_then(|unit| unit.state.when_loaded());
            Ok((id, loading))
        })
        .await?;

    if let Some(loading) = loading {
        _ = timeout(STATE_TIMEOUT, loading).await;
    }
    _ = timeout(STATE_TIMEOUT, wait_for_dependencies(server, id.clone())).await;
    let is_settled = match wait_for {
        WaitFor::State => true,
        WaitFor::Clusters => {
            matches!(timeout(CLUSTER_TIMEOUT, server.settle(&id)).await, Ok(Ok(())))
        }
    };

    server
        .in_session(move |session| {
            let unit = session.units.get(&id);
            unit.and_then(|unit| JobContext::new(unit, &session.repository, is_settled))
                .with_context(|| format!("{} is no longer open", id.folder.display()))
        })
        .await
}

/// The outputs of other Terragrunt units may hold the provider's host too.
async fn wait_for_dependencies(server: &ServerHandle, unit: UnitId) -> Result<()> {
    let wait = server
        .in_session(move |session| {
            session.update_now();
            Ok(session.loaded_unit(&unit)?.wait_for_dependencies())
        })
        .await?;
    on_thread(wait).await?;
    server.worker.send(Session::update_now);
    Ok(())
}
