//! Finds out whether a `gcs` or `azurerm` backend holds a default workspace.
//!
//! Terraform has no command that looks without creating it, so the cloud's own program is asked for
//! the object's size.

use std::process::Stdio;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use kubetf_kubernetes::Json;
use tokio::process::Command;

use super::{required_setting, setting};

const TIMEOUT: Duration = Duration::from_secs(60);

pub(super) async fn has_gcs_default(settings: &Json) -> Result<bool> {
    let bucket = required_setting(settings, "bucket")?;
    let prefix = setting(settings, "prefix", &[]).unwrap_or_default();
    let mut segments: Vec<_> =
        prefix.split('/').filter(|segment| !matches!(*segment, "" | ".")).collect();
    segments.push("default.tfstate");
    let object = format!("gs://{bucket}/{}", segments.join("/"));
    if object.contains(['*', '?', '[', '#']) {
        bail!("`gcloud` would read its `prefix` as a pattern");
    }

    let mut command = command_for("gcloud")?;
    command.args(["storage", "objects", "describe", &object, "--format=value(size)", "--quiet"]);
    let variables = ["GOOGLE_BACKEND_STORAGE_CUSTOM_ENDPOINT", "GOOGLE_STORAGE_CUSTOM_ENDPOINT"];
    if let Some(endpoint) = setting(settings, "storage_custom_endpoint", &variables) {
        command.env("CLOUDSDK_API_ENDPOINT_OVERRIDES_STORAGE", endpoint);
    } else if std::env::var_os("STORAGE_EMULATOR_HOST").is_some() {
        bail!("`gcloud` would not ask the emulator that STORAGE_EMULATOR_HOST names");
    }
    has_content(command, &format!("gcloud storage objects describe {object}")).await
}

pub(super) async fn has_azure_default(settings: &Json) -> Result<bool> {
    let mut arguments = vec!["storage".to_owned(), "blob".into(), "show".into()];
    for (flag, name) in [
        ("account-name", "storage_account_name"),
        ("container-name", "container_name"),
        ("name", "key"),
    ] {
        arguments.push(format!("--{flag}={}", required_setting(settings, name)?));
    }

    let mut command = command_for("az")?;
    // These variables would take the place of the account that the backend names.
    command.env_remove("AZURE_STORAGE_CONNECTION_STRING");
    command.env_remove("AZURE_STORAGE_SERVICE_ENDPOINT");

    let uses_entra_id = settings.get("use_azuread_auth") == Some(&Json::Bool(true))
        || std::env::var("ARM_USE_AZUREAD").is_ok_and(|value| value == "true");
    if let Some(key) = setting(settings, "access_key", &["ARM_ACCESS_KEY"]) {
        command.env("AZURE_STORAGE_KEY", key);
    } else if let Some(token) = setting(settings, "sas_token", &["ARM_SAS_TOKEN"]) {
        command.env("AZURE_STORAGE_SAS_TOKEN", token);
    } else if uses_entra_id {
        arguments.push("--auth-mode=login".into());
    }

    command.args(&arguments).args(["--query=properties.contentLength", "--output=tsv"]);
    has_content(command, &format!("az {}", arguments.join(" "))).await
}

fn command_for(name: &str) -> Result<Command> {
    let missing = |_| anyhow!("install `{name}` and sign in, so that kubetf can ask it");
    kubetf_platform::program(name).map(Command::new).map_err(missing)
}

/// Runs a command that prints a size. Terraform takes an empty object for a missing state.
async fn has_content(mut command: Command, command_line: &str) -> Result<bool> {
    // Standard error is dropped, since the program's errors may quote credentials.
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).kill_on_drop(true);
    let program = command_line.split(' ').next().unwrap_or_default();
    let child = command.spawn().map_err(|error| anyhow!("cannot run `{program}`: {error}"))?;

    let Ok(output) = tokio::time::timeout(TIMEOUT, child.wait_with_output()).await else {
        bail!("`{program}` gave no answer in {} s", TIMEOUT.as_secs());
    };
    let output = output.map_err(|error| anyhow!("cannot read from `{program}`: {error}"))?;
    match String::from_utf8_lossy(&output.stdout).trim().parse::<u64>() {
        Ok(size) if output.status.success() => Ok(size > 0),
        _ => bail!("`{command_line}` fails; run it to see why"),
    }
}
