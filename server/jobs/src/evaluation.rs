//! Evaluates a unit as Terraform will load it for a job.
//!
//! The analysis leaves out most providers, and treats a variable as unknown until an
//! environment is chosen. Terraform does neither, so a job evaluates the files on disk once more,
//! with Terraform's variables.

use kubetf_hcl::functions::{FunctionContext, ValueError};
use kubetf_hcl::{Evaluation, Evaluator, Inputs, Instance, ResourceResolver, Value};
use kubetf_provider::ResourceValues;
use kubetf_repository::files::{FileCache, FileView};

use crate::context::JobContext;

/// The resources and data sources whose types start with one of these may reach a cluster.
const TYPE_PREFIXES: [&str; 4] = ["kubernetes_", "kubectl_", "helm_", "terraform_remote_state"];

/// The unit must be trusted, since this reads any file that the configuration names.
pub(crate) fn evaluate(cx: &JobContext) -> Evaluation {
    let inputs = Inputs { var_files_chosen: true, ..cx.spec.inputs.clone() };

    let resolver = EveryProvider(ResourceValues::new(cx.analysis.input.state.clone().ok()));
    let files = FileCache::default();
    let view = FileView::unrestricted(&files);
    Evaluator::default().evaluate(&cx.spec.module_folder, &inputs, &view, &resolver)
}

/// Has every `provider` block evaluated, and every resource that may reach a cluster.
struct EveryProvider(ResourceValues);

impl ResourceResolver for EveryProvider {
    fn should_evaluate(&self, resource_type: &str) -> bool {
        TYPE_PREFIXES.iter().any(|prefix| resource_type.starts_with(prefix))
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
