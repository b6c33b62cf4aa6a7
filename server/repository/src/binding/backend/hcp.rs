//! Whether the workspace that a `remote` backend names exists in HCP Terraform or Terraform
//! Enterprise.
//!
//! The server is asked with the token that Terraform would use.

use std::path::{Path, PathBuf};

use kubetf_kubernetes::Json;
use regex::Regex;

use super::setting;

const DEFAULT_HOST: &str = "app.terraform.io";
const LONGEST_CLI_CONFIG: u64 = 1 << 20;

pub(super) async fn has_workspace(settings: &Json, name: &str) -> Result<bool, String> {
    let host = setting(settings, "hostname", &[]).unwrap_or_else(|| DEFAULT_HOST.into());
    let organization =
        setting(settings, "organization", &[]).ok_or("it names no `organization`")?;
    if ![organization.as_str(), name].into_iter().all(is_name) {
        return Err("its organization or workspace is not a valid name".into());
    }
    let Some(token) = setting(settings, "token", &[]).or_else(|| stored_token(&host)) else {
        return Err(format!(
            "there is no token for {host}; run `terraform login`, or set its TF_TOKEN_ variable"
        ));
    };
    let url = format!("https://{host}/api/v2/organizations/{organization}/workspaces/{name}");
    match kubetf_cluster::fetch_http_status(&url, &token)
        .await
        .map_err(|why| format!("{host} was asked, but {why}"))?
    {
        200 => Ok(true),
        404 => Ok(false),
        status => Err(format!("{host} answered {status}")),
    }
}

fn is_name(text: &str) -> bool {
    text.chars()
        .all(|character| character.is_ascii_alphanumeric() || matches!(character, '-' | '_'))
}

/// From a variable, else from the CLI configuration, else from the file that `terraform login`
/// writes.
fn stored_token(host: &str) -> Option<String> {
    for (variable, token) in std::env::vars_os() {
        let named = variable.to_str().and_then(|variable| variable.strip_prefix("TF_TOKEN_"));
        if named.is_some_and(|named| {
            named.replace("__", "-").replace('_', ".").eq_ignore_ascii_case(host)
        }) {
            return token.into_string().ok();
        }
    }
    let home = std::env::home_dir().unwrap_or_default();
    let tofu_folder =
        std::env::var_os("XDG_CONFIG_HOME").map(|folder| Path::new(&folder).join("opentofu"));
    let cli_configs = match std::env::var_os("TF_CLI_CONFIG_FILE") {
        Some(file) => vec![PathBuf::from(file)],
        None => vec![home.join(".terraformrc"), home.join(".tofurc")],
    };
    if let Some(token) = cli_configs.iter().find_map(|file| token_in_cli_config(&read(file)?, host))
    {
        return Some(token);
    }
    [home.join(".terraform.d")].into_iter().chain(tofu_folder).find_map(|folder| {
        let logins: Json =
            serde_json::from_str(&read(&folder.join("credentials.tfrc.json"))?).ok()?;
        Some(logins.get("credentials")?.get(host)?.get("token")?.as_str()?.to_owned())
    })
}

fn token_in_cli_config(text: &str, host: &str) -> Option<String> {
    let block = format!(
        r#"(?m)^\s*credentials\s+"{}"\s*\{{(?:\s*(?:#|//).*)*\s*token\s*=\s*"([^"]+)""#,
        regex::escape(host)
    );
    Some(Regex::new(&block).ok()?.captures(text)?[1].to_owned())
}

fn read(file: &Path) -> Option<String> {
    let metadata = file.metadata().ok()?;
    if !metadata.is_file() || metadata.len() > LONGEST_CLI_CONFIG {
        return None;
    }
    Some(std::fs::read_to_string(file).ok()?.trim_start_matches('\u{feff}').to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_is_taken_only_from_the_block_of_its_host() {
        let text = "# credentials \"a.test\" { token = \"old\" }\r\ncredentials \"b.test\" { token = \"b\" }\r\n\
                    credentials \"a.test\" {\r\n  # token = \"older\"\r\n  token = \"a\"\r\n}\r\n";
        assert_eq!(token_in_cli_config(text, "a.test").as_deref(), Some("a"));
        assert_eq!(token_in_cli_config(text, "c.test"), None);
    }
}
