//! A saved plan or a state, as `terraform show -json` prints it. That holds secrets in clear, so it
//! stays in memory.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io::BufReader;
use std::path::Path;

use kubetf_kubernetes::Json;
use kubetf_provider::redactor::Redactor;
use kubetf_provider::show_json::{Change, object_name};
use serde::Deserialize;

use super::action::ResourceAction;
use crate::program::{CommandError, Terraform};

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct ShowOutput {
    pub(super) resource_changes: Vec<ResourceChange>,
    /// The changes that the refresh found.
    pub(super) resource_drift: Vec<ResourceChange>,
    pub(super) action_invocations: Vec<ActionInvocation>,
    output_changes: BTreeMap<String, Change>,
    variables: Json,
    configuration: Json,
    prior_state: Option<Box<ShowOutput>>,
    /// Only a state has this field.
    values: StateValues,
}

#[derive(Deserialize)]
pub(super) struct ResourceChange {
    pub address: String,
    pub previous_address: Option<String>,
    pub deposed: Option<String>,
    #[serde(default)]
    pub mode: String,
    pub r#type: String,
    pub action_reason: Option<String>,
    pub change: Change,
}

/// A run of an `action` block.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct ActionInvocation {
    address: String,
    pub config_values: Json,
    pub config_sensitive: Json,
    pub config_unknown: Json,
    lifecycle_action_trigger: Json,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct StateValues {
    root_module: StateModule,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct StateModule {
    resources: Vec<StateResource>,
    child_modules: Vec<StateModule>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct StateResource {
    address: String,
    tainted: bool,
    r#type: String,
    values: Json,
    sensitive_values: Json,
}

impl ShowOutput {
    /// Reads the saved plan, or the current state if none is given.
    pub fn read(
        terraform: &Terraform,
        saved_plan: Option<&Path>,
    ) -> Result<ShowOutput, CommandError> {
        let mut arguments = vec![OsStr::new("-json")];
        arguments.extend(saved_plan.map(Path::as_os_str));
        let parsed = terraform.query_json(&["show"], &arguments, |output| {
            serde_json::from_reader(BufReader::new(output))
        })?;
        // The parser's own message may quote a value.
        parsed.map_err(|_| CommandError::UnreadableOutput {
            command: format!("{} show -json", terraform.name()),
        })
    }

    pub fn add_secrets_to(&self, redactor: &mut Redactor) {
        for resource in self.resource_changes.iter().chain(&self.resource_drift) {
            let ResourceChange { r#type, change, .. } = resource;
            redactor.add_resource(r#type, &change.before, &change.before_sensitive);
            redactor.add_resource(r#type, &change.after, &change.after_sensitive);
        }
        for invocation in &self.action_invocations {
            redactor.add_marked(&invocation.config_values, &invocation.config_sensitive);
        }
        self.add_sensitive_variables_to(redactor);

        for StateResource { r#type, values, sensitive_values, .. } in self.state_resources() {
            redactor.add_resource(r#type, values, sensitive_values);
        }
        if let Some(state) = &self.prior_state {
            state.add_secrets_to(redactor);
        }
    }

    pub fn tainted_addresses(&self) -> impl Iterator<Item = &str> {
        let tainted = self.state_resources().into_iter().filter(|resource| resource.tainted);
        tainted.map(|resource| resource.address.as_str())
    }

    fn state_resources(&self) -> Vec<&StateResource> {
        let mut resources = Vec::new();
        let mut modules = vec![&self.values.root_module];
        while let Some(module) = modules.pop() {
            resources.extend(&module.resources);
            modules.extend(&module.child_modules);
        }
        resources
    }

    fn add_sensitive_variables_to(&self, redactor: &mut Redactor) {
        for (name, marks) in redactor.variable_marks.clone() {
            if let Some(value) =
                self.variables.get(&name).and_then(|variable| variable.get("value"))
            {
                redactor.add_marked(value, &marks);
            }
        }
        let Some(declarations) = self.configuration.at_dotted("root_module.variables") else {
            return;
        };
        for (name, declaration) in declarations.entries() {
            if let Some(variable) = self.variables.get(name)
                && let Some(is_sensitive) = declaration.get("sensitive")
            {
                redactor.add_marked(variable.get("value").unwrap_or(variable), is_sensitive);
            }
        }
    }

    /// Leaves out the instances that the plan leaves alone.
    pub(super) fn changes_by_severity(&self) -> Vec<(ResourceAction, &ResourceChange)> {
        let mut changes: Vec<_> = self
            .resource_changes
            .iter()
            .filter_map(|resource| Some((resource.action()?, resource)))
            .collect();
        changes.sort_by_key(|(action, _)| *action);
        changes
    }

    pub(super) fn changed_outputs(&self) -> impl Iterator<Item = (&String, &Change)> {
        self.output_changes.iter().filter(|(_, change)| change.actions != ["no-op"])
    }
}

impl ResourceChange {
    /// Returns `None` if the plan leaves the instance alone.
    pub fn action(&self) -> Option<ResourceAction> {
        let action = if self.has_action("delete") && self.has_action("create") {
            ResourceAction::Replace
        } else if self.has_action("delete") {
            ResourceAction::Destroy
        } else if self.has_action("create") {
            ResourceAction::Create
        } else if self.has_action("forget") {
            ResourceAction::Forget
        } else if self.has_action("read") {
            ResourceAction::Read
        } else if !self.has_action("no-op") {
            ResourceAction::Update
        } else if self.is_import() {
            ResourceAction::Import
        } else if self.previous_address.is_some() {
            ResourceAction::Move
        } else {
            return None;
        };
        Some(action)
    }

    pub fn is_import(&self) -> bool {
        !self.change.importing.is_null()
    }

    /// The address, followed by the Kubernetes object if there is one.
    pub fn title(&self, redactor: &Redactor) -> String {
        let address = redactor.redact_address(&self.address);
        let Change { before, after, .. } = &self.change;
        let attributes = if before.is_null() { after } else { before };
        let Some(object) = object_name(&self.r#type, attributes) else { return address };

        let secrets = &redactor.secrets;
        let mut name = secrets.redact(object.name);
        if let Some(namespace) = object.namespace {
            name = format!("{}/{name}", secrets.redact(namespace));
        }
        if let Some(kind) = object.kind {
            name = format!("{} {name}", secrets.redact(kind));
        }
        format!("{address} ({})", name.escape_debug())
    }

    fn has_action(&self, name: &str) -> bool {
        self.change.actions.iter().any(|action| action == name)
    }
}

impl ActionInvocation {
    /// Gives a text such as `action.a.b, after create of c.d`.
    pub fn title(&self) -> String {
        let trigger = &self.lifecycle_action_trigger;
        let event = trigger.get("action_trigger_event").and_then(Json::as_str);
        let resource = trigger.get("triggering_resource_address").and_then(Json::as_str);
        let (Some(event), Some(resource)) = (event, resource) else {
            return self.address.clone();
        };
        let event = event.replace("Before", "before ").replace("After", "after ").to_lowercase();
        format!("{}, {event} of {resource}", self.address)
    }
}
