//! Says in the log what an analysis had to work with, what came of it, and what it waited for.

use std::collections::BTreeMap;
use std::time::Duration;

use kubetf_analysis::{Analysis, ClusterBinding};
use tracing::{Level, debug, info};

use super::LiveUnit;
use crate::binding::why_no_cluster;

/// A shorter wait is not worth a line.
const MIN_LOGGED_WAIT: Duration = Duration::from_millis(5);

const IGNORE_COMMENT: &str = "kubetf:ignore";

pub(super) fn analysed(unit: &LiveUnit, analysis: &Analysis, took: Duration) {
    if !tracing::enabled!(Level::INFO) {
        return;
    }
    let spec = unit.spec();
    let shown: usize = unit.finding_batches().map(|batch| batch.len()).sum();
    info!(
        ?took,
        environment = spec.environment.as_deref(),
        workspace = spec.workspace,
        trusted = spec.is_trusted(),
        modules = analysis.input.evaluation.modules.len(),
        resources = analysis.input.evaluation.resources.len(),
        objects = analysis.objects.len(),
        checked = analysis.checked,
        findings = shown,
        excluded = analysis.findings.len().saturating_sub(shown),
        "analysed"
    );

    if tracing::enabled!(Level::DEBUG) {
        clusters(analysis);
        skips(unit);
        silenced(analysis);
    }
}

pub(super) fn waited(unit: &LiveUnit, [for_clusters, for_state, for_helm]: [Duration; 3]) {
    let took = for_clusters + for_state + for_helm;
    if took >= MIN_LOGGED_WAIT {
        let _span = tracing::info_span!("root", path = %unit.folder().display()).entered();
        info!(?took, ?for_clusters, ?for_state, ?for_helm, "waited");
    }
}

fn clusters(analysis: &Analysis) {
    for (provider, binding) in &analysis.input.bindings {
        if let Some(why) = why_no_cluster(binding) {
            debug!(%provider, why, "no cluster");
        } else if let ClusterBinding::Bound { name, .. } = binding {
            debug!(%provider, cluster = name, "connected");
        }
    }
}

fn skips(unit: &LiveUnit) {
    let skipped = unit.skipped();
    let mut counts = BTreeMap::<&str, usize>::new();
    for skip in skipped.iter() {
        *counts.entry(&skip.reason).or_default() += 1;
    }
    for (why, count) in counts {
        debug!(count, why, "skipped");
    }
}

/// Names what may hide findings. Listing the hidden ones would take a second analysis, which would
/// distort the timings.
fn silenced(analysis: &Analysis) {
    for (code, severity) in &analysis.input.options.severities {
        if severity.is_none() {
            debug!(code = code.name(), "switched off in kubetf.toml");
        }
    }

    let sources = &analysis.input.evaluation.sources;
    for file in sources.paths().filter_map(|path| sources.source(path)) {
        let count = file.text.matches(IGNORE_COMMENT).count();
        if count > 0 {
            debug!(file = ?file.path, count, "has ignore comments");
        }
    }
}
