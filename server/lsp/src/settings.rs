//! The editor's settings. Those of the section `kubetf` override `initializationOptions`, which
//! override the flags.

use std::path::{Path, PathBuf};

use kubetf_hcl::files::join;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use kubetf_repository::settings::Settings;

pub const SECTION: &str = "kubetf";
const KEYS: [&str; 9] = [
    "context",
    "kubeconfig",
    "offline",
    "dryRun",
    "environment",
    "varFiles",
    "terraform",
    "trusted",
    "kubernetesVersion",
];

pub struct SettingsLayers {
    pub flags: Settings,
    pub initial: Map<String, Value>,
    pub section: Map<String, Value>,
}

impl SettingsLayers {
    /// The settings, and what was wrong with those passed over. Relative paths are taken from
    /// `base`.
    pub fn resolve(&self, base: &Path) -> (Settings, Vec<String>) {
        let (mut settings, mut problems) = (self.flags.clone(), Vec::new());
        for (key, value) in self.initial.iter().chain(&self.section).filter(|(_, it)| !it.is_null())
        {
            if let Err(why) = set(&mut settings, key, value, base) {
                problems.push(format!("the setting `{key}` was passed over: {why}"));
            }
        }
        (settings, problems)
    }
}

/// kubetf's settings in what a client sent: Helix sends them bare, others under the section's name.
pub fn ours(sent: &Value) -> Option<Map<String, Value>> {
    let bare = || sent.as_object().filter(|all| KEYS.iter().any(|key| all.contains_key(*key)));
    sent.get(SECTION).and_then(Value::as_object).or_else(bare).cloned()
}

/// Other keys are the editor extension's own.
fn set(settings: &mut Settings, key: &str, value: &Value, base: &Path) -> Result<(), String> {
    let text = || read::<String>(value).map(|text| Some(text).filter(|text| !text.is_empty()));
    match key {
        "context" => settings.context = text()?,
        "kubeconfig" => settings.kubeconfig = text()?.map(|file| join(base, with_home(&file))),
        "offline" => settings.offline = read(value)?,
        "dryRun" => settings.dry_run = read(value)?,
        "environment" => settings.environment = text()?,
        "terraform" => {
            settings.terraform = text()?.map(|program| with_home(&program).display().to_string())
        }
        "trusted" => settings.trusted = read(value)?,
        "varFiles" => {
            let files = read::<Vec<String>>(value)?;
            settings.variables =
                files.iter().map(|file| Settings::variable_file(base, &with_home(file))).collect();
        }
        "kubernetesVersion" => {
            let minor = |text: String| {
                kubetf_kubernetes::deprecation::parse_minor_version(&text)
                    .ok_or("expected one like \"1.35\"")
            };
            settings.kubernetes_minor = text()?.map(minor).transpose()?;
        }
        _ => {}
    }
    Ok(())
}

fn read<T: DeserializeOwned>(value: &Value) -> Result<T, String> {
    T::deserialize(value).map_err(|error| error.to_string())
}

/// No shell has expanded a `~` in a setting.
fn with_home(path: &str) -> PathBuf {
    path.strip_prefix("~/")
        .zip(std::env::home_dir())
        .map_or(path.into(), |(below, home)| home.join(below))
}
