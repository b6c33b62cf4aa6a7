//! Asks HCP Terraform or Terraform Enterprise whether the workspace of a `remote` backend exists.
//!
//! The request carries the token that Terraform would use.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use kubetf_hcl::files::strip_bom;
use kubetf_kubernetes::Json;
use regex::Regex;

use super::{required_setting, setting};

const DEFAULT_HOST: &str = "app.terraform.io";
const MAX_CLI_CONFIG_SIZE: u64 = 1 << 20;

pub(super) async fn has_workspace(settings: &Json, name: &str) -> Result<bool> {
    let host = setting(settings, "hostname", &[]).unwrap_or_else(|| DEFAULT_HOST.into());
    let organization = required_setting(settings, "organization")?;
    if !is_valid_name(&organization) || !is_valid_name(name) {
        bail!("its organization or workspace is not a valid name");
    }
    let Some(token) = setting(settings, "token", &[]).or_else(|| stored_token(&host)) else {
        bail!("there is no token for {host}; run `terraform login`, or set its TF_TOKEN_ variable");
    };

    let url = format!("https://{host}/api/v2/organizations/{organization}/workspaces/{name}");
    let status = kubetf_cluster::fetch_http_status(&url, &token).await;
    match status.map_err(|why| anyhow!("{host} was asked, but {why}"))? {
        200 => Ok(true),
        404 => Ok(false),
        status => bail!("{host} answered {status}"),
    }
}

fn is_valid_name(text: &str) -> bool {
    text.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_'))
}

/// Looks in the `TF_TOKEN_` variables, then in the CLI configuration, then in the file that
/// `terraform login` writes.
fn stored_token(host: &str) -> Option<String> {
    for (variable, token) in std::env::vars_os() {
        if let Some(name) = variable.to_str().and_then(|name| name.strip_prefix("TF_TOKEN_"))
            && name.replace("__", "-").replace('_', ".").eq_ignore_ascii_case(host)
        {
            return token.into_string().ok();
        }
    }

    let home = std::env::home_dir().unwrap_or_default();
    let cli_configs = match std::env::var_os("TF_CLI_CONFIG_FILE") {
        Some(file) => vec![PathBuf::from(file)],
        None => vec![home.join(".terraformrc"), home.join(".tofurc")],
    };
    let configured = cli_configs.iter().find_map(|file| token_in_cli_config(&read(file)?, host));
    if configured.is_some() {
        return configured;
    }

    let mut login_folders = vec![home.join(".terraform.d")];
    if let Some(folder) = std::env::var_os("XDG_CONFIG_HOME") {
        login_folders.push(Path::new(&folder).join("opentofu"));
    }
    login_folders.iter().find_map(|folder| token_from_login(folder, host))
}

fn token_in_cli_config(text: &str, host: &str) -> Option<String> {
    let block = format!(
        r#"(?m)^\s*credentials\s+"{}"\s*\{{(?:\s*(?:#|//).*)*\s*token\s*=\s*"([^"]+)""#,
        regex::escape(host)
    );
    Some(Regex::new(&block).ok()?.captures(text)?[1].to_owned())
}

fn token_from_login(folder: &Path, host: &str) -> Option<String> {
    let logins: Json = serde_json::from_str(&read(&folder.join("credentials.tfrc.json"))?).ok()?;
    Some(logins.get("credentials")?.get(host)?.get("token")?.as_str()?.to_owned())
}

fn read(file: &Path) -> Option<String> {
    let metadata = file.metadata().ok()?;
    if !metadata.is_file() || metadata.len() > MAX_CLI_CONFIG_SIZE {
        return None;
    }
    Some(strip_bom(&std::fs::read_to_string(file).ok()?).to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_is_taken_only_from_the_block_of_its_host() {
        let text = "# credentials \"a.test\" { token = \"old\" }\r\n\
            credentials \"b.test\" { token = \"b\" }\r\n\
            credentials \"a.test\" {\r\n  # token = \"older\"\r\n  token = \"a\"\r\n}\r\n";
        assert_eq!(token_in_cli_config(text, "a.test").as_deref(), Some("a"));
        assert_eq!(token_in_cli_config(text, "c.test"), None);
    }
}
