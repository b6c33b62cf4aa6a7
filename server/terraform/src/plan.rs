//! A saved plan or a state, as `show -json` prints it. That holds secrets in clear, so it stays in
//! memory.

mod document;
mod outline;
mod summary;
mod warnings;

use std::collections::BTreeMap;
use std::io::BufReader;
use std::path::Path;

use kubetf_kubernetes::Node;
use serde::Deserialize;

use crate::program::Terraform;
use crate::redactor::Redactor;
pub(crate) use document::render;
pub use summary::{Action, Summary};
pub use warnings::{Warning, WarningKind};

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Shown {
    resource_changes: Vec<ResourceChange>,
    /// What the refresh found.
    resource_drift: Vec<ResourceChange>,
    action_invocations: Vec<Invocation>,
    output_changes: BTreeMap<String, Change>,
    variables: Node,
    configuration: Node,
    prior_state: Option<Box<Shown>>,
    /// Only a state has these.
    values: Values,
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
    before: Node,
    after: Node,
    after_unknown: Node,
    before_sensitive: Node,
    after_sensitive: Node,
    replace_paths: Node,
    importing: Node,
}

/// A run of an `action` block.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Invocation {
    address: String,
    config_values: Node,
    config_sensitive: Node,
    config_unknown: Node,
    lifecycle_action_trigger: Node,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Values {
    root_module: Module,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Module {
    resources: Vec<Resource>,
    child_modules: Vec<Module>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Resource {
    r#type: String,
    values: Node,
    sensitive_values: Node,
}

impl Shown {
    /// The saved plan, or else the current state.
    pub fn read(terraform: &Terraform, plan: Option<&Path>) -> Result<Shown, String> {
        let arguments: Vec<_> =
            ["-json".as_ref()].into_iter().chain(plan.map(Path::as_os_str)).collect();
        let parsed = terraform.query(&["show"], &arguments, |output| {
            serde_json::from_reader(BufReader::new(output))
        })?;
        // The parser's own message may quote a value.
        parsed.map_err(|_| format!("cannot read what `{} show -json` printed", terraform.name()))
    }

    /// `expected` are the warnings that were known before Terraform ran.
    pub fn summary(&self, expected: &[Warning], redactor: &Redactor) -> Summary {
        let mut summary = Summary {
            outputs: self.changed_outputs().count(),
            invocations: self
                .action_invocations
                .iter()
                .map(|it| format!("INVOKES {}", it.title()))
                .collect(),
            warnings: warnings::of(self, expected, redactor),
            ..Summary::default()
        };
        for (action, resource) in self.gravest_first() {
            summary.actions.push((redactor.scrub_address(&resource.address), action));
            if action <= Action::Replace {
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
            self.configuration.dotted("root_module.variables").map_or(&[][..], Node::entries)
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

    fn gravest_first(&self) -> Vec<(Action, &ResourceChange)> {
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
    fn action(&self) -> Option<Action> {
        let does = |action| self.change.actions.iter().any(|it| it == action);
        Some(match () {
            () if does("delete") && does("create") => Action::Replace,
            () if does("delete") => Action::Destroy,
            () if does("create") => Action::Create,
            () if does("forget") => Action::Forget,
            () if does("read") => Action::Read,
            () if !does("no-op") => Action::Update,
            () if self.change.importing != Node::Null => Action::Import,
            () => self.previous_address.as_ref().map(|_| Action::Move)?,
        })
    }
}

impl Invocation {
    /// Such as `action.a.b, after create of c.d`.
    fn title(&self) -> String {
        let trigger = |key| self.lifecycle_action_trigger.get(key).and_then(Node::as_str);
        let (Some(event), Some(resource)) =
            (trigger("action_trigger_event"), trigger("triggering_resource_address"))
        else {
            return self.address.clone();
        };
        let event = event.replace("Before", "before ").replace("After", "after ").to_lowercase();
        format!("{}, {event} of {resource}", self.address)
    }
}
