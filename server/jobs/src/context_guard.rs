//! Keeps a running plan or apply on its clusters.
//!
//! The Helm provider reads the kubeconfig again for each release, so a switch of context in another
//! terminal would take the remaining releases elsewhere.

use std::time::Duration;

use kubetf_hcl::{Evaluation, Instance, Value};
use kubetf_repository::binding::{AmbientKubeconfigs, Destination, SelectedCluster};
use kubetf_terraform::job::{Job, JobOutcome};

const POLL_INTERVAL: Duration = Duration::from_millis(100);

pub(crate) struct ContextGuard {
    /// The context that Terraform is given in `KUBE_CTX`, if one suits every provider.
    pub pinned_context: Option<String>,
    /// Pinning makes a change of the current context harmless. That is not so if there is a
    /// provisioner, which would still follow the change.
    ignores_current_context: bool,
    /// The providers that read their kubeconfig again, each with what that selected at the start.
    watched: Vec<(Destination, SelectedCluster)>,
}

impl ContextGuard {
    pub fn of(
        evaluation: &Evaluation,
        destinations: &[Destination],
        ambient: &AmbientKubeconfigs,
    ) -> ContextGuard {
        let watched: Vec<_> = destinations
            .iter()
            .filter(|destination| destination.rereads_kubeconfig())
            .filter_map(|destination| {
                Some((destination.clone(), destination.read_selection(None)?))
            })
            .collect();

        let follows_current = watched.iter().find(|(destination, _)| !destination.names_context());
        let mut pinned_context = None;
        if let Some((_, current)) = follows_current
            && destinations.iter().all(|destination| destination.would_accept(&current.name))
            && ambient.is_read_only_by_commands()
            && !evaluation
                .instances
                .iter()
                .any(|instance| reads_another_kubeconfig(instance, destinations))
        {
            pinned_context = Some(current.name.clone());
        }

        let ignores_current_context = pinned_context.is_some() && !ambient.is_read();
        ContextGuard { pinned_context, ignores_current_context, watched }
    }

    /// Like [`Job::wait`], but it cancels the job if its releases would go elsewhere.
    pub fn wait(&self, job: &Job, progress: impl FnMut(&str)) -> JobOutcome {
        std::thread::scope(|scope| {
            let watcher = scope.spawn(|| self.watch(job));
            let mut outcome = job.wait(progress);
            if let Ok(Some(reason)) = watcher.join() {
                outcome.message = format!("{reason}. {}", outcome.message).trim_end().to_owned();
            }
            outcome
        })
    }

    /// Blocks until the job ends, or cancels it and says why.
    fn watch(&self, job: &Job) -> Option<String> {
        let context =
            if self.ignores_current_context { self.pinned_context.as_deref() } else { None };
        while !self.watched.is_empty() && job.is_running() {
            for (destination, at_start) in &self.watched {
                // A kubeconfig that is half written selects nothing.
                if destination.read_selection(context).is_some_and(|now| now != *at_start) {
                    job.cancel();
                    let provider = &destination.provider;
                    return Some(format!(
                        "the kubeconfig of provider {provider} changed meanwhile"
                    ));
                }
            }
            std::thread::sleep(POLL_INTERVAL);
        }
        None
    }
}

/// Whether `KUBE_CTX` would also reach a data source whose kubeconfig may lack that context, or
/// mean another cluster by it.
fn reads_another_kubeconfig(instance: &Instance, destinations: &[Destination]) -> bool {
    if instance.address.resource_type == "terraform_remote_state" {
        let backend = instance.body.get("backend").and_then(Value::as_str);
        return backend.is_none_or(|backend| backend == "kubernetes");
    }
    !destinations.iter().any(|destination| destination.provider == instance.provider)
}
