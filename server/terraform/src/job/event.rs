//! Terraform's machine-readable UI: the lines that `plan -json` and `apply -json` print.

use kubetf_kubernetes::Json;
use serde::Deserialize;

use crate::diagnostic::Diagnostic;

/// Its `@message` is not read, since that may hold an ID or a provisioner's output.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Event {
    pub r#type: String,
    pub hook: Hook,
    pub diagnostic: Option<Diagnostic>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Hook {
    resource: HookResource,
    /// This is either a word such as `create`, or an object that names an `action` block.
    action: Json,
    pub elapsed_seconds: f64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct HookResource {
    addr: String,
}

impl Hook {
    /// A word such as `create`, or `invoke` for an `action` block.
    pub fn verb(&self) -> &str {
        self.action.as_str().unwrap_or("invoke")
    }

    /// The address of the resource instance or of the `action` block.
    pub fn address(&self) -> &str {
        self.action.get("addr").and_then(Json::as_str).unwrap_or(&self.resource.addr)
    }

    /// Progress is shown before the secrets are known, so an instance key that is a whole document
    /// is left out.
    pub fn short_address(&self) -> String {
        let address = self.address();
        match address.split_once('[') {
            Some((block, keys)) if keys.contains("\\n") => format!("{block}[…]"),
            _ => address.to_owned(),
        }
    }
}

/// Picks the lines of `init` that are fit to show. Others may hold a URL with a password, or the
/// settings of a backend.
pub(super) fn init_step(line: &str) -> Option<&str> {
    const STEPS: [&str; 6] = [
        "Initializing ",
        "- Finding ",
        "- Installing ",
        "- Installed ",
        "- Reusing ",
        "- Using prev",
    ];
    if line.starts_with("Downloading ") {
        return Some("Downloading a module...");
    }
    STEPS.iter().any(|step| line.starts_with(step)).then(|| line.trim_end())
}
