//! Runs a credential plugin, as client-go's `plugin/pkg/client/auth/exec` does.
//!
//! kube's own code would run it three times, wait for ever, and put its output in errors.

use std::io;
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::config::ExecConfig;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::process::Command;
use tokio::time::timeout;

use crate::rest_config::{KubeconfigFields, RestConfig};

const TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Deserialize)]
struct ExecCredential {
    status: ExecCredentialStatus,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ExecCredentialStatus {
    pub token: Option<String>,
    pub client_certificate_data: Option<String>,
    pub client_key_data: Option<String>,
    pub expiration_timestamp: Option<Time>,
}

/// It names the program, but not its arguments or its output, since either may be secret.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ExecPluginError {
    #[error("the credential plugin has no command")]
    NoCommand,
    #[error("the credential plugin `{name}` {error}")]
    Run { name: String, error: RunError },
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum RunError {
    #[error("cannot be started: {0}")]
    Spawn(io::Error),
    #[error("did not finish within {} s; sign in from a terminal", TIMEOUT.as_secs())]
    Timeout,
    #[error("failed: {0}")]
    Wait(io::Error),
    #[error("failed ({0}); run it in a terminal to see why")]
    Exit(ExitStatus),
    #[error("printed no credential")]
    NoCredential,
}

pub(crate) async fn run(
    plugin: &ExecConfig,
    rest_config: &RestConfig,
) -> Result<ExecCredentialStatus, ExecPluginError> {
    let program = plugin.command.as_deref().ok_or(ExecPluginError::NoCommand)?;
    let name = Path::new(program).file_name().unwrap_or_default().display().to_string();

    let start = Instant::now();
    let result = match kubetf_platform::program(program) {
        Ok(program) => read_credential(command(&program, plugin, rest_config)).await,
        Err(error) => Err(RunError::Spawn(error)),
    };
    tracing::info!(took = ?start.elapsed(), is_ok = result.is_ok(), "ran a credential plugin");
    result.map_err(|error| ExecPluginError::Run { name, error })
}

async fn read_credential(mut command: Command) -> Result<ExecCredentialStatus, RunError> {
    let child = command.spawn().map_err(RunError::Spawn)?;
    let guard = KillGroupOnDrop { leader: child.id() };
    let output = timeout(TIMEOUT, child.wait_with_output())
        .await
        .map_err(|_| RunError::Timeout)?
        .map_err(RunError::Wait)?;
    guard.disarm();

    if !output.status.success() {
        return Err(RunError::Exit(output.status));
    }
    let credential: ExecCredential =
        serde_json::from_slice(&output.stdout).map_err(|_| RunError::NoCredential)?;
    Ok(credential.status)
}

fn command(program: &Path, plugin: &ExecConfig, rest_config: &RestConfig) -> Command {
    let mut command = Command::new(program);
    command.args(plugin.args.as_deref().unwrap_or_default());
    for variable in plugin.env.as_deref().unwrap_or_default() {
        if let (Some(name), Some(value)) = (variable.get("name"), variable.get("value")) {
            command.env(name, value);
        }
    }
    command.env("KUBERNETES_EXEC_INFO", exec_info(plugin, &rest_config.cluster).to_string());
    if let Some(working_dir) = &rest_config.exec_plugin_dir {
        command.current_dir(working_dir);
    }

    // kubetf's own input may be the editor's protocol stream, which the plugin must not read.
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).kill_on_drop(true);
    kubetf_platform::use_own_process_group(command.as_std_mut());
    command
}

fn exec_info(plugin: &ExecConfig, cluster: &KubeconfigFields) -> Value {
    let mut spec = json!({ "interactive": false });
    if plugin.provide_cluster_info {
        spec["cluster"] = cluster_info(cluster).into();
    }
    json!({ "apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": spec })
}

/// Mirrors `ConfigToExecCluster` in client-go's `rest`.
fn cluster_info(cluster: &KubeconfigFields) -> KubeconfigFields {
    let mut info = cluster.clone();
    if let Some(Value::String(path)) = info.remove("certificate-authority")
        && let Ok(pem) = std::fs::read(path)
    {
        info.entry("certificate-authority-data").or_insert(BASE64_STANDARD.encode(pem).into());
    }
    let extensions = info.remove("extensions").unwrap_or_default();
    let mut extensions = extensions.as_array().into_iter().flatten();
    if let Some(own) = extensions.find(|named| named["name"] == "client.authentication.k8s.io/exec")
    {
        info.insert("config".into(), own["extension"].clone());
    }
    info
}

/// Kills a plugin that is given up on, and all that it started. Many plugins are scripts around
/// another program.
struct KillGroupOnDrop {
    leader: Option<u32>,
}

impl KillGroupOnDrop {
    fn disarm(mut self) {
        self.leader = None;
    }
}

impl Drop for KillGroupOnDrop {
    fn drop(&mut self) {
        if let Some(leader) = self.leader {
            kubetf_platform::kill_process_group(leader);
        }
    }
}
