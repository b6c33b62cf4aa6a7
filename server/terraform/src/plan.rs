//! A saved plan or a state, as `show -json` prints it. That holds secrets in clear, so it stays in
//! memory.

mod diff;
mod document;
mod summary;
mod warnings;

use std::collections::BTreeMap;
use std::io::BufReader;
use std::path::Path;

use kubetf_kubernetes::Json;
use serde::Deserialize;

use crate::program::Terraform;
use crate::redactor::Redactor;
pub(crate) use document::render;
pub use summary::{PlanAction, PlanSummary};
pub use warnings::{PlanWarning, PlanWarningKind};

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct ShowOutput {
    resource_changes: Vec<ResourceChange>,
    /// What the refresh found.
    resource_drift: Vec<ResourceChange>,
    action_invocations: Vec<ActionInvocation>,
    output_changes: BTreeMap<String, Change>,
    variables: Json,
    configuration: Json,
    prior_state: Option<Box<ShowOutput>>,
    /// Only a state has these.
    values: StateValues,
}

#[derive(Deserialize)]
struct ResourceChange {
    address: String,
    previous_address: Option<String>,
    deposed: Option<String>,
    #[serde(default)]
    mode: String,
    r#type: String,
    action_reason: Option<String>,
    change: Change,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Change {
    actions: Vec<String>,
    before: Json,
    after: Json,
    after_unknown: Json,
    before_sensitive: Json,
    after_sensitive: Json,
    replace_paths: Json,
    importing: Json,
}

/// A run of an `action` block.
#[derive(Default, Deserialize)]
#[serde(default)]
struct ActionInvocation {
    address: String,
    config_values: Json,
    config_sensitive: Json,
    config_unknown: Json,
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
    r#type: String,
    values: Json,
    sensitive_values: Json,
}

impl ShowOutput {
    /// The saved plan, or else the current state.
    pub fn read(terraform: &Terraform, plan: Option<&Path>) -> Result<ShowOutput, String> {
        let arguments: Vec<_> =
            ["-json".as_ref()].into_iter().chain(plan.map(Path::as_os_str)).collect();
        let parsed = terraform.query(&["show"], &arguments, |output| {
            serde_json::from_reader(BufReader::new(output))
        })?;
        // The parser's own message may quote a value.
        parsed.map_err(|_| format!("cannot read what `{} show -json` printed", terraform.name()))
    }

    /// `expected` are the warnings that were known before Terraform ran.
    pub fn summary(&self, expected: &[PlanWarning], redactor: &Redactor) -> PlanSummary {
        let mut summary = PlanSummary {
            outputs: self.changed_outputs().count(),
            invocations: self
                .action_invocations
                .iter()
                .map(|it| format!("INVOKES {}", it.title()))
                .collect(),
            warnings: warnings::collect(self, expected, redactor),
            ..PlanSummary::default()
        };
        for (action, resource) in self.changes_by_severity() {
            summary.actions.push((redactor.scrub_address(&resource.address), action));
            if action <= PlanAction::Replace {
                let title = document::title(resource, redactor);
                summary.deletions.push(format!("{}S {title}", action.verb().to_uppercase()));
            }
        }
        summary
    }

    pub fn add_secrets_to(&self, redactor: &mut Redactor) {
        for ResourceChange { r#type, change, .. } in
            self.resource_changes.iter().chain(&self.resource_drift)
        {
            redactor.add_resource(r#type, &change.before, &change.before_sensitive);
            redactor.add_resource(r#type, &change.after, &change.after_sensitive);
        }
        for invocation in &self.action_invocations {
            redactor.add_marked(&invocation.config_values, &invocation.config_sensitive);
        }
        for (name, declared) in
            self.configuration.at_dotted("root_module.variables").map_or(&[][..], Json::entries)
        {
            if let (Some(given), Some(mark)) = (self.variables.get(name), declared.get("sensitive"))
            {
                redactor.add_marked(given.get("value").unwrap_or(given), mark);
            }
        }
        let mut modules = vec![&self.values.root_module];
        while let Some(module) = modules.pop() {
            for resource in &module.resources {
                redactor.add_resource(
                    &resource.r#type,
                    &resource.values,
                    &resource.sensitive_values,
                );
            }
            modules.extend(&module.child_modules);
        }
        if let Some(state) = &self.prior_state {
            state.add_secrets_to(redactor);
        }
    }

    fn changes_by_severity(&self) -> Vec<(PlanAction, &ResourceChange)> {
        let mut changes: Vec<_> =
            self.resource_changes.iter().filter_map(|it| Some((it.action()?, it))).collect();
        changes.sort_by_key(|(action, _)| *action);
        changes
    }

    fn changed_outputs(&self) -> impl Iterator<Item = (&String, &Change)> {
        self.output_changes.iter().filter(|(_, change)| change.actions != ["no-op"])
    }
}

impl ResourceChange {
    fn action(&self) -> Option<PlanAction> {
        let does = |action| self.change.actions.iter().any(|it| it == action);
        Some(match () {
            () if does("delete") && does("create") => PlanAction::Replace,
            () if does("delete") => PlanAction::Destroy,
            () if does("create") => PlanAction::Create,
            () if does("forget") => PlanAction::Forget,
            () if does("read") => PlanAction::Read,
            () if !does("no-op") => PlanAction::Update,
            () if self.change.importing != Json::Null => PlanAction::Import,
            () => self.previous_address.as_ref().map(|_| PlanAction::Move)?,
        })
    }
}

impl ActionInvocation {
    /// Such as `action.a.b, after create of c.d`.
    fn title(&self) -> String {
        let trigger = |key| self.lifecycle_action_trigger.get(key).and_then(Json::as_str);
        let (Some(event), Some(resource)) =
            (trigger("action_trigger_event"), trigger("triggering_resource_address"))
        else {
            return self.address.clone();
        };
        let event = event.replace("Before", "before ").replace("After", "after ").to_lowercase();
        format!("{}, {event} of {resource}", self.address)
    }
}
