//! Runs Terraform's commands through Terragrunt.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::program::{ProgramNotFound, Terraform, find_program, uses_opentofu};

pub(crate) const NO_AUTO_INIT: &str = "TG_NO_AUTO_INIT";

const SETTINGS: [(&str, &str); 7] = [
    ("TG_NON_INTERACTIVE", "true"),
    // Terragrunt would answer its own question whether to create a bucket with yes.
    ("TG_BACKEND_BOOTSTRAP", "false"),
    // A retry would start Terraform again after a cancel.
    ("TG_NO_AUTO_RETRY", "true"),
    ("TG_TF_FORWARD_STDOUT", "true"),
    ("TG_NO_COLOR", "true"),
    // Its own errors then look like Terraform's, and stand out from what a hook prints.
    ("TG_LOG_LEVEL", "error"),
    ("TG_LOG_CUSTOM_FORMAT", "Error: %msg"),
];

/// These would take a command to other units, or hide its errors.
const IGNORED_VARIABLES: [&str; 7] = [
    "TG_ALL",
    "TG_FILTER",
    "TG_GRAPH",
    "TG_LOG_DISABLE",
    "TG_LOG_FORMAT",
    "TG_SOURCE_UPDATE",
    "TG_WORKING_DIR",
];

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Terragrunt {
    pub program: PathBuf,
    /// The folder with the unit's `terragrunt.hcl`.
    pub unit: PathBuf,
    /// The user has named the workspace. Any other is left to Terraform, since `TF_WORKSPACE` would
    /// also apply to the unit's dependencies.
    pub sets_workspace: bool,
    /// Terragrunt may run `init` before a plan.
    pub may_init: bool,
}

impl Terragrunt {
    /// Finds the program that the `terragrunt` setting names, or else the one on `PATH`.
    pub fn locate(setting: Option<&str>, unit: &Path) -> Result<Terragrunt, ProgramNotFound> {
        let name = setting.unwrap_or("terragrunt");
        let program =
            find_program(name, unit).ok_or_else(|| ProgramNotFound::Terragrunt(name.into()))?;
        Ok(Terragrunt { program, unit: unit.into(), sets_workspace: false, may_init: true })
    }

    /// Names the program that Terragrunt is to run, given the unit's `terraform_binary`. A lock
    /// file tells which program the unit is used with. With none, Terragrunt prefers OpenTofu.
    pub fn terraform_name(binary: Option<&str>, unit: &Path) -> Option<String> {
        let from_environment = std::env::var("TG_TF_PATH").ok().filter(|name| !name.is_empty());
        let is_locked_by_terraform =
            unit.join(".terraform.lock.hcl").exists() && !uses_opentofu(unit);
        let prefers_opentofu = !is_locked_by_terraform && find_program("tofu", unit).is_some();
        from_environment.or(binary.map(String::from)).or(prefers_opentofu.then(|| "tofu".into()))
    }

    pub(crate) fn command(&self, terraform: &Terraform) -> Command {
        let mut command = Command::new(&self.program);
        // The name of the working copy is a hash of `PWD`.
        command.args(["run", "--"]).current_dir(&self.unit).env("PWD", &self.unit);
        command.envs(SETTINGS).env("TG_TF_PATH", &terraform.program);
        for variable in IGNORED_VARIABLES {
            command.env_remove(variable);
        }
        if self.sets_workspace {
            command.env("TF_WORKSPACE", &terraform.workspace);
        }
        if !self.may_init {
            command.env(NO_AUTO_INIT, "true");
        }
        command
    }
}

/// Finds the state or the plan among what hooks and `run_cmd` have printed around it. The result
/// is empty if there is none.
pub(crate) fn terraform_document(printed: &[u8]) -> &[u8] {
    let mut rest = printed;
    while let Some(start) = memchr::memchr(b'{', rest) {
        rest = &rest[start..];
        let mut objects = serde_json::Deserializer::from_slice(rest).into_iter();
        let keys: BTreeMap<String, IgnoredAny> =
            objects.next().and_then(Result::ok).unwrap_or_default();
        if keys.contains_key("lineage") || keys.contains_key("format_version") {
            return &rest[..objects.byte_offset()];
        }
        rest = &rest[if keys.is_empty() { 1 } else { objects.byte_offset() }..];
    }
    &[]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_document_is_found_among_the_output_of_hooks() {
        let state = r#"{ "version": 4, "lineage": "a", "outputs": {} }"#;
        let printed =
            format!("{{ hook\n{{\"vars\": {{\"lineage\": 1}}}}\nno line end{state}\ndone {{}}");
        assert_eq!(terraform_document(printed.as_bytes()), state.as_bytes());
        assert_eq!(terraform_document(b"nothing {} here"), b"");
    }
}
