//! Runs a credential plugin. kube would run it three times, wait for ever, and put its output in
//! errors.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::config::ExecConfig;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::process::Command;

use crate::rest_config::RestConfig;

const TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ExecCredentialStatus {
    pub token: Option<String>,
    pub client_certificate_data: Option<String>,
    pub client_key_data: Option<String>,
    pub expiration_timestamp: Option<Time>,
}

/// An error names the program and nothing that it was given or printed, since either may be secret.
pub(crate) async fn run(
    plugin: &ExecConfig,
    endpoint: &RestConfig,
) -> Result<ExecCredentialStatus, String> {
    #[derive(Deserialize)]
    struct Output {
        status: ExecCredentialStatus,
    }

    let program = plugin.command.as_deref().ok_or("the credential plugin has no command")?;
    let name = Path::new(program).file_name().unwrap_or_default().display();
    let failed = |cause: String| format!("the credential plugin `{name}` {cause}");
    let child = command(program, plugin, endpoint)
        .spawn()
        .map_err(|error| failed(format!("cannot be started: {error}")))?;
    let group = ProcessGroup(child.id());
    let output = tokio::time::timeout(TIMEOUT, child.wait_with_output())
        .await
        .map_err(|_| {
            failed(format!(
                "did not finish within {} s; sign in from a terminal",
                TIMEOUT.as_secs()
            ))
        })?
        .map_err(|error| failed(format!("failed: {error}")))?;
    group.spare();
    if !output.status.success() {
        return Err(failed(format!("failed ({}); run it in a terminal to see why", output.status)));
    }
    let output: Output = serde_json::from_slice(&output.stdout)
        .map_err(|_| failed("printed no credential".into()))?;
    Ok(output.status)
}

fn command(program: &str, plugin: &ExecConfig, endpoint: &RestConfig) -> Command {
    let mut command = Command::new(program);
    command.args(plugin.args.iter().flatten());
    command.envs(
        plugin
            .env
            .iter()
            .flatten()
            .filter_map(|pair| Some((pair.get("name")?, pair.get("value")?))),
    );
    command.env("KUBERNETES_EXEC_INFO", exec_info(plugin).to_string());
    // Our own input may be the editor's protocol stream.
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).kill_on_drop(true);
    if let Some(folder) = &endpoint.exec_plugin_dir {
        command.current_dir(folder);
    }
    kubetf_platform::use_own_process_group(command.as_std_mut());
    command
}

fn exec_info(plugin: &ExecConfig) -> Value {
    let mut spec = json!({ "interactive": false });
    if let Some(cluster) = &plugin.cluster {
        spec["cluster"] = json!(cluster);
    }
    json!({ "apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": spec })
}

/// Ends a plugin that is given up on, and all that it started: many are scripts around another
/// program.
struct ProcessGroup(Option<u32>);

impl ProcessGroup {
    fn spare(mut self) {
        self.0 = None;
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        if let Some(leader) = self.0 {
            kubetf_platform::kill_process_group(leader);
        }
    }
}
