//! Pulls a remote state, once it is sure that pulling will not create it.

mod hcp;
mod kubernetes;
mod object_store;

use kubetf_kubernetes::Json;
use kubetf_provider::State;
use kubetf_provider::secrets::{MASK, Secrets};
use kubetf_terraform::state::{self, PullPrecondition, StateError};
use kubetf_terraform::{Terraform, WorkingDir};
use regex::Regex;
use tokio::runtime::Handle;

/// Blocks. The backend's settings decide what is contacted, so the root must be trusted.
pub fn pull_state(kind: &str, terraform: &Terraform, runtime: &Handle) -> Result<State, String> {
    let settings = WorkingDir::new(&terraform.root).backend_settings();
    let precondition = state::pull_precondition(kind, &settings, &terraform.workspace)
        .map_err(|why| format!("the state is not read from the `{kind}` backend: {why}"))?;
    let exists = match precondition {
        PullPrecondition::None => Ok(true),
        PullPrecondition::Secret => {
            kubernetes::has_default_workspace(&terraform.root, &settings, runtime)
        }
        PullPrecondition::GcsObject => runtime.block_on(object_store::has_gcs_default(&settings)),
        PullPrecondition::AzureBlob => runtime.block_on(object_store::has_azure_default(&settings)),
        PullPrecondition::HcpWorkspace(name) => {
            runtime.block_on(hcp::has_workspace(&settings, &name))
        }
    };
    match exists {
        Ok(true) => state::pull(terraform)
            .map_err(|error| without_credentials(&error.to_string(), &settings)),
        Ok(false) => Err(StateError::NoWorkspace(terraform.workspace.clone()).to_string()),
        Err(why) => Err(format!(
            "the `{kind}` backend creates a missing state when it is read, and kubetf cannot tell whether that of \
             `{}` exists: {why}",
            terraform.workspace
        )),
    }
}

/// A backend quotes its address in its errors, and that may come from a variable that `init` did
/// not record.
fn without_credentials(error: &str, settings: &Json) -> String {
    let user = Regex::new(r#"://[^\s"]*@"#).expect("the pattern is valid");
    let query = Regex::new(r#"(://[^\s"?]*)\?[^\s"]+"#).expect("the pattern is valid");
    let error = user.replace_all(error, format!("://{MASK}@"));
    let error = query.replace_all(&error, format!("${{1}}?{MASK}"));
    let mut secrets = Secrets::default();
    secrets.add_backend(settings);
    secrets.redact(&error)
}

/// A backend's setting, or else the first of the variables that stand in for it.
fn setting(settings: &Json, name: &str, variables: &[&str]) -> Option<String> {
    let written = settings.get(name).and_then(Json::as_str).map(String::from);
    let inherited = variables.iter().filter_map(|variable| std::env::var(variable).ok());
    written.into_iter().chain(inherited).find(|value| !value.is_empty())
}
