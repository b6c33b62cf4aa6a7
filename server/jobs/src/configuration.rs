//! The root module as Terraform will load it for a job.
//!
//! The analysis leaves out Helm and most providers, and treats a variable as unknown until an
//! environment is chosen. Terraform has no such doubts, so a job evaluates the files on disk once
//! more, with Terraform's variables.

use kubetf_hcl::functions::{FunctionContext, ValueError};
use kubetf_hcl::{Evaluation, Evaluator, Inputs, Instance, ResourceResolver, Value};
use kubetf_provider::ResourceValues;

use super::JobContext;
use super::cli_args::CliArgs;
use kubetf_repository::files::{Access, FileCache, FileView};

/// Only for a trusted root.
pub(super) fn evaluate(situation: &JobContext) -> Evaluation {
    let mut arguments = CliArgs::of_process(situation.root()).variables;
    arguments.extend(situation.inputs.arguments.iter().cloned());
    let inputs = Inputs { arguments, var_files_chosen: true, ..situation.inputs.clone() };
    let resources = EveryProvider(ResourceValues::new(situation.analysis.input.state.clone().ok()));
    let files = FileCache::default();
    Evaluator::default().evaluate(
        situation.root(),
        &inputs,
        &FileView::new(&files, &Access::Anywhere),
        &resources,
    )
}

struct EveryProvider(ResourceValues);

impl ResourceResolver for EveryProvider {
    fn should_evaluate(&self, resource_type: &str) -> bool {
        let prefixes = ["kubernetes_", "kubectl_", "helm_", "terraform_remote_state"];
        prefixes.iter().any(|prefix| resource_type.starts_with(prefix))
    }

    fn should_evaluate_provider(&self, _provider_type: &str) -> bool {
        true
    }

    fn is_block(&self, resource_type: &str, path: &[&str]) -> bool {
        self.0.is_block(resource_type, path)
    }

    fn value(
        &self,
        instance: &Instance,
        cx: &mut dyn FunctionContext,
    ) -> Result<Value, ValueError> {
        self.0.value(instance, cx)
    }

    fn revision(&self) -> u64 {
        self.0.revision()
    }
}
