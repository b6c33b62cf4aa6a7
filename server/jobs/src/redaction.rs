//! Collects the secrets that are known before Terraform runs, so that its output can hide them.

use kubetf_hcl::Evaluation;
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
    redactor
}
