//! A saved plan or a state, as `show -json` prints it. That holds secrets in clear, so it stays in memory.

mod document;
mod outline;

use std::collections::BTreeMap;
use std::fmt;
use std::io::BufReader;
use std::path::Path;

use kubetf_kubernetes::Node;
use kubetf_provider::secrets::Secrets;
use serde::{Deserialize, Serialize};

use crate::program::Terraform;
pub(crate) use document::render;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Shown {
    resource_changes: Vec<ResourceChange>,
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

/// The gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Destroy,
    Replace,
    Update,
    Create,
    Import,
    Move,
    Forget,
    Read,
}

/// What a plan does. It holds no values.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Summary {
    /// By address. An instance that is left alone is not here.
    pub actions: Vec<(String, Action)>,
    pub outputs: usize,
}

impl Shown {
    /// The saved plan, or else the current state.
    pub fn read(terraform: &Terraform, plan: Option<&Path>) -> Result<Shown, String> {
        let arguments: Vec<_> = ["-json".as_ref()].into_iter().chain(plan.map(Path::as_os_str)).collect();
        let parsed =
            terraform.query(&["show"], &arguments, |output| serde_json::from_reader(BufReader::new(output)))?;
        // The parser's own message may quote a value.
        parsed.map_err(|_| format!("cannot read what `{} show -json` printed", terraform.name()))
    }

    pub fn summary(&self) -> Summary {
        let actions = self.resource_changes.iter().filter_map(|it| Some((it.address.clone(), it.action()?)));
        Summary { actions: actions.collect(), outputs: self.changed_outputs().count() }
    }

    pub fn add_secrets_to(&self, secrets: &mut Secrets) {
        for ResourceChange { r#type, change, .. } in &self.resource_changes {
            secrets.add_resource(r#type, &change.before, &change.before_sensitive);
            secrets.add_resource(r#type, &change.after, &change.after_sensitive);
        }
        for (name, declared) in self.configuration.dotted("root_module.variables").map_or(&[][..], Node::entries) {
            if let (Some(given), Some(mark)) = (self.variables.get(name), declared.get("sensitive")) {
                secrets.add_marked(given.get("value").unwrap_or(given), mark);
            }
        }
        let mut modules = vec![&self.values.root_module];
        while let Some(module) = modules.pop() {
            module.resources.iter().for_each(|it| secrets.add_resource(&it.r#type, &it.values, &it.sensitive_values));
            modules.extend(&module.child_modules);
        }
        self.prior_state.iter().for_each(|state| state.add_secrets_to(secrets));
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

impl Action {
    pub fn verb(self) -> &'static str {
        match self {
            Action::Destroy => "destroy",
            Action::Replace => "replace",
            Action::Update => "change",
            Action::Create => "add",
            Action::Import => "import",
            Action::Move => "move",
            Action::Forget => "forget",
            Action::Read => "read",
        }
    }
}

impl Summary {
    pub fn is_empty(&self) -> bool {
        self.actions.is_empty() && self.outputs == 0
    }

    pub fn count(&self, action: Action) -> usize {
        self.actions.iter().filter(|(_, planned)| *planned == action).count()
    }

    /// To add, to change and to destroy, as Terraform counts them: a replacement adds one and destroys one.
    pub fn totals(&self) -> [usize; 3] {
        let replaced = self.count(Action::Replace);
        [self.count(Action::Create) + replaced, self.count(Action::Update), self.count(Action::Destroy) + replaced]
    }

    pub fn loses_objects(&self) -> bool {
        self.actions.iter().any(|(_, action)| *action <= Action::Replace)
    }
}

/// Such as `1 to destroy, 2 to add`, the gravest first.
impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut counts = BTreeMap::<Action, usize>::new();
        self.actions.iter().for_each(|(_, action)| *counts.entry(*action).or_default() += 1);
        let parts: Vec<_> = counts.iter().map(|(action, count)| format!("{count} to {}", action.verb())).collect();
        match (parts.is_empty(), self.outputs) {
            (true, 0) => f.write_str("no changes"),
            (true, _) => f.write_str("only outputs change"),
            (false, _) => f.write_str(&parts.join(", ")),
        }
    }
}
