//! The editor's settings. The section `kubetf` overrides `initializationOptions`, which override
//! the flags.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use kubetf_hcl::files::join;
use kubetf_kubernetes::deprecation::parse_minor_version;
use kubetf_repository::Settings;
use serde::Deserialize;
use serde_json::{Map, Value};

pub const SECTION_NAME: &str = "kubetf";

const KEYS: [&str; 12] = [
    "context",
    "kubeconfig",
    "offline",
    "dryRun",
    "environment",
    "varFiles",
    "terraform",
    "terragrunt",
    "helm",
    "trusted",
    "restricted",
    "kubernetesVersion",
];

/// kubetf's settings, as the client sent them.
pub type Section = Map<String, Value>;

pub struct SettingsLayers {
    pub flags: Settings,
    pub initialization_options: Section,
    pub section: Section,
    /// Sections are numbered as they are sent or asked for, since an answer may come after a newer
    /// section.
    pub section_number: u64,
}

impl SettingsLayers {
    /// Editors send the same settings in both layers at the start. So a key that the section has had
    /// is dropped from the other layer, or its first value would come back once it is removed.
    pub fn set_section(&mut self, section: Section, number: u64) {
        if number < self.section_number {
            return;
        }
        self.section_number = number;
        for (key, value) in std::mem::replace(&mut self.section, section) {
            if !value.is_null() {
                self.initialization_options.remove(&key);
            }
        }
    }

    /// Returns the settings, and an error for each one that had to be ignored. Relative paths are
    /// taken from `base`.
    pub fn resolve(&self, base: &Path) -> (Settings, Vec<String>) {
        let mut settings = self.flags.clone();
        let mut errors = Vec::new();
        for (key, value) in self.initialization_options.iter().chain(&self.section) {
            if value.is_null() {
                continue;
            }
            if let Err(why) = set(&mut settings, key, value, base) {
                errors.push(format!("the setting `{key}` was ignored: {why}"));
            }
        }
        (settings, errors)
    }
}

/// Finds kubetf's settings in what a client sent. Helix sends them bare, and others under the
/// section's name.
pub fn section_in(sent: &Value) -> Option<Section> {
    if let Some(Value::Object(section)) = sent.get(SECTION_NAME) {
        return Some(section.clone());
    }
    sent.as_object().filter(|bare| KEYS.iter().any(|key| bare.contains_key(*key))).cloned()
}

/// An unknown key is no error, since the editor's extension has settings of its own.
fn set(settings: &mut Settings, key: &str, value: &Value, base: &Path) -> Result<()> {
    match key {
        "context" => settings.context = text(value)?,
        "kubeconfig" => {
            settings.kubeconfig = text(value)?.map(|file| join(base, expand_home(&file)));
        }
        "offline" => settings.offline = bool::deserialize(value)?,
        "dryRun" => settings.dry_run = bool::deserialize(value)?,
        "environment" => settings.environment = text(value)?,
        "terraform" => settings.terraform = program(value)?,
        "terragrunt" => settings.terragrunt = program(value)?,
        "helm" => settings.helm = text(value)?.map(|program| expand_home(&program)),
        "trusted" => settings.trusted = bool::deserialize(value)?,
        "restricted" => settings.restricted = bool::deserialize(value)?,
        "varFiles" => {
            let files = Vec::<String>::deserialize(value)?;
            settings.variables = files
                .iter()
                .map(|file| Settings::variable_file(base, &expand_home(file)))
                .collect();
        }
        "kubernetesVersion" => settings.kubernetes_minor = minor_version(value)?,
        _ => {}
    }
    Ok(())
}

/// An empty text means that the setting is not set.
fn text(value: &Value) -> Result<Option<String>> {
    let text = String::deserialize(value)?;
    Ok(if text.is_empty() { None } else { Some(text) })
}

fn program(value: &Value) -> Result<Option<String>> {
    Ok(text(value)?.map(|program| expand_home(&program).display().to_string()))
}

fn minor_version(value: &Value) -> Result<Option<u32>> {
    let Some(version) = text(value)? else { return Ok(None) };
    parse_minor_version(&version).map(Some).context("expected one like \"1.35\"")
}

/// No shell has expanded a `~` in a setting.
fn expand_home(path: &str) -> PathBuf {
    match (path.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => path.into(),
    }
}
