//! Pulls a remote state, once it is sure that pulling will not create it.

mod hcp;
mod kubernetes;
mod object_store;

use anyhow::{Result, anyhow, bail};
use kubetf_kubernetes::Json;
use kubetf_provider::State;
use kubetf_provider::secrets::{MASK, Secrets};
use kubetf_terraform::state::{self, PullPrecondition, StateError};
use kubetf_terraform::{Terraform, WorkingDir};
use regex::Regex;
use tokio::runtime::Handle;

/// Blocks while it pulls. The unit must be trusted, since the backend's settings decide what is
/// contacted.
pub(super) fn pull(backend: &str, terraform: &Terraform, runtime: &Handle) -> Result<State> {
    let settings = WorkingDir::new(&terraform.root).backend_settings();
    let workspace = &terraform.workspace;
    let precondition = state::pull_precondition(backend, &settings, workspace)
        .map_err(|why| anyhow!("the state is not read from the `{backend}` backend: {why}"))?;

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
            .map_err(|error| anyhow!(without_credentials(&error.to_string(), &settings))),
        Ok(false) => Err(StateError::NoWorkspace(workspace.clone()).into()),
        Err(why) => bail!(
            "the `{backend}` backend creates a missing state when it is read, and kubetf cannot \
             tell whether that of `{workspace}` exists: {why}"
        ),
    }
}

/// A backend quotes its address in its errors. That address may come from a variable that `init`
/// did not record, so URLs are masked as well as the recorded settings.
fn without_credentials(error: &str, settings: &Json) -> String {
    let user = Regex::new(r#"://[^\s"]*@"#).expect("the pattern is valid");
    let query = Regex::new(r#"(://[^\s"?]*)\?[^\s"]+"#).expect("the pattern is valid");
    let error = user.replace_all(error, format!("://{MASK}@"));
    let error = query.replace_all(&error, format!("${{1}}?{MASK}"));

    let mut secrets = Secrets::default();
    secrets.add_backend(settings);
    secrets.redact(&error)
}

/// Returns a backend's setting, or else the first of `variables` that the process has.
fn setting(settings: &Json, name: &str, variables: &[&str]) -> Option<String> {
    let written = settings.get(name).and_then(Json::as_str).map(String::from);
    let inherited = variables.iter().filter_map(|variable| std::env::var(variable).ok());
    written.into_iter().chain(inherited).find(|value| !value.is_empty())
}

fn required_setting(settings: &Json, name: &str) -> Result<String> {
    setting(settings, name, &[]).ok_or_else(|| anyhow!("it names no `{name}`"))
}
