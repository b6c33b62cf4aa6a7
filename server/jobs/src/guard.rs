//! Keeps a running plan or apply on its clusters. The Helm provider reads the kubeconfig again for
//! each release, so a switch of context in another terminal would take the remaining releases
//! elsewhere.

use std::time::Duration;

use kubetf_hcl::{Evaluation, Instance, Value};
use kubetf_terraform::job::{Job, JobOutcome};

use kubetf_repository::binding::{AmbientKubeconfigs, Destination};

const POLL: Duration = Duration::from_millis(100);

pub(super) struct ContextGuard {
    /// The context that Terraform is given in `KUBE_CTX`, where one suits every provider.
    pub context: Option<String>,
    /// Whether that context makes a change of the current one harmless. A provisioner would still
    /// follow it.
    ignores_current_context: bool,
    /// Each with its context and server at the start.
    watched: Vec<(Destination, (String, String))>,
}

impl ContextGuard {
    pub fn of(
        evaluation: &Evaluation,
        destinations: &[Destination],
        ambient: &AmbientKubeconfigs,
    ) -> ContextGuard {
        let mut watched = Vec::new();
        for destination in
            destinations.iter().filter(|destination| destination.rereads_kubeconfig())
        {
            watched.extend(
                destination.selection(None).map(|selection| (destination.clone(), selection)),
            );
        }
        let mut context = None;
        if let Some((_, (current, _))) =
            watched.iter().find(|(destination, _)| !destination.names_context())
            && destinations.iter().all(|destination| destination.would_accept(current))
            && ambient.is_read_only_by_commands()
            && !evaluation
                .instances
                .iter()
                .any(|instance| is_another_reader(instance, destinations))
        {
            context = Some(current.clone());
        }
        ContextGuard {
            ignores_current_context: context.is_some() && !ambient.is_read(),
            context,
            watched,
        }
    }

    /// Like [`Job::wait`], but cancels the job if its releases would go elsewhere.
    pub fn wait(&self, job: &Job, progress: impl FnMut(&str)) -> JobOutcome {
        std::thread::scope(|scope| {
            let watching = scope.spawn(|| self.watch(job));
            let mut outcome = job.wait(progress);
            if let Ok(Some(reason)) = watching.join() {
                outcome.message = format!("{reason}. {}", outcome.message).trim_end().to_owned();
            }
            outcome
        })
    }

    /// Blocks until the job ends, or cancels it and says why.
    fn watch(&self, job: &Job) -> Option<String> {
        let default = if self.ignores_current_context { self.context.as_deref() } else { None };
        while !self.watched.is_empty() && job.is_running() {
            for (destination, then) in &self.watched {
                // A kubeconfig that is half written selects nothing.
                if destination.selection(default).is_some_and(|now| now != *then) {
                    job.cancel();
                    return Some(format!(
                        "the kubeconfig of provider {} changed meanwhile",
                        destination.provider
                    ));
                }
            }
            std::thread::sleep(POLL);
        }
        None
    }
}

/// Whether `KUBE_CTX` would also reach a data source whose kubeconfig may lack that context, or
/// mean another by it.
fn is_another_reader(instance: &Instance, destinations: &[Destination]) -> bool {
    if instance.address.resource_type == "terraform_remote_state" {
        return instance
            .body
            .get("backend")
            .and_then(Value::as_str)
            .is_none_or(|backend| backend == "kubernetes");
    }
    !destinations.iter().any(|destination| destination.provider == instance.provider)
}
