//! Collects the secrets that are known before Terraform runs, so that its output can hide them.

use kubetf_hcl::syntax::parse_expression;
use kubetf_hcl::{Evaluation, ModulePath};
use kubetf_provider::ResourceValues;
use kubetf_provider::connection_config::helm_connection;
use kubetf_provider::redactor::Redactor;

use crate::context::JobContext;

pub(crate) fn redactor(cx: &JobContext, evaluation: &Evaluation) -> Redactor {
    let mut redactor = Redactor::default();
    for object in &cx.analysis.objects {
        redactor.secrets.extend(object.secrets());
    }
    for instance in evaluation.instances.iter() {
        redactor.add_configured(&instance.address.resource_type, &instance.body);
    }
    for provider in &evaluation.providers {
        redactor.secrets.add_credentials(&provider.body);
        if let Some(connection) = helm_connection(&provider.body) {
            redactor.secrets.add_credentials(connection);
        }
    }
    if evaluation.overlay().is_some() {
        add_variables(&mut redactor, evaluation);
    }
    redactor
}

/// Terragrunt passes secrets to Terraform as plain variables.
fn add_variables(redactor: &mut Redactor, evaluation: &Evaluation) {
    let resources = ResourceValues::new(None);
    for name in evaluation.variable_names().into_iter().flatten() {
        let Ok(reference) = parse_expression(&format!("var.{name}")) else { continue };
        let value = evaluation.value_of(&ModulePath::default(), None, &reference, &resources);
        redactor.add_wrapped_variable(name, &value);
    }
}
