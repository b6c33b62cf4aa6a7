//! Brings a root up to date with the disk, its state and its clusters, and describes it for a job.

use std::path::{Path, PathBuf};
use std::time::Duration;

use futures::FutureExt;
use tower_lsp::lsp_types::Url;

use crate::commands::Outcome;
use crate::server::ServerHandle;
use crate::session::Session;
use kubetf_jobs::JobContext;
use kubetf_repository::binding::{Connections, DestinationFinder};
use kubetf_repository::root::MAX_SETTLE_ROUNDS;

/// The state may hold the provider's host, but a silent backend is for Terraform to report.
const STATE_DEADLINE: Duration = Duration::from_secs(30);
/// After this a plan goes ahead, and says that kubetf's findings may be incomplete.
const CLUSTER_DEADLINE: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Wait {
    ForState,
    /// And for the findings that depend on them.
    ForClusters,
}

pub(super) async fn of(link: &ServerHandle, uri: Option<Url>, wait: Wait) -> Outcome<JobContext> {
    let find = move |session: &mut Session| {
        session.workspace.connections.reread_kubeconfigs();
        session.note_news();
        session.reread_disk();
        let root = session.root_for(uri.as_ref())?;
        Ok((session.roots.get_mut(&root).and_then(|root| root.state.when_loaded()), root))
    };
    let (loading, root) = link.in_session(find).await?;
    if let Some(loading) = loading {
        _ = tokio::time::timeout(STATE_DEADLINE, loading).await;
    }
    let mut is_settled = true;
    if wait == Wait::ForClusters {
        is_settled =
            matches!(tokio::time::timeout(CLUSTER_DEADLINE, settle(link, &root)).await, Ok(Ok(())));
    }
    link.in_session(move |session| describe(session, root, is_settled)).await
}

/// Each answer of a cluster may lead the analysis to ask for more.
async fn settle(link: &ServerHandle, root: &Path) -> Outcome<()> {
    for _ in 0..MAX_SETTLE_ROUNDS {
        let connections = link.in_session(analyse).await?;
        connections.settled(root).await;
        // The session may have taken in the answer already, and asked for more.
        link.in_session(analyse).await?;
        if connections.settled(root).now_or_never() == Some(false) {
            break;
        }
    }
    Ok(())
}

fn analyse(session: &mut Session) -> Outcome<Connections> {
    session.note_news();
    session.catch_up();
    Ok(session.workspace.connections.clone())
}

fn describe(session: &Session, path: PathBuf, is_settled: bool) -> Outcome<JobContext> {
    let closed = || format!("{} is no longer open", path.display());
    let root = session.roots.get(&path).ok_or_else(closed)?;
    let (setup, workspace) = (&root.setup, &session.workspace);
    let (analysis, request) =
        root.analysis().zip(root.binding_request(workspace)).ok_or_else(closed)?;
    let terraform = match (setup.errors.first(), setup.missing_variables.first()) {
        (Some(mistake), _) => Err(mistake.describe(root.top())),
        (_, Some(file)) => Err(format!("the variable file {} does not exist", file.display())),
        _ => match &setup.ignored_environment {
            Some(name) => Err(format!("the environment `{name}` does not apply to this root")),
            None => setup.terraform(&path, &workspace.settings),
        },
    };
    Ok(JobContext {
        analysis: analysis.clone(),
        inputs: setup.inputs.clone(),
        terraform,
        trusted: setup.is_trusted(),
        driver: request.driver.map(String::from),
        unsaved: workspace.files.unsaved().map(Into::into).collect(),
        config: setup.config.as_ref().map(|config| config.source.path.clone()),
        locator: DestinationFinder::new(&request),
        runtime: workspace.connections.runtime().clone(),
        is_settled,
    })
}
