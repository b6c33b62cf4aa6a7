//! Says in the log what an analysis had to work with, and what came of it.

use std::collections::BTreeMap;
use std::time::Duration;

use kubetf_analysis::{Analysis, ClusterBinding};
use tracing::{Level, debug, info};

use super::LiveUnit;
use crate::status::why_no_cluster;

pub(super) fn log(root: &LiveUnit, analysis: &Analysis, took: Duration) {
    if !tracing::enabled!(Level::INFO) {
        return;
    }
    let (setup, world) = (&root.setup, &analysis.input);
    let shown = root.findings_by_file().map(|findings| findings.len()).sum::<usize>();
    info!(
        ?took,
        environment = setup.environment.as_deref(),
        workspace = setup.workspace,
        trusted = setup.is_trusted(),
        modules = world.evaluation.modules.len(),
        objects = analysis.objects.len(),
        checked = analysis.checked,
        findings = shown,
        excluded = analysis.findings.len().saturating_sub(shown),
        "analysed"
    );
    if !tracing::enabled!(Level::DEBUG) {
        return;
    }
    for (provider, binding) in &world.bindings {
        match (why_no_cluster(binding), binding) {
            (None, ClusterBinding::Bound { name, .. }) => {
                debug!(%provider, cluster = name, "connected")
            }
            (why, _) => debug!(%provider, why, "no cluster"),
        }
    }
    let skipped = root.skipped();
    let mut counts = BTreeMap::<&str, usize>::new();
    for skip in skipped.iter() {
        *counts.entry(&skip.reason).or_default() += 1;
    }
    for (why, count) in counts {
        debug!(count, why, "skipped");
    }
}
